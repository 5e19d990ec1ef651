/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * In each of two guests a director forks workers, which all connect to one
 * another and check their own work, and then does them harm.
 *
 *   director.c   paces the faults by the work done, and judges the run
 *   fault.c      starts and ends faults
 *   wiring.c     changes the link and the device
 *   leftovers.c  what the kernel holds, before and after
 *   board.c      counts, in memory that outlives a worker
 *   worker.c     one context: its dials, its events, its end
 *   session.c    one connection, and which failures it can explain
 *   job.c        one batch: each operation ends once, and then leaves its memory alone
 *   lane.c       the memory that a peer works on, and its withdrawal
 *   work.c       batches against a model of the peer's lane
 *   commons.c    batches on the memory that all of a worker's peers share
 *   talk.c       messages
 *
 * A seed fixes the order of the faults and each worker's choices, but not their timing.
 */
#ifndef CHAOS_CHAOS_H
#define CHAOS_CHAOS_H

#include <stdint.h>

/* The least that the two guests must do between them. Only successes count. */
struct chaos_plan {
	uint64_t seed;
	uint64_t faults, operations;
};

/* In both guests, after guests_meet(). */
void chaos_run(struct chaos_plan plan);
/* Puts the link and the device right, however the run ended. */
void chaos_clear_up(void);

#endif
