// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* What is ordered: notifications, fences and flushes. */
#include "support/pair.h"
#include "support/target.h"

#define BULK (NODE_SIZE / 2)

TEST_F(pair, a_notification_carries_data_peer_and_range)
{
	uint64_t key = node_key(&there, 1000, 2 * LARGE, READ_WRITE);
	const struct onesided_op ops[] = {
		put_op(&here, 0, 11, SMALL),	   put_op(&here, 0, 12, LARGE),
		get_op(&here, 0, 13, SMALL),	   get_op(&here, 0, 14, LARGE),
		inline_op(&here, "inline", 15, 6),
	};

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		bool put = ops[i].opcode == ONESIDED_OP_PUT;
		struct onesided_entry event;

		run(&here, tagged(notifying(keyed(ops[i], key), ~(uint64_t)i), 1), 0);
		event = expect(there.events, put ? ONESIDED_EVENT_PUT : ONESIDED_EVENT_GET, 0);
		EXPECT_EQ(~(uint64_t)i, event.data);
		EXPECT_EQ(there.peer, event.peer);
		EXPECT_EQ(key, event.key);
		EXPECT_EQ(ops[i].offset, event.offset);
		EXPECT_EQ(ops[i].length, event.length);
		EXPECT_EQ(0, event.user_data | event.queue_data);
	}
}

TEST_F(pair, a_notification_follows_all_of_its_put)
{
	for (size_t i = 0; i < scaled(32); i++) {
		fill(here.memory, BULK, i);
		post(&here, notifying(put_op(&here, 0, 0, BULK), i));
		expect(there.events, ONESIDED_EVENT_PUT, 0);
		/* The end first, which gives late bytes the least time. */
		ASSERT_EQ(0, memcmp(here.memory + BULK - 8, there.memory + BULK - 8, 8));
		ASSERT_TRUE(is_filled(there.memory, BULK, i));
		drain(here.ring, 1);
	}
}

TEST_F(pair, a_notification_follows_all_of_its_get)
{
	for (size_t i = 0; i < scaled(32); i++) {
		fill(there.memory, BULK, i);
		post(&here, notifying(get_op(&here, 0, 0, BULK), i));
		expect(there.events, ONESIDED_EVENT_GET, 0);
		memset(there.memory, 0, BULK);
		drain(here.ring, 1);
		ASSERT_TRUE(is_filled(here.memory, BULK, i));
	}
}

/* Each is quicker than the one before, and the first must resolve its key. */
TEST_F(pair, notifications_keep_their_order)
{
	for (size_t round = 0; round < scaled(16); round++) {
		uint64_t fresh = node_key(&there, 0, BULK, READ_WRITE);
		struct onesided_op ops[] = {
			keyed(get_op(&here, BULK, 0, BULK), fresh),
			put_op(&here, 0, BULK, LARGE),
			get_op(&here, LARGE, 0, SMALL),
			put_op(&here, 0, BULK, SMALL),
			inline_op(&here, "x", BULK, 1),
			put_op(&here, 0, 0, 0),
		};
		size_t count = ARRAY_SIZE(ops);

		for (size_t i = 0; i < count; i++)
			ops[i] = notifying(ops[i], i);
		ASSERT_EQ(count, onesided_submit(here.queue, ops, count));
		drain(here.ring, count);
		for (size_t i = 0; i < count; i++)
			ASSERT_EQ(i, next_entry(there.events).data);
	}
}

/* The first needs a key resolved, so an unfenced second would overtake it. */
static void run_fenced(struct onesided_op first, struct onesided_op second)
{
	struct onesided_op ops[] = {
		keyed(first, node_key(&there, 0, there.size, READ_WRITE)),
		flagged(second, ONESIDED_F_FENCE),
	};

	CHECK_EQ(2, onesided_submit(here.queue, ops, 2));
	drain(here.ring, 2);
	settle(&here);
}

FIXTURE(fence){};

