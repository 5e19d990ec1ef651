// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copying operations in, from the submit ioctl or the SQ; checking them; making requests. */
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
/* Those that any operation may have together with ONESIDED_F_FENCE. */
#define FENCE_FLAGS	(ONESIDED_F_ARRIVED | ONESIDED_F_AFTER_FAILURE)
#define PART_FLAGS	(ONESIDED_F_DEFER | ONESIDED_F_NO_WAKE | ONESIDED_F_MORE)
#define KNOWN_FLAGS	((ONESIDED_F_AFTER_FAILURE << 1) - 1)
#define MIN_OP_SIZE	offsetofend(struct onesided_op, data)

static __always_inline bool has_room(struct os_lane *lane)
{
	if (likely(os_share_used(&lane->share) < lane->share.size))
		return true;
	spin_lock_bh(&lane->ring->lock);
	os_ring_reap(lane->ring);
	spin_unlock_bh(&lane->ring->lock);
	return os_share_used(&lane->share) < lane->share.size;
}

static __always_inline const struct os_op_def *def_of(const struct onesided_op *op)
{
	if (op->opcode >= OS_MAX_OPCODES)
		return NULL;
	return os_dispatch.ops[array_index_nospec(op->opcode, OS_MAX_OPCODES)];
}

static __always_inline int check(struct os_queue *queue, struct os_request *req)
{
	const struct os_request *head = req->chain.head;
	const struct onesided_op *op = &req->op;
	const struct os_op_def *def = def_of(op);

	if (!def || op->flags & ~KNOWN_FLAGS)
		return -EOPNOTSUPP;
	if (unlikely(op->flags & ~(COMMON_FLAGS | def->flags)) &&
	    (op->flags & ~(COMMON_FLAGS | def->flags | FENCE_FLAGS) ||
	     !(op->flags & ONESIDED_F_FENCE)))
		return -EINVAL;
	if (unlikely(head) &&
	    (op->opcode != head->op.opcode || op->flags & ~PART_FLAGS || op->peer))
		return -EINVAL;
	req->def = def;
	req->step = def->step;
	req->lane = def->receives ? queue->recv_lane : queue->lanes;
	return has_room(req->lane) ? def->prepare(queue->ctx, req) : -EAGAIN;
}

static __always_inline void join_flow(struct os_request *req, struct os_flow *flow)
{
	req->flow = flow;
	req->ordinal = ++flow->last_ordinal;
	flow->unstarted++;
	if (req->op.flags & ONESIDED_F_FENCE || req->def->reports)
		os_barrier_add(req);
	if (unlikely(flow->chain_tail || req->def->leads)) {
		req->flags |= OS_REQ_CHAINED;
		os_chain_append(flow->chain_tail, req);
		flow->chain_tail = req;
	}
}

static __always_inline void defer(struct os_queue *queue, struct os_request *req,
				  struct os_flow *flow)
{
	os_request_set_state(req, OS_REQUEST_DEFERRED);
	req->lane->nr_started++;
	if (likely(flow))
		join_flow(req, flow);
	else
		atomic_set(&req->chain.pending, 1);
	req->list = &queue->deferred;
	list_add_tail(&req->link, &queue->deferred);
}

static void put_back(struct os_queue *queue, struct os_request *req)
{
	os_request_free_scratch(req);
	os_request_push(&queue->spare, req);
}

/* Undoes the acceptance of every deferred request after @kept. Nobody else has seen them. */
static void take_back(struct os_queue *queue, const struct list_head *kept)
{
	while (queue->deferred.prev != kept) {
		struct os_request *req = list_last_entry(&queue->deferred, typeof(*req), link);

		os_flow_unlink(req);
		if (req->flow && req->flow->last_inject == req->ordinal)
			WRITE_ONCE(req->flow->last_inject, req->earlier_inject);
		if (req->flags & OS_REQ_BARRIER)
			os_barrier_remove(req);
		for (; req; req = os_chain_next_part(req)) {
			os_request_set_state(req, OS_REQUEST_FREE);
			req->lane->nr_started--;
			if (!(req->flags & OS_REQ_NO_SLOT))
				req->lane->share.taken--;
			put_back(queue, req);
		}
	}
}

