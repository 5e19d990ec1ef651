// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=latest rdma=none
/* What dead peers leave behind takes little memory, and keeps nobody out. */
#include "support/clients.h"
#include "support/footprint.h"
#include "support/harness.h"

/* More than a context may have peers. */
#define CLIENTS 4400

TEST(a_target_that_makes_no_calls_admits_client_after_client)
{
	struct node client, target;
	struct footprint start;

	node_open(&client, .no_events = true);
	node_open(&target);
	node_listen(&target);
	start = footprint_now();
	come_and_go(&client, &target, 0, CLIENTS);
	EXPECT_LT(footprint_since(start).total / CLIENTS, 3 * (int64_t)KIB);
	take_leftovers(&target, CLIENTS);
}

TEST_HARNESS_MAIN
