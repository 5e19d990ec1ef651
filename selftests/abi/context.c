// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A context's options, and what is refused for the state that it is in. */
#include <sched.h>

#include "support/pair.h"
#include "support/target.h"

static uint64_t option(enum onesided_option which)
{
	uint64_t value;

	MUST(onesided_get_option(here.ctx, which, &value));
	return value;
}

TEST(options_have_defaults_and_bounds)
{
	node_open(&here);
	EXPECT_EQ(DEFAULT_DEADLINE_MS, option(ONESIDED_OPT_DEADLINE_MS));
	EXPECT_EQ(200, option(ONESIDED_OPT_SPIN_US));
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_DEADLINE_MS, 200));
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_DEADLINE_MS, 3600000));
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_SPIN_US, 10000));
	EXPECT_EQ(-EINVAL, onesided_set_option(here.ctx, ONESIDED_OPT_SPIN_US, 10001));
	EXPECT_EQ(3600000, option(ONESIDED_OPT_DEADLINE_MS));
	EXPECT_EQ(10000, option(ONESIDED_OPT_SPIN_US));
}

TEST(only_one_ring_takes_events)
{
	struct onesided_ring *ring;

	node_open(&here);
	EXPECT_EQ(-EBUSY, onesided_ring_create(here.ctx, 4, 1, &ring));
	MUST(onesided_ring_destroy(here.events));
	EXPECT_EQ(0, onesided_ring_create(here.ctx, 4, 1, &ring));
}

TEST_F(pair, a_queue_cannot_use_another_contexts_ring)
{
	struct onesided_cmd_queue create = {
		.size = sizeof(create),
		.ring_fd = onesided_ring_fd(there.ring),
		.depth = 1,
	};

	MUST(onesided_queue_resize(there.queue, 1));
	EXPECT_EQ(-EINVAL, try_ioctl(onesided_fd(here.ctx), ONESIDED_IOC_QUEUE_CREATE, &create));
}

TEST(a_ring_maps_only_shared_and_within_its_length)
{
	int both = PROT_READ | PROT_WRITE, fd;

	node_open(&here, .depth = 4);
	fd = onesided_ring_fd(here.ring);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, both, MAP_PRIVATE, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, both, MAP_SHARED, fd, PAGE));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 2 * PAGE, both, MAP_SHARED, fd, 0));
	EXPECT_NE(MAP_FAILED, mmap(NULL, PAGE, both, MAP_SHARED, fd, 0));
}

TEST(memory_with_a_hole_is_refused)
{
	uint8_t *memory = map_private(3 * PAGE);
	uint32_t region;

	node_open(&here);
	ASSERT_EQ(0, munmap(memory + PAGE, PAGE));
	EXPECT_EQ(-EFAULT, onesided_register(here.ctx, memory, 3 * PAGE, 0, &region));
	EXPECT_EQ(0, onesided_register(here.ctx, memory, PAGE, 0, &region));
}

TEST_F(pair, another_address_space_is_refused)
{
	struct onesided_cmd_close close = { .size = sizeof(close) };
	struct onesided_cmd_wait wait = { .size = sizeof(wait) };
	pid_t child = fork_child();
	uint32_t region;

	if (!child) {
		CHECK_EQ(-EPERM, onesided_register(here.ctx, here.memory, 1, 0, &region));
		CHECK_EQ(-EPERM, onesided_revoke(there.ctx, there.key));
		CHECK_EQ(-EPERM, try_post(here.queue, put_op(&here, 0, 0, 1)));
		CHECK_EQ(-EPERM,
			 try_ioctl(onesided_ring_fd(here.ring), ONESIDED_IOC_RING_WAIT, &wait));
		CHECK_EQ(-EPERM, try_ioctl(onesided_fd(here.ctx), ONESIDED_IOC_CLOSE, &close));
		_exit(0);
	}
	EXPECT_EQ(0, reap(child));
	/* Nor has the fork moved the parent's pages from under its regions. */
	EXPECT_TRUE(round_trip(&here));
	EXPECT_EQ(0, memcmp(here.memory, there.memory, LARGE));
}

TEST(a_context_stays_in_its_network_namespace)
{
	struct node stranded;

	node_open(&here);
	node_open(&there);
	node_listen(&there);
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	node_open(&stranded);
	node_dial(&stranded, there.address);
	expect(stranded.events, ONESIDED_EVENT_PEER_DOWN, -EHOSTUNREACH);
	node_join(&here, &there);
	EXPECT_TRUE(round_trip(&here));
}

TEST_HARNESS_MAIN
