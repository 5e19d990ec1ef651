// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: guests=2 slow=debug-rxe,debug-siw,latest-rxe
/* A link between two hosts that is cut, or only slow. Both guests run every test. */
#include "support/guest_node.h"
#include "support/stream.h"
#include "support/sync.h"

/* One way only, so that the other end has no traffic of its own to go by. */
static void saturate(struct onesided_op op)
{
	struct stream stream;

	if (first_guest()) {
		stream_start(&stream, &node, op);
		usleep(1500 * short_deadline_ms());
		CHECK_EQ(0, stream_stop(&stream));
	}
	guests_step();
}

TEST_F(guests, a_saturated_link_is_not_dead)
{
	node_open(&node, .size = scaled(4 * MIB), .deadline_ms = short_deadline_ms());
	guests_join(&node, AF_INET);
	saturate(put_op(&node, 0, 0, node.size));
	saturate(get_op(&node, 0, 0, node.size));
	EXPECT_TRUE(guests_exchange(&node, SMALL));
}

/* Each answer comes in good time, but all that were asked for take longer than the deadline. */
TEST_F(guests, slow_answers_are_not_silence)
{
	const int gets = 6, each_ms = short_deadline_ms() / 5;
	char rate[32];

	if (strcmp(rig_variable("GUEST_RDMA"), "siw"))
		SKIP(return, "rxe would ask again");
	node_open(&node, .deadline_ms = short_deadline_ms());
	guests_join(&node, AF_INET);
	ASSERT_TRUE(guests_exchange(&node, LARGE));
	snprintf(rate, sizeof(rate), "rate %zubps", 2 * PAGE * 1000 / each_ms);
	if (!first_guest())
		link_impair(rate);
	shell("guest-barrier");
	if (first_guest()) {
		for (int i = 0; i < gets; i++)
			post(&node, get_op(&node, 0, 0, 2 * PAGE));
		for (int i = 0; i < gets; i++)
			EXPECT_EQ(0, next_entry(node.ring).status);
	}
	shell("guest-barrier");
}

/* Waits for the other guest too, which a link that came back early could revive. */
static int64_t await_silence(void)
{
	int64_t start = now_ms(), took;

	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ETIMEDOUT);
	took = now_ms() - start;
	shell("guest-barrier");
	return took;
}

TEST_F(guests, an_idle_cut_is_reported_within_the_default_deadline)
{
	node_open(&node);
	guests_join(&node, AF_INET);
	link_cut();
	EXPECT_LE(await_silence(), DEFAULT_DEADLINE_MS);
	link_mend();
	guests_step();
	run(&node, flush_op(node.peer), -ETIMEDOUT);
}

TEST_F(guests, a_cut_under_traffic_ends_everything)
{
	struct stream stream;

	node_open(&node, .deadline_ms = short_deadline_ms());
	guests_join(&node, AF_INET);
	stream_start(&stream, &node,
		     first_guest() ? put_op(&node, 0, 0, PAGE) : get_op(&node, PAGE, PAGE, PAGE));
	link_cut();
	EXPECT_LE(await_silence(), short_deadline_ms());
	EXPECT_EQ(-ETIMEDOUT, stream_join(&stream));
	link_mend();

	guests_join(&node, AF_INET);
	EXPECT_TRUE(guests_exchange(&node, LARGE));
}

TEST_F(guests, a_revoke_outlasts_a_peer_that_cannot_answer)
{
	int64_t start;

	node_open(&node, .deadline_ms = 2 * short_deadline_ms());
	guests_join(&node, AF_INET);
	ASSERT_TRUE(guests_exchange(&node, LARGE));
	link_cut();
	post(&node, put_op(&node, 0, LARGE, LARGE));
	start = now_ms();
	MUST(onesided_revoke(node.ctx, node.key));
	EXPECT_LE(now_ms() - start, 2 * short_deadline_ms());
	await_silence();
	link_mend();
	guests_step();
	EXPECT_TRUE(stays_empty(node.events));
	EXPECT_TRUE(is_all(node.memory + LARGE, LARGE, 0));
}

