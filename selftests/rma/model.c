// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe
/*
 * Random batches, checked against plain arrays. An operation is fenced if it
 * conflicts with an earlier one of its round, so the outcome is the same as if
 * all ran in order. The line between packed and direct work moves all the time.
 */
#include "support/frames.h"
#include "support/harness.h"
#include "support/sync.h"

#define MOST_OPS (NODE_DEPTH - 1)
#define ALL_DATA_RIGHTS (READ_WRITE | ONESIDED_ATOMIC)

/* A counted round has this many puts each way. Keys, windows and its flush take a few frames. */
#define COUNTED_EVERY 16
#define EACH_WAY 14
#define OTHER_FRAMES 6

static struct node here, there;
static uint8_t model_here[NODE_SIZE], model_there[NODE_SIZE];
static uint8_t inline_bytes[NODE_SIZE];
static uint64_t seed;

struct window {
	uint64_t key, start, length;
	unsigned int rights;
};

static struct window windows[4];

static struct step {
	struct onesided_op op;
	/* Where in the target's memory, as opposed to where in the key. */
	uint64_t remote;
	/* What a fetch must find. */
	uint64_t old;
	int status;
	bool ended;
} steps[MOST_OPS];

static bool one_in(uint64_t n)
{
	return !random_below(&seed, n);
}

static void renew_window(struct window *window)
{
	if (window->key)
		MUST(onesided_revoke(there.ctx, window->key));
	window->start = random_below(&seed, NODE_SIZE / 4);
	window->length = NODE_SIZE / 2 + random_below(&seed, NODE_SIZE / 4);
	window->rights = one_in(4) ? 1 + random_below(&seed, ALL_DATA_RIGHTS) : ALL_DATA_RIGHTS;
	window->key = node_key(&there, window->start, window->length, window->rights);
}

/* Every order of magnitude is as likely as any other. */
static uint64_t random_length(void)
{
	return random_below(&seed, 1U << random_below(&seed, 18));
}

static void set_line(uint64_t bytes)
{
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_PACK_BYTES, bytes));
}

static void move_line(void)
{
	if (one_in(2))
		set_line(one_in(2) ? 0 : ONESIDED_PACK_MAX);
	else
		set_line(random_length() % ONESIDED_PACK_MAX);
}

static bool is_atomic(const struct onesided_op *op)
{
	return op->opcode == ONESIDED_OP_ATOMIC || op->opcode == ONESIDED_OP_FETCH;
}

static unsigned int right_for(const struct onesided_op *op)
{
	if (is_atomic(op))
		return ONESIDED_ATOMIC;
	return op->opcode == ONESIDED_OP_GET ? ONESIDED_READ : ONESIDED_WRITE;
}

static struct onesided_op invent_transfer(const struct window *window)
{
	uint64_t length = random_length();
	uint64_t local = random_below(&seed, NODE_SIZE - length + 1);
	uint64_t offset = random_below(&seed, window->length - length + 1);
	struct onesided_op op;

	if (one_in(2))
		op = get_op(&here, local, offset, length);
	else if (length <= ONESIDED_INLINE_MAX && one_in(3))
		op = inline_op(&here, inline_bytes + local, offset, length);
	else
		op = put_op(&here, local, offset, length);
	return one_in(4) ? notifying(op, random_next(&seed)) : op;
}

/* Adds to a word or swaps it, or adds an array of bytes that may take several frames. */
static struct onesided_op invent_atomic(const struct window *window)
{
	uint64_t length = 1 + random_length() % (3 * PAGE), word = sizeof(uint64_t);
	uint64_t offset = random_below(&seed, window->length - length - 2 * word);
	struct onesided_op op;

	if (one_in(3))
		return unfetched(array_op(fetch_op(&here, ONESIDED_ADD, ONESIDED_U8, offset, 0),
					  &here, random_below(&seed, NODE_SIZE - length), 0,
					  length));
	/* Half go to a few words that all the windows share. */
	if (one_in(2))
		offset = NODE_SIZE / 4 + random_below(&seed, 2 * word) - window->start;
	offset += -(window->start + offset) % word;
	op = fetch_op(&here, one_in(2) ? ONESIDED_ADD : ONESIDED_SWAP, ONESIDED_U64, offset,
		      random_next(&seed));
	return one_in(3) ? unfetched(op) : op;
}

