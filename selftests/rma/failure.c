// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw,latest-rxe
/* What a failed put, get or atomic does to the fences, flushes and unlocks behind it. */
#include "support/counting.h"
#include "support/message.h"
#include "support/pair.h"
#include "support/sync.h"

static struct onesided_op bad_put(void)
{
	return put_op(&here, 0, NODE_SIZE, SMALL);
}

static struct onesided_op announcement(void)
{
	return flagged(notifying(put_op(&here, 0, 0, SMALL), 1), ONESIDED_F_FENCE);
}

#define RUN_BATCH(entries, ops) \
	(post_batch(&here, ops, ARRAY_SIZE(ops)), take_batch(&here, entries, ARRAY_SIZE(ops)))

TEST_F(pair, a_failure_is_not_announced)
{
	const struct onesided_op failures[] = { bad_put(), keyed(get_op(&here, 0, 0, LARGE), 7),
						unfetched(add_op(&here, 0, 1)) };
	static const int statuses[] = { -ERANGE, -ENOKEY, -EACCES };

	fill(here.memory, SMALL, 1);
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++) {
		struct onesided_op ops[] = { failures[i], announcement(),
					     put_op(&here, 0, PAGE, SMALL), flush_op(here.peer),
					     flush_op(ONESIDED_PEER_ALL) };
		struct onesided_entry entries[ARRAY_SIZE(ops)];

		RUN_BATCH(entries, ops);
		EXPECT_EQ(statuses[i], entries[0].status);
		EXPECT_EQ(-ECANCELED, entries[1].status);
		EXPECT_EQ(0, entries[1].flags);
		EXPECT_EQ(0, entries[2].status);
		for (int flush = 3; flush < 5; flush++) {
			EXPECT_EQ(statuses[i], entries[flush].status);
			EXPECT_EQ(ONESIDED_ENTRY_EARLIER, entries[flush].flags);
		}
	}
	EXPECT_TRUE(stays_empty(there.events));
	EXPECT_TRUE(is_all(there.memory, SMALL, 0));
	EXPECT_TRUE(is_filled(there.memory + PAGE, SMALL, 1));
}

TEST_F(pair, a_failure_lasts_until_its_entry_is_taken)
{
	post(&here, bad_put());
	EVENTUALLY(ring_is_readable(here.ring));
	post(&here, flagged(announcement(), ONESIDED_F_DEFER));
	expect(here.ring, ONESIDED_OP_PUT, -ERANGE);
	MUST(onesided_commit(here.queue));
	expect(here.ring, ONESIDED_OP_PUT, -ECANCELED);

	run(&here, announcement(), 0);
	settle(&here);
	expect(there.events, ONESIDED_EVENT_PUT, 0);
	EXPECT_TRUE(stays_empty(there.events));
}

TEST_F(pair, a_failure_with_no_entry_lasts_until_a_flush_reports_it)
{
	post(&here, quiet(bad_put(), &here, 0));
	EVENTUALLY(errors_at(&here, 0));
	run(&here, announcement(), -ECANCELED);
	run(&here, announcement(), -ECANCELED);
	run(&here, flush_op(here.peer), -ERANGE);
	settle(&here);
	run(&here, announcement(), 0);
}

TEST_F(pair, an_unlock_reports_it_and_releases)
{
	struct onesided_entry entries[3];
	struct onesided_op ops[3];

	node_allow_all(&there, NULL);
	here.peer_key = there.key;
	ops[0] = lock_op(&here, 0);
	ops[1] = bad_put();
	ops[2] = flagged(unlock_op(&here, 0), ONESIDED_F_FENCE);
	RUN_BATCH(entries, ops);
	EXPECT_EQ(-ERANGE, entries[2].status);
	EXPECT_EQ(ONESIDED_ENTRY_EARLIER, entries[2].flags);
	run(&here, flagged(lock_op(&here, 0), ONESIDED_F_TRY), 0);
}

TEST_F(pair, a_cancelled_count_wakes_its_waiter)
{
	struct onesided_op ops[] = { bad_put(),
				     counted_there(announcement(), counters_key(&there), 0) };
	struct onesided_entry entries[2];

	post(&there, wait_op(&there, 0, 1));
	RUN_BATCH(entries, ops);
	EXPECT_EQ(-ECANCELED, entries[1].status);
	expect(there.ring, ONESIDED_OP_WAIT, -ECANCELED);
	CHECK_COUNTER(&there, 0, 0, 1, -ECANCELED);
}

TEST_F(pair, other_queues_and_peers_are_spared)
{
	const uint32_t failed = here.peer;
	struct node twin = here;

	post(&here, quiet(bad_put(), &here, 0));
	EVENTUALLY(errors_at(&here, 0));
	MUST(onesided_ring_create(twin.ctx, 1, 0, &twin.ring));
	MUST(onesided_queue_create(twin.ring, 1, 0, &twin.queue));
	settle(&twin);
	node_join(&here, &there);
	run(&here, announcement(), 0);
	run(&here, flush_op(failed), -ERANGE);
}

enum kind {
	GOOD,
	BAD,
	WITHDRAWN,
	FENCED,
	FLUSH,
	KINDS
};

static struct onesided_op op_of(enum kind kind)
{
	if (kind == FLUSH)
		return flush_op(here.peer);
	if (kind == BAD)
		return bad_put();
	return flagged(put_op(&here, 0, 0, SMALL), kind == FENCED ? ONESIDED_F_FENCE : 0);
}

/* Each batch is deferred, so that a cancel can hit any place in it. */
TEST_F(pair, random_batches_follow_the_model)
{
	uint64_t seed = random_seed();

	for (size_t round = 0; round < scaled(200); round++) {
		struct onesided_entry entries[8];
		enum kind kinds[8];
		bool failed = false;

		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			kinds[i] = random_below(&seed, KINDS);
			post(&here, tagged(flagged(op_of(kinds[i]), ONESIDED_F_DEFER), i));
		}
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (kinds[i] == WITHDRAWN)
				MUST(onesided_cancel(here.queue, i));
		MUST(onesided_commit(here.queue));
		take_batch(&here, entries, ARRAY_SIZE(entries));
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			failed |= kinds[i] == BAD || kinds[i] == WITHDRAWN;
			ASSERT_EQ(failed && kinds[i] != GOOD, entries[i].status != 0);
		}
	}
}

TEST(a_fence_can_wait_for_messages)
{
	const unsigned int flags = ONESIDED_F_FENCE | ONESIDED_F_ARRIVED;

	node_open(&here);
	node_open(&there);
	MUST(onesided_set_option(there.ctx, ONESIDED_OPT_MAX_ENVELOPES, 1));
	node_join(&here, &there);
	EXPECT_EQ(-EINVAL, try_post(here.queue, flagged(flush_op(here.peer), ONESIDED_F_ARRIVED)));
	run(&here, flagged(send_op(&here, 1, NULL, 0), ONESIDED_F_ARRIVED), 0);
	run(&there, probe_op(&there, 1), 0);
	post(&here, inject_op(&here, 2, NULL, 0));
	post(&here, flagged(put_op(&here, 0, 0, SMALL), flags));
	EXPECT_TRUE(stays_empty(here.ring));
	run(&there, recv_op(&there, 1, NULL, 0), 0);
	expect(here.ring, ONESIDED_OP_PUT, 0);
	run(&there, probe_op(&there, 2), 0);
}

TEST_HARNESS_MAIN
