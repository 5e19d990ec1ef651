// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Times processes that contend. Given a fixed count each, the lucky ones would
 * finish early and leave the rest uncontended, so they run until they are
 * stopped, and only a stretch in the middle counts.
 */
#include "race.h"

#include <math.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../onesided/util/clock.h"
#include "fail.h"

/* Long enough for every runner to get several time slices. */
#define TIMED_US 100000
#define LEAD_IN_US (TIMED_US / 8)
#define PATIENCE_SECONDS 60
#define CACHE_LINE 128

struct race {
	atomic_bool over;
	struct {
		_Alignas(CACHE_LINE) atomic_uint begun;
	} lanes[RUNNERS];
};

struct race *race_create(void)
{
	struct race *race = mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(race != MAP_FAILED, "mmap");
	return race;
}

void race_destroy(struct race *race)
{
	munmap(race, sizeof(*race));
}

void race_reset(struct race *race)
{
	race->over = false;
	for (int i = 0; i < RUNNERS; i++)
		race->lanes[i].begun = 0;
}

bool race_lap(struct race *race, unsigned int runner)
{
	atomic_fetch_add_explicit(&race->lanes[runner].begun, 1, memory_order_relaxed);
	return !atomic_load_explicit(&race->over, memory_order_relaxed);
}

static void await_runners(const struct race *race)
{
	double until = clock_seconds() + PATIENCE_SECONDS;

	for (int i = 0; i < RUNNERS; i++) {
		while (!race->lanes[i].begun) {
			if (clock_seconds() > until)
				fail("a process did not start to contend");
			usleep(LEAD_IN_US);
		}
	}
}

/* Returns the time at which the counts were taken. */
static double snapshot(const struct race *race, unsigned int begun[RUNNERS])
{
	for (int i = 0; i < RUNNERS; i++)
		begun[i] = race->lanes[i].begun;
	return clock_seconds();
}

double race_time(struct race *race, uint64_t laps[RUNNERS])
{
	unsigned int before[RUNNERS];
	unsigned int after[RUNNERS];
	unsigned int total = 0;
	double start;
	double elapsed;

	await_runners(race);
	usleep(LEAD_IN_US);
	start = snapshot(race, before);
	usleep(TIMED_US);
	elapsed = snapshot(race, after) - start;
	race->over = true;

	for (int i = 0; i < RUNNERS; i++) {
		laps[i] += after[i] - before[i];
		total += after[i] - before[i];
	}
	return elapsed / fmax(total, 1);
}