/*
 * The answer waits in the target's queue until the target has given up its peer,
 * and has reused the memory. siw's packets point to that memory, and hold no copy.
 */
TEST_F(guests, a_late_answer_has_no_bytes_from_after_the_revoke)
{
	const int deadline_ms = short_deadline_ms();
	char delay[32];

	node_open(&node, .deadline_ms = first_guest() ? LONGEST_DEADLINE_MS : deadline_ms);
	guests_join(&node, AF_INET);
	ASSERT_TRUE(guests_exchange(&node, LARGE));
	fill(node.memory + LARGE, 2 * PAGE, this_guest());
	snprintf(delay, sizeof(delay), "delay %dms", 3 * deadline_ms / 2);
	if (!first_guest())
		link_impair(delay);
	shell("guest-barrier");
	if (first_guest()) {
		post(&node, get_op(&node, LARGE, LARGE, 2 * PAGE));
	} else {
		MUST(onesided_revoke(node.ctx, node.key));
		memset(node.memory, 0, node.size);
	}
	shell("guest-barrier");
	if (first_guest()) {
		/* On rxe the other end's farewell may be lost, so the get need not end by itself. */
		struct onesided_entry entry;

		if (onesided_wait(node.ring, &entry, 1, 1, 2 * deadline_ms) == 1 && !entry.status)
			EXPECT_TRUE(is_filled(node.memory + LARGE, 2 * PAGE, 1));
	}
	shell("guest-barrier");
}

/* In the first guest, where the lock's memory is. */
static void inherit_lock(void)
{
	struct node heir;
	int64_t start;

	node_open(&heir);
	node_reach(&heir, &node);
	expect(node.events, ONESIDED_EVENT_PEER_UP, 0);
	wait_in_line(&heir, lock_op(&heir, 0));
	link_cut();
	start = now_ms();
	expect(heir.ring, ONESIDED_OP_LOCK, -EOWNERDEAD);
	CHECK(now_ms() - start <= short_deadline_ms());
	CHECK(is_all(node.memory, LARGE, 1));
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ETIMEDOUT);
	run(&heir, unlock_op(&heir, 0), 0);
	shell("guest-barrier");
}

/* Its own deadline is the longer, so it can still be resending when the link is back. */
static void write_while_cut_off(void)
{
	link_cut();
	memset(node.memory, 2, LARGE);
	post(&node, put_op(&node, 0, 0, SMALL));
	post(&node, put_op(&node, 0, 0, LARGE));
	post(&node, unfetched(add_op(&node, 0, 1)));
	shell("guest-barrier");
}

TEST_F(guests, a_holder_that_is_cut_off_loses_its_lock)
{
	uint64_t token = 0;

	node_open(&node, .deadline_ms = (first_guest() ? 1 : 2) * short_deadline_ms());
	node_allow_all(&node, NULL);
	guests_join(&node, AF_INET);
	if (!first_guest()) {
		token = run(&node, lock_op(&node, 0), 0).data;
		memset(node.memory, 1, LARGE);
		run(&node, put_op(&node, 0, 0, LARGE), 0);
		settle(&node);
	}
	guests_step();
	if (first_guest())
		inherit_lock();
	else
		write_while_cut_off();
	link_mend();
	if (!first_guest()) {
		ASSERT_EQ(ONESIDED_EVENT_PEER_DOWN, next_entry(node.events).kind);
		for (int i = 0; i < 3; i++)
			next_entry(node.ring);
	}

	guests_join(&node, AF_INET);
	if (first_guest()) {
		EXPECT_TRUE(is_all(node.memory, LARGE, 1));
	} else {
		run(&node, unlock_op(&node, 0), -EPERM);
		EXPECT_LT(token, run(&node, lock_op(&node, 0), -EOWNERDEAD).data);
	}
	guests_step();
}

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
