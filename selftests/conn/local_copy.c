// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: rdma=rxe slow=latest-rxe
/* The same-host link's long copies: both ways at once, and cut short. */
#include "support/same_host.h"
#include "support/shapes.h"
#include "support/target.h"

/* Several of the link's pieces, and no whole number of them. */
#define BLOCK (MIB / 2 + PAGE)

static void join_with(size_t size)
{
	node_open(&here, .size = size);
	node_open(&there, .size = size);
	CHECK_EQ(SAME_HOST, link_between_both());
}

/* A node sends from its first block to the other's second, and gets that back to its third. */
static void *copy_across(void *argument)
{
	struct node *node = argument;

	for (size_t round = 0; round < 2 + scaled(14); round++) {
		fill(node->memory, BLOCK, 2 * round + (node == &here));
		pthread_barrier_wait(&starting_line);
		post(node, put_op(node, 0, BLOCK, BLOCK));
		post(node, flagged(get_op(node, 2 * BLOCK, BLOCK, BLOCK), ONESIDED_F_FENCE));
		drain(node->ring, 2);
		CHECK(!memcmp(node->memory, node->memory + 2 * BLOCK, BLOCK));
	}
	return NULL;
}

TEST(both_ends_copy_at_once)
{
	join_with(3 * BLOCK);
	on_both(copy_across);
	EXPECT_EQ(0, memcmp(here.memory, there.memory + BLOCK, BLOCK));
	EXPECT_EQ(0, memcmp(there.memory, here.memory + BLOCK, BLOCK));
}

#define SOURCE 0x5c
#define RECLAIMED 0xee
#define REPEATS (1U << 28)

/*
 * Copies one block for hours on any machine, and only then the next. So whatever
 * returns with the next block untouched has not waited for the copy.
 */
static void post_endless(struct node *node, int opcode, uint64_t local, uint64_t offset)
{
	const struct onesided_shape shape = {
		.block = BLOCK,
		.count = { REPEATS, 2 },
		.stride = { 0, BLOCK },
	};
	const struct onesided_shape shapes[ENDS] = { shape, shape };
	struct onesided_op op = put_op(node, local, offset, 2ULL * REPEATS * BLOCK);

	op.opcode = opcode;
	post(node, shaped(op, shapes));
}

/* Returns when the copy has been seen to write its block anew. */
static void await_copying(uint8_t *destination)
{
	__atomic_store_n(&destination[BLOCK - 1], 0, __ATOMIC_SEQ_CST);
	EVENTUALLY(__atomic_load_n(&destination[BLOCK - 1], __ATOMIC_SEQ_CST) == SOURCE);
}

static void check_cut_short(struct onesided_entry entry)
{
	CHECK_EQ(-ENOKEY, entry.status);
	CHECK_EQ(ONESIDED_ENTRY_MAYBE, entry.flags);
}

FIXTURE(endless){};

FIXTURE_VARIANT(endless)
{
	int opcode;
	/* Whether the initiator waits in the kernel, and so copies for itself. */
	bool waits;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(endless, awaited_put) { ONESIDED_OP_PUT, true };
FIXTURE_VARIANT_ADD(endless, awaited_get) { ONESIDED_OP_GET, true };
FIXTURE_VARIANT_ADD(endless, unattended_put) { ONESIDED_OP_PUT, false };
FIXTURE_VARIANT_ADD(endless, unattended_get) { ONESIDED_OP_GET, false };
/* clang-format on */

/* The initiator is a child, and @here is the owner of the key. */
static struct target child;
static uint8_t *source, *destination;
static const FIXTURE_VARIANT(endless) * job;

static void copy_endlessly(struct node *node, const char *address)
{
	node_dial(node, address);
	CHECK_EQ(SAME_HOST, expect(node->events, ONESIDED_EVENT_PEER_UP, 0).data);
	node->peer_key = run(node, lookup_op(node, NODE_NAME), 0).key;
	post_endless(node, job->opcode, 0, 0);
	while (!job->waits && !ring_is_readable(node->ring))
		usleep(1000);
	check_cut_short(next_entry(node->ring));
	_exit(0);
}

FIXTURE_SETUP(endless)
{
	bool get = variant->opcode == ONESIDED_OP_GET;

	job = variant;
	target_start(&child, .size = 2 * BLOCK);
	node_open(&here, .size = 2 * BLOCK);
	node_listen(&here);
	source = get ? here.memory : child.node->memory;
	destination = get ? child.node->memory : here.memory;
	memset(source, SOURCE, 2 * BLOCK);
	target_begin(&child, copy_endlessly, here.address);
	node_accept(&here);
	await_copying(destination);
	await_copying(destination);
}

FIXTURE_TEARDOWN(endless)
{
	node_close(&here);
}

TEST_F(endless, ends_with_sigkill)
{
	target_kill(&child);
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);
	memset(destination, RECLAIMED, BLOCK);
	EXPECT_TRUE(stays_empty(here.events));
	EXPECT_TRUE(is_all(destination, BLOCK, RECLAIMED));
	EXPECT_TRUE(is_all(destination + BLOCK, BLOCK, 0));
}

/* A late write would spoil the mark, and a late read would carry it over. */
TEST_F(endless, does_not_hold_up_a_revoke)
{
	uint8_t *theirs = child.node->memory;

	MUST(onesided_revoke(here.ctx, here.key));
	memset(here.memory, RECLAIMED, BLOCK);
	ASSERT_EQ(0, reap(child.pid));
	EXPECT_TRUE(is_all(here.memory, BLOCK, RECLAIMED));
	EXPECT_EQ(NULL, memchr(theirs, RECLAIMED, BLOCK));
	EXPECT_TRUE(is_all(destination + BLOCK, BLOCK, 0));
}

TEST(endless_copies_both_ways_starve_nothing)
{
	struct node *ends[] = { &here, &there };

	join_with(4 * BLOCK);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		memset(ends[i]->memory, SOURCE, 2 * BLOCK);
		post_endless(ends[i], ONESIDED_OP_PUT, 0, 2 * BLOCK);
	}
	for (size_t i = 0; i < 2 * ARRAY_SIZE(ends); i++)
		await_copying(ends[i % 2]->memory + 2 * BLOCK);

	MUST(onesided_revoke(there.ctx, there.key));
	memset(there.memory + 2 * BLOCK, RECLAIMED, BLOCK);
	check_cut_short(next_entry(here.ring));
	await_copying(here.memory + 2 * BLOCK);
	MUST(onesided_revoke(here.ctx, here.key));
	check_cut_short(next_entry(there.ring));
	EXPECT_TRUE(is_all(there.memory + 2 * BLOCK, BLOCK, RECLAIMED));
}

int main(int argc, char **argv)
{
	/* The rig sets it for every program that has an RDMA device. */
	unsetenv("ONESIDED_LINK");
	return test_harness_run(argc, argv);
}
