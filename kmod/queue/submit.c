// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "call.h"
#include "queue/queue.h"
#include "queue/submit.h"
#include "queue/wait.h"

#define COMMON_FLAGS	(ONESIDED_F_DEFER | ONESIDED_F_NO_WAKE | ONESIDED_F_FENCE)
#define KNOWN_FLAGS	((ONESIDED_F_CONSISTENT << 1) - 1)
#define MIN_OP_SIZE	offsetofend(struct onesided_op, data)

static bool has_room(struct os_lane *lane)
{
	if (likely(os_share_used(&lane->share) < lane->share.size))
		return true;
	spin_lock_bh(&lane->ring->lock);
	os_ring_reap(lane->ring);
	spin_unlock_bh(&lane->ring->lock);
	return os_share_used(&lane->share) < lane->share.size;
}

static int check(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (op->opcode >= OS_OPCODES || op->flags & ~KNOWN_FLAGS ||
	    op->reserved)
		return -EOPNOTSUPP;
	req->type = os_op_types[array_index_nospec(op->opcode, OS_OPCODES)];
	if (!req->type)
		return -EOPNOTSUPP;
	if (op->flags & ~(COMMON_FLAGS | req->type->flags))
		return -EINVAL;
	if (!req->type->extended && (op->atomic | op->type | op->compare |
				     op->result | op->result_region | op->space))
		return -EINVAL;
	req->step = req->type->step;
	return req->type->prepare(ctx, req);
}

static void enlist(struct os_queue *queue, struct os_request *req,
		   struct os_flow *flow)
{
	req->live = true;
	req->fenced = req->op.flags & ONESIDED_F_FENCE;
	req->lane->nr_started++;
	req->flow = flow;
	if (likely(flow))
		flow->unstarted++;
	else
		atomic_set(&req->children, 1);
	req->list = &queue->deferred;
	list_add_tail(&req->link, &queue->deferred);
}

/* Undoes the acceptance of every request after @kept. Nobody has seen them. */
static void take_back(struct os_queue *queue, const struct list_head *kept)
{
	while (queue->deferred.prev != kept) {
		struct os_request *req = list_last_entry(&queue->deferred,
							 typeof(*req), link);

		list_del(&req->link);
		req->live = false;
		req->lane->nr_started--;
		if (!req->parent)
			req->lane->share.taken--;
		if (req->flow)
			req->flow->unstarted--;
		os_request_push(&req->lane->spare, req);
	}
}

/* One child for each flow; the parent itself belongs to none. */
static int enlist_for_all(struct os_queue *queue, struct os_request *parent)
{
	struct os_request *children = NULL, *child;
	struct os_flow *flow;
	unsigned long handle;
	u32 i;

	if (parent->op.opcode != ONESIDED_OP_FLUSH)
		return -EINVAL;
	for (i = 0; i < queue->nr_flows; i++) {
		child = os_queue_alloc_request(queue);
		if (!child)
			break;
		os_request_push(&children, child);
	}
	if (i < queue->nr_flows) {
		queue->lane.spare = children;
		return -ENOMEM;
	}

	parent->lane->share.taken++;
	enlist(queue, parent, NULL);
	atomic_add(queue->nr_flows, &parent->children);
	xa_for_each(&queue->flows, handle, flow) {
		child = children;
		children = child->next;
		child->op = parent->op;
		child->type = parent->type;
		child->step = parent->step;
		child->parent = parent;
		enlist(queue, child, flow);
	}
	return 0;
}

static int enlist_for_peer(struct os_queue *queue, struct os_request *req)
{
	struct os_flow *flow = queue->last_flow;

	if (unlikely(!flow || flow->peer->handle != req->op.peer)) {
		flow = os_queue_find_flow(queue, req->op.peer, &req->status);
		if (IS_ERR(flow))
			return PTR_ERR(flow);
	}
	req->lane->share.taken++;
	enlist(queue, req, flow);
	return 0;
}

