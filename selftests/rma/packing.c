// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* Which work shares frames and which goes direct. */
#include "support/frames.h"
#include "support/harness.h"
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

TEST_HARNESS_MAIN
