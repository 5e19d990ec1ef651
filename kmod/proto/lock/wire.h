/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Locks, on the wire. The rules of core/wire.h apply. */
#ifndef OS_PROTO_LOCK_WIRE_H
#define OS_PROTO_LOCK_WIRE_H

#include "core/wire.h"

enum os_lock_record {
	OS_RECORD_LOCK = 14,
	OS_RECORD_LOCK_REPLY = 15,
	OS_RECORD_RELEASE = 16,
	OS_RECORD_SECTION = 17,
};

/* How many locks one end may hold or wait for at the other. */
#define OS_WIRE_LOCK_SLOTS	4096

#define OS_LOCK_SHARED		0x01
#define OS_LOCK_TRY		0x02

struct os_record_lock {
	struct os_record head;
	__le64 offset;
	/* A lock slot; the bits above it tell one use of the slot from the next. */
	__le32 id;
	__le32 reserved;
};

struct os_record_lock_reply {
	struct os_record head;
	__le64 token;
	__le32 id;
	__le32 reserved;
};

/* A RELEASE with none of these withdraws a request, granted meanwhile or not. */
#define OS_RELEASE_ANSWER	0x01
#define OS_RELEASE_CONSISTENT	0x02
#define OS_RELEASE_DIED		0x04

struct os_record_section {
	struct os_record head;
	__le64 offset;
	u8 puts[];		/* PUT records, each padded */
};

#endif
