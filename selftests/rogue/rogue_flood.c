// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs full kernels=6.1,latest rdma=rxe
/* Half-open connections stop at their limit, and leave admitted peers alone. */
#include <sys/resource.h>

#include "support/rogue_fixture.h"

/* From docs/reference/limits.md. */
#define HALF_OPEN_MAX 1024

static enum os_wire_status knock(struct rogue *caller)
{
	struct transcript transcript = rogue_open(caller, &node);

	return rogue_greet(caller, greeting_for(transcript), &transcript);
}

static bool is_let_in(void)
{
	enum os_wire_status status = knock(&rogue);

	CHECK(status == OS_WIRE_OK || status == OS_WIRE_FULL);
	rogue_close(&rogue);
	return status == OS_WIRE_OK;
}

FIXTURE(patient){};

FIXTURE_SETUP(patient)
{
	/* Each rogue has three descriptors. */
	const struct rlimit files = { 4 * HALF_OPEN_MAX, 4 * HALF_OPEN_MAX };

	CHECK(!setrlimit(RLIMIT_NOFILE, &files));
	open_nodes(LONGEST_DEADLINE_MS);
}

FIXTURE_TEARDOWN(patient)
{
	close_nodes();
}

TEST_F_TIMEOUT(patient, listener_refuses_what_is_beyond_the_limit, 280)
{
	static struct rogue flood[HALF_OPEN_MAX];

	for (int i = 0; i < HALF_OPEN_MAX; i++)
		ASSERT_EQ(OS_WIRE_OK, knock(&flood[i]));
	EXPECT_FALSE(is_let_in());
	check_unharmed();
	rogue_close(&flood[0]);
	/* The end of a half-open connection gives no event. */
	EVENTUALLY(is_let_in());
	for (int i = 1; i < HALF_OPEN_MAX; i++)
		rogue_close(&flood[i]);
	check_unharmed();
}

TEST_HARNESS_MAIN
