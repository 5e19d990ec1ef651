/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counters, waits and gates. A node's counters fill its last page, and go by their index. */
#ifndef SUPPORT_COUNTING_H
#define SUPPORT_COUNTING_H

#include "node.h"

#define COUNTER_SIZE sizeof(struct onesided_counter)
#define COUNTERS (PAGE / COUNTER_SIZE)
#define NEVER UINT64_MAX

static inline struct onesided_counter *counter_at(const struct node *node, unsigned int index)
{
	return (struct onesided_counter *)(node->memory + node->size - PAGE) + index;
}

static inline struct onesided_counter_ref ref_to(const struct node *node, unsigned int index)
{
	return (struct onesided_counter_ref){ node->region,
					      node->size - PAGE + index * COUNTER_SIZE };
}

static inline uint64_t value_at(const struct node *node, unsigned int index)
{
	return __atomic_load_n(&counter_at(node, index)->value, __ATOMIC_ACQUIRE);
}

static inline uint32_t errors_at(const struct node *node, unsigned int index)
{
	return __atomic_load_n(&counter_at(node, index)->errors, __ATOMIC_ACQUIRE);
}

#define CHECK_COUNTER(node, index, successes, failures, why)                                     \
	(CHECK_EQ(successes, value_at(node, index)), CHECK_EQ(failures, errors_at(node, index)), \
	 CHECK_EQ(why, counter_at(node, index)->status))

/* A key to all of the node's counters. */
static inline uint64_t counters_key(struct node *node)
{
	return node_key(node, node->size - PAGE, PAGE, ONESIDED_COUNT);
}

static inline struct onesided_op counted(struct onesided_op op, const struct node *node,
					 unsigned int index)
{
	op.counter = ref_to(node, index);
	return op;
}

static inline struct onesided_op quiet(struct onesided_op op, const struct node *node,
				       unsigned int index)
{
	return flagged(counted(op, node, index), ONESIDED_F_QUIET);
}

static inline struct onesided_op counted_there(struct onesided_op op, uint64_t key,
					       unsigned int index)
{
	op.target_counter_key = key;
	op.target_counter_offset = index * COUNTER_SIZE;
	return op;
}

static inline struct onesided_op gated(struct onesided_op op, const struct node *node,
				       unsigned int index, uint64_t value)
{
	op.gate = ref_to(node, index);
	op.gate_value = value;
	return op;
}

static inline struct onesided_op wait_op(const struct node *node, unsigned int index,
					 uint64_t value)
{
	return gated((struct onesided_op){ .opcode = ONESIDED_OP_WAIT }, node, index, value);
}

/* A put that only counts. */
static inline struct onesided_op count_op(const struct node *node, uint64_t key, unsigned int index)
{
	return counted_there((struct onesided_op){ .opcode = ONESIDED_OP_PUT, .peer = node->peer },
			     key, index);
}

#endif
