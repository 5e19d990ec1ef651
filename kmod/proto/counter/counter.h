/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Counters. Any operation may count its own completion in a local counter. An operation that
 * accesses the target's memory may also count in a counter there, and may have a gate: it does not
 * start until a local counter has reached a value. So every other protocol calls into this one.
 */
#ifndef OS_PROTO_COUNTER_COUNTER_H
#define OS_PROTO_COUNTER_COUNTER_H

#include "proto/counter/table.h"
#include "proto/counter/wire.h"

/* The private area of a wait. That of any request that accesses remote memory starts with it. */
struct os_counted {
	struct os_waiter waiter;
	os_step_fn *data_step;	/* runs after the gate and the check of the target's counter */
};

static inline struct os_counted *os_counted_of(const struct os_request *req)
{
	return os_request_private(req, struct os_counted);
}

int os_counter_prepare_slow(struct os_request *req);

/*
 * Every prepare() calls this, once it has chosen its step. It checks the operation's
 * counters and gate, and inserts their steps before the chosen step.
 */
static inline int os_counter_prepare(struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (likely(!((op->flags & (ONESIDED_F_QUIET | ONESIDED_F_POISON)) |
		     op->target_counter_offset | op->target_counter_key |
		     op->counter.region | op->counter.offset |
		     op->gate.region | op->gate.offset | op->gate_value)))
		return 0;
	return os_counter_prepare_slow(req);
}

/* Sends the COUNT record. With op.target_counter_key, this is the step after the data. */
int os_count_step(struct os_peer *peer, struct os_request *req);

/* The rest is for this folder. */
int os_count_check_step(struct os_peer *peer, struct os_request *req);
int os_count_execute(struct os_peer *peer, const struct os_record *record);
extern const struct os_op_def os_wait_def;
int os_gate_step(struct os_peer *peer, struct os_request *req);
int os_gates_init(struct os_peer *peer);
void os_gates_resume(struct os_peer *peer);
void os_gates_exit(struct os_peer *peer);

#endif
