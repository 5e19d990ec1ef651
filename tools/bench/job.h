/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include <sys/types.h>

#include "player.h"

/* Their ends are the two ranks of an MPI job, which run mpi/rank.c. */
extern const struct transport job_ours;
extern const struct transport job_rxm;
/* On the same-host link, and on Open MPI's own shared memory. */
extern const struct transport job_local;
extern const struct transport job_shared;

/* Returns mpirun's process, once @sockets lead to ranks that are in player_run(). */
pid_t job_start(const struct part *part, int sockets[ROLES]);

#endif /* BENCH_JOB_H */
