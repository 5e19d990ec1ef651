// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Sleeping on a counter with onesided_counter_wait(). */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "support/channels.h"
#include "support/last_error.h"

/* The counter is the first 16 bytes of the receiver's memory. */
static int counter_wait(uint64_t value, uint32_t errors, int timeout_ms)
{
	const struct onesided_counter_ref counter = { to.node.region, 0 };

	return onesided_counter_wait(to.node.ctx, counter, value, errors, to.node.peer, timeout_ms);
}

static void count(unsigned int flags)
{
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_PUT,
		.flags = flags,
		.peer = from.node.peer,
		.target_counter_key = node_key(&to.node, 0, 16, ONESIDED_COUNT),
	};

	run(&from.node, op, 0);
}

static void *sleep_on_counter(void *value)
{
	MUST(counter_wait(*(const uint64_t *)value, 0, patience_ms()));
	CHECK(onesided_counter_value((void *)to.node.memory) >= *(const uint64_t *)value);
	return NULL;
}

TEST_F(ends, threads_sleep_on_one_counter)
{
	uint64_t values[] = { 1, 2, 2, 4 };
	pthread_t threads[ARRAY_SIZE(values)];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		CHECK(!pthread_create(&threads[i], NULL, sleep_on_counter, &values[i]));
	pause_briefly();
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		count(0);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		CHECK(!pthread_join(threads[i], NULL));
}

static void on_alarm(int number)
{
}

TEST_F(ends, counter_wait_says_what_ended_it)
{
	const struct itimerval often = { { 0, 10000 }, { 0, 10000 } };
	const struct onesided_counter *counter = (void *)to.node.memory;

	join(slots(PAGE, SMALL, 1), PUT);
	REFUSED(ETIME, counter_wait(1, 0, 1), "*in time*");
	signal(SIGALRM, on_alarm);
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	REFUSED(EINTR, counter_wait(1, 0, -1), "*signal*");
	CHECK_EQ(-ETIME, onesided_channel_wait(rx, 1, QUIET_MS));
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));

	count(0);
	CHECK_EQ(0, onesided_counter_status(counter));
	count(ONESIDED_F_POISON);
	REFUSED(EPIPE, counter_wait(2, 0, patience_ms()), "*poisoned*");
	CHECK(onesided_counter_errors(counter) == 1 && onesided_counter_status(counter) == -EPIPE);
	CHECK_EQ(0, counter_wait(1, 0, 0));
	CHECK_EQ(-ETIME, counter_wait(2, 1, 0));
	close_end(&from);
	CHECK_EQ(-ESHUTDOWN, counter_wait(2, 1, patience_ms()));
}

TEST_HARNESS_MAIN
