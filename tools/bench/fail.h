/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_FAIL_H
#define BENCH_FAIL_H

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>

/* A figure from a run in which anything failed is worthless, so none goes on. */
#define fail(...) errx(EXIT_FAILURE, __VA_ARGS__)

/* For calls that leave the cause in errno. */
static inline void require(bool succeeded, const char *what)
{
	if (!succeeded)
		err(EXIT_FAILURE, "%s", what);
}

#endif /* BENCH_FAIL_H */
