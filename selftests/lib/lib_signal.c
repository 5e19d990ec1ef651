// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=latest rdma=none
/* A signal handler ends a blocking call, unless it has SA_RESTART. */
#include <sys/time.h>

#include "support/members.h"
#include "support/message.h"

static struct node a, b;
static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals++;
}

static void keep_signalling(int flags)
{
	const struct timeval often = { .tv_usec = 5000 };

	CHECK(!sigaction(SIGALRM,
			 &(struct sigaction){ .sa_handler = count_signal, .sa_flags = flags },
			 NULL));
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ often, often }, NULL));
}

static void join_nodes(void)
{
	node_open(&a);
	node_open(&b);
	node_join(&a, &b);
}

TEST(a_send_that_has_no_receive_is_withdrawn)
{
	join_nodes();
	keep_signalling(SA_RESTART);
	EXPECT_EQ(-ETIME, onesided_send(a.ctx, a.peer, 1, a.memory, PULLED, QUIET_MS));
	EXPECT_GT(signals, 0);
	keep_signalling(0);
	REFUSED(EINTR, onesided_send(a.ctx, a.peer, 1, a.memory, PULLED, patience_ms()),
		"*signal*");
	run(&b, probe_op(&b, 1), -ENOMSG);
}

TEST(a_send_that_has_one_goes_on)
{
	const size_t length = 64 * MIB;
	uint8_t *out = map_private(length), *in = map_private(length);

	join_nodes();
	fill(out + length - PAGE, PAGE, 1);
	post(&b, recv_op(&b, 1, in, length));
	run(&a, lookup_op(&a, NODE_NAME), 0);
	keep_signalling(0);
	EXPECT_EQ(0, onesided_send(a.ctx, a.peer, 1, out, length, patience_ms()));
	EXPECT_GT(signals, 0);
	expect(b.ring, ONESIDED_OP_RECV, 0);
	EXPECT_TRUE(is_filled(in + length - PAGE, PAGE, 1));
}

TEST(a_channels_wait)
{
	struct onesided_channel_handle handle;
	struct onesided_channel_set *set;
	struct onesided_channel *channel;

	join_nodes();
	MUST(onesided_channel_set_create(a.ctx, &set));
	MUST(onesided_channel_create(set, a.peer,
				     &(struct onesided_channel_buffer){ a.region, .length = PAGE },
				     0, &handle, &channel));
	keep_signalling(SA_RESTART);
	EXPECT_EQ(-ETIME, onesided_channel_wait(channel, 0, QUIET_MS));
	keep_signalling(0);
	REFUSED(EINTR, onesided_channel_wait(channel, 0, patience_ms()), "*signal*");
	onesided_channel_set_destroy(set);
}

static void interrupted_calls(void)
{
	const unsigned int other = 0;
	struct onesided_entry entry;

	MUST(onesided_window_lock(window, 1, 0, 0, NULL));
	MUST(onesided_window_unlock(window, 1, 0));
	keep_signalling(SA_RESTART);
	CHECK_EQ(-ETIME, onesided_group_notification(group, &entry, QUIET_MS));
	keep_signalling(0);
	CHECK_EQ(-EINTR, onesided_group_notification(group, &entry, -1));
	CHECK_EQ(-EINTR, onesided_window_start(window, &other, 1));
	CHECK_EQ(-EINTR, onesided_window_lock(window, 0, 0, -1, NULL));
	CHECK_EQ(-EINTR, onesided_window_lock_all(window));
	CHECK_EQ(-EINTR, onesided_window_fence(window));
	CHECK_EQ(-EINTR, onesided_window_fence(window));
	keep_signalling(SA_RESTART);
}

/* The fence that is called three times counts once, or the barrier would not hold. */
static void wait_for_rank_0(void)
{
	join();
	if (!rank)
		MUST(onesided_window_lock(window, 0, 0, -1, NULL));
	MUST(onesided_group_barrier(group));
	if (rank) {
		interrupted_calls();
		board[0] = 1;
	} else {
		EVENTUALLY(board[0]);
		MUST(onesided_window_unlock(window, 0, 0));
	}
	MUST(onesided_window_fence(window));
	board[1]++;
	MUST(onesided_group_barrier(group));
	CHECK_EQ(2, board[1]);
	leave();
}

TEST(a_groups_waits)
{
	run_members(2, wait_for_rank_0, -1);
}

/* Rank 0 takes no notifications yet, so rank 1's fence is interrupted before its barrier. */
static void go_on_without_repeating_the_fence(void)
{
	const uint64_t zero = 0;
	const struct onesided_op op = notifying(word_put(0, &zero), 0);

	join();
	MUST(onesided_window_fence(window));
	if (rank) {
		keep_signalling(0);
		/* Until the target accepts no more, and each call blocks. */
		for (int interrupted = 0; interrupted < 20;)
			interrupted = onesided_window_submit(window, 0, &op, NULL) == -EINTR ?
					      interrupted + 1 :
					      0;
		CHECK_EQ(-EINTR, onesided_window_fence(window));
		keep_signalling(SA_RESTART);
		board[0] = 1;
	} else {
		EVENTUALLY(board[0]);
		MUST(onesided_window_fence(window));
		board[1] = 1;
	}
	MUST(onesided_group_barrier(group));
	CHECK_EQ(1, board[1]);
	leave();
}

TEST(the_next_collective_call_finishes_an_interrupted_fence)
{
	run_members(2, go_on_without_repeating_the_fence, -1);
}

TEST_HARNESS_MAIN
