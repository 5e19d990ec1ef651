// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* Messages that are cancelled, or whose sender leaves or dies. */
#include "support/message_pair.h"

/* More than can pass while a test looks on. */
#define ENDLESS scaled(1024 * MIB)
#define PERIOD (4 * MIB)

static void cancel_a_receive(void)
{
	post(&there, tagged(empty_recv(0), 1));
	post(&there, tagged(empty_recv(0), 2));
	MUST(onesided_cancel(there.queue, 1));
	CHECK_EQ(0, expect(there.ring, ONESIDED_OP_RECV, -ECANCELED).flags);
	run(&here, empty_send(0, 0), 0);
	CHECK_EQ(2, expect(there.ring, ONESIDED_OP_RECV, 0).user_data);
	CHECK_EQ(-ENOENT, onesided_cancel(there.queue, 2));
}

static void cancel_an_unmatched_send(struct onesided_op op)
{
	post(&here, tagged(op, 1));
	await_message(&there, op.tag);
	MUST(onesided_cancel(here.queue, 1));
	CHECK_EQ(0, expect(here.ring, op.opcode, -ECANCELED).flags);
	run(&there, probe_op(&there, op.tag), -ENOMSG);
}

static void cancel_a_claimed_send(void)
{
	uint64_t claim;

	post(&here, tagged(send_op(&here, 0, here.memory, PULLED), 1));
	await_message(&there, 0);
	claim = run(&there, claim_op(&there, 0), 0).claim;
	MUST(onesided_cancel(here.queue, 1));
	CHECK_EQ(ONESIDED_ENTRY_MAYBE, expect(here.ring, ONESIDED_OP_SEND, -ECANCELED).flags);
	run(&there, recv_claimed_op(claim, there.memory, PULLED), -ECANCELED);
}

static void an_eager_send_is_past_cancelling(void)
{
	int result;

	post(&here, tagged(send_op(&here, 0, here.memory, FRAMES), 1));
	await_message(&there, 0);
	result = onesided_cancel(here.queue, 1);
	CHECK(result == -EALREADY || result == -ENOENT);
	expect(here.ring, ONESIDED_OP_SEND, 0);
	run(&there, recv_op(&there, 0, there.memory, FRAMES), 0);
}

static void deregistering_cancels_what_waits(void)
{
	post(&there, in_region(recv_op(&there, 1, there.memory, SMALL), &there));
	post(&here, in_region(send_op(&here, 2, here.memory, PULLED), &here));
	await_message(&there, 2);
	MUST(onesided_deregister(there.ctx, there.region));
	CHECK_EQ(0, expect(there.ring, ONESIDED_OP_RECV, -ECANCELED).flags);
	MUST(onesided_deregister(here.ctx, here.region));
	expect(here.ring, ONESIDED_OP_SEND, -ECANCELED);
}

TEST_F(pair, cancelling)
{
	cancel_a_receive();
	cancel_an_unmatched_send(send_op(&here, 3, here.memory, PULLED));
	cancel_an_unmatched_send(sync_op(&here, 3, here.memory, SMALL));
	cancel_an_unmatched_send(in_region(sync_op(&here, 3, here.memory, FRAMES), &here));
	cancel_a_claimed_send();
	an_eager_send_is_past_cancelling();
	deregistering_cancels_what_waits();
	nothing_is_stored();
	EXPECT_TRUE(message_passes(&here, &there, PULLED));
}

/* Only an inject that was accepted takes the messages before it along. */
TEST_F(pair, closing_cancels_a_send_before_an_inject_that_was_refused)
{
	const struct onesided_op refused[] = {
		lock_op(&here, 0),
		inject_op(&here, 2, here.memory, 8),
		{ .opcode = UINT16_MAX },
	};

	post(&here, flagged(send_op(&here, 1, here.memory, 8), ONESIDED_F_DEFER));
	ASSERT_EQ(-EOPNOTSUPP, onesided_submit(here.queue, refused, ARRAY_SIZE(refused)));
	MUST(onesided_queue_destroy(here.queue));
	expect(here.ring, ONESIDED_OP_SEND, -ECANCELED);
}

static uint8_t *source, *sink;

/* Returns once bytes flow. Many buffers over the same bytes spare the test a huge region. */
static void start_endless_pull(bool registered)
{
	static struct onesided_op ops[ONESIDED_BUFFERS_MAX];
	unsigned int count = registered ? ENDLESS / MIB : 1;

	source = registered ? here.memory : map_repeating(ENDLESS, PERIOD);
	sink = registered ? there.memory : map_repeating(ENDLESS, PERIOD);
	source[0] = 1;
	sink[0] = 0;
	chain_copies(ops,
		     in_region_if(registered, recv_op(&there, 0, sink, ENDLESS / count), &there),
		     count);
	post_all(&there, ops, count);
	chain_copies(ops,
		     in_region_if(registered, send_op(&here, 0, source, ENDLESS / count), &here),
		     count);
	post_all(&here, ops, count);
	EVENTUALLY(*(volatile uint8_t *)sink);
}

