// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/nospec.h>

#include "op/element.h"
#include "op/float.h"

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
	if (types[type].is_float && atomic >= ONESIDED_AND &&
	    atomic <= ONESIDED_XOR)
		return 0;
	return types[type].size;
}

u64 os_element_load(const void *address, unsigned int size)
{
	switch (size) {
	case 1:
		return READ_ONCE(*(const u8 *)address);
	case 2:
		return READ_ONCE(*(const u16 *)address);
	case 4:
		return READ_ONCE(*(const u32 *)address);
	default:
		return READ_ONCE(*(const u64 *)address);
	}
}

void os_element_store(void *address, unsigned int size, u64 value)
{
	switch (size) {
	case 1:
		*(u8 *)address = value;
		break;
	case 2:
		*(u16 *)address = value;
		break;
	case 4:
		*(u32 *)address = value;
		break;
	default:
		*(u64 *)address = value;
	}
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
static u64 combine(enum onesided_atomic atomic, enum onesided_type type, u64 old,
		   u64 operand, u64 compare)
{
	unsigned int width = types[type].size * BITS_PER_BYTE;
	bool is_float = types[type].is_float;

	switch (atomic) {
	case ONESIDED_ADD:
		return is_float ? os_float_add(old, operand, width) : old + operand;
	case ONESIDED_AND:
		return old & operand;
	case ONESIDED_OR:
		return old | operand;
	case ONESIDED_XOR:
		return old ^ operand;
	case ONESIDED_MIN:
	case ONESIDED_MAX:
		return extreme(type, atomic == ONESIDED_MIN, old, operand);
	case ONESIDED_PRODUCT:
		return is_float ? os_float_multiply(old, operand, width) :
				  old * operand;
	case ONESIDED_SWAP:
		return operand;
	case ONESIDED_COMPARE_SWAP:
		return old == compare ? operand : old;
	default:
		return old;
	}
}

/* Even a value that stays is exchanged, so that every atomic is fully ordered. */
u64 os_element_apply(void *address, enum onesided_atomic atomic,
		     enum onesided_type type, u64 operand, u64 compare,
		     unsigned int *retries)
{
	unsigned int size = types[type].size;
	u64 old, seen = os_element_load(address, size);

	do {
		old = seen;
		seen = exchange(address, size, old,
				combine(atomic, type, old, operand, compare));
	} while (seen != old && --*retries);
	return old;
}
