// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Words are copied as they lie in memory, since the guests are little-endian. */
#include "blake2s.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BLOCK 64

static const uint32_t initial[8] = { 0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
				     0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19 };

/* The order in which each round takes the block's words, one digit for each. */
static const uint64_t schedule[10] = {
	0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8,
	0x905724afe1bc683d, 0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a,
	0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0,
};

static uint32_t rotate(uint32_t word, int bits)
{
	return word >> bits | word << (32 - bits);
}

static void compress(uint32_t *state, const void *bytes, size_t length, uint64_t total, bool last)
{
	uint32_t block[16] = {}, v[16];

	memcpy(block, bytes, length);
	memcpy(v, state, sizeof(initial));
	memcpy(v + 8, initial, sizeof(initial));
	v[12] ^= (uint32_t)total;
	v[13] ^= total >> 32;
	if (last)
		v[14] = ~v[14];

	/* A round mixes four columns and then four diagonals, in two halves each. */
	for (int round = 0; round < 10; round++) {
		for (int step = 0; step < 16; step++) {
			int a = step / 2 % 4, slant = step / 8, half = step % 2;
			int b = 4 + (a + slant) % 4, c = 8 + (a + 2 * slant) % 4;
			int d = 12 + (a + 3 * slant) % 4;

			v[a] += v[b] + block[schedule[round] >> (60 - 4 * step) & 15];
			v[d] = rotate(v[d] ^ v[a], half ? 8 : 16);
			v[c] += v[d];
			v[b] = rotate(v[b] ^ v[c], half ? 7 : 12);
		}
	}
	for (int i = 0; i < 8; i++)
		state[i] ^= v[i] ^ v[i + 8];
}

void blake2s(void *digest, size_t digest_size, const void *key, size_t key_size, const void *text,
	     size_t length)
{
	const uint8_t *rest = text;
	uint64_t total = 0;
	uint32_t state[8];

	memcpy(state, initial, sizeof(state));
	state[0] ^= 0x01010000 | key_size << 8 | digest_size;
	if (key_size)
		compress(state, key, key_size, total += BLOCK, !length);
	for (; length > BLOCK; rest += BLOCK, length -= BLOCK)
		compress(state, rest, BLOCK, total += BLOCK, false);
	if (length || !key_size)
		compress(state, rest, length, total + length, true);
	memcpy(digest, state, digest_size);
}
