// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw quick=debug-none
/* A queue's submission ring: written by hand, as a hostile process may, and by the library. */
#include <sys/mman.h>

#include "support/message.h"
#include "support/pair.h"
#include "support/sync.h"

#define WORD sizeof(uint64_t)
#define TAG 1

static struct onesided_sq *sq;

static void *try_map(size_t length, int flags, off_t offset)
{
	return mmap(NULL, length, PROT_READ | PROT_WRITE, flags, onesided_queue_fd(here.queue),
		    offset);
}

static void map_sq(void)
{
	sq = try_map(sizeof(*sq), MAP_SHARED, 0);
	CHECK(sq != MAP_FAILED);
}

/* Uninvited, so it waits for the queue's next call. */
static struct onesided_sq_slot *put_in_slot(struct onesided_op op)
{
	struct onesided_sq_slot *slot = &sq->slots[sq->tail++ % ONESIDED_SQ_SLOTS];

	memcpy(slot->op, &op, sizeof(slot->op));
	return slot;
}

static void must_post(struct node *node, struct onesided_op op)
{
	MUST(onesided_post(node->queue, &op));
}

TEST_F(pair, only_the_whole_or_its_start_is_mapped_shared)
{
	EXPECT_EQ(MAP_FAILED, try_map(PAGE, MAP_PRIVATE, 0));
	EXPECT_EQ(MAP_FAILED, try_map(PAGE, MAP_SHARED, PAGE));
	EXPECT_EQ(MAP_FAILED, try_map(sizeof(*sq) + PAGE, MAP_SHARED, 0));
	EXPECT_NE(MAP_FAILED, try_map(PAGE, MAP_SHARED, 0));
}

TEST_F(pair, inline_bytes_come_from_the_slot_and_not_the_address)
{
	uint8_t *bytes;

	map_sq();
	bytes = put_in_slot(inline_op(&here, NULL, 0, ONESIDED_SQ_BYTES))->bytes;
	fill(bytes, ONESIDED_SQ_BYTES, 1);
	MUST(onesided_commit(here.queue));
	expect(here.ring, ONESIDED_OP_PUT, 0);
	settle(&here);
	EXPECT_EQ(0, memcmp(bytes, there.memory, ONESIDED_SQ_BYTES));
}

TEST_F(pair, what_cannot_be_posted_fails_alone)
{
	const struct onesided_op put = put_op(&here, 0, 0, WORD);
	const struct onesided_op bad[] = {
		{ .opcode = UINT16_MAX },
		flush_op(ONESIDED_PEER_ALL),
		lookup_op(&here, NODE_NAME),
		flagged(put, ONESIDED_F_VECTOR),
		flagged(put, ONESIDED_F_QUIET),
		flagged(put, ONESIDED_F_DEFER),
		put_op(&here, 0, 0, ONESIDED_SQ_LENGTH + 1),
		inline_op(&here, here.memory, 0, ONESIDED_SQ_BYTES + 1),
		send_op(&here, TAG, here.memory, ONESIDED_SQ_BYTES + 1),
		flagged(send_op(&here, TAG, here.memory, WORD), ONESIDED_F_MORE),
		recv_op(&here, TAG, here.memory, ONESIDED_SQ_LENGTH + 1),
		carrying(recv_op(&here, TAG, here.memory, WORD), 1),
	};

	map_sq();
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		put_in_slot(tagged(bad[i], i));
		MUST(onesided_commit(here.queue));
		EXPECT_EQ(i, expect(here.ring, bad[i].opcode, -EINVAL).user_data);
	}
	run(&here, flush_op(ONESIDED_PEER_ALL), 0);
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(pair, a_put_that_would_be_refused_cancels_the_fence_behind_it)
{
	map_sq();
	put_in_slot(put_op(&here, NODE_SIZE, 0, WORD));
	post(&here, flagged(put_op(&here, 0, 0, WORD), ONESIDED_F_FENCE));
	expect(here.ring, ONESIDED_OP_PUT, -ERANGE);
	expect(here.ring, ONESIDED_OP_PUT, -ECANCELED);
}

TEST_F(pair, an_unknown_peer_fails_the_operation)
{
	struct onesided_op put = put_op(&here, 0, 0, WORD);

	map_sq();
	put.peer += 100;
	put_in_slot(put);
	MUST(onesided_commit(here.queue));
	expect(here.ring, ONESIDED_OP_PUT, -ENOENT);
}

TEST_F(pair, a_wild_tail_posts_nothing)
{
	map_sq();
	sq->tail = ONESIDED_SQ_SLOTS + 1;
	EXPECT_TRUE(round_trip(&here));
	EXPECT_TRUE(stays_empty(here.ring));
}

TEST_F(pair, slots_beyond_the_depth_wait_for_room)
{
	map_sq();
	for (size_t i = 0; i <= NODE_DEPTH; i++)
		put_in_slot(put_op(&here, 0, 0, WORD));
	EXPECT_EQ(-EAGAIN, try_post(here.queue, flush_op(here.peer)));
	drain(here.ring, NODE_DEPTH + 1);
	EXPECT_TRUE(stays_empty(here.ring));
}

