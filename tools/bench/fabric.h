/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_FABRIC_H
#define BENCH_FABRIC_H

#include "end.h"

extern const struct transport fabric;

/* Both ends at once send a slot of the outbox, and receive one of the inbox. */
work_fn fabric_exchange;
/* The initiator sends its whole outbox, and the target answers with its own. */
work_fn fabric_tagged;
/* The initiator injects its outbox as a stream, and the target answers with no data. */
work_fn fabric_tagged_stream;

#endif /* BENCH_FABRIC_H */
