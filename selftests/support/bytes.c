// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "bytes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

uint64_t random_seed(void)
{
	const char *text = getenv("ONESIDED_TEST_SEED");
	uint64_t seed = text ? strtoull(text, NULL, 0) : (uint64_t)time(NULL) * 1000 + now_ms();

	fprintf(stderr, "# ONESIDED_TEST_SEED=%ju\n", (uintmax_t)seed);
	return seed;
}

/* SplitMix64: any seed is good, neighbouring ones too. */
uint64_t random_next(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
	return random_next(state) % bound;
}

static void *map(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

void *map_private(size_t size)
{
	return map(size, MAP_PRIVATE);
}

void *map_shared(size_t size)
{
	return map(size, MAP_SHARED);
}

void *map_repeating(size_t size, size_t period)
{
	int fd = memfd_create("period", 0);
	uint8_t *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	CHECK(!ftruncate(fd, (off_t)period));
	for (size_t at = 0; at < size; at += period)
		CHECK(mmap(memory + at, period, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
			   0) != MAP_FAILED);
	close(fd);
	return memory;
}

void fill(void *memory, size_t length, uint64_t seed)
{
	uint8_t *next = memory;
	uint64_t word = random_next(&seed);

	for (; length >= sizeof(word); length -= sizeof(word)) {
		memcpy(next, &word, sizeof(word));
		next += sizeof(word);
		word = random_next(&seed);
	}
	memcpy(next, &word, length);
}

bool is_filled(const void *memory, size_t length, uint64_t seed)
{
	void *expected = malloc(length);
	bool same;

	CHECK(expected);
	fill(expected, length, seed);
	same = !memcmp(memory, expected, length);
	free(expected);
	return same;
}

bool is_all(const void *memory, size_t length, uint8_t value)
{
	const uint8_t *bytes = memory;

	return !length || (bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1));
}
