// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Vectored puts and gets. Connecting is slow, so related cases share one pair of nodes. */
#include "support/counting.h"
#include "support/harness.h"
#include "support/shapes.h"
#include "support/stream.h"
#include "support/sync.h"

/* Shapes lie within this much, and all the rest of it must stay as it was. */
#define ARENA (256 * KIB)
#define LENGTH_MAX (48 * KIB)
#define RUNS_MAX 1024
#define RECLAIMED 0xee

static struct node here, there;
static uint64_t there_counters, random_state;
static struct onesided_shape shapes[ENDS];

FIXTURE(vectors){};

FIXTURE_SETUP(vectors)
{
	node_open(&here, .size = ARENA + PAGE);
	node_open(&there, .size = ARENA + PAGE);
	node_join(&here, &there);
	there_counters = counters_key(&there);
}

FIXTURE_TEARDOWN(vectors)
{
	node_close(&here);
	node_close(&there);
}

static uint64_t below(uint64_t bound)
{
	return random_below(&random_state, bound);
}

static struct onesided_op vector_op(bool put, uint64_t local, uint64_t offset, uint64_t length)
{
	return shaped((put ? put_op : get_op)(&here, local, offset, length), shapes);
}

/* With a count and a notification, which check_announced() looks for. */
static struct onesided_op announced(struct onesided_op op)
{
	return counted_there(notifying(op, 1), there_counters, 0);
}

static void check_announced(uint64_t times)
{
	struct onesided_entry event;

	settle(&here);
	CHECK_EQ(0, onesided_dequeue(there.events, &event, 1));
	CHECK_COUNTER(&there, 0, times, 0, 0);
}

/* What a shape means: its runs, in order. */
static struct layout {
	struct onesided_piece runs[RUNS_MAX];
	size_t count;
} layouts[ENDS];

static uint64_t random_run(unsigned int mix)
{
	switch (below(mix)) {
	case 0:
		return below(4) ? below(24) : 0;
	case 1:
		return below(PACKED_MAX);
	case 2:
		return PACKED_MAX - 1 + below(4);
	default:
		return below(3 * PAGE);
	}
}

/* Runs that touch or lie a little apart, and are mostly out of order. */
static struct onesided_shape random_list(struct layout *layout, uint64_t length)
{
	unsigned int mix = 1 + below(5);
	uint64_t at = 0;

	do {
		uint64_t run = random_run(mix);

		if (run > length || layout->count == RUNS_MAX - 1)
			run = length;
		at += below(2) * below(64);
		layout->runs[layout->count++] = (struct onesided_piece){ at, run };
		at += run;
		length -= run;
	} while (length);
	for (size_t swaps = below(2 * layout->count); swaps; swaps--) {
		size_t i = below(layout->count), j = below(layout->count);
		struct onesided_piece run = layout->runs[i];

		layout->runs[i] = layout->runs[j];
		layout->runs[j] = run;
	}
	return list_of(layout->runs, layout->count);
}

static uint32_t random_divisor(uint64_t number)
{
	uint32_t divisor = 1 + below(10);

	while (number % divisor)
		divisor--;
	return divisor;
}

/* Any dimension may be the innermost in memory. Blocks overlap only where they are read. */
static struct onesided_shape random_strides(struct layout *layout, uint64_t length, bool read)
{
	struct onesided_shape shape = { .block = length };
	unsigned int dimensions = 1 + below(3), first = below(dimensions);
	uint32_t counts[3] = { 1, 1, 1 };
	uint64_t extent;

	for (unsigned int d = 0; d < dimensions; d++) {
		shape.count[d] = counts[d] = random_divisor(shape.block);
		shape.block /= counts[d];
	}
	extent = shape.block;
	for (unsigned int n = 0; n < dimensions; n++) {
		unsigned int d = (first + n) % dimensions;

		shape.stride[d] = read && !below(8) ? below(2) : extent + below(2) * below(64);
		extent += shape.stride[d] * (counts[d] - 1);
	}
	for (uint32_t k = 0; k < counts[2]; k++)
		for (uint32_t j = 0; j < counts[1]; j++)
			for (uint32_t i = 0; i < counts[0]; i++)
				layout->runs[layout->count++] =
					(struct onesided_piece){ i * shape.stride[0] +
									 j * shape.stride[1] +
									 k * shape.stride[2],
								 shape.block };
	return shape;
}

