// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A fault is due only when its share of the operations has succeeded, some of
 * them over the wire. So a slow machine takes longer but does the same, and a
 * run in which little succeeds stalls, and fails.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "chaos.h"
#include "fault.h"
#include "leftovers.h"
#include "support/guests.h"
#include "wiring.h"
#include "worker.h"

#define TICK_US 10000
/* At least one operation in this many crosses the wire. */
#define WIRE_SHARE 8

/* In a hundred. Those that end many connections are rare, or nothing would be left to harm. */
static const unsigned int odds[FAULTS] = {
	[REVOKE] = 24, [STALE_TARGET] = 15, [STALE_SINK] = 10, [DISCONNECT] = 10,
	[CLOSE] = 3,   [KILL] = 6,	    [STOP] = 18,       [LOSS] = 4,
	[DELAY] = 3,   [REORDER] = 3,	    [CUT] = 3,	       [DEVICE] = 1,
};

/* Each kind once, from a seeded start, and then by the odds. */
static enum fault draw(uint64_t seed, uint64_t turn)
{
	uint64_t dice = random_next(&seed), lot;
	int fault = 0;

	if (turn < FAULTS)
		return (dice % FAULTS + turn * 5) % FAULTS;
	dice += turn;
	for (lot = random_below(&dice, 100); lot >= odds[fault]; fault++)
		lot -= odds[fault];
	return fault;
}
_Static_assert(FAULTS % 5, "steps of five must reach every kind");

static void tick(int64_t since, const char *trouble)
{
	struct counts counts;

	/* Longer than a worker waits, since that can say more. */
	if (now_ms() - since > stall_ms() + patience_ms() / 2) {
		counts = faults_counts();
		counts_print(&counts);
		FAIL("%s", trouble);
	}
	usleep(TICK_US);
}

static void await_successes(uint64_t wanted)
{
	for (int64_t since = now_ms();;) {
		struct counts counts = faults_counts();

		faults_tend();
		tick(since, "too few operations succeed");
		if (counts_succeeded(&counts) >= wanted &&
		    counts_on_route(&counts, WIRE) >= wanted / WIRE_SHARE)
			return;
	}
}

static void do_harm(uint64_t seed, uint64_t faults, uint64_t operations)
{
	for (uint64_t turn = 0; turn < faults; turn++) {
		int64_t start;

		await_successes(operations * (turn + 1) / faults);
		start = now_ms();
		while (!fault_start(draw(seed, turn))) {
			faults_tend();
			tick(start, "a fault does not end");
		}
		/* Work that is ahead of its share must not bring all the faults at once. */
		while (now_ms() - start < short_deadline_ms() / 16) {
			faults_tend();
			usleep(TICK_US);
		}
	}
	for (int64_t since = now_ms(); faults_tend();)
		tick(since, "a fault does not end");
}

static bool all_have_worked(const struct board *boards, const struct board *before)
{
	for (int index = 0; index < WORKERS; index++)
		for (int other = 0; other < EVERYONE; other++)
			if (other != this_guest() * WORKERS + index &&
			    peek(&boards[index].batches[other]) == before[index].batches[other])
				return false;
	return true;
}

static void await_everyone(const struct board *boards)
{
	struct board before[WORKERS];

	memcpy(before, boards, sizeof(before));
	for (int64_t since = now_ms(); !all_have_worked(boards, before);) {
		faults_tend();
		tick(since, "two workers cannot work together");
	}
}

static bool has_done_everything(void)
{
	struct counts counts = faults_counts();

	for (int deed = 0; deed < DEEDS; deed++)
		for (int route = 0; route < ROUTES; route++)
			if (!counts.succeeded[deed][route])
				return false;
	return true;
}

static void judge(struct chaos_plan plan, struct counts counts, int64_t took_ms)
{
	struct counts theirs;

	guests_swap(&counts, &theirs, sizeof(counts));
	if (this_guest())
		return;
	counts_add(&counts, &theirs);
	counts_print(&counts);
	fprintf(stderr, "# in %.1f s\n", (double)took_ms / 1000);
	CHECK(counts_faults(&counts) >= plan.faults);
	CHECK(counts_succeeded(&counts) >= plan.operations);
	for (int fault = 0; fault < FAULTS; fault++)
		CHECK(counts.faults[fault]);
}

void chaos_run(struct chaos_plan plan)
{
	struct census start = census_now();
	int64_t began = now_ms();
	const struct board *boards;
	struct counts counts;
	uint64_t seed;

	/* The first guest's seed serves both, so one number repeats a run. */
	guests_swap(&plan.seed, &seed, sizeof(seed));
	seed = this_guest() ? ~seed : plan.seed;
	boards = workers_start(seed);
	await_everyone(boards);
	do_harm(seed, (plan.faults + 1) / 2, (plan.operations + 1) / 2);

	/* With both guests at peace, everything must work again. */
	guests_step();
	await_everyone(boards);
	for (int64_t since = now_ms(); !has_done_everything(); faults_tend())
		tick(since, "a kind of operation never succeeds");
	guests_step();

	counts = faults_counts();
	workers_end();
	judge(plan, counts, now_ms() - began);
	check_no_leftovers(&start);
	guests_step();
}

void chaos_clear_up(void)
{
	wiring_impair((struct impairment){});
	wiring_add_device();
}
