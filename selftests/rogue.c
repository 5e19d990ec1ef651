// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs kernels=6.1,6.12 rdma=rxe slow=6.12-rxe
/* An admitted peer that breaks the protocol loses its connection, and harms nothing else. */
#include <pthread.h>
#include <stdatomic.h>

#include "support/harness.h"
#include "support/message.h"
#include "support/rogue.h"
#include "support/sync.h"

/* Neither end is on a page boundary, so a check by pages would let bytes through. */
#define KEY_START (2 * LARGE + 100)
#define KEY_SIZE (2 * PAGE)
/* The first offset in the keys at which a 64-bit element is aligned. */
#define ALIGNED 4
/* And those of their first and last whole counters. */
#define FIRST_COUNTER 12
#define LAST_COUNTER (KEY_SIZE - 32 + FIRST_COUNTER)
#define GUARD 0x5a
#define GET_MAX (RECORDS_MAX - sizeof(struct os_record_reply))

/* The last quarter of it is all the time there is for dropping a connection. */
#define DEADLINE_MS (2 * short_deadline_ms())
#define BEAT_MS (DEADLINE_MS / 40)

/* The rogue's key slots. The three keys have the same range. */
enum {
	BOTH,
	READ_ONLY,
	WRITE_ONLY,
	EMPTY
};

static struct node node, honest;
static struct rogue rogue;
static uint64_t keys[EMPTY];
static struct window windows[EMPTY];

static void set_up(void)
{
	static const unsigned int rights[] = { ALL_RIGHTS | ONESIDED_COUNT, ONESIDED_READ,
					       ONESIDED_WRITE };

	node_open(&node, .deadline_ms = DEADLINE_MS);
	memset(node.memory, GUARD, node.size);
	node_open(&honest, .size = LARGE);
	node_join(&honest, &node);
	/* A smaller deadline in the HELLO makes the node check its clocks more often. */
	rogue_join(&rogue, &node, DEADLINE_MS / 4);
	for (int slot = 0; slot < EMPTY; slot++) {
		keys[slot] = node_key(&node, KEY_START, KEY_SIZE, rights[slot]);
		windows[slot] = rogue_map(&rogue, slot, keys[slot]);
	}
}

static void tear_down(void)
{
	/* Or the node would wait for it to answer the farewell. */
	rdma_disconnect(rogue.id);
	node_close(&honest);
	node_close(&node);
}

#define ROGUE_FIXTURE(name)    \
	FIXTURE(name){};       \
	FIXTURE_SETUP(name)    \
	{                      \
		set_up();      \
	}                      \
	FIXTURE_TEARDOWN(name) \
	{                      \
		tear_down();   \
	}

static void check_unharmed(void)
{
	CHECK(round_trip(&honest));
	CHECK(stays_empty(node.events));
	/* The honest peer uses only the first LARGE. */
	CHECK(is_all(node.memory + LARGE, node.size - LARGE, GUARD));
	CHECK(is_all(rogue.buffers->direct, SMALL, ROGUE_BYTE));
}

static void check_dropped(int cause)
{
	CHECK_EQ(rogue.peer, expect(node.events, ONESIDED_EVENT_PEER_DOWN, cause).peer);
	rogue_await_hang_up(&rogue);
	check_unharmed();
	rogue_poll(&rogue);
}

static void beat(void)
{
	usleep(1000 * BEAT_MS);
	rogue_poll(&rogue);
	rogue_send(&rogue, "", 0);
}

