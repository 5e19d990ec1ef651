// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full guests=2 kernels=debug
/* Checked work of every kind, through each kind of fault in each guest; see chaos/chaos.h. */
#include "chaos/chaos.h"
#include "support/guests.h"
#include "support/harness.h"

FIXTURE(chaos){};

FIXTURE_SETUP(chaos)
{
	guests_meet();
}

FIXTURE_TEARDOWN_PARENT(chaos)
{
	chaos_clear_up();
}

TEST_F_TIMEOUT(chaos, every_fault_once_or_more, 240)
{
	/* Fixed unless one is given, so that every run meets the same faults. */
	uint64_t seed = getenv("ONESIDED_TEST_SEED") ? random_seed() : 1;

	chaos_run((struct chaos_plan){ .seed = seed, .faults = 48, .operations = 48000 });
}

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