static struct onesided_shape random_shape(struct layout *layout, uint64_t length, bool read)
{
	layout->count = 0;
	if (!below(6)) {
		layout->runs[layout->count++] = (struct onesided_piece){ 0, length };
		return (struct onesided_shape){};
	}
	return below(2) ? random_list(layout, length) : random_strides(layout, length, read);
}

/* Made of small factors, so that there are many ways to cut it into blocks. */
static uint64_t random_length(void)
{
	uint64_t length = 1 + below(below(2) ? 16 : 2 * PACKED_MAX);

	for (uint64_t factors = below(7); factors; factors--) {
		uint64_t factor = 2 + below(6);

		if (length * factor <= LENGTH_MAX)
			length *= factor;
	}
	return length;
}

static uint64_t extent_of(const struct layout *layout)
{
	uint64_t extent = 0;

	for (const struct onesided_piece *run = layout->runs; run < layout->runs + layout->count;
	     run++)
		if (run->length && run->offset + run->length > extent)
			extent = run->offset + run->length;
	return extent;
}

static void copy_by_hand(uint8_t *to, const struct layout *written, const uint8_t *from,
			 const struct layout *read)
{
	static uint8_t line[LENGTH_MAX];

	for (size_t i = 0, at = 0; i < read->count; at += read->runs[i++].length)
		memcpy(line + at, from + read->runs[i].offset, read->runs[i].length);
	for (size_t i = 0, at = 0; i < written->count; at += written->runs[i++].length)
		memcpy(to + written->runs[i].offset, line + at, written->runs[i].length);
}

static void random_transfer(size_t round, uint8_t *models[ENDS])
{
	const uint8_t *memories[ENDS] = { here.memory, there.memory };
	const bool put = below(2);
	const int from = put ? LOCAL : REMOTE, to = !from;
	uint64_t length = random_length(), starts[ENDS], extents[ENDS];
	struct onesided_entry event;

	for (int end = 0; end < ENDS; end++) {
		shapes[end] = random_shape(&layouts[end], length, end == from);
		extents[end] = extent_of(&layouts[end]);
		CHECK(extents[end] <= ARENA);
		starts[end] = below(ARENA - extents[end] + 1);
	}
	copy_by_hand(models[to] + starts[to], &layouts[to], models[from] + starts[from],
		     &layouts[from]);
	post(&here,
	     counted(announced(vector_op(put, starts[LOCAL], starts[REMOTE], length)), &here, 0));
	event = expect(there.events, put ? ONESIDED_EVENT_PUT : ONESIDED_EVENT_GET, 0);
	/* Before anything else can give late bytes the time to land. */
	if (memcmp(memories[to] + starts[to], models[to] + starts[to], extents[to]))
		FAIL("round %zu: the %s's bytes differ", round, put ? "put" : "get");
	CHECK_EQ(starts[REMOTE], event.offset);
	CHECK_EQ(extents[REMOTE], event.length);
	CHECK_EQ(length, expect(here.ring, put ? ONESIDED_OP_PUT : ONESIDED_OP_GET, 0).length);
	CHECK_COUNTER(&here, 0, round + 1, 0, 0);
	check_announced(round + 1);
	for (int end = 0; end < ENDS; end++)
		if (memcmp(memories[end], models[end], ARENA))
			FAIL("round %zu: a byte between the pieces changed at end %d", round, end);
}

TEST_F(vectors, random_shapes_agree_with_memcpy)
{
	uint8_t *models[ENDS] = { map_private(ARENA), map_private(ARENA) };

	random_state = random_seed();
	fill(models[LOCAL], ARENA, random_next(&random_state));
	fill(models[REMOTE], ARENA, random_next(&random_state));
	memcpy(here.memory, models[LOCAL], ARENA);
	memcpy(there.memory, models[REMOTE], ARENA);
	for (size_t round = 0; round < scaled(160); round++)
		random_transfer(round, models);
}

static void mark_data(void)
{
	memset(here.memory, 1, ARENA);
	memset(there.memory, 2, ARENA);
}

static bool no_data_moved(void)
{
	settle(&here);
	return is_all(here.memory, ARENA, 1) && is_all(there.memory, ARENA, 2);
}

