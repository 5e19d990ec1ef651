// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "sync.h"

void node_allow_all(struct node *node, const char *unused)
{
	node->key = node_key(node, 0, node->size, ALL_RIGHTS);
}

void node_reach(struct node *node, const struct node *owner)
{
	node_connect(node, owner->address);
	node->peer_key = owner->key;
}

size_t type_size(int type)
{
	if (type >= ONESIDED_FLOAT)
		return type == ONESIDED_FLOAT ? sizeof(float) : sizeof(double);
	return (size_t)1 << (type - ONESIDED_U8) / 2;
}

static struct onesided_op aimed(const struct node *node, int opcode, uint64_t offset)
{
	return (struct onesided_op){
		.opcode = opcode,
		.peer = node->peer,
		.key = node->peer_key,
		.offset = offset,
	};
}

struct onesided_op fetch_op(const struct node *node, int atomic, int type, uint64_t offset,
			    uint64_t operand)
{
	struct onesided_op op = aimed(node, ONESIDED_OP_FETCH, offset);

	op.atomic = atomic;
	op.type = type;
	op.length = type_size(type);
	op.data = operand;
	return op;
}

struct onesided_op add_op(const struct node *node, uint64_t offset, uint64_t operand)
{
	return fetch_op(node, ONESIDED_ADD, ONESIDED_U64, offset, operand);
}

struct onesided_op array_op(struct onesided_op op, const struct node *node, uint64_t local,
			    uint64_t result, uint64_t length)
{
	op.data = 0;
	op.length = length;
	op.result = result;
	op.result_region = node->region;
	if (op.atomic != ONESIDED_LOAD) {
		op.local = local;
		op.region = node->region;
	}
	return op;
}

struct onesided_op unfetched(struct onesided_op op)
{
	op.opcode = ONESIDED_OP_ATOMIC;
	op.result = 0;
	op.result_region = 0;
	return op;
}

struct onesided_op lock_op(const struct node *node, uint64_t offset)
{
	return aimed(node, ONESIDED_OP_LOCK, offset);
}

struct onesided_op shared_op(const struct node *node, uint64_t offset)
{
	return aimed(node, ONESIDED_OP_LOCK_SHARED, offset);
}

struct onesided_op unlock_op(const struct node *node, uint64_t offset)
{
	return aimed(node, ONESIDED_OP_UNLOCK, offset);
}

void wait_in_line(struct node *node, struct onesided_op lock)
{
	post(node, lock);
	/* A lone lock holds nothing back, so this follows it there and is answered first. */
	run(node, keyed(fetch_op(node, ONESIDED_LOAD, ONESIDED_U8, 0, 0), lock.key), 0);
}

void post_batch(struct node *node, struct onesided_op *ops, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		ops[i].user_data = i;
	CHECK_EQ(count, onesided_submit(node->queue, ops, count));
}

void take_batch(struct node *node, struct onesided_entry *entries, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		entries[i].kind = 0;
	for (unsigned int i = 0; i < count; i++) {
		struct onesided_entry entry = next_entry(node->ring);

		CHECK(entry.user_data < count);
		CHECK_EQ(0, entries[entry.user_data].kind);
		entries[entry.user_data] = entry;
	}
}
