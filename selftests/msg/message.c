// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* Messages of one buffer: their sizes, their matching, and the ways to send them. */
#include "support/message_pair.h"

/* What one frame has room for beside a message's envelope. */
#define ONE_FRAME 4048

static const size_t lengths[] = { SMALL, FRAMES, PULLED };

/* Neither end is aligned, and the receive has guard bytes on both sides. */
static void transfer(size_t length, size_t room, unsigned int mix, bool posted_first)
{
	static uint64_t seed;
	uint8_t *from = here.memory + 3, *to = there.memory + PAGE - 5;
	struct onesided_op send =
		in_region_if(mix & 1, send_op(&here, ++seed, from, length), &here);
	struct onesided_op recv = in_region_if(mix & 2, recv_op(&there, seed, to, room), &there);
	size_t landed = length < room ? length : room, span = length + room - landed + SMALL;
	struct onesided_entry entry;

	fill(from, length, seed);
	memset(to - SMALL, UNTOUCHED, SMALL + span);
	if (posted_first)
		post(&there, tagged(recv, 2));
	post(&here, tagged(carrying(send, ~seed), 1));
	if (!posted_first) {
		CHECK_EQ(length, await_message(&there, seed).length);
		post(&there, tagged(recv, 2));
	}
	entry = next_entry(there.ring);
	if (entry.status != (length > room ? -EOVERFLOW : 0) || entry.length != length ||
	    !is_filled(to, landed, seed) || !is_all(to - SMALL, SMALL, UNTOUCHED) ||
	    !is_all(to + landed, span - landed, UNTOUCHED))
		FAIL("%zu bytes into %zu, mix %u, posted %s: status %d, length %llu, or bad bytes",
		     length, room, mix, posted_first ? "first" : "last", entry.status,
		     entry.length);
	CHECK_EQ(ONESIDED_OP_RECV, entry.kind);
	CHECK_EQ(2, entry.user_data);
	CHECK_EQ(NODE_QUEUE_DATA, entry.queue_data);
	CHECK_EQ(there.peer, entry.peer);
	CHECK_EQ(seed, entry.tag);
	CHECK_EQ(~seed, entry.data);
	CHECK_EQ(1, entry.buffers);
	entry = expect(here.ring, ONESIDED_OP_SEND, 0);
	CHECK_EQ(1, entry.user_data);
	CHECK_EQ(here.peer, entry.peer);
	if (length <= room)
		CHECK_EQ(length, entry.length);
}

/* A slow kernel gets fewer of the eight ways for each size, but all of them in turn. */
static void transfer_each_way(size_t length, size_t room)
{
	static unsigned int way;

	for (size_t i = 0; i < scaled(8); i++, way += 3)
		transfer(length, room, way & 3, way & 4);
}

static void pass_while_polling(size_t length, bool help)
{
	struct onesided_entry entry;

	fill(here.memory, length, length + help);
	post(&there, recv_op(&there, 0, there.memory, length));
	post(&here, in_region(send_op(&here, 0, here.memory, length), &here));
	for (const int64_t since = now_ms(); !MUST(onesided_dequeue(there.ring, &entry, 1));) {
		CHECK(now_ms() - since < patience_ms());
		if (help)
			MUST(onesided_help(there.ring));
	}
	CHECK_EQ(0, entry.status);
	CHECK(is_filled(there.memory, length, length + help));
	drain(here.ring, 1);
}

/* The worker gives way to a process that has helped, but not for ever. */
TEST_F(pair, a_process_may_help_and_then_stop_helping)
{
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		MUST(onesided_help(there.ring));
		pass_while_polling(lengths[i], true);
		pass_while_polling(lengths[i], false);
		/* This leaves the worker's timer running as the context closes. */
		MUST(onesided_help(there.ring));
		pass_while_polling(lengths[i], true);
	}
}

