// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: guests=2 slow=debug-rxe,debug-siw,latest-rxe
/* Dials between two hosts that cross, fail or lose packets. Both guests run every test. */
#include "support/guest_node.h"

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

/* The first guest dials, so its packets are the requests and the other's are the answers. */
enum lost {
	REQUESTS,
	ANSWERS
};

struct loss {
	enum lost of;
	int ms;
	/* The guest whose packets are lost dials too, just before the loss ends. */
	bool dial_back;
	/* What netem does after the loss. NULL is a sound link. */
	const char *afterwards;
};

#define dial_through_loss(...) dial_through((struct loss){ __VA_ARGS__ })

static void dial_through(struct loss loss)
{
	const bool lossy = loss.of == (first_guest() ? REQUESTS : ANSWERS);
	const char *address;
	uint32_t dialled = 0;
	FILE *tc = NULL;

	node_open(&node);
	address = guests_listen(&node, AF_INET);
	guests_swap(&node.key, &node.peer_key, sizeof(node.key));
	if (lossy) {
		tc = link_start_tc();
		link_impair("loss 100%");
	}
	shell("guest-barrier");
	if (first_guest())
		node_dial(&node, address);
	if (lossy) {
		usleep(loss.ms * 1000);
		if (loss.dial_back) {
			node_dial(&node, address);
			dialled = node.peer;
		}
		link_impair_by(tc, loss.afterwards ?: "loss 0%");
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
	dial_through_loss(.of = REQUESTS, .ms = 700);
	dial_through_loss(.of = ANSWERS, .ms = 700);
	/* Only the last repeat is answered. */
	dial_through_loss(.of = ANSWERS, .ms = 2100);
}

TEST_F(guests, a_lost_answer_keeps_the_handle_that_a_dial_back_gave)
{
	dial_through_loss(.of = ANSWERS, .ms = 700, .dial_back = true);
}

/* Each answer comes just after the next repeat has left, which must not disown it. */
TEST_F(guests, a_lost_answer_is_replaced_by_a_slow_one)
{
	if (slowness() > 1)
		SKIP(return, "three such round trips leave this kernel no time for its own work");
	dial_through_loss(.of = ANSWERS, .ms = 700, .afterwards = "delay 1100ms");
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

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
