// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw,debug-rxe
/* Queues: batches, deferring, cancelling, closing, and threads. */
#include <pthread.h>

#include "support/pair.h"

static struct onesided_op deferred_put(uint64_t tag)
{
	return flagged(tagged(put_op(&here, 0, tag * SMALL, SMALL), tag), ONESIDED_F_DEFER);
}

TEST_F(pair, a_batch_stops_at_its_first_refusal)
{
	struct onesided_op ops[] = {
		tagged(put_op(&here, 0, 0, 8), 1),
		put_op(&here, here.size, 8, 8),
		put_op(&here, 0, 16, 8),
	};

	memset(here.memory, 1, 8);
	ASSERT_EQ(1, onesided_submit(here.queue, ops, 3));
	EXPECT_EQ(-ERANGE, onesided_submit(here.queue, ops + 1, 2));
	EXPECT_EQ(1, expect(here.ring, ONESIDED_OP_PUT, 0).user_data);
	settle(&here);
	EXPECT_TRUE(is_all(there.memory + 8, 16, 0));
}

TEST_F(pair, a_batch_stops_when_the_queue_is_full)
{
	struct onesided_op ops[NODE_DEPTH + 5];
	uint64_t seen = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = tagged(put_op(&here, 0, 8 * i, 8), i);
	ASSERT_EQ(NODE_DEPTH, onesided_submit(here.queue, ops, ARRAY_SIZE(ops)));
	EXPECT_EQ(-EAGAIN, onesided_submit(here.queue, ops, 1));
	for (int i = 0; i < NODE_DEPTH; i++)
		seen |= 1ULL << expect(here.ring, ONESIDED_OP_PUT, 0).user_data;
	EXPECT_EQ(UINT64_MAX, seen);
	EXPECT_TRUE(stays_empty(here.ring));
}

TEST_F(pair, deferred_work_starts_at_a_commit)
{
	fill(here.memory, SMALL, 1);
	post(&here, deferred_put(0));
	post(&here, deferred_put(1));
	EXPECT_TRUE(stays_empty(here.ring));
	EXPECT_TRUE(is_all(there.memory, 2 * SMALL, 0));
	EXPECT_EQ(0, onesided_commit(here.queue));
	drain(here.ring, 2);
	EXPECT_EQ(0, onesided_commit(here.queue));
	settle(&here);
	EXPECT_TRUE(is_filled(there.memory + SMALL, SMALL, 1));
}

TEST_F(pair, deferred_work_starts_with_the_next_operation)
{
	fill(here.memory, SMALL, 1);
	post(&here, deferred_put(0));
	post(&here, flush_op(here.peer));
	drain(here.ring, 2);
	EXPECT_TRUE(is_filled(there.memory, SMALL, 1));
}

TEST_F(pair, deferred_work_takes_room)
{
	for (int i = 0; i < NODE_DEPTH; i++)
		post(&here, deferred_put(i));
	EXPECT_EQ(-EAGAIN, try_post(here.queue, deferred_put(0)));
	EXPECT_EQ(-ETOOMANYREFS, onesided_queue_resize(here.queue, 1));
	MUST(onesided_commit(here.queue));
	drain(here.ring, NODE_DEPTH);
	EXPECT_EQ(0, onesided_queue_resize(here.queue, 1));
}

TEST_F(pair, cancelled_deferred_work_had_no_effect)
{
	struct onesided_entry entry;

	memset(here.memory, 1, SMALL);
	post(&here, deferred_put(0));
	post(&here, deferred_put(1));
	post(&here, deferred_put(1));
	EXPECT_EQ(-ENOENT, onesided_cancel(here.queue, 2));
	ASSERT_EQ(0, onesided_cancel(here.queue, 1));
	for (int i = 0; i < 2; i++) {
		entry = expect(here.ring, ONESIDED_OP_PUT, -ECANCELED);
		EXPECT_EQ(1, entry.user_data);
		EXPECT_EQ(0, entry.flags);
	}
	MUST(onesided_commit(here.queue));
	drain(here.ring, 1);
	settle(&here);
	EXPECT_TRUE(is_all(there.memory, SMALL, 1));
	EXPECT_TRUE(is_all(there.memory + SMALL, SMALL, 0));
}

