/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The module's wire formats, for tests that play a peer. The guests are little-endian,
 * like the wire, so nothing is swapped.
 */
#ifndef SUPPORT_WIRE_H
#define SUPPORT_WIRE_H

#include <stdint.h>

typedef uint8_t u8;
#include "cm/wire.h"
#include "proto/atomic/wire.h"
#include "proto/counter/wire.h"
#include "proto/lock/wire.h"
#include "proto/msg/wire.h"
#include "proto/rma/wire.h"

#define OS_RECORD_TYPES (OS_RECORD_WANT + 1)

/* A struct os_record_hello, with what the protocols add to it. */
struct whole_hello {
	struct os_record head;
	u8 mac[OS_MAC_SIZE];
	__le32 deadline_ms, quirks;
	struct os_wire_credits limit, room;
};

#endif
