// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full memory=2G kernels=6.1-rxe,latest
/* Two processes of one user send each other far more than the user may pin. */
#include "support/harness.h"
#include "support/message.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 240

#define LENGTH (256 * MIB)

static void exchange(struct node *node, const char *unused)
{
	uint8_t *out = map_private(LENGTH), *in = map_private(LENGTH);
	struct onesided_op ops[] = { send_op(node, 1, out, LENGTH), recv_op(node, 1, in, LENGTH) };
	struct onesided_entry entries[2];
	uint64_t seed = getpid();

	fill(out, LENGTH, seed);
	/* Neither starts before the other is ready. */
	post(node, carrying(inject_op(node, 0, NULL, 0), seed));
	seed = run(node, recv_op(node, 0, NULL, 0), 0).data;
	post_all(node, ops, 2);
	CHECK_EQ(2, onesided_wait(node->ring, entries, 2, 2, -1));
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(0, entries[i].status);
		CHECK_EQ(LENGTH, entries[i].length);
	}
	munmap(out, LENGTH);
	CHECK(is_filled(in, LENGTH, seed));
	run(node, send_op(node, 2, NULL, 0), 0);
	run(node, recv_op(node, 2, NULL, 0), 0);
}

TEST(each_sends_256_mib_under_a_limit_of_8)
{
	struct target target;
	struct node node;

	become_user(8 * MIB);
	target_start(&target);
	node_open(&node);
	target_join(&target, &node);
	target_begin(&target, exchange, NULL);
	exchange(&node, NULL);
	target_kill(&target);
}

TEST_HARNESS_MAIN