TEST_F(pair, a_cancel_tells_how_the_operation_will_end)
{
	for (size_t i = 0; i < scaled(100); i++) {
		struct onesided_entry entry;
		int result;

		memset(there.memory, 1, LARGE);
		post(&here, tagged(get_op(&here, 0, 0, i % 2 ? SMALL : LARGE), i));
		result = onesided_cancel(here.queue, i);
		ASSERT_TRUE(!result || result == -EALREADY || result == -ENOENT);
		entry = expect(here.ring, ONESIDED_OP_GET, result ? 0 : -ECANCELED);
		ASSERT_EQ(i, entry.user_data);
		memset(here.memory, 0, LARGE);
		settle(&here);
		ASSERT_TRUE(is_all(here.memory, LARGE, 0));
	}
}

/* Leaves a notification that waits at the sender, its data delivered. */
static void hold_notification(void)
{
	node_open(&here);
	node_open(&there, .no_events = true);
	node_join(&here, &there);
	use_up_credits(&here);
	post(&here, tagged(notifying(put_op(&here, 0, 0, LARGE), 999), 7));
	settle(&here);
}

static bool ends_cancelled(void)
{
	struct onesided_entry entry;

	CHECK_EQ(1, onesided_wait(here.ring, &entry, 1, 1, patience_ms()));
	CHECK_EQ(-ECANCELED, entry.status);
	return entry.user_data == 7 && entry.flags == ONESIDED_ENTRY_MAYBE;
}

TEST(a_cancelled_notification_is_never_delivered)
{
	hold_notification();
	post(&here, notifying(put_op(&here, 0, 0, 0), NOTIFY_CREDITS));
	ASSERT_EQ(0, onesided_cancel(here.queue, 7));
	EXPECT_TRUE(ends_cancelled());

	MUST(onesided_ring_create(there.ctx, 16, 16, &there.events));
	for (int i = 0; i <= NOTIFY_CREDITS; i++)
		ASSERT_EQ(i, expect(there.events, ONESIDED_EVENT_PUT, 0).data);
	expect(here.ring, ONESIDED_OP_PUT, 0);
}

TEST(deregistering_cancels_a_held_notification)
{
	hold_notification();
	MUST(onesided_deregister(here.ctx, here.region));
	EXPECT_TRUE(ends_cancelled());
}

TEST(closing_a_queue_cancels_a_held_notification)
{
	hold_notification();
	onesided_queue_destroy(here.queue);
	EXPECT_TRUE(ends_cancelled());
}

TEST(a_held_notification_ends_with_its_peer)
{
	hold_notification();
	node_close(&there);
	EXPECT_EQ(ONESIDED_ENTRY_MAYBE, expect(here.ring, ONESIDED_OP_PUT, -ESHUTDOWN).flags);
}

TEST_F(pair, closing_a_queue_ends_all_of_its_work)
{
	struct onesided_cmd_close close = { .size = sizeof(close) };
	struct onesided_entry entries[NODE_DEPTH];
	unsigned int cancelled = 0;

	memset(there.memory, 1, there.size);
	for (int i = 0; i < 8; i++)
		post(&here, get_op(&here, 0, 0, here.size));
	post(&here, deferred_put(0));
	ASSERT_EQ(0, try_ioctl(onesided_queue_fd(here.queue), ONESIDED_IOC_QUEUE_CLOSE, &close));
	memset(here.memory, 0, here.size);
	ASSERT_EQ(9, onesided_dequeue(here.ring, entries, NODE_DEPTH));
	for (int i = 0; i < 9; i++) {
		EXPECT_TRUE(!entries[i].status || entries[i].status == -ECANCELED);
		cancelled += !!entries[i].status;
	}
	EXPECT_GE(cancelled, 1);
	EXPECT_EQ(-EBADFD, try_post(here.queue, deferred_put(0)));
	settle(&there);
	EXPECT_TRUE(is_all(here.memory, here.size, 0));
}

