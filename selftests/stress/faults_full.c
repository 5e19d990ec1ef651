// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full kernels=debug timeout=600
/* Checked operations and dials, while allocations fail at random in softirqs and work items. */
#include "support/harness.h"
#include "support/trials.h"

#define ROUNDS 400

FIXTURE(storms){};

FIXTURE_VARIANT(storms)
{
	struct storm storm;
};

FIXTURE_VARIANT_ADD(storms, module_in_softirqs){ { STORM_ATOMIC, false, 1, 20 } };
FIXTURE_VARIANT_ADD(storms, module_in_workers){ { STORM_WORKERS, false, 1, 10 } };
/* A driver's allocation that fails can cost the link. */
FIXTURE_VARIANT_ADD(storms, anything_in_softirqs){ { STORM_ATOMIC, true, 1, 1 } };
FIXTURE_VARIANT_ADD(storms, anything_in_workers){ { STORM_WORKERS, true, 1, 1 } };

FIXTURE_SETUP(storms)
{
}

/* In the parent, which is still root, and runs even after a failure. */
FIXTURE_TEARDOWN_PARENT(storms)
{
	faults_end();
}

TEST_F_TIMEOUT(storms, traffic_stays_right, 280)
{
	trials_in_storm(variant->storm, random_seed(), ROUNDS);
}

TEST_HARNESS_MAIN
