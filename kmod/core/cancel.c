// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cancelling a queue's requests: by user data, by region, or all of them when it closes. */
#include "base/call.h"
#include "core/progress.h"
#include "core/queue.h"

/* One sweep through a queue. */
struct sweep {
	struct os_queue *queue;
	bool (*test)(const struct os_request *req, const struct sweep *sweep);
	/* The index tree to search for @key, or OS_INDEX_TREES to test every request. */
	enum os_index_tree tree;
	u64 key;
	struct os_cancel cancel;
	struct os_flow *paused;
};

static void cancel_flowless(struct os_queue *queue, struct os_request *req,
			    struct os_cancel *cancel)
{
	struct os_request *head = os_chain_whole(req);

	if (READ_ONCE(head->state) == OS_REQUEST_DEFERRED) {
		/* The request has not started, so it only needs to end. */
		os_request_hold_region(req, cancel->region);
		WRITE_ONCE(head->status, -ECANCELED);
		cancel->stopped++;
		os_queue_start_flowless(queue, head);
	} else if (req->def->cancel) {
		req->def->cancel(queue->ctx, req, cancel);
	}
}

static void cancel_in_flow(struct os_request *req, struct os_cancel *cancel)
{
	os_request_hold_region(req, cancel->region);
	if (os_flow_stop(os_chain_whole(req), -ECANCELED, cancel->flags))
		cancel->stopped++;
	else
		cancel->unstoppable++;
}

/* The request may end meanwhile, but the queue's mutex keeps it from reuse, and keeps its flow. */
static void cancel_if_matching(struct os_request *req, void *arg)
{
	struct sweep *sweep = arg;
	struct os_peer *peer;

	if (!sweep->test(req, sweep))
		return;
	if (!req->flow) {
		cancel_flowless(sweep->queue, req, &sweep->cancel);
		return;
	}
	peer = req->flow->peer;
	spin_lock_bh(&peer->lock);
	/* Pause the flow until the sweep ends, or an unlock could follow a half-cancelled put. */
	if (!req->flow->paused) {
		req->flow->paused = true;
		req->flow->next_in_batch = sweep->paused;
		sweep->paused = req->flow;
	}
	if (os_request_is_live(req))
		cancel_in_flow(req, &sweep->cancel);
	spin_unlock_bh(&peer->lock);
}

static bool has_user_data(const struct os_request *req, const struct sweep *sweep)
{
	return req->op.user_data == sweep->key;
}

static bool uses_region(const struct os_request *req, const struct sweep *sweep)
{
	return os_request_region_slot(req, sweep->cancel.region) >= 0;
}

static bool does_not_linger(const struct os_request *req, const struct sweep *sweep)
{
	return !os_request_lingers(req);
}

static bool is_any(const struct os_request *req, const struct sweep *sweep)
{
	return true;
}

static void cancel_matching(struct sweep *sweep)
{
	struct os_index *index = &sweep->queue->index;
	struct os_flow *flow;

	lockdep_assert_held(&sweep->queue->mutex);
	if (sweep->tree < OS_INDEX_TREES)
		os_index_search(index, sweep->tree, sweep->key, cancel_if_matching, sweep);
	else
		os_index_visit_live(index, cancel_if_matching, sweep);

	for (flow = sweep->paused; flow; flow = flow->next_in_batch) {
		spin_lock_bh(&flow->peer->lock);
		flow->paused = false;
		os_progress_push(flow->peer);
		spin_unlock_bh(&flow->peer->lock);
	}
}

long os_queue_cancel_ioctl(struct os_call *call)
{
	const struct onesided_cmd_cancel *cmd = &call->cmd.cancel;
	struct os_queue *queue = call->object;
	struct sweep sweep = {
		queue, has_user_data, OS_BY_USER_DATA, cmd->user_data, { .by_user = true }
	};
	bool shut;

	if (cmd->flags & ~ONESIDED_CANCEL_UNMATCHED)
		return -EOPNOTSUPP;
	sweep.cancel.flags = cmd->flags;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	os_sq_flush(queue);
	shut = queue->shut;
	if (!shut)
		cancel_matching(&sweep);
	mutex_unlock(&queue->mutex);
	if (shut)
		return -EBADFD;
	if (sweep.cancel.stopped)
		return 0;
	return sweep.cancel.unstoppable ? -EALREADY : -ENOENT;
}

/*
 * The region has left the table or is stale. So once a queue's mutex has been taken
 * here and its cached region cleared, no new request of that queue can name the region.
 */
int os_queues_leave_region(struct os_context *ctx, struct os_region *region)
{
	struct os_queue *queue;
	int err = 0;

	if (mutex_lock_killable(&ctx->queues_lock))
		return -EINTR;
	list_for_each_entry(queue, &ctx->queues, link) {
		struct sweep sweep = {
			queue, uses_region, OS_BY_REGION, (uintptr_t)region, { .region = region }
		};

		err = mutex_lock_killable(&queue->mutex);
		if (err)
			break;
		queue->lanes[0].last_handle = 0;
		queue->lanes[1].last_handle = 0;
		if (READ_ONCE(region->used))
			cancel_matching(&sweep);
		mutex_unlock(&queue->mutex);
	}
	mutex_unlock(&ctx->queues_lock);
	return err;
}

void os_queue_cancel_all(struct os_queue *queue, bool spare_injects)
{
	struct sweep sweep = { queue, spare_injects ? does_not_linger : is_any, OS_INDEX_TREES };

	cancel_matching(&sweep);
}
