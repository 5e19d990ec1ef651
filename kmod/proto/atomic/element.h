/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One element of an atomic operation, applied with the CPU's own atomics. */
#ifndef OS_PROTO_ATOMIC_ELEMENT_H
#define OS_PROTO_ATOMIC_ELEMENT_H

#include <linux/compiler.h>
#include <linux/onesided.h>

/* The element's size, or 0 if there is no such operation on such a type. */
unsigned int os_element_size(unsigned int atomic, unsigned int type);

/* An element is in the low bits of its u64. Addresses must be aligned to the element's size. */
static inline u64 os_element_load(const void *address, unsigned int size)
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

static inline void os_element_store(void *address, unsigned int size, u64 value)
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

/*
 * Returns the old value. Each failed compare-and-exchange decrements *@retries. If
 * that reaches zero, the element has not been changed.
 */
u64 os_element_apply(void *address, enum onesided_atomic atomic,
		     enum onesided_type type, u64 operand, u64 compare,
		     unsigned int *retries);

#endif