TEST_F(pair, sizes_around_each_boundary)
{
	static const size_t boundaries[] = { 1, SMALL, ONE_FRAME, EAGER };

	for (size_t i = 0; i < ARRAY_SIZE(boundaries); i++)
		for (size_t length = boundaries[i] - 1; length <= boundaries[i] + 1; length++)
			transfer_each_way(length, length + (length & 1) * 7);
	transfer_each_way(PULLED, PULLED);
	for (unsigned int mix = 0; mix < 4; mix++)
		transfer(MIB - 1 + mix, MIB + 2, mix, mix % 3);

	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_EAGER_BYTES, ONESIDED_EAGER_MAX));
	transfer_each_way(ONESIDED_EAGER_MAX, ONESIDED_EAGER_MAX);
	transfer_each_way(ONESIDED_EAGER_MAX + 1, MIB / 8);
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_EAGER_BYTES, 0));
	transfer_each_way(1, 1);
	transfer_each_way(SMALL + 1, PAGE);
}

TEST_F(pair, truncation_writes_nothing_past_the_buffer)
{
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		transfer_each_way(lengths[i], 0);
		transfer_each_way(lengths[i], lengths[i] / 2 + 1);
		transfer_each_way(lengths[i], lengths[i] - 1);
		transfer(lengths[i], lengths[i], i, false);
	}
}

static void tags_and_masks(void)
{
	const uint64_t high = 1ULL << 63;
	struct onesided_entry entry;

	run(&here, empty_send(0x10 | high, 1), 0);
	run(&here, empty_send(0x10, 2), 0);
	run(&here, empty_send(0x21, 3), 0);
	run(&here, empty_send(0x10, UINT64_MAX), 0);
	run(&here, empty_send(UINT64_MAX, 5), 0);
	catch_up(&here, &there);
	/* The ignored bits of the receive's own tag do not count either. */
	entry = run(&there, ignoring(empty_recv(0x2e), 0xf), 0);
	CHECK_EQ(0x21, entry.tag);
	CHECK_EQ(3, entry.data);
	CHECK_EQ(2, run(&there, empty_recv(0x10), 0).data);
	CHECK_EQ(0x10 | high, run(&there, ignoring(empty_recv(0x10), high), 0).tag);
	CHECK_EQ(UINT64_MAX, run(&there, ignoring(empty_recv(0), UINT64_MAX), 0).data);
	CHECK_EQ(5, run(&there, empty_recv(UINT64_MAX), 0).data);
}

static void spaces_are_apart(void)
{
	post(&there, ignoring(from_any(empty_recv(0)), UINT64_MAX));
	run(&here, in_space(empty_send(0, 1), 0x100), 0);
	run(&here, in_space(empty_send(0, 2), 1), 0);
	run(&here, empty_send(0, 3), 0);
	CHECK_EQ(3, expect(there.ring, ONESIDED_OP_RECV, 0).data);
	CHECK_EQ(2, run(&there, in_space(empty_recv(0), 1), 0).data);
	CHECK_EQ(1, run(&there, in_space(empty_recv(0), 0x100), 0).data);
}

/* Exact and wild receives alternate, and so do the context's two queues. */
static void receives_match_in_the_order_posted(void)
{
	struct onesided_queue *queues[] = { there.queue, NULL };
	const struct onesided_op ops[] = {
		ignoring(empty_recv(0), 7),
		empty_recv(7),
		from_any(empty_recv(7)),
		empty_recv(7),
		ignoring(from_any(empty_recv(0)), UINT64_MAX),
	};

	MUST(onesided_queue_resize(there.queue, NODE_DEPTH));
	MUST(onesided_queue_create(there.ring, NODE_DEPTH, 0, &queues[1]));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		MUST(try_post(queues[i % 2], tagged(ops[i], i)));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		run(&here, empty_send(7, 0), 0);
		CHECK_EQ(i, expect(there.ring, ONESIDED_OP_RECV, 0).user_data);
	}
}

static void short_messages_do_not_overtake_long_ones(void)
{
	struct onesided_op ops[6];
	struct onesided_entry entries[ARRAY_SIZE(ops)];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = recv_op(&there, 0, there.memory + i * PULLED, PULLED);
	post_batch(&there, ops, ARRAY_SIZE(ops));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		post(&here, carrying(send_op(&here, 0, here.memory, lengths[2 - i % 3]), i));
	take_batch(&there, entries, ARRAY_SIZE(ops));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		CHECK_EQ(0, entries[i].status);
		CHECK_EQ(i, entries[i].data);
	}
	drain(here.ring, ARRAY_SIZE(ops));
}

