// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: guests=2 slow=debug-rxe,debug-siw,latest-rxe
/* What needs a real link between two hosts. Both guests run every test. */
#include <sys/socket.h>

#include "support/counting.h"
#include "support/guests.h"
#include "support/harness.h"
#include "support/message.h"
#include "support/shapes.h"
#include "support/stream.h"
#include "support/sync.h"

static struct node node;

FIXTURE(guests){};

FIXTURE_SETUP(guests)
{
	guests_meet();
}

/* In the parent, so that the link is whole again however a test ended. */
FIXTURE_TEARDOWN_PARENT(guests)
{
	link_mend();
}

TEST_F(guests, ipv4)
{
	node_open(&node);
	guests_join(&node, AF_INET);
	EXPECT_TRUE(guests_exchange(&node, 100001));
}

TEST_F(guests, messages_cross)
{
	static const size_t lengths[] = { SMALL, FRAMES, 100001 };

	node_open(&node);
	guests_join(&node, AF_INET);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint8_t *in = node.memory + node.size / 2;

		fill(node.memory, lengths[i], 2 * i + this_guest());
		post(&node, in_region_if(first_guest(), send_op(&node, i, node.memory, lengths[i]),
					 &node));
		post(&node, recv_op(&node, i, in, lengths[i]));
		drain(node.ring, 2);
		EXPECT_TRUE(is_filled(in, lengths[i], 2 * i + !this_guest()));
	}
	guests_step();
}

TEST_F(guests, counted_vectors_cross)
{
	/* Packed, direct and packed again, and each before the last in the peer's memory. */
	static const struct onesided_piece pieces[] = { { 2 * LARGE, SMALL },
							{ PAGE, LARGE },
							{ 1, PACKED_MAX } };
	const struct onesided_shape shapes[ENDS] = { [REMOTE] = list_of(pieces, 3) };
	const size_t length = SMALL + LARGE + PACKED_MAX, half = NODE_SIZE / 2;
	uint64_t mine, theirs;

	node_open(&node);
	guests_join(&node, AF_INET);
	mine = counters_key(&node);
	guests_swap(&mine, &theirs, sizeof(mine));
	fill(node.memory, length, this_guest());
	run(&node, counted_there(shaped(put_op(&node, 0, half, length), shapes), theirs, 0), 0);
	run(&node, wait_op(&node, 0, 1), 0);
	for (size_t i = 0, at = 0; i < ARRAY_SIZE(pieces); at += pieces[i++].length)
		memcpy(node.memory + at, node.memory + half + pieces[i].offset, pieces[i].length);
	EXPECT_TRUE(is_filled(node.memory, length, !this_guest()));
	guests_step();
}

TEST_F(guests, ipv6)
{
	node_open(&node);
	guests_join(&node, AF_INET6);
	EXPECT_TRUE(guests_exchange(&node, 100001));
}

TEST_F(guests, crossing_dials)
{
	for (size_t round = 0; round < 4 + scaled(12); round++) {
		node_open(&node, .size = 2 * PAGE);
		node_connect(&node, guests_listen(&node, AF_INET));
		ASSERT_TRUE(guests_exchange(&node, PAGE));
		node_close(&node);
	}
}

TEST_F(guests, no_host_at_the_address)
{
	node_open(&node);
	/* On the guests' own network, where nobody answers ARP for it. */
	node_dial(&node, "192.0.2.77");
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -EHOSTUNREACH);
}

static void dial_other_guest_at(const char *listening, int family)
{
	char theirs[ONESIDED_ADDRESS_SIZE], address[ONESIDED_ADDRESS_SIZE];

	node_listen_at(&node, listening);
	guests_swap(node.address, theirs, sizeof(theirs));
	snprintf(address, sizeof(address), "%s%s", guest_host(!this_guest(), family),
		 strrchr(theirs, ':'));
	node_dial(&node, address);
}

TEST_F(guests, a_loopback_listener_admits_no_other_host)
{
	node_open(&node);
	dial_other_guest_at("127.0.0.1", AF_INET);
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ECONNREFUSED);
	dial_other_guest_at("[::1]", AF_INET6);
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ECONNREFUSED);
	guests_step();
}

