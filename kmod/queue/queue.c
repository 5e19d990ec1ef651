// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "call.h"
#include "peer/progress.h"
#include "queue/queue.h"

/* With this many, taking ended requests back costs a lock only now and then. */
#define MIN_REQUESTS	16
#define MIN_SWEEP	16

struct os_request *os_queue_alloc_request(struct os_queue *queue)
{
	struct os_lane *lane = &queue->lane;
	struct os_request *req;

	if (!lane->spare && lane->nr_allocated >= MIN_REQUESTS) {
		spin_lock_bh(&lane->ring->lock);
		os_ring_reap(lane->ring);
		swap(lane->ended, lane->spare);
		spin_unlock_bh(&lane->ring->lock);
	}
	req = lane->spare;
	if (likely(req)) {
		lane->spare = req->next;
	} else {
		req = kzalloc(sizeof(*req), GFP_KERNEL_ACCOUNT);
		if (!req)
			return NULL;
		req->lane = lane;
		INIT_LIST_HEAD(&req->sent);
		list_add(&req->all, &queue->requests);
		lane->nr_allocated++;
	}
	memset_startat(req, 0, flow);
	return req;
}

/* Frees the flows of dead peers, whenever the number of flows has doubled. */
static void sweep(struct os_queue *queue)
{
	struct os_flow *flow;
	unsigned long handle;

	xa_for_each(&queue->flows, handle, flow) {
		struct os_peer *peer = flow->peer;
		bool dead;

		spin_lock_bh(&peer->lock);
		dead = peer->state == OS_PEER_DEAD && !flow->unstarted;
		if (dead && os_flow_unsettled(flow))
			queue->lost = peer->cause;
		spin_unlock_bh(&peer->lock);
		if (dead) {
			xa_erase(&queue->flows, handle);
			queue->nr_flows--;
			os_flow_free(flow);
		}
	}
	queue->last_flow = NULL;
	queue->sweep_at = max_t(u32, MIN_SWEEP, 2 * queue->nr_flows);
}

struct os_flow *os_queue_find_flow(struct os_queue *queue, u32 handle,
				   int *cause)
{
	struct os_flow *flow = xa_load(&queue->flows, handle);
	struct os_peer *peer;

	if (flow)
		goto out;
	peer = os_peer_find(queue->ctx, handle);
	if (!peer) {
		*cause = os_peer_epitaph(queue->ctx, handle);
		return *cause ? NULL : ERR_PTR(-ENOENT);
	}
	if (queue->nr_flows >= queue->sweep_at)
		sweep(queue);
	flow = os_flow_alloc(peer);
	os_peer_put(peer);
	if (!flow)
		return ERR_PTR(-ENOMEM);
	if (xa_insert(&queue->flows, handle, flow, GFP_KERNEL)) {
		os_flow_free(flow);
		return ERR_PTR(-ENOMEM);
	}
	queue->nr_flows++;
out:
	queue->last_flow = flow;
	return flow;
}

/* A flush of all peers, or a request to a peer that was already gone. */
static void start_flowless(struct os_queue *queue, struct os_request *req)
{
	if (req->op.peer == ONESIDED_PEER_ALL) {
		if (!cmpxchg(&req->status, 0, queue->lost))
			queue->lost = 0;
	} else if (req->op.opcode != ONESIDED_OP_FLUSH &&
		   req->status != -ECANCELED) {
		queue->lost = req->status;
	}
	list_del(&req->link);
	req->started = true;
	local_bh_disable();
	os_request_put_parent(req);
	local_bh_enable();
}

