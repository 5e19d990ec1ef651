// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The operations of a batch touch different bytes, and a batch settles its
 * writes before it ends, so every read has one right answer. After a failure
 * the model is in doubt, and nothing more is done in that lane.
 */
#include <errno.h>
#include <string.h>

#include "session.h"

#define AT(member) offsetof(struct lane_memory, member)

static void offer_came(struct session *session, const struct step *step,
		       const struct onesided_entry *entry)
{
	const struct offer *offer = &session->scratch->offer;

	if (entry->status)
		return;
	CHECK_EQ(sizeof(*offer), entry->length);
	CHECK_EQ(++session->offers_taken, offer->serial);
	CHECK(offer->lender >= 0 && offer->lender < EVERYONE);
	session->other = offer->lender;
	if (session->route == WIRE && session->other / WORKERS == self.number / WORKERS)
		session->route = LOOPBACK;
	session->offer_waits = true;
}

void work_listen(struct session *session)
{
	struct job *job = job_begin(session, LISTENING);
	struct onesided_op receive = {
		.opcode = ONESIDED_OP_RECV,
		.tag = TAG_OFFER,
		.local = (uintptr_t)&session->scratch->offer,
		.length = sizeof(struct offer),
	};

	job_add(job, RECEIVE, receive)->check = offer_came;
	job_submit(session, job);
}

void work_take_offer(struct session *session)
{
	const struct offer *offer = &session->scratch->offer;
	struct model *model = &session->model;

	if (model->lost == -ESTALE && offer->last_status != -ESTALE)
		FAIL_IN(session, "a key that was only revoked gave ESTALE");
	/* This holds failed adds to their word: without ENTRY_MAYBE they did nothing. */
	if (offer->last_tally < model->tally_least || offer->last_tally > model->tally_most)
		FAIL_IN(session, "a lane withdrawn with %d had the tally %ju, not %ju to %ju",
			offer->last_status, (uintmax_t)offer->last_tally,
			(uintmax_t)model->tally_least, (uintmax_t)model->tally_most);
	memset(model, 0, offsetof(struct model, field));
	model->key = offer->key;
	model->seed = offer->seed;
	fill(model->field, FIELD, model->seed);
	session->offer_waits = false;
}

static struct onesided_op lane_op(const struct session *session, int opcode, uint64_t offset)
{
	return (struct onesided_op){ .opcode = opcode,
				     .key = session->model.key,
				     .offset = offset };
}

static struct onesided_op word_op(const struct session *session, int atomic, uint64_t offset)
{
	struct onesided_op op = lane_op(session, ONESIDED_OP_FETCH, offset);

	op.atomic = atomic;
	op.type = ONESIDED_U64;
	op.length = sizeof(uint64_t);
	return op;
}

static struct onesided_op *last_op(struct job *job)
{
	return &job->ops[job->count - 1];
}

static void check_bytes(struct session *session, const struct step *step,
			const struct onesided_entry *entry)
{
	const uint8_t *expected = session->expected + (step->bytes - session->scratch->work);
	size_t at = 0;

	if (entry->status || !memcmp(step->bytes, expected, step->length))
		return;
	while (at < step->length - 1 && step->bytes[at] == expected[at])
		at++;
	FAIL_IN(session, "byte %zu of a %s of %zu is %#x, not %#x", at, deed_names[step->deed],
		step->length, step->bytes[at], expected[at]);
}

static void check_word(struct session *session, const struct step *step,
		       const struct onesided_entry *entry)
{
	if (!entry->status && entry->kind == ONESIDED_OP_FETCH && entry->data != step->value)
		FAIL_IN(session, "a fetch at %ju gave %ju, not %ju", (uintmax_t)entry->offset,
			(uintmax_t)entry->data, (uintmax_t)step->value);
}

