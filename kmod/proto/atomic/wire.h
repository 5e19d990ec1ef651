/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Atomics, on the wire. The rules of core/wire.h apply. */
#ifndef OS_PROTO_ATOMIC_WIRE_H
#define OS_PROTO_ATOMIC_WIRE_H

#include "core/wire.h"

enum os_atomic_record {
	OS_RECORD_ATOMIC = 13,
};

#define OS_ATOMIC_FETCH		0x01

/* Elements are in the hosts' own byte order, like any other data. */
struct os_record_atomic {
	struct os_record head;
	__le64 offset;
	u8 atomic;		/* enum onesided_atomic */
	u8 type;		/* enum onesided_type */
	__le16 length;		/* of the range */
	__le32 reserved;
	u8 data[];		/* the operands, then the values to compare with */
};

#endif
