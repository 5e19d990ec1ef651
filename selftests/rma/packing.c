// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe
/* Which work shares frames and which goes direct, and direct work on huge pages. */
#include <linux/mman.h>

#include "support/frames.h"
#include "support/harness.h"
#include "support/hugetlb.h"
#include "support/message.h"
#include "support/shapes.h"
#include "support/sync.h"

#define BATCH 64
#define WORD sizeof(uint64_t)
/* Far enough apart that no two words are one run. */
#define SCATTER 1000
#define DEFAULT_PACK_BYTES 1024

static struct node here, there;
static struct onesided_op ops[BATCH];
static struct onesided_entry entries[BATCH];

static void set_line(uint64_t bytes)
{
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_PACK_BYTES, bytes));
}

/* With no heartbeat, and the key known and mapped, every later frame is the test's own. */
static void join_quietly(void)
{
	node_open(&here, .deadline_ms = LONGEST_DEADLINE_MS);
	node_open(&there, .deadline_ms = LONGEST_DEADLINE_MS);
	node_allow_all(&there, NULL);
	node_join(&here, &there);
	here.peer_key = there.key;
	run(&here, put_op(&here, 0, 0, NODE_SIZE), 0);
	settle(&here);
	fill(here.memory, NODE_SIZE, 1);
}

/* A new peer has room for a few messages, and gets more as it uses that. */
static void earn_room(void)
{
	for (int i = 0; i < 8 * BATCH; i++)
		CHECK(message_passes(&here, &there, WORD));
	fill(here.memory, NODE_SIZE, 1);
}

static void close_both(void)
{
	node_close(&here);
	node_close(&there);
}

/* Runs the first @count of the operations together, and gives the frames that they took. */
static struct frame_counts run_batch(unsigned int count)
{
	struct frame_counts frames;

	/* Its answer brings back every credit, so no empty frame is due. */
	settle(&here);
	frames = frames_now(&here);
	post_batch(&here, ops, count);
	take_batch(&here, entries, count);
	frames = frames_since(&here, frames);
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(0, entries[i].status);
	settle(&here);
	return frames;
}

/* Records of up to 64 bytes fit in two frames. Each may have a frame of replies. */
static void check_few(struct frame_counts frames, bool answered)
{
	if (frames.out < 1 || frames.out > 2 || frames.in < answered || frames.in > 2)
		FAIL("a batch took %jd frames out and %jd in", (intmax_t)frames.out,
		     (intmax_t)frames.in);
}

static uint64_t word_at(const struct node *node, size_t index)
{
	return *(const uint64_t *)(node->memory + index * SCATTER);
}

FIXTURE(batch){};

FIXTURE_SETUP(batch)
{
	join_quietly();
}

FIXTURE_TEARDOWN(batch)
{
	close_both();
}

TEST_F(batch, of_puts)
{
	for (size_t i = 0; i < BATCH; i++)
		ops[i] = put_op(&here, i * SCATTER, i * SCATTER, WORD);
	check_few(run_batch(BATCH), false);
	for (size_t i = 0; i < BATCH; i++)
		ASSERT_EQ(word_at(&here, i), word_at(&there, i));
}

TEST_F(batch, of_puts_through_new_keys)
{
	struct frame_counts frames;

	for (size_t i = 0; i < BATCH; i++)
		ops[i] = keyed(put_op(&here, i * SCATTER, 0, WORD),
			       node_key(&there, i * SCATTER, WORD, READ_WRITE));
	frames = run_batch(BATCH);
	/* One to ask about them all, and one to put. */
	check_few(frames, true);
	for (size_t i = 0; i < BATCH; i++)
		EXPECT_EQ(word_at(&here, i), word_at(&there, i));
}

TEST_F(batch, of_gets)
{
	fill(there.memory, NODE_SIZE, 2);
	for (size_t i = 0; i < BATCH; i++)
		ops[i] = get_op(&here, i * SCATTER, i * SCATTER, WORD);
	check_few(run_batch(BATCH), true);
	for (size_t i = 0; i < BATCH; i++)
		ASSERT_EQ(word_at(&there, i), word_at(&here, i));
}