/* Makes one child for each of the queue's flows. The parent itself joins none. */
static int accept_for_all(struct os_queue *queue, struct os_request *parent)
{
	struct os_request *children = NULL, *child;
	struct os_flow *flow;
	unsigned long handle;
	u32 i;

	if (!parent->def->flushes)
		return -EINVAL;
	for (i = 0; i < queue->nr_flows; i++) {
		int err = queue->spare ? 0 : os_queue_restock(queue);

		if (err) {
			queue->spare = children;
			return err;
		}
		os_request_push(&children, os_queue_take_spare(queue));
	}

	defer(queue, parent, NULL);
	atomic_add(queue->nr_flows, &parent->chain.pending);
	xa_for_each(&queue->flows, handle, flow) {
		child = children;
		children = child->next_free;
		child->op = parent->op;
		child->lane = parent->lane;
		child->def = parent->def;
		child->step = parent->step;
		child->flags = OS_REQ_CHILD | OS_REQ_NO_SLOT;
		child->chain.head = parent;
		defer(queue, child, flow);
	}
	return 0;
}

static __always_inline int accept_for_peer(struct os_queue *queue, struct os_request *req)
{
	struct os_flow *flow = queue->last_flow;

	if (req->def->start) {
		flow = NULL;
		queue->receives |= req->def->receives;
	} else if (unlikely(!flow || flow->peer->handle != req->op.peer)) {
		flow = os_queue_find_flow(queue, req->op.peer, &req->status);
		if (IS_ERR(flow))
			return PTR_ERR(flow);
	}
	defer(queue, req, flow);
	if (req->def->delivers && flow && req->op.flags & OS_LINGER_FLAGS) {
		req->earlier_inject = flow->last_inject;
		WRITE_ONCE(flow->last_inject, req->ordinal);
	}
	return 0;
}

static void accept_part(struct os_request *req, struct os_request *prev)
{
	os_request_set_state(req, OS_REQUEST_ATTACHED);
	req->lane->nr_started++;
	req->op.peer = prev->op.peer;
	req->ordinal = prev->ordinal;
	req->flow = prev->flow;
	os_chain_append(prev, req);
	if (req->flow && req->flow->chain_tail)
		req->flow->chain_tail = req;
}

static __always_inline int copy_op(struct onesided_op *op, const struct onesided_cmd_submit *cmd,
				   u32 index)
{
	const void __user *from = u64_to_user_ptr(cmd->ops + (u64)index * cmd->op_size);

	/* A constant size spares each operation the checks of hardened usercopy. */
	if (likely(cmd->op_size == sizeof(*op)))
		return copy_from_user(op, from, sizeof(*op)) ? -EFAULT : 0;
	return copy_struct_from_user(op, sizeof(*op), from, cmd->op_size);
}

/* With @prev, the operation is the part that comes after that one. */
static __always_inline struct os_request *
accept_op(struct os_queue *queue, const struct onesided_cmd_submit *cmd, u32 index,
	  struct os_request *prev)
{
	struct os_request *req;
	int err = 0;

	if (index >= ONESIDED_RING_MAX)
		return ERR_PTR(-EAGAIN);
	if (!queue->spare)
		err = os_queue_restock(queue);
	if (err)
		return ERR_PTR(err);
	req = os_queue_take_spare(queue);
	if (prev)
		req->chain.head = os_chain_whole(prev);
	err = copy_op(&req->op, cmd, index) ?: check(queue, req);
	if (!err && prev)
		accept_part(req, prev);
	else if (!err)
		err = req->op.peer == ONESIDED_PEER_ALL ? accept_for_all(queue, req) :
							  accept_for_peer(queue, req);
	trace_onesided_submit(queue->ctx->id, &req->op, err);
	if (unlikely(err)) {
		put_back(queue, req);
		return ERR_PTR(err);
	}
	req->lane->share.taken++;
	return req;
}

