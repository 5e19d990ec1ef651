/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_REMOTE_H
#define BENCH_REMOTE_H

#include "player.h"

/* As player_run() for a target, but @end is played by what the shell command @via reaches. */
void remote_run(const char *via, const struct part *part, const struct end *end, int parent);
/* The other half of that, on standard input and output. */
void remote_serve(struct in_addr address);

#endif /* BENCH_REMOTE_H */
