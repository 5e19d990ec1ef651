// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* Operations that wait for a counter, and what ends them. */
#include <pthread.h>

#include "support/counter_cases.h"

static struct onesided_op allowing(struct onesided_op wait, uint64_t errors)
{
	wait.data = errors;
	return wait;
}

static void a_wait_ends_at_its_value(void)
{
	CHECK_EQ(0, run(&here, wait_op(&here, GATE, 0), 0).data);
	post(&here, wait_op(&here, GATE, 2));
	raise_here(GATE);
	raise_here(SPARE);
	check_still_waiting();
	CHECK(!ring_is_readable(here.ring));
	raise_here(GATE);
	EVENTUALLY(ring_is_readable(here.ring));
	CHECK_EQ(2, expect(here.ring, ONESIDED_OP_WAIT, 0).data);
	CHECK_EQ(2, run(&here, wait_op(&here, GATE, 1), 0).data);
}

static void a_wait_ends_at_one_error_too_many(void)
{
	post(&here, allowing(wait_op(&here, GATE, 1), 1));
	poison_here(GATE);
	check_still_waiting();
	run(&here, wait_op(&here, GATE, 1), -EPIPE);
	post(&here, quiet(keyed(put_op(&here, 0, 0, SMALL), 1), &here, GATE));
	expect(here.ring, ONESIDED_OP_WAIT, -ENOKEY);
	raise_here(GATE);
	run(&here, wait_op(&here, GATE, 1), 0);
}

/* The wait that allows the error must not hide the one behind it. */
static void an_error_finds_every_wait_that_it_ends(void)
{
	post(&here, tagged(allowing(wait_op(&here, GATE, 1), 1), 1));
	post(&here, tagged(wait_op(&here, GATE, 2), 2));
	poison_here(GATE);
	CHECK_EQ(2, expect(here.ring, ONESIDED_OP_WAIT, -EPIPE).user_data);
	raise_here(GATE);
	CHECK_EQ(1, expect(here.ring, ONESIDED_OP_WAIT, 0).user_data);
}

/* Long enough that a module which recursed would run out of stack. */
static void waits_form_chains(void)
{
	const unsigned int last = COUNTERS - 1;
	struct onesided_queue *queue;
	struct onesided_ring *ring;

	MUST(onesided_ring_create(here.ctx, COUNTERS, 0, &ring));
	MUST(onesided_queue_create(ring, COUNTERS, 0, &queue));
	for (uint64_t value = 1; value <= 2; value++) {
		struct onesided_op ops[COUNTERS];

		for (unsigned int i = 0; i < last; i++)
			ops[i] = quiet(wait_op(&here, i, value), &here, i + 1);
		CHECK_EQ(last, onesided_submit(queue, ops, last));
		post(&here, wait_op(&here, last, value));
		(value == 1 ? raise_here : poison_here)(0);
		expect(here.ring, ONESIDED_OP_WAIT, value == 1 ? 0 : -EPIPE);
	}
	for (unsigned int i = 0; i <= last; i++)
		CHECK_COUNTER(&here, i, 1, 1, -EPIPE);
	onesided_queue_destroy(queue);
}

static void a_counter_is_the_same_through_any_region(void)
{
	struct onesided_op wait = wait_op(&here, GATE, 1);

	wait.gate.region = node_register(&here, counter_at(&here, GATE), COUNTER_SIZE, 0);
	wait.gate.offset = 0;
	post(&here, wait);
	raise_here(GATE);
	expect(here.ring, ONESIDED_OP_WAIT, 0);
}

static void another_context_counts_but_wakes_nobody(void)
{
	struct onesided_op add = wait_op(&there, SPARE, 0);

	add.counter.region = node_register(&there, counter_at(&here, GATE), COUNTER_SIZE, 0);
	post(&here, wait_op(&here, GATE, 1));
	run(&there, add, 0);
	check_still_waiting();
	raise_here(GATE);
	CHECK_EQ(2, expect(here.ring, ONESIDED_OP_WAIT, 0).data);
}

static void a_scribble_wakes_nobody_but_is_counted_on(void)
{
	post(&here, wait_op(&here, GATE, 1ULL << 40));
	counter_at(&here, GATE)->value = 1ULL << 40;
	check_still_waiting();
	raise_here(GATE);
	CHECK_EQ((1ULL << 40) + 1, expect(here.ring, ONESIDED_OP_WAIT, 0).data);

	counter_at(&here, GATE)->value = UINT64_MAX;
	raise_here(GATE);
	CHECK_COUNTER(&here, GATE, 0, 0, 0);
}

static void a_scribbled_status_is_still_a_failure(void)
{
	static const int32_t statuses[] = { 0, 1, INT32_MAX, INT32_MIN, -4096 };

	mark_data();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(statuses); i++) {
		struct onesided_op put = gated(put_op(&here, 0, 0, SMALL), &here, GATE, 1);
		int status;

		*counter_at(&here, GATE) = (struct onesided_counter){ 0, 1, statuses[i / 2] };
		post(&here, i % 2 ? put : wait_op(&here, GATE, 1));
		status = next_entry(here.ring).status;
		CHECK(status < 0 && status > -4096);
	}
	CHECK(no_data_moved());
}

#define ADDERS 3

static pthread_barrier_t round_starts;
static size_t race_rounds;

/* The first adder counts locally, and the others from the peer. */
static void *add_each_round(void *is_remote)
{
	struct node node = is_remote ? there : here;
	struct onesided_op op = is_remote ? count_op(&there, here_counters, GATE) :
					    counted(wait_op(&here, SPARE, 0), &here, GATE);

	MUST(onesided_ring_create(node.ctx, 1, 0, &node.ring));
	MUST(onesided_queue_create(node.ring, 1, 0, &node.queue));
	for (size_t round = 0; round < race_rounds; round++) {
		pthread_barrier_wait(&round_starts);
		run(&node, op, 0);
	}
	return NULL;
}

/* Nothing is added after a round's last count, so nothing would make up for a lost wake-up. */
static void no_wake_up_is_lost(void)
{
	pthread_t adders[ADDERS];

	race_rounds = scaled(200);
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_SPIN_US, 0));
	CHECK(!pthread_barrier_init(&round_starts, NULL, ADDERS + 1));
	for (size_t i = 0; i < ADDERS; i++)
		CHECK(!pthread_create(&adders[i], NULL, add_each_round, i ? &there : NULL));
	for (size_t round = 1; round <= race_rounds; round++) {
		pthread_barrier_wait(&round_starts);
		/* Every other wait is made just as the last count arrives. */
		if (round % 2)
			spin_until(&here, GATE, round * ADDERS - 1);
		CHECK_EQ(round * ADDERS, run(&here, wait_op(&here, GATE, round * ADDERS), 0).data);
	}
	for (size_t i = 0; i < ADDERS; i++)
		CHECK(!pthread_join(adders[i], NULL));
}

TEST_F(pair, waiting)
{
	RUN_CASES(a_wait_ends_at_its_value, a_wait_ends_at_one_error_too_many,
		  an_error_finds_every_wait_that_it_ends, waits_form_chains,
		  a_counter_is_the_same_through_any_region, another_context_counts_but_wakes_nobody,
		  a_scribble_wakes_nobody_but_is_counted_on, a_scribbled_status_is_still_a_failure,
		  no_wake_up_is_lost);
}

TEST_HARNESS_MAIN
