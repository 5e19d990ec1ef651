// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=latest-rxe,debug-rxe
/* A target that answers wrongly, or never, loses its connection and writes no byte here. */
#include "support/counting.h"
#include "support/rogue_fixture.h"

ROGUE_FIXTURE(admitted, admit_rogue())
ROGUE_FIXTURE(table, )

/* clang-format off */
#define DESCRIPTION(length, skew, shift) \
	{ .description = { HEAD(REPLY, 32, OS_WIRE_OK), { 1, length, skew, UINT8_MAX, shift } } }, 32
#define REPLY(status, body) BARE(REPLY, 8 + (body), status, (8 + (body) + 7) & -8)
/* clang-format on */

/* Each of these has the node ask the rogue something, and returns how many operations wait. */

static void start(struct onesided_op op)
{
	op.peer = rogue.peer;
	post(&node, op);
}

static void start_with_key(struct onesided_op op, int question)
{
	start(op);
	rogue_await(&rogue, OS_RECORD_RESOLVE, 1);
	FORGE(DESCRIPTION(MIB, 0, 20));
	rogue_await(&rogue, question, 1);
}

static int resolving(void)
{
	start(get_op(&node, KEY_START, 0, 16));
	rogue_await(&rogue, OS_RECORD_RESOLVE, 1);
	return 1;
}

static int looking_up(void)
{
	start(lookup_op(&node, NODE_NAME));
	rogue_await(&rogue, OS_RECORD_LOOKUP, 1);
	return 1;
}

static int getting(void)
{
	start_with_key(get_op(&node, KEY_START, 0, 16), OS_RECORD_GET);
	return 1;
}

static int gathering(void)
{
	const struct onesided_shape shapes[2] = {
		{}, { .count = { 2 }, .block = 8, .stride = { 16 } }
	};
	struct onesided_op op = flagged(get_op(&node, KEY_START, 0, 16), ONESIDED_F_VECTOR);

	op.shapes = (uintptr_t)shapes;
	start_with_key(op, OS_RECORD_GATHER);
	return 1;
}

static int fetching(void)
{
	start_with_key((struct onesided_op){ .opcode = ONESIDED_OP_FETCH,
					     .key = node.peer_key,
					     .length = 16,
					     .atomic = ONESIDED_LOAD,
					     .type = ONESIDED_U64,
					     .result_region = node.region,
					     .result = KEY_START },
		       OS_RECORD_ATOMIC);
	return 1;
}

static int flushing(void)
{
	start_with_key(inline_op(&node, "x", 0, 1), OS_RECORD_PUT);
	expect(node.ring, ONESIDED_OP_PUT, 0);
	start(flush_op(0));
	rogue_await(&rogue, OS_RECORD_FLUSH, 1);
	return 1;
}

static int mapping(void)
{
	start_with_key(get_op(&node, KEY_START, 0, KEY_SIZE), OS_RECORD_MAP);
	return 1;
}

static int trying_a_lock(void)
{
	start_with_key(flagged(lock_op(&node, 0), ONESIDED_F_TRY), OS_RECORD_LOCK);
	return 1;
}

static int in_a_section(void)
{
	start(flagged(lock_op(&node, 0), ONESIDED_F_DEFER));
	start_with_key(unlock_op(&node, 0), OS_RECORD_SECTION);
	return 2;
}

