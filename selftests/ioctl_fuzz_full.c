// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full
/* A minute of the ioctl fuzzer, with fresh dice. */
#include <limits.h>

#include "support/harness.h"
#include "support/ioctl_fuzzer.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 200

TEST(spoilt_calls_do_no_harm)
{
	struct fuzz_gaps gaps = fuzz_ioctls((struct fuzz_plan){ random_seed(), ULONG_MAX, 60000 });

	EXPECT_EQ(0, gaps.ioctls);
	EXPECT_EQ(0, gaps.opcodes);
}

TEST_HARNESS_MAIN
