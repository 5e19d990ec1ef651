// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* What becomes of a lock when its holder, a waiter or its owner goes away. */
#include "support/lockers.h"
#include "support/stream.h"

#define SCRIBBLE 0xdd

static void hold(struct node *node, const char *unused)
{
	node_reach(node, owner.node);
	run(node, lock_op(node, 0), 0);
}

static void hold_and_scribble(struct node *node, const char *unused)
{
	static struct stream stream;

	hold(node, NULL);
	memset(node->memory, SCRIBBLE, node->size);
	stream_start(&stream, node, put_op(node, 0, 0, LARGE));
}

/* @waiter is granted in time, and from then on the memory is its own. */
static void check_handed_on(struct node *waiter, int64_t since)
{
	expect(waiter->ring, ONESIDED_OP_LOCK, -EOWNERDEAD);
	memset(remote, 0, NODE_SIZE);
	CHECK(now_ms() - since <= short_deadline_ms());
	run(&c, try_op(&c, 0), -EBUSY);
	CHECK(stays_empty(waiter->ring));
	CHECK(is_all(remote, NODE_SIZE, 0));
	run(waiter, unlock_op(waiter, 0), 0);
}

TEST_F(lockers, a_killed_holder_hands_the_lock_on)
{
	struct target holder;
	int64_t start;

	target_start(&holder);
	target_call(&holder, hold_and_scribble, NULL);
	EVENTUALLY(remote[0] == SCRIBBLE);
	wait_in_line(&b, lock_op(&b, 0));
	start = now_ms();
	ASSERT_EQ(0, kill(holder.pid, SIGKILL));
	check_handed_on(&b, start);
	EXPECT_EQ(-SIGKILL, reap(holder.pid));
}

/* Gives the time, with a the holder, its puts in flight, and b in line. */
static int64_t scribble_before_a_waiter(void)
{
	run(&a, lock_op(&a, 0), 0);
	wait_in_line(&b, lock_op(&b, 0));
	memset(a.memory, SCRIBBLE, a.size);
	run(&a, put_op(&a, 0, 0, LARGE), 0);
	for (int i = 0; i < 8; i++)
		post(&a, put_op(&a, 0, 0, i % 2 ? SMALL : a.size));
	return now_ms();
}

TEST_F(lockers, closing_the_queue_hands_the_lock_on)
{
	struct node twin = twin_of(&a);
	int64_t start;

	run(&twin, lock_op(&twin, 1), 0);
	start = scribble_before_a_waiter();
	onesided_queue_destroy(a.queue);
	check_handed_on(&b, start);
	/* The context's other queue has lost nothing. */
	run(&c, try_op(&c, 1), -EBUSY);
	run(&twin, unlock_op(&twin, 1), 0);
}

TEST_F(lockers, closing_the_context_hands_the_lock_on)
{
	int64_t start = scribble_before_a_waiter();

	node_close(&a);
	check_handed_on(&b, start);
}

TEST_F(lockers, disconnecting_hands_the_lock_on)
{
	int64_t start = scribble_before_a_waiter();

	MUST(onesided_disconnect(a.ctx, a.peer));
	check_handed_on(&b, start);
}

TEST_F(lockers, a_dead_reader_is_not_reported)
{
	struct node twin = twin_of(&c);

	run(&a, shared_op(&a, 0), 0);
	run(&twin, shared_op(&twin, 0), 0);
	wait_in_line(&b, lock_op(&b, 0));
	node_close(&a);
	EXPECT_TRUE(stays_empty(b.ring));
	onesided_queue_destroy(twin.queue);
	expect(b.ring, ONESIDED_OP_LOCK, 0);
}

TEST_F(lockers, a_dead_waiter_leaves_the_line)
{
	run(&a, shared_op(&a, 0), 0);
	wait_in_line(&b, lock_op(&b, 0));
	wait_in_line(&c, shared_op(&c, 0));
	node_close(&b);
	expect(c.ring, ONESIDED_OP_LOCK_SHARED, 0);
}

TEST_F(lockers, every_holder_is_told_until_one_repairs)
{
	uint64_t token = run(&a, lock_op(&a, 0), 0).data;
	struct onesided_op ops[] = { lock_op(&b, 0), add_op(&b, 0, 9), unlock_op(&b, 0) };
	struct onesided_entry entries[ARRAY_SIZE(ops)];

	node_close(&a);
	post_batch(&b, ops, ARRAY_SIZE(ops));
	take_batch(&b, entries, ARRAY_SIZE(ops));
	EXPECT_EQ(-EOWNERDEAD, entries[0].status);
	EXPECT_LT(token, entries[0].data);
	EXPECT_EQ(0, entries[1].status | entries[2].status);
	EXPECT_EQ(9, remote[0]);

	EXPECT_LT(entries[0].data, run(&c, shared_op(&c, 0), -EOWNERDEAD).data);
	run(&c, unlock_op(&c, 0), 0);
	run(&c, lock_op(&c, 1), 0);
	run(&c, flagged(unlock_op(&c, 0), ONESIDED_F_CONSISTENT), -EPERM);
	run(&b, try_op(&b, 0), -EOWNERDEAD);
	wait_in_line(&c, lock_op(&c, 0));
	run(&b, flagged(unlock_op(&b, 0), ONESIDED_F_CONSISTENT), 0);
	expect(c.ring, ONESIDED_OP_LOCK, 0);
}

/* For longer than the deadline, which must not end the wait either. */
TEST_F(lockers, a_stopped_holder_keeps_its_lock)
{
	struct onesided_entry entry;
	struct target holder;

	target_start(&holder, .deadline_ms = short_deadline_ms());
	target_call(&holder, hold, NULL);
	target_stop(&holder);
	wait_in_line(&b, lock_op(&b, 0));
	EXPECT_EQ(-ETIME, onesided_wait(b.ring, &entry, 1, 1, short_deadline_ms() * 5 / 4));
	target_kill(&holder);
	expect(b.ring, ONESIDED_OP_LOCK, -EOWNERDEAD);
}

TEST_F(lockers, the_owners_death_ends_waiters_and_holders)
{
	run(&a, lock_op(&a, 0), 0);
	wait_in_line(&b, lock_op(&b, 0));
	target_kill(&owner);
	owner.pid = 0;
	expect(b.ring, ONESIDED_OP_LOCK, -ECONNRESET);
	expect(a.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);
	run(&a, unlock_op(&a, 0), -ECONNRESET);
}

TEST_HARNESS_MAIN