/* clang-format off */
static const struct {
	const char *name;
	int (*ask)(void);
	struct forged answer;
} forgeries[] = {
	{ "a short description", resolving, { REPLY(OS_WIRE_OK, 23) } },
	{ "a refusal with a description", resolving, { REPLY(OS_WIRE_NO_KEY, 24) } },
	{ "windows smaller than a page", resolving, { DESCRIPTION(MIB, 0, 11) } },
	{ "windows of 4 GiB", resolving, { DESCRIPTION(MIB, 0, 32) } },
	{ "a skew beyond its window", resolving, { DESCRIPTION(MIB, PAGE, 12) } },
	{ "a key of 2^63 bytes", resolving, { DESCRIPTION(1ULL << 63, 0, 12) } },
	{ "a window in place of a key", resolving, { BARE(MAPPED, 16, OS_WIRE_OK, 16) } },
	{ "a name's key left out", looking_up, { REPLY(OS_WIRE_OK, 0) } },
	{ "too much data", getting, { REPLY(OS_WIRE_OK, 17) } },
	{ "too little data", getting, { REPLY(OS_WIRE_OK, 15) } },
	{ "a failure with data", getting, { REPLY(OS_WIRE_NO_KEY, 16) } },
	{ "too much gathered", gathering, { REPLY(OS_WIRE_OK, 17) } },
	{ "too many old values", fetching, { REPLY(OS_WIRE_OK, 24) } },
	{ "a flush with data", flushing, { REPLY(OS_WIRE_OK, 8) } },
	{ "a flush that fails", flushing, { REPLY(OS_WIRE_STATUSES, 0) } },
	{ "a reply in place of a window", mapping, { REPLY(OS_WIRE_OK, 0) } },
	{ "a reply in place of a verdict", trying_a_lock, { REPLY(OS_WIRE_OK, 8) } },
	{ "an unknown verdict", trying_a_lock, { BARE(LOCK_REPLY, 24, OS_WIRE_STATUSES, 24) } },
	{ "a section with no token", in_a_section, { REPLY(OS_WIRE_OK, 0) } },
	{ "a section with a bad status", in_a_section, { REPLY(OS_WIRE_NO_NAME, 0) } },
};
/* clang-format on */

TEST_F(table, of_bad_answers)
{
	for (size_t i = 0; i < ARRAY_SIZE(forgeries); i++) {
		int waiting;

		admit_rogue();
		waiting = forgeries[i].ask();
		forge(forgeries[i].answer);
		check_row_dropped(forgeries[i].name, -EPROTO);
		while (waiting--)
			EXPECT_EQ(-EPROTO, next_entry(node.ring).status);
	}
	check_unharmed();
}

TEST_F(admitted, answers_a_get_twice)
{
	getting();
	FORGE(REPLY(OS_WIRE_OK, 16));
	expect(node.ring, ONESIDED_OP_GET, 0);
	EXPECT_TRUE(is_all(node.memory + KEY_START, 16, 0));
	memset(node.memory + KEY_START, GUARD, 16);
	FORGE(REPLY(OS_WIRE_OK, 16));
	check_dropped(-EPROTO);
}

TEST_F(admitted, grants_a_lock_twice)
{
	trying_a_lock();
	FORGE(BARE(LOCK_REPLY, 24, OS_WIRE_OK, 24));
	expect(node.ring, ONESIDED_OP_LOCK, 0);
	FORGE(BARE(LOCK_REPLY, 24, OS_WIRE_OK, 24));
	rogue_flush(&rogue);
	EXPECT_TRUE(stays_empty(node.ring));
}

/* Only a target that takes its time lets a test get between a fetch and its answer. */
TEST_F(admitted, answers_a_fetch_whose_operand_has_gone_stale)
{
	struct node owner = node;
	struct onesided_op fetch = add_op(&node, 0, 0);

	owner.memory = map_private(PAGE);
	owner.size = PAGE;
	owner.region = node_register(&node, owner.memory, PAGE, 0);
	fetch.region = owner.region;
	start_with_key(fetch, OS_RECORD_ATOMIC);
	post(&node, wait_op(&owner, 0, 1));
	ASSERT_EQ(0, munmap(owner.memory, PAGE));
	EXPECT_EQ(ONESIDED_OP_WAIT, beat_until_entry().kind);
	/* This waits for the queue, and so for the rest of the module's search of it. */
	ASSERT_EQ(-ENOENT, onesided_cancel(node.queue, UINT64_MAX));
	FORGE(REPLY(OS_WIRE_OK, 8));
	expect(node.ring, ONESIDED_OP_FETCH, 0);
	expect(node.events, ONESIDED_EVENT_STALE, -ESTALE);
}

ROGUE_FIXTURE(withheld, admit_rogue())

FIXTURE_VARIANT(withheld)
{
	int (*ask)(void);
};

/* clang-format off */
FIXTURE_VARIANT_ADD(withheld, reply) { looking_up };
FIXTURE_VARIANT_ADD(withheld, window) { mapping };
FIXTURE_VARIANT_ADD(withheld, verdict) { trying_a_lock };
/* clang-format on */

TEST_F(withheld, is_not_excused_by_heartbeats)
{
	variant->ask();
	EXPECT_EQ(-ETIMEDOUT, beat_until_entry().status);
	check_dropped(-ETIMEDOUT);
}

TEST_HARNESS_MAIN
