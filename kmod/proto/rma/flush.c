// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A flush sends a FLUSH record behind the flow's earlier work, and waits for the reply. */
#include "proto/rma/rma.h"

static int flush_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (op->key || op->offset || op->length || op->local || op->region || op->data ||
	    os_op_has_extras(op))
		return -EINVAL;
	return os_counter_prepare(req);
}

static int flush_step(struct os_peer *peer, struct os_request *req)
{
	if (req->flow->flushed == req->flow->issued)
		return OS_STEP_DONE;
	if (!os_flow_post_flush(peer, req, OS_RECORD_FLUSH, 0))
		return OS_STEP_WAIT;
	/* Wait for the frame's completion too, so that earlier work gets its entries first. */
	os_request_in_frame(peer, req);
	return OS_STEP_DONE;
}

/* A flush of all peers fails for a dead peer only if work was lost, and only the first time. */
static void flush_end(struct os_request *req)
{
	struct os_flow *flow = req->flow;

	if (!req->status || req->status != flow->peer->cause)
		return;
	if (req->flags & OS_REQ_CHILD && !os_flow_has_loss(flow))
		req->status = 0;
	flow->loss_reported = true;
}

const struct os_op_def os_flush_def = {
	.reports = true,
	.flushes = true,
	.prepare = flush_prepare,
	.step = flush_step,
	.end = flush_end,
};
