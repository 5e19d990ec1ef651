// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: host
/* The module's integer floating point, against this machine's FPU. */
#include <inttypes.h>
#include <math.h>

#include "proto/atomic/float.c"
#include "support/harness.h"

#define PAIRS 1000000

/* Wider intermediates would round twice, and make the reference wrong. */
_Static_assert(__FLT_EVAL_METHOD__ == 0, "the FPU must compute in each type's own width");

enum operation {
	ADD,
	MULTIPLY,
	LESSER,
	GREATER,
	OPERATIONS
};

static const struct {
	const char *name;
	__u64 (*compute)(__u64 a, __u64 b, unsigned int width);
} operations[OPERATIONS] = {
	[ADD] = { "add", os_float_add },
	[MULTIPLY] = { "multiply", os_float_multiply },
	[LESSER] = { "min", os_float_min },
	[GREATER] = { "max", os_float_max },
};

/* Stated afresh, so that a wrong constant in the module cannot hide here. */
struct format {
	unsigned int width;
	int fraction_bits;
	int bias;
};

union binary32 {
	uint32_t bits;
	float value;
};

union binary64 {
	uint64_t bits;
	double value;
};

static double value_of(const struct format *f, uint64_t bits)
{
	if (f->width == 32)
		return (union binary32){ .bits = bits }.value;
	return (union binary64){ .bits = bits }.value;
}

/* Not fmin and fmax, which may pick either zero, and treat signalling NaNs apart. */
static uint64_t fpu_choose(const struct format *f, bool lesser, uint64_t a, uint64_t b)
{
	double x = value_of(f, a), y = value_of(f, b);

	if (isnan(x) || isnan(y))
		return isnan(x) ? b : a;
	return (x == y ? !!signbit(x) : x < y) == lesser ? a : b;
}

static uint64_t fpu(const struct format *f, enum operation operation, uint64_t a, uint64_t b)
{
	union binary64 x = { a }, y = { b };

	if (operation == LESSER || operation == GREATER)
		return fpu_choose(f, operation == LESSER, a, b);
	if (f->width == 32) {
		union binary32 p = { a }, q = { b };

		p.value = operation == ADD ? p.value + q.value : p.value * q.value;
		return p.bits;
	}
	x.value = operation == ADD ? x.value + y.value : x.value * y.value;
	return x.bits;
}

static bool agrees(const struct format *f, uint64_t a, uint64_t b)
{
	for (enum operation i = 0; i < OPERATIONS; i++) {
		uint64_t got = operations[i].compute(a, b, f->width);
		uint64_t wanted = fpu(f, i, a, b);
		bool fits = !(got >> (f->width - 1) >> 1);

		if (got == wanted ||
		    (fits && isnan(value_of(f, got)) && isnan(value_of(f, wanted))))
			continue;
		printf("# %s(%#" PRIx64 ", %#" PRIx64 ") gave %#" PRIx64 ", not %#" PRIx64 "\n",
		       operations[i].name, a, b, got, wanted);
		return false;
	}
	return true;
}

/* SplitMix64. Each test is a process of its own, and so starts from the seed. */
static uint64_t draw_bits(unsigned int count)
{
	static uint64_t state = 754;
	uint64_t x = state += 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return count ? (x ^ x >> 31) >> (64 - count) : 0;
}

static int draw_between(int low, int high)
{
	return low + (int)(draw_bits(32) % (high - low + 1));
}

/* Uniform bits almost never tie or carry far; runs of zeros and ones do. */
static uint64_t draw_fraction(const struct format *f)
{
	int kept = draw_between(0, f->fraction_bits);
	uint64_t ones = (1ULL << f->fraction_bits) - 1;
	uint64_t run = draw_bits(1) ? ones : 0;

	switch (draw_bits(2)) {
	case 0:
		return run ^ draw_bits(kept);
	case 1:
		return run ^ draw_bits(kept) << (f->fraction_bits - kept);
	case 2:
		return run ^ draw_bits(kept) << (f->fraction_bits - kept) ^ 1;
	default:
		return draw_bits(f->fraction_bits);
	}
}