/* A longer buffer that has no region could be pinned, by the limits of whoever prepares it. */
static_assert(ONESIDED_SQ_LENGTH <= PAGE_SIZE && ONESIDED_SQ_BYTES == OS_REQUEST_SMALL);

bool os_submit_may_post(const struct onesided_op *op)
{
	const struct os_op_def *def = def_of(op);

	return def && def->posts && !(op->flags & ~ONESIDED_SQ_FLAGS) &&
	       op->length <= (op->region || def->receives ? ONESIDED_SQ_LENGTH : ONESIDED_SQ_BYTES);
}

static bool is_shortage(int err)
{
	return err == -EAGAIN || err == -ENOMEM;
}

static int refused_step(struct os_peer *peer, struct os_request *req)
{
	return req->abort_status;
}

/* It keeps its place in its flow, if it can have one, so that a fence behind it is cancelled. */
static int accept_refused(struct os_queue *queue, struct os_request *req, int status)
{
	static const struct os_op_def no_def;
	int err;

	req->abort_status = status;
	if (!req->def) {
		req->def = &no_def;
		req->lane = queue->lanes;
		req->op.flags = 0;
		if (!has_room(req->lane))
			return -EAGAIN;
	} else if (req->def->step) {
		req->step = refused_step;
		err = accept_for_peer(queue, req);
		if (!err || is_shortage(err))
			return err;
	}
	req->status = status;
	defer(queue, req, NULL);
	return 0;
}

int os_submit_slot(struct os_queue *queue, const struct onesided_sq_slot *slot)
{
	int err = queue->spare ? 0 : os_queue_restock(queue);
	struct os_request *req;

	if (err)
		return err;
	req = os_queue_take_spare(queue);
	memcpy(&req->op, slot->op, sizeof(slot->op));
	memset_startat(&req->op, 0, result);
	memcpy(req->copy.small, slot->bytes, sizeof(slot->bytes));
	/* From here on only the copy is read, whatever the compiler knows of where it came from. */
	barrier();
	req->def = NULL;
	req->flags = OS_REQ_POSTED;
	err = os_submit_may_post(&req->op) ? check(queue, req) ?: accept_for_peer(queue, req) :
					     -EINVAL;
	trace_onesided_submit(queue->ctx->id, &req->op, err);
	if (unlikely(err) && !is_shortage(err))
		err = accept_refused(queue, req, err);
	if (unlikely(err))
		put_back(queue, req);
	else
		req->lane->share.taken++;
	return err;
}

