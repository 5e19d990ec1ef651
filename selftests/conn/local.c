// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: rdma=rxe slow=latest-rxe
/* The same-host link beside an RDMA device: when it is chosen, and its long copies. */
#include <ifaddrs.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>

#include "support/harness.h"
#include "support/shapes.h"
#include "support/target.h"

#define ANY ONESIDED_LINK_ANY
#define VERBS ONESIDED_LINK_VERBS
#define SAME_HOST ONESIDED_LINK_LOCAL
#define VARIABLE "ONESIDED_LINK"

static struct node here, there;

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

/* Connects, moves data, and gives the link that both ends report. */
static uint64_t link_to(struct node *dialler, struct node *listener, const char *address)
{
	struct onesided_entry dialled, accepted;

	node_dial(dialler, address);
	dialled = expect(dialler->events, ONESIDED_EVENT_PEER_UP, 0);
	accepted = expect(listener->events, ONESIDED_EVENT_PEER_UP, 0);
	CHECK_EQ(dialled.data, accepted.data);
	listener->peer = accepted.peer;
	listener->peer_key = dialler->key;
	dialler->peer_key = listener->key;
	CHECK(round_trip(dialler));
	return dialled.data;
}

static uint64_t link_between_both(void)
{
	node_listen(&there);
	return link_to(&here, &there, there.address);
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

static pthread_barrier_t starting_line;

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

static void on_both(void *(*function)(void *node))
{
	pthread_t thread;

	CHECK(!pthread_barrier_init(&starting_line, NULL, 2));
	CHECK(!pthread_create(&thread, NULL, function, &there));
	function(&here);
	CHECK(!pthread_join(thread, NULL));
	pthread_barrier_destroy(&starting_line);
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

/* Several of the link's pieces, and no whole number of them. */
#define BLOCK (MIB / 2 + PAGE)

static void join_with(size_t size)
{
	node_open(&here, .size = size);
	node_open(&there, .size = size);
	CHECK_EQ(SAME_HOST, link_between_both());
}

/* A node sends from its first block to the other's second, and gets that back to its third. */
static void *copy_across(void *argument)
{
	struct node *node = argument;

	for (size_t round = 0; round < 2 + scaled(14); round++) {
		fill(node->memory, BLOCK, 2 * round + (node == &here));
		pthread_barrier_wait(&starting_line);
		post(node, put_op(node, 0, BLOCK, BLOCK));
		post(node, flagged(get_op(node, 2 * BLOCK, BLOCK, BLOCK), ONESIDED_F_FENCE));
		drain(node->ring, 2);
		CHECK(!memcmp(node->memory, node->memory + 2 * BLOCK, BLOCK));
	}
	return NULL;
}

TEST(both_ends_copy_at_once)
{
	join_with(3 * BLOCK);
	on_both(copy_across);
	EXPECT_EQ(0, memcmp(here.memory, there.memory + BLOCK, BLOCK));
	EXPECT_EQ(0, memcmp(there.memory, here.memory + BLOCK, BLOCK));
}

#define SOURCE 0x5c
#define RECLAIMED 0xee
#define REPEATS (1U << 28)

/*
 * Copies one block for hours on any machine, and only then the next. So whatever
 * returns with the next block untouched has not waited for the copy.
 */
static void post_endless(struct node *node, int opcode, uint64_t local, uint64_t offset)
{
	const struct onesided_shape shape = {
		.block = BLOCK,
		.count = { REPEATS, 2 },
		.stride = { 0, BLOCK },
	};
	const struct onesided_shape shapes[ENDS] = { shape, shape };
	struct onesided_op op = put_op(node, local, offset, 2ULL * REPEATS * BLOCK);

	op.opcode = opcode;
	post(node, shaped(op, shapes));
}

/* Returns when the copy has been seen to write its block anew. */
static void await_copying(uint8_t *destination)
{
	__atomic_store_n(&destination[BLOCK - 1], 0, __ATOMIC_SEQ_CST);
	EVENTUALLY(__atomic_load_n(&destination[BLOCK - 1], __ATOMIC_SEQ_CST) == SOURCE);
}

static void check_cut_short(struct onesided_entry entry)
{
	CHECK_EQ(-ENOKEY, entry.status);
	CHECK_EQ(ONESIDED_ENTRY_MAYBE, entry.flags);
}

FIXTURE(endless){};

FIXTURE_VARIANT(endless)
{
	int opcode;
	/* Whether the initiator waits in the kernel, and so copies for itself. */
	bool waits;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(endless, awaited_put) { ONESIDED_OP_PUT, true };
FIXTURE_VARIANT_ADD(endless, awaited_get) { ONESIDED_OP_GET, true };
FIXTURE_VARIANT_ADD(endless, unattended_put) { ONESIDED_OP_PUT, false };
FIXTURE_VARIANT_ADD(endless, unattended_get) { ONESIDED_OP_GET, false };
/* clang-format on */

/* The initiator is a child, and @here is the owner of the key. */
static struct target child;
static uint8_t *source, *destination;
static const FIXTURE_VARIANT(endless) * job;

static void copy_endlessly(struct node *node, const char *address)
{
	node_dial(node, address);
	CHECK_EQ(SAME_HOST, expect(node->events, ONESIDED_EVENT_PEER_UP, 0).data);
	node->peer_key = run(node, lookup_op(node, NODE_NAME), 0).key;
	post_endless(node, job->opcode, 0, 0);
	while (!job->waits && !ring_is_readable(node->ring))
		usleep(1000);
	check_cut_short(next_entry(node->ring));
	_exit(0);
}

FIXTURE_SETUP(endless)
{
	bool get = variant->opcode == ONESIDED_OP_GET;

	job = variant;
	target_start(&child, .size = 2 * BLOCK);
	node_open(&here, .size = 2 * BLOCK);
	node_listen(&here);
	source = get ? here.memory : child.node->memory;
	destination = get ? child.node->memory : here.memory;
	memset(source, SOURCE, 2 * BLOCK);
	target_begin(&child, copy_endlessly, here.address);
	node_accept(&here);
	await_copying(destination);
	await_copying(destination);
}

FIXTURE_TEARDOWN(endless)
{
	node_close(&here);
}

TEST_F(endless, ends_with_sigkill)
{
	target_kill(&child);
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);
	memset(destination, RECLAIMED, BLOCK);
	EXPECT_TRUE(stays_empty(here.events));
	EXPECT_TRUE(is_all(destination, BLOCK, RECLAIMED));
	EXPECT_TRUE(is_all(destination + BLOCK, BLOCK, 0));
}

/* A late write would spoil the mark, and a late read would carry it over. */
TEST_F(endless, does_not_hold_up_a_revoke)
{
	uint8_t *theirs = child.node->memory;

	MUST(onesided_revoke(here.ctx, here.key));
	memset(here.memory, RECLAIMED, BLOCK);
	ASSERT_EQ(0, reap(child.pid));
	EXPECT_TRUE(is_all(here.memory, BLOCK, RECLAIMED));
	EXPECT_EQ(NULL, memchr(theirs, RECLAIMED, BLOCK));
	EXPECT_TRUE(is_all(destination + BLOCK, BLOCK, 0));
}

TEST(endless_copies_both_ways_starve_nothing)
{
	struct node *ends[] = { &here, &there };

	join_with(4 * BLOCK);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		memset(ends[i]->memory, SOURCE, 2 * BLOCK);
		post_endless(ends[i], ONESIDED_OP_PUT, 0, 2 * BLOCK);
	}
	for (size_t i = 0; i < 2 * ARRAY_SIZE(ends); i++)
		await_copying(ends[i % 2]->memory + 2 * BLOCK);

	MUST(onesided_revoke(there.ctx, there.key));
	memset(there.memory + 2 * BLOCK, RECLAIMED, BLOCK);
	check_cut_short(next_entry(here.ring));
	await_copying(here.memory + 2 * BLOCK);
	MUST(onesided_revoke(here.ctx, here.key));
	check_cut_short(next_entry(there.ring));
	EXPECT_TRUE(is_all(there.memory + 2 * BLOCK, BLOCK, RECLAIMED));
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
