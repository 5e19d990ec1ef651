/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One checked operation of each kind between two nodes, made to bear faults. */
#ifndef SUPPORT_TRIALS_H
#define SUPPORT_TRIALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "injection.h"

extern const size_t trial_count;

struct trial_tally {
	unsigned long succeeded, refused, failed, links_lost;
};

void trials_open(void);
/*
 * Runs trial @index on a fresh queue and key, with @start and @stop around it.
 * It may fail for want of memory or lose its link, but only as the contract says.
 */
void trial_run(size_t index, void (*start)(void), void (*stop)(void));
/* Checks that both contexts still work, and prints the tally. */
struct trial_tally trials_close(void);

/* A whole test: trials in a seeded order, and new connections, during @storm. */
void trials_in_storm(struct storm storm, uint64_t seed, unsigned int rounds);

#endif
