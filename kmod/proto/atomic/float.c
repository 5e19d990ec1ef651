// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The selftests also compile this file in user space, to compare with an FPU. */
#include "proto/atomic/float.h"

struct os_float_format {
	unsigned int fraction_bits;
	int bias;
	__u64 sign;
	__u64 infinity;
};

/* The magnitude significand * 2^(exponent - bias - 63). */
struct os_float_parts {
	__u64 significand;
	int exponent;
};

static const struct os_float_format *os_float_format(unsigned int width)
{
	static const struct os_float_format binary32 = {
		.fraction_bits = 23,
		.bias = 127,
		.sign = 0x80000000ULL,
		.infinity = 0x7f800000ULL,
	};
	static const struct os_float_format binary64 = {
		.fraction_bits = 52,
		.bias = 1023,
		.sign = 0x8000000000000000ULL,
		.infinity = 0x7ff0000000000000ULL,
	};

	return width == 32 ? &binary32 : &binary64;
}

static __u64 os_float_magnitude(const struct os_float_format *f, __u64 x)
{
	return x & (f->sign - 1);
}

static __u64 os_float_nan(const struct os_float_format *f)
{
	return f->infinity | 1ULL << (f->fraction_bits - 1);
}

/* Bit 0 is the sticky bit: it is set if any 1 was shifted out, which is all rounding needs. */
static __u64 os_float_shift_right(__u64 x, unsigned int count)
{
	if (count > 63)
		return x != 0;
	return x >> count | (x >> count << count != x);
}

/* Takes a finite magnitude, and leaves bit 63 clear for a sum's carry. */
static struct os_float_parts os_float_unpack(const struct os_float_format *f, __u64 magnitude)
{
	__u64 hidden = 1ULL << f->fraction_bits;
	struct os_float_parts x = {
		.significand = magnitude & (hidden - 1),
		.exponent = (int)(magnitude >> f->fraction_bits),
	};

	if (x.exponent)
		x.significand |= hidden;
	else
		x.exponent = 1;
	x.significand <<= 62 - f->fraction_bits;
	x.exponent++;
	return x;
}

/* Moves the leading one, which must exist, to bit 63. */
static struct os_float_parts os_float_normalize(struct os_float_parts x)
{
	int step;

	for (step = 32; step; step >>= 1) {
		if (!(x.significand >> (64 - step))) {
			x.significand <<= step;
			x.exponent -= step;
		}
	}
	return x;
}

static __u64 os_float_round(const struct os_float_format *f, struct os_float_parts x)
{
	const __u64 half = 1ULL << 63;
	__u64 magnitude, rest;

	x = os_float_normalize(x);
	if (x.exponent > 2 * f->bias)
		return f->infinity;
	if (x.exponent < 1) {
		x.significand = os_float_shift_right(x.significand, 1 - x.exponent);
		x.exponent = 1;
	}

	/*
	 * The leading one, which a subnormal lacks, completes the exponent. A
	 * carry from rounding runs on into it too, as far as infinity.
	 */
	magnitude = (__u64)(x.exponent - 1) << f->fraction_bits;
	magnitude += x.significand >> (63 - f->fraction_bits);
	rest = x.significand << (f->fraction_bits + 1);
	if (rest > half || (rest == half && (magnitude & 1)))
		magnitude++;
	return magnitude;
}

__u64 os_float_add(__u64 a, __u64 b, unsigned int width)
{
	const struct os_float_format *f = os_float_format(width);
	__u64 larger = os_float_magnitude(f, a) < os_float_magnitude(f, b) ? b : a;
	__u64 high = os_float_magnitude(f, larger);
	__u64 low = os_float_magnitude(f, a ^ b ^ larger);
	__u64 opposed = (a ^ b) & f->sign;
	struct os_float_parts x, y;
	__u64 addend;

	if (high > f->infinity || (low == f->infinity && opposed))
		return os_float_nan(f);
	if (high == low && opposed)
		return 0;
	if (high == f->infinity || !low)
		return larger;

	x = os_float_unpack(f, high);
	y = os_float_unpack(f, low);
	addend = os_float_shift_right(y.significand, x.exponent - y.exponent);
	if (opposed)
		x.significand -= addend;
	else
		x.significand += addend;
	return (larger & f->sign) | os_float_round(f, x);
}

/* The upper half of the product, with bit 0 set if the lower is not zero. */
static __u64 os_float_multiply_high(__u64 a, __u64 b)
{
	__u64 a0 = (__u32)a, a1 = a >> 32;
	__u64 b0 = (__u32)b, b1 = b >> 32;
	__u64 first = a1 * b0 + (a0 * b0 >> 32);
	__u64 second = a0 * b1 + (__u32)first;

	return (a1 * b1 + (first >> 32) + (second >> 32)) | (a * b != 0);
}

__u64 os_float_multiply(__u64 a, __u64 b, unsigned int width)
{
	const struct os_float_format *f = os_float_format(width);
	__u64 sign = (a ^ b) & f->sign;
	struct os_float_parts x, y;

	a = os_float_magnitude(f, a);
	b = os_float_magnitude(f, b);
	if (a > f->infinity || b > f->infinity)
		return os_float_nan(f);
	if (a == f->infinity || b == f->infinity)
		return a && b ? sign | f->infinity : os_float_nan(f);
	if (!a || !b)
		return sign;

	x = os_float_normalize(os_float_unpack(f, a));
	y = os_float_normalize(os_float_unpack(f, b));
	x.significand = os_float_multiply_high(x.significand, y.significand);
	x.exponent += y.exponent - f->bias + 1;
	return sign | os_float_round(f, x);
}

/* An unsigned number that sorts as @x does, with -0 just below +0. */
static __u64 os_float_rank(const struct os_float_format *f, __u64 x)
{
	__u64 magnitude = os_float_magnitude(f, x);

	return x & f->sign ? f->sign - 1 - magnitude : f->sign + magnitude;
}

/* Returns @a or @b: the one that is a number, and @choice if both are. */
static __u64 os_float_prefer_number(const struct os_float_format *f, __u64 a, __u64 b, __u64 choice)
{
	if (os_float_magnitude(f, a) > f->infinity)
		return b;
	if (os_float_magnitude(f, b) > f->infinity)
		return a;
	return choice;
}

__u64 os_float_min(__u64 a, __u64 b, unsigned int width)
{
	const struct os_float_format *f = os_float_format(width);

	return os_float_prefer_number(f, a, b, os_float_rank(f, b) < os_float_rank(f, a) ? b : a);
}

__u64 os_float_max(__u64 a, __u64 b, unsigned int width)
{
	const struct os_float_format *f = os_float_format(width);

	return os_float_prefer_number(f, a, b, os_float_rank(f, b) > os_float_rank(f, a) ? b : a);
}
