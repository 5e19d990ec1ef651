// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs kernels=debug rdma=siw
/* siw checks a read's key only once, so a revoke must outlast a read that has begun. */
#include <pthread.h>

#include "support/rogue_fixture.h"

/* One of siw's windows. */
#define LENGTH MIB
/* What a socket holds is still the owner's pages, so sockets are kept small. */
#define SOCKET_BYTES 16384
#define IN_SOCKETS (LENGTH / 4)
#define LATE 0x17

#define BUFFERS "/proc/sys/net/ipv4/tcp_wmem"
#define SAVED "/run/tcp_wmem"

static uint64_t key;

FIXTURE(slow_link){};

FIXTURE_SETUP(slow_link)
{
	shell("cat " BUFFERS " >" SAVED " && echo %1$d %1$d %1$d >" BUFFERS, SOCKET_BYTES);
	shell("tc qdisc add dev lo root netem delay 10ms");
	node_open(&node, .size = LENGTH, .deadline_ms = LONGEST_DEADLINE_MS);
	node_listen(&node);
	memset(node.memory, GUARD, LENGTH);
	key = node_key(&node, 0, LENGTH, ONESIDED_READ);
	rogue_join(&rogue, &node, LONGEST_DEADLINE_MS);
}

FIXTURE_TEARDOWN(slow_link)
{
	shell("tc qdisc del dev lo root && cat " SAVED " >" BUFFERS);
}

static void *revoke_and_reuse(void *unused)
{
	MUST(onesided_revoke(node.ctx, key));
	memset(node.memory, LATE, LENGTH);
	return NULL;
}

static void start_read(struct window window, const struct ibv_mr *into)
{
	struct ibv_sge sge = { (uintptr_t)into->addr, LENGTH, into->lkey };
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_READ,
					.sg_list = &sge,
					.num_sge = 1,
					.wr.rdma = { window.start, window.token } };

	CHECK(!ibv_post_send(rogue.id->qp, &wr, &bad));
}

TEST_F(slow_link, a_read_gets_no_bytes_from_after_the_revoke)
{
	const struct window window = rogue_map(&rogue, 0, key);
	uint8_t *copy = map_private(LENGTH);
	struct ibv_mr *mr = ibv_reg_mr(rogue.id->pd, copy, LENGTH,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	pthread_t thread;

	ASSERT_NE(NULL, mr);
	ASSERT_EQ(0, pthread_create(&thread, NULL, revoke_and_reuse, NULL));
	rogue_await(&rogue, OS_RECORD_RECALL, 1);
	start_read(window, mr);
	EVENTUALLY(__atomic_load_n(copy, __ATOMIC_ACQUIRE));
	FORGE(BARE(RECALLED, 8, 0, 8));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EVENTUALLY(__atomic_load_n(copy + LENGTH - 1, __ATOMIC_ACQUIRE));
	EXPECT_TRUE(is_all(copy, LENGTH - IN_SOCKETS, GUARD));

	/*
	 * siw still holds the MR after the last byte has landed, and cannot free it in
	 * its softirq. Destroying the queue pair waits for that softirq.
	 */
	rogue_close(&rogue);
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	node_close(&node);
}

TEST_HARNESS_MAIN
