// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "core/flow.h"
#include "core/progress.h"

struct os_flow *os_flow_alloc(struct os_peer *peer)
{
	struct os_flow *flow = kzalloc(os_dispatch.size[OS_IN_FLOW], OS_GFP);
	unsigned int i;

	if (!flow)
		return NULL;
	for (i = 0; i < OS_FLOW_LISTS; i++)
		INIT_LIST_HEAD(&flow->lists[i]);
	INIT_LIST_HEAD(&flow->link);
	INIT_LIST_HEAD(&flow->batch);
	INIT_LIST_HEAD(&flow->failures.barriers);
	os_peer_get(peer);
	flow->peer = peer;
	return flow;
}

/* The flow's requests have ended, but whoever ended the last may still hold the peer's lock. */
void os_flow_free(struct os_flow *flow)
{
	struct os_peer *peer = flow->peer;

	spin_lock_bh(&peer->lock);
	list_del(&flow->link);
	if (peer->state == OS_PEER_UP) {
		os_protos_call(flow_exit, peer, flow);
		os_progress_push(peer);
	}
	spin_unlock_bh(&peer->lock);
	os_peer_put(peer);
	kfree(flow);
}

static __always_inline void add_to_totals(struct os_totals *totals, const struct os_request *req)
{
	totals->operations++;
	if (unlikely(req->status))
		totals->errors++;
	else if (req->def->reads)
		totals->bytes_in += req->op.length;
	else if (req->def->accesses || req->def->delivers)
		totals->bytes_out += req->op.length;
}

/* Returns true if the request waits for nothing more. The caller must then end it. */
static __always_inline bool release_if_idle(struct os_request *req)
{
	if (req->state != OS_REQUEST_IN_FLIGHT || !list_empty(&req->sent) || req->pending)
		return false;
	if (unlikely(req->flags & OS_REQ_WAS_PARKED))
		req->flow->parked--;
	add_to_totals(&req->flow->peer->totals, req);
	return true;
}

static __always_inline void end_if_idle(struct os_request *req)
{
	if (release_if_idle(req))
		os_request_end(req);
}

static void set_status(struct os_request *req, int status)
{
	if (likely(!status) || req->status)
		return;
	req->status = status;
	os_failure_begin(req, os_request_check_stale(req, status));
}

static __always_inline void unlink_started(struct os_request *req)
{
	if (unlikely(req->flags & OS_REQ_CHAINED))
		os_chain_remove(req);
	list_del(&req->link);
}

void os_flow_unlink(struct os_request *req)
{
	struct os_flow *flow = req->flow;

	if (req->state == OS_REQUEST_DEFERRED && flow) {
		flow->unstarted--;
		if (flow->chain_tail == os_chain_last_part(req))
			flow->chain_tail = req->chain.prev;
	}
	unlink_started(req);
}

/*
 * The follower is only marked here. It ends when its turn comes, and then marks the
 * next, so that no lock is held for the length of a sequence.
 */
static void doom_follower(struct os_request *req, int status)
{
	struct os_request *follower = os_chain_follower(req);

	if (!follower)
		return;
	set_status(follower, status == req->flow->peer->cause ? status : -ECANCELED);
	follower->flags |= OS_REQ_DOOMED;
}

static void mark_failed(struct os_request *req, int status)
{
	if (req->def->leads || req->flags & OS_REQ_DOOMED)
		doom_follower(req, status);
	set_status(req, status);
	if (status == req->flow->peer->cause && !(req->flags & OS_REQ_CHILD) && !req->def->delivers)
		req->flow->dropped = true;
}

static __always_inline void dequeue(struct os_request *req, int status)
{
	if (unlikely(status)) {
		mark_failed(req, status);
		os_flow_unlink(req);
	} else {
		unlink_started(req);
	}
	os_request_set_state(req, OS_REQUEST_IN_FLIGHT);
	end_if_idle(req);
}

bool os_flow_stop(struct os_request *req, int status, u32 cancel_flags)
{
	switch (req->state) {
	case OS_REQUEST_DEFERRED:
	case OS_REQUEST_QUEUED:
		dequeue(req, status);
		return true;
	case OS_REQUEST_COMMITTED:
		req->abort_status = status;
		return false;
	case OS_REQUEST_PARKED:
		return req->abort(req, status, cancel_flags);
	default:
		return false;
	}
}

void os_flow_start(struct os_flow *flow)
{
	struct os_peer *peer = flow->peer;
	struct os_request *req, *next;

	lockdep_assert_held(&peer->lock);
	/* A dying peer's cause may yet change, so queue the requests for its teardown to fail. */
	if (unlikely(peer->cause) && peer->state != OS_PEER_DYING) {
		list_for_each_entry_safe(req, next, &flow->batch, link)
			dequeue(req, peer->cause);
		return;
	}
	list_splice_tail_init(&flow->batch, &flow->lists[OS_FLOW_MAIN]);
	if (list_empty(&flow->link))
		list_add_tail(&flow->link, &peer->flows);
}

