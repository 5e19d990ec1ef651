/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The wire protocol, which docs/internals/wire.md describes. Integers are little-endian,
 * and nothing that arrives is trusted.
 */
#ifndef OS_CORE_WIRE_H
#define OS_CORE_WIRE_H

#include <linux/types.h>

/* How much each end may have outstanding, and so what the other end must have room for. */
#define OS_WIRE_FRAMES		16
#define OS_WIRE_NOTIFICATIONS	128
#define OS_WIRE_REPLY_BYTES	16384
#define OS_WIRE_KEY_SLOTS	16384
#define OS_WIRE_MR_SLOTS	512

/* Errno values differ between architectures, so these travel instead. */
enum os_wire_status {
	OS_WIRE_OK,
	OS_WIRE_BAD_VERSION,
	OS_WIRE_BAD_SECRET,
	OS_WIRE_BAD_MTU,
	OS_WIRE_FULL,
	OS_WIRE_CROSSED,
	OS_WIRE_NO_LISTENER,
	OS_WIRE_NO_MEMORY,
	OS_WIRE_NO_KEY,
	OS_WIRE_NO_NAME,
	OS_WIRE_CLOSED,
	OS_WIRE_EXITED,
	OS_WIRE_BUSY,
	OS_WIRE_OWNER_DIED,
	OS_WIRE_NO_LOCKS,
	OS_WIRE_FAULT,
	OS_WIRE_CANCELLED,
	OS_WIRE_DECLINED,
	OS_WIRE_STALE,
	OS_WIRE_STATUSES
};

/* Credits are running totals, so a frame need not say what changed. */
struct os_wire_frame {
	__le16 frames_done;
	__le16 notifications_done;
	__le16 number;		/* how many frames were sent before this one */
	__le16 check;		/* checksum of the records, or 0 for none */
};

/* Each protocol's wire.h has its own types, and no two may share a number. */
enum os_core_record {
	OS_RECORD_BYE = 1,
	OS_RECORD_REPLY = 2,
	OS_RECORD_RESOLVE = 3,
	OS_RECORD_RECALL = 4,
	OS_RECORD_RECALLED = 5,
	OS_RECORD_MAP = 6,
	OS_RECORD_MAPPED = 7,
	OS_RECORD_FLUSH = 12,
};

/* Records follow the frame's header, each padded to a multiple of this. */
#define OS_RECORD_ALIGN		8

struct os_record {
	u8 type;
	u8 flags;
	__le16 length;		/* with this header, without the padding */
	union {
		__le32 slot;	/* what it is about, such as a key */
		__le32 status;	/* enum os_wire_status, in an answer */
	};
};

struct os_record_reply {
	struct os_record head;
	u8 body[];
};

#define OS_RECALL_STALE		0x1

/* RESOLVE and RECALL. */
struct os_record_key {
	struct os_record head;
	__le64 key;
};

/* The body of a reply that describes a key. */
struct os_wire_key {
	__le64 key;
	__le64 length;
	__le32 skew;	/* the key's offset in its first MR */
	u8 rights;
	u8 mr_shift;	/* each MR spans 2^mr_shift bytes */
	__le16 reserved;
};

struct os_record_map {
	struct os_record head;
	__le64 index;
	__le32 mr_slot;
	__le32 reserved;
};

struct os_record_mapped {
	struct os_record head;
	__le32 rkey;
	__le32 reserved;
};

#endif
