/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Flow control for messages, computed alike at both ends. A sender needs two kinds of
 * credits. The limit is the receiver's policy, and room is memory that the receiver has
 * already allocated. Each counts envelopes (message headers) and bytes, as running totals.
 */
#ifndef OS_PROTO_MSG_CREDIT_H
#define OS_PROTO_MSG_CREDIT_H

#include <linux/kernel.h>

#include "proto/msg/wire.h"

struct os_credits {
	u64 envelopes, bytes;
};

/* How many bytes follow a message's envelope. */
static inline u64 os_carried_bytes(u64 length, unsigned int buffers, bool offer)
{
	if (!offer)
		return length;
	return buffers > 1 ? buffers * sizeof(__le64) : 0;
}

/*
 * A message's cost against the limit. The buffer sizes that an offer carries are paid
 * for in envelopes, not bytes, so that stored data never holds up an offer.
 */
static inline struct os_credits os_message_cost(u64 length, unsigned int buffers, bool offer)
{
	return (struct os_credits){
		.envelopes = DIV_ROUND_UP(buffers * sizeof(__le64), OS_WIRE_ENVELOPE),
		.bytes = !offer && length > OS_WIRE_ENVELOPE ? length : 0,
	};
}

/* The room that a message takes, if it carries that many bytes. */
static inline struct os_credits os_room_for(u64 carried)
{
	return (struct os_credits){
		.envelopes = 1,
		.bytes = carried > OS_WIRE_ENVELOPE ? ALIGN(carried, sizeof(u64)) : 0,
	};
}

/* One free envelope covers any number, or a message of many buffers might never fit. */
static inline bool os_credits_cover(struct os_credits limit,
				    struct os_credits spent,
				    struct os_credits cost)
{
	return spent.envelopes < limit.envelopes && spent.bytes + cost.bytes <= limit.bytes;
}

static inline struct os_credits os_credits_sum(struct os_credits a, struct os_credits b)
{
	return (struct os_credits){ a.envelopes + b.envelopes, a.bytes + b.bytes };
}

static inline struct os_wire_credits os_credits_to_wire(struct os_credits a)
{
	return (struct os_wire_credits){ cpu_to_le64(a.envelopes),
					   cpu_to_le64(a.bytes) };
}

static inline struct os_credits os_credits_from_wire(struct os_wire_credits a)
{
	return (struct os_credits){ le64_to_cpu(a.envelopes), le64_to_cpu(a.bytes) };
}

#endif