struct os_peer *os_queue_start(struct os_queue *queue, struct os_request *last,
			       bool will_poll)
{
	struct os_flow *flows = NULL, *flow;
	struct os_peer *peer = NULL;
	struct os_request *req;

	queue->batches++;
	do {
		req = list_first_entry(&queue->deferred, typeof(*req), link);
		flow = req->flow;
		if (unlikely(!flow)) {
			start_flowless(queue, req);
			continue;
		}
		if (list_empty(&flow->batch)) {
			flow->next_in_batch = flows;
			flows = flow;
		}
		list_bulk_move_tail(&flow->batch, &req->link, &req->link);
		flow->unstarted--;
		req->started = true;
		req->batch = queue->batches;
		req->list = &flow->lists[OS_FLOW_MAIN];
	} while (req != last);

	for (flow = flows; flow; flow = flow->next_in_batch) {
		peer = flow->peer;
		spin_lock_bh(&peer->lock);
		os_flow_start(flow);
		os_flows_pump(peer);
		/* rxe on 6.1 does the work here, as bottom halves come back on. */
		spin_unlock_bh(&peer->lock);

		spin_lock_bh(&peer->lock);
		if (os_progress_after_post(peer, will_poll && !flow->next_in_batch))
			peer = NULL;
		spin_unlock_bh(&flow->peer->lock);
	}
	return peer;
}

struct match {
	bool (*test)(const struct os_request *req, const void *arg);
	const void *arg;
	bool hold_region;
	unsigned int cancelled, unstoppable;
};

static void cancel_one(struct os_request *req, struct match *match)
{
	if (!req->started) {
		req->flow->unstarted--;
	} else if (match->hold_region) {
		/* Whenever it ends, now or later, it gives this back. */
		if (req->region == match->arg) {
			atomic_inc(&req->region->users);
			req->holds_region = true;
		} else {
			atomic_inc(&req->result_region->users);
			req->holds_result_region = true;
		}
	}
	if (os_flow_abort(req, -ECANCELED))
		match->cancelled++;
	else
		match->unstoppable++;
}

/* The mutex keeps an ended request from being reused, and its flow in place. */
static void cancel_matching(struct os_queue *queue, struct match *match)
{
	struct os_flow *paused = NULL;
	struct os_request *req;

	lockdep_assert_held(&queue->mutex);
	list_for_each_entry(req, &queue->requests, all) {
		struct os_peer *peer;

		/* Pairs with the end of a request. */
		if (!smp_load_acquire(&req->live) || !match->test(req, match->arg))
			continue;
		if (!req->flow) {
			/* It has no effect to stop, and only needs to end. */
			if (!req->started) {
				WRITE_ONCE(req->status, -ECANCELED);
				match->cancelled++;
				start_flowless(queue, req);
			}
			continue;
		}
		peer = req->flow->peer;
		spin_lock_bh(&peer->lock);
		/* Or an unlock could slip out behind a put that was cut short. */
		if (!req->flow->paused) {
			req->flow->paused = true;
			req->flow->next_in_batch = paused;
			paused = req->flow;
		}
		if (req->live)
			cancel_one(req, match);
		spin_unlock_bh(&peer->lock);
	}

	for (; paused; paused = paused->next_in_batch) {
		spin_lock_bh(&paused->peer->lock);
		paused->paused = false;
		os_progress_push(paused->peer);
		spin_unlock_bh(&paused->peer->lock);
	}
}

static bool has_user_data(const struct os_request *req, const void *user_data)
{
	return req->op.user_data == *(const u64 *)user_data;
}

static bool uses_region(const struct os_request *req, const void *region)
{
	return req->region == region || req->result_region == region;
}

static bool is_not_inject(const struct os_request *req, const void *arg)
{
	return !(req->op.flags & ONESIDED_F_INJECT);
}

static bool is_any(const struct os_request *req, const void *arg)
{
	return true;
}

long os_queue_cancel_ioctl(struct os_call *call)
{
	const struct onesided_cmd_cancel *cmd = &call->cmd.cancel;
	struct match match = { has_user_data, &cmd->user_data };
	struct os_queue *queue = call->object;
	bool shut;

	if (cmd->flags)
		return -EOPNOTSUPP;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	shut = queue->shut;
	if (!shut)
		cancel_matching(queue, &match);
	mutex_unlock(&queue->mutex);
	if (shut)
		return -EBADFD;
	if (match.cancelled)
		return 0;
	return match.unstoppable ? -EALREADY : -ENOENT;
}

