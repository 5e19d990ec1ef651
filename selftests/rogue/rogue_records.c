// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=latest-rxe,debug-rxe
/* A peer that sends a bad record loses its connection, and harms nothing else. */
#include "support/rogue_fixture.h"

ROGUE_FIXTURE(admitted, admit_rogue())
ROGUE_FIXTURE(table, )

/* Without this, the others might be dropped for a mistake that they did not mean. */
TEST_F(admitted, may_go_to_the_edge_of_the_rules)
{
	const struct forged put = { PUT(WRITE_ONLY, KEY_SIZE - 8) };
	const struct forged get = { GET(READ_ONLY, KEY_SIZE - GET_MAX, GET_MAX) };
	const struct forged notify = { NOTIFY(OS_NOTIFY_GET, READ_ONLY, 0, KEY_SIZE) };
	const struct window written = rogue_map(&rogue, WRITE_ONLY, keys[WRITE_ONLY]);
	const struct window read = rogue_map(&rogue, READ_ONLY, keys[READ_ONLY]);
	const struct os_record_reply *reply;

	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, written, 0, 8);
	rogue_send(&rogue, &put.record, put.length);
	reply = rogue_ask(&rogue, &get.record, get.length, OS_RECORD_REPLY);
	EXPECT_TRUE(is_all(reply->body + GET_MAX - 8, 8, 0xff));
	EXPECT_TRUE(is_all(node.memory + KEY_START, 8, ROGUE_BYTE));
	rogue_transfer(&rogue, IBV_WR_RDMA_READ, read, KEY_SIZE - 8, 8);
	EVENTUALLY(is_all(rogue.buffers->direct, 8, 0xff));
	rogue_send(&rogue, &notify.record, notify.length);
	EXPECT_EQ(keys[READ_ONLY], expect(node.events, ONESIDED_EVENT_GET, 0).key);

	for (int64_t start = now_ms(); now_ms() - start < DEADLINE_MS;)
		beat();
	rogue_flush(&rogue);
	EXPECT_TRUE(stays_empty(node.events));
}

TEST_F(admitted, may_add_and_lock_at_the_edge_of_a_key)
{
	const struct forged add = { ATOMIC(BOTH, KEY_SIZE - 16 + ALIGNED, ONESIDED_ADD, 8) };
	const struct forged lock = { LOCK(BOTH, KEY_SIZE - 1) };
	const struct forged two = { TWO_LOCKS(1, 2) };
	/* It could have crossed a withdrawal. */
	const struct forged stray = { BARE(LOCK_REPLY, 24, OS_WIRE_OK, 24) };
	const struct os_record_reply *reply;

	reply = rogue_ask(&rogue, &add.record, add.length, OS_RECORD_REPLY);
	EXPECT_TRUE(is_all(reply->body, 8, GUARD));
	EXPECT_EQ(GUARD + 1, node.memory[KEY_START + add.record.atomic.offset]);
	rogue_ask(&rogue, &lock.record, lock.length, OS_RECORD_LOCK_REPLY);
	rogue_ask(&rogue, &two.record, two.length, OS_RECORD_LOCK_REPLY);
	rogue_send(&rogue, &stray.record, stray.length);
	rogue_flush(&rogue);
	EXPECT_TRUE(stays_empty(node.events));
}

TEST_F(admitted, may_run_a_section_at_the_edge_of_a_key)
{
	const struct forged section = { SECTION(BOTH, PUT, 24, KEY_SIZE - 8) };

	rogue_ask(&rogue, &section.record, section.length, OS_RECORD_REPLY);
	EXPECT_TRUE(is_all(node.memory + KEY_START + KEY_SIZE - 8, 8, 0xff));
}

TEST_F(admitted, may_put_words_up_to_the_edge_of_a_key_and_no_further)
{
	const struct forged words = { WORDS(WRITE_ONLY, 32, KEY_SIZE - 8, KEY_SIZE - 7) };
	uint8_t *last = node.memory + KEY_START + KEY_SIZE - 8;

	rogue_send(&rogue, &words.record, words.length);
	EVENTUALLY(is_all(last, 8, 0xff));
	memset(last, GUARD, 8);
	check_dropped(-EPROTO);
}