static void invent(struct step *step)
{
	const struct window *window = &windows[random_below(&seed, ARRAY_SIZE(windows))];
	struct onesided_op op = one_in(4) ? invent_atomic(window) : invent_transfer(window);

	if (one_in(8))
		op.flags |= ONESIDED_F_DEFER;
	op.key = window->key;
	op.user_data = step - steps;

	*step = (struct step){ .op = op, .remote = window->start + op.offset };
	if (!(window->rights & right_for(&op))) {
		step->status = -EACCES;
	} else if (one_in(40)) {
		step->op.key++;
		step->status = -ENOKEY;
	} else if (one_in(40)) {
		step->op.offset = window->length - op.length + 1;
		step->status = -ERANGE;
	}
}

static bool overlap(uint64_t a, uint64_t a_length, uint64_t b, uint64_t b_length)
{
	return a < b + b_length && b < a + a_length;
}

static bool conflict(const struct step *a, const struct step *b)
{
	int gets = (a->op.opcode == ONESIDED_OP_GET) + (b->op.opcode == ONESIDED_OP_GET);

	/* One queue's atomics keep their order unasked. */
	if (is_atomic(&a->op) && is_atomic(&b->op))
		return false;
	if (gets < 2 && overlap(a->remote, a->op.length, b->remote, b->op.length))
		return true;
	return gets && a->op.region && b->op.region &&
	       overlap(a->op.local, a->op.length, b->op.local, b->op.length);
}

static void apply_atomic(struct step *step, uint8_t *remote)
{
	const struct onesided_op *op = &step->op;
	uint64_t word;

	if (op->region) {
		for (size_t i = 0; i < op->length; i++)
			remote[i] += model_here[op->local + i];
		return;
	}
	memcpy(&step->old, remote, sizeof(word));
	word = op->data + (op->atomic == ONESIDED_ADD ? step->old : 0);
	memcpy(remote, &word, sizeof(word));
}

static void apply(struct step *step)
{
	const struct onesided_op *op = &step->op;
	uint8_t *remote = model_there + step->remote;

	if (step->status)
		return;
	if (is_atomic(op))
		apply_atomic(step, remote);
	else if (op->opcode == ONESIDED_OP_GET)
		memcpy(model_here + op->local, remote, op->length);
	else if (op->flags & ONESIDED_F_INLINE)
		memcpy(remote, (void *)(uintptr_t)op->local, op->length);
	else
		memcpy(remote, model_here + op->local, op->length);
}

static void submit_round(size_t count)
{
	/* A failure cancels all that is fenced behind it, so most rounds have none. */
	const bool may_fail = one_in(3);
	const bool singly = one_in(2);
	struct onesided_op ops[MOST_OPS + 1];
	bool failed = false;

	for (size_t i = 0; i < count; i++) {
		do
			invent(&steps[i]);
		while (steps[i].status && !may_fail);
		for (size_t j = 0; j < i; j++)
			if (conflict(&steps[i], &steps[j]))
				steps[i].op.flags |= ONESIDED_F_FENCE;
		if (failed && steps[i].op.flags & ONESIDED_F_FENCE)
			steps[i].status = -ECANCELED;
		failed |= steps[i].status != 0;
		apply(&steps[i]);
		ops[i] = steps[i].op;
	}
	ops[count++] = flush_op(one_in(2) ? here.peer : ONESIDED_PEER_ALL);
	for (size_t done = 0, batch; done < count; done += batch) {
		batch = singly ? 1 : 1 + random_below(&seed, count - done);
		CHECK_EQ(batch, onesided_submit(here.queue, ops + done, batch));
		if (one_in(singly ? 16 : 3))
			move_line();
	}
}

static bool has_failure(size_t count)
{
	while (count--)
		if (steps[count].status)
			return true;
	return false;
}

