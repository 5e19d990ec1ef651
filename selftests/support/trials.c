// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "trials.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "counting.h"
#include "holdings.h"
#include "message.h"
#include "shapes.h"
#include "sync.h"

/* Each node's memory starts with its source. Its sink and its counters follow. */
#define SINK (64 * KIB)
#define MEMORY (2 * SINK + PAGE)
#define MAX_OPS 3
#define ROUNDS_PER_DIAL 16

/* The queues and keys of these two are replaced for each trial. */
static struct node here, there;
static struct trial_tally tally;
static uint64_t serial;

struct trial {
	const char *name;
	size_t length;
	struct onesided_op ops[MAX_OPS];
	unsigned int count, entries;
	/* What the other node has submitted, or will once these have ended. */
	struct onesided_op answer;
	bool answers_late;
	/* Where success leaves the source's bytes. */
	const uint8_t *sink;
};

static void add(struct trial *trial, struct onesided_op op)
{
	trial->ops[trial->count++] = op;
	trial->entries++;
}

static void to_there(struct trial *trial, struct onesided_op op)
{
	trial->sink = there.memory + SINK;
	add(trial, op);
}

static void to_here(struct trial *trial, struct onesided_op op)
{
	trial->sink = here.memory + SINK;
	add(trial, op);
}

static void put(struct trial *trial)
{
	to_there(trial, put_op(&here, 0, SINK, trial->length));
}

static void put_inline(struct trial *trial)
{
	to_there(trial, notifying(inline_op(&here, here.memory, SINK, trial->length), serial));
}

static void put_counted(struct trial *trial)
{
	put(trial);
	trial->ops[0] = counted_there(trial->ops[0], counters_key(&there), 0);
	trial->ops[0] = gated(counted(trial->ops[0], &here, 0), &here, 1, 0);
}

static void put_vector(struct trial *trial)
{
	static struct onesided_piece pieces[2];
	static struct onesided_shape shapes[ENDS];

	pieces[0] = (struct onesided_piece){ 0, SMALL };
	pieces[1] = (struct onesided_piece){ SMALL, trial->length - SMALL };
	shapes[LOCAL] = shapes[REMOTE] = list_of(pieces, 2);
	to_there(trial, shaped(put_op(&here, 0, SINK, trial->length), shapes));
}

static void get(struct trial *trial)
{
	to_here(trial, get_op(&here, SINK, 0, trial->length));
}

static void flush_all(struct trial *trial)
{
	run(&here, put_op(&here, 0, SINK, SMALL), 0);
	add(trial, flush_op(ONESIDED_PEER_ALL));
}

static void lookup(struct trial *trial)
{
	add(trial, lookup_op(&here, NODE_NAME));
}

static void swap(struct trial *trial)
{
	struct onesided_op op = fetch_op(&here, ONESIDED_SWAP, ONESIDED_U64, SINK, 0);

	to_there(trial, unfetched(array_op(op, &here, 0, 0, trial->length)));
}

static void fetch(struct trial *trial)
{
	struct onesided_op op = fetch_op(&here, ONESIDED_LOAD, ONESIDED_U64, 0, 0);

	to_here(trial, array_op(op, &here, 0, SINK, trial->length));
}

static void lock(struct trial *trial)
{
	add(trial, lock_op(&here, serial % MEMORY));
}

static void lock_shared(struct trial *trial)
{
	add(trial, shared_op(&here, serial % MEMORY));
}

static void unlock(struct trial *trial)
{
	run(&here, lock_op(&here, serial % MEMORY), 0);
	add(trial, unlock_op(&here, serial % MEMORY));
}

static void section(struct trial *trial)
{
	lock(trial);
	put(trial);
	add(trial, unlock_op(&here, serial % MEMORY));
}

static void send_unexpected(struct trial *trial)
{
	trial->answer = recv_op(&there, serial, there.memory + SINK, trial->length);
	trial->answers_late = true;
	to_there(trial, send_op(&here, serial, here.memory, trial->length));
}

static void send_expected(struct trial *trial)
{
	send_unexpected(trial);
	trial->answers_late = false;
	post(&there, trial->answer);
}

static void send_sync(struct trial *trial)
{
	send_expected(trial);
	trial->ops[0].opcode = ONESIDED_OP_SEND_SYNC;
}

static void send_buffers(struct trial *trial)
{
	size_t rest = trial->length - SMALL;
	struct onesided_op receives[] = { recv_op(&there, serial, there.memory + SINK, SMALL),
					  recv_op(&there, 0, there.memory + SINK + SMALL, rest) };

	chain(receives, 2);
	post_all(&there, receives, 2);
	trial->answer = receives[0];
	to_there(trial, send_op(&here, serial, here.memory, SMALL));
	add(trial, in_region(send_op(&here, 0, here.memory + SMALL, rest), &here));
	chain(trial->ops, 2);
}

static void have_message(struct trial *trial)
{
	post(&there, send_op(&there, serial, there.memory, trial->length));
	await_message(&here, serial);
}

