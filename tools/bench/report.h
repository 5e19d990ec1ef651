/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measure.h"

void report_header(void);
void report_row(const struct row *row, const struct timing timings[SIDES]);

#endif /* BENCH_REPORT_H */
