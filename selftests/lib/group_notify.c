// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=latest rdma=none
/* A group's notifications, while their target does not take them. */
#include "support/members.h"

/* From docs/guides/groups.md. */
#define UNTAKEN_MAX 65536
/* The target's ring and its module hold this many, and then a window holds some more. */
#define HELD (256 + NOTIFY_CREDITS + 64)

static int notify(uint64_t number)
{
	const struct onesided_op op = notifying(word_put(0, &number), number);

	return onesided_window_submit(window, 0, &op, NULL);
}

static void take(uint64_t from, uint64_t to)
{
	struct onesided_entry entry;

	for (; from < to; from++) {
		CHECK_EQ(1, onesided_group_notification(group, &entry, patience_ms()));
		CHECK_EQ(from, entry.data);
	}
}

static void flush_while_target_computes(void)
{
	join();
	MUST(onesided_group_barrier(group));
	if (rank) {
		EVENTUALLY(board[1]);
		MUST(onesided_window_lock(window, 0, 0, -1, NULL));
		for (uint64_t i = 0; i < HELD; i++)
			MUST(notify(i));
		MUST(onesided_window_flush_local(window, 0));
		MUST(onesided_window_flush(window, 0));
		MUST(onesided_window_unlock(window, 0, 0));
		board[0] = 1;
	} else {
		board[1] = 1;
		EVENTUALLY(board[0]);
		take(0, HELD);
	}
	leave();
}

TEST(a_flush_does_not_wait_for_them)
{
	run_members(2, flush_while_target_computes, -1);
}

static void outrun_target(void)
{
	uint64_t sent = 0;
	int ret = 0;

	join();
	MUST(onesided_window_fence(window));
	while (rank && sent <= UNTAKEN_MAX && !(ret = notify(sent)))
		sent++;
	CHECK_EQ(rank ? -EAGAIN : 0, ret);
	MUST(onesided_window_fence(window));
	if (rank) {
		CHECK_EQ(UNTAKEN_MAX, sent);
		EVENTUALLY(notify(sent) != -EAGAIN);
	} else {
		take(0, UNTAKEN_MAX + 1);
	}
	MUST(onesided_window_fence(window));
	leave();
}

TEST(they_are_bounded_and_no_collective_call_waits_behind_them)
{
	run_members(2, outrun_target, -1);
}

static void announce_after_failure(void)
{
	const uint64_t one = 1;
	const struct onesided_op op = flagged(notifying(word_put(0, &one), 1), ONESIDED_F_FENCE);
	struct onesided_entry entry;

	join();
	MUST(onesided_window_fence(window));
	if (rank) {
		MUST(put_word(0, WORDS, 0));
		/* More than a window holds, so that it takes the failed entry. */
		for (int i = 0; i < 1000; i++)
			MUST(put_word(0, 1, 0));
		MUST(onesided_window_submit(window, 0, &op, NULL));
		CHECK_EQ(-ERANGE, onesided_window_flush(window, 0));
		MUST(onesided_window_flush(window, 0));
		MUST(notify(2));
	} else {
		CHECK_EQ(1, onesided_group_notification(group, &entry, patience_ms()));
		CHECK_EQ(2, entry.data);
	}
	MUST(onesided_window_fence(window));
	leave();
}

TEST(a_failure_that_no_flush_has_reported_is_not_announced)
{
	run_members(2, announce_after_failure, -1);
}

TEST_HARNESS_MAIN
