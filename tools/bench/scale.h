/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_SCALE_H
#define BENCH_SCALE_H

#include "session.h"

/* Both ends call each of these, with the session in which the other is @peer. */
void scale_open(const struct session *session, const struct end *end, uint32_t peer);
/* Connects the idle peers. */
void scale_rouse(const struct session *session, const struct end *end);
/* Returns once both ends of each are down. */
void scale_rest(const struct session *session, const struct end *end);

#endif /* BENCH_SCALE_H */
