// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw,latest-rxe quick=debug-none
/* A moment of the ioctl fuzzer, with the same dice every time. */
#include "support/harness.h"
#include "support/ioctl_fuzzer.h"

#define SEED 1

TEST(spoilt_calls_do_no_harm)
{
	TH_LOG("seed %d", SEED);
	fuzz_ioctls((struct fuzz_plan){ SEED, .steps = 400, .ms = 30000 });
}

TEST_HARNESS_MAIN