static void check_entries(size_t count)
{
	for (size_t i = 0; i <= count; i++) {
		struct onesided_entry entry = next_entry(here.ring);
		struct step *step;

		if (entry.kind == ONESIDED_OP_FLUSH) {
			CHECK_EQ(has_failure(count), entry.status != 0);
			CHECK(!memcmp(model_there, there.memory, NODE_SIZE));
			continue;
		}
		CHECK(entry.user_data < count);
		step = &steps[entry.user_data];
		CHECK(!step->ended);
		step->ended = true;
		CHECK_EQ(step->op.opcode, entry.kind);
		CHECK_EQ(step->status, entry.status);
		CHECK_EQ(step->status ? 0 : step->op.length, entry.length);
		if (entry.kind == ONESIDED_OP_FETCH && !step->status)
			CHECK_EQ(step->old, entry.data);
		/* What is still waiting finds another line than what has started. */
		if (one_in(16))
			move_line();
	}
}

static void check_events(size_t count)
{
	struct onesided_entry event;

	for (const struct step *step = steps; step < steps + count; step++) {
		bool get = step->op.opcode == ONESIDED_OP_GET;

		if (step->status || !(step->op.flags & ONESIDED_F_NOTIFY))
			continue;
		event = expect(there.events, get ? ONESIDED_EVENT_GET : ONESIDED_EVENT_PUT, 0);
		CHECK_EQ(step->op.data, event.data);
		CHECK_EQ(step->op.key, event.key);
		CHECK_EQ(step->op.offset, event.offset);
		CHECK_EQ(step->op.length, event.length);
	}
	CHECK_EQ(0, onesided_dequeue(there.events, &event, 1));
}

/*
 * Puts on either side of the line by turns, each too long to share its frame. So
 * the frames tell how many were packed, and that the others were not.
 */
static void run_counted_round(void)
{
	uint64_t line = FRAME_BYTES / 2 + random_below(&seed, ONESIDED_PACK_MAX - FRAME_BYTES / 2);
	uint64_t key = node_key(&there, 0, NODE_SIZE, READ_WRITE);
	struct frame_counts frames = frames_now(&here);
	struct onesided_op ops[2 * EACH_WAY + 1];
	size_t count = ARRAY_SIZE(ops) - 1;

	set_line(line);
	for (size_t i = 0; i < count; i++) {
		uint64_t offset = 2 * i * PAGE + random_below(&seed, PAGE);

		ops[i] = tagged(keyed(put_op(&here, i * PAGE, offset, line + i % 2), key), i);
		steps[i] = (struct step){ .op = ops[i], .remote = offset };
		apply(&steps[i]);
	}
	ops[count] = flush_op(here.peer);
	CHECK_EQ(count + 1,
		 onesided_submit_and_wait(here.queue, ops, count + 1, count + 1, patience_ms()));
	frames = frames_since(&here, frames);
	if (frames.out < EACH_WAY || frames.out > EACH_WAY + OTHER_FRAMES)
		FAIL("%d packed puts took %jd frames", EACH_WAY, (intmax_t)frames.out);
	check_entries(count);
	MUST(onesided_revoke(there.ctx, key));
}

TEST(random_operations_match_the_model)
{
	/* No heartbeat may add to the frames. */
	node_open(&here, .deadline_ms = LONGEST_DEADLINE_MS);
	node_open(&there, .deadline_ms = LONGEST_DEADLINE_MS);
	node_join(&here, &there);
	/* So that operations which are posted singly are gathered on a slow kernel too. */
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_GATHER_US, 10000));
	seed = random_seed();
	fill(inline_bytes, NODE_SIZE, 1);
	fill(there.memory, NODE_SIZE, 2);
	fill(model_there, NODE_SIZE, 2);
	for (size_t i = 0; i < ARRAY_SIZE(windows); i++)
		renew_window(&windows[i]);

	for (size_t round = 0; round < scaled(200); round++) {
		size_t count = 1 + random_below(&seed, MOST_OPS);

		/* Or copying would soon make all bytes alike. */
		fill(here.memory, NODE_SIZE, random_next(&seed));
		memcpy(model_here, here.memory, NODE_SIZE);
		if (one_in(3))
			renew_window(&windows[round % ARRAY_SIZE(windows)]);
		if (round % COUNTED_EVERY == 0)
			run_counted_round();
		move_line();
		submit_round(count);
		check_entries(count);
		check_events(count);
		ASSERT_EQ(0, memcmp(model_here, here.memory, NODE_SIZE));
	}
	node_close(&here);
	node_close(&there);
}

TEST_HARNESS_MAIN