union forgery {
	struct os_record head;
	struct os_record_hello hello;
	struct os_record_key key;
	struct os_record_map map;
	struct os_record_get get;
	struct os_record_notify notify;
	/* A record that ends in a flexible array cannot be given data in a table. */
	struct {
		struct os_record head;
		uint64_t offset, data;
	} put;
	struct {
		struct os_record head;
		uint64_t offset;
		uint8_t atomic, type;
		uint16_t length;
		uint64_t data;
	} atomic;
	struct os_record_lock locks[2];
	struct {
		struct os_record head;
		uint64_t offset;
		struct os_record put;
		uint64_t put_offset, data;
	} section;
	struct {
		struct os_record head;
		uint64_t tag, data, length;
		uint16_t space, buffers;
		uint64_t bytes[9];
	} send;
	struct {
		struct os_record head;
		uint64_t tag, data, length;
		uint16_t space, buffers;
	} sends[2];
	struct os_record_pull pulls[2];
	struct {
		struct os_record head;
		uint32_t status, length, token, address;
		uint64_t bytes[3];
	} piece;
	struct os_record_taken taken;
	struct os_record_count count;
	struct {
		struct os_record head;
		uint32_t count, reserved;
		uint64_t pieces[2], data[2];
	} vector;
	struct {
		struct os_record head;
		uint32_t words[2][3];
	} words;
};

/* Each gives a record, and the number of bytes to send. */
/* clang-format off */
#define PUT(slot, at) { .put = { HEAD(PUT, 24, slot), at, UINT64_MAX } }, 24
#define GET(slot, at, size) { .get = { HEAD(GET, 24, slot), at, size } }, 24
#define MAP(slot, index, window) { .map = { HEAD(MAP, 24, slot), index, window } }, 24
#define NOTIFY(how, slot, at, size) \
	{ .notify = { { OS_RECORD_NOTIFY, how, 32, { slot } }, at, size } }, 32
#define ATOMIC(slot, at, how, size) \
	{ .atomic = { { OS_RECORD_ATOMIC, OS_ATOMIC_FETCH, 32, { slot } }, at, how, ONESIDED_U64, \
		      size, 1 } }, 32
#define LOCK(slot, at) { .locks = { { HEAD(LOCK, 24, slot), at } } }, 24
#define TWO_LOCKS(id, other) \
	{ .locks = { { HEAD(LOCK, 24, BOTH), 0, id }, { HEAD(LOCK, 24, BOTH), 1, other } } }, 48