void os_flow_move(struct os_request *req, enum os_flow_list list, os_step_fn *step)
{
	req->step = step;
	if (req->list == &req->flow->lists[list])
		return;
	unlink_started(req);
	req->list = &req->flow->lists[list];
	list_add_tail(&req->link, req->list);
}

void os_request_park(struct os_request *req, os_abort_fn abort)
{
	if (req->state == OS_REQUEST_QUEUED)
		unlink_started(req);
	os_request_set_state(req, OS_REQUEST_PARKED);
	req->abort = abort;
	req->flags |= OS_REQ_WAS_PARKED;
	req->flow->parked++;
	if (req->op.flags & OS_LINGER_FLAGS)
		req->flow->peer->parked_injects++;
}

static void leave_parked(struct os_request *req, enum os_request_state state)
{
	os_request_set_state(req, state);
	if (req->op.flags & OS_LINGER_FLAGS)
		req->flow->peer->parked_injects--;
}

void os_request_unpark(struct os_request *req, int status)
{
	leave_parked(req, OS_REQUEST_IN_FLIGHT);
	set_status(req, status);
	end_if_idle(req);
}

void os_flow_resume(struct os_request *req, enum os_flow_list list)
{
	struct os_flow *flow = req->flow;

	leave_parked(req, OS_REQUEST_QUEUED);
	req->list = &flow->lists[list];
	list_add_tail(&req->link, req->list);
	if (list_empty(&flow->link))
		list_add_tail(&flow->link, &flow->peer->flows);
}

void os_request_answered(struct os_request *req, int status)
{
	req->pending--;
	set_status(req, status);
	/* After a failed piece the request sends nothing more, above all no notification. */
	if (status && req->state == OS_REQUEST_QUEUED) {
		unlink_started(req);
		os_request_set_state(req, OS_REQUEST_IN_FLIGHT);
	}
	end_if_idle(req);
}

int os_request_confirmed(struct os_peer *peer,
			 const struct os_reply_wait *wait, int status,
			 const void *body)
{
	os_request_answered(wait->owner, status);
	return 0;
}

static int flushed(struct os_peer *peer, const struct os_reply_wait *wait,
		   int status, const void *body)
{
	struct os_request *req = wait->owner;

	if (!status)
		req->flow->flushed = max(req->flow->flushed, wait->cookie);
	os_request_answered(req, status);
	return status ? -EPROTO : 0;
}

/* Records, once, what a barrier waits for, since the flow's other lists go on issuing work. */
static u64 set_fence(struct os_request *req)
{
	if (!req->barrier.issued) {
		req->barrier.issued = req->flow->issued;
		req->barrier.last_read = req->flow->last_read;
	}
	return req->barrier.issued;
}

/*
 * The target executes the record after all earlier records, and a SEND arrives only after
 * earlier RDMA WRITEs are placed. READs have no such order, so wait for them first.
 */
struct os_record *os_flow_post_flush(struct os_peer *peer, struct os_request *req,
				     u8 type, u32 slot)
{
	struct os_flow *flow = req->flow;
	const struct os_reply_wait wait = {
		.answered = flushed,
		.cookie = set_fence(req),
	};
	struct os_record *record;

	if (!os_work_completed(peer, req->barrier.last_read))
		return NULL;
	record = os_request_ask(peer, req, type, slot, sizeof(*record), wait);
	if (record)
		flow->flush_posted = max(flow->flush_posted, req->barrier.issued);
	return record;
}

int os_flow_execute_flush(struct os_peer *peer, const struct os_record *record)
{
	return os_frame_reply(peer, 0, 0) ? 0 : -EPROTO;
}

/*
 * For ONESIDED_F_ARRIVED. Returns false until the flow's deliveries and notifications
 * have been sent, and then counts them as one more data operation for a flush to cover.
 */
static bool cover_deliveries(struct os_flow *flow)
{
	if (!list_empty(&flow->lists[OS_FLOW_NOTIFY]) || !list_empty(&flow->lists[OS_FLOW_DELIVER]))
		return false;
	flow->issued += flow->unconfirmed;
	flow->unconfirmed = false;
	return true;
}

static bool pass_fence(struct os_peer *peer, struct os_request *req)
{
	struct os_flow *flow = req->flow;

	if (req->op.flags & ONESIDED_F_ARRIVED && !req->barrier.issued && !cover_deliveries(flow))
		return false;
	if (flow->flushed >= set_fence(req)) {
		req->flags &= ~OS_REQ_FENCED;
		return true;
	}
	if (flow->flush_posted < req->barrier.issued)
		os_flow_post_flush(peer, req, OS_RECORD_FLUSH, 0);
	return false;
}

static bool is_cancelled_at_fence(const struct os_request *req)
{
	return req->barrier.inherited && !req->def->reports && !(req->flags & OS_REQ_SEES_FAILURE);
}