TEST_F(batch, of_atomics)
{
	for (size_t i = 0; i < BATCH; i++)
		ops[i] = unfetched(add_op(&here, 0, 1));
	check_few(run_batch(BATCH), false);
	for (size_t i = 0; i < BATCH; i++)
		ops[i] = add_op(&here, 0, 1);
	check_few(run_batch(BATCH), true);
	for (size_t i = 0; i < BATCH; i++)
		ASSERT_EQ(BATCH + i, entries[i].data);
}

TEST_F(batch, of_notifications)
{
	for (size_t i = 0; i < BATCH; i++)
		ops[i] = notifying(put_op(&here, i * SCATTER, i * SCATTER, WORD), i);
	check_few(run_batch(BATCH), false);
	for (size_t i = 0; i < BATCH; i++) {
		ASSERT_EQ(i, expect(there.events, ONESIDED_EVENT_PUT, 0).data);
		ASSERT_EQ(word_at(&here, i), word_at(&there, i));
	}
}

TEST_F(batch, of_messages)
{
	earn_room();
	for (size_t i = 0; i < BATCH; i++) {
		post(&there,
		     in_region(recv_op(&there, i, there.memory + i * SCATTER, WORD), &there));
		ops[i] = in_region(send_op(&here, i, here.memory + i * SCATTER, WORD), &here);
	}
	check_few(run_batch(BATCH), false);
	drain(there.ring, BATCH);
	for (size_t i = 0; i < BATCH; i++)
		ASSERT_EQ(word_at(&here, i), word_at(&there, i));
}

TEST_F(batch, of_every_kind)
{
	earn_room();
	for (size_t i = 0; i < BATCH; i += 4) {
		ops[i] = notifying(put_op(&here, i * SCATTER, i * SCATTER, WORD), i);
		ops[i + 1] = get_op(&here, (i + 1) * SCATTER, (i + 1) * SCATTER, WORD);
		ops[i + 2] = add_op(&here, (i + 2) * SCATTER, i + 1);
		ops[i + 3] = send_op(&here, i, here.memory, WORD);
	}
	check_few(run_batch(BATCH), true);
	for (size_t i = 0; i < BATCH; i += 4) {
		ASSERT_EQ(i, expect(there.events, ONESIDED_EVENT_PUT, 0).data);
		ASSERT_EQ(word_at(&here, i), word_at(&there, i));
		ASSERT_EQ(0, word_at(&here, i + 1));
		ASSERT_EQ(i + 1, word_at(&there, i + 2));
		ASSERT_EQ(WORD, await_message(&there, i).length);
	}
}

/* Runs start at odd places, and most cross a page. */
#define RUNS 8
#define HERE_START 4001
#define HERE_STRIDE 4099
#define THERE_START 8191
#define THERE_STRIDE 5003

static struct frame_counts move_runs(int opcode, bool vector, size_t length)
{
	static uint8_t expected[LARGE * 2];
	static uint64_t seed;
	const struct onesided_shape shapes[ENDS] = { column_of(length, RUNS, HERE_STRIDE),
						     column_of(length, RUNS, THERE_STRIDE) };
	bool get = opcode == ONESIDED_OP_GET;
	uint8_t *to = get ? here.memory : there.memory;
	struct frame_counts frames;

	fill(here.memory, sizeof(expected), ++seed);
	fill(there.memory, sizeof(expected), ++seed);
	memcpy(expected, to, sizeof(expected));
	for (size_t i = 0; i < RUNS; i++) {
		size_t local = HERE_START + i * HERE_STRIDE,
		       offset = THERE_START + i * THERE_STRIDE;

		if (get)
			memcpy(expected + local, there.memory + offset, length);
		else
			memcpy(expected + offset, here.memory + local, length);
		ops[i] = put_op(&here, local, offset, length);
		ops[i].opcode = opcode;
	}
	if (vector) {
		ops[0].length *= RUNS;
		ops[0] = shaped(ops[0], shapes);
	}
	frames = run_batch(vector ? 1 : RUNS);
	CHECK(!memcmp(expected, to, sizeof(expected)));
	return frames;
}

