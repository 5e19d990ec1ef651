// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: icount kernels=latest rdma=rxe
/*
 * A waiter that spins gives its CPU to the workers that it waits for. This guest
 * has one CPU, and its clock counts instructions, so the host's load is no matter.
 */
#include <sched.h>
#include <signal.h>
#include <x86intrin.h>

#include "support/pair.h"
#include "support/target.h"

#define ROUNDS 500
/* A get takes a fifth of this, in instructions. One that takes more has spun in vain. */
#define DEFAULT_SPIN_NS 200000

static unsigned int slow_gets(struct node *node)
{
	unsigned int slow = 0;

	for (int i = 0; i < ROUNDS; i++) {
		const uint64_t start = __rdtsc();

		run(node, get_op(node, 0, 0, SMALL), 0);
		slow += __rdtsc() - start > DEFAULT_SPIN_NS;
	}
	printf("# %u of %d gets were slow\n", slow, ROUNDS);
	return slow;
}

TEST_F(pair, a_waiter_does_not_keep_the_driver_off_its_cpu)
{
	/* A few also map a window, or meet the kernel's own housekeeping. */
	EXPECT_GT(ROUNDS / 50, slow_gets(&here));
}

TEST_F(pair, nor_does_a_real_time_one)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &lowest));
	EXPECT_GT(ROUNDS / 50, slow_gets(&here));
}

/* The other task's fair share makes some gets slow, but not each by a slice. */
TEST_F(pair, a_waiter_loses_no_slice_to_a_task_that_computes)
{
	const pid_t busy = fork_child();

	while (!busy)
		;
	EXPECT_GT(ROUNDS / 5, slow_gets(&here));
	ASSERT_EQ(0, kill(busy, SIGKILL));
	EXPECT_EQ(-SIGKILL, reap(busy));
}

TEST_HARNESS_MAIN
