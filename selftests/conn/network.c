// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: guests=2 slow=debug-rxe,debug-siw,latest-rxe
/* Data between two hosts. Both guests run every test. */
#include "support/counting.h"
#include "support/guest_node.h"
#include "support/message.h"
#include "support/shapes.h"
#include "support/sync.h"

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
