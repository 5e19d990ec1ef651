// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "spoil.h"

#include <string.h>

#include "bytes.h"
#include "check.h"

static __thread uint64_t dice;

void dice_seed(uint64_t seed)
{
	dice = seed;
}

uint64_t roll(uint64_t sides)
{
	return random_below(&dice, sides);
}

bool one_in(unsigned int times)
{
	return !roll(times);
}

static uint64_t awkward(uint64_t old, unsigned int bits)
{
	uint64_t bit = 1ULL << roll(bits);

	switch (roll(8)) {
	case 0:
		return 0;
	case 1:
		return roll(20);
	case 2:
		return -roll(PAGE + 2);
	case 3:
		return old + roll(17) - 8;
	case 4:
		return bit + roll(3) - 1;
	case 5:
		return random_next(&dice);
	default:
		return old ^ bit;
	}
}

void spoil(void *structure, size_t size)
{
	static const size_t widths[] = { 1, 2, 4, 4, 4, 8, 8, 8 };
	size_t width = widths[roll(8)];
	uint64_t value = 0;
	uint8_t *word;

	if (width > size)
		width = size;
	word = (uint8_t *)structure + roll(size / width) * width;
	memcpy(&value, word, width);
	value = awkward(value, 8 * width);
	memcpy(word, &value, width);
}
