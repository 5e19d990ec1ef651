/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counts at the target, on the wire. The rules of core/wire.h apply. */
#ifndef OS_PROTO_COUNTER_WIRE_H
#define OS_PROTO_COUNTER_WIRE_H

#include "core/wire.h"

enum os_counter_record {
	OS_RECORD_COUNT = 26,
};

#define OS_COUNT_POISON		0x01
#define OS_COUNT_CANCELLED	0x02

struct os_record_count {
	struct os_record head;
	__le64 offset;
};

#endif
