// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: rdma=rxe,siw slow=debug-rxe
/* The RDMA device goes away, with the module holding on to it. */
#include <sys/socket.h>

#include "support/harness.h"
#include "support/stream.h"
#include "support/target.h"

static struct node here, there;

static void remove_device(void)
{
	shell("rdma link delete ${GUEST_RDMA}0");
}

static void add_device(void)
{
	shell("test -e /sys/class/infiniband/${GUEST_RDMA}0 || "
	      "rdma link add ${GUEST_RDMA}0 type $GUEST_RDMA netdev $GUEST_NETDEV");
}

FIXTURE(device){};

FIXTURE_SETUP(device)
{
	node_open(&here);
	node_open(&there);
}

/* In the parent, so that later programs have a device however a test ended. */
FIXTURE_TEARDOWN_PARENT(device)
{
	add_device();
}

static int await_loss(struct node *node)
{
	struct onesided_entry event = next_entry(node->events);

	CHECK_EQ(ONESIDED_EVENT_PEER_DOWN, event.kind);
	CHECK_EQ(node->peer, event.peer);
	return event.status;
}

TEST_F(device, removed_under_load)
{
	struct stream puts, gets;

	node_join(&here, &there);
	MUST(onesided_unlisten(there.ctx, there.listener));
	stream_start(&puts, &here, put_op(&here, 0, 0, LARGE));
	stream_start(&gets, &there, get_op(&there, LARGE, LARGE, LARGE));
	remove_device();
	EXPECT_EQ(-ENETDOWN, await_loss(&here));
	EXPECT_EQ(-ENETDOWN, await_loss(&there));
	EXPECT_EQ(-ENETDOWN, stream_join(&puts));
	EXPECT_EQ(-ENETDOWN, stream_join(&gets));

	/* The contexts, their regions and their keys outlive the device. */
	add_device();
	node_listen(&there);
	node_join(&here, &there);
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(device, removed_under_a_listener_and_a_stopped_process)
{
	char text[ONESIDED_ADDRESS_SIZE];
	struct onesided_entry event;
	struct target target;

	target_start(&target);
	node_connect(&here, target.node->address);
	target_stop(&target);
	node_listen(&there);
	remove_device();
	EXPECT_EQ(-ENETDOWN, await_loss(&here));
	event = next_entry(there.events);
	EXPECT_EQ(ONESIDED_EVENT_LISTENER_DOWN, event.kind);
	EXPECT_EQ(there.listener, event.data);
	EXPECT_STREQ(there.address, onesided_address_text(&event.address, text));
	target_kill(&target);
}

/* Nothing else of the module's keeps the device while this one's ID is destroyed. */
TEST_F(device, removed_under_a_lone_listener)
{
	node_listen(&there);
	remove_device();
	EXPECT_EQ(ONESIDED_EVENT_LISTENER_DOWN, next_entry(there.events).kind);
}

TEST_F(device, missing)
{
	const char *host = guest_host(0, AF_INET);

	remove_device();
	EXPECT_EQ(-ENODEV, onesided_listen(there.ctx, host, SECRET, NULL, NULL));
	node_dial(&here, host);
	EXPECT_EQ(-ENODEV, await_loss(&here));
}

TEST_HARNESS_MAIN