/* Gives @end the shape, and the other end one run. */
static void shape_one_end(int end, struct onesided_shape shape)
{
	shapes[end] = shape;
	shapes[!end] = (struct onesided_shape){};
}

/* Gives the errno of the refusal or of the entry. */
static int failure_of(struct onesided_op op, bool *refused)
{
	struct onesided_entry entry;
	int result = try_post(here.queue, announced(op));

	*refused = result < 0;
	if (*refused)
		return -result;
	entry = next_entry(here.ring);
	CHECK_EQ(0, entry.flags);
	return -entry.status;
}

#define LIST(...)                                         \
	list_of((struct onesided_piece[]){ __VA_ARGS__ }, \
		sizeof((struct onesided_piece[]){ __VA_ARGS__ }) / sizeof(struct onesided_piece))

static void wrong_sums_are_refused(void)
{
	/* All are for 16 bytes, which the later ones give if they are let wrap. */
	const struct onesided_shape wrong[] = {
		LIST({ 0, 8 }, { 8, 7 }),
		LIST({ 0, 8 }, { 8, 8 }, { 16, 1 }),
		list_of(layouts[0].runs, 0),
		column_of(8, 1, 8),
		column_of(8, 3, 8),
		column_of(0, 2, 8),
		LIST({ 0, 1ULL << 63 }, { 0, 1ULL << 63 }, { 0, 16 }),
		column_of((1ULL << 63) + 8, 2, 0),
		/* The counts' product is 2^32 + 1, and below it is 2^64 + 4. */
		{ .block = 16, .count = { 641, 6700417 } },
		{ .block = 4, .count = { 2147418113, 429509837, 20 } },
	};

	for (size_t i = 0; i < 4 * ARRAY_SIZE(wrong); i++) {
		int result;

		shape_one_end(i % 2, wrong[i / 4]);
		result = try_post(here.queue, announced(vector_op(i & 2, 0, 0, 16)));
		if (result != -EINVAL)
			FAIL("shape %zu at end %zu gave %d", i / 4, i % 2, result);
	}
}

static void a_piece_out_of_range_fails_the_whole(void)
{
	const uint64_t size = ARENA + PAGE;
	const struct {
		struct onesided_shape shape;
		uint64_t start, length;
	} rows[] = {
		{ LIST({ 0, 8 }, { 16, LARGE }, { size - 7, 8 }), 0, LARGE + 16 },
		{ LIST({ 0, 8 }, { size - LARGE, LARGE }), 1, LARGE + 8 },
		{ LIST({ size, 1 }, { 0, 8 }), 0, 9 },
		{ column_of(8, 2, size - 7), 0, 16 },
		{ { .block = 8, .count = { 2, 2, 2 }, .stride = { 8, 16, size - 31 } }, 0, 64 },
		{ LIST({ 0, 8 }, { -8, 8 }), 0, 16 },
		{ LIST({ 0, 8 }, { -16, 8 }), 16, 16 },
		{ LIST({ 8, 8 }), -8, 8 },
		{ column_of(8, 3, 1ULL << 63), 0, 24 },
		{ column_of(8, 2, -8), 8, 16 },
		{ { .block = 8, .count = { 2, 2 }, .stride = { 1ULL << 63, 1ULL << 63 } }, 0, 32 },
	};

	for (size_t i = 0; i < 4 * ARRAY_SIZE(rows); i++) {
		uint64_t starts[ENDS] = {};
		int end = i % 2, error;
		bool refused;

		shape_one_end(end, rows[i / 4].shape);
		starts[end] = rows[i / 4].start;
		error = failure_of(
			vector_op(i & 2, starts[LOCAL], starts[REMOTE], rows[i / 4].length),
			&refused);
		if (error != ERANGE || refused != (end == LOCAL))
			FAIL("shape %zu at end %d gave %d, refused: %d", i / 4, end, error,
			     refused);
	}
}

static void a_vector_needs_the_right(void)
{
	uint64_t readable = node_key(&there, 0, PAGE, ONESIDED_READ);
	uint64_t writable = node_key(&there, 0, PAGE, ONESIDED_WRITE);

	shape_one_end(REMOTE, column_of(8, 2, 16));
	run(&here, announced(keyed(vector_op(true, 0, 0, 16), readable)), -EACCES);
	run(&here, announced(keyed(vector_op(false, 0, 0, 16), writable)), -EACCES);
}

