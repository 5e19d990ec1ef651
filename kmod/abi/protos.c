// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The list of protocols. A new one takes one line here. */
#include <linux/kernel.h>

#include "abi/protos.h"
#include "core/proto.h"

/*
 * Their hooks run in this order, which matters when a peer goes down. Its grants go before the
 * locks, so that it has no MR left when those pass on. Counters come last, since the others may
 * still end requests whose counts a wait needs.
 */
#define PROTOS(X)		\
	X(os_import_proto)	\
	X(os_grant_proto)	\
	X(os_cm_proto)		\
	X(os_rma_proto)		\
	X(os_atomic_proto)	\
	X(os_lock_proto)	\
	X(os_msg_proto)		\
	X(os_counter_proto)

#define DECLARE(proto)	extern struct os_proto proto;
#define ADDRESS(proto)	&(proto),

PROTOS(DECLARE)

static struct os_proto *const protos[] = { PROTOS(ADDRESS) };

int __init os_protos_register(void)
{
	return os_protos_init(protos, ARRAY_SIZE(protos));
}
