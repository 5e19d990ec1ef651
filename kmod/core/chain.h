/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Linked requests. A request's chain.next is the request that cannot go on without it,
 * and its chain.head is the request whose operation it is a piece of.
 *
 *   lock -> put -> send -> buffer -> buffer -> child -> unlock
 *                   ^         |         |        |
 *                   +--head---+---------+        +--head--> flush of all peers
 *
 * A part is an operation that comes after one with ONESIDED_F_MORE. It is on no list,
 * and is cancelled and ended with its head.
 *
 * A follower comes after a request that leads, in the same flow and batch. It has its own
 * life, but fails if the request before it does. A request leaves that sequence, with its
 * parts, when it leaves the flow's main list.
 *
 * A child does for one flow what its head asks of all peers. It has no entry. The head
 * counts its children in chain.pending, and ends with the last, under that one's lock.
 *
 * A sequence is started whole or not at all, so one lock always guards all of it.
 */
#ifndef OS_CORE_CHAIN_H
#define OS_CORE_CHAIN_H

#include "core/request.h"

static inline struct os_request *os_chain_next_part(const struct os_request *req)
{
	return req->op.flags & ONESIDED_F_MORE ? req->chain.next : NULL;
}

/* The request through which @req is cancelled. */
static inline struct os_request *os_chain_whole(struct os_request *req)
{
	return READ_ONCE(req->state) == OS_REQUEST_ATTACHED ? req->chain.head : req;
}

static inline struct os_request *os_chain_last_part(const struct os_request *req)
{
	while (os_chain_next_part(req))
		req = req->chain.next;
	return (struct os_request *)req;
}

static inline struct os_request *os_chain_follower(const struct os_request *req)
{
	return os_chain_last_part(req)->chain.next;
}

/* Links @req behind @prev, which may be NULL, and has no next. */
static inline void os_chain_append(struct os_request *prev, struct os_request *req)
{
	req->chain.prev = prev;
	if (prev)
		prev->chain.next = req;
}

/* Takes @req and its parts out of their sequence, and joins up the rest. */
static inline void os_chain_remove(struct os_request *req)
{
	struct os_request *last = os_chain_last_part(req);

	if (req->chain.prev)
		req->chain.prev->chain.next = last->chain.next;
	if (last->chain.next)
		last->chain.next->chain.prev = req->chain.prev;
	req->chain.prev = NULL;
	last->chain.next = NULL;
	req->flags &= ~OS_REQ_CHAINED;
}

#endif