#define SECTION(slot, kind, length, at) \
	{ .section = { HEAD(SECTION, 40, slot), 0, { OS_RECORD_##kind, 0, length, { BOTH } }, at, \
		       UINT64_MAX } }, 40
#define SEND(how, id, size, count, carried) \
	{ .send = { { OS_RECORD_SEND, how, 40 + (carried), { id } }, 0, 0, size, 0, count } }, \
	40 + (carried)
#define EMPTY_SEND { HEAD(SEND, 40, 0), .buffers = 1 }
#define PULL_OF(slot, at, size, buffer) { HEAD(PULL, 32, slot), at, size, OFFER_ID, buffer }
#define PULL(slot, at, size, buffer) { .pulls = { PULL_OF(slot, at, size, buffer) } }, 32
#define PIECE(slot, status, size, carried) \
	{ .piece = { HEAD(PIECE, 24 + (carried), slot), status, size } }, 24 + (carried)
#define TAKEN(status, buffers) { .taken = { HEAD(TAKEN, 16, OFFER_ID), status, buffers } }, 16
#define COUNT(how, slot, at) { .count = { { OS_RECORD_COUNT, how, 16, { slot } }, at } }, 16
#define RUN(at, size) ((uint64_t)(at) << OS_PIECE_SHIFT | (size))
/* The first piece is good, and shows whether the second was checked in time. */
#define VECTOR(kind, length, slot, count, at, size) \
	{ .vector = { HEAD(kind, length, slot), count, 0, { RUN(0, 8), RUN(at, size) }, \
		      { UINT64_MAX, UINT64_MAX } } }, length
#define SCATTER(slot, count, at, size) VECTOR(SCATTER, 48, slot, count, at, size)
#define GATHER(slot, count, at, size) VECTOR(GATHER, 32, slot, count, at, size)
#define WORDS(slot, length, first, second) \
	{ .words = { HEAD(WORDS, length, slot), { { first, ~0, ~0 }, { second, ~0, ~0 } } } }, 32
#define BARE(kind, length, word, sent) { HEAD(kind, length, word) }, sent
/* clang-format on */

struct forged {
	union forgery record;
	size_t length;
};

ROGUE_FIXTURE(admitted)

/* Without this, the others might be dropped for a mistake that they did not mean. */
TEST_F(admitted, may_go_to_the_edge_of_the_rules)
{
	const struct forged put = { PUT(WRITE_ONLY, KEY_SIZE - 8) };
	const struct forged get = { GET(READ_ONLY, KEY_SIZE - GET_MAX, GET_MAX) };
	const struct forged notify = { NOTIFY(OS_NOTIFY_GET, READ_ONLY, 0, KEY_SIZE) };
	const struct os_record_reply *reply;

	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, windows[WRITE_ONLY], 0, 8);
	rogue_send(&rogue, &put.record, put.length);
	reply = rogue_ask(&rogue, &get.record, get.length, OS_RECORD_REPLY);
	EXPECT_TRUE(is_all(reply->body + GET_MAX - 8, 8, 0xff));
	EXPECT_TRUE(is_all(node.memory + KEY_START, 8, ROGUE_BYTE));
	rogue_transfer(&rogue, IBV_WR_RDMA_READ, windows[READ_ONLY], KEY_SIZE - 8, 8);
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
	const struct forged stray = { BARE(VERDICT, 24, OS_WIRE_OK, 24) };
	const struct os_record_reply *reply;

	reply = rogue_ask(&rogue, &add.record, add.length, OS_RECORD_REPLY);
	EXPECT_TRUE(is_all(reply->body, 8, GUARD));
	EXPECT_EQ(GUARD + 1, node.memory[KEY_START + add.record.atomic.offset]);
	rogue_ask(&rogue, &lock.record, lock.length, OS_RECORD_VERDICT);
	rogue_ask(&rogue, &two.record, two.length, OS_RECORD_VERDICT);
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

TEST_F(admitted, floods_with_notifications)
{
	const struct forged one = { NOTIFY(0, BOTH, 0, 0) };
	struct os_record_notify many[RECORDS_MAX / sizeof(one.record.notify)];
	struct onesided_entry event;
	int delivered = 0;

	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = one.record.notify;
	for (size_t sent = 0; sent <= NODE_EVENTS + NOTIFY_CREDITS; sent += ARRAY_SIZE(many))
		rogue_send(&rogue, many, sizeof(many));
	/* Taking events any sooner would give it more credits. */
	rogue_await_hang_up(&rogue);
	while ((event = next_entry(node.events)).kind == ONESIDED_EVENT_PUT)
		delivered++;
	EXPECT_GE(delivered, NOTIFY_CREDITS);
	EXPECT_LE(delivered, NODE_EVENTS + NOTIFY_CREDITS);
	EXPECT_EQ(ONESIDED_EVENT_PEER_DOWN, event.kind);
	EXPECT_EQ(rogue.peer, event.peer);
	EXPECT_EQ(-EPROTO, event.status);
	check_unharmed();
}

/* No guess could be better than the token itself. */
TEST_F(admitted, writes_with_another_connections_token)
{
	static struct rogue other;
	struct window window;

	rogue_join(&other, &node, DEADLINE_MS);
	window = rogue_map(&other, 0, node_key(&node, LARGE, PAGE, READ_WRITE));
	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, window, 0, 8);
	check_dropped(-ECONNRESET);
	rogue_transfer(&other, IBV_WR_RDMA_WRITE, window, 0, 8);
	rogue_flush(&other);
	EXPECT_TRUE(is_all(node.memory + LARGE, 8, ROGUE_BYTE));
}

