// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Waiting for a counter: a wait, which does nothing else and joins no flow, and a
 * gated request, which is parked until its peer is summoned to start it.
 */
#include "proto/op.h"

static int wait_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (!req->gate_region || op->flags & ONESIDED_F_FENCE || op->key ||
	    op->offset || op->length || op->local || op->region)
		return -EINVAL;
	return os_peer_check_handle(ctx, op->peer);
}

/* Returns false if the peer that it names is down. */
static bool await(struct os_context *ctx, struct os_request *req)
{
	struct os_peer *peer = NULL;
	bool alive = true;

	rcu_read_lock();
	spin_lock_bh(&ctx->counters->lock);
	if (req->op.peer != ONESIDED_PEER_ANY) {
		peer = xa_load(&ctx->peers, req->op.peer);
		alive = peer && !peer->gates.closed;
	}
	if (alive)
		os_gate_await(ctx->counters, req, peer ? &peer->gates : NULL);
	spin_unlock_bh(&ctx->counters->lock);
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

static void wait_cancel(struct os_context *ctx, struct os_request *req,
			struct os_cancel *cancel)
{
	spin_lock_bh(&ctx->counters->lock);
	if (req->waiting) {
		os_request_hold_region(req, cancel->region);
		/* It is counted at once, so its status must be the final one. */
		os_gate_wake(ctx->counters, req,
			     cancel->region && READ_ONCE(cancel->region->stale) ?
			     -ESTALE : -ECANCELED);
		cancel->stopped++;
	}
	spin_unlock_bh(&ctx->counters->lock);
}

const struct os_op_type os_wait_type = {
	.waits = true,
	.prepare = wait_prepare,
	.start = wait_start,
	.cancel = wait_cancel,
};

static bool abort_gated(struct os_request *req, int status)
{
	struct os_counters *counters = req->flow->peer->ctx->counters;

	spin_lock(&counters->lock);
	os_gate_leave(counters, req);
	spin_unlock(&counters->lock);
	os_request_unpark(req, status);
	return true;
}

static void pass_gate(struct os_request *req)
{
	req->fenced = req->op.flags & ONESIDED_F_FENCE;
	req->step = os_count_check_step;
}

int os_gate_step(struct os_peer *peer, struct os_request *req)
{
	struct os_counters *counters = peer->ctx->counters;
	int status;

	/* With any parked, one that must go first may be on its way back. */
	if (!req->flow->parked && os_gate_is_open(req, &status)) {
		pass_gate(req);
		return status ?: OS_STEP_MOVED;
	}
	os_request_park(req, abort_gated);
	spin_lock(&counters->lock);
	os_gate_await(counters, req, &peer->gates);
	spin_unlock(&counters->lock);
	return OS_STEP_DONE;
}

static void start_opened(struct os_peer *peer)
{
	struct os_counters *counters = peer->ctx->counters;
	struct os_request *req, *next;
	LIST_HEAD(opened);

	spin_lock(&counters->lock);
	list_splice_init(&peer->gates.opened, &opened);
	spin_unlock(&counters->lock);

	list_for_each_entry_safe(req, next, &opened, waiter.link) {
		int status = req->waiter.status ?: peer->cause;

		if (!status) {
			pass_gate(req);
			os_flow_resume(req, OS_FLOW_OPENED);
		}
		os_request_unpark(req, status);
	}
}

static int gates_init(struct os_peer *peer)
{
	INIT_LIST_HEAD(&peer->gates.waiting);
	INIT_LIST_HEAD(&peer->gates.opened);
	return 0;
}

static void gates_exit(struct os_peer *peer)
{
	struct os_counters *counters = peer->ctx->counters;
	struct os_gates *gates = &peer->gates;

	/* Without a cause it was never added. */
	if (!peer->cause)
		return;
	spin_lock_bh(&peer->lock);
	spin_lock(&counters->lock);
	gates->closed = true;
	while (!list_empty(&gates->waiting))
		os_gate_wake(counters, list_first_entry(&gates->waiting, struct os_request,
							waiter.link), peer->cause);
	spin_unlock(&counters->lock);
	start_opened(peer);
	spin_unlock_bh(&peer->lock);
}

const struct os_service os_gate_service = {
	.init = gates_init,
	.kicked = start_opened,
	.exit = gates_exit,
};
