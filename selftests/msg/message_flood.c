// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Messages that nobody has asked for yet: the caps on them, and what still passes. */
#include <sys/sysinfo.h>

#include "support/harness.h"
#include "support/message.h"

#define CAP 16
#define DEFAULT_ENVELOPES 65536
#define DEFAULT_STORED (4 * MIB)
#define BATCH 1000

static struct node here, there;

static void join_with(enum onesided_option option, uint64_t cap)
{
	node_open(&here);
	node_open(&there);
	MUST(onesided_set_option(there.ctx, option, cap));
	node_join(&here, &there);
	/* Too late for this peer. */
	MUST(onesided_set_option(there.ctx, option, 1000 * cap));
}

static void send_numbered(uint64_t number, size_t length)
{
	struct onesided_op op = send_op(&here, number, here.memory + number, length);

	post(&here, tagged(carrying(op, number), number));
}

static void receive_next(uint64_t number, size_t length)
{
	struct onesided_op op = ignoring(recv_op(&there, 0, there.memory, length), UINT64_MAX);

	CHECK_EQ(number, run(&there, op, 0).data);
	CHECK(!memcmp(here.memory + number, there.memory, length));
}

TEST(past_the_stored_bytes_only_envelopes_travel)
{
	join_with(ONESIDED_OPT_MAX_STORED, 4 * KIB);
	fill(here.memory, PAGE, 1);
	for (int i = 0; i < 8; i++)
		send_numbered(i, KIB);
	for (int i = 0; i < 4; i++)
		EXPECT_GT(4, expect(here.ring, ONESIDED_OP_SEND, 0).user_data);
	EXPECT_TRUE(stays_empty(here.ring));
	send_numbered(8, SMALL + 1);
	send_numbered(9, SMALL);
	EXPECT_EQ(9, expect(here.ring, ONESIDED_OP_SEND, 0).user_data);

	run(&there, recv_op(&there, 7, there.memory, KIB), 0);
	EXPECT_EQ(0, memcmp(here.memory + 7, there.memory, KIB));
	EXPECT_EQ(7, expect(here.ring, ONESIDED_OP_SEND, 0).user_data);
	for (int i = 0; i < 7; i++)
		receive_next(i, KIB);
	receive_next(8, SMALL + 1);
	receive_next(9, SMALL);
	drain(here.ring, 4);
	/* The room has come back, and the answer to a flush is behind the news of it. */
	settle(&here);
	run(&here, send_op(&here, 0, here.memory, KIB), 0);
	EXPECT_TRUE(stays_empty(there.events));
}

TEST(an_inject_is_kept_with_no_room_for_its_bytes)
{
	join_with(ONESIDED_OPT_MAX_STORED, 0);
	fill(here.memory, KIB, 1);
	post(&here, inject_op(&here, 0, here.memory, KIB));
	memset(here.memory, 0, KIB);
	run(&there, recv_op(&there, 0, there.memory, KIB), 0);
	EXPECT_TRUE(is_filled(there.memory, KIB, 1));
	EXPECT_TRUE(stays_empty(here.ring));
}

static void expect_flood(uint32_t peer)
{
	CHECK_EQ(peer, expect(there.events, ONESIDED_EVENT_FLOOD, 0).peer);
}

TEST(past_the_envelopes_the_sender_is_held)
{
	struct node other, others_view;

	join_with(ONESIDED_OPT_MAX_ENVELOPES, CAP);
	fill(here.memory, PAGE, 1);
	for (int i = 0; i < CAP + 4; i++)
		send_numbered(i, 8);
	drain(here.ring, CAP);
	expect_flood(there.peer);
	EXPECT_TRUE(stays_empty(here.ring));
	run(&there, probe_op(&there, CAP), -ENOMSG);

	ASSERT_EQ(0, onesided_cancel(here.queue, CAP + 3));
	EXPECT_EQ(0, expect(here.ring, ONESIDED_OP_SEND, -ECANCELED).flags);
	run(&here, put_op(&here, 0, LARGE, LARGE), 0);
	settle(&here);
	run(&here, get_op(&here, LARGE, LARGE, LARGE), 0);
	EXPECT_TRUE(is_filled(here.memory + LARGE, PAGE, 1));
	run(&there, send_op(&there, 0, NULL, 0), 0);
	run(&here, recv_op(&here, 0, NULL, 0), 0);
	others_view = there;
	node_open(&other);
	node_join(&other, &others_view);
	EXPECT_TRUE(message_passes(&other, &others_view, SMALL));
	EXPECT_TRUE(message_passes(&other, &others_view, PULLED));

	/* Each receive lets one more in, which is no new flood. */
	for (int i = 0; i < 3; i++) {
		receive_next(i, 8);
		EXPECT_EQ(CAP + i, expect(here.ring, ONESIDED_OP_SEND, 0).user_data);
	}
	EXPECT_TRUE(stays_empty(there.events));
	for (int i = 3; i < 3 + CAP / 2; i++)
		receive_next(i, 8);
	for (int i = 0; i <= CAP / 2; i++)
		send_numbered(CAP + 3 + i, 8);
	expect_flood(there.peer);
	for (int i = 3 + CAP / 2; i <= CAP + 3 + CAP / 2; i++)
		receive_next(i, 8);
	drain(here.ring, CAP / 2 + 1);
}