TEST_F(admitted, may_count_scatter_and_gather_at_the_edge_of_a_key)
{
	const struct forged scatter = { SCATTER(WRITE_ONLY, 2, KEY_SIZE - 8, 8) };
	const struct forged gather = { GATHER(READ_ONLY, 2, KEY_SIZE - GET_MAX + 8, GET_MAX - 8) };
	const struct forged count = { COUNT(0, BOTH, FIRST_COUNTER) };
	const struct forged poison = { COUNT(OS_COUNT_POISON, BOTH, LAST_COUNTER) };
	struct onesided_counter *first = (void *)(node.memory + KEY_START + FIRST_COUNTER);
	struct onesided_counter *last = (void *)(node.memory + KEY_START + LAST_COUNTER);
	const struct os_record_reply *reply;

	rogue_send(&rogue, &scatter.record, scatter.length);
	reply = rogue_ask(&rogue, &gather.record, gather.length, OS_RECORD_REPLY);
	EXPECT_TRUE(is_all(reply->body, 8, 0xff));
	EXPECT_TRUE(is_all(reply->body + 8, GET_MAX - 16, GUARD));
	EXPECT_TRUE(is_all(reply->body + GET_MAX - 8, 8, 0xff));
	*first = *last = (struct onesided_counter){};
	rogue_send(&rogue, &count.record, count.length);
	rogue_send(&rogue, &poison.record, poison.length);
	rogue_flush(&rogue);
	EXPECT_EQ(1, first->value);
	EXPECT_EQ(1, last->errors);
	EXPECT_EQ(-EPIPE, last->status);
}

