// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a queue: creating it, reserving its room in rings, and closing it. */
#include <linux/slab.h>

#include "base/call.h"
#include "core/queue.h"

static u64 closing_progress(struct os_queue *queue)
{
	u64 progress = READ_ONCE(queue->lanes[0].nr_ended);
	struct os_flow *flow;
	unsigned long handle;

	xa_for_each(&queue->flows, handle, flow) {
		spin_lock_bh(&flow->peer->lock);
		if (!list_empty(&flow->link) || flow->parked)
			progress += os_peer_rx_progress(flow->peer);
		spin_unlock_bh(&flow->peer->lock);
	}
	return progress;
}

static void shut(struct os_queue *queue)
{
	struct os_lane *lane = queue->lanes;

	lockdep_assert_held(&queue->mutex);
	if (!queue->shut) {
		spin_lock_bh(&lane->ring->lock);
		lane->lost_inject = false;
		spin_unlock_bh(&lane->ring->lock);
	}
	if (os_sq_flush(queue)) {
		spin_lock_bh(&lane->ring->lock);
		os_lane_lose_inject(lane);
		spin_unlock_bh(&lane->ring->lock);
	}
	queue->shut = true;
	os_queue_cancel_all(queue, true);
	if (!list_empty(&queue->deferred))
		os_queue_start(queue, list_last_entry(&queue->deferred, struct os_request, link),
			       OS_START_AND_LEAVE);
	os_linger_start(&queue->linger, os_option(queue->ctx, ONESIDED_OPT_DEADLINE_MS),
			closing_progress(queue));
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

void os_queue_put(struct os_queue *queue)
{
	if (atomic_dec_and_test(&queue->refs))
		queue_delayed_work(queue->ctx->mem.owner->wq, &queue->free_work, 0);
}

/* Runs under the ring's lock. free_work() takes that lock too, so the queue outlives this call. */
static void drained(struct os_lane *lane)
{
	struct os_queue *queue = lane->owner;

	os_ring_leave(lane->ring, &lane->share);
	wake_up_all(&queue->ctx->end_wait);
	os_queue_put(queue);
}

/* For a shut queue: whether every request has ended. Also has drained() run once for each lane. */
static bool all_ended(struct os_queue *queue)
{
	struct os_lane *lane;
	bool all = true;

	for (lane = queue->lanes; lane <= queue->recv_lane; lane++) {
		bool ended;

		spin_lock_bh(&lane->ring->lock);
		ended = lane->nr_ended == lane->nr_started;
		if (ended && !lane->drained)
			drained(lane);
		lane->drained = drained;
		spin_unlock_bh(&lane->ring->lock);
		all &= ended;
	}
	return all;
}

static unsigned long linger_interval(const struct os_queue *queue)
{
	return os_tick_interval(os_option(queue->ctx, ONESIDED_OPT_DEADLINE_MS));
}

/* Once the receivers have stopped making progress, cancels the injects too and returns true. */
static bool stop_lingering(struct os_queue *queue)
{
	lockdep_assert_held(&queue->mutex);
	if (!os_linger_is_over(&queue->linger, linger_interval(queue), closing_progress(queue)))
		return false;
	os_queue_cancel_all(queue, false);
	return true;
}

static void free_flows(struct os_queue *queue)
{
	struct os_flow *flow;
	unsigned long handle;

	xa_for_each(&queue->flows, handle, flow)
		os_flow_free(flow);
	xa_destroy(&queue->flows);
}

/* Waits while injects linger. Once those are cancelled, the rest ends with no process's help. */
long os_queue_close_ioctl(struct os_call *call)
{
	struct os_queue *queue = call->object;
	wait_queue_head_t *end_wait = &queue->ctx->end_wait;
	bool stopped = false;

	if (call->cmd.close.flags)
		return -EOPNOTSUPP;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	shut(queue);
	mutex_unlock(&queue->mutex);

	while (!stopped && !all_ended(queue)) {
		if (wait_event_killable_timeout(*end_wait, all_ended(queue),
						linger_interval(queue)) < 0 ||
		    mutex_lock_killable(&queue->mutex))
			return -EINTR;
		stopped = stop_lingering(queue);
		mutex_unlock(&queue->mutex);
	}
	if (wait_event_killable(*end_wait, all_ended(queue)) || mutex_lock_killable(&queue->mutex))
		return -EINTR;
	free_flows(queue);
	mutex_unlock(&queue->mutex);
	return READ_ONCE(queue->lanes[0].lost_inject) ? -ECOMM : 0;
}

static void free_queue(struct os_queue *queue)
{
	struct os_lane *lane;

	if (queue->number)
		xa_erase(&queue->ctx->queue_numbers, queue->number);
	os_sq_exit(queue);
	os_index_destroy(&queue->index);
	atomic_sub(queue->nr_requests, &queue->ctx->nr_requests);
	atomic_dec(&queue->ctx->nr_queues);
	for (lane = queue->lanes; lane <= queue->recv_lane; lane++)
		os_ring_put(lane->ring);
	kfree(queue);
}

static void linger_work(struct work_struct *work)
{
	struct os_queue *queue = container_of(work, typeof(*queue), linger_work.work);

	mutex_lock(&queue->mutex);
	if (!stop_lingering(queue))
		queue_delayed_work(queue->ctx->mem.owner->wq, &queue->linger_work,
				   linger_interval(queue));
	mutex_unlock(&queue->mutex);
}

static void free_work(struct work_struct *work)
{
	struct os_queue *queue = container_of(work, typeof(*queue), free_work.work);

	cancel_delayed_work_sync(&queue->linger_work);
	/* Waits for whoever drained a lane to let go of its ring. */
	all_ended(queue);
	mutex_lock(&queue->mutex);
	free_flows(queue);
	mutex_unlock(&queue->mutex);
	/* The holder of queues_lock may be waiting for a page fault, so do not block on it. */
	if (!mutex_trylock(&queue->ctx->queues_lock)) {
		queue_delayed_work(queue->ctx->mem.owner->wq, &queue->free_work, HZ / 10);
		return;
	}
	list_del(&queue->link);
	mutex_unlock(&queue->ctx->queues_lock);
	free_queue(queue);
}

void os_queue_release(struct os_queue *queue)
{
	mutex_lock(&queue->mutex);
	shut(queue);
	mutex_unlock(&queue->mutex);
	/* An idle queue's room is back by the time close(2) returns. */
	if (!all_ended(queue))
		queue_delayed_work(queue->ctx->mem.owner->wq, &queue->linger_work,
				   linger_interval(queue));
	os_queue_put(queue);
}

/* Gives the lanes the depths that the call asks for, or changes neither. */
static int reserve(struct os_call *call, struct os_queue *queue)
{
	struct onesided_cmd_queue *cmd = &call->cmd.queue;
	const u32 depths[] = { cmd->depth, cmd->recv_depth };
	struct os_ring_reservation reservations[ARRAY_SIZE(depths)];
	struct os_ring_refusal refusal;
	unsigned int count = 0;
	struct os_lane *lane;
	int err;

	for (lane = queue->lanes; lane <= queue->recv_lane; lane++) {
		reservations[count] = (struct os_ring_reservation){
			lane->ring, &lane->share, depths[count]
		};
		count++;
	}
	err = os_rings_reserve(reservations, count, &refusal);
	if (err == -ENOBUFS)
		return os_call_refuse(call, &cmd->out_limit,
				      ONESIDED_LIMIT_RING_ROOM, refusal.asked,
				      refusal.used, refusal.allowed);
	return err;
}

static int check_argument(const struct onesided_cmd_queue *cmd)
{
	if (cmd->flags || cmd->reserved)
		return -EOPNOTSUPP;
	if (cmd->depth > ONESIDED_RING_MAX || cmd->recv_depth > ONESIDED_RING_MAX)
		return -EINVAL;
	return cmd->recv_depth || (cmd->depth && !cmd->recv_ring_fd) ? 0 : -EINVAL;
}

long os_queue_resize_ioctl(struct os_call *call)
{
	const struct onesided_cmd_queue *cmd = &call->cmd.queue;
	struct os_queue *queue = call->object;
	int err = check_argument(cmd);

	if (err)
		return err;
	if (cmd->ring_fd || cmd->recv_ring_fd || cmd->queue_data ||
	    !cmd->recv_depth != !queue->lanes[1].ring)
		return -EINVAL;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	os_sq_flush(queue);
	err = queue->shut ? -EBADFD : reserve(call, queue);
	mutex_unlock(&queue->mutex);
	return err;
}

struct os_queue *os_queue_create(struct os_call *call, struct os_ring *ring,
				 struct os_ring *recv_ring)
{
	struct os_context *ctx = ring->ctx;
	struct os_queue *queue;
	struct os_lane *lane;
	int err = check_argument(&call->cmd.queue);

	if (err)
		return ERR_PTR(err);
	queue = kzalloc(sizeof(*queue), OS_GFP);
	if (!queue)
		return ERR_PTR(-ENOMEM);
	if (!atomic_add_unless(&ctx->nr_queues, 1, OS_MAX_QUEUES)) {
		kfree(queue);
		return ERR_PTR(os_call_refuse(call, &call->cmd.queue.out_limit,
					      ONESIDED_LIMIT_QUEUES, 1, OS_MAX_QUEUES,
					      OS_MAX_QUEUES));
	}
	mutex_init(&queue->mutex);
	xa_init_flags(&queue->flows, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&queue->deferred);
	os_index_init(&queue->index);
	os_sq_init(&queue->sq);
	INIT_DELAYED_WORK(&queue->linger_work, linger_work);
	INIT_DELAYED_WORK(&queue->free_work, free_work);
	queue->created_ns = ktime_get_ns();
	queue->ctx = ctx;
	queue->lanes[0].ring = ring;
	queue->lanes[1].ring = recv_ring;
	queue->recv_lane = &queue->lanes[!!recv_ring];
	atomic_set(&queue->refs, 1);
	for (lane = queue->lanes; lane <= queue->recv_lane; lane++) {
		lane->owner = queue;
		lane->queue_data = call->cmd.queue.queue_data;
		kref_get(&lane->ring->ref);
		atomic_inc(&queue->refs);
	}

	/* A failure may still write a number that another queue gets: do not erase that one. */
	if (xa_alloc_cyclic(&ctx->queue_numbers, &queue->number, NULL, xa_limit_32b,
			    &ctx->next_queue, OS_GFP) < 0)
		queue->number = 0;
	err = queue->number ? reserve(call, queue) : -ENOMEM;
	if (err) {
		free_queue(queue);
		return ERR_PTR(err);
	}
	xa_store(&ctx->queue_numbers, queue->number, queue, OS_GFP);
	mutex_lock(&ctx->queues_lock);
	/* If the context is closing, os_queues_shut() may have walked the list already. */
	queue->shut = os_context_closed(ctx);
	list_add(&queue->link, &ctx->queues);
	mutex_unlock(&ctx->queues_lock);
	return queue;
}