TEST_F(admitted, never_answers_a_lookup)
{
	struct onesided_op op = lookup_op(&node, NODE_NAME);
	struct onesided_entry entry;
	int64_t start = now_ms();

	op.peer = rogue.peer;
	post(&node, op);
	while (!MUST(onesided_dequeue(node.ring, &entry, 1))) {
		ASSERT_LE(now_ms() - start, DEADLINE_MS);
		beat();
	}
	EXPECT_EQ(-ETIMEDOUT, entry.status);
	EXPECT_EQ(1, rogue.count[OS_RECORD_LOOKUP]);
	check_dropped(-ETIMEDOUT);
}

ROGUE_FIXTURE(record)

FIXTURE_VARIANT(record)
{
	struct forged forged;
};

/* clang-format off */
#define ROW(name, forged) FIXTURE_VARIANT_ADD(record, name) { { forged } }
ROW(put_past_the_end, PUT(BOTH, KEY_SIZE - 7));
ROW(put_that_wraps, PUT(BOTH, -8));
ROW(put_without_the_right, PUT(READ_ONLY, 0));
ROW(put_on_an_empty_slot, PUT(EMPTY, 0));
ROW(put_on_no_slot, PUT(UINT32_MAX, 0));
ROW(get_past_the_end, GET(BOTH, KEY_SIZE - 7, 8));
ROW(get_that_wraps, GET(BOTH, -8, 8));
ROW(get_without_the_right, GET(WRITE_ONLY, 0, 8));
ROW(get_on_an_empty_slot, GET(EMPTY, 0, 8));
ROW(get_of_more_than_a_frame, GET(BOTH, 0, GET_MAX + 1));
ROW(notify_past_the_end, NOTIFY(0, BOTH, 1, KEY_SIZE));
ROW(notify_that_wraps, NOTIFY(0, BOTH, 8, -8));
ROW(notify_of_a_put_without_the_right, NOTIFY(0, READ_ONLY, 0, 8));
ROW(notify_of_a_get_without_the_right, NOTIFY(OS_NOTIFY_GET, WRITE_ONLY, 0, 8));
ROW(notify_on_an_empty_slot, NOTIFY(0, EMPTY, 0, 0));
ROW(atomic_past_the_end, ATOMIC(BOTH, KEY_SIZE - 8 + ALIGNED, ONESIDED_ADD, 8));
ROW(atomic_without_the_right, ATOMIC(WRITE_ONLY, ALIGNED, ONESIDED_ADD, 8));
ROW(atomic_misaligned, ATOMIC(BOTH, 0, ONESIDED_ADD, 8));
ROW(atomic_unknown, ATOMIC(BOTH, ALIGNED, ONESIDED_COMPARE_SWAP + 1, 8));
ROW(atomic_short_of_operands, ATOMIC(BOTH, ALIGNED, ONESIDED_ADD, 16));
ROW(lock_past_the_end, LOCK(BOTH, KEY_SIZE));
ROW(lock_without_the_right, LOCK(WRITE_ONLY, 0));
ROW(lock_in_a_taken_slot, TWO_LOCKS(1, 1 + OS_WIRE_LOCK_SLOTS));
ROW(section_without_the_right, SECTION(WRITE_ONLY, PUT, 24, 0));
ROW(section_that_puts_outside, SECTION(BOTH, PUT, 24, KEY_SIZE - 7));
ROW(section_with_an_overlong_put, SECTION(BOTH, PUT, 32, 0));
ROW(section_with_a_short_put, SECTION(BOTH, PUT, 8, 0));
ROW(section_with_a_get, SECTION(BOTH, GET, 24, 0));
ROW(verdict_with_a_bad_status, BARE(VERDICT, 24, OS_WIRE_NO_NAME, 24));
ROW(count_past_the_end, COUNT(0, BOTH, LAST_COUNTER + 16));
ROW(count_that_wraps, COUNT(0, BOTH, FIRST_COUNTER - 16));
ROW(count_misaligned, COUNT(0, BOTH, FIRST_COUNTER + 8));
ROW(count_without_the_right, COUNT(0, WRITE_ONLY, FIRST_COUNTER));
ROW(count_on_an_empty_slot, COUNT(OS_COUNT_POISON, EMPTY, FIRST_COUNTER));
ROW(word_past_the_end, WORDS(BOTH, 32, KEY_SIZE - 7, 0));
ROW(words_without_the_right, WORDS(READ_ONLY, 32, 0, 8));
ROW(word_cut_short, WORDS(BOTH, 28, 0, 8));
ROW(scatter_past_the_end, SCATTER(BOTH, 2, KEY_SIZE - 7, 8));
ROW(scatter_at_the_greatest_offset, SCATTER(BOTH, 2, -8, 8));
ROW(scatter_without_the_right, SCATTER(READ_ONLY, 2, 8, 8));
ROW(scatter_short_of_data, SCATTER(BOTH, 2, 8, 9));
ROW(scatter_with_data_to_spare, SCATTER(BOTH, 2, 8, 7));
ROW(scatter_whose_count_wraps, SCATTER(BOTH, (1U << 29) + 2, 8, 8));
ROW(gather_past_the_end, GATHER(BOTH, 2, KEY_SIZE - 7, 8));
ROW(gather_without_the_right, GATHER(WRITE_ONLY, 2, 8, 8));
ROW(gather_of_more_than_a_frame, GATHER(BOTH, 2, 8, GET_MAX - 7));
ROW(gather_short_of_pieces, GATHER(BOTH, 3, 8, 8));
ROW(map_past_the_end, MAP(BOTH, 1, 0));
ROW(map_on_an_empty_slot, MAP(EMPTY, 0, 0));
ROW(map_to_no_slot, MAP(BOTH, 0, OS_WIRE_WINDOW_SLOTS));
ROW(resolve_to_no_slot, BARE(RESOLVE, 16, OS_WIRE_KEY_SLOTS, 16));
ROW(unknown_type, BARE(TYPES, 8, 0, 8));
ROW(second_hello, BARE(HELLO, 48, 0, 48));
ROW(length_of_zero, BARE(FLUSH, 0, 0, 8));
ROW(length_below_the_layout, BARE(PUT, 15, BOTH, 16));
ROW(length_beyond_the_frame, BARE(PUT, 25, BOTH, 24));
ROW(frame_without_padding, BARE(PUT, 17, BOTH, 17));
ROW(reply_to_nothing, BARE(REPLY, 8, OS_WIRE_OK, 8));
ROW(mapped_without_a_map, BARE(MAPPED, 16, OS_WIRE_OK, 16));
/* clang-format on */

