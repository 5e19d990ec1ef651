// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: rdma=rxe slow=latest-rxe,debug-rxe
/* When the same-host link is chosen, on a host that also has an RDMA device. */
#include <ifaddrs.h>
#include <netdb.h>
#include <sched.h>

#include "support/same_host.h"
#include "support/target.h"

#define ANY ONESIDED_LINK_ANY
#define VERBS ONESIDED_LINK_VERBS
#define VARIABLE "ONESIDED_LINK"

static void open_both(void)
{
	node_open(&here, .size = LARGE);
	node_open(&there, .size = LARGE);
}

static void set_link(struct node *node, enum onesided_link link)
{
	MUST(onesided_set_option(node->ctx, ONESIDED_OPT_LINK, link));
}

/* The address lasts until the next call. */
static const char *at_port_of(const char *host, const struct node *listener)
{
	static char address[2 * ONESIDED_ADDRESS_SIZE];

	snprintf(address, sizeof(address), "%s%s", host, strrchr(listener->address, ':'));
	return address;
}

static void dial_fails(struct node *node, const char *address, int cause)
{
	node_dial(node, address);
	CHECK_EQ(node->peer, expect(node->events, ONESIDED_EVENT_PEER_DOWN, cause).peer);
}

TEST(either_end_can_insist_on_the_device)
{
	open_both();
	EXPECT_EQ(SAME_HOST, link_between_both());
	for (int dialler = VERBS; dialler >= ANY; dialler--) {
		for (int listener = VERBS; listener >= ANY; listener--) {
			set_link(&here, dialler);
			set_link(&there, listener);
			EXPECT_EQ(dialler == ANY && listener == ANY ? SAME_HOST : VERBS,
				  link_between_both());
		}
	}
}

TEST(a_listener_keeps_the_choice_that_it_was_made_with)
{
	open_both();
	node_listen(&there);
	set_link(&there, VERBS);
	EXPECT_EQ(SAME_HOST, link_to(&here, &there, there.address));
	node_listen(&there);
	set_link(&there, ANY);
	EXPECT_EQ(VERBS, link_to(&here, &there, there.address));
}

TEST(the_variable_sets_the_option)
{
	static const struct {
		const char *text;
		int link;
	} cases[] = {
		{ "verbs", VERBS },	{ "VeRbS", VERBS },	{ " \tverbs ", VERBS },
		{ "verbs\r\n", VERBS }, { "any", SAME_HOST },	{ " ANY\r\n", SAME_HOST },
		{ "", SAME_HOST },	{ " \r\n", SAME_HOST },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		setenv(VARIABLE, cases[i].text, 1);
		node_open(i % 2 ? &here : &there, .size = LARGE);
		unsetenv(VARIABLE);
		node_open(i % 2 ? &there : &here, .size = LARGE);
		EXPECT_EQ(cases[i].link, link_between_both());
		node_close(&here);
		node_close(&there);
	}
}

TEST(the_option_overrides_the_variable)
{
	setenv(VARIABLE, "verbs", 1);
	open_both();
	set_link(&here, ANY);
	set_link(&there, ANY);
	EXPECT_EQ(SAME_HOST, link_between_both());
}

TEST(a_bad_variable_is_refused_by_name)
{
	static const char *const texts[] = { "local", "verb", "verbsx", "verbs any", "1" };
	struct onesided *ctx;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		setenv(VARIABLE, texts[i], 1);
		EXPECT_EQ(-EINVAL, onesided_open(&ctx));
		EXPECT_NE(NULL, strstr(onesided_last_error(), VARIABLE));
	}
}

static const char *link_local_host(void)
{
	static char host[ONESIDED_ADDRESS_SIZE + 2];
	char name[ONESIDED_ADDRESS_SIZE];
	struct ifaddrs *all;

	/* Just after boot it is tentative. */
	EVENTUALLY(system("ip -6 address show tentative | grep -q ."));
	CHECK(!getifaddrs(&all));
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		const struct sockaddr_in6 *address = (const void *)one->ifa_addr;

		if (!address || address->sin6_family != AF_INET6 ||
		    !IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr))
			continue;
		CHECK(!getnameinfo(one->ifa_addr, sizeof(*address), name, sizeof(name), NULL, 0,
				   NI_NUMERICHOST));
		snprintf(host, sizeof(host), "[%s]", name);
		freeifaddrs(all);
		return host;
	}
	FAIL("the guest has no link-local address");
}

static void reached_at(const char *host)
{
	struct onesided_address dialled, accepted;

	node_listen_at(&there, host);
	MUST(onesided_address_parse(there.address, &dialled));
	node_dial(&here, there.address);
	accepted = expect(there.events, ONESIDED_EVENT_PEER_UP, 0).address;
	CHECK_EQ(SAME_HOST, expect(here.events, ONESIDED_EVENT_PEER_UP, 0).data);
	dialled.port = 0;
	CHECK(!memcmp(&dialled, &accepted, sizeof(dialled)));
	here.peer_key = there.key;
	CHECK(round_trip(&here));
}

TEST(every_kind_of_address_is_reached)
{
	open_both();
	reached_at(guest_host(0, AF_INET));
	reached_at(guest_host(0, AF_INET6));
	reached_at(link_local_host());
	reached_at("127.0.0.1");
	reached_at("127.1.2.3");
	reached_at("[::1]");
}

