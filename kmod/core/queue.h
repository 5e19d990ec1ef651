/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A queue, to which operations are submitted. It reserves room for their entries in its rings. */
#ifndef OS_CORE_QUEUE_H
#define OS_CORE_QUEUE_H

#include "core/flow.h"
#include "core/index.h"
#include "core/sq.h"

struct os_queue {
	/* Guards what follows, down to @linger. It is the only lock that a submitter holds long. */
	struct mutex mutex;
	struct os_lane lanes[2];
	struct os_lane *recv_lane;	/* lanes[1] if it has a ring, or lanes[0]; constant */
	struct os_request *spare;
	u32 nr_requests;
	struct os_flow *last_flow;
	struct xarray flows;		/* by peer handle */
	u32 nr_flows, sweep_at;
	int lost;			/* a loss with no flow, for the next flush of all peers */
	struct list_head deferred;
	struct os_index index;
	struct os_sq sq;
	bool deferred_leader;		/* @deferred may hold a request that leads */
	bool receives;			/* it has been given a receive */
	bool shut;
	struct os_linger linger;

	struct os_context *ctx;		/* kept alive by the ring's reference */
	u64 created_ns;
	u32 number;			/* names it in netlink */
	struct list_head link;		/* in the context's list */
	atomic_t refs;			/* its file, each lane until drained, and SQ flushers */
	struct delayed_work linger_work, free_work;
};

/* Makes a queue as the call's argument asks. @recv_ring may be NULL. */
struct os_queue *os_queue_create(struct os_call *call, struct os_ring *ring,
				 struct os_ring *recv_ring);
void os_queue_release(struct os_queue *queue);
void os_queue_put(struct os_queue *queue);
long os_queue_resize_ioctl(struct os_call *call);
long os_queue_cancel_ioctl(struct os_call *call);
long os_queue_close_ioctl(struct os_call *call);

/* Stops submissions to every queue, and starts the deferred injects. */
void os_queues_shut(struct os_context *ctx);
/* Cancels the requests that use @region. Those that cannot end yet take a use of the region. */
int os_queues_leave_region(struct os_context *ctx, struct os_region *region);

/* What the thread that starts requests does next. */
enum os_start {
	OS_START_AND_LEAVE,	/* it wants them sent now, and does not wait */
	OS_START_AND_GO_ON,	/* it may submit more, which could share their frames */
	OS_START_AND_POLL,
};

/* These need the queue's mutex. */
/* Gives a spare request to a queue that has none. */
int os_queue_restock(struct os_queue *queue);
/* Makes sure that up to @most more operations of @lane will find requests. Returns how many. */
u32 os_queue_stock(struct os_queue *queue, const struct os_lane *lane, u32 most);
/* Finds or creates the flow to a peer. Returns NULL, and sets *@cause, if the peer has gone. */
struct os_flow *os_queue_find_flow(struct os_queue *queue, u32 handle, int *cause);
/*
 * Starts the deferred requests up to @last, with one doorbell for each peer. For a thread
 * that polls it may leave one peer's link unarmed, and then returns that handle instead of zero.
 */
u32 os_queue_start(struct os_queue *queue, struct os_request *last, enum os_start how);
void os_queue_start_flowless(struct os_queue *queue, struct os_request *req);
void os_queue_cancel_all(struct os_queue *queue, bool spare_injects);

static inline struct os_request *os_queue_take_spare(struct os_queue *queue)
{
	struct os_request *req = queue->spare;

	queue->spare = req->next_free;
	if (unlikely(req->index.old))
		os_index_reuse(&queue->index, req);
	memset_startat(req, 0, flow);
	return req;
}

#endif
