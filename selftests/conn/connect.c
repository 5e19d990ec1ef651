// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* Listening, dialling, admission, and the orderly ends of a connection. */
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include "support/pair.h"

#define OTHER_SECRET "the selftests' own secreT"

static const char *text_of(const struct onesided_entry *event)
{
	static char text[ONESIDED_ADDRESS_SIZE];

	return onesided_address_text(&event->address, text);
}

static void open_both(void)
{
	node_open(&here, .size = LARGE);
	node_open(&there, .size = LARGE);
}

static void connects_over(int family)
{
	struct onesided_entry up;
	const char *host;

	open_both();
	node_listen_at(&there, guest_host(0, family));
	node_dial(&here, there.address);
	up = expect(here.events, ONESIDED_EVENT_PEER_UP, 0);
	CHECK_EQ(here.peer, up.peer);
	CHECK(!strcmp(there.address, text_of(&up)));
	CHECK_EQ(link_within_guest(), up.data);
	up = expect(there.events, ONESIDED_EVENT_PEER_UP, 0);
	CHECK_EQ(link_within_guest(), up.data);
	host = guest_host(0, family);
	CHECK(!strncmp(host, text_of(&up), strlen(host)));
	here.peer_key = there.key;
}

TEST(ipv4)
{
	connects_over(AF_INET);
	EXPECT_TRUE(round_trip(&here));
}

TEST(ipv6)
{
	connects_over(AF_INET6);
	EXPECT_TRUE(round_trip(&here));
}

static void connects_through_wildcard(const char *wildcard, int family)
{
	char address[ONESIDED_ADDRESS_SIZE];

	node_listen_at(&there, wildcard);
	snprintf(address, sizeof(address), "%s%s", guest_host(0, family),
		 strrchr(there.address, ':'));
	node_connect(&here, address);
}

TEST(wildcard_listeners)
{
	open_both();
	connects_through_wildcard("0.0.0.0", AF_INET);
	EXPECT_TRUE(round_trip(&here));
	connects_through_wildcard("[::]", AF_INET6);
	EXPECT_TRUE(round_trip(&here));
	connects_through_wildcard("[::]", AF_INET);
	EXPECT_TRUE(round_trip(&here));
}

TEST(dialling_oneself_gives_one_peer)
{
	node_open(&here);
	node_listen(&here);
	node_connect(&here, here.address);
	fill(here.memory, LARGE, 1);
	run(&here, notifying(put_op(&here, 0, LARGE, LARGE), 1), 0);
	EXPECT_EQ(here.peer, expect(here.events, ONESIDED_EVENT_PUT, 0).peer);
	EXPECT_TRUE(is_filled(here.memory + LARGE, LARGE, 1));

	MUST(onesided_disconnect(here.ctx, here.peer));
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNABORTED);
	EXPECT_TRUE(stays_empty(here.events));
}

static pthread_barrier_t starting_line;
static uint64_t head_start_us;

/* Posts at once, so that the work must survive the choice of a connection. */
static void *dial_across(void *argument)
{
	struct node *node = argument, *other = node == &here ? &there : &here;

	pthread_barrier_wait(&starting_line);
	if (node == &there && head_start_us)
		usleep(head_start_us);
	node_dial(node, other->address);
	node->peer_key = other->key;
	run(node, notifying(put_op(node, 0, 0, LARGE), 1), 0);
	CHECK_EQ(node->peer, expect(node->events, ONESIDED_EVENT_PEER_UP, 0).peer);
	CHECK_EQ(node->peer, expect(node->events, ONESIDED_EVENT_PUT, 0).peer);
	return NULL;
}

TEST(crossing_dials_give_one_peer_each)
{
	uint64_t seed = random_seed();
	pthread_t thread;

	pthread_barrier_init(&starting_line, NULL, 2);
	for (size_t round = 0; round < 8 + scaled(40); round++) {
		open_both();
		node_listen(&here);
		node_listen(&there);
		/* From a dead heat to well after the first is admitted. */
		head_start_us = random_below(&seed, 1U << round % 16);
		ASSERT_EQ(0, pthread_create(&thread, NULL, dial_across, &there));
		dial_across(&here);
		ASSERT_EQ(0, pthread_join(thread, NULL));

		MUST(onesided_disconnect(here.ctx, here.peer));
		ASSERT_EQ(here.peer,
			  expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNABORTED).peer);
		ASSERT_EQ(there.peer,
			  expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN).peer);
		node_close(&here);
		node_close(&there);
	}
}

TEST_F(pair, dialling_twice_gives_two_peers)
{
	uint32_t first = here.peer;

	node_join(&here, &there);
	ASSERT_NE(first, here.peer);
	MUST(onesided_disconnect(here.ctx, first));
	EXPECT_EQ(first, expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNABORTED).peer);
	EXPECT_TRUE(round_trip(&here));
}

static void post_while_connecting(const char *secret)
{
	MUST(onesided_connect(here.ctx, there.address, secret, &here.peer));
	here.peer_key = there.key;
	fill(here.memory, LARGE, 1);
	post(&here, put_op(&here, 0, 0, LARGE));
	post(&here, lookup_op(&here, NODE_NAME));
	post(&here, flush_op(here.peer));
}