static void one_source_or_any(void)
{
	struct onesided_op from_first = empty_recv(0);
	struct onesided_entry entry;
	struct node other;

	node_open(&other, .size = PAGE);
	node_join(&other, &there);
	post(&there, from_first);
	for (int i = 1; i < 3; i++)
		run(&other, carrying(send_op(&other, 0, NULL, 0), i), 0);
	catch_up(&other, &there);
	for (int i = 3; i < 5; i++)
		run(&here, empty_send(0, i), 0);
	CHECK_EQ(3, expect(there.ring, ONESIDED_OP_RECV, 0).data);
	catch_up(&here, &there);
	entry = run(&there, from_any(empty_recv(0)), 0);
	CHECK_EQ(1, entry.data);
	CHECK_EQ(there.peer, entry.peer);
	CHECK_EQ(4, run(&there, from_first, 0).data);
	CHECK_EQ(2, run(&there, empty_recv(0), 0).data);
	node_close(&other);
}

TEST_F(pair, matching)
{
	tags_and_masks();
	spaces_are_apart();
	receives_match_in_the_order_posted();
	short_messages_do_not_overtake_long_ones();
	nothing_is_stored();
	one_source_or_any();
}

static void a_synchronous_send_waits_for_its_receive(size_t length)
{
	fill(here.memory, length, length);
	post(&here, sync_op(&here, 1, here.memory, length));
	await_message(&there, 1);
	CHECK(stays_empty(here.ring));
	run(&there, recv_op(&there, 1, there.memory, length), 0);
	CHECK_EQ(length, expect(here.ring, ONESIDED_OP_SEND_SYNC, 0).length);
	CHECK(is_filled(there.memory, length, length));
	post(&there, recv_op(&there, 1, there.memory, length));
	run(&here, sync_op(&here, 1, here.memory, length), 0);
	drain(there.ring, 1);
}

static void eager_bytes_are_copied_at_submission(struct onesided_op op)
{
	fill(here.memory, op.length, 9);
	post(&here, flagged(op, ONESIDED_F_DEFER));
	memset(here.memory, 0, op.length);
	MUST(onesided_commit(here.queue));
	if (!(op.flags & ONESIDED_F_INJECT))
		expect(here.ring, ONESIDED_OP_SEND, 0);
	run(&there, recv_op(&there, 0, there.memory, op.length), 0);
	CHECK(is_filled(there.memory, op.length, 9));
}

static void a_flush_does_not_wait_for_a_message(void)
{
	post(&here, send_op(&here, 0, here.memory, EAGER + 1));
	settle(&here);
	run(&there, recv_op(&there, 0, there.memory, EAGER + 1), 0);
	expect(here.ring, ONESIDED_OP_SEND, 0);
}

static void a_fenced_send_follows_a_put(void)
{
	memset(here.memory, 7, NODE_SIZE);
	post(&there, empty_recv(0));
	post(&here, put_op(&here, 0, 0, NODE_SIZE));
	post(&here, flagged(empty_send(0, 0), ONESIDED_F_FENCE));
	drain(there.ring, 1);
	CHECK_EQ(7, there.memory[NODE_SIZE - 1]);
	CHECK(is_all(there.memory, NODE_SIZE, 7));
	drain(here.ring, 2);
}

