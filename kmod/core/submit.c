// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "base/call.h"
#include "base/trace.h"
#include "core/queue.h"
#include "core/submit.h"
#include "core/wait.h"

#define COMMON_FLAGS	(ONESIDED_F_DEFER | ONESIDED_F_NO_WAKE | ONESIDED_F_FENCE | \
			 ONESIDED_F_QUIET)
#define BUFFER_FLAGS	(ONESIDED_F_DEFER | ONESIDED_F_NO_WAKE | ONESIDED_F_MORE)
#define FENCE_FLAGS	(ONESIDED_F_ARRIVED | ONESIDED_F_AFTER_FAILURE)
#define KNOWN_FLAGS	((ONESIDED_F_AFTER_FAILURE << 1) - 1)
#define COPY_AHEAD	32
#define MIN_OP_SIZE	offsetofend(struct onesided_op, data)

/* For a structure of a few words, which a string instruction is slow to start on. */
static __always_inline bool unsafe_copy_words(void *to, const void __user *from,
					      size_t size)
{
	size_t i;

#pragma GCC unroll 16
	for (i = 0; i < size / sizeof(u64); i++)
		unsafe_get_user(((u64 *)to)[i], (const u64 __user *)from + i, fault);
	return true;
fault:
	return false;
}

static_assert(!(sizeof(struct onesided_op) % sizeof(u64)) &&
	      !(sizeof(struct onesided_cmd_submit) % sizeof(u64)));

static __always_inline bool has_room(struct os_lane *lane)
{
	if (likely(os_share_used(&lane->share) < lane->share.size))
		return true;
	spin_lock_bh(&lane->ring->lock);
	os_ring_reap(lane->ring);
	spin_unlock_bh(&lane->ring->lock);
	return os_share_used(&lane->share) < lane->share.size;
}

static bool names_counters(const struct onesided_op *op)
{
	return (op->flags & (ONESIDED_F_QUIET | ONESIDED_F_POISON)) |
	       op->target_counter_offset | op->target_counter_key |
	       op->counter.region | op->counter.offset |
	       op->gate.region | op->gate.offset | op->gate_value;
}

static int use_counter(struct os_request *req, struct os_region **out,
		       struct onesided_counter_ref ref)
{
	if (!ref.region)
		return ref.offset ? -EINVAL : 0;
	return os_request_use_region(req, out, ref.region, ref.offset,
				     sizeof(struct onesided_counter), true) ?:
	       os_counter_aligned((*out)->skew + ref.offset) ? 0 : -EINVAL;
}

static int check_counters(struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	const struct os_op_type *type = req->type;

	/* A flush of all peers ends under no one lock that a deregistration could take. */
	if (req->head || op->peer == ONESIDED_PEER_ALL ||
	    (op->flags & ONESIDED_F_QUIET && !op->counter.region))
		return -EINVAL;
	if (op->target_counter_key ? !type->counts :
	    op->target_counter_offset || op->flags & ONESIDED_F_POISON)
		return -EINVAL;
	if (op->gate.region ? !type->counts && !type->waits : op->gate_value)
		return -EINVAL;
	if (op->gate.region && op->flags & OS_LINGER_FLAGS)
		return -EINVAL;
	return use_counter(req, &req->counter_region, op->counter) ?:
	       use_counter(req, &req->gate_region, op->gate);
}

static __always_inline int check(struct os_queue *queue, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (op->opcode >= OS_OPCODES || op->flags & ~KNOWN_FLAGS)
		return -EOPNOTSUPP;
	req->type = os_op_types[array_index_nospec(op->opcode, OS_OPCODES)];
	if (!req->type)
		return -EOPNOTSUPP;
	if (unlikely(op->flags & ~(COMMON_FLAGS | req->type->flags)) &&
	    (op->flags & ~(COMMON_FLAGS | req->type->flags | FENCE_FLAGS) ||
	     !(op->flags & ONESIDED_F_FENCE)))
		return -EINVAL;
	if (!req->type->extended && (op->atomic | op->type | op->space |
				     op->compare | op->result | op->result_region))
		return -EINVAL;
	if (unlikely(req->head) &&
	    (op->opcode != req->head->op.opcode || op->flags & ~BUFFER_FLAGS ||
	     (op->peer | op->space | op->tag | op->claim | op->data | op->ignore)))
		return -EINVAL;
	req->lane = req->type->receives ? queue->recv_lane : queue->lanes;
	if (!has_room(req->lane))
		return -EAGAIN;
	req->step = req->type->step;
	return (names_counters(op) ? check_counters(req) : 0) ?:
	       req->type->prepare(queue->ctx, req);
}

