// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/nospec.h>

#include "proto/atomic/element.h"
#include "proto/atomic/float.h"

#define TYPES	(ONESIDED_DOUBLE + 1)

static const struct {
	u8 size;
	bool is_signed, is_float;
} types[TYPES] = {
	[ONESIDED_U8] = { 1 },
	[ONESIDED_S8] = { 1, .is_signed = true },
	[ONESIDED_U16] = { 2 },
	[ONESIDED_S16] = { 2, .is_signed = true },
	[ONESIDED_U32] = { 4 },
	[ONESIDED_S32] = { 4, .is_signed = true },
	[ONESIDED_U64] = { 8 },
	[ONESIDED_S64] = { 8, .is_signed = true },
	[ONESIDED_FLOAT] = { 4, .is_float = true },
	[ONESIDED_DOUBLE] = { 8, .is_float = true },
};

unsigned int os_element_size(unsigned int atomic, unsigned int type)
{
	if (type >= TYPES || !atomic || atomic > ONESIDED_COMPARE_SWAP)
		return 0;
	type = array_index_nospec(type, TYPES);
	if (types[type].is_float && atomic >= ONESIDED_AND && atomic <= ONESIDED_XOR)
		return 0;
	return types[type].size;
}

static u64 exchange(void *address, unsigned int size, u64 old, u64 new)
{
	switch (size) {
	case 1:
		return cmpxchg((u8 *)address, old, new);
	case 2:
		return cmpxchg((u16 *)address, old, new);
	case 4:
		return cmpxchg((u32 *)address, old, new);
	default:
		return cmpxchg64((u64 *)address, old, new);
	}
}

static u64 extreme(enum onesided_type type, bool least, u64 a, u64 b)
{
	unsigned int width = types[type].size * BITS_PER_BYTE;
	bool less;

	if (types[type].is_float)
		return least ? os_float_min(a, b, width) :
			       os_float_max(a, b, width);
	less = types[type].is_signed ?
	       sign_extend64(a, width - 1) < sign_extend64(b, width - 1) : a < b;
	return less == least ? a : b;
}

/* Bits above the element may be left set. */
static u64 combine(enum onesided_atomic atomic, enum onesided_type type, u64 old, u64 operand)
{
	unsigned int width = types[type].size * BITS_PER_BYTE;
	bool is_float = types[type].is_float;

	switch (atomic) {
	case ONESIDED_ADD:
		return is_float ? os_float_add(old, operand, width) : old + operand;
	case ONESIDED_PRODUCT:
		return is_float ? os_float_multiply(old, operand, width) :
				  old * operand;
	default:
		return extreme(type, atomic == ONESIDED_MIN, old, operand);
	}
}

static u64 swap_element(void *address, unsigned int size, u64 value)
{
	switch (size) {
	case 1:
		return xchg((u8 *)address, value);
	case 2:
		return xchg((u16 *)address, value);
	case 4:
		return xchg((u32 *)address, value);
	default:
		return atomic64_xchg((atomic64_t *)address, value);
	}
}

static u64 fetch_64(atomic64_t *word, enum onesided_atomic atomic, u64 operand)
{
	switch (atomic) {
	case ONESIDED_AND:
		return atomic64_fetch_and(operand, word);
	case ONESIDED_OR:
		return atomic64_fetch_or(operand, word);
	case ONESIDED_XOR:
		return atomic64_fetch_xor(operand, word);
	default:
		return atomic64_fetch_add(operand, word);
	}
}

/* An 8- or 16-bit element goes through its 32-bit word, with an operand that keeps the rest. */
static u32 fetch_32(void *address, unsigned int size, enum onesided_atomic atomic, u32 operand)
{
	const unsigned int skew = (uintptr_t)address % sizeof(u32);
	const unsigned int shift = BITS_PER_BYTE *
		(IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? sizeof(u32) - size - skew : skew);
	const u32 field = GENMASK(size * BITS_PER_BYTE - 1, 0) << shift;
	atomic_t *word = address - skew;

	operand <<= shift;
	switch (atomic) {
	case ONESIDED_AND:
		return (atomic_fetch_and(operand | ~field, word) & field) >> shift;
	case ONESIDED_OR:
		return (atomic_fetch_or(operand, word) & field) >> shift;
	case ONESIDED_XOR:
		return (atomic_fetch_xor(operand, word) & field) >> shift;
	default:
		return atomic_fetch_add(operand, word);
	}
}

/* The kernel has no 8- or 16-bit atomic add, and a 32-bit one would carry into a neighbour. */
static bool has_fetch(enum onesided_atomic atomic, enum onesided_type type)
{
	if (atomic == ONESIDED_ADD)
		return !types[type].is_float && types[type].size >= sizeof(u32);
	return atomic >= ONESIDED_AND && atomic <= ONESIDED_XOR;
}

/* A cmpxchg() that fails implies no barrier, so both are explicit. */
static u64 compare_swap(void *address, unsigned int size, u64 compare, u64 value)
{
	/* Orders the records before this one, as every other atomic does. */
	smp_mb();
	value = exchange(address, size, compare, value);
	/* And those after it. */
	smp_mb();
	return value;
}

/*
 * Every atomic is fully ordered. Only those that need the compare-and-exchange loop
 * can lose a race. The loop stores even an unchanged value, which keeps that ordering.
 */
u64 os_element_apply(void *address, enum onesided_atomic atomic,
		     enum onesided_type type, u64 operand, u64 compare,
		     unsigned int *retries)
{
	unsigned int size = types[type].size;
	u64 old, seen;

	if (has_fetch(atomic, type))
		return size == sizeof(u64) ? fetch_64(address, atomic, operand) :
					     fetch_32(address, size, atomic, operand);
	if (atomic == ONESIDED_SWAP)
		return swap_element(address, size, operand);
	if (atomic == ONESIDED_LOAD)
		return compare_swap(address, size, 0, 0);
	if (atomic == ONESIDED_COMPARE_SWAP)
		return compare_swap(address, size, compare, operand);

	seen = os_element_load(address, size);
	do {
		old = seen;
		seen = exchange(address, size, old, combine(atomic, type, old, operand));
	} while (seen != old && --*retries);
	return old;
}
