// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* Wake-ups by poll, epoll, eventfd and a blocking wait: none lost, none false. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include "support/pair.h"

static bool readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) == 1 && wanted.revents == POLLIN;
}

static int wait_for(struct onesided_ring *ring, unsigned int entries, int timeout_ms)
{
	struct onesided_cmd_wait wait = {
		.size = sizeof(wait),
		.entries = entries,
		.deadline_ns = (now_ms() + timeout_ms) * 1000000,
	};

	return try_ioctl(onesided_ring_fd(ring), ONESIDED_IOC_RING_WAIT, &wait);
}

static bool sleep_in_wait(struct onesided_ring *ring, int timeout_ms)
{
	int64_t start = now_ms();

	return !wait_for(ring, 1, timeout_ms) && now_ms() - start < timeout_ms;
}

static bool sleep_in_poll(struct onesided_ring *ring, int timeout_ms)
{
	int64_t start = now_ms();

	/* When it times out, poll looks once more, which would hide a loss. */
	return readable(onesided_ring_fd(ring), timeout_ms) && now_ms() - start < timeout_ms;
}

/* Edge-triggered, since that depends on every single wake-up. */
static bool sleep_in_epoll(struct onesided_ring *ring, int timeout_ms)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	static int epoll = -1;

	if (epoll < 0) {
		epoll = epoll_create1(0);
		CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, onesided_ring_fd(ring), &event));
	}
	return epoll_wait(epoll, &event, 1, timeout_ms) == 1;
}

static bool sleep_on_eventfd(struct onesided_ring *ring, int timeout_ms)
{
	static int fd = -1;
	static bool armed;
	eventfd_t count;

	if (fd < 0)
		fd = eventfd(0, 0);
	if (!armed)
		MUST(onesided_ring_arm(ring, fd, 0));
	armed = !readable(fd, timeout_ms);
	if (armed)
		return false;
	CHECK(!eventfd_read(fd, &count));
	CHECK_EQ(1, count);
	return true;
}

FIXTURE(sleeper){};

FIXTURE_VARIANT(sleeper)
{
	bool (*woken)(struct onesided_ring *ring, int timeout_ms);
};

/* clang-format off */
FIXTURE_VARIANT_ADD(sleeper, wait) { sleep_in_wait };
FIXTURE_VARIANT_ADD(sleeper, poll) { sleep_in_poll };
FIXTURE_VARIANT_ADD(sleeper, epoll) { sleep_in_epoll };
FIXTURE_VARIANT_ADD(sleeper, eventfd) { sleep_on_eventfd };
/* clang-format on */

FIXTURE_SETUP(sleeper)
{
	pair_setup(_metadata, NULL, NULL);
	/* A waiter that spins is never asleep when its entry comes. */
	MUST(onesided_set_option(there.ctx, ONESIDED_OPT_SPIN_US, 0));
}

FIXTURE_TEARDOWN(sleeper)
{
	pair_teardown(_metadata, NULL, NULL);
}

TEST_F(sleeper, is_woken_by_an_earlier_entry_but_not_a_taken_one)
{
	post(&here, put_op(&here, 0, 0, 8));
	ASSERT_EQ(0, wait_for(here.ring, 1, patience_ms()));
	EXPECT_TRUE(variant->woken(here.ring, patience_ms()));
	drain(here.ring, 1);
	EXPECT_FALSE(variant->woken(here.ring, QUIET_MS));
}

TEST_F(sleeper, sleeps_through_quiet_entries)
{
	struct onesided_op op = get_op(&here, 0, 0, 8);
	struct onesided_entry entries[4];

	post(&here, flagged(op, ONESIDED_F_NO_WAKE));
	EVENTUALLY(onesided_dequeue(here.ring, entries, 4) == 1);
	post(&here, flagged(op, ONESIDED_F_NO_WAKE));
	EXPECT_FALSE(variant->woken(here.ring, QUIET_MS));
	post(&here, flagged(op, ONESIDED_F_FENCE));
	EXPECT_TRUE(variant->woken(here.ring, patience_ms()));
	EXPECT_EQ(2, onesided_dequeue(here.ring, entries, 4));
}

#define RALLY scaled(400)

static void *serve_rally(void *seed)
{
	for (size_t i = 0; i < RALLY; i++) {
		/* Sweeps the entry's arrival across the sleeper's last look. */
		for (volatile int spin = (int)random_below(seed, 20000); spin; spin--)
			;
		run(&here, notifying(put_op(&here, 0, 0, 0), i), 0);
		expect(here.events, ONESIDED_EVENT_PUT, 0);
	}
	return NULL;
}

/* Only one entry is ever on its way, so no later one can make up for a loss. */
TEST_F(sleeper, misses_no_wake_up)
{
	struct onesided_op reply =
		flagged(notifying(inline_op(&there, NULL, 0, 0), 0), ONESIDED_F_INJECT);
	uint64_t seed = random_seed();
	struct onesided_entry event;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, serve_rally, &seed));
	for (size_t i = 0; i < RALLY; i++) {
		while (!MUST(onesided_dequeue(there.events, &event, 1)))
			CHECK(variant->woken(there.events, patience_ms()));
		CHECK_EQ(i, event.data);
		post(&there, reply);
	}
	EXPECT_EQ(0, pthread_join(thread, NULL));
}

#define PILE 40