TEST_F(record, is_refused)
{
	unsigned int replies = rogue.count[OS_RECORD_REPLY];

	rogue_send(&rogue, &variant->forged.record, variant->forged.length);
	check_dropped(-EPROTO);
	EXPECT_EQ(replies, rogue.count[OS_RECORD_REPLY]);
	EXPECT_EQ(ARRAY_SIZE(windows), rogue.count[OS_RECORD_MAPPED]);
}

/* That of each end's first offer. */
#define OFFER_ID 1
/* The length of the rogue's. */
#define OFFERED 16

/* The node offers KEY_SIZE bytes, and is left waiting in its first pull for the rogue's. */
static void trade_offers(void)
{
	const struct forged offer = { SEND(OS_SEND_OFFER, OFFER_ID, OFFERED, 1, 0) };
	const struct os_record_pull *pull = (void *)rogue.last[OS_RECORD_PULL];
	const struct os_record *theirs = (void *)rogue.last[OS_RECORD_SEND];

	node.peer = rogue.peer;
	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_EAGER_BYTES, 0));
	post(&node, in_region(send_op(&node, 0, node.memory + KEY_START, KEY_SIZE), &node));
	post(&node, in_region(recv_op(&node, 0, node.memory + KEY_START, 2 * OFFERED), &node));
	rogue_ask(&rogue, &offer.record, offer.length, OS_RECORD_PULL);
	CHECK_EQ(OFFERED, pull->length);
	EVENTUALLY((rogue_poll(&rogue), rogue.count[OS_RECORD_SEND]));
	CHECK_EQ(OFFER_ID, theirs->slot);
}

