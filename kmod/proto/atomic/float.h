/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * IEEE 754 arithmetic in integers, since a module cannot portably use the FPU.
 * Values are bit patterns; @width is 32 or 64. Results round to nearest even,
 * and a NaN's payload is unspecified.
 */
#ifndef OS_PROTO_ATOMIC_FLOAT_H
#define OS_PROTO_ATOMIC_FLOAT_H

#include <linux/types.h>

__u64 os_float_add(__u64 a, __u64 b, unsigned int width);
__u64 os_float_multiply(__u64 a, __u64 b, unsigned int width);
/* A NaN loses to a number, and -0 is less than +0. */
__u64 os_float_min(__u64 a, __u64 b, unsigned int width);
__u64 os_float_max(__u64 a, __u64 b, unsigned int width);

#endif