static void post_pile(struct onesided_op op)
{
	struct onesided_entry entries[PILE];

	for (int i = 0; i < PILE; i++)
		post(&here, op);
	for (int left = PILE; left;) {
		int taken = MUST(onesided_dequeue(here.ring, entries, PILE));

		for (int i = 0; i < taken; i++)
			CHECK_EQ(0, entries[i].status);
		left -= taken;
		if (!taken)
			CHECK(sleep_in_epoll(here.ring, patience_ms()));
	}
}

/* With the longest deadline, no tick comes to find what an interrupt left behind. */
TEST(completions_that_pile_up_all_reach_epoll)
{
	node_open(&here, .deadline_ms = LONGEST_DEADLINE_MS);
	node_open(&there, .deadline_ms = LONGEST_DEADLINE_MS);
	node_join(&here, &there);
	ASSERT_TRUE(round_trip(&here));
	for (size_t length = SMALL; length <= LARGE; length *= 8) {
		post_pile(put_op(&here, 0, 0, length));
		post_pile(get_op(&here, 0, 0, length));
	}
	EXPECT_TRUE(stays_empty(here.ring));
}

TEST_F(pair, an_arm_fires_once)
{
	int fd = eventfd(0, EFD_NONBLOCK);
	eventfd_t count;

	ASSERT_EQ(0, onesided_ring_arm(here.ring, fd, 0));
	EXPECT_EQ(-EALREADY, onesided_ring_arm(here.ring, fd, 0));
	post(&here, put_op(&here, 0, 0, 8));
	EXPECT_TRUE(readable(fd, patience_ms()));
	drain(here.ring, 1);
	settle(&here);
	ASSERT_EQ(0, eventfd_read(fd, &count));
	EXPECT_EQ(1, count);
	EXPECT_EQ(0, onesided_ring_arm(here.ring, fd, 0));
}

TEST_F(pair, an_arm_can_reset_its_eventfd)
{
	int fd = eventfd(5, EFD_NONBLOCK);

	ASSERT_EQ(0, onesided_ring_arm(here.ring, fd, ONESIDED_ARM_RESET));
	EXPECT_FALSE(readable(fd, 0));
}

TEST_F(pair, an_arm_survives_a_resize)
{
	int fd = eventfd(0, 0);

	MUST(onesided_ring_arm(here.ring, fd, 0));
	MUST(onesided_ring_resize(here.ring, 4 * NODE_DEPTH, 0));
	post(&here, put_op(&here, 0, 0, 8));
	EXPECT_TRUE(readable(fd, patience_ms()));
}

TEST_F(pair, a_wait_counts_entries_until_its_deadline)
{
	int64_t start;

	EXPECT_EQ(0, wait_for(here.ring, 0, patience_ms()));
	EXPECT_EQ(-ETIME, wait_for(here.ring, 1, -1000));
	post(&here, flagged(put_op(&here, 0, 0, 8), ONESIDED_F_NO_WAKE));
	post(&here, put_op(&here, 0, 8, 8));
	EXPECT_EQ(0, wait_for(here.ring, 2, patience_ms()));
	start = now_ms();
	EXPECT_EQ(-ETIME, wait_for(here.ring, 3, 100));
	EXPECT_GE(now_ms() - start, 100);
}

TEST_F(pair, a_submission_can_wait)
{
	struct onesided_op ops[] = { get_op(&here, 0, 0, LARGE), get_op(&here, LARGE, 0, LARGE) };
	struct onesided_entry entries[4];

	ASSERT_EQ(2, onesided_submit_and_wait(here.queue, ops, 2, 2, -1));
	EXPECT_EQ(2, onesided_dequeue(here.ring, entries, 4));
	EXPECT_EQ(1, onesided_submit_and_wait(here.queue, ops, 1, 2, QUIET_MS));
	EXPECT_EQ(-ETIME, onesided_submit_and_wait(here.queue, NULL, 0, 2, QUIET_MS));
}

static void on_alarm(int signal)
{
}

TEST_F(pair, a_signal_ends_a_wait)
{
	struct itimerval often = { { 0, 50000 }, { 0, 50000 } }, never = {};
	struct sigaction action = { .sa_handler = on_alarm };

	ASSERT_EQ(0, sigaction(SIGALRM, &action, NULL));
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
	EXPECT_EQ(-EINTR, wait_for(here.ring, 1, patience_ms()));
	setitimer(ITIMER_REAL, &never, NULL);
}

static void *wait_until_closed(void *ring)
{
	CHECK_EQ(-EBADFD, wait_for(ring, 1, patience_ms()));
	return NULL;
}

TEST_F(pair, closing_the_context_ends_a_wait)
{
	struct onesided_cmd_close close = { .size = sizeof(close) };
	struct pollfd hangup = { .fd = onesided_ring_fd(here.ring) };
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, wait_until_closed, here.ring));
	/* Either order is right, but a sleeping waiter is the harder case. */
	usleep(QUIET_MS * 1000);
	EXPECT_EQ(0, try_ioctl(onesided_fd(here.ctx), ONESIDED_IOC_CLOSE, &close));
	EXPECT_EQ(0, pthread_join(thread, NULL));
	ASSERT_EQ(1, poll(&hangup, 1, 0));
	EXPECT_EQ(POLLHUP, hangup.revents);
}

TEST_HARNESS_MAIN
