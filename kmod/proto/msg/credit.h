/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What messages cost their sender, reckoned alike at both ends. */
#ifndef OS_PROTO_MSG_CREDIT_H
#define OS_PROTO_MSG_CREDIT_H

#include <linux/kernel.h>

#include "core/wire.h"

struct os_allowance {
	u64 envelopes, bytes;
};

/* How many bytes follow a message's envelope. */
static inline u64 os_carried_bytes(u64 length, unsigned int buffers, bool offer)
{
	if (!offer)
		return length;
	return buffers > 1 ? buffers * sizeof(__le64) : 0;
}

/* Against the limit. Sizes are paid for in envelopes, so stored data never holds up an offer. */
static inline struct os_allowance os_message_cost(u64 length, unsigned int buffers,
						  bool offer)
{
	return (struct os_allowance){
		.envelopes = DIV_ROUND_UP(buffers * sizeof(__le64), OS_WIRE_ENVELOPE),
		.bytes = !offer && length > OS_WIRE_ENVELOPE ? length : 0,
	};
}

/* What a message that carries so many bytes takes of the receiver's memory. */
static inline struct os_allowance os_room_for(u64 carried)
{
	return (struct os_allowance){
		.envelopes = 1,
		.bytes = carried > OS_WIRE_ENVELOPE ? ALIGN(carried, sizeof(u64)) : 0,
	};
}

/* One envelope is enough, or a message of many buffers might never fit. */
static inline bool os_allowance_covers(struct os_allowance limit,
				       struct os_allowance spent,
				       struct os_allowance cost)
{
	return spent.envelopes < limit.envelopes &&
	       spent.bytes + cost.bytes <= limit.bytes;
}

static inline struct os_allowance os_allowance_sum(struct os_allowance a,
						   struct os_allowance b)
{
	return (struct os_allowance){ a.envelopes + b.envelopes, a.bytes + b.bytes };
}

static inline struct os_wire_allowance os_allowance_to_wire(struct os_allowance a)
{
	return (struct os_wire_allowance){ cpu_to_le64(a.envelopes),
					   cpu_to_le64(a.bytes) };
}

static inline struct os_allowance os_allowance_from_wire(struct os_wire_allowance a)
{
	return (struct os_allowance){ le64_to_cpu(a.envelopes), le64_to_cpu(a.bytes) };
}

#endif
