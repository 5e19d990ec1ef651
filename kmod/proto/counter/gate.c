// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The two ways to wait for a counter. ONESIDED_OP_WAIT does nothing else, and joins no
 * flow. A gated request is parked; when its gate opens, its peer is kicked to resume it.
 */
#include "proto/counter/counter.h"

static int wait_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (!op->gate.region || op->flags & ONESIDED_F_FENCE || op->key || op->offset ||
	    op->length || op->local || op->region || os_op_has_extras(op))
		return -EINVAL;
	return os_counter_prepare(req) ?: os_peer_check_handle(ctx, op->peer);
}

/* Adds the wait to the trees. Returns false if the peer that it names is down. */
static bool await(struct os_context *ctx, struct os_request *req)
{
	struct os_peer *peer = NULL;
	bool alive = true;

	rcu_read_lock();
	spin_lock_bh(&os_counters_of(ctx)->lock);
	if (req->op.peer != ONESIDED_PEER_ANY) {
		peer = xa_load(&ctx->peers, req->op.peer);
		alive = peer && !os_gates_of(peer)->closed;
	}
	if (alive)
		os_gate_await(os_counters_of(ctx), req, peer ? os_gates_of(peer) : NULL);
	spin_unlock_bh(&os_counters_of(ctx)->lock);
	rcu_read_unlock();
	return alive;
}

static void wait_start(struct os_context *ctx, struct os_request *req)
{
	int status;

	if (!os_gate_is_open(req, &status)) {
		if (await(ctx, req))
			return;
		/* The peer's last count may have come since the first look. */
		if (!os_gate_is_open(req, &status))
			status = os_peer_cause(ctx, req->op.peer);
	}
	req->op.data = os_gate_value(req);
	os_request_end_now(req, status);
}

static void wait_cancel(struct os_context *ctx, struct os_request *req, struct os_cancel *cancel)
{
	spin_lock_bh(&os_counters_of(ctx)->lock);
	if (os_waiter_of(req)->waiting) {
		os_request_hold_region(req, cancel->region);
		/* Waking counts the wait's own end at once, so give the final status now. */
		os_gate_wake(os_counters_of(ctx), req,
			     cancel->region && READ_ONCE(cancel->region->stale) ?
			     -ESTALE : -ECANCELED);
		cancel->stopped++;
	}
	spin_unlock_bh(&os_counters_of(ctx)->lock);
}

const struct os_op_def os_wait_def = {
	.prepare = wait_prepare,
	.start = wait_start,
	.cancel = wait_cancel,
};

static bool abort_gated(struct os_request *req, int status, u32 cancel_flags)
{
	struct os_counters *counters = os_counters_of(req->flow->peer->ctx);

	spin_lock(&counters->lock);
	os_gate_leave(counters, req);
	spin_unlock(&counters->lock);
	os_request_unpark(req, status);
	return true;
}

static void pass_gate(struct os_request *req)
{
	if (req->op.flags & ONESIDED_F_FENCE)
		req->flags |= OS_REQ_FENCED;
	req->step = os_count_check_step;
}

int os_gate_step(struct os_peer *peer, struct os_request *req)
{
	struct os_counters *counters = os_counters_of(peer->ctx);
	int status;

	/* A parked request may have been woken but not yet resumed, and must not be overtaken. */
	if (!req->flow->parked && os_gate_is_open(req, &status)) {
		pass_gate(req);
		return status ?: OS_STEP_MOVED;
	}
	os_request_park(req, abort_gated);
	spin_lock(&counters->lock);
	os_gate_await(counters, req, os_gates_of(peer));
	spin_unlock(&counters->lock);
	return OS_STEP_MOVED;
}

void os_gates_resume(struct os_peer *peer)
{
	struct os_counters *counters = os_counters_of(peer->ctx);
	struct os_waiter *waiter, *next;
	LIST_HEAD(opened);

	spin_lock(&counters->lock);
	list_splice_init(&os_gates_of(peer)->opened, &opened);
	spin_unlock(&counters->lock);

	list_for_each_entry_safe(waiter, next, &opened, link) {
		struct os_request *req = os_request_of(waiter);
		int status = waiter->status ?: peer->cause;

		if (status) {
			os_request_unpark(req, status);
		} else {
			pass_gate(req);
			os_flow_resume(req, OS_FLOW_RESUMED);
		}
	}
}

int os_gates_init(struct os_peer *peer)
{
	INIT_LIST_HEAD(&os_gates_of(peer)->waiting);
	INIT_LIST_HEAD(&os_gates_of(peer)->opened);
	return 0;
}

void os_gates_exit(struct os_peer *peer)
{
	struct os_counters *counters = os_counters_of(peer->ctx);
	struct os_gates *gates = os_gates_of(peer);

	/* A peer with no cause failed while it was being made, so nothing can wait on it. */
	if (!peer->cause)
		return;
	spin_lock_bh(&peer->lock);
	spin_lock(&counters->lock);
	gates->closed = true;
	while (!list_empty(&gates->waiting))
		os_gate_wake(counters, os_first_waiter(&gates->waiting), peer->cause);
	spin_unlock(&counters->lock);
	os_gates_resume(peer);
	spin_unlock_bh(&peer->lock);
}
