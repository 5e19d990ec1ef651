/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A home's peers that have died and left unreceived messages. A later dial to the
 * same address gives a new handle, their successor, and a receive that names the
 * successor finds their messages first. So a sender that restarts is reached, and its
 * messages stay in order. All of this needs the store's lock.
 */
#ifndef OS_PROTO_MSG_DEPARTED_H
#define OS_PROTO_MSG_DEPARTED_H

#include "cm/dial.h"

struct os_departures {
	struct rb_root by_address, by_successor;
};

/* Enough for a dial from that home to recognise the peer. */
struct os_departed {
	struct os_admission admission;
	u32 home, handle;
	struct rb_node by_address;
	struct os_node by_successor;	/* its key is zero while it has none */
};

/* @departed must be zeroed. Nothing is done for a peer with no home. */
void os_departed_add(struct os_departures *all, struct os_departed *departed,
		     const struct os_peer *peer);
void os_departed_remove(struct os_departures *all, struct os_departed *departed);
/* Gives @successor to every departed peer that a dial to @target would have found. */
void os_departed_set_successor(struct os_departures *all, const struct os_dial_target *target,
			       u32 successor);
/* Walks @successor's departed peers, oldest first. Pass NULL as @last to get the first. */
const struct os_departed *os_departed_next(const struct os_departures *all, u32 successor,
					   const struct os_departed *last);

#endif
