/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_COPY_H
#define BENCH_COPY_H

#include "end.h"

extern const struct transport copy;

work_fn copy_write;

#endif /* BENCH_COPY_H */
