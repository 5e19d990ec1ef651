/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The director's hold on its guest's workers, link and device. */
#ifndef CHAOS_FAULT_H
#define CHAOS_FAULT_H

#include "board.h"

/* Gives the workers' boards. */
const struct board *workers_start(uint64_t seed);
void workers_end(void);

/* Does nothing, and returns false, while an earlier fault is in its way. */
bool fault_start(enum fault fault);
/* Ends the faults whose time is up, and replaces workers. Returns whether any fault lasts. */
bool faults_tend(void);
/* Of this guest so far. */
struct counts faults_counts(void);

#endif
