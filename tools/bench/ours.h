/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_OURS_H
#define BENCH_OURS_H

#include "end.h"

extern const struct transport ours;
/* These two register nothing, and the second keeps 10,000 receives posted that never match. */
extern const struct transport ours_bare;
extern const struct transport ours_cluttered;
/* With ONESIDED_OPT_EAGER_BYTES at its least, and at its most. */
extern const struct transport ours_pulled;
extern const struct transport ours_eager;
/* A channel each way. The second has 10,000 more in the same set, attached and never used. */
extern const struct transport ours_channels;
extern const struct transport ours_idle_channels;

work_fn ours_put;
work_fn ours_get;
work_fn ours_scatter;
work_fn ours_notify;
work_fn ours_add;
work_fn ours_lock;
work_fn ours_tagged;
work_fn ours_tagged_registered;
work_fn ours_exchange;

#endif /* BENCH_OURS_H */