FIXTURE_VARIANT(fence)
{
	size_t first, second;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(fence, small_after_small) { SMALL, SMALL };
FIXTURE_VARIANT_ADD(fence, small_after_large) { BULK, SMALL };
FIXTURE_VARIANT_ADD(fence, large_after_small) { SMALL, LARGE };
FIXTURE_VARIANT_ADD(fence, large_after_large) { BULK, LARGE };
/* clang-format on */

FIXTURE_SETUP(fence)
{
	pair_setup(_metadata, NULL, NULL);
	CHECK(round_trip(&here));
}

FIXTURE_TEARDOWN(fence)
{
	pair_teardown(_metadata, NULL, NULL);
}

/* Both operations end at BULK, so that they meet in the first's last bytes. */
TEST_F(fence, orders_every_pair)
{
	size_t first = variant->first, second = variant->second;
	size_t a = BULK - first, b = BULK - second, end = BULK - SMALL;
	uint8_t *remote = there.memory + end;

	memset(here.memory, 1, BULK);
	memset(here.memory + BULK, 2, BULK);
	run_fenced(put_op(&here, a, a, first), put_op(&here, BULK + b, b, second));
	EXPECT_TRUE(is_all(remote, SMALL, 2));

	run_fenced(put_op(&here, a, a, first), get_op(&here, BULK + b, b, second));
	EXPECT_TRUE(is_all(here.memory + BULK + end, SMALL, 1));

	memset(there.memory, 3, BULK);
	run_fenced(get_op(&here, a, a, first), put_op(&here, BULK + b, b, second));
	EXPECT_TRUE(is_all(here.memory + a, first, 3));

	/* What the get brings is what the put sends on. */
	memset(there.memory, 4, BULK);
	run_fenced(get_op(&here, a, a, first), put_op(&here, b, BULK + b, second));
	EXPECT_TRUE(is_all(remote + BULK, SMALL, 4));
}

TEST_F(pair, a_flush_covers_puts_and_gets)
{
	uint64_t fresh = node_key(&there, 0, there.size, READ_WRITE);
	const struct onesided_op ops[] = {
		keyed(put_op(&here, 0, 0, BULK - SMALL), fresh),
		put_op(&here, BULK - SMALL, BULK - SMALL, SMALL),
		get_op(&here, BULK, BULK, BULK),
		flush_op(here.peer),
	};

	fill(here.memory, BULK, 1);
	fill(there.memory + BULK, BULK, 2);
	ASSERT_EQ(4, onesided_submit(here.queue, ops, 4));
	while (next_entry(here.ring).kind != ONESIDED_OP_FLUSH)
		;
	EXPECT_EQ(0, memcmp(here.memory, there.memory, NODE_SIZE));
}

TEST_F(pair, a_third_party_sees_flushed_work)
{
	struct node third;

	node_open(&third);
	node_join(&third, &there);
	for (size_t i = 0; i < scaled(16); i++) {
		fill(here.memory, LARGE, i);
		run(&here, put_op(&here, 0, 0, LARGE), 0);
		settle(&here);
		run(&third, get_op(&third, 0, 0, LARGE), 0);
		ASSERT_TRUE(is_filled(third.memory, LARGE, i));
	}
}

TEST(a_flush_of_all_covers_every_peer)
{
	struct node targets[3];
	struct onesided_op ops[4];
	struct onesided_entry entry;

	node_open(&here);
	run(&here, flush_op(ONESIDED_PEER_ALL), 0);
	for (int i = 0; i < 3; i++) {
		node_open(&targets[i]);
		node_join(&here, &targets[i]);
		ops[i] = put_op(&here, 0, 0, NODE_SIZE);
	}
	ops[3] = flush_op(ONESIDED_PEER_ALL);
	fill(here.memory, NODE_SIZE, 1);
	ASSERT_EQ(4, onesided_submit(here.queue, ops, 4));
	do {
		entry = next_entry(here.ring);
		ASSERT_EQ(0, entry.status);
	} while (entry.kind != ONESIDED_OP_FLUSH);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, memcmp(here.memory, targets[i].memory, NODE_SIZE));
}

TEST(a_flush_of_all_fails_once_for_lost_work)
{
	struct target target;

	target_start(&target);
	node_open(&here);
	node_connect(&here, target.node->address);
	run(&here, put_op(&here, 0, 0, LARGE), 0);
	target_kill(&target);
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);
	run(&here, flush_op(ONESIDED_PEER_ALL), -ECONNRESET);
	run(&here, flush_op(ONESIDED_PEER_ALL), 0);
}

TEST_F(pair, a_flush_of_all_ignores_a_dead_peer_that_was_flushed)
{
	run(&here, put_op(&here, 0, 0, LARGE), 0);
	settle(&here);
	node_close(&there);
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN);
	run(&here, flush_op(ONESIDED_PEER_ALL), 0);
}

TEST(fence_and_flush_do_not_wait_for_a_held_notification)
{
	node_open(&here);
	node_open(&there, .no_events = true);
	node_join(&here, &there);
	use_up_credits(&here);
	fill(here.memory, LARGE + SMALL, 1);
	post(&here, notifying(put_op(&here, 0, 0, LARGE), 0));
	post(&here, notifying(put_op(&here, LARGE, LARGE, SMALL), 0));

	run(&here, flagged(get_op(&here, BULK, 0, LARGE + SMALL), ONESIDED_F_FENCE), 0);
	EXPECT_TRUE(is_filled(here.memory + BULK, LARGE + SMALL, 1));
	settle(&here);
	EXPECT_TRUE(stays_empty(here.ring));
}

TEST_HARNESS_MAIN