static uint64_t have_claim(struct trial *trial)
{
	have_message(trial);
	return run(&here, claim_op(&here, serial), 0).claim;
}

static void receive(struct trial *trial)
{
	have_message(trial);
	to_here(trial, recv_op(&here, serial, here.memory + SINK, trial->length));
}

static void probe(struct trial *trial)
{
	have_message(trial);
	add(trial, probe_op(&here, serial));
}

static void claim(struct trial *trial)
{
	have_message(trial);
	add(trial, claim_op(&here, serial));
}

static void discard(struct trial *trial)
{
	add(trial, discard_op(have_claim(trial)));
}

static void sizes(struct trial *trial)
{
	static uint64_t size;

	add(trial, sizes_op(have_claim(trial), &size, 1));
}

static void wait_for_counter(struct trial *trial)
{
	add(trial, wait_op(&here, 1, 0));
}

static const struct {
	const char *name;
	void (*plan)(struct trial *trial);
	size_t length;
} kinds[] = {
#define KIND(plan, length) { #plan " of " #length, plan, length }
	KIND(put, SMALL),
	KIND(put, LARGE),
	KIND(put_inline, ONESIDED_INLINE_MAX),
	KIND(put_counted, SMALL),
	KIND(put_vector, 2 * PAGE),
	KIND(get, SMALL),
	KIND(get, LARGE),
	KIND(flush_all, 0),
	KIND(lookup, 0),
	KIND(swap, SMALL),
	KIND(fetch, SMALL),
	KIND(lock, 0),
	KIND(lock_shared, 0),
	KIND(unlock, 0),
	KIND(section, SMALL),
	KIND(send_unexpected, SMALL),
	KIND(send_unexpected, FRAMES),
	KIND(send_expected, PULLED),
	KIND(send_sync, SMALL),
	KIND(send_buffers, PULLED),
	KIND(receive, FRAMES),
	KIND(receive, PULLED),
	KIND(probe, SMALL),
	KIND(claim, SMALL),
	KIND(discard, SMALL),
	KIND(sizes, SMALL),
	KIND(wait_for_counter, 0),
};

const size_t trial_count = sizeof(kinds) / sizeof(*kinds);

/* A driver that cannot allocate breaks the connection, or stalls it. */
static bool is_lost_link(int status)
{
	return status == -ECONNRESET || status == -ETIMEDOUT || status == -ENOMEM;
}

/* Or it loses a step of dialling. */
static bool is_failed_dial(int status)
{
	return is_lost_link(status) || status == -EHOSTUNREACH || status == -ECONNREFUSED;
}

static void empty(struct onesided_ring *ring)
{
	struct onesided_entry entry;

	while (onesided_dequeue(ring, &entry, 1) > 0)
		;
}

static int status_of(struct node *node, struct onesided_op op)
{
	post(node, op);
	return next_entry(node->ring).status;
}

static void renew_queue(struct node *node)
{
	onesided_queue_destroy(node->queue);
	empty(node->ring);
	empty(node->events);
	MUST(onesided_queue_create(node->ring, MAX_OPS, NODE_QUEUE_DATA, &node->queue));
}

/* A message tells the other node which of its peers is the new one. */
static void connect_anew(void)
{
	renew_queue(&here);
	renew_queue(&there);
	node_dial(&here, there.address);
	run(&here, send_op(&here, ++serial, NULL, 0), 0);
	there.peer = run(&there, from_any(recv_op(&there, serial, NULL, 0)), 0).peer;
}

void trials_open(void)
{
	node_open(&here, .size = MEMORY, .depth = MAX_OPS);
	node_open(&there, .size = MEMORY, .depth = MAX_OPS);
	node_listen(&there);
	connect_anew();
}

static struct trial set_up(size_t index)
{
	struct trial trial = { .name = kinds[index].name, .length = kinds[index].length };
	struct node *nodes[] = { &here, &there };

	serial++;
	for (int i = 0; i < 2; i++) {
		fill(nodes[i]->memory, trial.length, serial);
		memset(nodes[i]->memory + SINK, UNTOUCHED, trial.length);
	}
	here.peer_key = node_key(&there, 0, MEMORY, ALL_RIGHTS);
	kinds[index].plan(&trial);
	for (unsigned int i = 0; i < trial.count; i++)
		trial.ops[i].user_data = i;
	return trial;
}

static bool is_untouched(const struct trial *trial)
{
	return !trial->sink || is_all(trial->sink, trial->length, UNTOUCHED);
}

struct outcome {
	/* The first failure's. */
	int status;
	bool may_have_acted;
};

static struct outcome take_entries(const struct trial *trial)
{
	struct outcome outcome = {};
	unsigned int seen = 0;