static void a_list_may_have_the_most_pieces(void)
{
	const size_t most = ONESIDED_PIECES_MAX;
	struct onesided_piece *pieces = map_private((most + 1) * sizeof(*pieces));
	/* A slow kernel moves fewer bytes, but has as many pieces. */
	const size_t step = most / scaled(most), length = most / step;

	for (size_t i = 0; i < length; i++)
		pieces[(i + 1) * step - 1] = (struct onesided_piece){ 2 * (length - 1 - i), 1 };
	for (int end = 0; end < ENDS; end++) {
		shape_one_end(end, list_of(pieces, most + 1));
		CHECK_EQ(-EMSGSIZE, try_post(here.queue, vector_op(true, 0, 0, length)));
	}
	fill(here.memory, length, 1);
	shape_one_end(REMOTE, list_of(pieces, most));
	run(&here, vector_op(true, 0, 0, length), 0);
	run(&here, flagged(vector_op(false, length, 0, length), ONESIDED_F_FENCE), 0);
	CHECK(is_filled(here.memory + length, length, 1));
	for (size_t i = 0; i < length; i++)
		CHECK(there.memory[2 * (length - 1 - i)] == here.memory[i] &&
		      there.memory[2 * i + 1] == 2);
}

static void shapes_are_copied_and_may_reach_the_last_byte(void)
{
	struct onesided_piece pieces[] = { { PAGE - 8, 8 }, { 0, 8 } };
	struct onesided_op op = vector_op(true, 0, 0, 16);

	mark_data();
	op.key = node_key(&there, 1, PAGE, READ_WRITE);
	shape_one_end(REMOTE, list_of(pieces, ARRAY_SIZE(pieces)));
	post(&here, gated(op, &here, 1, 1));
	memset(pieces, 0xff, sizeof(pieces));
	memset(shapes, 0xff, sizeof(shapes));
	post(&here, quiet(wait_op(&here, 1, 0), &here, 1));
	expect(here.ring, ONESIDED_OP_PUT, 0);
	settle(&here);
	CHECK(is_all(there.memory + 1, 8, 1) && is_all(there.memory + PAGE - 7, 8, 1));
	memset(there.memory + 1, 2, 8);
	memset(there.memory + PAGE - 7, 2, 8);
	CHECK(no_data_moved());
}

static void a_vector_of_no_bytes_is_announced(void)
{
	shapes[LOCAL] = LIST({ 0, 0 }, { UINT64_MAX, 0 });
	shapes[REMOTE] = (struct onesided_shape){};
	run(&here, announced(vector_op(true, 0, 0, 0)), 0);
	CHECK_EQ(0, expect(there.events, ONESIDED_EVENT_PUT, 0).length);
	check_announced(1);
}

/*
 * The first put opens the get's gate while the lock section is under way. The section's
 * answer then lets the get past its fence, whose own answer is still due.
 */
TEST_F(vectors, a_fenced_get_lands_beside_a_lock_section)
{
	node_allow_all(&there, NULL);
	here.peer_key = there.key;
	shapes[LOCAL] = column_of(SMALL / 2, 2, SMALL);
	shapes[REMOTE] = column_of(SMALL, 1, 0);
	for (size_t round = 1; round <= scaled(400); round++) {
		struct onesided_op ops[] = {
			gated(flagged(vector_op(false, PAGE, 0, SMALL), ONESIDED_F_FENCE), &here, 0,
			      round),
			counted(put_op(&here, 0, 0, round % 2 ? SMALL : 2 * PACKED_MAX), &here, 0),
			lock_op(&here, 0),
			put_op(&here, 0, PAGE, SMALL),
			unlock_op(&here, 0),
		};

		fill(here.memory, SMALL, round);
		post_batch(&here, ops, ARRAY_SIZE(ops));
		drain(here.ring, ARRAY_SIZE(ops));
		ASSERT_EQ(0, memcmp(here.memory + PAGE, here.memory, SMALL / 2));
		ASSERT_EQ(0,
			  memcmp(here.memory + PAGE + SMALL, here.memory + SMALL / 2, SMALL / 2));
	}
}

