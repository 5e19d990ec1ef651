// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "message.h"

#include <errno.h>
#include <string.h>

/* No test uses it for anything else. */
#define MARKER_SPACE 0x7777

static struct onesided_op aimed(int opcode, uint32_t peer, uint64_t tag, const void *bytes,
				uint64_t length)
{
	return (struct onesided_op){
		.opcode = opcode,
		.peer = peer,
		.tag = tag,
		.length = length,
		.local = (uintptr_t)bytes,
	};
}

struct onesided_op send_op(const struct node *node, uint64_t tag, const void *bytes,
			   uint64_t length)
{
	return aimed(ONESIDED_OP_SEND, node->peer, tag, bytes, length);
}

struct onesided_op sync_op(const struct node *node, uint64_t tag, const void *bytes,
			   uint64_t length)
{
	return aimed(ONESIDED_OP_SEND_SYNC, node->peer, tag, bytes, length);
}

struct onesided_op inject_op(const struct node *node, uint64_t tag, const void *bytes,
			     uint64_t length)
{
	return flagged(send_op(node, tag, bytes, length), ONESIDED_F_INLINE | ONESIDED_F_INJECT);
}

struct onesided_op recv_op(const struct node *node, uint64_t tag, void *bytes, uint64_t length)
{
	return aimed(ONESIDED_OP_RECV, node->peer, tag, bytes, length);
}

struct onesided_op probe_op(const struct node *node, uint64_t tag)
{
	return aimed(ONESIDED_OP_PROBE, node->peer, tag, NULL, 0);
}

struct onesided_op claim_op(const struct node *node, uint64_t tag)
{
	return aimed(ONESIDED_OP_CLAIM, node->peer, tag, NULL, 0);
}

static struct onesided_op of_claim(int opcode, uint64_t claim, void *bytes, uint64_t length)
{
	struct onesided_op op = aimed(opcode, 0, 0, bytes, length);

	op.claim = claim;
	return op;
}

struct onesided_op recv_claimed_op(uint64_t claim, void *bytes, uint64_t length)
{
	return of_claim(ONESIDED_OP_RECV, claim, bytes, length);
}

struct onesided_op sizes_op(uint64_t claim, uint64_t *sizes, size_t count)
{
	return of_claim(ONESIDED_OP_SIZES, claim, sizes, count * sizeof(*sizes));
}

struct onesided_op discard_op(uint64_t claim)
{
	return of_claim(ONESIDED_OP_DISCARD, claim, NULL, 0);
}

struct onesided_op in_region(struct onesided_op op, const struct node *node)
{
	op.local -= (uintptr_t)node->memory;
	op.region = node->region;
	return op;
}

struct onesided_op in_region_if(bool registered, struct onesided_op op, const struct node *node)
{
	return registered ? in_region(op, node) : op;
}

struct onesided_op from_any(struct onesided_op op)
{
	op.peer = ONESIDED_PEER_ANY;
	return op;
}

struct onesided_op ignoring(struct onesided_op op, uint64_t bits)
{
	op.ignore = bits;
	return op;
}

struct onesided_op in_space(struct onesided_op op, uint16_t space)
{
	op.space = space;
	return op;
}

struct onesided_op carrying(struct onesided_op op, uint64_t data)
{
	op.data = data;
	return op;
}

void chain(struct onesided_op *ops, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (i)
			ops[i] = (struct onesided_op){
				.opcode = ops[0].opcode,
				.length = ops[i].length,
				.local = ops[i].local,
				.region = ops[i].region,
			};
		ops[i].user_data = i;
		if (i + 1 < count)
			ops[i].flags |= ONESIDED_F_MORE;
	}
}

void chain_copies(struct onesided_op *ops, struct onesided_op op, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		ops[i] = op;
	chain(ops, count);
}

/* A marker follows them. It is an inject, and has its own ring, so the nodes' rings see nothing. */
void catch_up(struct node *sender, struct node *receiver)
{
	struct node aside = *receiver;

	MUST(onesided_ring_create(aside.ctx, 1, 0, &aside.ring));
	MUST(onesided_queue_create(aside.ring, 1, 0, &aside.queue));
	post(sender, in_space(inject_op(sender, 0, NULL, 0), MARKER_SPACE));
	run(&aside, in_space(from_any(recv_op(&aside, 0, NULL, 0)), MARKER_SPACE), 0);
	onesided_queue_destroy(aside.queue);
	MUST(onesided_ring_destroy(aside.ring));
}

static bool finds(struct node *node, uint64_t tag, struct onesided_entry *entry)
{
	post(node, probe_op(node, tag));
	*entry = next_entry(node->ring);
	CHECK_EQ(ONESIDED_OP_PROBE, entry->kind);
	if (entry->status)
		CHECK_EQ(-ENOMSG, entry->status);
	return !entry->status;
}

struct onesided_entry await_message(struct node *node, uint64_t tag)
{
	struct onesided_entry entry;

	EVENTUALLY(finds(node, tag, &entry));
	return entry;
}

bool message_passes(struct node *sender, struct node *receiver, size_t length)
{
	static __thread uint64_t seed = 2000;

	fill(sender->memory, length, ++seed);
	post(sender, send_op(sender, seed, sender->memory, length));
	CHECK_EQ(length,
		 run(receiver, recv_op(receiver, seed, receiver->memory, length), 0).length);
	expect(sender->ring, ONESIDED_OP_SEND, 0);
	return is_filled(receiver->memory, length, seed);
}

static void accept_peer(struct node *node, const char *unused)
{
	node_accept(node);
}

void target_join(struct target *target, struct node *node)
{
	node_connect(node, target->node->address);
	target_call(target, accept_peer, NULL);
}

static struct target_mail *mail_of(const char *argument)
{
	return (struct target_mail *)(argument + PAGE);
}

static void post_mail(struct node *node, const char *argument)
{
	post_all(node, mail_of(argument)->ops, mail_of(argument)->count);
}

void target_post(struct target *target, const struct onesided_op *ops, unsigned int count)
{
	memcpy(mail_of(target->argument)->ops, ops, count * sizeof(*ops));
	mail_of(target->argument)->count = count;
	target_call(target, post_mail, NULL);
}

static void mail_entry(struct node *node, const char *argument)
{
	mail_of(argument)->entry = next_entry(node->ring);
}

struct onesided_entry target_next_entry(struct target *target)
{
	target_call(target, mail_entry, NULL);
	return mail_of(target->argument)->entry;
}
