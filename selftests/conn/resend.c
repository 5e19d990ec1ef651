// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: guests=2 slow=debug-rxe,debug-siw,latest-rxe
/* A link between two hosts that loses or delays packets. Both guests run every test. */
#include <sys/socket.h>

#include "support/guests.h"
#include "support/harness.h"
#include "support/message.h"

static struct node node;

/* The exchange maps a window, which covers all of a node of the usual size. */
static void join(size_t size, int deadline_ms)
{
	guests_meet();
	node_open(&node, .size = size, .deadline_ms = deadline_ms);
	guests_join(&node, AF_INET);
	CHECK(guests_exchange(&node, LARGE));
}

FIXTURE(lossy){};

FIXTURE_SETUP(lossy)
{
}

/* In the parent, so that the link is whole again however a test ended. */
FIXTURE_TEARDOWN_PARENT(lossy)
{
	link_mend();
}

#define BATCH 50

/* Through fresh keys, so that resolving and mapping meet with loss too. */
static void trade_batch(void)
{
	uint64_t mine[BATCH], theirs[BATCH];

	for (int i = 0; i < BATCH; i++)
		mine[i] = node_key(&node, MIB, PAGE, READ_WRITE);
	guests_swap(mine, theirs, sizeof(mine));
	for (int i = 0; i < BATCH; i++)
		post(&node,
		     notifying(keyed(put_op(&node, 0, 0, i % 4 ? PAGE : SMALL), theirs[i]), i));
	for (int i = 0; i < BATCH; i++)
		CHECK_EQ(i, expect(node.events, ONESIDED_EVENT_PUT, 0).data);
	drain(node.ring, BATCH);
}

TEST_F(lossy, one_percent)
{
	join(2 * MIB, DEFAULT_DEADLINE_MS);
	link_impair("loss 1%");
	for (size_t round = 0; round < 2 + scaled(4); round++)
		trade_batch();
	guests_step();
	EXPECT_TRUE(guests_exchange(&node, MIB));
}

#define TRICKLE 20
#define TRICKLE_MS 200

/* A put is lost, and so is the complaint about the next. Only a timer is left to resend it. */
TEST_F(lossy, a_trickle_of_work_does_not_put_off_a_resend)
{
	struct onesided_entry entry;
	int puts = 0;

	join(NODE_SIZE, 4 * DEFAULT_DEADLINE_MS);
	link_cut();
	if (first_guest()) {
		post(&node, put_op(&node, 0, 0, PAGE));
		link_mend();
		post(&node, put_op(&node, 0, 0, PAGE));
	}
	shell("guest-barrier");
	if (first_guest()) {
		while (onesided_wait(node.ring, &entry, 1, 1, TRICKLE_MS) == -ETIME) {
			ASSERT_LT(++puts, TRICKLE);
			post(&node, put_op(&node, 0, 0, PAGE));
		}
		EXPECT_EQ(0, entry.status);
		drain(node.ring, puts + 1);
	} else {
		link_mend();
	}
	guests_step();
}

/* Too short to be sure of outlasting rxe's timer, under the other end's default. */
#define IMPATIENT_MS 1500

TEST_F(lossy, nothing_is_held_back_from_an_impatient_peer)
{
	if (slowness() > 1)
		SKIP(return, "heartbeats would fill the link first");
	join(NODE_SIZE, first_guest() ? IMPATIENT_MS : DEFAULT_DEADLINE_MS);
	if (first_guest())
		link_impair("loss 100%");
	shell("guest-barrier");
	for (int i = 0; i < 2; i++) {
		if (first_guest()) {
			run(&node, recv_op(&node, 0, node.memory, SMALL), 0);
		} else {
			usleep(1000 * TRICKLE_MS * i);
			post(&node, send_op(&node, 0, node.memory, SMALL));
		}
	}
	link_mend();
	guests_step();
}

/* The first guest takes one message and leaves, with all its acknowledgements lost. */
FIXTURE(unacknowledged){};

FIXTURE_SETUP(unacknowledged)
{
	/* Too long for a heartbeat, which would keep the message waiting for its acknowledgement. */
	join(NODE_SIZE, 100 * DEFAULT_DEADLINE_MS);
	fill(node.memory, LARGE, 2 + this_guest());
	if (first_guest()) {
		post(&node, recv_op(&node, 0, node.memory + LARGE, SMALL));
		link_impair("loss 100%");
	}
	shell("guest-barrier");
	if (first_guest()) {
		expect(node.ring, ONESIDED_OP_RECV, 0);
		link_mend();
		MUST(onesided_disconnect(node.ctx, node.peer));
	}
}

