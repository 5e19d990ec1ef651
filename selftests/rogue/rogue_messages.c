// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=latest-rxe,debug-rxe
/* A peer that breaks the rules of messages, pulls and loans harms only itself. */
#include "support/message.h"
#include "support/rogue_fixture.h"

ROGUE_FIXTURE(admitted, admit_rogue())
ROGUE_FIXTURE(table, )

/* The length of the rogue's. */
#define OFFERED 16

static void ask_for_room(void)
{
	const struct forged want = { BARE(WANT, 8, 2 * OS_WIRE_FRAGMENT, 8) };
	const struct os_record_credit *credit = (void *)rogue.last[OS_RECORD_CREDIT];

	rogue_ask(&rogue, &want.record, want.length, OS_RECORD_CREDIT);
	/* A tick may send a CREDIT as a sign of progress, before the room has been allocated. */
	EVENTUALLY((rogue_poll(&rogue), credit->room.bytes >= 2 * (uint64_t)OS_WIRE_FRAGMENT));
}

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

TEST_F(admitted, falls_silent_while_a_blocking_send_gives_up)
{
	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_EAGER_BYTES, 0));
	EXPECT_EQ(-ETIMEDOUT, onesided_send(node.ctx, rogue.peer, 0, node.memory, KEY_SIZE, 0));
	check_dropped(-ETIMEDOUT);
}

/* A process that disconnects and is then killed says both. */
TEST_F(admitted, goes_down_for_the_reason_that_it_gave_a_send)
{
	trade_offers();
	FORGE(TAKEN(OS_WIRE_EXITED, 1));
	expect(node.ring, ONESIDED_OP_SEND, -ECONNRESET);
	FORGE(BARE(BYE, 8, OS_WIRE_CLOSED, 8));
	expect(node.ring, ONESIDED_OP_RECV, -ECONNRESET);
	check_dropped(-ECONNRESET);
}

TEST_F(admitted, goes_down_for_the_reason_that_it_gave_a_receive)
{
	trade_offers();
	FORGE(PIECE(0, OS_WIRE_CLOSED, 0, 0));
	expect(node.ring, ONESIDED_OP_RECV, -ESHUTDOWN);
	ASSERT_EQ(0, rdma_disconnect(rogue.id));
	expect(node.ring, ONESIDED_OP_SEND, -ESHUTDOWN);
	check_dropped(-ESHUTDOWN);
}

/* clang-format off */
static const struct row forgeries[] = {
	{ "no buffers", { SEND(OS_SEND_OFFER, 2, 0, 0, 0) } },
	{ "too many buffers", { SEND(OS_SEND_OFFER, 2, 0, ONESIDED_BUFFERS_MAX + 1, 0) } },
	{ "several eager buffers", { SEND(0, 2, 8, 2, 8) } },
	{ "too long to be eager", { SEND(0, 2, ONESIDED_EAGER_MAX + 1, 1, 8) } },
	{ "more bytes than its length", { SEND(0, 2, 7, 1, 8) } },
	{ "sizes that do not add up", { SEND(OS_SEND_OFFER, 2, 1, 2, 16) } },
	{ "an id that is in use", { SEND(OS_SEND_OFFER, OFFER_ID, 8, 1, 0) } },
	{ "too many bytes", { SEND(0, 2, SMALL + 8, 1, SMALL + 8) } },
	{ "too many envelopes", { { .sends = { EMPTY_SEND, EMPTY_SEND } }, 80 } },
	{ "an offer of 2^63 bytes", { SEND(OS_SEND_OFFER, 2, 1ULL << 63, 1, 0) } },
	{ "an offer with data", { SEND(OS_SEND_OFFER, 2, 8, 1, 8) } },
	{ "a short first fragment", { SEND(0, 2, 16, 1, 8) } },
	{ "sizes that wrap",
	  { { .send = { { OS_RECORD_SEND, OS_SEND_OFFER, 56, { 2 } }, 0, 0, 1, 0, 2,
			{ UINT64_MAX, 2 } } }, 56 } },
	{ "room for too much", { BARE(WANT, 8, ONESIDED_EAGER_MAX + 8, 8) } },
	{ "more of nothing", { BARE(MORE, 16, 0, 16) } },
	{ "a pull in no slot", { PULL(OS_WIRE_PULLS, 0, 8, 0) } },
	{ "a pull in a taken slot",
	  { { .pulls = { PULL_OF(0, 0, KEY_SIZE, 0), PULL_OF(0, 0, 8, 0) } }, 64 } },
	{ "a pull past the end", { PULL(0, KEY_SIZE - 7, 8, 0) } },
	{ "a pull that wraps", { PULL(0, -8, 8, 0) } },
	{ "a pull of no buffer", { PULL(0, 0, 8, 1) } },
	{ "a pull of nothing", { PULL(0, 0, 0, 0) } },
	{ "a piece of nothing", { PIECE(0, OS_WIRE_OK, 0, 0) } },
	{ "a window that is too long", { PIECE(0, OS_WIRE_OK, OFFERED + 1, 0) } },
	{ "a piece in no slot", { PIECE(OS_WIRE_PULLS, OS_WIRE_OK, 8, 8) } },
	{ "a piece that was not asked for", { PIECE(1, OS_WIRE_OK, 8, 8) } },
	{ "a piece that is too long", { PIECE(0, OS_WIRE_OK, OFFERED + 8, OFFERED + 8) } },
	{ "a piece short of its bytes", { PIECE(0, OS_WIRE_OK, OFFERED, 8) } },
	{ "a piece with a bad status", { PIECE(0, OS_WIRE_NO_NAME, 0, 0) } },
	{ "a return of nothing", { { HEAD(PULLED, 8, 0) }, 8 } },
	{ "a return in no slot", { { HEAD(PULLED, 8, OS_WIRE_PULLS) }, 8 } },
	{ "too many buffers taken", { TAKEN(OS_WIRE_OK, 2) } },
	{ "taken with a bad status", { TAKEN(OS_WIRE_NO_NAME, 1) } },
};
/* clang-format on */