/* Either the requests are lost or their answers, as one guest's packets are. */
static void dial_through_loss(int lossy_guest, int ms, bool dial_back, const char *afterwards)
{
	const char *address;
	uint32_t dialled = 0;

	node_open(&node);
	address = guests_listen(&node, AF_INET);
	guests_swap(&node.key, &node.peer_key, sizeof(node.key));
	if (this_guest() == lossy_guest)
		link_impair("loss 100%");
	shell("guest-barrier");
	if (first_guest())
		node_dial(&node, address);
	if (this_guest() == lossy_guest) {
		usleep(ms * 1000);
		if (dial_back) {
			node_dial(&node, address);
			dialled = node.peer;
		}
		link_impair(afterwards);
	}
	node_accept(&node);
	link_mend();
	CHECK(!dialled || dialled == node.peer);
	CHECK(guests_exchange(&node, LARGE));
	CHECK(stays_empty(node.events));
	guests_step();
	node_close(&node);
}

TEST_F(guests, a_dial_survives_the_loss_of_its_first_packets)
{
	dial_through_loss(0, 700, false, "loss 0%");
	dial_through_loss(1, 700, false, "loss 0%");
	/* Only the last repeat is answered. */
	dial_through_loss(1, 2100, false, "loss 0%");
}

TEST_F(guests, a_lost_answer_keeps_the_handle_that_a_dial_back_gave)
{
	dial_through_loss(1, 700, true, "loss 0%");
}

/* Each answer comes just after the next repeat has left, which must not disown it. */
TEST_F(guests, a_lost_answer_is_replaced_by_a_slow_one)
{
	if (slowness() > 1)
		SKIP(return, "three such round trips leave this kernel no time for its own work");
	dial_through_loss(1, 700, false, "delay 1100ms");
}

TEST_F(guests, a_listener_whose_answer_was_lost_closes_in_time)
{
	const char *address;
	int64_t start;

	node_open(&node);
	address = guests_listen(&node, AF_INET);
	if (!first_guest())
		link_impair("loss 100%");
	shell("guest-barrier");
	if (first_guest())
		node_dial(&node, address);
	usleep(700 * 1000);
	start = now_ms();
	node_close(&node);
	EXPECT_LE(now_ms() - start, DEFAULT_DEADLINE_MS);
	if (!first_guest())
		link_mend();
	guests_step();
}

TEST_F(guests, a_listener_is_reached_once_its_device_comes)
{
	const char *address;

	unsetenv("ONESIDED_LINK");
	node_open(&node);
	if (!first_guest())
		shell("rdma link delete ${GUEST_RDMA}0");
	address = guests_listen(&node, AF_INET);
	if (!first_guest())
		shell("rdma link add ${GUEST_RDMA}0 type $GUEST_RDMA netdev $GUEST_NETDEV");
	guests_swap(&node.key, &node.peer_key, sizeof(node.key));
	if (first_guest())
		node_dial(&node, address);
	node_accept(&node);
	EXPECT_TRUE(guests_exchange(&node, LARGE));
}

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

/* Gives the outcome of the dial, having moved bytes if it is a success. */
static int dial_from(int dialler)
{
	struct onesided_entry event = {};
	const char *address;
	int theirs;

	node_open(&node);
	address = guests_listen(&node, AF_INET);
	guests_swap(&node.key, &node.peer_key, sizeof(node.key));
	if (this_guest() == dialler) {
		node_dial(&node, address);
		event = next_entry(node.events);
	}
	guests_swap(&event.status, &theirs, sizeof(theirs));
	if (!event.status && !theirs) {
		if (this_guest() != dialler)
			node_accept(&node);
		CHECK(guests_exchange(&node, 2 * LARGE));
	}
	node_close(&node);
	return event.status ?: theirs;
}

FIXTURE(unequal_mtus){};

FIXTURE_SETUP(unequal_mtus)
{
	if (!first_guest())
		link_set_mtu(ETHERNET_MTU);
	guests_meet();
}

FIXTURE_TEARDOWN_PARENT(unequal_mtus)
{
	link_set_mtu(RIG_MTU);
}

TEST_F(unequal_mtus, work_both_ways)
{
	EXPECT_EQ(0, dial_from(1));
	EXPECT_EQ(0, dial_from(0));
}

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
