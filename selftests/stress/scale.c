// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full alone kernels=6.1,latest timeout=1200
/* Many peers, keys and threads. Times are printed and never judged: a guest's vary too much. */
#include "support/crowds.h"
#include "support/harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

/* The small job may fit partly in memory that an earlier one has yet to give back. */
#define SLAB_ROOM ((int64_t)MIB)

/* Gives the bytes that the full job took. */
static int64_t grows_with_the_job(int64_t (*job)(unsigned int count), unsigned int full)
{
	unsigned int tenth = TENTH(full);
	int64_t small = job(tenth), large = job(full);
	int64_t allowed = (small + small / 10 + SLAB_ROOM) * full / tenth;

	/* Or the measurement has missed the job. */
	CHECK(small > 0 && large > 2 * small);
	if (large > allowed)
		FAIL("%u took %jd bytes, but %u took %jd", tenth, (intmax_t)small, full,
		     (intmax_t)large);
	return large;
}

/* The job with the least slack comes first, before any other has left memory to be freed. */
TEST(threads)
{
	grows_with_the_job(crowd_of_threads, MANY_THREADS);
}

TEST(peers)
{
	/* Each connection has two ends here, which are idle again after their work. */
	EXPECT_LE(grows_with_the_job(crowd_of_peers, MANY_PEERS), IDLE_PEER_MAX * 2 * MANY_PEERS);
}

TEST(regions_and_keys)
{
	grows_with_the_job(crowd_of_keys, MANY_KEYS);
}

TEST_HARNESS_MAIN
