/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_RENDEZVOUS_H
#define BENCH_RENDEZVOUS_H

#include "end.h"

struct rendezvous;

/* Shared with the processes that are forked later. */
struct rendezvous *rendezvous_create(void);
/* Other processes open the creator's descriptor, by its path in /proc. */
int rendezvous_file(const struct rendezvous *rendezvous);
struct rendezvous *rendezvous_open(const char *path);
void rendezvous_destroy(struct rendezvous *rendezvous);
/* Both ends call this. It returns once they run at the same time, or gives up. */
void rendezvous_meet(struct rendezvous *rendezvous, enum role role);
unsigned int rendezvous_failures(const struct rendezvous *rendezvous);

#endif /* BENCH_RENDEZVOUS_H */
