/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <stdbool.h>
#include <stdint.h>

#define RUNNERS 8

struct race;

/* Shared with the processes that are forked later. */
struct race *race_create(void);
void race_destroy(struct race *race);
/* Before the runners are told to start. */
void race_reset(struct race *race);
/* A runner calls this before each lap, and stops once it returns false. */
bool race_lap(struct race *race, unsigned int runner);
/* Counts laps for a fixed time, adds them to @laps, and returns the seconds for one. */
double race_time(struct race *race, uint64_t laps[RUNNERS]);

#endif /* BENCH_RACE_H */
