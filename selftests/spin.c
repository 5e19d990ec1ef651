// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: icount kernels=latest rdma=rxe
/*
 * A waiter that spins gives its CPU to the workers that it waits for. This guest
 * has one CPU, and its clock counts instructions, so the host's load is no matter.
 */
#include <x86intrin.h>

#include "support/harness.h"
#include "support/node.h"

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
	return slow;
}

TEST(a_waiter_does_not_keep_the_driver_off_its_cpu)
{
	struct node near, far;

	node_open(&near);
	node_open(&far);
	node_join(&near, &far);
	/* A few also map a window, or meet the kernel's own housekeeping. */
	EXPECT_GT(ROUNDS / 50, slow_gets(&near));
}

TEST_HARNESS_MAIN
