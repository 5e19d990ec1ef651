// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full kernels=6.1,latest
/* More than a connection caches, which cannot be scaled down for a slow kernel. */
#include "support/pair.h"

#define CACHED_KEYS 16384
#define CACHED_WINDOWS 512

/* Key n opens bytes from n on, so a mixed-up key puts them in the wrong place. */
static void put_through(const uint64_t *keys, size_t count, size_t length)
{
	struct onesided_op ops[NODE_DEPTH];

	for (size_t first = 0; first < count; first += NODE_DEPTH) {
		for (size_t i = 0; i < NODE_DEPTH; i++)
			ops[i] = keyed(put_op(&here, first + i, 0, length), keys[first + i]);
		CHECK_EQ(NODE_DEPTH, onesided_submit(here.queue, ops, NODE_DEPTH));
		drain(here.ring, NODE_DEPTH);
	}
	settle(&here);
}

static bool outgrows_cache(size_t cached, size_t length)
{
	size_t count = cached + 2 * NODE_DEPTH;
	uint64_t *keys = map_private(count * sizeof(*keys));

	for (size_t i = 0; i < count; i++)
		keys[i] = node_key(&there, i, length, READ_WRITE);
	fill(here.memory, here.size, 1);
	put_through(keys, count, length);
	CHECK(!memcmp(here.memory, there.memory, count + length - 1));

	/* The oldest have been evicted: they must still work, and still end. */
	MUST(onesided_revoke(there.ctx, keys[NODE_DEPTH]));
	run(&here, keyed(put_op(&here, 0, 0, length), keys[NODE_DEPTH]), -ENOKEY);
	fill(here.memory, here.size, 2);
	put_through(keys, NODE_DEPTH, length);
	return !memcmp(here.memory, there.memory, NODE_DEPTH + length - 1);
}

TEST_F(pair, more_keys_than_are_cached)
{
	EXPECT_TRUE(outgrows_cache(CACHED_KEYS, 1));
}

TEST_F(pair, more_windows_than_are_cached)
{
	EXPECT_TRUE(outgrows_cache(CACHED_WINDOWS, 2 * KIB));
}

TEST_HARNESS_MAIN
