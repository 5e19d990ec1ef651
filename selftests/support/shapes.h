/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The shapes of vectored puts and gets. */
#ifndef SUPPORT_SHAPES_H
#define SUPPORT_SHAPES_H

#include "node.h"

/* The longest run that is packed into a frame. */
#define PACKED_MAX 1024

/* The order of an operation's two shapes. */
enum {
	LOCAL,
	REMOTE,
	ENDS
};

static inline struct onesided_shape list_of(const struct onesided_piece *pieces, uint32_t count)
{
	return (struct onesided_shape){ .pieces = (uintptr_t)pieces, .count = { count } };
}

static inline struct onesided_shape column_of(uint64_t block, uint32_t count, uint64_t stride)
{
	return (struct onesided_shape){ .block = block, .count = { count }, .stride = { stride } };
}

static inline struct onesided_op shaped(struct onesided_op op,
					const struct onesided_shape shapes[ENDS])
{
	op.shapes = (uintptr_t)shapes;
	return flagged(op, ONESIDED_F_VECTOR);
}

#endif
