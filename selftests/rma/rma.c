// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe
/* Put, get and lookup: the bytes, the entries, and errors that stay local. */
#include "support/pair.h"

#define GUARD 0xa5

static const size_t both_paths[] = { SMALL, LARGE };

TEST_F(pair, put_moves_bytes_and_reports_them)
{
	struct onesided_entry entry;

	fill(here.memory + 100, 5000, 1);
	entry = run(&here, tagged(put_op(&here, 100, 300, 5000), ~1ULL), 0);
	EXPECT_EQ(0, entry.flags);
	EXPECT_EQ(here.peer, entry.peer);
	EXPECT_EQ(~1ULL, entry.user_data);
	EXPECT_EQ(NODE_QUEUE_DATA, entry.queue_data);
	EXPECT_EQ(there.key, entry.key);
	EXPECT_EQ(300, entry.offset);
	EXPECT_EQ(5000, entry.length);
	settle(&here);
	EXPECT_TRUE(stays_empty(there.events));
	EXPECT_TRUE(is_filled(there.memory + 300, 5000, 1));
}

TEST_F(pair, get_moves_bytes_and_reports_them)
{
	struct onesided_entry entry;

	fill(there.memory + 300, 5000, 1);
	entry = run(&here, tagged(get_op(&here, 100, 300, 5000), 7), 0);
	EXPECT_EQ(7, entry.user_data);
	EXPECT_EQ(300, entry.offset);
	EXPECT_EQ(5000, entry.length);
	EXPECT_TRUE(is_filled(here.memory + 100, 5000, 1));
}

TEST_F(pair, the_listener_can_initiate)
{
	EXPECT_TRUE(round_trip(&there));
}

static void check_island(const uint8_t *memory, size_t size, size_t start, size_t length)
{
	if (!is_filled(memory + start, length, length))
		FAIL("wrong bytes in %zu at %zu", length, start);
	if (!is_all(memory, start, GUARD) ||
	    !is_all(memory + start + length, size - start - length, GUARD))
		FAIL("bytes changed around %zu at %zu", length, start);
}

/* Through regions and a key that begin and end exactly where the bytes do. */
static void put_and_get_exactly(size_t length, size_t from, size_t to)
{
	size_t span = length + 3 * PAGE;
	uint32_t local = node_register(&here, here.memory + from, length, 0);
	uint32_t remote = node_register(&there, there.memory + 1, to + length, 0);
	struct onesided_op op = put_op(&here, 0, 0, length);
	uint64_t key;

	MUST(onesided_key_create(there.ctx, remote, to, length, READ_WRITE, &key));
	op.region = local;
	op.key = key;
	memset(there.memory, GUARD, span);
	fill(here.memory + from, length, length);
	run(&here, op, 0);
	settle(&here);
	check_island(there.memory, span, 1 + to, length);

	memset(here.memory, GUARD, span);
	op.opcode = ONESIDED_OP_GET;
	run(&here, op, 0);
	check_island(here.memory, span, from, length);
	MUST(onesided_deregister(here.ctx, local));
	MUST(onesided_deregister(there.ctx, remote));
}

TEST_F(pair, odd_lengths_and_alignments)
{
	static const size_t lengths[] = { 1,	3,    8,    63,	  1023, 1024,
					  1025, 2049, 4095, 4096, 4097, 65537 };
	static const size_t starts[] = { 0, 5, PAGE - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		for (size_t j = 0; j < ARRAY_SIZE(starts); j++)
			put_and_get_exactly(lengths[i], starts[j], starts[(i + j) % 3]);
	EXPECT_TRUE(stays_empty(here.ring));
}

/* Directly, since a driver may copy a short transfer by a path of its own. */
TEST_F(pair, short_transfers_cross_a_page)
{
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_PACK_BYTES, 0));
	fill(there.memory, 2 * PAGE, 1);
	for (size_t length = 2; length <= 40; length++) {
		const size_t start = PAGE - (length % 2 ? 1 : length - 1);

		memset(here.memory, 0, 2 * PAGE);
		run(&here, get_op(&here, start, start, length), 0);
		ASSERT_EQ(0, memcmp(here.memory + start, there.memory + start, length));
		run(&here, put_op(&here, start, 2 * PAGE + start, length), 0);
		settle(&here);
		ASSERT_EQ(0, memcmp(here.memory + start, there.memory + 2 * PAGE + start, length));
	}
}

TEST(one_transfer_spans_several_windows)
{
	node_open(&here, .size = 5 * MIB);
	node_open(&there, .size = 5 * MIB);
	node_join(&here, &there);
	put_and_get_exactly(4 * MIB + 12345, 77, PAGE - 3);
	EXPECT_TRUE(stays_empty(here.ring));
}