TEST_F(vectors, limits)
{
	mark_data();
	wrong_sums_are_refused();
	a_piece_out_of_range_fails_the_whole();
	a_vector_needs_the_right();
	EXPECT_TRUE(no_data_moved());
	check_announced(0);
	a_list_may_have_the_most_pieces();
	shapes_are_copied_and_may_reach_the_last_byte();
	a_vector_of_no_bytes_is_announced();
}

/* Packed and direct runs in turn, and more of them than a connection has in flight. */
static struct onesided_op long_vector(bool put, size_t length)
{
	static struct onesided_piece pieces[ONESIDED_PIECES_MAX];
	size_t count = 0, sum = 0;

	for (; sum < length; sum += pieces[count++].length)
		pieces[count] = (struct onesided_piece){ count % 31 * 2 * PAGE,
							 count % 16 ? PACKED_MAX / 2 : PAGE };
	shapes[LOCAL] = shapes[REMOTE] = list_of(pieces, count);
	memset(here.memory, put, ARENA);
	memset(there.memory, !put, ARENA);
	memset(counter_at(&there, 0), 0, COUNTER_SIZE);
	return counted_there(vector_op(put, 0, 0, sum), there_counters, 0);
}

/* A late write would spoil the mark, and a late read would carry it over. */
static void check_reclaimed(const struct node *owner, const struct node *other)
{
	settle(&here);
	CHECK(is_all(owner->memory, ARENA, RECLAIMED));
	CHECK(!memchr(other->memory, RECLAIMED, ARENA));
}

static void revoke_under_traffic(bool put)
{
	uint64_t key = node_key(&there, 0, ARENA, READ_WRITE);
	struct stream stream;

	stream_start(&stream, &here, keyed(long_vector(put, 64 * KIB), key));
	MUST(onesided_revoke(there.ctx, key));
	memset(there.memory, RECLAIMED, ARENA);
	CHECK_EQ(-ENOKEY, stream_join(&stream));
	check_reclaimed(&there, &here);
	EVENTUALLY(value_at(&there, 0) >= stream.succeeded);
	CHECK_COUNTER(&there, 0, stream.succeeded, 0, 0);
}

enum interruption {
	BY_REVOKE,
	BY_CANCEL,
	BY_DEREGISTER,
	INTERRUPTIONS
};

/* It may be too late to stop it, but the entry and the count must tell the same story. */
static void interrupt_half_way(bool put, enum interruption how)
{
	struct onesided_op op = long_vector(put, scaled(2 * MIB));
	struct node *owner = how == BY_REVOKE ? &there : &here;
	int status = how == BY_REVOKE ? -ENOKEY : -ECANCELED;
	struct onesided_entry entry;
	bool must_fail = false;

	op.key = node_key(&there, 0, ARENA, READ_WRITE);
	op.region = node_register(&here, here.memory, ARENA, 0);
	post(&here, op);
	EVENTUALLY(__atomic_load_n(put ? there.memory : here.memory, __ATOMIC_RELAXED));
	if (how == BY_REVOKE)
		MUST(onesided_revoke(there.ctx, op.key));
	else if (how == BY_DEREGISTER)
		MUST(onesided_deregister(here.ctx, op.region));
	else
		must_fail = !onesided_cancel(here.queue, 0);
	if (how != BY_CANCEL)
		memset(owner->memory, RECLAIMED, ARENA);
	entry = next_entry(here.ring);
	if (how == BY_CANCEL)
		memset(owner->memory, RECLAIMED, ARENA);
	if (entry.status || must_fail) {
		CHECK_EQ(status, entry.status);
		CHECK_EQ(ONESIDED_ENTRY_MAYBE, entry.flags);
	} else {
		fprintf(stderr, "# interruption %d came too late\n", how);
		run(&there, wait_op(&there, 0, 1), 0);
	}
	check_reclaimed(owner, owner == &here ? &there : &here);
	CHECK_COUNTER(&there, 0, !entry.status, 0, 0);
}

TEST_F(vectors, memory_can_be_taken_back_half_way)
{
	for (int put = 0; put < 2; put++) {
		revoke_under_traffic(put);
		for (enum interruption how = 0; how < INTERRUPTIONS; how++)
			interrupt_half_way(put, how);
	}
}

TEST_HARNESS_MAIN