static void check_line(int opcode, bool vector, size_t line)
{
	struct frame_counts frames = move_runs(opcode, vector, line + 1);
	int64_t carriers;

	CHECK_EQ(0, frames.out);
	CHECK_EQ(0, frames.in);
	if (!line)
		return;
	frames = move_runs(opcode, vector, line);
	carriers = opcode == ONESIDED_OP_GET ? frames.in : frames.out;
	/* The last may have had to wait for room, and then have been alone. */
	CHECK(carriers * FRAME_BYTES >= (RUNS - 1) * line);
}

static void check_lines(int opcode, bool vector)
{
	static const size_t lines[] = { 0, 1, ONESIDED_PACK_MAX, 100 };

	check_line(opcode, vector, DEFAULT_PACK_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		set_line(lines[i]);
		check_line(opcode, vector, lines[i]);
	}
}

TEST_F(batch, the_option_moves_the_line_for_puts)
{
	check_lines(ONESIDED_OP_PUT, false);
}

TEST_F(batch, the_option_moves_the_line_for_gets)
{
	check_lines(ONESIDED_OP_GET, false);
}

TEST_F(batch, the_option_moves_the_line_for_vectored_puts)
{
	check_lines(ONESIDED_OP_PUT, true);
}

TEST_F(batch, the_option_moves_the_line_for_vectored_gets)
{
	if (!system("test $GUEST_RDMA = rxe && grep -qs Y /sys/module/onesided/parameters/tight"))
		SKIP(return, "a read ends with its local page, and the rest of its run is short");
	check_lines(ONESIDED_OP_GET, true);
}

TEST_F(batch, the_line_is_the_initiators)
{
	MUST(onesided_set_option(there.ctx, ONESIDED_OPT_PACK_BYTES, 0));
	set_line(ONESIDED_PACK_MAX);
	check_line(ONESIDED_OP_GET, false, ONESIDED_PACK_MAX);
}

TEST_F(batch, inline_puts_are_packed_whatever_the_line)
{
	set_line(0);
	for (size_t i = 0; i < BATCH; i++)
		ops[i] = inline_op(&here, here.memory + i * SCATTER, i * SCATTER, WORD);
	check_few(run_batch(BATCH), false);
	for (size_t i = 0; i < BATCH; i++)
		ASSERT_EQ(word_at(&here, i), word_at(&there, i));
}

#define HUGE_PAGE (2 * MIB)
#define STRETCHES 3
#define AREA (STRETCHES * HUGE_PAGE)

FIXTURE(pages){};

