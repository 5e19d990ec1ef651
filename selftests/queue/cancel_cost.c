// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: icount kernels=latest rdma=rxe
/*
 * Cancelling and deregistering cost no more beside many other operations. This guest's
 * clock counts instructions, so the host's load is no matter.
 */
#include <x86intrin.h>

#include "support/harness.h"
#include "support/message.h"

#define MANY 64000
#define ROUNDS 21

static struct node node;

static int compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The median for one receive that is cancelled, and one whose region is deregistered. */
static uint64_t cost(void)
{
	uint64_t costs[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		struct onesided_op op = from_any(recv_op(&node, 1, NULL, 8));
		uint64_t start;

		op.region = node_register(&node, node.memory, PAGE, 0);
		post(&node, op);
		post(&node, tagged(from_any(recv_op(&node, 1, NULL, 0)), MANY));
		start = __rdtsc();
		MUST(onesided_cancel(node.queue, MANY));
		MUST(onesided_deregister(node.ctx, op.region));
		costs[i] = __rdtsc() - start;
		for (int ended = 0; ended < 2; ended++)
			expect(node.ring, ONESIDED_OP_RECV, -ECANCELED);
	}
	qsort(costs, ROUNDS, sizeof(*costs), compare);
	printf("# %ju instructions\n", (uintmax_t)costs[ROUNDS / 2]);
	return costs[ROUNDS / 2];
}

TEST(the_cost_follows_the_operations_concerned)
{
	uint64_t alone;

	node_open(&node, .depth = MANY + 2);
	alone = cost();
	for (int i = 0; i < MANY; i++)
		post(&node,
		     tagged(in_region(from_any(recv_op(&node, 2, node.memory, 8)), &node), i));
	EXPECT_LT(cost(), 3 * alone);

	/* Each is found by either of its names. */
	for (int i = 0; i < MANY; i += 1000) {
		MUST(onesided_cancel(node.queue, i));
		EXPECT_EQ(i, expect(node.ring, ONESIDED_OP_RECV, -ECANCELED).user_data);
		EXPECT_EQ(-ENOENT, onesided_cancel(node.queue, i));
	}
	MUST(onesided_deregister(node.ctx, node.region));
	for (int i = 0; i < MANY - MANY / 1000; i++)
		expect(node.ring, ONESIDED_OP_RECV, -ECANCELED);
	EXPECT_LT(cost(), 3 * alone);
}

TEST_HARNESS_MAIN
