// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "any_op.h"

#include <string.h>

#include "message.h"
#include "spoil.h"
#include "sync.h"

#define MAX_LENGTH (ANY_SPAN / 2)
#define TAGS 3
#define LOCKS 4
/* The most operations that one choice adds. */
#define LONGEST 3

static struct onesided_op *add(struct any_batch *batch, int opcode, uint32_t peer)
{
	struct onesided_op *op = &batch->ops[batch->count++];

	*op = (struct onesided_op){ .opcode = opcode, .peer = peer };
	op->user_data = roll(ANY_USER_DATA);
	return op;
}

static void maybe_flag(struct onesided_op *op, unsigned int flag, unsigned int times)
{
	if (one_in(times))
		op->flags |= flag;
}

/* Mostly short, since those are quick and take as many paths. */
static uint64_t any_length(void)
{
	return roll(1 + (one_in(8) ? MAX_LENGTH : one_in(4) ? PAGE : 2 * SMALL));
}

static uint64_t any_offset(void)
{
	return roll(MAX_LENGTH / 2);
}

static uint32_t any_counter(void)
{
	return ANY_COUNTERS_AT + roll(ANY_COUNTERS) * sizeof(struct onesided_counter);
}

static void give_memory(struct onesided_op *op, const struct any_aim *aim, bool registered)
{
	op->length = any_length();
	op->region = registered ? aim->region : 0;
	op->local = any_offset() + (registered ? 0 : (uintptr_t)aim->memory);
}

static void maybe_inline(struct onesided_op *op, const struct any_aim *aim, bool may_inject)
{
	if (op->length > ONESIDED_INLINE_MAX / 2 || !one_in(3))
		return;
	op->flags |= ONESIDED_F_INLINE;
	op->region = 0;
	op->local = (uintptr_t)aim->memory + any_offset();
	if (may_inject)
		maybe_flag(op, ONESIDED_F_INJECT, 3);
}

static void maybe_count(struct onesided_op *op, const struct any_aim *aim)
{
	if (op->flags & ONESIDED_F_INJECT)
		return;
	if (one_in(6)) {
		op->counter = (struct onesided_counter_ref){ aim->region, any_counter() };
		maybe_flag(op, ONESIDED_F_QUIET, 3);
	}
	if (one_in(6)) {
		op->target_counter_key = aim->key;
		op->target_counter_offset = any_counter();
		maybe_flag(op, ONESIDED_F_POISON, 8);
	}
	if (one_in(12)) {
		op->gate = (struct onesided_counter_ref){ aim->region, any_counter() };
		op->gate_value = roll(8);
	}
}

static struct onesided_op *add_transfer(struct any_batch *batch, const struct any_aim *aim,
					int opcode)
{
	struct onesided_op *op = add(batch, opcode, aim->peer);

	op->key = aim->key;
	op->offset = any_offset();
	give_memory(op, aim, true);
	return op;
}

static void add_rma(struct any_batch *batch, const struct any_aim *aim, int opcode)
{
	struct onesided_op *op = add_transfer(batch, aim, opcode);

	if (one_in(5)) {
		op->flags |= ONESIDED_F_VECTOR;
		op->shapes = (uintptr_t)batch->shapes;
		op->length = batch->shapes[REMOTE].block * ANY_PIECES;
	} else if (opcode == ONESIDED_OP_PUT) {
		maybe_inline(op, aim, true);
	}
	maybe_flag(op, ONESIDED_F_NOTIFY, 4);
	maybe_flag(op, ONESIDED_F_FENCE, 8);
	maybe_count(op, aim);
}

static void add_atomic(struct any_batch *batch, const struct any_aim *aim, int opcode)
{
	static const uint8_t for_any_type[] = { ONESIDED_ADD,  ONESIDED_MIN,
						ONESIDED_MAX,  ONESIDED_PRODUCT,
						ONESIDED_SWAP, ONESIDED_COMPARE_SWAP };
	struct onesided_op *op = add_transfer(batch, aim, opcode);

	op->type = ONESIDED_U8 + roll(ONESIDED_DOUBLE);
	op->atomic = op->type < ONESIDED_FLOAT && one_in(3) ?
			     ONESIDED_AND + roll(3) :
			     for_any_type[roll(sizeof(for_any_type))];
	op->offset &= ~7ULL;
	op->local &= ~7ULL;
	op->length = (op->length + 8) & ~7ULL;
	if (one_in(2)) {
		op->length = type_size(op->type);
		op->local = op->region = 0;
		op->data = roll(256);
	} else if (opcode == ONESIDED_OP_FETCH) {
		op->result_region = aim->region;
		op->result = any_offset() & ~7ULL;
	}
	maybe_count(op, aim);
}