/* clang-format off */
static const struct row forgeries[] = {
	{ "put past the end", { PUT(BOTH, KEY_SIZE - 7) } },
	{ "put that wraps", { PUT(BOTH, -8) } },
	{ "put without the right", { PUT(READ_ONLY, 0) } },
	{ "put on an empty slot", { PUT(EMPTY, 0) } },
	{ "put on no slot", { PUT(UINT32_MAX, 0) } },
	{ "get past the end", { GET(BOTH, KEY_SIZE - 7, 8) } },
	{ "get that wraps", { GET(BOTH, -8, 8) } },
	{ "get without the right", { GET(WRITE_ONLY, 0, 8) } },
	{ "get on an empty slot", { GET(EMPTY, 0, 8) } },
	{ "get of more than a frame", { GET(BOTH, 0, GET_MAX + 1) } },
	{ "notify past the end", { NOTIFY(0, BOTH, 1, KEY_SIZE) } },
	{ "notify that wraps", { NOTIFY(0, BOTH, 8, -8) } },
	{ "notify of a put without the right", { NOTIFY(0, READ_ONLY, 0, 8) } },
	{ "notify of a get without the right", { NOTIFY(OS_NOTIFY_GET, WRITE_ONLY, 0, 8) } },
	{ "notify on an empty slot", { NOTIFY(0, EMPTY, 0, 0) } },
	{ "atomic past the end", { ATOMIC(BOTH, KEY_SIZE - 8 + ALIGNED, ONESIDED_ADD, 8) } },
	{ "atomic without the right", { ATOMIC(WRITE_ONLY, ALIGNED, ONESIDED_ADD, 8) } },
	{ "atomic misaligned", { ATOMIC(BOTH, 0, ONESIDED_ADD, 8) } },
	{ "atomic unknown", { ATOMIC(BOTH, ALIGNED, ONESIDED_COMPARE_SWAP + 1, 8) } },
	{ "atomic short of operands", { ATOMIC(BOTH, ALIGNED, ONESIDED_ADD, 16) } },
	{ "lock past the end", { LOCK(BOTH, KEY_SIZE) } },
	{ "lock without the right", { LOCK(WRITE_ONLY, 0) } },
	{ "lock in a taken slot", { TWO_LOCKS(1, 1 + OS_WIRE_LOCK_SLOTS) } },
	{ "section without the right", { SECTION(WRITE_ONLY, PUT, 24, 0) } },
	{ "section that puts outside", { SECTION(BOTH, PUT, 24, KEY_SIZE - 7) } },
	{ "section with an overlong put", { SECTION(BOTH, PUT, 32, 0) } },
	{ "section with a short put", { SECTION(BOTH, PUT, 8, 0) } },
	{ "section with a get", { SECTION(BOTH, GET, 24, 0) } },
	{ "verdict with a bad status", { BARE(LOCK_REPLY, 24, OS_WIRE_NO_NAME, 24) } },
	{ "count past the end", { COUNT(0, BOTH, LAST_COUNTER + 16) } },
	{ "count that wraps", { COUNT(0, BOTH, FIRST_COUNTER - 16) } },
	{ "count misaligned", { COUNT(0, BOTH, FIRST_COUNTER + 8) } },
	{ "count without the right", { COUNT(0, WRITE_ONLY, FIRST_COUNTER) } },
	{ "count on an empty slot", { COUNT(OS_COUNT_POISON, EMPTY, FIRST_COUNTER) } },
	{ "word past the end", { WORDS(BOTH, 32, KEY_SIZE - 7, 0) } },
	{ "words without the right", { WORDS(READ_ONLY, 32, 0, 8) } },
	{ "word cut short", { WORDS(BOTH, 28, 0, 8) } },
	{ "scatter past the end", { SCATTER(BOTH, 2, KEY_SIZE - 7, 8) } },
	{ "scatter at the greatest offset", { SCATTER(BOTH, 2, -8, 8) } },
	{ "scatter without the right", { SCATTER(READ_ONLY, 2, 8, 8) } },
	{ "scatter short of data", { SCATTER(BOTH, 2, 8, 9) } },
	{ "scatter with data to spare", { SCATTER(BOTH, 2, 8, 7) } },
	{ "scatter whose count wraps", { SCATTER(BOTH, (1U << 29) + 2, 8, 8) } },
	{ "gather past the end", { GATHER(BOTH, 2, KEY_SIZE - 7, 8) } },
	{ "gather without the right", { GATHER(WRITE_ONLY, 2, 8, 8) } },
	{ "gather of more than a frame", { GATHER(BOTH, 2, 8, GET_MAX - 7) } },
	{ "gather short of pieces", { GATHER(BOTH, 3, 8, 8) } },
	{ "map past the end", { MAP(BOTH, 1, 0) } },
	{ "map on an empty slot", { MAP(EMPTY, 0, 0) } },
	{ "map to no slot", { MAP(BOTH, 0, OS_WIRE_MR_SLOTS) } },
	{ "resolve to no slot", { BARE(RESOLVE, 16, OS_WIRE_KEY_SLOTS, 16) } },
	{ "unknown type", { BARE(TYPES, 8, 0, 8) } },
	{ "second hello", { BARE(HELLO, 64, 0, 64) } },
	{ "length of zero", { BARE(FLUSH, 0, 0, 8) } },
	{ "length below the layout", { BARE(PUT, 15, BOTH, 16) } },
	{ "length beyond the frame", { BARE(PUT, 25, BOTH, 24) } },
	{ "frame without padding", { BARE(PUT, 17, BOTH, 17) } },
	{ "reply to nothing", { BARE(REPLY, 8, OS_WIRE_OK, 8) } },
	{ "mapped without a map", { BARE(MAPPED, 16, OS_WIRE_OK, 16) } },
	{ "atomic that wraps", { ATOMIC(BOTH, ALIGNED - 8, ONESIDED_ADD, 8) } },
	{ "atomic on an empty slot", { ATOMIC(EMPTY, ALIGNED, ONESIDED_ADD, 8) } },
	{ "atomic of an unknown type",
	  { { .atomic = { HEAD(ATOMIC, 32, BOTH), ALIGNED, ONESIDED_ADD, ONESIDED_DOUBLE + 1, 8 } },
	    32 } },
	{ "load of more than a frame",
	  { { .atomic = { { OS_RECORD_ATOMIC, OS_ATOMIC_FETCH, 24, { BOTH } }, ALIGNED,
			  ONESIDED_LOAD, ONESIDED_U64, FRAME_SIZE } }, 24 } },
	{ "lock that wraps", { LOCK(BOTH, -1) } },
	{ "lock on an empty slot", { LOCK(EMPTY, 0) } },
	{ "section on an empty slot", { SECTION(EMPTY, PUT, 24, 0) } },
	{ "section past the end", { { .section = { HEAD(SECTION, 16, BOTH), KEY_SIZE } }, 16 } },
	{ "section without padding", { BARE(SECTION, 20, BOTH, 24) } },
	{ "section within a section", { SECTION(BOTH, SECTION, 24, 0) } },
	{ "words on an empty slot", { WORDS(EMPTY, 32, 0, 8) } },
	{ "word at the greatest offset", { WORDS(BOTH, 32, UINT32_MAX, 0) } },
	{ "scatter on an empty slot", { SCATTER(EMPTY, 2, 8, 8) } },
	{ "gather on an empty slot", { GATHER(EMPTY, 2, 8, 8) } },
	{ "map that wraps", { MAP(BOTH, 1ULL << 63, 0) } },
	{ "two maps at once",
	  { { .maps = { { HEAD(MAP, 24, BOTH) }, { HEAD(MAP, 24, READ_ONLY), 0, 1 } } }, 48 } },
	{ "key given up under its map",
	  { { .maps = { { HEAD(MAP, 24, BOTH) }, { HEAD(RECALLED, 24, BOTH) } } }, 48 } },
	{ "greatest type", { { .head = { UINT8_MAX, 0, 8 } }, 8 } },
};
/* clang-format on */

