// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full timeout=600
/* The ioctl fuzzer with fresh dice, for a minute and until it has reached everything. */
#include <limits.h>

#include "support/harness.h"
#include "support/ioctl_fuzzer.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 500

TEST(spoilt_calls_do_no_harm)
{
	fuzz_ioctls((struct fuzz_plan){ random_seed(), ULONG_MAX, 60000, .thorough = true });
}

TEST_HARNESS_MAIN
