// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full guests=2 kernels=6.1,latest rdma=rxe
/* Many connections together send more than the interface's queue holds, and none dies. */
#include <sys/socket.h>

#include "support/guests.h"
#include "support/harness.h"
#include "support/target.h"

#define PROCESSES 32
#define IN_FLIGHT 4

static void stream_for_a_while(const char *address, bool gets, int64_t seconds)
{
	struct onesided_op op;
	struct node node;
	int64_t end;

	node_open(&node, .size = MIB);
	node_connect(&node, address);
	op = gets ? get_op(&node, 0, 0, MIB) : put_op(&node, 0, 0, MIB);
	for (int i = 0; i < IN_FLIGHT; i++)
		post(&node, op);
	for (end = now_ms() + 1000 * seconds; now_ms() < end;) {
		struct onesided_entry entry;

		if (onesided_wait(node.ring, &entry, 1, 1, 100) == 1) {
			CHECK_EQ(0, entry.status);
			post(&node, op);
		}
	}
	CHECK(stays_empty(node.events));
}

static void saturate(bool some_get, int seconds)
{
	pid_t pids[PROCESSES];
	const char *address;
	struct node target;

	guests_meet();
	node_open(&target, .size = MIB, .no_events = true);
	address = guests_listen(&target, AF_INET);
	for (int i = 0; first_guest() && i < PROCESSES; i++) {
		pids[i] = fork_child();
		if (!pids[i]) {
			stream_for_a_while(address, some_get && i % 2, seconds);
			_exit(0);
		}
	}
	for (int i = 0; first_guest() && i < PROCESSES; i++)
		CHECK_EQ(0, reap(pids[i]));
	guests_step();
}

FIXTURE(default_queue){};

/* A queue fills only if its wire is slower than the senders, and the rig's may not be. */
FIXTURE_SETUP(default_queue)
{
	link_replace_queue("replace dev $GUEST_NETDEV root handle 1: tbf rate 400mbit burst 64k "
			   "limit 1m && tc qdisc add dev $GUEST_NETDEV parent 1: "
			   "$(cat /proc/sys/net/core/default_qdisc)");
}

FIXTURE_TEARDOWN_PARENT(default_queue)
{
	link_replace_queue("del dev $GUEST_NETDEV root");
}

TEST_F(default_queue, puts_fill_the_wire)
{
	saturate(false, 20);
}

FIXTURE(fifo){};

FIXTURE_SETUP(fifo)
{
	link_set_mtu(ETHERNET_MTU);
	link_replace_queue("replace dev $GUEST_NETDEV root pfifo_fast");
}

FIXTURE_TEARDOWN_PARENT(fifo)
{
	link_set_mtu(RIG_MTU);
	link_replace_queue("del dev $GUEST_NETDEV root");
}

TEST_F(fifo, puts_and_gets_in_small_packets)
{
	saturate(true, 5);
}

int main(int argc, char **argv)
{
	guests_prepare();
	return test_harness_run(argc, argv);
}