TEST_F(admitted, may_trade_messages_by_the_rules)
{
	const struct forged pull = { PULL(0, KEY_SIZE - 8, 8, 0) },
			    taken = { TAKEN(OS_WIRE_OK, 1) };
	const struct forged piece = { PIECE(0, OS_WIRE_OK, OFFERED, OFFERED) };
	const struct os_record_piece *theirs;

	trade_offers();
	theirs = rogue_ask(&rogue, &pull.record, pull.length, OS_RECORD_PIECE);
	EXPECT_TRUE(is_all(theirs->bytes, 8, GUARD));
	rogue_send(&rogue, &taken.record, taken.length);
	expect(node.ring, ONESIDED_OP_SEND, 0);
	rogue_send(&rogue, &piece.record, piece.length);
	expect(node.ring, ONESIDED_OP_RECV, 0);
	EXPECT_TRUE(is_all(node.memory + KEY_START, OFFERED, 0));

	/* These could have crossed the end of the offer. */
	rogue_send(&rogue, &taken.record, taken.length);
	theirs = rogue_ask(&rogue, &pull.record, pull.length, OS_RECORD_PIECE);
	EXPECT_EQ(OS_WIRE_CANCELLED, theirs->status);
	EXPECT_EQ(sizeof(*theirs), theirs->head.length);
}

/* clang-format off */
static const struct {
	const char *name;
	struct forged forged;
} message_forgeries[] = {
	{ "no buffers", { SEND(OS_SEND_OFFER, 2, 0, 0, 0) } },
	{ "too many buffers", { SEND(OS_SEND_OFFER, 2, 0, ONESIDED_BUFFERS_MAX + 1, 0) } },
	{ "several eager buffers", { SEND(0, 2, 8, 2, 8) } },
	{ "too long to be eager", { SEND(0, 2, ONESIDED_EAGER_MAX + 1, 1, 8) } },
	{ "more bytes than its length", { SEND(0, 2, 7, 1, 8) } },
	{ "sizes that do not add up", { SEND(OS_SEND_OFFER, 2, 1, 2, 16) } },
	{ "an id that is in use", { SEND(OS_SEND_OFFER, OFFER_ID, 8, 1, 0) } },
	{ "too many bytes", { SEND(0, 2, SMALL + 8, 1, SMALL + 8) } },
	{ "too many envelopes", { { .sends = { EMPTY_SEND, EMPTY_SEND } }, 80 } },
	{ "more of nothing", { BARE(MORE, 16, 0, 16) } },
	{ "a pull in no slot", { PULL(OS_WIRE_PULLS, 0, 8, 0) } },
	{ "a pull in a taken slot",
	  { { .pulls = { PULL_OF(0, 0, KEY_SIZE, 0), PULL_OF(0, 0, 8, 0) } }, 64 } },
	{ "a pull past the end", { PULL(0, KEY_SIZE - 7, 8, 0) } },
	{ "a pull that wraps", { PULL(0, -8, 8, 0) } },
	{ "a pull of no buffer", { PULL(0, 0, 8, 1) } },
	{ "a piece in no slot", { PIECE(OS_WIRE_PULLS, OS_WIRE_OK, 8, 8) } },
	{ "a piece that was not asked for", { PIECE(1, OS_WIRE_OK, 8, 8) } },
	{ "a piece that is too long", { PIECE(0, OS_WIRE_OK, OFFERED + 8, OFFERED + 8) } },
	{ "a piece short of its bytes", { PIECE(0, OS_WIRE_OK, OFFERED, 8) } },
	{ "a piece with a bad status", { PIECE(0, OS_WIRE_NO_NAME, 0, 0) } },
	{ "a return of nothing", { { HEAD(PULLED, 8, 0) }, 8 } },
	{ "too many buffers taken", { TAKEN(OS_WIRE_OK, 2) } },
	{ "taken with a bad status", { TAKEN(OS_WIRE_NO_NAME, 1) } },
};
/* clang-format on */