TEST(an_inject_that_cannot_start_outlives_its_queue_only_for_a_while)
{
	node_open(&here, .deadline_ms = short_deadline_ms());
	node_open(&there, .no_events = true);
	node_join(&here, &there);
	use_up_credits(&here);
	post(&here, flagged(notifying(inline_op(&here, "x", 0, 1), 0), ONESIDED_F_INJECT));
	ASSERT_EQ(0, close(onesided_queue_fd(here.queue)));
	expect(here.ring, ONESIDED_OP_PUT, -ECANCELED);
	EXPECT_TRUE(stays_empty(here.events));
}

/* More than a workqueue runs at once, should each of them keep a worker waiting. */
#define LINGERING 300

TEST(lingering_queues_delay_no_other_context)
{
	struct onesided_ring *ring;
	struct onesided_op inject;
	struct node bystander;
	int64_t start;

	node_open(&here, .deadline_ms = LONGEST_DEADLINE_MS);
	node_open(&there, .no_events = true);
	node_open(&bystander);
	node_join(&here, &there);
	node_join(&bystander, &there);
	use_up_credits(&here);
	inject = flagged(notifying(inline_op(&here, "x", 0, 1), 0), ONESIDED_F_INJECT);
	MUST(onesided_ring_create(here.ctx, LINGERING, 0, &ring));
	for (int i = 0; i < LINGERING; i++) {
		struct onesided_queue *queue;

		MUST(onesided_queue_create(ring, 1, 0, &queue));
		MUST(try_post(queue, inject));
		/* The library's way to close a queue would wait for the inject. */
		ASSERT_EQ(0, close(onesided_queue_fd(queue)));
	}
	start = now_ms();
	node_close(&bystander);
	EXPECT_LE(now_ms() - start, short_deadline_ms());

	EXPECT_TRUE(stays_empty(ring));
	node_close(&there);
	for (int i = 0; i < LINGERING; i++)
		expect(ring, ONESIDED_OP_PUT, -ESHUTDOWN);
}

#define THREADS 4

static void in_threads(void *(*function)(void *))
{
	static size_t numbers[THREADS];
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++) {
		numbers[i] = i;
		CHECK(!pthread_create(&threads[i], NULL, function, &numbers[i]));
	}
	for (size_t i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

static void *use_own_queue(void *number)
{
	size_t thread = *(size_t *)number, start = thread * LARGE;
	struct node mine = here;

	MUST(onesided_ring_create(here.ctx, 1, 0, &mine.ring));
	MUST(onesided_queue_create(mine.ring, 1, thread, &mine.queue));
	mine.memory += start;
	for (size_t i = 0; i < scaled(64); i++) {
		mine.region = node_register(&mine, mine.memory, LARGE, 0);
		mine.peer_key = node_key(&there, start, LARGE, READ_WRITE);
		CHECK(round_trip(&mine));
		fill(mine.memory, SMALL, thread);
		CHECK_EQ(thread, run(&mine, put_op(&mine, 0, 0, SMALL), 0).queue_data);
		settle(&mine);
		MUST(onesided_revoke(there.ctx, mine.peer_key));
		MUST(onesided_deregister(here.ctx, mine.region));
	}
	return NULL;
}

TEST_F(pair, threads_with_a_queue_each)
{
	in_threads(use_own_queue);
	for (size_t i = 0; i < THREADS; i++)
		EXPECT_TRUE(is_filled(there.memory + i * LARGE, SMALL, i));
}

static void *use_shared_queue(void *number)
{
	size_t share = NODE_DEPTH / THREADS, first = *(size_t *)number * share;

	for (size_t tag = first; tag < first + share; tag++) {
		post(&here, deferred_put(tag));
		if (tag % 4 == 3)
			MUST(onesided_commit(here.queue));
	}
	return NULL;
}

TEST_F(pair, threads_share_a_queue)
{
	for (size_t round = 0; round < scaled(24); round++) {
		uint64_t seen = 0;

		in_threads(use_shared_queue);
		for (int i = 0; i < NODE_DEPTH; i++)
			seen |= 1ULL << expect(here.ring, ONESIDED_OP_PUT, 0).user_data;
		ASSERT_EQ(UINT64_MAX, seen);
	}
}

TEST_HARNESS_MAIN
