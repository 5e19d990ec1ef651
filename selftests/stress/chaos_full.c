// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full guests=2 kernels=debug timeout=900
/* The long form of chaos.c, with a fresh seed, and frames that span several packets. */
#include "chaos/chaos.h"
#include "support/guests.h"
#include "support/harness.h"

FIXTURE(chaos){};

FIXTURE_SETUP(chaos)
{
	link_set_mtu(ETHERNET_MTU);
	guests_meet();
}

FIXTURE_TEARDOWN_PARENT(chaos)
{
	chaos_clear_up();
	link_set_mtu(RIG_MTU);
}

TEST_F_TIMEOUT(chaos, a_thousand_faults, 1700)
{
	chaos_run((struct chaos_plan){
		.seed = random_seed(), .faults = 1000, .operations = 1000000 });
}

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