/* One node outlives them all, which is also quicker than a fixture for each. */
TEST_F(admitted, forges_records_of_messages)
{
	MUST(onesided_disconnect(node.ctx, rogue.peer));
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ECONNABORTED);
	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_MAX_ENVELOPES, 2));
	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_MAX_STORED, SMALL));
	for (size_t i = 0; i < ARRAY_SIZE(message_forgeries); i++) {
		const struct forged *forged = &message_forgeries[i].forged;
		struct onesided_entry event;

		memset(&rogue, 0, sizeof(rogue));
		rogue_join(&rogue, &node, DEADLINE_MS / 4);
		trade_offers();
		rogue_send(&rogue, &forged->record, forged->length);
		do
			event = next_entry(node.events);
		while (event.kind == ONESIDED_EVENT_FLOOD);
		if (event.status != -EPROTO || event.peer != rogue.peer)
			FAIL("%s: the event has status %d", message_forgeries[i].name,
			     event.status);
		for (int ended = 0; ended < 2; ended++)
			EXPECT_EQ(-EPROTO, next_entry(node.ring).status);
	}
	check_unharmed();
}

static const struct os_record_piece *borrow_a_piece(void)
{
	const struct forged pull = { PULL(0, 0, KEY_SIZE, 0) };
	const struct os_record_piece *piece;

	trade_offers();
	piece = rogue_ask(&rogue, &pull.record, pull.length, OS_RECORD_PIECE);
	CHECK_EQ(KEY_SIZE, piece->length);
	return piece;
}

TEST_F(admitted, never_returns_a_piece)
{
	const struct forged taken = { TAKEN(OS_WIRE_OK, 1) };
	struct onesided_entry entry;
	int64_t start;

	borrow_a_piece();
	start = now_ms();
	rogue_send(&rogue, &taken.record, taken.length);
	while (!MUST(onesided_dequeue(node.ring, &entry, 1))) {
		ASSERT_LE(now_ms() - start, DEADLINE_MS);
		beat();
	}
	/* The send may not end while the window is open, so it has ended with the peer. */
	check_dropped(-ETIMEDOUT);
	EXPECT_NE(entry.kind, next_entry(node.ring).kind);
}

TEST_F(admitted, writes_to_a_piece)
{
	const struct os_record_piece *piece = borrow_a_piece();

	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, (struct window){ piece->token, piece->address },
		       0, 8);
	check_dropped(-ECONNRESET);
}

TEST_F(admitted, reads_past_a_piece)
{
	const struct os_record_piece *piece = borrow_a_piece();

	rogue_transfer(&rogue, IBV_WR_RDMA_READ, (struct window){ piece->token, piece->address },
		       KEY_SIZE, 1);
	check_dropped(-ECONNRESET);
}

ROGUE_FIXTURE(credits)