static uint64_t link_through(const char *host)
{
	return link_to(&here, &there, at_port_of(host, &there));
}

TEST(a_wildcard_listener_has_every_address)
{
	open_both();
	node_listen_at(&there, "0.0.0.0");
	EXPECT_EQ(SAME_HOST, link_through(guest_host(0, AF_INET)));
	EXPECT_EQ(SAME_HOST, link_through("127.0.0.1"));
	dial_fails(&here, at_port_of("[::1]", &there), -ECONNREFUSED);

	node_listen_at(&there, "[::]");
	EXPECT_EQ(SAME_HOST, link_through(guest_host(0, AF_INET6)));
	EXPECT_EQ(SAME_HOST, link_through(guest_host(0, AF_INET)));
	EXPECT_EQ(SAME_HOST, link_through("[::1]"));

	/* The same listener takes both links. */
	set_link(&here, VERBS);
	EXPECT_EQ(VERBS, link_through(guest_host(0, AF_INET)));
}

TEST(nobody_listens)
{
	open_both();
	node_listen(&there);
	dial_fails(&here, at_port_of("127.0.0.1", &there), -ECONNREFUSED);
	dial_fails(&here, at_port_of(guest_host(0, AF_INET6), &there), -ECONNREFUSED);
	MUST(onesided_unlisten(there.ctx, there.listener));
	dial_fails(&here, there.address, -ECONNREFUSED);
	EXPECT_TRUE(stays_empty(there.events));
}

TEST(another_namespace_reaches_nothing_and_has_its_own_ports)
{
	struct node stranger, neighbour;

	open_both();
	node_listen_at(&there, "0.0.0.0");
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	shell("ip link set lo up");
	node_open(&stranger, .size = LARGE);
	node_open(&neighbour, .size = LARGE);
	dial_fails(&stranger, at_port_of("127.0.0.1", &there), -ECONNREFUSED);
	dial_fails(&stranger, at_port_of(guest_host(0, AF_INET), &there), -EHOSTUNREACH);

	MUST(onesided_listen(neighbour.ctx, there.address, SECRET, NULL, NULL));
	EXPECT_EQ(SAME_HOST, link_to(&stranger, &neighbour, at_port_of("127.0.0.1", &there)));
	EXPECT_TRUE(stays_empty(there.events));
	EXPECT_EQ(SAME_HOST, link_through("127.0.0.1"));
	EXPECT_TRUE(stays_empty(neighbour.events));
}

#define DEVICELESS "198.51.100.7"

TEST(an_address_needs_no_device)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	shell("ip link set lo up && ip address add " DEVICELESS "/32 dev lo");
	open_both();
	reached_at(DEVICELESS);
	EXPECT_EQ(-EADDRINUSE, onesided_listen(here.ctx, there.address, SECRET, NULL, NULL));
	EXPECT_EQ(-EADDRNOTAVAIL, onesided_listen(here.ctx, "198.51.100.8:0", SECRET, NULL, NULL));
	set_link(&here, VERBS);
	EXPECT_EQ(-ENODEV, onesided_listen(here.ctx, DEVICELESS ":0", SECRET, NULL, NULL));
}

static void *dial_across(void *argument)
{
	struct node *node = argument, *other = node == &here ? &there : &here;
	struct onesided_entry up;

	pthread_barrier_wait(&starting_line);
	node_dial(node, other->address);
	node->peer_key = other->key;
	run(node, notifying(put_op(node, 0, 0, LARGE), 1), 0);
	up = expect(node->events, ONESIDED_EVENT_PEER_UP, 0);
	CHECK_EQ(node->peer, up.peer);
	CHECK_EQ(SAME_HOST, up.data);
	CHECK_EQ(node->peer, expect(node->events, ONESIDED_EVENT_PUT, 0).peer);
	return NULL;
}

TEST(crossing_dials_give_one_peer_each)
{
	for (size_t round = 0; round < scaled(16); round++) {
		open_both();
		node_listen(&here);
		node_listen(&there);
		on_both(dial_across);
		MUST(onesided_disconnect(here.ctx, here.peer));
		ASSERT_EQ(there.peer,
			  expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN).peer);
		node_close(&here);
		node_close(&there);
	}
}

FIXTURE(device){};

FIXTURE_SETUP(device)
{
	open_both();
}

/* In the parent, so that later programs have a device however the test ended. */
FIXTURE_TEARDOWN_PARENT(device)
{
	shell("test -e /sys/class/infiniband/rxe0 || "
	      "rdma link add rxe0 type rxe netdev $GUEST_NETDEV");
}

TEST_F(device, may_be_removed)
{
	struct node wired;

	node_open(&wired, .size = LARGE);
	set_link(&wired, VERBS);
	ASSERT_EQ(SAME_HOST, link_between_both());
	ASSERT_EQ(VERBS, link_to(&wired, &there, there.address));
	MUST(onesided_unlisten(there.ctx, there.listener));
	shell("rdma link delete rxe0");
	expect(wired.events, ONESIDED_EVENT_PEER_DOWN, -ENETDOWN);
	EXPECT_EQ(there.peer, expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ENETDOWN).peer);
	EXPECT_TRUE(round_trip(&here));
	EXPECT_EQ(SAME_HOST, link_between_both());
}

int main(int argc, char **argv)
{
	/* The rig sets it for every program that has an RDMA device. */
	unsetenv(VARIABLE);
	return test_harness_run(argc, argv);
}
