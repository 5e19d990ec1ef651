/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_VERBS_H
#define BENCH_VERBS_H

#include "end.h"

extern const struct transport verbs;
/* Its send queue holds a write for every piece. */
extern const struct transport verbs_deep;

work_fn verbs_write;
work_fn verbs_read;
work_fn verbs_scatter;
work_fn verbs_gather;
work_fn verbs_notify;
work_fn verbs_add;
work_fn verbs_lock;
work_fn verbs_write_stream;
work_fn verbs_notify_stream;

#endif /* BENCH_VERBS_H */