/* What is added to the totals of the frame before. */
FIXTURE_VARIANT(credits)
{
	int frames, notifications;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(credits, for_unsent_frames) { OS_WIRE_FRAMES + 1, 0 };
FIXTURE_VARIANT_ADD(credits, that_fall) { -1, 0 };
FIXTURE_VARIANT_ADD(credits, for_an_unsent_notification) { 0, 1 };
/* clang-format on */

TEST_F(credits, are_refused)
{
	struct os_wire_frame head = { rogue.credited + variant->frames, variant->notifications };
	const struct forged put = { PUT(BOTH, 0) };

	rogue_send(&rogue, "", 0);
	rogue_send_frame(&rogue, head, &put.record, put.length);
	check_dropped(-EPROTO);
}

ROGUE_FIXTURE(direct)

FIXTURE_VARIANT(direct)
{
	enum ibv_wr_opcode opcode;
	int slot, offset;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(direct, write_before_the_start) { IBV_WR_RDMA_WRITE, BOTH, -1 };
FIXTURE_VARIANT_ADD(direct, write_past_the_end) { IBV_WR_RDMA_WRITE, BOTH, KEY_SIZE };
FIXTURE_VARIANT_ADD(direct, write_without_the_right) { IBV_WR_RDMA_WRITE, READ_ONLY, 0 };
FIXTURE_VARIANT_ADD(direct, read_before_the_start) { IBV_WR_RDMA_READ, BOTH, -1 };
FIXTURE_VARIANT_ADD(direct, read_past_the_end) { IBV_WR_RDMA_READ, BOTH, KEY_SIZE };
FIXTURE_VARIANT_ADD(direct, read_without_the_right) { IBV_WR_RDMA_READ, WRITE_ONLY, 0 };
/* clang-format on */

/* The device refuses these, so all that the module sees is a broken connection. */
TEST_F(direct, is_refused)
{
	rogue_transfer(&rogue, variant->opcode, windows[variant->slot], variant->offset, 1);
	check_dropped(-ECONNRESET);
}

static unsigned int replies_due;

static bool node_is_starved(void)
{
	return (uint16_t)(rogue.received - rogue.credited) >= OS_WIRE_FRAMES - 1;
}

/* Keeps more replies waiting at the node than its credits can carry. */
static void ask_for_more(void)
{
	const struct forged get = { GET(READ_ONLY, 0, GET_MAX) };

	for (; replies_due - rogue.count[OS_RECORD_REPLY] < 4; replies_due++)
		rogue_send(&rogue, &get.record, get.length);
}

static void starve_and_give_up_key(void)
{
	const struct forged recalled = { BARE(RECALLED, 8, BOTH, 8) };

	rogue.withholds_credits = true;
	replies_due = rogue.count[OS_RECORD_REPLY];
	EVENTUALLY((rogue_poll(&rogue), ask_for_more(), node_is_starved()));
	rogue_send(&rogue, &recalled.record, recalled.length);
}

/* Just enough that the node never finds its credits overdue. */
static void trickle(void)
{
	beat();
	ask_for_more();
	rogue.credited += node_is_starved();
}

/* Answers when most of the time has gone, in the hope of a fresh clock. */
static void answer_late(void)
{
	static int64_t first;
	static bool answered;

	first = first ?: now_ms();
	if (answered) {
		trickle();
	} else if (now_ms() - first < DEADLINE_MS * 6 / 10) {
		beat();
	} else {
		starve_and_give_up_key();
		answered = true;
	}
}

ROGUE_FIXTURE(recall)

FIXTURE_VARIANT(recall)
{
	void (*before)(void);
	void (*meanwhile)(void);
};

/* clang-format off */
FIXTURE_VARIANT_ADD(recall, ignored) { beat, beat };
FIXTURE_VARIANT_ADD(recall, answered_without_credits) { starve_and_give_up_key, beat };
FIXTURE_VARIANT_ADD(recall, answered_with_few_credits) { starve_and_give_up_key, trickle };
FIXTURE_VARIANT_ADD(recall, answered_late) { beat, answer_late };
/* clang-format on */

static atomic_bool revoked;

static void *revoke_key(void *unused)
{
	MUST(onesided_revoke(node.ctx, keys[BOTH]));
	revoked = true;
	return NULL;
}

TEST_F(recall, does_not_hold_up_a_revoke)
{
	pthread_t thread;
	int64_t start;

	variant->before();
	start = now_ms();
	ASSERT_EQ(0, pthread_create(&thread, NULL, revoke_key, NULL));
	while (!revoked) {
		CHECK(now_ms() - start <= DEADLINE_MS);
		variant->meanwhile();
	}
	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, windows[BOTH], 0, 8);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	check_dropped(-ETIMEDOUT);
}

TEST_HARNESS_MAIN