static void add_lock(struct any_batch *batch, const struct any_aim *aim, int opcode,
		     uint64_t offset)
{
	struct onesided_op *op = add(batch, opcode, aim->peer);

	op->key = aim->key;
	op->offset = offset;
	if (opcode == ONESIDED_OP_UNLOCK)
		maybe_flag(op, ONESIDED_F_CONSISTENT, 4);
	else if (one_in(3))
		op->flags |= ONESIDED_F_TRY;
	else if (one_in(2))
		op->timeout_ns = roll(10000000);
}

/* Mostly a whole section, or the locks would all be taken for good. */
static void add_locking(struct any_batch *batch, const struct any_aim *aim, int opcode)
{
	uint64_t offset = roll(LOCKS);

	add_lock(batch, aim, opcode, offset);
	if (opcode == ONESIDED_OP_UNLOCK || one_in(8))
		return;
	add_transfer(batch, aim, ONESIDED_OP_PUT);
	add_lock(batch, aim, ONESIDED_OP_UNLOCK, offset);
}

static struct onesided_op *add_match(struct any_batch *batch, const struct any_aim *aim, int opcode)
{
	struct onesided_op *op = add(batch, opcode, one_in(4) ? aim->peer : ONESIDED_PEER_ANY);

	op->tag = roll(TAGS);
	op->ignore = one_in(2) ? UINT64_MAX : 0;
	return op;
}

static void add_message(struct any_batch *batch, const struct any_aim *aim, int opcode)
{
	struct onesided_op *op;

	if (opcode != ONESIDED_OP_RECV) {
		op = add(batch, opcode, aim->peer);
		op->tag = roll(TAGS);
	} else if (one_in(8)) {
		op = add(batch, opcode, 0);
		op->claim = aim->claim;
	} else {
		op = add_match(batch, aim, opcode);
	}
	give_memory(op, aim, one_in(2));
	if (one_in(6)) {
		op->flags |= ONESIDED_F_MORE;
		give_memory(add(batch, opcode, 0), aim, one_in(2));
	} else if (opcode == ONESIDED_OP_SEND) {
		maybe_inline(op, aim, true);
	}
}

static void add_any(struct any_batch *batch, const struct any_aim *aim)
{
	int opcode = one_in(4) ? ONESIDED_OP_PUT + roll(2) : 1 + roll(ONESIDED_OP_WAIT);
	struct onesided_op *op;

	switch (opcode) {
	case ONESIDED_OP_PUT ... ONESIDED_OP_GET:
		add_rma(batch, aim, opcode);
		break;
	case ONESIDED_OP_FLUSH:
		add(batch, opcode, one_in(3) ? ONESIDED_PEER_ALL : aim->peer);
		break;
	case ONESIDED_OP_LOOKUP:
		op = add(batch, opcode, aim->peer);
		op->local = (uintptr_t)batch->name;
		op->length = strlen(NODE_NAME);
		break;
	case ONESIDED_OP_ATOMIC ... ONESIDED_OP_FETCH:
		add_atomic(batch, aim, opcode);
		break;
	case ONESIDED_OP_LOCK ... ONESIDED_OP_UNLOCK:
		add_locking(batch, aim, opcode);
		break;
	case ONESIDED_OP_SEND ... ONESIDED_OP_RECV:
		add_message(batch, aim, opcode);
		break;
	case ONESIDED_OP_PROBE ... ONESIDED_OP_CLAIM:
		add_match(batch, aim, opcode);
		break;
	case ONESIDED_OP_DISCARD:
		add(batch, opcode, 0)->claim = aim->claim;
		break;
	case ONESIDED_OP_SIZES:
		op = add(batch, opcode, 0);
		op->claim = aim->claim;
		op->local = (uintptr_t)aim->memory;
		op->length = roll(4) * sizeof(uint64_t);
		break;
	default:
		op = add(batch, opcode, one_in(2) ? aim->peer : ONESIDED_PEER_ANY);
		op->gate = (struct onesided_counter_ref){ aim->region, any_counter() };
		op->gate_value = roll(8);
		op->data = roll(4);
	}
}

void any_batch_fill(struct any_batch *batch, const struct any_aim *aim)
{
	uint64_t block = 1 + roll(2 * PACKED_MAX);

	strcpy(batch->name, NODE_NAME);
	for (int i = 0; i < ANY_PIECES; i++)
		batch->pieces[i] = (struct onesided_piece){ any_offset(), block };
	batch->shapes[LOCAL] = list_of(batch->pieces, ANY_PIECES);
	batch->shapes[REMOTE] = column_of(block, ANY_PIECES, block + roll(SMALL));

	batch->count = 0;
	do {
		add_any(batch, aim);
		maybe_flag(&batch->ops[batch->count - 1], ONESIDED_F_DEFER, 16);
		maybe_flag(&batch->ops[batch->count - 1], ONESIDED_F_NO_WAKE, 16);
	} while (batch->count + LONGEST <= ANY_OPS && !one_in(3));
}
