/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Submission: checking a batch of operations, and making requests of them. */
#ifndef OS_CORE_SUBMIT_H
#define OS_CORE_SUBMIT_H

#include "core/request.h"

#define OS_OPCODES	(ONESIDED_OP_WAIT + 1)

/* In dispatch.c. */
extern const struct os_op_type *const os_op_types[OS_OPCODES];

struct os_queue;

long os_submit(struct os_queue *queue, unsigned long arg);

#endif