/* The region has left the table, so past each mutex no new request names it. */
int os_queues_leave_region(struct os_context *ctx, struct os_region *region)
{
	struct os_queue *queue;
	int err = 0;

	if (mutex_lock_killable(&ctx->queues_lock))
		return -EINTR;
	list_for_each_entry(queue, &ctx->queues, link) {
		struct match match = { uses_region, region, true };

		err = mutex_lock_killable(&queue->mutex);
		if (err)
			break;
		if (READ_ONCE(region->used))
			cancel_matching(queue, &match);
		mutex_unlock(&queue->mutex);
	}
	mutex_unlock(&ctx->queues_lock);
	return err;
}

static void shut(struct os_queue *queue)
{
	lockdep_assert_held(&queue->mutex);
	queue->shut = true;
	cancel_matching(queue, &(struct match){ is_not_inject });
	if (!list_empty(&queue->deferred))
		os_queue_start(queue, list_last_entry(&queue->deferred,
						      struct os_request, link),
			       false);
}

void os_queues_shut(struct os_context *ctx)
{
	struct os_queue *queue;

	mutex_lock(&ctx->queues_lock);
	list_for_each_entry(queue, &ctx->queues, link) {
		mutex_lock(&queue->mutex);
		shut(queue);
		mutex_unlock(&queue->mutex);
	}
	mutex_unlock(&ctx->queues_lock);
}

/* From here on, the end of the lane's last request calls drained(). */
static bool all_ended(struct os_lane *lane)
{
	bool ended;

	spin_lock_bh(&lane->ring->lock);
	lane->closing = true;
	ended = lane->nr_ended == lane->nr_started;
	if (ended)
		os_ring_leave(lane->ring, &lane->share);
	spin_unlock_bh(&lane->ring->lock);
	return ended;
}

/* Under the ring's lock, which whoever frees the queue has yet to take. */
static void drained(struct os_lane *lane)
{
	struct os_queue *queue = container_of(lane, struct os_queue, lane);

	wake_up_all(&queue->ctx->settled);
	if (queue->released)
		mod_delayed_work(os_wq, &queue->free_work, 0);
}

static unsigned long linger(const struct os_queue *queue)
{
	return os_linger(os_option(queue->ctx, ONESIDED_OPT_DEADLINE_MS));
}

static void free_flows(struct os_queue *queue)
{
	struct os_flow *flow;
	unsigned long handle;

	xa_for_each(&queue->flows, handle, flow)
		os_flow_free(flow);
	xa_destroy(&queue->flows);
}

/* Injects may linger. What is left after that ends with no process's help. */
long os_queue_close_ioctl(struct os_call *call)
{
	struct os_queue *queue = call->object;
	wait_queue_head_t *settled = &queue->ctx->settled;

	if (call->cmd.close.flags)
		return -EOPNOTSUPP;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	shut(queue);
	mutex_unlock(&queue->mutex);

	if (wait_event_killable_timeout(*settled, all_ended(&queue->lane),
					linger(queue)) < 0 ||
	    mutex_lock_killable(&queue->mutex))
		return -EINTR;
	cancel_matching(queue, &(struct match){ is_any });
	mutex_unlock(&queue->mutex);
	if (wait_event_killable(*settled, all_ended(&queue->lane)) ||
	    mutex_lock_killable(&queue->mutex))
		return -EINTR;
	free_flows(queue);
	mutex_unlock(&queue->mutex);
	return 0;
}

static void free_queue(struct os_queue *queue)
{
	struct os_request *req, *next;

	list_for_each_entry_safe(req, next, &queue->requests, all) {
		kfree(req->large);
		kfree(req);
		cond_resched();
	}
	os_ring_put(queue->lane.ring);
	kfree(queue);
}