static void check_refused(const char *name, struct forged forged)
{
	unsigned int replies;

	admit_rogue();
	replies = rogue.count[OS_RECORD_REPLY];
	forge(forged);
	check_row_dropped(name, -EPROTO);
	if (rogue.count[OS_RECORD_REPLY] != replies || rogue.count[OS_RECORD_MAPPED])
		FAIL("%s: it was answered", name);
}

TEST_F(table, of_bad_ranges_rights_and_slots)
{
	for (size_t i = 0; i < ARRAY_SIZE(forgeries); i++)
		check_refused(forgeries[i].name, forgeries[i].forged);
	check_unharmed();
}

/* From docs/internals/wire.md. A new type has length 0 here, and fails until it is added. */
static const uint8_t least_lengths[OS_RECORD_TYPES] = {
	64, 8,	8,  16, 16, 8,	24, 16, 8,  16, 24, 32, 8,  24, 24, 24,
	8,  16, 40, 8,	40, 32, 24, 8,	16, 8,	16, 16, 16, 8,	8,
};

TEST_F(table, of_every_type_too_short_and_too_long)
{
	for (int type = 0; type < OS_RECORD_TYPES; type++) {
		size_t least = least_lengths[type];
		char name[32];

		ASSERT_NE(0, least);
		snprintf(name, sizeof(name), "type %d, short", type);
		check_refused(name, (struct forged){ { .head = { type, 0, least - 1 } }, least });
		snprintf(name, sizeof(name), "type %d, long", type);
		check_refused(name, (struct forged){ { .head = { type, 0, least + 1 } }, least });
	}
	check_unharmed();
}

/* An honest peer's record may cross the end of what it names, so these are no errors. */
TEST_F(admitted, names_what_is_not_there)
{
	const struct os_record *reply = (void *)rogue.last[OS_RECORD_REPLY];
	/* clang-format off */
	static const struct {
		struct forged forged;
		enum os_wire_status status;
	} questions[] = {
		{ { BARE(RESOLVE, 16, EMPTY, 16) }, OS_WIRE_NO_KEY },
		{ { BARE(LOOKUP, 8, 0, 8) }, OS_WIRE_NO_NAME },
		{ { BARE(LOOKUP, 100, 0, 104) }, OS_WIRE_NO_NAME },
		{ { BARE(WITHDRAW, 8, UINT32_MAX, 8) }, OS_WIRE_BUSY },
	};
	/* clang-format on */

	FORGE(BARE(RECALL, 16, UINT32_MAX, 16));
	FORGE(BARE(RECALLED, 8, UINT32_MAX, 8));
	FORGE(BARE(RELEASE, 8, UINT32_MAX, 8));
	FORGE(BARE(LOCK_REPLY, 24, OS_WIRE_OK, 24));
	FORGE(BARE(TAKEN, 16, UINT32_MAX, 16));
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		unsigned int replies = rogue.count[OS_RECORD_REPLY];

		forge(questions[i].forged);
		rogue_await(&rogue, OS_RECORD_REPLY, replies + 1);
		EXPECT_EQ(questions[i].status, reply->status);
		EXPECT_EQ(sizeof(*reply), reply->length);
	}
	check_unharmed();
}

TEST_F(admitted, gives_no_cause_of_its_own_choosing)
{
	FORGE(BARE(BYE, 8, OS_WIRE_STALE, 8));
	check_dropped(-ECONNRESET);
}

TEST_F(admitted, is_not_heard_after_a_bad_record)
{
	struct forged both = { .record.section = { HEAD(TYPES, 16, 0),
						   0,
						   { OS_RECORD_PUT, 0, 24, { BOTH } },
						   0,
						   1 },
			       40 };

	forge(both);
	FORGE(PUT(BOTH, 0));
	check_dropped(-EPROTO);
}

TEST_HARNESS_MAIN
