/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_TEAM_H
#define BENCH_TEAM_H

#include <stdbool.h>
#include <sys/types.h>

#include "player.h"

struct hosts {
	/* Of this one. */
	struct in_addr address;
	/* A shell command that runs "compare --serve" on the target's host; NULL for this one. */
	const char *via;
};

/* The processes that play one side of a row. Between rounds they sleep. */
struct team {
	struct part part;
	struct race *race;
	/* They are numbered from 0, and the target comes after them. */
	unsigned int initiators;
	pid_t pids[RUNNERS + 1];
	/* If they are MPI ranks, this is the only child. */
	pid_t mpirun;
	int sockets[RUNNERS + 1];
	unsigned int rounds;
	bool roused;
	/* In a contended row, how many each initiator has had timed. */
	uint64_t sections[RUNNERS];
};

void team_start(struct team *team, const struct row *row, enum side side,
		const struct hosts *hosts);
/* Starts or stops what the side keeps going between rounds, if it has any such thing. */
void team_rouse(struct team *team, bool roused);
/*
 * Times @count operations, checks the data, and returns the seconds for one. A
 * contended row runs for a fixed time instead, and team_stop() checks its lock.
 */
double team_round(struct team *team, unsigned int count);
/* Whether the ends lacked a CPU each in enough rounds to move the median. */
bool team_crowded(const struct team *team);
void team_stop(struct team *team);

#endif /* BENCH_TEAM_H */
