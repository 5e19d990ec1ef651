/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Connecting, on the wire. The rules of core/wire.h apply. */
#ifndef OS_CM_WIRE_H
#define OS_CM_WIRE_H

#include "core/wire.h"

enum os_cm_record {
	OS_RECORD_HELLO = 0,
};

#define OS_WIRE_MAGIC		0x44495331	/* "1SID" */
#define OS_WIRE_VERSION		5

#define OS_NONCE_SIZE		16
#define OS_MAC_SIZE		16

/* A connection follows at most this many superseding greetings, or replays could keep it open. */
#define OS_WIRE_MOVES		6

/* In every version, a greeting and its answer start with this. */
struct os_wire_preamble {
	__le32 magic;
	__le16 version;
	union {
		__le16 port;	/* greeting: where the dialler listens, or 0 */
		__le16 status;	/* answer */
	};
};

struct os_wire_greeting {
	struct os_wire_preamble preamble;
	u8 nonce[OS_NONCE_SIZE];
	u8 mac[OS_MAC_SIZE];
	u8 claim[OS_MAC_SIZE];	/* proof of the secret of the dialler's listener at @port */
};

struct os_wire_answer {
	struct os_wire_preamble preamble;
	u8 nonce[OS_NONCE_SIZE];
	u8 mac[OS_MAC_SIZE];
};

struct os_record_hello {
	struct os_record head;
	u8 mac[OS_MAC_SIZE];
	__le32 deadline_ms;
	__le32 quirks;		/* enum os_link_quirk */
	/* What each protocol adds follows, and then zeros to the end of the frame. */
};

#endif
