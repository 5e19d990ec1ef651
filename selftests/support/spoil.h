/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Seeded choices, and damage to a structure. Each thread has a generator of its own. */
#ifndef SUPPORT_SPOIL_H
#define SUPPORT_SPOIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void dice_seed(uint64_t seed);
/* From 0 to @sides - 1. */
uint64_t roll(uint64_t sides);
bool one_in(unsigned int times);

/* Gives an aligned word of 1, 2, 4 or 8 bytes a value that is apt to be mishandled. */
void spoil(void *structure, size_t size);

#endif
