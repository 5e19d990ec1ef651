// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Posting an operation through a queue's submission ring, with no system call. */
#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "internal.h"

#define OP_BYTES offsetof(struct onesided_op, result)

static_assert(OP_BYTES == offsetof(struct onesided_sq_slot, bytes));

static bool carries_bytes(const struct onesided_op *op)
{
	return !op->region && (op->flags & ONESIDED_F_INLINE || op->opcode == ONESIDED_OP_SEND);
}

/* Whether a slot holds all of it. */
static bool fits(const struct onesided_op *op)
{
	const bool receives = op->opcode == ONESIDED_OP_RECV;

	return op->length <= (op->region || receives ? ONESIDED_SQ_LENGTH : ONESIDED_SQ_BYTES) &&
	       (receives || !op->compare) &&
	       !(op->result | op->result_region | op->target_counter_offset |
		 op->target_counter_key | op->counter.region | op->counter.offset |
		 op->gate.region | op->gate.offset | op->gate_value);
}

/* What is like an operation that was accepted will hardly be refused. */
static bool is_invited(const struct onesided_sq_invitation *like, const struct onesided_op *op)
{
	return op->opcode == like->opcode && op->flags == like->flags && op->peer == like->peer &&
	       op->region == like->region && fits(op) &&
	       (!op->region || (op->local <= like->region_length &&
				op->length <= like->region_length - op->local));
}

/* Pairs with the kernel's release of the limit. */
static bool is_open(const struct onesided_sq *sq, uint32_t slot)
{
	return (int32_t)(__atomic_load_n(&sq->limit, __ATOMIC_SEQ_CST) - slot) > 0;
}

static int submit(struct onesided_queue *queue, const struct onesided_op *op, size_t op_size)
{
	int ret;

	/* If there is no memory for the ring, the operation can still go without it. */
	if (!queue->sq) {
		void *memory = mmap(NULL, sizeof(*queue->sq), PROT_READ | PROT_WRITE, MAP_SHARED,
				    queue->fd, 0);

		queue->sq = memory == MAP_FAILED ? NULL : memory;
	}
	ret = onesided_submit_sized(queue, op, op_size, 1, 0, 0);
	return ret < 0 ? ret : 0;
}

int onesided_post_sized(struct onesided_queue *queue, const struct onesided_op *op, size_t op_size)
{
	struct onesided_sq *const sq = queue->sq;
	struct onesided_sq_slot *slot;
	uint32_t tail;

	if (!sq || op_size != sizeof(*op))
		return submit(queue, op, op_size);
	tail = sq->tail;
	if (!is_open(sq, tail) || !is_invited(&sq->invitation, op))
		return submit(queue, op, op_size);

	slot = &sq->slots[tail % ONESIDED_SQ_SLOTS];
	memcpy(slot->op, op, OP_BYTES);
	if (carries_bytes(op) && op->length)
		memcpy(slot->bytes, (const void *)(uintptr_t)op->local, op->length);
	/* The kernel lowers the limit and then reads the tail, so one of us sees the other. */
	__atomic_store_n(&sq->tail, tail + 1, __ATOMIC_SEQ_CST);
	/* The operation is posted whatever this returns: the module tries again by itself. */
	if (!is_open(sq, tail))
		onesided_commit(queue);
	return 0;
}
