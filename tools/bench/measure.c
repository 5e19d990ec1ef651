// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The order and length of rounds, and their statistics. A guest's speed drifts
 * by tens of percent, so the sides take many short turns and see the same drift.
 */
#include "measure.h"

#include <math.h>
#include <string.h>

#include "../onesided/util/clock.h"
#include "fail.h"

#define ROUND_SECONDS 0.02
/* One side alone is being profiled, and the work should fill the profile. */
#define LONE_ROUND_SECONDS 0.25
/* Every idle peer has a heartbeat in this time, so the median cannot leave those out. */
#define APART_ROUND_SECONDS 1.0
#define WARM_UP_SECONDS 0.3
#define MIN_ROUNDS 5

struct series {
	struct team team;
	unsigned int count;
	double *samples;
	size_t length;
};

static void sample(struct series *series)
{
	double *samples = reallocarray(series->samples, series->length + 1, sizeof(*samples));

	require(samples, "reallocarray");
	samples[series->length++] = team_round(&series->team, series->count);
	series->samples = samples;
}

/* Also sizes a round, by the fastest seen: a stall must not shorten them all. */
static void warm_up(struct series *series, double seconds)
{
	double fastest = team_round(&series->team, 1);
	double until = clock_seconds() + WARM_UP_SECONDS;

	for (int round = 0; round < MIN_ROUNDS || clock_seconds() < until; round++) {
		unsigned int count = (unsigned int)ceil(ROUND_SECONDS / fastest);

		fastest = fmin(fastest, team_round(&series->team, count));
	}
	series->count = (unsigned int)ceil(seconds / fastest);
	memset(series->team.sections, 0, sizeof(series->team.sections));
}

static int compare_samples(const void *left, const void *right)
{
	double a = *(const double *)left;
	double b = *(const double *)right;

	return (a > b) - (a < b);
}

static double quantile(const struct series *sorted, double fraction)
{
	double place = fraction * (double)(sorted->length - 1);

	return (sorted->samples[(size_t)floor(place)] + sorted->samples[(size_t)ceil(place)]) / 2;
}

static double unfairness(const struct team *team)
{
	double most = 0;
	double fewest = INFINITY;

	if (!(team->part.row->flags & CONTENDED))
		return NAN;
	for (int i = 0; i < RUNNERS; i++) {
		most = fmax(most, (double)team->sections[i]);
		fewest = fmin(fewest, (double)team->sections[i]);
	}
	return fewest ? most / fewest : INFINITY;
}

static struct timing summarise(struct series *series)
{
	struct timing timing = { .crowded = team_crowded(&series->team) };

	qsort(series->samples, series->length, sizeof(*series->samples), compare_samples);
	timing.median = quantile(series, 0.5);
	timing.spread = (quantile(series, 0.75) - quantile(series, 0.25)) / timing.median;
	timing.unfairness = unfairness(&series->team);
	return timing;
}

static double round_seconds(const struct row *row, size_t playing)
{
	if (row->flags & APART)
		return APART_ROUND_SECONDS;
	return playing == SIDES ? ROUND_SECONDS : LONE_ROUND_SECONDS;
}

static void take_turn(struct series *all, size_t playing, size_t turn)
{
	for (size_t i = 0; i < playing; i++)
		if (i != turn)
			team_rouse(&all[i].team, false);
	team_rouse(&all[turn].team, true);
	sample(&all[turn]);
}

void measure(const struct row *row, const struct settings *settings, struct timing timings[SIDES])
{
	struct series all[SIDES] = { 0 };
	size_t playing = 0;
	double until;

	for (enum side side = 0; side < SIDES; side++) {
		timings[side] = (struct timing){ .median = NAN, .spread = NAN, .unfairness = NAN };
		if (!settings->skip[side])
			team_start(&all[playing++].team, row, side, &settings->hosts);
	}
	for (size_t i = 0; i < playing; i++)
		warm_up(&all[i], round_seconds(row, playing));

	until = clock_seconds() + settings->seconds;
	for (size_t round = 0; round < MIN_ROUNDS || clock_seconds() < until; round++)
		for (size_t turn = 0; turn < playing; turn++)
			take_turn(all, playing, (round + turn) % playing);

	for (size_t i = 0; i < playing; i++) {
		timings[all[i].team.part.side] = summarise(&all[i]);
		team_stop(&all[i].team);
		free(all[i].samples);
	}
}
