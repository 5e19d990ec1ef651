// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full memory=7G kernels=6.1-rxe,latest timeout=1200
/* Sizes past 4 GiB, and counts that take too long to reach in every run. */
#include "support/harness.h"
#include "support/message.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

#define HUGE (5120 * MIB)
/* Not a divisor of 4 GiB, so an offset that wraps there shows. */
#define PERIOD (40 * MIB)
#define MOST (1U << 20)

static struct node here, there;

TEST(five_gib_in_one_put)
{
	size_t far = HUGE - PERIOD - 12345;
	struct onesided_entry entry;

	node_open(&here, .size = HUGE, .memory = map_repeating(HUGE, PERIOD));
	fill(here.memory, PERIOD, 1);
	node_open(&there, .size = HUGE + PAGE);
	node_join(&here, &there);
	post(&here, notifying(put_op(&here, 0, 1, HUGE), 5));
	ASSERT_EQ(1, onesided_wait(here.ring, &entry, 1, 1, -1));
	ASSERT_EQ(0, entry.status);
	EXPECT_EQ(HUGE, entry.length);
	EXPECT_EQ(HUGE, expect(there.events, ONESIDED_EVENT_PUT, 0).length);
	EXPECT_EQ(0, memcmp(here.memory, there.memory + 1, HUGE));
	EXPECT_EQ(0, there.memory[0] | there.memory[HUGE + 1]);

	fill(there.memory + far, LARGE, 2);
	here.peer_key = node_key(&there, far, LARGE, ONESIDED_READ);
	run(&here, get_op(&here, far, 0, LARGE), 0);
	EXPECT_TRUE(is_filled(here.memory + far, LARGE, 2));
}

TEST(a_message_past_four_gib)
{
	size_t laps = 4096 * MIB / PERIOD + 1, body = laps * PERIOD, tail = MIB + 1;
	uint8_t *from = map_repeating(HUGE, PERIOD), *to = map_repeating(HUGE, PERIOD);
	struct onesided_entry entry;

	/* A tail of its own at both ends, which an offset that wraps would miss. */
	for (int i = 0; i < 2; i++)
		ASSERT_NE(MAP_FAILED, mmap((i ? from : to) + body, 2 * MIB, PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	fill(from, PERIOD, 1);
	fill(from + body, 2 * MIB, 2);
	node_open(&here);
	node_open(&there);
	node_join(&here, &there);
	post(&here, send_op(&here, 1, from, body + tail));
	post(&there, recv_op(&there, 1, to, HUGE));
	ASSERT_EQ(1, onesided_wait(there.ring, &entry, 1, 1, -1));
	ASSERT_EQ(0, entry.status);
	EXPECT_EQ(body + tail, entry.length);
	EXPECT_EQ(body + tail, expect(here.ring, ONESIDED_OP_SEND, 0).length);
	EXPECT_TRUE(is_filled(to, PERIOD, 1));
	EXPECT_TRUE(is_filled(to + body, tail, 2));
	EXPECT_EQ(0, to[body + tail]);
}

/* The node has made the first already. */
static void reaches_limit(unsigned long request, void *cmd, const struct onesided_limit *limit,
			  int id)
{
	for (unsigned int i = 1; i < MOST; i++)
		CHECK_EQ(0, try_ioctl(onesided_fd(here.ctx), request, cmd));
	CHECK_EQ(-EDQUOT, try_ioctl(onesided_fd(here.ctx), request, cmd));
	CHECK_EQ(id, limit->id);
	CHECK_EQ(MOST, limit->used);
}

TEST(regions_are_limited)
{
	struct onesided_cmd_register cmd = { .size = sizeof(cmd) };

	node_open(&here);
	reaches_limit(ONESIDED_IOC_REGISTER, &cmd, &cmd.out_limit, ONESIDED_LIMIT_REGIONS);
	EXPECT_EQ(MOST, cmd.out_limit.allowed);
	node_close(&here);
}

TEST(keys_are_limited)
{
	struct onesided_cmd_key_create cmd = { .size = sizeof(cmd), .rights = ONESIDED_READ };

	node_open(&here);
	cmd.region = here.region;
	reaches_limit(ONESIDED_IOC_KEY_CREATE, &cmd, &cmd.out_limit, ONESIDED_LIMIT_KEYS);
	EXPECT_EQ(MOST, cmd.out_limit.allowed);
	node_close(&here);
}

static void fill_a_queue(struct node *node)
{
	static struct onesided_op ops[4096];

	MUST(onesided_ring_create(node->ctx, MOST, 0, &node->ring));
	MUST(onesided_queue_create(node->ring, MOST, 0, &node->queue));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = recv_op(node, i, NULL, 0);
	for (size_t done = 0; done < MOST; done += ARRAY_SIZE(ops))
		CHECK_EQ(ARRAY_SIZE(ops), onesided_submit(node->queue, ops, ARRAY_SIZE(ops)));
}

TEST(operations_are_limited)
{
	struct node first, second;

	node_open(&here);
	first = second = here;
	fill_a_queue(&first);
	fill_a_queue(&second);
	ASSERT_EQ(-EDQUOT, try_post(here.queue, recv_op(&here, 0, NULL, 0)));
	onesided_queue_destroy(first.queue);
	EVENTUALLY(try_post(here.queue, recv_op(&here, 0, NULL, 0)) >= 0);
}

TEST_HARNESS_MAIN