TEST_F(pair, ways_to_send)
{
	a_synchronous_send_waits_for_its_receive(0);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		a_synchronous_send_waits_for_its_receive(lengths[i]);
	eager_bytes_are_copied_at_submission(send_op(&here, 0, here.memory, EAGER));
	eager_bytes_are_copied_at_submission(
		flagged(send_op(&here, 0, here.memory, SMALL), ONESIDED_F_INLINE));
	eager_bytes_are_copied_at_submission(inject_op(&here, 0, here.memory, ONESIDED_INLINE_MAX));
	EXPECT_TRUE(stays_empty(here.ring));
	a_flush_does_not_wait_for_a_message();
	a_fenced_send_follows_a_put();

	post(&here, flagged(inject_op(&here, 5, "last", 5), ONESIDED_F_DEFER));
	node_close(&here);
	run(&there, recv_op(&there, 5, there.memory, 5), 0);
	EXPECT_STREQ("last", (char *)there.memory);
	run(&there, empty_recv(5), -ESHUTDOWN);
}

static void check_described(struct onesided_entry entry, uint64_t data, size_t length)
{
	CHECK_EQ(there.peer, entry.peer);
	CHECK_EQ(0x31, entry.tag);
	CHECK_EQ(data, entry.data);
	CHECK_EQ(length, entry.length);
	CHECK_EQ(1, entry.buffers);
}

static void probe_claim_and_discard(size_t length)
{
	struct onesided_entry claimed[2];

	fill(here.memory, length + 3, length);
	for (int i = 0; i < 3; i++)
		post(&here, carrying(send_op(&here, 0x31, here.memory + i, length), i));
	catch_up(&here, &there);
	run(&there, probe_op(&there, 0x30), -ENOMSG);
	run(&there, claim_op(&there, 0x30), -ENOMSG);
	for (int i = 0; i < 2; i++) {
		check_described(run(&there, ignoring(probe_op(&there, 0x30), 1), 0), i, length);
		claimed[i] = run(&there, ignoring(from_any(claim_op(&there, 0x30)), 1), 0);
		check_described(claimed[i], i, length);
		CHECK(claimed[i].claim);
	}
	check_described(run(&there, recv_op(&there, 0x31, there.memory, length), 0), 2, length);
	run(&there, probe_op(&there, 0x31), -ENOMSG);
	check_described(run(&there, recv_claimed_op(claimed[1].claim, there.memory, length), 0), 1,
			length);
	CHECK(!memcmp(here.memory + 1, there.memory, length));
	run(&there, discard_op(claimed[0].claim), 0);
	drain(here.ring, 3);
	run(&there, recv_claimed_op(claimed[0].claim, there.memory, length), -ENOMSG);
	run(&there, discard_op(claimed[1].claim), -ENOMSG);
}

TEST_F(pair, probes_and_claims)
{
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		probe_claim_and_discard(lengths[i]);
	nothing_is_stored();
}

static struct onesided_op slice_in(int slice)
{
	return tagged(in_region(recv_op(&there, 0, there.memory + slice * PAGE, PAGE), &there),
		      slice);
}

static struct onesided_op slice_out(int slice)
{
	return in_region(send_op(&here, 0, here.memory + slice * PAGE, PAGE), &here);
}

/* The queue has room for two of each, and its receives end in @recv_ring. */
static void check_two_caps(struct onesided_ring *recv_ring)
{
	struct onesided_op reply = send_op(&there, 9, NULL, 0);

	fill(here.memory, 3 * PAGE, (uintptr_t)recv_ring);
	for (int i = 0; i < 2; i++)
		post(&there, slice_in(i));
	CHECK_EQ(-EAGAIN, try_post(there.queue, slice_in(2)));
	CHECK_EQ(-EAGAIN, try_post(there.queue, probe_op(&there, 0)));
	for (int i = 0; i < 2; i++)
		post(&there, reply);
	CHECK_EQ(-EAGAIN, try_post(there.queue, reply));

	CHECK_EQ(-ETOOMANYREFS, onesided_queue_resize_split(there.queue, 3, 1));
	CHECK_EQ(-ETOOMANYREFS, onesided_queue_resize_split(there.queue, 1, 3));
	CHECK_EQ(-ENOBUFS, onesided_queue_resize_split(there.queue, 3, 2 * ONESIDED_BUFFERS_MAX));
	CHECK_EQ(-EAGAIN, try_post(there.queue, reply));
	CHECK_EQ(-EAGAIN, try_post(there.queue, slice_in(2)));
	MUST(onesided_queue_resize_split(there.queue, 2, 3));
	post(&there, slice_in(2));
	CHECK_EQ(-EAGAIN, try_post(there.queue, slice_in(3)));

	for (int i = 0; i < 2; i++) {
		expect(there.ring, ONESIDED_OP_SEND, 0);
		run(&here, recv_op(&here, 9, NULL, 0), 0);
	}
	for (int i = 0; i < 3; i++) {
		run(&here, slice_out(i), 0);
		CHECK_EQ(i, expect(recv_ring, ONESIDED_OP_RECV, 0).user_data);
	}
	CHECK(is_filled(there.memory, 3 * PAGE, (uintptr_t)recv_ring));
	post(&there, probe_op(&there, 0));
	CHECK_EQ(77, expect(recv_ring, ONESIDED_OP_PROBE, -ENOMSG).queue_data);
}