/* A finite number of either sign, with the nearest biased exponent there is. */
static uint64_t draw_number(const struct format *f, int exponent)
{
	uint64_t field = exponent < 0 ? 0 : exponent > 2 * f->bias ? 2 * f->bias : exponent;

	return draw_bits(1) << (f->width - 1) | field << f->fraction_bits | draw_fraction(f);
}

FIXTURE(ieee){};

FIXTURE_VARIANT(ieee)
{
	struct format format;
};

FIXTURE_VARIANT_ADD(ieee, binary32){ { 32, 23, 127 } };
FIXTURE_VARIANT_ADD(ieee, binary64){ { 64, 52, 1023 } };

FIXTURE_SETUP(ieee)
{
}

FIXTURE_TEARDOWN(ieee)
{
}

/* Zeros, infinities, both kinds of NaN and the ends of each range, in all pairs. */
TEST_F(ieee, landmarks)
{
	const struct format *f = &variant->format;
	const uint64_t unit = 1ULL << f->fraction_bits;
	const int top = 2 * f->bias + 1;
	const int exponents[] = { 0, 1, 2, f->bias - 1, f->bias, f->bias + 1, top - 1, top };
	const uint64_t fractions[] = { 0, 1, 2, 3, unit / 2, unit / 2 + 1, unit - 2, unit - 1 };
	uint64_t values[2 * ARRAY_SIZE(exponents) * ARRAY_SIZE(fractions)];
	size_t count = 0;

	for (uint64_t sign = 0; sign < 2; sign++)
		for (size_t i = 0; i < ARRAY_SIZE(exponents); i++)
			for (size_t j = 0; j < ARRAY_SIZE(fractions); j++)
				values[count++] =
					sign << (f->width - 1) | exponents[i] * unit | fractions[j];
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < count; j++)
			ASSERT_TRUE(agrees(f, values[i], values[j]));
		for (int j = 0; j < PAIRS / count; j++)
			ASSERT_TRUE(agrees(f, draw_bits(f->width), values[i]));
	}
}

TEST_F(ieee, random_bits)
{
	const struct format *f = &variant->format;

	for (int i = 0; i < PAIRS; i++) {
		uint64_t a = draw_bits(f->width);

		ASSERT_TRUE(agrees(f, a, draw_bits(f->width)));
	}
}

TEST_F(ieee, near_cancellation)
{
	const struct format *f = &variant->format;
	const uint64_t sign = 1ULL << (f->width - 1);

	for (int i = 0; i < PAIRS; i++) {
		uint64_t a = draw_number(f, draw_between(0, 2 * f->bias));
		uint64_t b = (a ^ sign) + draw_bits(draw_between(0, f->fraction_bits));

		ASSERT_TRUE(agrees(f, a, b & (sign | (sign - 1))));
	}
}

/* Every alignment of the addends, from level to further apart than a word. */
TEST_F(ieee, ties_and_carries)
{
	const struct format *f = &variant->format;

	for (int i = 0; i < PAIRS; i++) {
		uint64_t a = draw_number(f, f->bias);

		ASSERT_TRUE(agrees(f, a, draw_number(f, f->bias + draw_between(-66, 66))));
	}
}

/* Pairs whose sum, and pairs whose product, has an exponent from @low to @high. */
static bool agrees_between(const struct format *f, int low, int high)
{
	for (int i = 0; i < PAIRS; i++) {
		int exponent = draw_between(0, 2 * f->bias);
		uint64_t addend = draw_number(f, draw_between(low, high));
		uint64_t factor = draw_number(f, exponent);

		if (!agrees(f, addend, draw_number(f, draw_between(low, high))) ||
		    !agrees(f, factor,
			    draw_number(f, draw_between(low, high) + f->bias - exponent)))
			return false;
	}
	return true;
}

TEST_F(ieee, subnormals)
{
	const struct format *f = &variant->format;

	ASSERT_TRUE(agrees_between(f, -f->fraction_bits - 3, 3));
	ASSERT_TRUE(agrees_between(f, -1, 2));
}

TEST_F(ieee, overflow)
{
	const struct format *f = &variant->format;

	ASSERT_TRUE(agrees_between(f, 2 * f->bias - 2, 2 * f->bias + 1));
	ASSERT_TRUE(agrees_between(f, 2 * f->bias - f->fraction_bits - 2, 2 * f->bias));
}

TEST_HARNESS_MAIN
