// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=latest-rxe,debug-rxe
/* A peer cannot keep a key that is revoked, or what it was waiting for through that key. */
#include <pthread.h>
#include <stdatomic.h>

#include "support/rogue_fixture.h"

static unsigned int replies_due;

static bool node_is_starved(void)
{
	return (uint16_t)(rogue.received - rogue.credited) >= OS_WIRE_FRAMES - 1;
}

/* Keeps more replies waiting at the node than its credits can carry. */
static void ask_for_more(void)
{
	const struct forged get = { GET(READ_ONLY, 0, GET_MAX) };

	for (; replies_due - rogue.count[OS_RECORD_REPLY] < 4; replies_due++)
		rogue_send(&rogue, &get.record, get.length);
}

static void starve_and_give_up_key(void)
{
	const struct forged recalled = { BARE(RECALLED, 8, BOTH, 8) };

	rogue.withholds_credits = true;
	replies_due = rogue.count[OS_RECORD_REPLY];
	EVENTUALLY((rogue_poll(&rogue), ask_for_more(), node_is_starved()));
	rogue_send(&rogue, &recalled.record, recalled.length);
}

/* Just enough that the node never finds its credits overdue. */
static void trickle(void)
{
	beat();
	ask_for_more();
	rogue.credited += node_is_starved();
}

/* Answers when most of the time has gone, in the hope of a fresh clock. */
static void answer_late(void)
{
	static int64_t first;
	static bool answered;

	first = first ?: now_ms();
	if (answered) {
		trickle();
	} else if (now_ms() - first < DEADLINE_MS * 6 / 10) {
		beat();
	} else {
		starve_and_give_up_key();
		answered = true;
	}
}

ROGUE_FIXTURE(recall, admit_rogue())

FIXTURE_VARIANT(recall)
{
	void (*before)(void);
	void (*meanwhile)(void);
};

/* clang-format off */
FIXTURE_VARIANT_ADD(recall, ignored) { beat, beat };
FIXTURE_VARIANT_ADD(recall, answered_without_credits) { starve_and_give_up_key, beat };
FIXTURE_VARIANT_ADD(recall, answered_with_few_credits) { starve_and_give_up_key, trickle };
FIXTURE_VARIANT_ADD(recall, answered_late) { beat, answer_late };
/* clang-format on */

static atomic_bool revoked;

static void *revoke_key(void *unused)
{
	MUST(onesided_revoke(node.ctx, keys[BOTH]));
	revoked = true;
	return NULL;
}

TEST_F(recall, does_not_hold_up_a_revoke)
{
	const struct window window = rogue_map(&rogue, BOTH, keys[BOTH]);
	pthread_t thread;
	int64_t start;

	variant->before();
	start = now_ms();
	ASSERT_EQ(0, pthread_create(&thread, NULL, revoke_key, NULL));
	while (!revoked) {
		CHECK(now_ms() - start <= DEADLINE_MS);
		variant->meanwhile();
	}
	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, window, 0, 8);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	check_dropped(-ETIMEDOUT);
}

ROGUE_FIXTURE(admitted, admit_rogue())

static void revoke_with_its_consent(void)
{
	const struct os_record_key *recall;
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, revoke_key, NULL));
	recall = rogue_await(&rogue, OS_RECORD_RECALL, 1);
	CHECK_EQ(keys[BOTH], recall->key);
	FORGE(BARE(RECALLED, 8, BOTH, 8));
	CHECK(!pthread_join(thread, NULL));
}

TEST_F(admitted, uses_a_key_that_it_gave_back)
{
	struct forged again = { { .key = { HEAD(RESOLVE, 16, BOTH), keys[BOTH] } }, 16 };
	const struct os_record *reply;

	revoke_with_its_consent();
	forge(again);
	reply = rogue_await(&rogue, OS_RECORD_REPLY, EMPTY + 1);
	EXPECT_EQ(OS_WIRE_NO_KEY, reply->status);
	FORGE(PUT(BOTH, 0));
	check_dropped(-EPROTO);
}

/* The honest peer holds the lock through a key of its own, with the id 0. */
static void wait_behind_the_honest_peer(void)
{
	honest.peer_key = node_key(&node, KEY_START, KEY_SIZE, ONESIDED_LOCK);
	run(&honest, lock_op(&honest, 0), 0);
	FORGE({ .locks = { { HEAD(LOCK, 24, BOTH), 0, 1 } } }, 24);
	rogue_flush(&rogue);
}

static void check_line_is_empty(void)
{
	run(&honest, unlock_op(&honest, 0), 0);
	run(&honest, flagged(lock_op(&honest, 0), ONESIDED_F_TRY), 0);
	rogue_flush(&rogue);
	CHECK_EQ(0, rogue.count[OS_RECORD_LOCK_REPLY]);
}

TEST_F(admitted, releases_the_lock_of_another_peer)
{
	wait_behind_the_honest_peer();
	FORGE(FLAGGED(RELEASE, OS_RELEASE_DIED, 8, 0));
	rogue_flush(&rogue);
	rogue_flush(&rogue);
	EXPECT_EQ(0, rogue.count[OS_RECORD_LOCK_REPLY]);
	run(&honest, unlock_op(&honest, 0), 0);
	rogue_await(&rogue, OS_RECORD_LOCK_REPLY, 1);
}

TEST_F(admitted, stays_in_a_locks_line_after_a_recall)
{
	wait_behind_the_honest_peer();
	revoke_with_its_consent();
	check_line_is_empty();
}

/* Then no recall reaches it. */
TEST_F(admitted, stays_in_a_locks_line_and_reuses_the_slot)
{
	wait_behind_the_honest_peer();
	rogue_resolve(&rogue, BOTH, keys[READ_ONLY]);
	MUST(onesided_revoke(node.ctx, keys[BOTH]));
	check_line_is_empty();
}

TEST_HARNESS_MAIN