static void deferred_halves_wait_for_a_commit(void)
{
	post(&here, flagged(slice_out(0), ONESIDED_F_DEFER));
	post(&there, slice_in(0));
	CHECK(stays_empty(there.ring));
	MUST(onesided_commit(here.queue));
	drain(there.ring, 1);
	drain(here.ring, 1);

	post(&there, flagged(slice_in(0), ONESIDED_F_DEFER));
	run(&here, slice_out(0), 0);
	catch_up(&here, &there);
	CHECK(stays_empty(there.ring));
	MUST(onesided_commit(there.queue));
	drain(there.ring, 1);
}

static void quiet_halves_wake_nobody(void)
{
	struct onesided_entry entry;

	post(&there, flagged(slice_in(0), ONESIDED_F_NO_WAKE));
	post(&here, flagged(slice_out(0), ONESIDED_F_NO_WAKE));
	catch_up(&here, &there);
	CHECK(!ring_is_readable(there.ring));
	CHECK(!ring_is_readable(here.ring));
	EVENTUALLY(MUST(onesided_dequeue(here.ring, &entry, 1)));
	CHECK_EQ(0, entry.status);
	post(&there, slice_in(1));
	run(&here, slice_out(1), 0);
	EVENTUALLY(ring_is_readable(there.ring));
	drain(there.ring, 2);
}

TEST_F(pair, untagged_slices_with_two_caps)
{
	struct onesided_ring *rings[] = { there.ring, NULL };

	deferred_halves_wait_for_a_commit();
	quiet_halves_wake_nobody();
	MUST(onesided_ring_create(there.ctx, 3, 0, &rings[1]));
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		onesided_queue_destroy(there.queue);
		MUST(onesided_queue_create_split(there.ring, 2, rings[i], 2, 77, &there.queue));
		check_two_caps(rings[i]);
	}
	MUST(onesided_queue_resize_split(there.queue, 0, 1));
	EXPECT_EQ(-EAGAIN, try_post(there.queue, send_op(&there, 0, NULL, 0)));
	post(&there, slice_in(0));
	onesided_queue_destroy(there.queue);
	expect(rings[1], ONESIDED_OP_RECV, -ECANCELED);
}

TEST(to_oneself)
{
	static const size_t sizes[] = { 0, SMALL, FRAMES, NODE_SIZE / 2 };
	struct onesided_entry entries[2];
	uint8_t *to;

	node_open(&here);
	node_listen(&here);
	node_connect(&here, here.address);
	to = here.memory + NODE_SIZE / 2;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		size_t length = sizes[i / 2], first = i % 2;
		struct onesided_op ops[2];

		fill(here.memory, length, i);
		ops[first] = in_region_if(first, recv_op(&here, i, to, length), &here);
		ops[!first] = in_region_if(first, send_op(&here, i, here.memory, length), &here);
		post_batch(&here, ops, 2);
		take_batch(&here, entries, 2);
		EXPECT_EQ(0, entries[0].status | entries[1].status);
		EXPECT_EQ(here.peer, entries[first].peer);
		EXPECT_EQ(length, entries[first].length);
		EXPECT_TRUE(is_filled(to, length, i));
	}
	node_close(&here);
}

TEST_HARNESS_MAIN
