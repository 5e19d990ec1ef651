/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef REPEAT_H
#define REPEAT_H

#include <stdint.h>

/* The values of --count and --interval. Each gives its default for NULL, and dies on nonsense. */
uint64_t repeat_count(const char *text);
double repeat_interval(const char *text);

#endif /* REPEAT_H */
