/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What every protocol uses. The protocols have an order, and each may include only those
 * before it: counter, rma, atomic, lock, msg.
 */
#ifndef OS_PROTO_OP_H
#define OS_PROTO_OP_H

#include "core/flow.h"

/* What each of os_request.regions is for. */
enum os_region_slot {
	OS_REGION_LOCAL,	/* op.region */
	OS_REGION_RESULT,	/* op.result_region */
	OS_REGION_COUNTER,	/* op.counter */
	OS_REGION_GATE,		/* op.gate */
};

/* Whether the operation sets any member that only some opcodes use. */
static inline bool os_op_has_extras(const struct onesided_op *op)
{
	return op->atomic | op->type | op->space | op->compare | op->result | op->result_region;
}

/* Turns the failure to get an import or an MR into the result of a step. */
static inline int os_step_error(const void *pointer)
{
	return PTR_ERR(pointer) == -EAGAIN ? OS_STEP_WAIT : PTR_ERR(pointer);
}

#endif