FIXTURE_TEARDOWN_PARENT(unacknowledged)
{
	link_mend();
}

TEST_F(unacknowledged, work_that_arrived_succeeds)
{
	const struct onesided_op ops[] = { put_op(&node, 0, NODE_SIZE / 2, 2 * PAGE),
					   notifying(get_op(&node, 0, 0, 0), 1),
					   send_op(&node, 0, node.memory, SMALL) };

	if (!first_guest()) {
		post_all(&node, ops, ARRAY_SIZE(ops));
		drain(node.ring, ARRAY_SIZE(ops));
		expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN);
	}
	guests_step();
}

TEST_F(unacknowledged, a_get_succeeds_only_with_its_bytes)
{
	const struct onesided_op ops[] = { get_op(&node, LARGE, 0, 2 * PAGE),
					   send_op(&node, 0, node.memory, SMALL) };

	if (!first_guest()) {
		post_all(&node, ops, ARRAY_SIZE(ops));
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
			const struct onesided_entry entry = next_entry(node.ring);

			if (entry.kind == ONESIDED_OP_GET)
				CHECK(entry.status || is_filled(node.memory + LARGE, 2 * PAGE, 2));
			else
				CHECK_EQ(0, entry.status);
		}
	}
	guests_step();
}

static int64_t resends(void)
{
	return number_in("/sys/class/infiniband/rxe0/ports/1/hw_counters/completer_retry_err", "");
}

#define DELAY_MS 100
#define ROUND_TRIP_MS (2 * DELAY_MS)
#define DELAY_OF(ms) "delay " STRING_OF(ms) "ms"

/* rxe can lose its place when it resends work of several packets twice for one answer. */
FIXTURE(slow_rxe){};

FIXTURE_SETUP(slow_rxe)
{
	if (strcmp(rig_variable("GUEST_RDMA"), "rxe"))
		SKIP(return, "TCP does the resending");
	join(NODE_SIZE, DEFAULT_DEADLINE_MS);
	link_impair(DELAY_OF(DELAY_MS));
	guests_step();
}

FIXTURE_TEARDOWN_PARENT(slow_rxe)
{
	link_mend();
}

TEST_F(slow_rxe, is_not_taken_for_a_lossy_one)
{
	const int64_t before = resends();
	const int puts = 8;

	for (int i = 0; i < puts; i++)
		run(&node, put_op(&node, 0, NODE_SIZE / 2, 2 * PAGE), 0);
	EXPECT_LT(resends() - before, puts / 2);
	guests_step();
}

TEST_F(slow_rxe, starts_no_read_behind_a_long_write)
{
	const int64_t start = now_ms();

	post(&node, put_op(&node, 0, NODE_SIZE / 2, 2 * PAGE));
	post(&node, get_op(&node, 2 * PAGE, NODE_SIZE / 2 + 2 * PAGE, 2 * PAGE));
	drain(node.ring, 2);
	EXPECT_GE(now_ms() - start, 2 * ROUND_TRIP_MS);
	guests_step();
}

#define PAIRS 8

/* Runs @op on a queue of its own, and says whether that passed a line of held reads. */
static bool overtakes(struct onesided_op op)
{
	struct onesided_entry entries[2 * PAIRS];
	struct onesided_queue *other;
	struct onesided_ring *ring;
	int ended;

	MUST(onesided_ring_create(node.ctx, 1, 0, &ring));
	MUST(onesided_queue_create(ring, 1, 0, &other));
	for (int i = 0; i < PAIRS; i++) {
		post(&node, put_op(&node, 0, NODE_SIZE / 2, 2 * PAGE));
		post(&node, get_op(&node, 2 * PAGE, NODE_SIZE / 2 + 2 * PAGE, 2 * PAGE));
	}
	MUST(onesided_submit(other, &op, 1));
	expect(ring, op.opcode, 0);
	ended = onesided_dequeue(node.ring, entries, 2 * PAIRS);
	drain(node.ring, 2 * PAIRS - ended);
	guests_step();
	return ended < 2 * PAIRS - 2;
}

TEST_F(slow_rxe, keeps_no_frame_behind_a_line_of_held_reads)
{
	EXPECT_TRUE(overtakes(inline_op(&node, node.memory, NODE_SIZE - SMALL, SMALL)));
}

TEST_F(slow_rxe, gives_the_get_of_another_queue_its_turn)
{
	EXPECT_TRUE(overtakes(get_op(&node, LARGE, LARGE, 2 * PAGE)));
}

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