TEST(operations_may_be_posted_while_connecting)
{
	open_both();
	node_listen(&there);
	post_while_connecting(SECRET);
	drain(here.ring, 3);
	EXPECT_TRUE(is_filled(there.memory, LARGE, 1));
}

static void dial_fails(const char *secret, int cause)
{
	post_while_connecting(secret);
	CHECK_EQ(here.peer, expect(here.events, ONESIDED_EVENT_PEER_DOWN, cause).peer);
	for (int i = 0; i < 3; i++) {
		struct onesided_entry entry = next_entry(here.ring);

		CHECK_EQ(cause, entry.status);
		CHECK_EQ(0, entry.flags);
	}
}

TEST(a_wrong_secret_is_rejected)
{
	open_both();
	node_listen(&there);
	dial_fails(OTHER_SECRET, -EKEYREJECTED);
	dial_fails(SECRET " and more", -EKEYREJECTED);
	EXPECT_TRUE(stays_empty(there.events));
	EXPECT_TRUE(is_all(there.memory, LARGE, 0));
	node_join(&here, &there);
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(pair, an_existing_connection_does_not_excuse_a_wrong_secret)
{
	node_listen(&here);
	MUST(onesided_connect(there.ctx, here.address, OTHER_SECRET, &there.peer));
	expect(there.events, ONESIDED_EVENT_PEER_DOWN, -EKEYREJECTED);
	EXPECT_TRUE(round_trip(&here));
}

TEST(no_route)
{
	open_both();
	/* Guests have no route beyond their own network. */
	strcpy(there.address, "198.51.100.1:7417");
	dial_fails(SECRET, -EHOSTUNREACH);
}

TEST_F(pair, unlistening_refuses_newcomers_and_keeps_peers)
{
	MUST(onesided_unlisten(there.ctx, there.listener));
	EXPECT_EQ(-ENOENT, onesided_unlisten(there.ctx, there.listener));
	EXPECT_TRUE(round_trip(&here));
	dial_fails(SECRET, -ECONNREFUSED);
}

TEST(a_port_has_one_listener)
{
	open_both();
	node_listen(&there);
	EXPECT_EQ(-EADDRINUSE, onesided_listen(here.ctx, there.address, SECRET, NULL, NULL));
	EXPECT_EQ(-EADDRINUSE,
		  onesided_listen(here.ctx, strrchr(there.address, ':'), SECRET, NULL, NULL));
	MUST(onesided_unlisten(there.ctx, there.listener));
	EXPECT_EQ(0, onesided_listen(here.ctx, there.address, SECRET, NULL, NULL));
}

TEST_F(pair, a_dead_handle_stays_dead)
{
	struct onesided_op stale = put_op(&here, 0, 0, SMALL);

	MUST(onesided_disconnect(there.ctx, there.peer));
	expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ECONNABORTED);
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN);
	run(&there, flush_op(there.peer), -ECONNABORTED);

	node_join(&here, &there);
	EXPECT_NE(stale.peer, here.peer);
	EXPECT_EQ(0, run(&here, stale, -ESHUTDOWN).flags);
	EXPECT_TRUE(round_trip(&here));
}

#define CAUSES_REMEMBERED 256

TEST(an_old_cause_is_forgotten)
{
	uint32_t peers[CAUSES_REMEMBERED + 1];

	node_open(&there, .size = LARGE);
	node_listen(&there);
	/* With no route, a dial fails before it has cost a queue pair. */
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	node_open(&here, .size = LARGE);
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
		node_dial(&here, there.address);
		peers[i] = expect(here.events, ONESIDED_EVENT_PEER_DOWN, -EHOSTUNREACH).peer;
	}
	/* The last peer displaces the first only after its own event. */
	EVENTUALLY(try_post(here.queue, flush_op(peers[0])) == 1 &&
		   next_entry(here.ring).status == -ENOTCONN);
	run(&here, flush_op(peers[1]), -EHOSTUNREACH);
	EXPECT_EQ(-ENOENT, try_post(here.queue, flush_op(here.peer + 1)));
}

TEST_F(pair, closing_the_descriptor_is_an_orderly_end)
{
	ASSERT_EQ(0, close(onesided_fd(here.ctx)));
	here.ctx = NULL;
	EXPECT_EQ(there.peer, expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN).peer);
}

TEST(a_dial_can_be_abandoned_at_any_point)
{
	uint64_t seed = random_seed();
	struct onesided_entry event;

	open_both();
	node_listen(&there);
	for (size_t round = 0; round < 8 + scaled(24); round++) {
		node_dial(&here, there.address);
		usleep(random_below(&seed, 1U << round % 16));
		MUST(onesided_disconnect(here.ctx, here.peer));
		event = next_entry(here.events);
		if (event.kind == ONESIDED_EVENT_PEER_UP)
			event = next_entry(here.events);
		ASSERT_EQ(here.peer, event.peer);
		ASSERT_EQ(-ECONNABORTED, event.status);
	}
	node_connect(&here, there.address);
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(pair, an_idle_peer_stays_up)
{
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_DEADLINE_MS, short_deadline_ms()));
	/* The listener keeps the default, so it must adapt to the dialler's. */
	node_join(&here, &there);
	usleep(1500 * short_deadline_ms());
	EXPECT_TRUE(stays_empty(here.events));
	EXPECT_TRUE(round_trip(&here));
}

TEST_HARNESS_MAIN
