// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checking an operation's counters and gate, and the protocol's struct os_proto. */
#include "proto/counter/counter.h"

static int use_counter(struct os_request *req, enum os_region_slot slot,
		       struct onesided_counter_ref ref)
{
	if (!ref.region)
		return ref.offset ? -EINVAL : 0;
	return os_request_use_region(req, slot, ref.region, ref.offset,
				     sizeof(struct onesided_counter), true) ?:
	       os_counter_aligned(req->regions[slot]->skew + ref.offset) ? 0 : -EINVAL;
}

static bool is_valid(const struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	const bool accesses = req->def->accesses;

	/* A flush of all peers ends under no fixed lock, so deregistration cannot wait for it. */
	if (req->chain.head || op->peer == ONESIDED_PEER_ALL)
		return false;
	if (op->flags & ONESIDED_F_QUIET && !op->counter.region)
		return false;
	if (op->target_counter_key ? !accesses :
	    op->target_counter_offset || op->flags & ONESIDED_F_POISON)
		return false;
	if (!op->gate.region)
		return !op->gate_value;
	return (accesses || op->opcode == ONESIDED_OP_WAIT) && !(op->flags & OS_LINGER_FLAGS);
}

static void count_end(struct os_request *req)
{
	os_counter_count(os_counters_of(req->lane->ring->ctx), os_counter_take(req), req->status);
}

int os_counter_prepare_slow(struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	int err = !is_valid(req) ? -EINVAL :
		  use_counter(req, OS_REGION_COUNTER, op->counter) ?:
		  use_counter(req, OS_REGION_GATE, op->gate);

	if (err)
		return err;
	if (op->counter.region)
		req->before_entry = count_end;
	if (op->gate.region)
		os_counted_of(req)->waiter.waiting = false;
	if (!req->def->accesses || !(op->gate.region || op->target_counter_key))
		return 0;

	os_counted_of(req)->data_step = req->step;
	req->step = op->gate.region ? os_gate_step : os_count_check_step;
	if (op->gate.region)
		req->flags |= OS_REQ_UNORDERED;
	/* Even if an earlier failure cancels the request, the target must get a count. */
	if (op->target_counter_key)
		req->flags |= OS_REQ_SEES_FAILURE;
	return 0;
}

static void counter_context_init(struct os_context *ctx)
{
	spin_lock_init(&os_counters_of(ctx)->lock);
}

OS_PROTO(os_counter_proto) = {
	.ops[ONESIDED_OP_WAIT] = &os_wait_def,
	.records = { OS_RECORD_DEF(COUNT, os_record_count, os_count_execute) },
	.size[OS_IN_CONTEXT] = sizeof(struct os_counters),
	.size[OS_IN_PEER] = sizeof(struct os_gates),
	.context_init = counter_context_init,
	.peer_init = os_gates_init,
	.peer_kicked = os_gates_resume,
	.peer_exit = os_gates_exit,
};
