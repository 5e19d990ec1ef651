// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full kernels=latest rdma=none timeout=900
/* When dead peers have left all that they may, newcomers are admitted but can leave nothing. */
#include "support/clients.h"
#include "support/harness.h"

/* From docs/reference/limits.md. */
#define CLIENTS 65536

FIXTURE(full){};
FIXTURE_SETUP(full)
{
}
FIXTURE_TEARDOWN(full)
{
}

TEST_F_TIMEOUT(full, target_holds_back_notifications_and_messages, 880)
{
	struct node client, target;

	node_open(&client, .no_events = true);
	node_open(&target);
	MUST(onesided_ring_resize(target.events, 1, 1));
	node_listen(&target);
	come_and_go(&client, &target, 0, CLIENTS);
	EVENTUALLY(!live_peers(&target));

	node_connect(&client, target.address);
	EXPECT_TRUE(round_trip(&client));
	post(&client, notifying(put_op(&client, 0, 0, 0), CLIENTS));
	post(&client, send_op(&client, CLIENTS, NULL, 0));
	EXPECT_TRUE(stays_empty(client.ring));

	MUST(onesided_ring_resize(target.events, NODE_EVENTS, NODE_EVENTS));
	take_leftovers(&target, CLIENTS);
	drain(client.ring, 2);
	run(&target, from_any(recv_op(&target, CLIENTS, NULL, 0)), 0);
}

TEST_HARNESS_MAIN