	for (unsigned int i = 0; i < trial->entries; i++) {
		struct onesided_entry entry = next_entry_at(trial->name, here.ring);
		bool follows_failure = trial->count > 1 && entry.user_data &&
				       (entry.status == -ECANCELED || entry.status == -EPERM);

		CHECK(entry.user_data < trial->count && !(seen & 1U << entry.user_data));
		seen |= 1U << entry.user_data;
		CHECK_EQ(trial->ops[entry.user_data].opcode, entry.kind);
		if (!entry.status || entry.flags & ONESIDED_ENTRY_MAYBE)
			outcome.may_have_acted = true;
		if (entry.status && entry.status != -EFAULT && !is_lost_link(entry.status) &&
		    !follows_failure)
			FAIL("%s ended with %d", trial->name, entry.status);
		outcome.status = outcome.status ?: entry.status;
	}
	return outcome;
}

/* A flush may report an earlier failure, so the lookup is what tells. */
static bool link_holds(void)
{
	int status;

	status_of(&here, flush_op(here.peer));
	status = status_of(&here, lookup_op(&here, NODE_NAME));
	if (status && !is_lost_link(status))
		FAIL("the link was lost with %d", status);
	return !status;
}

/* Whether the other node has done its part, if it has one. */
static bool is_answered(const struct trial *trial)
{
	int status;

	if (!trial->answer.opcode)
		return true;
	if (trial->answers_late)
		post(&there, trial->answer);
	status = next_entry_at(trial->name, there.ring).status;
	if (status && !is_lost_link(status))
		FAIL("the receive of %s ended with %d", trial->name, status);
	return !status;
}

static void judge(const struct trial *trial, struct outcome outcome)
{
	bool linked = link_holds();

	if (outcome.status) {
		tally.failed++;
		if (!outcome.may_have_acted && !is_untouched(trial))
			FAIL("%s claims no effect with %d, but had one", trial->name,
			     outcome.status);
	} else if (linked && is_answered(trial)) {
		tally.succeeded++;
		if (trial->sink && !is_filled(trial->sink, trial->length, serial))
			FAIL("%s moved wrong bytes", trial->name);
	}
	MUST(onesided_revoke(there.ctx, here.peer_key));
	if (linked) {
		renew_queue(&here);
		renew_queue(&there);
	} else {
		tally.links_lost++;
		connect_anew();
	}
}

void trial_run(size_t index, void (*start)(void), void (*stop)(void))
{
	struct trial trial = set_up(index);
	int accepted;

	/* A waiter does the copying and pinning, and so meets those faults too. */
	start();
	accepted =
		onesided_submit_and_wait(here.queue, trial.ops, trial.count, trial.entries,
					 trial.answers_late ? short_deadline_ms() : patience_ms());
	stop();
	if (accepted == -ENOMEM || accepted == -EFAULT) {
		tally.refused++;
		CHECK(!ring_is_readable(here.ring) && is_untouched(&trial));
		accepted = onesided_submit(here.queue, trial.ops, trial.count);
	}
	if (accepted != (int)trial.count)
		FAIL("submitting %s gave %d", trial.name, accepted);
	/* A receiver that is short of memory takes only the envelope, and the send waits for it. */
	if (trial.answers_late && !ring_is_readable(here.ring)) {
		post(&there, trial.answer);
		trial.answers_late = false;
	}
	judge(&trial, take_entries(&trial));
}

struct trial_tally trials_close(void)
{
	here.peer_key = there.key;
	CHECK(round_trip(&here));
	node_close(&here);
	node_close(&there);
	fprintf(stderr, "# %lu trials succeeded, %lu were refused and %lu failed; %lu links lost\n",
		tally.succeeded, tally.refused, tally.failed, tally.links_lost);
	return tally;
}

/* A second connection, which leaves the first alone however it ends. */
static void dial_in_storm(void)
{
	struct node other = here;
	int error, status = 0;

	storm_start();
	error = onesided_connect(here.ctx, there.address, SECRET, &other.peer);
	if (!error)
		status = status_of(&other, lookup_op(&other, NODE_NAME));
	storm_stop();
	if (error ? error != -ENOMEM : status && !is_failed_dial(status))
		FAIL("dialling ended with %d", error ?: status);
	if (!error)
		onesided_disconnect(here.ctx, other.peer);
	if (link_holds()) {
		/* Or the next flush of all peers would report a failed dial's lost lookup. */
		renew_queue(&here);
	} else {
		tally.links_lost++;
		connect_anew();
	}
}

void trials_in_storm(struct storm storm, uint64_t seed, unsigned int rounds)
{
	long faults;

	faults_choose_storm(storm);
	holdings_start();
	trials_open();
	for (unsigned int round = 1; round <= rounds; round++) {
		trial_run(random_below(&seed, trial_count), storm_start, storm_stop);
		if (round % ROUNDS_PER_DIAL == 0)
			dial_in_storm();
	}
	CHECK(trials_close().succeeded);
	faults = storm_faults();
	fprintf(stderr, "# %ld faults injected\n", faults);
	CHECK(faults);
	check_all_returned();
}
