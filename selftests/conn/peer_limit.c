// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full rdma=none kernels=6.1,latest memory=2G
/*
 * The most peers that a context may have. Its own failed dials whose event has
 * found no room count against its dials, and need little memory.
 */
#include "support/harness.h"

#define MOST 4096
#define BURST 64

static struct node full, other;

TEST(live_peers_limit_admission)
{
	/* So many heartbeats at the default deadline would be all that an emulator does. */
	const int deadline_ms = 120000;
	struct node crowd;

	node_open(&full, .no_events = true, .deadline_ms = deadline_ms);
	node_open(&crowd, .deadline_ms = deadline_ms);
	node_listen(&full);
	for (int count = 0; count < MOST; count++) {
		node_dial(&crowd, full.address);
		expect(crowd.events, ONESIDED_EVENT_PEER_UP, 0);
	}
	node_open(&other);
	node_dial(&other, full.address);
	expect(other.events, ONESIDED_EVENT_PEER_DOWN, -EUSERS);

	MUST(onesided_disconnect(crowd.ctx, crowd.peer));
	EVENTUALLY(live_peers(&full) < MOST);
	node_connect(&other, full.address);
	EXPECT_TRUE(round_trip(&other));
}

TEST(unread_failures_limit_dials_but_not_admission)
{
	struct onesided_cmd_endpoint cmd = {
		.size = sizeof(cmd),
		.secret = (uintptr_t)"not the listener's secret",
		.secret_length = ONESIDED_SECRET_MIN,
	};
	int refused = 0;

	node_open(&full);
	MUST(onesided_ring_resize(full.events, 1, 1));
	node_open(&other);
	node_listen(&full);
	node_listen(&other);
	MUST(onesided_address_parse(other.address, &cmd.address));
	/* One more, whose event fits in the ring. */
	for (int count = 0; count <= MOST; count++) {
		if (count % BURST == 0)
			EVENTUALLY(!live_peers(&full));
		ASSERT_EQ(0, try_ioctl(onesided_fd(full.ctx), ONESIDED_IOC_CONNECT, &cmd));
	}
	ASSERT_EQ(-EDQUOT, try_ioctl(onesided_fd(full.ctx), ONESIDED_IOC_CONNECT, &cmd));
	EXPECT_EQ(ONESIDED_LIMIT_PEERS, cmd.out_limit.id);
	EXPECT_EQ(MOST, cmd.out_limit.used);
	EXPECT_EQ(MOST, cmd.out_limit.allowed);
	node_connect(&other, full.address);

	MUST(onesided_ring_resize(full.events, NODE_EVENTS, NODE_EVENTS));
	for (int count = 0; count <= MOST + 1; count++)
		refused += next_entry(full.events).status == -EKEYREJECTED;
	EXPECT_EQ(MOST + 1, refused);
	node_open(&other);
	node_join(&full, &other);
	EXPECT_TRUE(round_trip(&other));
}

TEST_HARNESS_MAIN
