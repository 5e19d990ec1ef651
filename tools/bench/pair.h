/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_PAIR_H
#define BENCH_PAIR_H

#include <stdbool.h>
#include <sys/types.h>

#include "rendezvous.h"
#include "rows.h"

/* The two processes that play one side of a row. Between rounds they sleep. */
struct pair {
	const struct row *row;
	enum side side;
	pid_t pids[ROLES];
	int sockets[ROLES];
	struct rendezvous *rendezvous;
	unsigned int rounds;
};

void pair_start(struct pair *pair, const struct row *row, enum side side, struct in_addr address);
/* Times @count operations, checks the data, and returns the seconds for one. */
double pair_round(struct pair *pair, unsigned int count);
/* Whether the ends lacked a CPU each in enough rounds to move the median. */
bool pair_crowded(const struct pair *pair);
void pair_stop(struct pair *pair);

#endif /* BENCH_PAIR_H */
