/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stdbool.h>

#include "team.h"

struct settings {
	struct hosts hosts;
	/* For the timed rounds of one row. */
	double seconds;
	bool skip[SIDES];
};

/* Over one side's rounds. The numbers are NAN for a side that was skipped. */
struct timing {
	/* The seconds for one operation. */
	double median;
	/* The interquartile range, as a fraction of the median. */
	double spread;
	/* In a contended row, the most sections of one process over the fewest. */
	double unfairness;
	/* The machine was too busy for the figures to mean anything. */
	bool crowded;
};

void measure(const struct row *row, const struct settings *settings, struct timing timings[SIDES]);

#endif /* BENCH_MEASURE_H */