static __always_inline void enlist(struct os_queue *queue, struct os_request *req,
				   struct os_flow *flow)
{
	req->live = true;
	req->fenced = req->op.flags & ONESIDED_F_FENCE && !req->gate_region;
	req->lane->nr_started++;
	req->flow = flow;
	if (likely(flow)) {
		flow->unstarted++;
		req->ordinal = ++flow->last_ordinal;
		if (req->op.flags & ONESIDED_F_FENCE || req->type->flushes)
			os_barrier_add(req);
	} else {
		atomic_set(&req->children, 1);
	}
	req->list = &queue->deferred;
	list_add_tail(&req->link, &queue->deferred);
}

static void put_back(struct os_queue *queue, struct os_request *req)
{
	os_request_free_scratch(req);
	os_request_push(&queue->spare, req);
}

/* Undoes the acceptance of every request after @kept. Nobody has seen them. */
static void take_back(struct os_queue *queue, const struct list_head *kept)
{
	while (queue->deferred.prev != kept) {
		struct os_request *req = list_last_entry(&queue->deferred,
							 typeof(*req), link);

		list_del(&req->link);
		if (req->flow)
			req->flow->unstarted--;
		if (req->is_barrier)
			os_barrier_remove(req);
		for (; req; req = req->next_buffer) {
			req->live = false;
			req->lane->nr_started--;
			if (!req->parent)
				req->lane->share.taken--;
			put_back(queue, req);
		}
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
	queue->copied = 0;
	for (i = 0; i < queue->nr_flows; i++) {
		int err = queue->spare ? 0 : os_queue_restock(queue);

		if (err) {
			queue->spare = children;
			return err;
		}
		os_request_push(&children, os_queue_take_spare(queue));
	}

	parent->lane->share.taken++;
	enlist(queue, parent, NULL);
	atomic_add(queue->nr_flows, &parent->children);
	xa_for_each(&queue->flows, handle, flow) {
		child = children;
		children = child->next;
		child->op = parent->op;
		child->lane = parent->lane;
		child->type = parent->type;
		child->step = parent->step;
		child->parent = parent;
		enlist(queue, child, flow);
	}
	return 0;
}

static __always_inline int enlist_for_peer(struct os_queue *queue, struct os_request *req)
{
	struct os_flow *flow = queue->last_flow;

	if (req->type->start) {
		flow = NULL;
		queue->receives |= req->type->receives;
	} else if (unlikely(!flow || flow->peer->handle != req->op.peer)) {
		flow = os_queue_find_flow(queue, req->op.peer, &req->status);
		if (IS_ERR(flow))
			return PTR_ERR(flow);
	}
	req->lane->share.taken++;
	enlist(queue, req, flow);
	if (req->type->sends && flow && req->op.flags & OS_LINGER_FLAGS)
		WRITE_ONCE(flow->last_inject, req->ordinal);
	return 0;
}

static void enlist_buffer(struct os_request *req, struct os_request *previous)
{
	req->op.peer = previous->op.peer;
	req->op.tag = previous->op.tag;
	req->ordinal = previous->ordinal;
	req->flow = previous->flow;
	req->live = true;
	req->lane->nr_started++;
	req->lane->share.taken++;
	INIT_LIST_HEAD(&req->link);
	previous->next_buffer = req;
}

/*
 * Opening user memory costs as much as copying an operation, so those from @index
 * on go straight into as many spare requests. A fault only ends this early.
 */
static void copy_ahead(struct os_queue *queue, const struct onesided_cmd_submit *cmd,
		       u32 index)
{
	const struct onesided_op __user *ops = u64_to_user_ptr(cmd->ops);
	u32 count = min_t(u32, cmd->count - index, COPY_AHEAD), done = 0;
	struct os_request *req = queue->spare;

	if (cmd->op_size != sizeof(*ops) ||
	    !user_read_access_begin(ops + index, count * sizeof(*ops)))
		return;
	for (; req && done < count; req = req->next, done++)
		if (!unsafe_copy_words(&req->op, ops + index + done, sizeof(*ops)))
			break;
	user_read_access_end();
	queue->copied = done;
}

/* With @previous, the operation is the buffer that follows that one. */
static __always_inline struct os_request *
accept_op(struct os_queue *queue, const struct onesided_cmd_submit *cmd, u32 index,
	  struct os_request *previous)
{
	const void __user *op = u64_to_user_ptr(cmd->ops + (u64)index * cmd->op_size);
	struct os_request *req;
	int err = 0;

	if (index >= ONESIDED_RING_MAX)
		return ERR_PTR(-EAGAIN);
	if (!queue->spare)
		err = os_queue_restock(queue);
	if (err)
		return ERR_PTR(err);
	if (!queue->copied)
		copy_ahead(queue, cmd, index);
	req = os_queue_take_spare(queue);
	if (previous)
		req->head = previous->head ?: previous;
	if (likely(queue->copied))
		queue->copied--;
	else
		err = copy_struct_from_user(&req->op, sizeof(req->op), op, cmd->op_size);
	err = err ?: check(queue, req);
	if (!err && previous)
		enlist_buffer(req, previous);
	else if (!err)
		err = req->op.peer == ONESIDED_PEER_ALL ?
		      enlist_for_all(queue, req) : enlist_for_peer(queue, req);
	trace_onesided_submit(queue->ctx->id, &req->op, err);
	if (likely(!err))
		return req;
	put_back(queue, req);
	return ERR_PTR(err);
}

/* Accepts the rest of a message and returns its last buffer, or takes all back. */
static struct os_request *accept_buffers(struct os_queue *queue,
					 const struct onesided_cmd_submit *cmd,
					 u32 *index, struct os_request *head)
{
	u32 room = min_t(u32, ONESIDED_BUFFERS_MAX, head->lane->share.size);
	struct os_request *req = head;

	while (!IS_ERR(req) && req->op.flags & ONESIDED_F_MORE) {
		if (++*index == cmd->count)
			req = ERR_PTR(-EINVAL);
		else if (!--room)
			req = ERR_PTR(-EMSGSIZE);
		else
			req = accept_op(queue, cmd, *index, req);
	}
	if (IS_ERR(req))
		take_back(queue, head->link.prev);
	return req;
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
	struct position before_lock = {};

	/* A lock that an earlier call has deferred leads this call's work too. */
	if (list_empty(&queue->deferred))
		queue->deferred_lock = false;
	else if (queue->deferred_lock)
		before_lock = *at;

	while (at->accepted < cmd->count) {
		u32 index = at->accepted;
		struct os_request *req = accept_op(queue, cmd, index, NULL);

		if (!IS_ERR(req) && unlikely(req->op.flags & ONESIDED_F_MORE))
			req = accept_buffers(queue, cmd, &index, req);
		/* It would start after the unlock. */
		if (unlikely(before_lock.end) && !IS_ERR(req) && req->gate_region &&
		    !req->type->waits)
			req = ERR_PTR(-EINVAL);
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
		at->accepted = index + 1;
		at->end = queue->deferred.prev;
		if (!(req->op.flags & ONESIDED_F_DEFER))
			at->last_to_start = at->end;
	}
	if (before_lock.end && at->last_to_start != at->end)
		at->last_to_start = before_lock.last_to_start;
	return 0;
}

/* The deadline is absolute, so a restart need only know that nothing is left to submit. */
static long wait_after(struct os_ring *ring, const struct onesided_cmd_submit *cmd,
		       struct onesided_cmd_submit __user *arg, u32 accepted, u32 peer)
{
	int err = os_wait(ring, cmd->wait_entries, cmd->deadline_ns, peer);

	if (unlikely(err == -ERESTARTNOHAND) && cmd->flags & ONESIDED_SUBMIT_RESTARTABLE &&
	    !put_user(accepted, &arg->out_accepted))
		return -ERESTARTSYS;
	/* The caller may use its structure again. */
	if (unlikely(cmd->out_accepted) && put_user(0, &arg->out_accepted))
		return -EFAULT;
	return accepted ? (long)accepted : err;
}

static long submit(struct os_queue *queue, const struct onesided_cmd_submit *cmd,
		   struct onesided_cmd_submit __user *arg)
{
	struct os_ring *ring = queue->lanes[0].ring;
	struct os_ring *helped = NULL;
	struct position at = {};
	u32 peer = 0;
	int err;

	if (cmd->count && cmd->op_size < MIN_OP_SIZE)
		return -EINVAL;
	if (cmd->op_size > PAGE_SIZE)
		return -E2BIG;
	if (cmd->wait_entries > READ_ONCE(ring->entries))
		return -EINVAL;
	if (unlikely(cmd->flags & ~ONESIDED_SUBMIT_RESTARTABLE))
		return -EOPNOTSUPP;
	if (unlikely(cmd->out_accepted))
		return cmd->flags && cmd->wait_entries && cmd->out_accepted == cmd->count &&
		       cmd->count <= ONESIDED_RING_MAX ?
		       wait_after(ring, cmd, arg, cmd->count, 0) : -EINVAL;
	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	if (unlikely(queue->shut || os_context_closed(queue->ctx))) {
		mutex_unlock(&queue->mutex);
		return -EBADFD;
	}

	queue->copied = 0;
	at.end = queue->deferred.prev;
	at.last_to_start = cmd->count ? &queue->deferred : at.end;
	err = accept_batch(queue, cmd, &at);
	/* A message that is here already is copied out by this very thread. */
	if (queue->receives) {
		helped = queue->recv_lane->ring;
		os_mm_work_enter(helped);
	}
	if (at.last_to_start != &queue->deferred)
		peer = os_queue_start(queue,
				      list_entry(at.last_to_start,
						 struct os_request, link),
				      cmd->wait_entries && !err);
	if (unlikely(queue->index.nr_recent > OS_MAX_RECENT))
		os_index_trim(&queue->index, OS_MAX_RECENT);
	mutex_unlock(&queue->mutex);

	if (helped) {
		if (os_mm_work_due(helped))
			os_mm_work_run(helped, 0);
		os_mm_work_leave(helped);
	}
	if (!err && cmd->wait_entries)
		return wait_after(ring, cmd, arg, at.accepted, peer);
	return at.accepted ? (long)at.accepted : err;
}

/* One access serves a caller whose structure has this release's size. */
static bool copy_whole(struct onesided_cmd_submit *cmd, const void __user *arg)
{
	bool copied;

	if (!user_read_access_begin(arg, sizeof(*cmd)))
		return false;
	copied = unsafe_copy_words(cmd, arg, sizeof(*cmd));
	user_read_access_end();
	return copied && cmd->size == sizeof(*cmd);
}

long os_submit(struct os_queue *queue, unsigned long arg)
{
	struct os_call call;
	const struct onesided_cmd_submit *cmd = &call.cmd.submit;
	int err = 0;

	if (!copy_whole(&call.cmd.submit, (const void __user *)arg)) {
		err = os_call_start(&call, queue, arg,
				    offsetofend(struct onesided_cmd_submit, deadline_ns),
				    sizeof(*cmd));
		/* The flag has a write to a member that this caller lacks. */
		if (!err && cmd->flags && call.size < sizeof(*cmd))
			err = -EINVAL;
	}
	return err ?: submit(queue, cmd, (void __user *)arg);
}