/* Accepts the remaining parts of @head and returns the last, or else takes all of it back. */
static struct os_request *accept_parts(struct os_queue *queue,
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

/* How far a submission has come. The two pointers are places in the deferred list. */
struct position {
	u32 accepted;
	struct list_head *end;
	struct list_head *last_to_start;
};

/*
 * From the first request that leads, a batch is accepted and started whole or not at
 * all. If it were cut in two, the second half would run whatever became of the leader.
 */
static int accept_batch(struct os_queue *queue, const struct onesided_cmd_submit *cmd,
			struct position *at)
{
	struct position before_leader = {};

	/* A leader that an earlier call has deferred leads this call's work too. */
	if (list_empty(&queue->deferred))
		queue->deferred_leader = false;
	else if (queue->deferred_leader)
		before_leader = *at;

	while (at->accepted < cmd->count) {
		u32 index = at->accepted;
		struct os_request *req = accept_op(queue, cmd, index, NULL);

		if (!IS_ERR(req) && unlikely(req->op.flags & ONESIDED_F_MORE))
			req = accept_parts(queue, cmd, &index, req);
		/* The followers behind it could overtake it. */
		if (unlikely(before_leader.end) && !IS_ERR(req) && req->flags & OS_REQ_UNORDERED)
			req = ERR_PTR(-EINVAL);
		if (IS_ERR(req)) {
			if (before_leader.end) {
				take_back(queue, before_leader.end);
				*at = before_leader;
			}
			return PTR_ERR(req);
		}
		if (unlikely(req->def->leads) && !before_leader.end) {
			before_leader = *at;
			queue->deferred_leader = true;
		}
		at->accepted = index + 1;
		at->end = queue->deferred.prev;
		if (!(req->op.flags & ONESIDED_F_DEFER))
			at->last_to_start = at->end;
	}
	if (before_leader.end && at->last_to_start != at->end)
		at->last_to_start = before_leader.last_to_start;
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

/* Returns what os_queue_start() does. */
static u32 start(struct os_queue *queue, const struct onesided_cmd_submit *cmd,
		 struct list_head *last_link, int refusal)
{
	struct os_request *last = list_entry(last_link, struct os_request, link);
	struct os_sq_model model;
	bool may_invite;

	if (cmd->wait_entries && !refusal)
		return os_queue_start(queue, last, OS_START_AND_POLL);
	if (refusal || !cmd->count)
		return os_queue_start(queue, last, OS_START_AND_LEAVE);
	may_invite = cmd->count == 1 && READ_ONCE(queue->sq.shared) &&
		     list_is_last(last_link, &queue->deferred) && os_sq_model_of(last, &model);
	os_queue_start(queue, last, OS_START_AND_GO_ON);
	if (may_invite)
		os_sq_invite(queue, &model);
	return 0;
}

static long submit(struct os_queue *queue, const struct onesided_cmd_submit *cmd,
		   struct onesided_cmd_submit __user *arg)
{
	struct os_ring *ring = queue->lanes[0].ring;
	struct os_ring *helped = NULL;
	struct position at = {};
	bool has_deferred;
	u32 peer = 0;
	int err = 0;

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

	/* If work is deferred it may have a leader, whose sequence must not start in part. */
	has_deferred = !list_empty(&queue->deferred);
	if (unlikely(os_sq_is_active(&queue->sq)))
		err = has_deferred ? os_sq_flush(queue) : os_sq_accept(queue);
	at.end = queue->deferred.prev;
	at.last_to_start = cmd->count && has_deferred ? &queue->deferred : at.end;
	err = err ?: accept_batch(queue, cmd, &at);
	/* A receive may queue mm work at once, which this thread then runs itself. */
	if (queue->receives) {
		helped = queue->recv_lane->ring;
		os_mm_work_enter(helped);
	}
	if (at.last_to_start != &queue->deferred)
		peer = start(queue, cmd, at.last_to_start, err);
	os_sq_mark_started(&queue->sq);
	if (unlikely(queue->index.nr_recent > OS_MAX_RECENT))
		os_index_trim(&queue->index, OS_MAX_RECENT);
	mutex_unlock(&queue->mutex);

	/* A commit sends everything now. */
	if (!cmd->count && os_gather_pending(ring))
		os_gather_release(ring);
	if (helped) {
		if (os_mm_work_due(helped))
			os_mm_work_run(helped, 0);
		os_mm_work_leave(helped);
	}
	if (!err && cmd->wait_entries)
		return wait_after(ring, cmd, arg, at.accepted, peer);
	return at.accepted ? (long)at.accepted : err;
}

long os_submit(struct os_queue *queue, unsigned long arg)
{
	struct os_call call;
	const struct onesided_cmd_submit *cmd = &call.cmd.submit;
	int err = os_call_start(&call, queue, arg,
				offsetofend(struct onesided_cmd_submit, deadline_ns), sizeof(*cmd));

	if (err)
		return err;
	/* The only flag has the module write to a member that a short structure lacks. */
	if (cmd->flags && call.size < sizeof(*cmd))
		return -EINVAL;
	return submit(queue, cmd, call.user);
}
