/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

/* Prints one line on stderr, with control characters escaped, and exits 1. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Passes on a library call's result, or dies with its last error. */
int must(int result);
/* Prints on stdout with no buffering, or dies. It escapes nothing. */
void print(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* On failure, errno says why. */
bool write_all(int fd, const void *data, size_t length);

#endif /* OUTPUT_H */
