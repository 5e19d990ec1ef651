// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A missing check shows when one field of one record is a little wrong and all
 * else is right. libFuzzer's own mutations of a long script seldom do that.
 */
#include <stdlib.h>

#include "script.h"

/* A step's fields are within this many bytes. The rest is data. */
#define FIELD_BYTES 56

size_t LLVMFuzzerMutate(u8 *script, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(u8 *script, size_t size, size_t room, unsigned int seed);

struct place {
	size_t start, length;
};

/* With its mark. The length is zero if there is no step. */
static struct place pick_step(const u8 *script, size_t size, unsigned int *seed)
{
	const u8 *end = script + size, *at = next_mark(script, end), *next;
	struct place picked = {};

	for (unsigned int seen = 1; at < end; at = next, seen++) {
		next = next_mark(at + STEP_MARK_SIZE, end);
		if (!(rand_r(seed) % seen))
			picked = (struct place){ at - script, next - at };
	}
	return picked;
}

static void change_field(u8 *bytes, size_t length, unsigned int *seed)
{
	static const s64 nudges[] = { 1, 1, -1, -1, 2, 8, -8, 16, PAGE_SIZE, INT_MIN, LLONG_MIN };
	size_t width = BIT(rand_r(seed) % 4), fields = min(length, FIELD_BYTES) / width;
	unsigned int how = rand_r(seed) % (ARRAY_SIZE(nudges) + 3);
	u64 value = 0;

	if (!fields)
		return;
	bytes += rand_r(seed) % fields * width;
	memcpy(&value, bytes, width);
	if (how < ARRAY_SIZE(nudges))
		value += nudges[how];
	else
		value = how - ARRAY_SIZE(nudges) - 1;
	memcpy(bytes, &value, width);
}

/* Makes room at @at, or with a negative @change removes bytes there. */
static size_t resize(u8 *script, size_t size, size_t at, long change)
{
	size_t from = change < 0 ? at - change : at;

	memmove(script + from + change, script + from, size - from);
	return size + change;
}

size_t LLVMFuzzerCustomMutator(u8 *script, size_t size, size_t room, unsigned int seed)
{
	const size_t head = STEP_MARK_SIZE + sizeof(struct step);
	struct place step = pick_step(script, size, &seed), other = pick_step(script, size, &seed);
	unsigned int how = rand_r(&seed) % 8;

	if (step.length < head || size + step.length > room || how < 2)
		return LLVMFuzzerMutate(script, size, room);
	if (how == 2)
		return resize(script, size, step.start, -step.length);
	if (how == 3) {
		size = resize(script, size, other.start, step.length);
		memmove(script + other.start,
			script + step.start + (other.start <= step.start ? step.length : 0),
			step.length);
		return size;
	}
	change_field(script + step.start + head, step.length - head, &seed);
	return size;
}
