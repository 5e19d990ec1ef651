/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A worker is a process with one thread and one context. */
#ifndef CHAOS_WORKER_H
#define CHAOS_WORKER_H

#include "board.h"
#include "support/node.h"

struct worker {
	int number;
	struct board *board;
	uint64_t random;
	struct onesided *ctx;
	struct onesided_ring *ring;
	struct onesided_queue *queue;
	bool closing;
};

extern struct worker self;

static inline uint64_t below(uint64_t bound)
{
	return random_below(&self.random, bound);
}

/* Every fault is over, or has ended the connection, long before this. */
static inline int64_t stall_ms(void)
{
	return 2 * (int64_t)patience_ms();
}

/* Exits with 0 once it has been ordered to close, and all its operations have ended. */
__attribute__((noreturn)) void worker_run(int number, struct board *board, uint64_t seed);

#endif
