/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A flow is one queue's work for one peer. Its requests are sent in order, and
 * the flows of a peer take turns. Everything here needs the peer's lock, unless
 * it says otherwise.
 */
#ifndef OS_CORE_FLOW_H
#define OS_CORE_FLOW_H

#include "core/barrier.h"
#include "core/chain.h"
#include "core/frame.h"

/*
 * A request that must wait moves to the list for that kind of wait, so that it holds back
 * only others that wait for the same thing. Each transmit visits the lists in this order.
 */
enum os_flow_list {
	OS_FLOW_MAIN,
	OS_FLOW_RESUMED,	/* those that were parked before they had sent anything */
	OS_FLOW_READING,	/* for their own reads to complete */
	OS_FLOW_NOTIFY,		/* for a notification credit */
	OS_FLOW_TARGET,		/* for the target's module to decide */
	OS_FLOW_DELIVER,	/* for room that a protocol manages at the other process */
	OS_FLOW_LISTS
};

struct os_flow {
	struct os_peer *peer;		/* holds a reference */
	struct list_head lists[OS_FLOW_LISTS];
	struct list_head link;		/* in os_peer.flows, while a list has requests */
	/* Data operations issued; how many a posted flush covers; how many a completed one does. */
	u64 issued, flush_posted, flushed;
	u64 last_read;			/* the link's work number of its latest RDMA READ */
	struct os_failures failures;
	struct os_burst burst;
	u32 parked;			/* live requests once parked, which may outlast the peer */
	bool paused;			/* its queue is cancelling; written under both locks */
	bool unconfirmed;		/* a delivery or notification is not yet in @issued */
	bool dropped;			/* one of its requests failed because the peer went down */
	bool loss_reported;		/* a flush has reported that the peer went down */

	/* Under the queue's mutex. */
	struct list_head batch;
	struct os_flow *next_in_batch;
	u32 unstarted;			/* its requests that are DEFERRED */
	struct os_request *chain_tail;	/* the last request of a sequence that is DEFERRED */
	u64 last_ordinal;
	u64 last_inject;		/* ordinal of the last lingering delivery; read unlocked */
};

/* These two need no lock. */
struct os_flow *os_flow_alloc(struct os_peer *peer);
void os_flow_free(struct os_flow *flow);

/* Moves @batch to the main list, or fails its requests if the peer is closing or dead. */
void os_flow_start(struct os_flow *flow);
/* Gives a request its next step, on @list. It keeps its place if it is on that list already. */
void os_flow_move(struct os_request *req, enum os_flow_list list, os_step_fn *step);
/* Takes a request off its list. One that is DEFERRED needs the queue's mutex instead. */
void os_flow_unlink(struct os_request *req);
/* Puts a parked request back, to go on with its step. */
void os_flow_resume(struct os_request *req, enum os_flow_list list);
/*
 * Adds a record with no body that acts as a flush: its reply says that the flow's work
 * so far is visible at the target. Returns NULL while it cannot be sent.
 */
struct os_record *os_flow_post_flush(struct os_peer *peer, struct os_request *req,
				     u8 type, u32 slot);
int os_flow_execute_flush(struct os_peer *peer, const struct os_record *record);
/* Sends nothing more of a request, which will end with @status. Returns false if too late. */
bool os_flow_stop(struct os_request *req, int status, u32 cancel_flags);
void os_flows_abort(struct os_peer *peer, int status, bool spare_injects);
/* Sends what can be sent, with any frame that was left open, and rings the doorbell once. */
void os_peer_transmit(struct os_peer *peer);
/* Ends the requests whose work has completed. */
void os_flows_retire(struct os_peer *peer);
/* Ends every request that is not parked, and drops the controls. The link has stopped. */
void os_flows_fail(struct os_peer *peer);

/* For a request that its answer has completed while it is still on its flow's list. */
static inline void os_flow_finish(struct os_request *req)
{
	os_flow_stop(req, 0, 0);
}

static inline bool os_flow_abort(struct os_request *req, int status)
{
	return os_flow_stop(req, status, 0);
}

/* For a peer that has gone: whether a flush has yet to say that work is lost. */
static inline bool os_flow_has_loss(const struct os_flow *flow)
{
	return !flow->loss_reported && (flow->dropped || flow->flushed != flow->issued);
}

/*
 * Whether the request survives a close. A lingering delivery also keeps the unsent ones before
 * it, to preserve their order: a receive meant for an earlier message would get the inject.
 */
static inline bool os_request_lingers(const struct os_request *req)
{
	return req->op.flags & OS_LINGER_FLAGS ||
	       (req->def->delivers && req->flow && READ_ONCE(req->state) != OS_REQUEST_PARKED &&
		req->ordinal < READ_ONCE(req->flow->last_inject));
}

/* The link numbers its work requests as they are posted, and completes them in that order. */
static inline bool os_work_completed(const struct os_peer *peer, u64 work)
{
	return peer->link->completed >= work;
}

static inline bool os_request_is_reading(const struct os_request *get)
{
	return get->pending || !list_empty(&get->sent);
}

/* The request has sent data or an atomic, which a flush must cover. */
static inline void os_request_issued(struct os_request *req)
{
	req->flags |= OS_REQ_EFFECT;
	req->flow->issued++;
}

/* The request lasts until the link has completed its latest work. */
static inline void os_request_posted(struct os_peer *peer, struct os_request *req)
{
	req->work = peer->link->posted;
	list_bulk_move_tail(&peer->sent, &req->sent, &req->sent);
}

/* The request lasts until the link has completed the open frame. */
static inline void os_request_in_frame(struct os_peer *peer, struct os_request *req)
{
	req->flags |= OS_REQ_IN_FRAME;
	list_bulk_move_tail(&peer->frames.requests, &req->sent, &req->sent);
}

/* Adds a record whose reply the request waits for; see os_frame_ask(). */
static inline void *os_request_ask(struct os_peer *peer, struct os_request *req,
				   u8 type, u32 slot,
				   size_t length, struct os_reply_wait wait)
{
	void *record;

	wait.owner = req;
	record = os_frame_ask(peer, type, slot, length, &wait);
	if (record)
		req->pending++;
	return record;
}

/*
 * The protocol takes the request over until os_request_unpark() or os_flow_resume().
 * Meanwhile an abort goes to @abort, and the protocol must unpark it when the peer
 * goes down. A step that parks its request returns OS_STEP_MOVED.
 */
void os_request_park(struct os_request *req, os_abort_fn abort);
/* It sends nothing more, and ends with @status once nothing is pending. */
void os_request_unpark(struct os_request *req, int status);
/* The answered() callback of each os_request_ask() must end by calling this. */
void os_request_answered(struct os_request *req, int status);
/* An answered() callback for a reply with no body. */
int os_request_confirmed(struct os_peer *peer,
			 const struct os_reply_wait *wait, int status,
			 const void *body);

#endif