/* Returns whether the list wants another turn at once. */
static bool run_list(struct os_peer *peer, struct list_head *list)
{
	while (!list_empty(list)) {
		struct os_request *req = list_first_entry(list, struct os_request, link);
		int result;

		if (unlikely((req->flags & (OS_REQ_FENCED | OS_REQ_DOOMED)) == OS_REQ_FENCED)) {
			if (!pass_fence(peer, req))
				return false;
			if (is_cancelled_at_fence(req)) {
				dequeue(req, -ECANCELED);
				continue;
			}
		}
		result = unlikely(req->flags & OS_REQ_DOOMED) ? req->status : req->step(peer, req);
		if (result <= OS_STEP_DONE)
			dequeue(req, result);
		else if (result != OS_STEP_MOVED)
			return result == OS_STEP_MORE;
	}
	return false;
}

/* Runs each flow once. Moves to @served those that want another turn or have posted work. */
static void give_turns(struct os_peer *peer, struct list_head *flows, struct list_head *served)
{
	struct os_flow *flow, *next;

	list_for_each_entry_safe(flow, next, flows, link) {
		const u64 posted = peer->link->posted;
		bool more = false, idle = true;
		unsigned int i;

		if (unlikely(flow->paused))
			continue;
		for (i = 0; i < OS_FLOW_LISTS; i++) {
			if (list_empty(&flow->lists[i]))
				continue;
			more |= run_list(peer, &flow->lists[i]);
			idle &= list_empty(&flow->lists[i]);
		}
		if (idle)
			list_del_init(&flow->link);
		else if (more || peer->link->posted != posted)
			list_move_tail(&flow->link, served);
	}
}

/* A flow that has to wait is tried once, however many rounds the others take. */
static void run_flows(struct os_peer *peer)
{
	LIST_HEAD(served);
	LIST_HEAD(due);

	give_turns(peer, &peer->flows, &served);
	while (!list_empty(&served)) {
		list_splice_init(&served, &due);
		give_turns(peer, &due, &served);
		/* Flows that were served least go first when the link has room again. */
		list_splice_tail_init(&due, &peer->flows);
	}
}

static void run_controls(struct os_peer *peer)
{
	LIST_HEAD(due);

	list_splice_init(&peer->controls, &due);
	while (!list_empty(&due)) {
		struct os_control *control = list_first_entry(&due, struct os_control, link);

		list_del_init(&control->link);
		if (!control->send(peer, control))
			os_control_queue(peer, control);
	}
}

static void handle_kick(struct os_peer *peer)
{
	/* Cleared before the protocols look, so that a later kick is not lost. */
	smp_store_mb(peer->kicked, false);
	os_protos_call(peer_kicked, peer);
}

void os_peer_transmit(struct os_peer *peer)
{
	lockdep_assert_held(&peer->lock);
	if (peer->state != OS_PEER_UP)
		return;
	if (unlikely(READ_ONCE(peer->kicked)))
		handle_kick(peer);
	if (!peer->frames.replies_end || os_frame_send_replies(peer)) {
		if (unlikely(!list_empty(&peer->controls)))
			run_controls(peer);
		if (!list_empty(&peer->flows))
			run_flows(peer);
		if (unlikely(peer->cause))
			os_peer_try_bye(peer);
	}
	os_frame_finish(peer);
	peer->link->ops->commit(peer->link);
	if (unlikely(peer->link->error))
		os_peer_fail_locked(peer, peer->link->error);
}

void os_flows_retire(struct os_peer *peer)
{
	struct os_request *req, *next, *idle, **tail = &idle;

	list_for_each_entry_safe(req, next, &peer->sent, sent) {
		if (!os_work_completed(peer, req->work))
			break;
		list_del_init(&req->sent);
		if (release_if_idle(req)) {
			*tail = req;
			tail = &req->next_free;
		}
	}
	*tail = NULL;
	os_requests_end(idle);
}

void os_flows_abort(struct os_peer *peer, int status, bool spare_injects)
{
	struct os_request *req, *next;
	struct os_flow *flow;
	unsigned int i;

	list_for_each_entry(flow, &peer->flows, link)
		for (i = 0; i < OS_FLOW_LISTS; i++)
			list_for_each_entry_safe(req, next, &flow->lists[i], link)
				if (!spare_injects || !os_request_lingers(req))
					os_flow_abort(req, status);
}

/*
 * Whether work with no completion has reached the target, as when a BYE overtakes the adapter's
 * ACK. A credited frame proves that for itself and for earlier WRITEs, but not for READs.
 */
static bool has_arrived(const struct os_peer *peer, const struct os_request *req)
{
	return req->work <= os_frames_arrived(&peer->frames) &&
	       (req->flags & OS_REQ_IN_FRAME || !req->def->reads);
}

void os_flows_fail(struct os_peer *peer)
{
	struct os_request *req, *next;

	os_frame_drop(peer);
	list_for_each_entry_safe(req, next, &peer->sent, sent) {
		if (!has_arrived(peer, req))
			set_status(req, peer->cause);
		list_del_init(&req->sent);
		end_if_idle(req);
	}
	os_frame_fail_waits(peer);
	os_flows_abort(peer, peer->cause, false);
	while (!list_empty(&peer->flows))
		list_del_init(peer->flows.next);
	while (!list_empty(&peer->controls))
		list_del_init(peer->controls.next);
}
