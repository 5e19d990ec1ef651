/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A counter is 16 bytes of a region, and has no kernel object. It is identified by
 * its physical address, called its place. The module keeps only the requests that
 * wait for counters, in a hash of trees. Counting needs bottom halves off.
 */
#ifndef OS_PROTO_COUNTER_TABLE_H
#define OS_PROTO_COUNTER_TABLE_H

#include <linux/onesided.h>

#include "proto/op.h"

#define OS_COUNTER_BITS	9

/* Each waiter is in two trees, so that a count stops at the first waiter that it cannot wake. */
enum os_waiter_order { OS_BY_VALUE, OS_BY_ERRORS, OS_WAITER_ORDERS };

struct os_counters {
	/* Guards the trees, every os_gates, and each wait that has started. */
	spinlock_t lock;
	struct rb_root waiters[1 << OS_COUNTER_BITS][OS_WAITER_ORDERS];
};

/* A wait or a gated request, as the trees see it. This starts the request's private area. */
struct os_waiter {
	/* By place, and then by the value or the number of errors that wakes it. */
	struct os_node nodes[OS_WAITER_ORDERS];
	struct list_head link;	/* in one of its peer's lists, if it has a peer */
	int status;		/* once it is woken */
	bool waiting;		/* it is in the trees */
};

/* The waiters that depend on one peer. */
struct os_gates {
	struct list_head waiting;
	struct list_head opened;	/* woken gated requests, until the peer resumes them */
	bool closed;
};

extern struct os_proto os_counter_proto;

static inline struct os_counters *os_counters_of(const struct os_context *ctx)
{
	return os_proto_state(&os_counter_proto, OS_IN_CONTEXT, ctx);
}

static inline struct os_gates *os_gates_of(const struct os_peer *peer)
{
	return os_proto_state(&os_counter_proto, OS_IN_PEER, peer);
}

static inline struct os_waiter *os_waiter_of(const struct os_request *req)
{
	return os_request_private(req, struct os_waiter);
}

static inline struct os_request *os_first_waiter(const struct list_head *list)
{
	return os_request_of(list_first_entry(list, struct os_waiter, link));
}

static inline bool os_counter_aligned(u64 offset)
{
	return IS_ALIGNED(offset, sizeof(struct onesided_counter));
}

static inline u64 os_counter_place(const struct os_region *region, u64 offset)
{
	struct os_span span = os_region_span(region, offset, 0);

	return (u64)page_to_pfn(os_span_page(&span)) << PAGE_SHIFT | offset_in_page(span.offset);
}

/* Returns the place of an ending request's local counter, which the caller must count, once. */
u64 os_counter_take(struct os_request *req);
/* Counts a success, or a failure with @status, and wakes the waiters that this satisfies. */
void os_counter_count(struct os_counters *counters, u64 place, int status);
/* Whether the gate's counter has reached its value, or has too many errors. Sets *@status. */
bool os_gate_is_open(const struct os_request *req, int *status);
u64 os_gate_value(const struct os_request *req);

/* These need os_counters.lock. Waking ends a wait, and kicks the peer of a gated request. */
void os_gate_await(struct os_counters *counters, struct os_request *req, struct os_gates *gates);
void os_gate_wake(struct os_counters *counters, struct os_request *req, int status);
/* Takes the request out of the trees and lists, without waking it. */
void os_gate_leave(struct os_counters *counters, struct os_request *req);

#endif
