/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_OURS_H
#define BENCH_OURS_H

#include "end.h"

extern const struct transport ours;
/* These two register nothing, and the second keeps 10,000 receives posted that never match. */
extern const struct transport ours_bare;
extern const struct transport ours_cluttered;
/* As ours_bare, with room for several streams. */
extern const struct transport ours_deep;
/* With ONESIDED_OPT_EAGER_BYTES at its least, and at its most. */
extern const struct transport ours_pulled;
extern const struct transport ours_eager;
/* A channel each way. The second has 10,000 more in the same set, attached and never used. */
extern const struct transport ours_channels;
extern const struct transport ours_idle_channels;
/* Among 256 peers and 100,000 keys. */
extern const struct transport ours_scaled;
/* With ONESIDED_OPT_PACK_BYTES at its most, and at its least. */
extern const struct transport ours_packed;
extern const struct transport ours_direct;
/* With a counter at each end. The second has ONESIDED_OPT_GATHER_US at zero. */
extern const struct transport ours_counted;
extern const struct transport ours_ungathered;
/* Only these are on the same-host link. */
extern const struct transport ours_local;
extern const struct transport ours_local_packed;
extern const struct transport ours_local_direct;

work_fn ours_put;
work_fn ours_get;
work_fn ours_scatter;
/* An operation for each piece, in one submission. */
work_fn ours_put_batch;
work_fn ours_get_batch;
work_fn ours_notify;
work_fn ours_add;
work_fn ours_lock;
work_fn ours_tagged;
work_fn ours_tagged_registered;
work_fn ours_exchange;
work_fn ours_put_stream;
work_fn ours_notify_stream;
work_fn ours_tagged_stream;
work_fn ours_pair;

#endif /* BENCH_OURS_H */