TEST_F(table, of_bad_records)
{
	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_MAX_ENVELOPES, 2));
	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_MAX_STORED, SMALL));
	for (size_t i = 0; i < ARRAY_SIZE(forgeries); i++) {
		admit_rogue();
		ask_for_room();
		trade_offers();
		forge(forgeries[i].forged);
		check_row_dropped(forgeries[i].name, -EPROTO);
		for (int ended = 0; ended < 2; ended++)
			EXPECT_EQ(-EPROTO, next_entry(node.ring).status);
	}
	check_unharmed();
}

/* The message has 8 bytes after its first fragment. */
static void send_in_two(size_t second)
{
	struct {
		struct os_record_send send;
		uint8_t bytes[OS_WIRE_FRAGMENT];
	} first = { { HEAD(SEND, RECORDS_MAX, 0), .length = OS_WIRE_FRAGMENT + 8, .buffers = 1 } };

	rogue_send(&rogue, &first, sizeof(first));
	FORGE(BARE(MORE, 8 + second, 0, 8 + second));
}

TEST_F(table, of_bad_fragments)
{
	for (size_t second = 0; second <= 16; second += 8) {
		admit_rogue();
		ask_for_room();
		node.peer = rogue.peer;
		send_in_two(second);
		if (second == 8) {
			EXPECT_EQ(OS_WIRE_FRAGMENT + 8, await_message(&node, 0).length);
			FORGE(BARE(MORE, 16, 0, 16));
		}
		check_row_dropped("a fragment", -EPROTO);
	}
	check_unharmed();
}

TEST_F(admitted, sends_bytes_for_which_it_has_no_room)
{
	FORGE(SEND(0, 2, SMALL + 8, 1, SMALL + 8));
	check_dropped(-EPROTO);
}

/* Each connection has its own ids, and both of the honest peer's are the first. */
TEST_F(admitted, names_the_offers_of_another_peer)
{
	const struct forged pull = { PULL(0, 0, 8, 0) };
	const struct os_record_piece *piece;

	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_EAGER_BYTES, 0));
	post(&honest, sync_op(&honest, 1, "theirs", 7));
	await_message(&node, 1);
	post(&node, in_region(send_op(&node, 2, node.memory + LARGE, PAGE), &node));
	piece = rogue_ask(&rogue, &pull.record, pull.length, OS_RECORD_PIECE);
	EXPECT_EQ(OS_WIRE_CANCELLED, piece->status);
	EXPECT_EQ(sizeof(*piece), piece->head.length);
	FORGE(TAKEN(OS_WIRE_OK, 1));
	FORGE(BARE(WITHDRAW, 8, OFFER_ID, 8));
	rogue_await(&rogue, OS_RECORD_REPLY, EMPTY + 1);
	EXPECT_TRUE(stays_empty(node.ring));

	run(&node, recv_op(&node, 1, node.memory, 7), 0);
	EXPECT_STREQ("theirs", (char *)node.memory);
	expect(honest.ring, ONESIDED_OP_SEND_SYNC, 0);
	run(&honest, recv_op(&honest, 2, honest.memory, PAGE), 0);
	EXPECT_TRUE(is_all(honest.memory, PAGE, GUARD));
	expect(node.ring, ONESIDED_OP_SEND, 0);
}

TEST_F(admitted, takes_its_credit_back_and_holds_up_only_its_own_messages)
{
	struct onesided_op op = tagged(send_op(&node, 0, "", 0), 1);

	FORGE(BARE(CREDIT, 40, 0, 40));
	rogue_flush(&rogue);
	op.peer = rogue.peer;
	post(&node, op);
	EXPECT_TRUE(message_passes(&node, &honest, SMALL));
	rogue_flush(&rogue);
	EXPECT_EQ(0, rogue.count[OS_RECORD_SEND]);
	MUST(onesided_cancel(node.queue, 1));
	expect(node.ring, ONESIDED_OP_SEND, -ECANCELED);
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

	borrow_a_piece();
	forge(taken);
	entry = beat_until_entry();
	/* The send may not end while the window is open, so it has ended with the peer. */
	check_dropped(-ETIMEDOUT);
	EXPECT_NE(entry.kind, next_entry(node.ring).kind);
}

TEST_F(admitted, writes_to_a_piece)
{
	const struct os_record_piece *piece = borrow_a_piece();

	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, (struct window){ piece->rkey, piece->address }, 0,
		       8);
	check_dropped(-ECONNRESET);
}

TEST_F(admitted, reads_past_a_piece)
{
	const struct os_record_piece *piece = borrow_a_piece();

	rogue_transfer(&rogue, IBV_WR_RDMA_READ, (struct window){ piece->rkey, piece->address },
		       KEY_SIZE, 1);
	check_dropped(-ECONNRESET);
}

TEST_F(admitted, reads_a_piece_after_its_send_has_ended)
{
	const struct os_record_piece *piece = borrow_a_piece();

	FORGE({ HEAD(PULLED, 8, 0) }, 8);
	FORGE(TAKEN(OS_WIRE_OK, 1));
	expect(node.ring, ONESIDED_OP_SEND, 0);
	rogue_transfer(&rogue, IBV_WR_RDMA_READ, (struct window){ piece->rkey, piece->address }, 0,
		       8);
	check_dropped(-ECONNRESET);
}

TEST_HARNESS_MAIN
