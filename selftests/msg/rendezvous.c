// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe
/* Messages of several buffers, and the death of either end at each stage of one. */
#include "support/harness.h"
#include "support/message.h"
#include "support/sync.h"

#define MOST ONESIDED_BUFFERS_MAX
#define ROOM (4 * MIB)
/* Guard bytes between two destinations, which also keep them unaligned. */
#define GAP 3
#define TAG 6

static struct node here, there;
static struct onesided_op sends[MOST + 1], recvs[MOST];
static uint64_t sizes[MOST], total;
static size_t starts[MOST + 1];

FIXTURE(pair){};

FIXTURE_SETUP(pair)
{
	node_open(&here, .size = ROOM, .depth = MOST + 1);
	node_open(&there, .size = ROOM, .depth = MOST);
	node_join(&here, &there);
}

FIXTURE_TEARDOWN(pair)
{
	node_close(&here);
	node_close(&there);
}

/* Fills the sends and the receives alike. Their buffers go through all four mixes of memory. */
static void lay_out(unsigned int count, size_t longest)
{
	static uint64_t state;

	state = state ?: random_seed();
	total = 0;
	for (unsigned int i = 0; i < count; i++) {
		uint8_t *from = here.memory + starts[i], *to = there.memory + starts[i];

		sizes[i] = i % 7 == 2 ? 0 : 2 + random_below(&state, longest - 1);
		starts[i + 1] = starts[i] + sizes[i] + GAP;
		total += sizes[i];
		sends[i] = in_region_if(i & 1, send_op(&here, TAG, from, sizes[i]), &here);
		recvs[i] = in_region_if(i & 2, recv_op(&there, TAG, to, sizes[i]), &there);
	}
	sends[0].data = count;
	chain(sends, count);
	chain(recvs, count);
	recvs[0].user_data = 99;
	fill(here.memory, starts[count], random_next(&state));
	memset(there.memory, UNTOUCHED, starts[count]);
}

static void check_described(struct onesided_entry entry, unsigned int count)
{
	CHECK_EQ(there.peer, entry.peer);
	CHECK_EQ(TAG, entry.tag);
	CHECK_EQ(count, entry.data);
	CHECK_EQ(count, entry.buffers);
	CHECK_EQ(total, entry.length);
}

static void check_sent(unsigned int count, int status)
{
	static struct onesided_entry entries[MOST];

	take_batch(&here, entries, count);
	for (unsigned int i = 0; i < count; i++) {
		CHECK_EQ(ONESIDED_OP_SEND, entries[i].kind);
		CHECK_EQ(status, entries[i].status);
	}
}

/* The first @posted destinations were given. */
static void check_received(unsigned int count, unsigned int posted, int status)
{
	struct onesided_entry entry = expect(there.ring, ONESIDED_OP_RECV, status);

	for (unsigned int i = 0; i < count; i++) {
		size_t room = i < posted ? recvs[i].length : 0;
		size_t landed = room < sizes[i] ? room : sizes[i], end = starts[i] + landed;

		if (memcmp(here.memory + starts[i], there.memory + starts[i], landed) ||
		    !is_all(there.memory + end, starts[i + 1] - end, UNTOUCHED))
			FAIL("buffer %u of %u is wrong", i, count);
	}
	check_described(entry, count);
	CHECK_EQ(99, entry.user_data);
	check_sent(count, 0);
}

static void pass(unsigned int count, size_t longest, bool posted_first)
{
	lay_out(count, longest);
	if (posted_first)
		post_all(&there, recvs, count);
	post_all(&here, sends, count);
	if (!posted_first) {
		check_described(await_message(&there, TAG), count);
		/* However small they are. */
		CHECK(stays_empty(here.ring));
		post_all(&there, recvs, count);
	}
	check_received(count, count, 0);
}

TEST_F(pair, destinations_come_before_or_after)
{
	for (int posted_first = 0; posted_first < 2; posted_first++) {
		pass(2, 8, posted_first);
		pass(9, scaled(400 * KIB), posted_first);
	}
	pass(scaled(200), 3 * PAGE, true);
	pass(scaled(MOST), 100, false);
	EXPECT_TRUE(stays_empty(there.ring));
}

static uint64_t announce_and_claim(unsigned int count)
{
	struct onesided_entry entry;

	lay_out(count, 3000);
	post_all(&here, sends, count);
	await_message(&there, TAG);
	entry = run(&there, claim_op(&there, TAG), 0);
	check_described(entry, count);
	return entry.claim;
}

static void sizes_first(unsigned int count)
{
	uint64_t claim = announce_and_claim(count), told[MOST + 1] = {};

	run(&there, sizes_op(claim, told, count - 1), -EOVERFLOW);
	CHECK_EQ(0, told[count - 1]);
	run(&there, sizes_op(claim, (uint64_t *)0x10, count), -EFAULT);
	CHECK_EQ(count * sizeof(*told), run(&there, sizes_op(claim, told, count + 1), 0).length);
	CHECK(!memcmp(told, sizes, count * sizeof(*told)));
	CHECK_EQ(0, told[count]);
	recvs[0].peer = 0;
	recvs[0].tag = 0;
	recvs[0].claim = claim;
	post_all(&there, recvs, count);
	check_received(count, count, 0);
	run(&there, sizes_op(claim, told, count), -ENOMSG);
}

