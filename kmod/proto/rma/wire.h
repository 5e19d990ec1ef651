/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts, gets, notifications and lookups, on the wire. The rules of core/wire.h apply. */
#ifndef OS_PROTO_RMA_WIRE_H
#define OS_PROTO_RMA_WIRE_H

#include "core/wire.h"

enum os_rma_record {
	OS_RECORD_LOOKUP = 8,
	OS_RECORD_PUT = 9,
	OS_RECORD_GET = 10,
	OS_RECORD_NOTIFY = 11,
	OS_RECORD_SCATTER = 27,
	OS_RECORD_GATHER = 28,
	OS_RECORD_WORDS = 29,
};

struct os_record_lookup {
	struct os_record head;
	u8 name[];
};

struct os_record_put {
	struct os_record head;
	__le64 offset;
	u8 data[];
};

struct os_wire_word {
	__le32 offset;
	u8 data[8];
};

struct os_record_words {
	struct os_record head;
	struct os_wire_word words[];
};

struct os_record_get {
	struct os_record head;
	__le64 offset;
	__le32 length;
	__le32 reserved;
};

#define OS_NOTIFY_GET		0x01
#define OS_NOTIFY_ANSWER	0x02

struct os_record_notify {
	struct os_record head;
	__le64 offset;
	__le64 length;
	__le64 data;
};

/* A piece is one word: the offset in the upper bits, and the length in this many lower bits. */
#define OS_PIECE_SHIFT		16

/* SCATTER, in which the bytes of all the pieces follow, and GATHER. */
struct os_record_vector {
	struct os_record head;
	__le32 count;
	__le32 reserved;
	__le64 pieces[];
};

#endif