TEST_F(pair, zero_length_needs_no_region)
{
	struct onesided_op op = put_op(&here, 0, there.size, 0);

	op.region = 0;
	EXPECT_EQ(0, run(&here, op, 0).length);
	run(&here, notifying(op, 1), 0);
	EXPECT_EQ(there.size, expect(there.events, ONESIDED_EVENT_PUT, 0).offset);
	op.opcode = ONESIDED_OP_GET;
	run(&here, notifying(op, 2), 0);
	EXPECT_EQ(2, expect(there.events, ONESIDED_EVENT_GET, 0).data);
	run(&here, inline_op(&here, NULL, 0, 0), 0);
	EXPECT_TRUE(is_all(there.memory, there.size, 0));
}

TEST_F(pair, zero_length_is_still_checked)
{
	run(&here, put_op(&here, 0, there.size + 1, 0), -ERANGE);
	run(&here, keyed(get_op(&here, 0, 0, 0), ~there.key), -ENOKEY);
}

TEST_F(pair, an_empty_region_has_an_empty_key)
{
	there.region = node_register(&there, there.memory + 1, 0, 0);
	here.peer_key = node_key(&there, 0, 0, READ_WRITE);
	run(&here, notifying(put_op(&here, 0, 0, 0), 9), 0);
	EXPECT_EQ(9, expect(there.events, ONESIDED_EVENT_PUT, 0).data);
	run(&here, put_op(&here, 0, 0, 1), -ERANGE);
}

static void make_read_only(struct node *node)
{
	void *memory = map_private(LARGE);

	fill(memory, LARGE, 1);
	CHECK(!mprotect(memory, LARGE, PROT_READ));
	CHECK_EQ(-EFAULT, onesided_register(node->ctx, memory, LARGE, 0, &node->region));
	node->region = node_register(node, memory, LARGE, ONESIDED_REGION_READ_ONLY);
}

TEST_F(pair, read_only_memory_is_a_source)
{
	make_read_only(&here);
	for (size_t i = 0; i < ARRAY_SIZE(both_paths); i++) {
		run(&here, put_op(&here, 0, 0, both_paths[i]), 0);
		settle(&here);
		EXPECT_TRUE(is_filled(there.memory, both_paths[i], 1));
	}
	EXPECT_EQ(-EACCES, try_post(here.queue, get_op(&here, 0, 0, 1)));
}

TEST_F(pair, read_only_memory_can_be_got)
{
	uint64_t key;

	make_read_only(&there);
	here.peer_key = node_key(&there, 0, LARGE, ONESIDED_READ);
	for (size_t i = 0; i < ARRAY_SIZE(both_paths); i++) {
		run(&here, get_op(&here, 0, 0, both_paths[i]), 0);
		EXPECT_TRUE(is_filled(here.memory, both_paths[i], 1));
	}
	EXPECT_EQ(-EACCES,
		  onesided_key_create(there.ctx, there.region, 0, 1, ONESIDED_WRITE, &key));
}

TEST_F(pair, a_source_is_free_once_its_put_completes)
{
	for (size_t i = 0; i < 40; i++) {
		size_t length = both_paths[i % 2];

		fill(here.memory, length, i);
		run(&here, put_op(&here, 0, 0, length), 0);
		memset(here.memory, 0, length);
		settle(&here);
		ASSERT_TRUE(is_filled(there.memory, length, i));
	}
}

TEST_F(pair, inline_bytes_are_copied_at_submission)
{
	static const size_t lengths[] = { 1, 8, 1024, 1025, ONESIDED_INLINE_MAX };
	uint8_t bytes[ONESIDED_INLINE_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		memset(there.memory, GUARD, 2 * PAGE);
		fill(bytes, lengths[i], lengths[i]);
		post(&here,
		     flagged(inline_op(&here, bytes, PAGE - 3, lengths[i]), ONESIDED_F_DEFER));
		memset(bytes, 0, sizeof(bytes));
		MUST(onesided_commit(here.queue));
		EXPECT_EQ(lengths[i], expect(here.ring, ONESIDED_OP_PUT, 0).length);
		settle(&here);
		check_island(there.memory, 2 * PAGE, PAGE - 3, lengths[i]);
	}
}

TEST_F(pair, good_injects_leave_no_entry_and_free_their_room)
{
	uint64_t *words = (uint64_t *)there.memory;
	uint64_t count = 4 * NODE_DEPTH;

	for (uint64_t i = 0; i < count; i++) {
		post(&here, flagged(inline_op(&here, &i, 8 * i, 8), ONESIDED_F_INJECT));
		if (i % 32 == 31)
			settle(&here);
	}
	for (uint64_t i = 0; i < count; i++)
		ASSERT_EQ(i, words[i]);
	EXPECT_TRUE(stays_empty(here.ring));
}

TEST_F(pair, a_failed_inject_is_reported)
{
	struct onesided_op op = flagged(inline_op(&here, "x", 0, 1), ONESIDED_F_INJECT);

	EXPECT_EQ(5, run(&here, tagged(keyed(op, ~there.key), 5), -ENOKEY).user_data);
}

