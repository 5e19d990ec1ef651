/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_FABRIC_H
#define BENCH_FABRIC_H

#include "end.h"

extern const struct transport fabric;

/* Sends the outbox and receives into the inbox. Both ends may do so at once. */
work_fn fabric_exchange;
/* The same at the initiator, while the target only answers. */
work_fn fabric_tagged;

#endif /* BENCH_FABRIC_H */
