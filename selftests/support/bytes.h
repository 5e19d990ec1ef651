/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A seeded generator, and memory with known contents. */
#ifndef SUPPORT_BYTES_H
#define SUPPORT_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* $ONESIDED_TEST_SEED, or a fresh seed. Prints it, so a run can be repeated. */
uint64_t random_seed(void);
uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t bound);

/* Zeroed and page-aligned. Shared memory stays shared across fork. */
void *map_private(size_t size);
void *map_shared(size_t size);
/* The same @period bytes over and over, so that the guest needs room for one copy. */
void *map_repeating(size_t size, size_t period);

void fill(void *memory, size_t length, uint64_t seed);
bool is_filled(const void *memory, size_t length, uint64_t seed);
bool is_all(const void *memory, size_t length, uint8_t value);

#endif