static struct os_request *accept(struct os_queue *queue, const void __user *op,
				 size_t size)
{
	struct os_request *req;
	int err;

	if (!has_room(&queue->lane))
		return ERR_PTR(-EAGAIN);
	req = os_queue_alloc_request(queue);
	if (!req)
		return ERR_PTR(-ENOMEM);
	err = os_copy_struct(&req->op, sizeof(req->op), op, size) ?:
	      check(queue->ctx, req);
	if (!err)
		err = req->op.peer == ONESIDED_PEER_ALL ?
		      enlist_for_all(queue, req) : enlist_for_peer(queue, req);
	if (likely(!err))
		return req;
	os_request_push(&queue->lane.spare, req);
	return ERR_PTR(err);
}

/* How far a submission has come. The two are places in the deferred list. */
struct position {
	u32 accepted;
	struct list_head *end;
	struct list_head *last_to_start;
};

/*
 * From its first lock on, a batch is accepted and started whole or not at all:
 * a section cut in two would run its second half without the lock.
 */
static int accept_batch(struct os_queue *queue,
			const struct onesided_cmd_submit *cmd,
			struct position *at)
{
	const void __user *op = u64_to_user_ptr(cmd->ops);
	struct position before_lock = {};

	/* A lock that an earlier call has deferred leads this call's work too. */
	if (list_empty(&queue->deferred))
		queue->deferred_lock = false;
	else if (queue->deferred_lock)
		before_lock = *at;

	for (; at->accepted < cmd->count; at->accepted++, op += cmd->op_size) {
		struct os_request *req = at->accepted < ONESIDED_RING_MAX ?
			accept(queue, op, cmd->op_size) : ERR_PTR(-EAGAIN);

		if (IS_ERR(req)) {
			if (before_lock.end) {
				take_back(queue, before_lock.end);
				*at = before_lock;
			}
			return PTR_ERR(req);
		}
		if (unlikely(req->type->leads) && !before_lock.end) {
			before_lock = *at;
			queue->deferred_lock = true;
		}
		at->end = queue->deferred.prev;
		if (!(req->op.flags & ONESIDED_F_DEFER))
			at->last_to_start = at->end;
	}
	if (before_lock.end && at->last_to_start != at->end)
		at->last_to_start = before_lock.last_to_start;
	return 0;
}

static long submit(struct os_queue *queue, const struct onesided_cmd_submit *cmd)
{
	struct os_ring *ring = queue->lane.ring;
	struct os_peer *peer = NULL;
	struct position at = {};
	int err;

	if (cmd->count && cmd->op_size < MIN_OP_SIZE)
		return -EINVAL;
	if (cmd->op_size > PAGE_SIZE)
		return -E2BIG;
	if (cmd->wait_entries > READ_ONCE(ring->entries))
		return -EINVAL;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	if (unlikely(queue->shut || os_context_closed(queue->ctx))) {
		mutex_unlock(&queue->mutex);
		return -EBADFD;
	}

	at.end = queue->deferred.prev;
	at.last_to_start = cmd->count ? &queue->deferred : at.end;
	err = accept_batch(queue, cmd, &at);
	if (at.last_to_start != &queue->deferred)
		peer = os_queue_start(queue,
				      list_entry(at.last_to_start,
						 struct os_request, link),
				      cmd->wait_entries && !err);
	/* The flow's reference lasts only as long as the mutex is held. */
	if (peer)
		os_peer_get(peer);
	mutex_unlock(&queue->mutex);

	if (!err && cmd->wait_entries)
		err = os_wait(ring, cmd->wait_entries, cmd->deadline_ns, peer);
	return at.accepted ? (long)at.accepted : err;
}

long os_submit(struct os_queue *queue, unsigned long arg)
{
	struct os_call call;

	return os_call_start(&call, queue, arg,
			     offsetofend(struct onesided_cmd_submit, deadline_ns),
			     sizeof(call.cmd.submit)) ?:
	       submit(queue, &call.cmd.submit);
}