/* Neither buffer is ever touched, so it needs no memory. */
static void sizes_have_64_bits(void)
{
	uint64_t told[2], claim, huge = (5ULL << 30) + 1;
	void *nothing = mmap(NULL, huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(nothing != MAP_FAILED);
	chain_copies(sends, send_op(&here, TAG, nothing, huge), 2);
	post_all(&here, sends, 2);
	CHECK_EQ(2 * huge, await_message(&there, TAG).length);
	claim = run(&there, claim_op(&there, TAG), 0).claim;
	run(&there, sizes_op(claim, told, 2), 0);
	CHECK_EQ(huge, told[0]);
	CHECK_EQ(huge, told[1]);
	run(&there, discard_op(claim), 0);
	check_sent(2, -ENOMSG);
}

TEST_F(pair, the_receiver_asks_for_sizes_or_declines)
{
	sizes_first(3);
	sizes_first(8 + scaled(600));
	run(&there, discard_op(announce_and_claim(MOST)), 0);
	check_sent(MOST, -ENOMSG);
	sizes_have_64_bits();
	EXPECT_TRUE(message_passes(&here, &there, PULLED));
}

static void pass_into(unsigned int count, unsigned int posted, int status)
{
	recvs[posted - 1].flags = 0;
	post_all(&there, recvs, posted);
	post_all(&here, sends, count);
	check_received(count, posted, status);
}

static void destinations_that_do_not_fit(void)
{
	lay_out(5, 3000);
	recvs[1].length--;
	/* Room to spare in one destination is of no use to another. */
	recvs[3].length += GAP;
	pass_into(5, 5, -EOVERFLOW);
	lay_out(5, 3000);
	pass_into(5, 4, -EOVERFLOW);
	lay_out(5, 3000);
	pass_into(5, 1, -EOVERFLOW);

	lay_out(5, 3000);
	total -= sizes[4];
	sends[0].data = 4;
	sends[3].flags = 0;
	pass_into(4, 5, 0);
	CHECK(is_all(there.memory + starts[4], sizes[4], UNTOUCHED));
}

static void buffers_are_accepted_together(void)
{
	chain_copies(sends, send_op(&here, TAG, here.memory, 1), MOST + 1);
	CHECK_EQ(-EMSGSIZE, onesided_submit(here.queue, sends, MOST + 1));
	CHECK_EQ(-EINVAL, onesided_submit(here.queue, sends, 2));
	MUST(onesided_queue_resize(here.queue, 3));
	lay_out(4, 100);
	CHECK_EQ(-EMSGSIZE, onesided_submit(here.queue, sends, 4));
	lay_out(3, 100);
	post(&here, flagged(flush_op(here.peer), ONESIDED_F_DEFER));
	CHECK_EQ(-EAGAIN, onesided_submit(here.queue, sends, 3));
	MUST(onesided_commit(here.queue));
	drain(here.ring, 1);

	sends[2].flags |= ONESIDED_F_DEFER;
	post_all(&there, recvs, 3);
	post_all(&here, sends, 3);
	CHECK(stays_empty(there.ring));
	MUST(onesided_commit(here.queue));
	check_received(3, 3, 0);
}

static void one_buffer_cancels_all(void)
{
	lay_out(3, 100);
	post_all(&there, recvs, 3);
	MUST(onesided_cancel(there.queue, 99));
	expect(there.ring, ONESIDED_OP_RECV, -ECANCELED);
	post_all(&here, sends, 3);
	await_message(&there, TAG);
	MUST(onesided_cancel(here.queue, 1));
	check_sent(3, -ECANCELED);
	run(&there, probe_op(&there, TAG), -ENOMSG);
}

TEST_F(pair, misfits_refusals_and_cancels)
{
	destinations_that_do_not_fit();
	buffers_are_accepted_together();
	one_buffer_cancels_all();
}

/* The second buffer is more than can pass while the test looks on. */
TEST_F(pair, a_buffer_is_free_before_the_next_has_gone)
{
	size_t endless = 1024 * MIB;
	struct onesided_entry entry;

	lay_out(2, PULLED);
	sends[1] = send_op(&here, 0, map_repeating(endless, ROOM), endless);
	recvs[1] = recv_op(&there, 0, map_repeating(endless, ROOM), endless);
	chain(sends, 2);
	chain(recvs, 2);
	post_all(&there, recvs, 2);
	post_all(&here, sends, 2);
	entry = expect(here.ring, ONESIDED_OP_SEND, 0);
	EXPECT_EQ(0, entry.user_data);
	EXPECT_EQ(sizes[0], entry.length);
	EXPECT_EQ(0, onesided_dequeue(there.ring, &entry, 1));
	ASSERT_EQ(0, onesided_cancel(here.queue, 1));
	EXPECT_EQ(1, expect(here.ring, ONESIDED_OP_SEND, -ECANCELED).user_data);
	expect(there.ring, ONESIDED_OP_RECV, -ECANCELED);
}

enum stage {
	POSTED,
	ANNOUNCED,
	CLAIMED,
	PULLING,
};

/*
 * So many copies of a node's memory that the pull cannot end before the death.
 * The same-host link is much the faster.
 */
#define COPIES (link_within_guest() == ONESIDED_LINK_LOCAL ? MOST : 32 + scaled(224))

static struct target victim;

FIXTURE(death){};

FIXTURE_VARIANT(death)
{
	enum stage stage;
	bool registered;
	int cause;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(death, posted) { POSTED, true, -ECONNRESET };
FIXTURE_VARIANT_ADD(death, announced) { ANNOUNCED, false, -ECONNRESET };
FIXTURE_VARIANT_ADD(death, claimed) { CLAIMED, true, -ECONNRESET };
FIXTURE_VARIANT_ADD(death, pulling_regions) { PULLING, true, -ECONNRESET };
FIXTURE_VARIANT_ADD(death, pulling_addresses) { PULLING, false, -ECONNRESET };
FIXTURE_VARIANT_ADD(death, pulling_then_closing) { PULLING, false, -ESHUTDOWN };
/* clang-format on */

FIXTURE_SETUP(death)
{
	target_start(&victim, .size = MIB, .depth = COPIES);
	node_open(&here, .size = MIB, .depth = COPIES);
	target_join(&victim, &here);
}

FIXTURE_TEARDOWN(death)
{
	node_close(&here);
}

static void aim(struct node *sender, struct node *receiver, bool registered)
{
	struct onesided_op send = send_op(sender, TAG, sender->memory, MIB);
	struct onesided_op recv = recv_op(receiver, TAG, receiver->memory, MIB);

	sender->memory[0] = 1;
	chain_copies(sends, in_region_if(registered, send, sender), COPIES);
	chain_copies(recvs, in_region_if(registered, recv, receiver), COPIES);
}

static void close_node(struct node *node, const char *unused)
{
	node_close(node);
}

static void end_victim(int cause)
{
	if (cause == -ESHUTDOWN)
		target_call(&victim, close_node, NULL);
	target_kill(&victim);
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, cause);
}

TEST_F(death, of_the_sender)
{
	bool posted = variant->stage == POSTED || variant->stage == PULLING;
	uint64_t claim = 0;

	aim(victim.node, &here, variant->registered);
	if (posted)
		post_all(&here, recvs, COPIES);
	if (variant->stage != POSTED)
		target_post(&victim, sends, COPIES);
	if (!posted)
		await_message(&here, TAG);
	if (variant->stage == CLAIMED)
		claim = run(&here, claim_op(&here, TAG), 0).claim;
	if (variant->stage == PULLING)
		EVENTUALLY(*(volatile uint8_t *)here.memory);
	end_victim(variant->cause);
	if (claim)
		post(&here, recv_claimed_op(claim, here.memory, MIB));
	else if (!posted)
		post_all(&here, recvs, COPIES);
	EXPECT_EQ(here.peer, expect(here.ring, ONESIDED_OP_RECV, variant->cause).peer);
	memset(here.memory, UNTOUCHED, MIB);
	EXPECT_TRUE(stays_empty(here.ring));
	EXPECT_TRUE(is_all(here.memory, MIB, UNTOUCHED));
}

static void await_tag(struct node *node, const char *unused)
{
	await_message(node, TAG);
}

static void claim_tag(struct node *node, const char *unused)
{
	run(node, claim_op(node, TAG), 0);
}

TEST_F(death, of_the_receiver)
{
	struct onesided_entry entries[MOST];
	unsigned int failed = 0;

	aim(&here, victim.node, variant->registered);
	if (variant->stage == POSTED || variant->stage == PULLING)
		target_post(&victim, recvs, COPIES);
	if (variant->stage == POSTED)
		sends[COPIES - 1].flags |= ONESIDED_F_DEFER;
	post_all(&here, sends, COPIES);
	if (variant->stage == ANNOUNCED || variant->stage == CLAIMED)
		target_call(&victim, await_tag, NULL);
	if (variant->stage == CLAIMED)
		target_call(&victim, claim_tag, NULL);
	if (variant->stage == PULLING)
		EVENTUALLY(ring_is_readable(here.ring));
	end_victim(variant->cause);
	MUST(onesided_commit(here.queue));
	take_batch(&here, entries, COPIES);
	for (size_t i = 0; i < COPIES; i++) {
		if (entries[i].status || variant->stage != PULLING)
			ASSERT_EQ(variant->cause, entries[i].status);
		failed += !!entries[i].status;
	}
	if (variant->stage == PULLING)
		EXPECT_LT(failed, COPIES);
	EXPECT_NE(0, failed);
	/* A flush does not cover messages, lost ones included. */
	run(&here, flush_op(ONESIDED_PEER_ALL), 0);
}

TEST_HARNESS_MAIN
