// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Random batches, checked against plain arrays. An operation is fenced if it
 * conflicts with an earlier one of its round, so the outcome is the same as if
 * all ran in order.
 */
#include "support/pair.h"

#define MOST_OPS (NODE_DEPTH - 1)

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
	window->rights = one_in(4) ? 1 + random_below(&seed, 2) : READ_WRITE;
	window->key = node_key(&there, window->start, window->length, window->rights);
}

/* Every order of magnitude is as likely as any other. */
static uint64_t random_length(void)
{
	return random_below(&seed, 1U << random_below(&seed, 18));
}

static void invent(struct step *step)
{
	const struct window *window = &windows[random_below(&seed, ARRAY_SIZE(windows))];
	uint64_t length = random_length();
	uint64_t local = random_below(&seed, NODE_SIZE - length + 1);
	uint64_t offset = random_below(&seed, window->length - length + 1);
	bool get = one_in(2);
	struct onesided_op op;

	if (get)
		op = get_op(&here, local, offset, length);
	else if (length <= ONESIDED_INLINE_MAX && one_in(3))
		op = inline_op(&here, inline_bytes + local, offset, length);
	else
		op = put_op(&here, local, offset, length);
	if (one_in(4))
		op = notifying(op, random_next(&seed));
	if (one_in(8))
		op.flags |= ONESIDED_F_DEFER;
	op.key = window->key;
	op.user_data = step - steps;

	*step = (struct step){ .op = op, .remote = window->start + offset };
	if (!(window->rights & (get ? ONESIDED_READ : ONESIDED_WRITE))) {
		step->status = -EACCES;
	} else if (one_in(40)) {
		step->op.key++;
		step->status = -ENOKEY;
	} else if (one_in(40)) {
		step->op.offset = window->length - length + 1;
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

	if (gets < 2 && overlap(a->remote, a->op.length, b->remote, b->op.length))
		return true;
	return gets && a->op.region && b->op.region &&
	       overlap(a->op.local, a->op.length, b->op.local, b->op.length);
}

static void apply(const struct step *step)
{
	const struct onesided_op *op = &step->op;
	uint8_t *remote = model_there + step->remote;

	if (step->status)
		return;
	if (op->opcode == ONESIDED_OP_GET)
		memcpy(model_here + op->local, remote, op->length);
	else if (op->flags & ONESIDED_F_INLINE)
		memcpy(remote, (void *)(uintptr_t)op->local, op->length);
	else
		memcpy(remote, model_here + op->local, op->length);
}

static void submit_round(size_t count)
{
	struct onesided_op ops[MOST_OPS + 1];

	for (size_t i = 0; i < count; i++) {
		invent(&steps[i]);
		for (size_t j = 0; j < i; j++)
			if (conflict(&steps[i], &steps[j]))
				steps[i].op.flags |= ONESIDED_F_FENCE;
		apply(&steps[i]);
		ops[i] = steps[i].op;
	}
	ops[count++] = flush_op(one_in(2) ? here.peer : ONESIDED_PEER_ALL);
	for (size_t done = 0, batch; done < count; done += batch) {
		batch = 1 + random_below(&seed, count - done);
		CHECK_EQ(batch, onesided_submit(here.queue, ops + done, batch));
	}
}

static void check_entries(size_t count)
{
	for (size_t i = 0; i <= count; i++) {
		struct onesided_entry entry = next_entry(here.ring);
		struct step *step;

		if (entry.kind == ONESIDED_OP_FLUSH) {
			CHECK_EQ(0, entry.status);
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

TEST_F(pair, random_operations_match_the_model)
{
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
		submit_round(count);
		check_entries(count);
		check_events(count);
		ASSERT_EQ(0, memcmp(model_here, here.memory, NODE_SIZE));
	}
}

TEST_HARNESS_MAIN
