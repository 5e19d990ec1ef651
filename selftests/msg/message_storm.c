// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=debug rdma=rxe
/* Messages arrive whole although allocations fail, in softirqs or in workers. */
#include "support/harness.h"
#include "support/injection.h"
#include "support/message.h"

static struct node sender, receiver;

FIXTURE(storm){};

FIXTURE_SETUP(storm)
{
	node_open(&sender, .deadline_ms = short_deadline_ms());
	node_open(&receiver, .deadline_ms = short_deadline_ms());
	node_join(&sender, &receiver);
}

FIXTURE_TEARDOWN_PARENT(storm)
{
	faults_end();
}

static void send_then_receive(size_t length, int count)
{
	for (int i = 0; i < count; i++) {
		fill(sender.memory, length, i);
		post(&sender, send_op(&sender, 0, sender.memory, length));
	}
	for (int i = 0; i < count; i++) {
		run(&receiver, in_region(recv_op(&receiver, 0, receiver.memory, length), &receiver),
		    0);
		CHECK(is_filled(receiver.memory, length, i));
	}
	drain(sender.ring, count);
}

TEST_F(storm, no_atomic_allocation_ends_a_connection)
{
	faults_choose_storm((struct storm){ STORM_ATOMIC, false, 2, 100 });
	storm_start();
	send_then_receive(SMALL, NODE_DEPTH);
	send_then_receive(FRAMES, NODE_DEPTH / 2);
	for (int i = 0; i < 4; i++)
		send_then_receive(PULLED, 1);
	storm_stop();
	EXPECT_GT(storm_faults(), 0);
	EXPECT_TRUE(stays_empty(receiver.events));
}

TEST_F(storm, a_reserve_that_cannot_grow_only_delays)
{
	faults_choose_storm((struct storm){ STORM_WORKERS, false, 1, 100 });
	storm_start();
	send_then_receive(SMALL, NODE_DEPTH);
	send_then_receive(SMALL + 8, 8);
	storm_stop();
	EXPECT_GT(storm_faults(), 0);
	EXPECT_TRUE(stays_empty(receiver.events));
}

TEST_HARNESS_MAIN