/* In one batch between two good puts, which must not notice. */
static void fails_alone(struct onesided_op bad, int status)
{
	struct onesided_op ops[] = {
		tagged(put_op(&here, 2 * LARGE, 2 * LARGE, LARGE), 0),
		tagged(bad, 1),
		tagged(put_op(&here, 3 * LARGE, 3 * LARGE, SMALL), 2),
	};
	unsigned int seen = 0;

	memset(here.memory, 1, 2 * LARGE);
	memset(there.memory, 2, 4 * LARGE);
	fill(here.memory + 2 * LARGE, LARGE + SMALL, 1);
	CHECK_EQ(3, onesided_submit(here.queue, ops, 3));
	for (int i = 0; i < 3; i++) {
		struct onesided_entry entry = next_entry(here.ring);

		seen |= 1U << entry.user_data;
		CHECK_EQ(entry.user_data == 1 ? status : 0, entry.status);
		CHECK_EQ(0, entry.flags);
		CHECK(!entry.status || !entry.length);
	}
	CHECK_EQ(7, seen);
	settle(&here);
	CHECK(is_all(here.memory, 2 * LARGE, 1));
	CHECK(is_all(there.memory, 2 * LARGE, 2));
	CHECK(is_filled(there.memory + 2 * LARGE, LARGE + SMALL, 1));
}

/* Small and large, with and without a notification, which must not come. */
static void always_fails_alone(int opcode, uint64_t key, uint64_t offset, int status)
{
	for (size_t i = 0; i < ARRAY_SIZE(both_paths); i++) {
		struct onesided_op op = put_op(&here, 0, offset, both_paths[i]);

		op.opcode = opcode;
		op.key = key;
		fails_alone(op, status);
		fails_alone(notifying(op, 1), status);
	}
	run(&here, notifying(put_op(&here, 0, 0, 0), 2), 0);
	CHECK_EQ(2, expect(there.events, ONESIDED_EVENT_PUT, 0).data);
}

TEST_F(pair, a_bad_key_fails_alone)
{
	always_fails_alone(ONESIDED_OP_PUT, there.key ^ 1, 0, -ENOKEY);
	always_fails_alone(ONESIDED_OP_GET, there.key ^ 1ULL << 63, 0, -ENOKEY);
}

TEST_F(pair, a_key_opens_only_its_own_context)
{
	always_fails_alone(ONESIDED_OP_PUT, here.key, 0, -ENOKEY);
}

TEST_F(pair, a_bad_range_fails_alone)
{
	uint64_t key = node_key(&there, 8, LARGE, READ_WRITE);

	always_fails_alone(ONESIDED_OP_PUT, key, LARGE - SMALL + 1, -ERANGE);
	always_fails_alone(ONESIDED_OP_GET, key, LARGE - SMALL + 1, -ERANGE);
	always_fails_alone(ONESIDED_OP_PUT, key, 1ULL << 32, -ERANGE);
	always_fails_alone(ONESIDED_OP_PUT, key, -8ULL, -ERANGE);
}

TEST_F(pair, a_missing_right_fails_alone)
{
	uint64_t readable = node_key(&there, 0, LARGE, ONESIDED_READ);
	uint64_t writable = node_key(&there, 0, LARGE, ONESIDED_WRITE);

	run(&here, keyed(get_op(&here, 0, 0, LARGE), readable), 0);
	run(&here, keyed(put_op(&here, 0, 0, LARGE), writable), 0);
	settle(&here);
	always_fails_alone(ONESIDED_OP_PUT, readable, 0, -EACCES);
	always_fails_alone(ONESIDED_OP_GET, writable, 0, -EACCES);
}

TEST_F(pair, lookup_gives_key_length_and_rights)
{
	uint64_t key = node_key(&there, 10, 1234, ONESIDED_READ);
	char name[ONESIDED_NAME_MAX + 1] = "";
	struct onesided_entry entry;

	memset(name, 0xe9, ONESIDED_NAME_MAX);
	run(&here, lookup_op(&here, name), -ENOENT);
	MUST(onesided_publish(there.ctx, key, name));
	entry = run(&here, lookup_op(&here, name), 0);
	EXPECT_EQ(key, entry.key);
	EXPECT_EQ(1234, entry.length);
	EXPECT_EQ(ONESIDED_READ, entry.data);
}

TEST_F(pair, names_are_compared_byte_for_byte)
{
	struct onesided_op with_nul = lookup_op(&here, NODE_NAME);

	with_nul.length++;
	run(&here, with_nul, -ENOENT);
	run(&here, lookup_op(&here, "memor"), -ENOENT);
	run(&here, lookup_op(&here, "Memory"), -ENOENT);
}

TEST_F(pair, keys_are_random)
{
	uint64_t ones = 0, zeros = 0;

	for (int i = 0; i < 64; i++) {
		uint64_t key = node_key(&there, 0, 1, ONESIDED_READ);

		ones |= key;
		zeros |= ~key;
	}
	EXPECT_EQ(UINT64_MAX, ones & zeros);
}

TEST_HARNESS_MAIN