TEST(eight_buffers_count_as_one_envelope)
{
	struct onesided_op ops[17];

	join_with(ONESIDED_OPT_MAX_ENVELOPES, 4);
	chain_copies(ops, send_op(&here, 1, here.memory, 1), 17);
	post_all(&here, ops, 17);
	run(&here, send_op(&here, 2, NULL, 0), 0);
	post(&here, send_op(&here, 3, NULL, 0));
	expect_flood(there.peer);
	EXPECT_TRUE(stays_empty(here.ring));
	run(&there, discard_op(run(&there, claim_op(&there, 1), 0).claim), 0);
	run(&there, recv_op(&there, 3, NULL, 0), 0);
}

/* The cap could never be met, and holding it for ever would drop it in all but name. */
TEST(a_message_of_more_envelopes_than_the_cap_passes)
{
	struct onesided_op ops[17];

	join_with(ONESIDED_OPT_MAX_ENVELOPES, 1);
	chain_copies(ops, recv_op(&there, 1, there.memory, 1), 17);
	post_all(&there, ops, 17);
	chain_copies(ops, send_op(&here, 1, here.memory, 1), 17);
	post_all(&here, ops, 17);
	EXPECT_EQ(17, expect(there.ring, ONESIDED_OP_RECV, 0).length);
	drain(here.ring, 17);
}

static int64_t free_bytes(void)
{
	struct sysinfo info;

	CHECK(!sysinfo(&info));
	return (int64_t)info.freeram * info.mem_unit;
}

static void take_all(struct onesided_ring *ring, struct onesided_entry *entries, size_t count)
{
	for (size_t taken = 0; taken < count;)
		taken += MUST(onesided_wait(ring, entries + taken, count - taken, count - taken,
					    patience_ms()));
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(0, entries[i].status);
}

/* Message n starts at word n of the memory. Gives what the flood cost the kernel at both ends. */
static int64_t flood(size_t count, size_t length, size_t completing)
{
	static struct onesided_entry entries[BATCH];
	static struct onesided_op ops[BATCH];
	int64_t before, cost;

	node_open(&here, .size = count * 8 + length, .depth = count);
	node_open(&there, .size = BATCH * length, .depth = BATCH);
	node_join(&here, &there);
	fill(here.memory, here.size, 1);
	before = free_bytes();
	for (size_t n = 0; n < count; n += BATCH) {
		for (size_t i = 0; i < BATCH; i++)
			ops[i] = in_region(send_op(&here, n + i, here.memory + (n + i) * 8, length),
					   &here);
		post_all(&here, ops, BATCH);
	}
	drain(here.ring, completing);
	await_message(&there, (count < DEFAULT_ENVELOPES ? count : DEFAULT_ENVELOPES) - 1);
	CHECK(stays_empty(here.ring));
	cost = before - free_bytes();

	for (size_t n = 0; n < count; n += BATCH) {
		for (size_t i = 0; i < BATCH; i++) {
			struct onesided_op op =
				recv_op(&there, 0, there.memory + i * length, length);

			ops[i] = tagged(in_region(ignoring(op, UINT64_MAX), &there), i);
		}
		post_all(&there, ops, BATCH);
		take_all(there.ring, entries, BATCH);
		for (size_t i = 0; i < BATCH; i++) {
			CHECK_EQ(n + entries[i].user_data, entries[i].tag);
			CHECK(!memcmp(here.memory + (n + i) * 8, there.memory + i * length,
				      length));
		}
	}
	drain(here.ring, count - completing);
	return cost;
}

TEST(a_hundred_thousand_arrive_in_order)
{
	int64_t cost = flood(100000, 8, DEFAULT_ENVELOPES);

	expect_flood(there.peer);
	TH_LOG("the flood took %jd KiB", (intmax_t)cost / 1024);
	/* The envelopes up to their cap, and at worst a request for each place in the queue. */
	EXPECT_LT(cost, (int64_t)DEFAULT_ENVELOPES * 384 + 100000 * 704);
}

TEST(stored_bytes_stay_near_their_cap)
{
	int64_t cost = flood(2 * BATCH, EAGER, DEFAULT_STORED / EAGER);

	TH_LOG("the flood took %jd KiB", (intmax_t)cost / 1024);
	/* Of the 31 MiB on offer. An allocation may be rounded up to twice its size. */
	EXPECT_LT(cost, (int64_t)(3 * DEFAULT_STORED));
}

#define MAX_MASKED 8192

/* Or each arrival could keep a CPU in a softirq for as long as the user liked. */
TEST(receives_that_must_be_searched_are_limited)
{
	struct onesided_op masked, exact;

	node_open(&here);
	node_open(&there, .depth = MAX_MASKED + 3);
	node_join(&here, &there);
	masked = exact = recv_op(&there, 4, NULL, 0);
	masked.ignore = 3;
	for (int i = 0; i < MAX_MASKED; i++)
		post(&there, masked);
	run(&there, masked, -EDQUOT);
	post(&there, exact);

	run(&here, send_op(&here, 5, "", 0), 0);
	expect(there.ring, ONESIDED_OP_RECV, 0);
	post(&there, masked);
	EXPECT_TRUE(stays_empty(there.ring));
	run(&there, masked, -EDQUOT);
}

TEST_HARNESS_MAIN