/* What backs each 2 MiB: small pages, a transparent huge page, or one of hugetlb's. */
FIXTURE_VARIANT(pages)
{
	const char *layout;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(pages, transparent) { "ttt" };
FIXTURE_VARIANT_ADD(pages, hugetlb) { "hhh" };
FIXTURE_VARIANT_ADD(pages, small_first) { "sth" };
FIXTURE_VARIANT_ADD(pages, small_between) { "hst" };
/* clang-format on */

static void back_stretch(uint8_t *start, char kind)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | (kind == 'h' ? MAP_HUGETLB : 0);

	CHECK(mmap(start, HUGE_PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == start);
	if (kind != 'h')
		CHECK(!madvise(start, HUGE_PAGE, kind == 't' ? MADV_HUGEPAGE : MADV_NOHUGEPAGE));
	*start = 1;
	/* This succeeds only if the page is huge afterwards. */
	if (kind == 't')
		CHECK(!madvise(start, HUGE_PAGE, MADV_COLLAPSE));
}

static uint8_t *map_layout(const char *layout)
{
	/* Out of order, so that neighbours here are not neighbours in physical memory. */
	static const int order[STRETCHES] = { 0, 2, 1 };
	uint8_t *area = map_private(AREA + HUGE_PAGE);

	area += -(uintptr_t)area % HUGE_PAGE;
	for (size_t i = 0; i < STRETCHES; i++)
		back_stretch(area + order[i] * HUGE_PAGE, layout[order[i]]);
	return area;
}

FIXTURE_SETUP(pages)
{
	allow_hugetlb_pages(16);
	node_open(&here, .size = AREA, .memory = map_layout(variant->layout));
	node_open(&there, .size = AREA, .memory = map_layout(variant->layout));
	node_join(&here, &there);
	set_line(0);
}

FIXTURE_TEARDOWN_PARENT(pages)
{
	allow_hugetlb_pages(0);
}

/* Where a region and its key start and end in the area. */
static const struct cut {
	size_t region, key, end;
} cuts[] = {
	{ 0, 0, AREA },
	{ 0, 1, AREA - 1 },
	{ 0, HUGE_PAGE, 2 * HUGE_PAGE },
	{ 0, MIB + 3 * PAGE + 5, 2 * HUGE_PAGE + PAGE + 7 },
	{ 5 * PAGE + 9, 5 * PAGE + 9, AREA },
	{ HUGE_PAGE - PAGE - 1, HUGE_PAGE - 3, AREA - MIB },
	{ HUGE_PAGE + 77, HUGE_PAGE + MIB, HUGE_PAGE + MIB + 5 * PAGE },
};

#define REACH (PAGE + 11)

/* The range is given in the area. It is put from across a local boundary, and got back to one. */
static void put_and_get(const struct cut *cut, size_t start, size_t end)
{
	size_t from = HUGE_PAGE - 1000, back = 2 * HUGE_PAGE - 999, length = end - start;
	static uint64_t seed;

	fill(here.memory + from, length, ++seed);
	post(&here, put_op(&here, from, start - cut->key, length));
	post(&here, flagged(get_op(&here, back, start - cut->key, length), ONESIDED_F_FENCE));
	drain(here.ring, 2);
	CHECK(is_filled(there.memory + start, length, seed));
	CHECK(is_filled(here.memory + back, length, seed));
	memset(there.memory + start, 0, length);
}

static void visit(const struct cut *cut, size_t middle)
{
	if (middle >= cut->key && middle <= cut->end)
		put_and_get(cut, middle - cut->key < REACH ? cut->key : middle - REACH,
			    cut->end - middle < REACH ? cut->end : middle + REACH);
}

TEST_F(pages, edges_land_on_the_right_bytes)
{
	for (size_t at = 0; at < AREA; at += HUGE_PAGE)
		there.memory[at] = 0;
	for (const struct cut *cut = cuts; cut < cuts + ARRAY_SIZE(cuts); cut++) {
		there.region = node_register(&there, there.memory + cut->region,
					     cut->end - cut->region, 0);
		here.peer_key =
			node_key(&there, cut->key - cut->region, cut->end - cut->key, READ_WRITE);
		/* A window may end with a huge page, or be counted from the key's first page. */
		for (size_t at = 0; at <= AREA; at += HUGE_PAGE) {
			visit(cut, at);
			visit(cut, at + cut->key / PAGE * PAGE);
		}
		visit(cut, cut->key);
		visit(cut, cut->end);
		MUST(onesided_deregister(there.ctx, there.region));
	}
	EXPECT_TRUE(is_all(there.memory, AREA, 0));
}

TEST_F(pages, one_transfer_spans_them_all)
{
	size_t start = HUGE_PAGE - 3 * PAGE - 1, length = HUGE_PAGE + 7 * PAGE;
	size_t local = HUGE_PAGE - PAGE + 5;

	here.peer_key = node_key(&there, start - 100, AREA - start, READ_WRITE);
	fill(here.memory + local, length, 1);
	run(&here, put_op(&here, local, 100, length), 0);
	settle(&here);
	ASSERT_EQ(0, memcmp(here.memory + local, there.memory + start, length));
	EXPECT_EQ(0, there.memory[start - 1] | there.memory[start + length]);
	run(&here, get_op(&here, local - 2, 100, length), 0);
	EXPECT_EQ(0, memcmp(here.memory + local - 2, there.memory + start, length));
}

TEST_HARNESS_MAIN