static void add_put(struct session *session, struct job *job, enum deed deed, size_t at,
		    size_t length)
{
	uint8_t *bytes = session->scratch->work + at;

	job_add(job, deed, lane_op(session, ONESIDED_OP_PUT, AT(field) + at));
	job_use(session, job, bytes, length, false);
	fill(bytes, length, random_next(&self.random));
	memcpy(session->model.field + at, bytes, length);
}

static void add_get(struct session *session, struct job *job, enum deed deed, size_t at, size_t to,
		    size_t length)
{
	job_add(job, deed, lane_op(session, ONESIDED_OP_GET, AT(field) + at))->check = check_bytes;
	job_use(session, job, session->scratch->work + to, length, true);
	memcpy(session->expected + to, session->model.field + at, length);
}

/* One run here, and blocks with gaps there. */
static void add_vector(struct session *session, struct job *job, size_t at, size_t room)
{
	size_t stride = room / (2 + below(7)), block = 1 + below(stride), blocks = room / stride;
	uint8_t *bytes = session->scratch->work + at, *field = session->model.field + at;
	bool get = below(2);
	struct step *step =
		job_add(job, VECTOR,
			lane_op(session, get ? ONESIDED_OP_GET : ONESIDED_OP_PUT, AT(field) + at));

	job_use(session, job, bytes, blocks * block, get);
	step->shapes[1] = (struct onesided_shape){ .count = { blocks },
						   .block = block,
						   .stride = { stride } };
	last_op(job)->flags = ONESIDED_F_VECTOR;
	last_op(job)->shapes = (uintptr_t)step->shapes;
	if (get)
		step->check = check_bytes;
	else
		fill(bytes, blocks * block, random_next(&self.random));
	for (size_t i = 0; i < blocks; i++)
		if (get)
			memcpy(session->expected + at + i * block, field + i * stride, block);
		else
			memcpy(field + i * stride, bytes + i * block, block);
}

/* Its operands are those of the first half of its room, and the old values go to the second. */
static void add_array(struct session *session, struct job *job, size_t at, size_t room)
{
	size_t length = 8 * (1 + below(room / 16)), to = at + room / 2;
	uint8_t *operands = session->expected + at, *field = session->model.field + at;
	struct onesided_op *op;

	length = length < ONESIDED_INLINE_MAX ? length : ONESIDED_INLINE_MAX;
	job_add(job, ATOMIC, word_op(session, ONESIDED_XOR, AT(field) + at))->check = check_bytes;
	job_use(session, job, session->scratch->work + to, length, true);
	op = last_op(job);
	op->result = op->local;
	op->result_region = op->region;
	op->flags = ONESIDED_F_INLINE;
	op->region = 0;
	op->local = (uintptr_t)operands;

	fill(operands, length, random_next(&self.random));
	memcpy(session->expected + to, field, length);
	for (size_t i = 0; i < length; i++)
		field[i] ^= operands[i];
}

static void add_flush(struct job *job)
{
	job_add(job, FLUSH, (struct onesided_op){ .opcode = ONESIDED_OP_FLUSH });
}

static void transfers(struct session *session, struct job *job, size_t cells, size_t room)
{
	for (size_t at = 0; at < cells * room; at += room) {
		size_t length = 1 + below(room), start = at + below(room - length + 1);
		/* Small ones are there to be many, so they are mostly of the cheap kinds. */
		uint64_t choice = below(room < PAGE ? 32 : 6);

		if (choice == 0)
			add_vector(session, job, at, room);
		else if (choice == 1)
			add_array(session, job, at, room);
		else if (choice % 2)
			add_get(session, job, GET, start, start, length);
		else
			add_put(session, job, PUT, start, length);
	}
	add_flush(job);
}

static void added(struct session *session, const struct step *step,
		  const struct onesided_entry *entry)
{
	check_word(session, step, entry);
	if (!entry->status)
		session->model.tally_least += step->operand;
	if (!entry->status || entry->flags & ONESIDED_ENTRY_MAYBE)
		session->model.tally_most += step->operand;
}