TEST_F(pair, posting_stops_at_the_depth)
{
	const struct onesided_op op = recv_op(&here, TAG, here.memory, WORD);

	map_sq();
	for (size_t i = 0; i < NODE_DEPTH; i++)
		must_post(&here, tagged(op, i));
	EXPECT_NE(0, sq->tail);
	EXPECT_EQ(-EAGAIN, onesided_post(here.queue, &op));
}

TEST_F(pair, a_cancel_finds_what_was_posted)
{
	map_sq();
	put_in_slot(tagged(recv_op(&here, TAG, here.memory, WORD), 7));
	MUST(onesided_cancel(here.queue, 7));
	expect(here.ring, ONESIDED_OP_RECV, -ECANCELED);
}

TEST_F(pair, a_deregistration_finds_what_was_posted)
{
	map_sq();
	put_in_slot(in_region(recv_op(&here, TAG, here.memory, WORD), &here));
	MUST(onesided_deregister(here.ctx, here.region));
	expect(here.ring, ONESIDED_OP_RECV, -ECANCELED);
}

TEST_F(pair, a_posted_receive_takes_effect_with_no_call)
{
	volatile uint64_t *words = (uint64_t *)here.memory;
	uint64_t count = 0;

	map_sq();
	while (!sq->tail)
		must_post(&here, in_region(recv_op(&here, TAG, here.memory + count++ * WORD, WORD),
					   &here));
	for (uint64_t i = 1; i <= count; i++)
		post(&there, inject_op(&there, TAG, &i, WORD));
	EVENTUALLY(words[count - 1] == count);
}

/* Now and then: a pause that outlasts the timer, or a call of another kind. */
static void maybe_interrupt(struct node *node, uint64_t *seed)
{
	if (!random_below(seed, 64))
		usleep(random_below(seed, 3000));
	else if (!random_below(seed, 64))
		MUST(onesided_commit(node->queue));
	else if (!random_below(seed, 64))
		MUST(onesided_help(node->ring));
}

static void take_each_once(struct node *node, struct onesided_entry *entries, size_t count)
{
	take_batch(node, entries, count);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(0, entries[i].status);
}

/* Whichever way each went in, a fetch sees all the adds before it, and none after. */
static void run_adds(uint64_t *seed, size_t count)
{
	struct onesided_entry entries[NODE_DEPTH];
	uint64_t sums[NODE_DEPTH + 1] = { *(uint64_t *)there.memory };

	for (size_t i = 0; i < count; i++) {
		const uint64_t addend = random_next(seed);

		sums[i + 1] = sums[i] + addend;
		must_post(&here, tagged(add_op(&here, 0, addend), i));
		maybe_interrupt(&here, seed);
	}
	take_each_once(&here, entries, count);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(sums[i], entries[i].data);
}

/* Each receive gets the message of its own number, as it was when it was posted. */
static void run_messages(uint64_t *seed, size_t count)
{
	uint8_t sent[NODE_DEPTH][2 * ONESIDED_SQ_BYTES], got[NODE_DEPTH][sizeof(*sent)];
	struct onesided_entry entries[NODE_DEPTH];
	size_t lengths[NODE_DEPTH];
	uint8_t buffer[sizeof(*sent)];

	fill(sent, sizeof(sent), random_next(seed));
	for (size_t sends = 0, receives = 0; sends < count || receives < count;) {
		const bool sending = random_below(seed, 2);

		for (size_t n = random_below(seed, count + 1); n && sending && sends < count; n--) {
			lengths[sends] = random_below(seed, ONESIDED_SQ_BYTES + 4);
			memcpy(buffer, sent[sends], sizeof(buffer));
			must_post(&here, tagged(flagged(send_op(&here, TAG, buffer, lengths[sends]),
							ONESIDED_F_INLINE),
						sends));
			sends++;
			maybe_interrupt(&here, seed);
		}
		for (size_t n = random_below(seed, count + 1); n && !sending && receives < count;
		     n--) {
			must_post(&there, tagged(recv_op(&there, TAG, got[receives], sizeof(*got)),
						 receives));
			receives++;
			maybe_interrupt(&there, seed);
		}
	}
	take_each_once(&here, entries, count);
	take_each_once(&there, entries, count);
	for (size_t i = 0; i < count; i++) {
		CHECK_EQ(lengths[i], entries[i].length);
		CHECK(!memcmp(sent[i], got[i], lengths[i]));
	}
}

TEST_F(pair, random_bursts_keep_their_order_and_end_once)
{
	uint64_t seed = random_seed();

	node_allow_all(&there, NULL);
	here.peer_key = there.key;
	for (size_t round = 0; round < scaled(300); round++) {
		const size_t count = 1 + random_below(&seed, NODE_DEPTH);

		MUST(onesided_set_option(here.ctx, ONESIDED_OPT_GATHER_US,
					 random_below(&seed, 10000)));
		if (random_below(&seed, 2))
			run_adds(&seed, count);
		else
			run_messages(&seed, count);
	}
}

TEST_HARNESS_MAIN
