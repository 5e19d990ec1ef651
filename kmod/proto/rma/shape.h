/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A shape says where a vector's bytes lie at one end: as a list of pieces, or by strides. */
#ifndef OS_PROTO_RMA_SHAPE_H
#define OS_PROTO_RMA_SHAPE_H

#include <linux/onesided.h>

#define OS_DIMENSIONS	3

/* A position in a shape. A cursor may be copied, and wraps round at the shape's end. */
struct os_cursor {
	u64 at, left;		/* the rest of the present run, which is never empty */
	const struct onesided_piece *pieces;
	u32 index[OS_DIMENSIONS], count[OS_DIMENSIONS];
	u64 block, stride[OS_DIMENSIONS];
};

/* How many pieces the shape lists (0 if strided), or a negative errno if it is malformed. */
long os_shape_check(const struct onesided_shape *shape);
/*
 * Copies a checked shape's list to @pieces, and sets @cursor to its start.
 * @extent is where its farthest byte ends, or U64_MAX if that overflows.
 */
int os_shape_load(const struct onesided_shape *shape, u64 length,
		  struct onesided_piece *pieces, struct os_cursor *cursor, u64 *extent);
void os_cursor_next_run(struct os_cursor *cursor);

/* @bytes must not exceed what is left of the present run. */
static inline void os_cursor_advance(struct os_cursor *cursor, u64 bytes)
{
	cursor->at += bytes;
	cursor->left -= bytes;
	if (!cursor->left)
		os_cursor_next_run(cursor);
}

#endif