/* They keep their order, so each fetch shows that every add before it ran once. */
static void adds(struct session *session, struct job *job)
{
	for (uint64_t left = STEPS / 2 + below(STEPS / 2); left; left--) {
		struct onesided_op op = word_op(session, ONESIDED_ADD, AT(tally));
		struct step *step;

		op.data = 1 + below(1000);
		if (below(4))
			op.opcode = ONESIDED_OP_ATOMIC;
		step = job_add(job, ATOMIC, op);
		step->check = added;
		step->value = session->model.tally;
		step->operand = op.data;
		session->model.tally += op.data;
	}
}

static void seen_came(struct session *session, const struct step *step,
		      const struct onesided_entry *entry)
{
	if (entry->status)
		return;
	CHECK(entry->data >= session->model.seen && entry->data <= session->model.notices);
	session->model.seen = entry->data;
}

static void notices(struct session *session, struct job *job)
{
	struct model *model = &session->model;

	job_add(job, ATOMIC, word_op(session, ONESIDED_LOAD, AT(seen)))->check = seen_came;
	for (; model->notices < model->seen + NOTICES; model->notices++) {
		size_t at = model->notices % NOTICES * NOTICE;
		size_t length = 1 + below(below(2) ? SMALL : NOTICE);

		job_add(job, NOTIFY,
			notifying(lane_op(session, ONESIDED_OP_PUT, AT(notices) + at),
				  model->notices));
		job_use(session, job, session->scratch->work + at, length, false);
		fill(session->scratch->work + at, length, model->seed + model->notices + length);
	}
}

static void judge_chain(struct session *session, const struct job *job)
{
	const struct onesided_counter *counter = &session->scratch->counter;
	int put = job->steps[0].status;

	CHECK_EQ(!put, onesided_counter_value(counter));
	CHECK_EQ(!!put, onesided_counter_errors(counter));
	CHECK_EQ(put, onesided_counter_status(counter));
	if (put && (!job->steps[1].status || !job->steps[2].status))
		FAIL_IN(session, "a gate opened for a put that failed with %d", put);
}

/* A put that is counted at both ends, and a get of its bytes that its count lets go. */
static void chain(struct session *session, struct job *job)
{
	const struct onesided_counter_ref counter = { session->region,
						      offsetof(struct scratch, counter) };
	size_t length = 1 + below(below(2) ? SMALL : 2 * PAGE);
	struct step *load;

	session->scratch->counter = (struct onesided_counter){};
	add_put(session, job, COUNTED, 0, length);
	last_op(job)->counter = counter;
	last_op(job)->target_counter_key = session->model.key;
	last_op(job)->target_counter_offset = AT(arrivals);

	add_get(session, job, GATED, 0, FIELD / 2, length);
	last_op(job)->flags = ONESIDED_F_FENCE;
	last_op(job)->gate = counter;
	last_op(job)->gate_value = 1;
	job_add(job, GATED,
		(struct onesided_op){
			.opcode = ONESIDED_OP_WAIT, .gate = counter, .gate_value = 1 });

	load = job_add(job, ATOMIC,
		       flagged(word_op(session, ONESIDED_LOAD, AT(arrivals)), ONESIDED_F_FENCE));
	load->check = check_word;
	load->value = ++session->model.arrivals;
	job->judge = judge_chain;
}

void work_start(struct session *session)
{
	uint64_t choice = below(16);
	struct job *job;

	if (choice < 2) {
		commons_lock(session);
		return;
	}
	job = job_begin(session, WORKING);
	if (choice < 3)
		transfers(session, job, 1 + below(4), FIELD / 4);
	else if (choice < 4)
		chain(session, job);
	else if (choice < 6)
		notices(session, job);
	else if (choice < 9)
		adds(session, job);
	else
		transfers(session, job, STEPS - 1 - below(STEPS / 4), 32);
	job_submit(session, job);
}
