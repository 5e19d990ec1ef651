// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw quick=debug-none
/* Homes: listeners that keep their peers apart, with one connection to each other. */
#include <sys/socket.h>

#include "support/harness.h"
#include "support/message.h"

struct home {
	struct node *node;
	uint32_t handle;
	char address[ONESIDED_ADDRESS_SIZE];
};

static struct node here, there;
static struct home a, b, c;

static void open_home(struct home *home, struct node *node)
{
	char any_port[ONESIDED_ADDRESS_SIZE];
	struct onesided_address bound;

	snprintf(any_port, sizeof(any_port), "%s:0", guest_host(0, AF_INET));
	home->node = node;
	MUST(onesided_listen_home(node->ctx, any_port, SECRET, &bound, &home->handle));
	onesided_address_text(&bound, home->address);
}

/* Also aims the node at that peer. */
static uint32_t reach(const struct home *from, const struct home *to)
{
	MUST(onesided_connect_from(from->node->ctx, from->handle, to->address, SECRET,
				   &from->node->peer));
	return from->node->peer;
}

static void send_data(const struct home *from, const struct home *to, uint64_t data)
{
	reach(from, to);
	run(from->node, carrying(sync_op(from->node, 0, NULL, 0), data), 0);
}

static struct onesided_op from_peer(struct onesided_op op, uint32_t peer)
{
	op.peer = peer;
	return op;
}

static struct onesided_op recv_from(uint32_t peer)
{
	return from_peer(recv_op(&here, 0, NULL, 0), peer);
}

FIXTURE(homes){};

FIXTURE_SETUP(homes)
{
	node_open(&here);
	node_open(&there);
	open_home(&a, &here);
	open_home(&b, &there);
	open_home(&c, &there);
}

FIXTURE_TEARDOWN(homes)
{
	node_close(&here);
	node_close(&there);
}

TEST_F(homes, each_has_its_own_peers_messages_and_events)
{
	struct onesided_entry entry;

	post(&there, tagged(recv_from(ONESIDED_PEER_ANY), 1));
	post(&there, tagged(ignoring(recv_from(ONESIDED_PEER_AT(b.handle)), 6), 2));
	post(&there, tagged(recv_from(ONESIDED_PEER_AT(c.handle)), 3));

	send_data(&a, &c, 30);
	entry = expect(there.ring, ONESIDED_OP_RECV, 0);
	EXPECT_EQ(3, entry.user_data);
	EXPECT_EQ(reach(&c, &a), entry.peer);
	EXPECT_EQ(c.handle, expect(there.events, ONESIDED_EVENT_PEER_UP, 0).queue_data);

	send_data(&a, &b, 20);
	entry = expect(there.ring, ONESIDED_OP_RECV, 0);
	EXPECT_EQ(2, entry.user_data);
	EXPECT_EQ(reach(&b, &a), entry.peer);
	EXPECT_NE(reach(&c, &a), entry.peer);
	EXPECT_EQ(b.handle, expect(there.events, ONESIDED_EVENT_PEER_UP, 0).queue_data);

	/* A stored one, too, is seen from its own home alone. */
	run(&here, send_op(&here, 0, NULL, 0), 0);
	reach(&b, &a);
	await_message(&there, 0);
	run(&there, from_any(probe_op(&there, 0)), -ENOMSG);
	run(&there, from_peer(probe_op(&there, 0), ONESIDED_PEER_AT(c.handle)), -ENOMSG);
	run(&there, from_peer(probe_op(&there, 0), ONESIDED_PEER_AT(b.handle)), 0);
}

TEST_F(homes, two_have_one_connection_whoever_dials)
{
	const struct home *const pairs[][2] = { { &a, &b }, { &b, &c }, { &c, &c } };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		const struct home *one = pairs[i][0], *other = pairs[i][1];
		const uint32_t out = reach(one, other), back = reach(other, one);
		struct onesided_entry entry;

		EXPECT_EQ(out, reach(one, other));
		EXPECT_EQ(one == other, one->node == other->node && out == back);
		MUST(onesided_send(one->node->ctx, out, 7, NULL, 0, patience_ms()));
		MUST(onesided_recv(other->node->ctx, back, 7, 0, NULL, 0, &entry, patience_ms()));
		EXPECT_EQ(back, reach(other, one));
	}
}

TEST_F(homes, a_dial_comes_from_its_homes_address)
{
	struct onesided_address bound;
	struct home loopback = { &here };

	if (link_within_guest() != ONESIDED_LINK_LOCAL)
		SKIP(return, "the device has one address in each family");
	MUST(onesided_listen_home(here.ctx, "127.0.0.1:0", SECRET, &bound, &loopback.handle));
	onesided_address_text(&bound, loopback.address);
	reach(&loopback, &b);
	EXPECT_EQ(expect(there.events, ONESIDED_EVENT_PEER_UP, 0).peer, reach(&b, &loopback));
}

