// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1-rxe,latest-none
/* The jobs of scale.c at a tenth of their size, with the bound on an idle peer. */
#include "support/crowds.h"
#include "support/harness.h"

TEST(peers)
{
	crowd_of_peers(TENTH(MANY_PEERS));
}

TEST(regions_and_keys)
{
	crowd_of_keys(TENTH(MANY_KEYS));
}

TEST(threads)
{
	crowd_of_threads(TENTH(MANY_THREADS));
}

TEST_HARNESS_MAIN