static void check_both_cancelled(bool registered)
{
	size_t size = registered ? MIB : PERIOD, cancelled = 0;

	CHECK_EQ(ONESIDED_ENTRY_MAYBE, expect(there.ring, ONESIDED_OP_RECV, -ECANCELED).flags);
	memset(sink, UNTOUCHED, size);
	for (size_t i = 0; i < (registered ? ENDLESS / MIB : 1); i++) {
		struct onesided_entry entry = next_entry(here.ring);

		CHECK(!entry.status || entry.status == -ECANCELED);
		CHECK(registered || entry.flags == ONESIDED_ENTRY_MAYBE);
		cancelled += !!entry.status;
	}
	CHECK(cancelled);
	CHECK(stays_empty(there.ring));
	CHECK(is_all(sink, size, UNTOUCHED));
	CHECK(message_passes(&here, &there, PULLED));
}

static void reopen_queue(struct node *node)
{
	onesided_queue_destroy(node->queue);
	/* Entries that are still in the ring keep their room. */
	MUST(onesided_ring_resize(node->ring, 2 * ONESIDED_BUFFERS_MAX, 0));
	MUST(onesided_queue_create(node->ring, ONESIDED_BUFFERS_MAX, 0, &node->queue));
}

static void register_anew(struct node *node)
{
	MUST(onesided_deregister(node->ctx, node->region));
	node->region = node_register(node, node->memory, node->size, 0);
}

TEST_F(pair, either_end_gives_up_under_a_pull)
{
	struct node *ends[] = { &there, &here };

	start_endless_pull(false);
	EXPECT_EQ(-EALREADY, onesided_cancel(there.queue, 0));
	ASSERT_EQ(0, onesided_cancel(here.queue, 0));
	check_both_cancelled(false);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		start_endless_pull(false);
		reopen_queue(ends[i]);
		check_both_cancelled(false);
		start_endless_pull(true);
		register_anew(ends[i]);
		check_both_cancelled(true);
	}
}

TEST(a_dead_senders_messages_keep_their_order)
{
	static const size_t sent[] = { SMALL, PULLED, FRAMES };
	struct onesided_entry entry;
	struct target sender;

	target_start(&sender);
	node_open(&there);
	target_join(&sender, &there);
	post(&there, tagged(empty_recv(9), 1));
	post(&there, tagged(from_any(empty_recv(9)), 2));
	fill(sender.node->memory, PULLED, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
		struct onesided_op op = send_op(sender.node, 4, sender.node->memory, sent[i]);

		target_post(&sender, (struct onesided_op[]){ carrying(op, i) }, 1);
	}
	target_post(&sender, (struct onesided_op[]){ send_op(sender.node, 5, NULL, 0) }, 1);
	run(&there, empty_recv(5), 0);
	target_kill(&sender);
	EXPECT_EQ(1, expect(there.ring, ONESIDED_OP_RECV, -ECONNRESET).user_data);
	expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);

	run(&there, empty_recv(9), -ECONNRESET);
	run(&there, probe_op(&there, 9), -ECONNRESET);
	run(&there, claim_op(&there, 9), -ECONNRESET);
	run(&there, from_any(probe_op(&there, 9)), -ENOMSG);
	run(&there, inject_op(&there, 0, NULL, 0), -ECONNRESET);
	/* A flush does not cover messages, lost ones included. */
	run(&there, flush_op(ONESIDED_PEER_ALL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
		struct onesided_op op = recv_op(&there, 4, there.memory, PULLED);

		entry = run(&there, i ? op : from_any(op), sent[i] == PULLED ? -ECONNRESET : 0);
		EXPECT_EQ(there.peer, entry.peer);
		EXPECT_EQ(4, entry.tag);
		EXPECT_EQ(i, entry.data);
		EXPECT_TRUE(entry.status || is_filled(there.memory, sent[i], 1));
	}
	run(&there, empty_recv(4), -ECONNRESET);
	/* The receive from anybody has outlived the peer. */
	EXPECT_EQ(0, onesided_cancel(there.queue, 2));
	node_close(&there);
}

static void leave_while_connecting(size_t length, bool closes)
{
	struct onesided_entry entry;

	node_open(&here, .size = MIB);
	node_dial(&here, there.address);
	post(&here, carrying(send_op(&here, 0, here.memory, length), 1));
	post(&here, carrying(inject_op(&here, 0, NULL, 0), 2));
	if (closes)
		node_close(&here);
	else
		MUST(onesided_disconnect(here.ctx, here.peer));
	node_accept(&there);
	expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN);
	entry = run(&there, recv_op(&there, 0, there.memory, MIB), length > EAGER ? -ESHUTDOWN : 0);
	CHECK_EQ(1, entry.data);
	CHECK_EQ(2, run(&there, empty_recv(0), 0).data);
	node_close(&here);
}

TEST(a_parting_inject_overtakes_no_message)
{
	node_open(&there, .size = MIB);
	node_listen(&there);
	for (int closes = 0; closes < 2; closes++) {
		leave_while_connecting(SMALL, closes);
		leave_while_connecting(MIB, closes);
	}
	node_close(&there);
}

TEST_HARNESS_MAIN