TEST_F(homes, a_dead_senders_messages_are_found_by_its_address)
{
	uint32_t dead, stranger;

	reach(&a, &b);
	post(&here, carrying(inject_op(&here, 0, NULL, 0), 5));
	/* Quite likely before the greeting has left. */
	node_close(&here);
	expect(there.events, ONESIDED_EVENT_PEER_UP, 0);
	dead = expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN).peer;

	MUST(onesided_connect_from(there.ctx, b.handle, a.address, "another secret than its own",
				   &stranger));
	EXPECT_NE(dead, stranger);
	EXPECT_NE(dead, reach(&c, &a));
	run(&there, recv_from(there.peer), -ECONNREFUSED);
	run(&there, recv_from(stranger), -ECONNREFUSED);
	EXPECT_NE(dead, reach(&b, &a));
	run(&there, flush_op(there.peer), -ECONNREFUSED);
	run(&there, from_peer(probe_op(&there, 0), dead), 0);
	EXPECT_EQ(5, run(&there, recv_from(there.peer), 0).data);
}

TEST_F(homes, a_stored_message_does_not_hide_a_restarted_peer)
{
	reach(&a, &b);
	run(&here, carrying(send_op(&here, 0, NULL, 0), 1), 0);
	node_close(&here);
	expect(there.events, ONESIDED_EVENT_PEER_UP, 0);
	expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN);
	node_open(&here);
	MUST(onesided_listen_home(here.ctx, a.address, SECRET, NULL, &a.handle));

	post(&here, recv_from(ONESIDED_PEER_AT(a.handle)));
	send_data(&b, &a, 2);
	EXPECT_EQ(2, expect(here.ring, ONESIDED_OP_RECV, 0).data);
	EXPECT_EQ(1, run(&there, recv_from(there.peer), 0).data);
}

TEST_F(homes, notifications_can_be_held_back)
{
	here.peer_key = there.key;
	reach(&a, &b);
	run(&here, lookup_op(&here, NODE_NAME), 0);
	expect(there.events, ONESIDED_EVENT_PEER_UP, 0);
	MUST(onesided_hold_notifications(there.ctx, b.handle, true));
	for (int i = 0; i < NOTIFY_CREDITS; i++) {
		run(&here, notifying(put_op(&here, 0, 0, 0), i), 0);
		expect(there.events, ONESIDED_EVENT_PUT, 0);
	}
	post(&here, notifying(put_op(&here, 0, 0, 0), 0));
	EXPECT_TRUE(round_trip(&here));
	EXPECT_TRUE(stays_empty(there.events));
	MUST(onesided_hold_notifications(there.ctx, b.handle, false));
	expect(there.events, ONESIDED_EVENT_PUT, 0);
	EXPECT_EQ(-ENOENT, onesided_hold_notifications(there.ctx, 99, true));
}

TEST_F(homes, a_new_connection_does_not_pass_an_old_ones_messages)
{
	uint32_t old;

	reach(&a, &b);
	run(&here, carrying(send_op(&here, 0, NULL, 0), 1), 0);
	expect(here.events, ONESIDED_EVENT_PEER_UP, 0);
	MUST(onesided_disconnect(here.ctx, here.peer));
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNABORTED);
	expect(there.events, ONESIDED_EVENT_PEER_UP, 0);
	old = expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN).peer;
	reach(&a, &b);
	run(&here, carrying(send_op(&here, 0, NULL, 0), 2), 0);

	ASSERT_NE(old, reach(&b, &a));
	EXPECT_EQ(1, run(&there, recv_from(there.peer), 0).data);
	EXPECT_EQ(2, run(&there, recv_from(there.peer), 0).data);
}

TEST_F(homes, closing_one_ends_its_peers_and_receives_alone)
{
	post(&there, recv_from(ONESIDED_PEER_AT(c.handle)));
	send_data(&a, &c, 0);
	expect(there.ring, ONESIDED_OP_RECV, 0);
	post(&there, tagged(recv_from(ONESIDED_PEER_AT(b.handle)), 2));
	post(&there, tagged(recv_from(ONESIDED_PEER_AT(c.handle)), 3));
	post(&here, recv_from(reach(&a, &c)));

	MUST(onesided_unlisten(there.ctx, c.handle));
	EXPECT_EQ(3, expect(there.ring, ONESIDED_OP_RECV, -ECANCELED).user_data);
	expect(here.ring, ONESIDED_OP_RECV, -ESHUTDOWN);
	run(&there, recv_from(ONESIDED_PEER_AT(c.handle)), -ENOTCONN);
	EXPECT_EQ(-ENOENT,
		  onesided_connect_from(there.ctx, c.handle, a.address, SECRET, &there.peer));
	send_data(&a, &b, 0);
	EXPECT_EQ(2, expect(there.ring, ONESIDED_OP_RECV, 0).user_data);
}

TEST_F(homes, what_is_no_home_is_refused)
{
	uint32_t handle;

	EXPECT_EQ(-EINVAL, onesided_listen_home(here.ctx, ":0", SECRET, NULL, &handle));
	EXPECT_EQ(-EINVAL, onesided_connect_from(here.ctx, a.handle, "[::1]:9", SECRET, &handle));
	node_listen(&here);
	EXPECT_EQ(-ENOENT,
		  onesided_connect_from(here.ctx, here.listener, b.address, SECRET, &handle));
	EXPECT_EQ(-ENOENT, try_post(here.queue, recv_from(ONESIDED_PEER_AT(99))));
	EXPECT_EQ(-ENOENT, try_post(here.queue, recv_from(ONESIDED_PEER_AT(0))));
	here.peer = ONESIDED_PEER_AT(a.handle);
	EXPECT_EQ(-ENOENT, try_post(here.queue, send_op(&here, 0, NULL, 0)));
}

TEST_HARNESS_MAIN
