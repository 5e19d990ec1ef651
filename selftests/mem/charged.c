// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full alone kernels=6.1,latest rdma=rxe
/*
 * What each kind of object takes of the kernel's memory, and how much of that its
 * owner's cgroup pays for. docs/reference/performance.md has what this prints.
 */
#include <sys/mman.h>

#include "support/cgroup.h"
#include "support/footprint.h"
#include "support/harness.h"
#include "support/node.h"

static struct node here, there;

/* A window costs most when no page follows its neighbour in physical memory. */
static uint8_t *map_scattered(size_t size)
{
	uint8_t *memory = map_private(size);

	CHECK(!madvise(memory, size, MADV_NOHUGEPAGE));
	for (size_t start = 0; start < 2 * PAGE; start += PAGE)
		for (size_t at = start; at < size; at += 2 * PAGE)
			memory[at] = 1;
	return memory;
}

FIXTURE(charged){};

FIXTURE_SETUP(charged)
{
	setenv("ONESIDED_LINK", "verbs", true);
	cgroup_create("memory");
	cgroup_enter();
	node_open(&here, .size = 2 * MIB, .deadline_ms = 60000);
	node_open(&there, .size = 2 * MIB, .deadline_ms = 60000, .memory = map_scattered(2 * MIB));
	/* The first peer pays for what the kernel sets up once. */
	node_join(&here, &there);
}

FIXTURE_TEARDOWN(charged)
{
	node_close(&here);
	node_close(&there);
	cgroup_leave();
	cgroup_remove();
}

/* Makes @count objects, @each with one call, and gives the cgroup's share in percent. */
static int64_t weigh(void (*make)(void), int each, int count, const char *what)
{
	struct footprint start = footprint_now();
	int64_t charged = cgroup_get("memory.current", ""), total;

	for (int made = 0; made < count; made += each)
		make();
	total = footprint_since(start).total;
	charged = cgroup_get("memory.current", "") - charged;
	CHECK(total > 0);
	fprintf(stderr, "# %d %s: %jd bytes each, of which charged %jd\n", count, what,
		(intmax_t)(total / count), (intmax_t)(charged / count));
	return 100 * charged / total;
}

/* It stays until the test's process ends. */
static void open_context(void)
{
	struct onesided *ctx;

	MUST(onesided_open(&ctx));
}

TEST_F(charged, contexts)
{
	EXPECT_GE(weigh(open_context, 1, 512, "contexts"), 80);
}

static void listen_again(void)
{
	node_listen(&there);
}

/* Most of a listener is rdma_cm's. */
TEST_F(charged, listeners)
{
	EXPECT_GE(weigh(listen_again, 1, 1000, "listeners"), 10);
}

static void join_again(void)
{
	node_join(&here, &there);
}

TEST_F(charged, connections)
{
	EXPECT_GE(weigh(join_again, 2, 256, "ends of connections"), 50);
}

static void map_window(void)
{
	here.peer_key = node_key(&there, 0, 2 * MIB, READ_WRITE);
	run(&here, get_op(&here, 0, 0, LARGE), 0);
}

TEST_F(charged, windows)
{
	EXPECT_GE(weigh(map_window, 1, 500, "windows of 2 MiB, with their keys"), 50);
}

TEST_HARNESS_MAIN
