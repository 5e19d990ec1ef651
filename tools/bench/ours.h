/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_OURS_H
#define BENCH_OURS_H

#include "end.h"

extern const struct transport ours;

work_fn ours_put;
work_fn ours_get;
work_fn ours_notify;
work_fn ours_add;
work_fn ours_lock;

#endif /* BENCH_OURS_H */