/* Runs when the injects have lingered enough, and when the last request ends. */
static void free_work(struct work_struct *work)
{
	struct os_queue *queue = container_of(work, typeof(*queue),
					      free_work.work);
	bool ended;

	mutex_lock(&queue->mutex);
	cancel_matching(queue, &(struct match){ is_any });
	ended = all_ended(&queue->lane);
	if (ended)
		free_flows(queue);
	mutex_unlock(&queue->mutex);
	if (!ended)
		return;
	/* Its holder may be waiting for a page fault, which this must not. */
	if (!mutex_trylock(&queue->ctx->queues_lock)) {
		queue_delayed_work(os_wq, &queue->free_work, HZ / 10);
		return;
	}
	list_del(&queue->link);
	mutex_unlock(&queue->ctx->queues_lock);
	cancel_delayed_work(&queue->free_work);
	free_queue(queue);
}

void os_queue_release(struct os_queue *queue)
{
	struct os_lane *lane = &queue->lane;

	mutex_lock(&queue->mutex);
	shut(queue);
	mutex_unlock(&queue->mutex);
	/* An idle queue's room is back by the time close(2) returns. */
	all_ended(lane);

	spin_lock_bh(&lane->ring->lock);
	queue->released = true;
	queue_delayed_work(os_wq, &queue->free_work,
			   lane->nr_ended == lane->nr_started ? 0 : linger(queue));
	spin_unlock_bh(&lane->ring->lock);
}

/* Returns the errno; after -ENOBUFS the call's out_limit is filled in. */
static int reserve(struct os_call *call, struct os_lane *lane)
{
	struct onesided_cmd_queue *cmd = &call->cmd.queue;
	struct os_ring *ring = lane->ring;
	u32 used, allowed;
	int err;

	spin_lock_bh(&ring->lock);
	err = os_ring_reserve(ring, &lane->share, cmd->depth);
	used = ring->reserved - lane->share.size;
	allowed = ring->entries;
	spin_unlock_bh(&ring->lock);
	if (err == -ENOBUFS)
		return os_call_refuse(call, &cmd->out_limit,
				      ONESIDED_LIMIT_RING_ROOM, cmd->depth, used,
				      allowed);
	return err;
}

static int check_argument(const struct onesided_cmd_queue *cmd)
{
	if (cmd->flags || cmd->reserved)
		return -EOPNOTSUPP;
	return cmd->depth && cmd->depth <= ONESIDED_RING_MAX ? 0 : -EINVAL;
}

long os_queue_resize_ioctl(struct os_call *call)
{
	const struct onesided_cmd_queue *cmd = &call->cmd.queue;
	struct os_queue *queue = call->object;
	int err = check_argument(cmd);

	if (err)
		return err;
	if (cmd->ring_fd || cmd->queue_data)
		return -EINVAL;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	err = queue->shut ? -EBADFD : reserve(call, &queue->lane);
	mutex_unlock(&queue->mutex);
	return err;
}

struct os_queue *os_queue_create(struct os_call *call, struct os_ring *ring)
{
	struct os_context *ctx = ring->ctx;
	struct os_queue *queue;
	int err = check_argument(&call->cmd.queue);

	if (err)
		return ERR_PTR(err);
	queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	if (!queue)
		return ERR_PTR(-ENOMEM);
	mutex_init(&queue->mutex);
	xa_init_flags(&queue->flows, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&queue->deferred);
	INIT_LIST_HEAD(&queue->requests);
	INIT_DELAYED_WORK(&queue->free_work, free_work);
	queue->lane.drained = drained;
	queue->sweep_at = MIN_SWEEP;
	queue->ctx = ctx;
	queue->lane.queue_data = call->cmd.queue.queue_data;
	queue->lane.ring = ring;
	kref_get(&ring->ref);

	err = reserve(call, &queue->lane);
	if (err) {
		free_queue(queue);
		return ERR_PTR(err);
	}
	mutex_lock(&ctx->queues_lock);
	/* The context's end may have been past the list already. */
	queue->shut = os_context_closed(ctx);
	list_add(&queue->link, &ctx->queues);
	mutex_unlock(&ctx->queues_lock);
	return queue;
}
