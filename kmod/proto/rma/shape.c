// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/kernel.h>
#include <linux/uaccess.h>

#include "proto/rma/shape.h"

static bool has_strides(const struct onesided_shape *shape)
{
	return shape->count[1] || shape->count[2] || shape->block ||
	       memchr_inv(shape->stride, 0, sizeof(shape->stride));
}

long os_shape_check(const struct onesided_shape *shape)
{
	if (shape->reserved)
		return -EOPNOTSUPP;
	if (!shape->pieces)
		return 0;
	if (has_strides(shape))
		return -EINVAL;
	return shape->count[0] > ONESIDED_PIECES_MAX ? -EMSGSIZE : (long)shape->count[0];
}

static u64 sum_or_max(u64 a, u64 b)
{
	return a + b < a ? U64_MAX : a + b;
}

/* Empty pieces are dropped, and neighbours joined so that more can go direct. */
static int load_list(const struct onesided_shape *shape, u64 length,
		     struct onesided_piece *pieces, struct os_cursor *cursor, u64 *extent)
{
	u32 i, kept = 0;

	if (copy_from_user(pieces, u64_to_user_ptr(shape->pieces),
			   array_size(shape->count[0], sizeof(*pieces))))
		return -EFAULT;
	for (i = 0; i < shape->count[0]; i++) {
		const struct onesided_piece piece = pieces[i];

		if (!piece.length)
			continue;
		if (check_sub_overflow(length, piece.length, &length))
			return -EINVAL;
		*extent = max(*extent, sum_or_max(piece.offset, piece.length));
		if (kept && pieces[kept - 1].offset + pieces[kept - 1].length == piece.offset)
			pieces[kept - 1].length += piece.length;
		else
			pieces[kept++] = piece;
	}
	if (kept) {
		cursor->pieces = pieces;
		cursor->count[0] = kept;
		cursor->at = pieces->offset;
		cursor->left = pieces->length;
	}
	return length ? -EINVAL : 0;
}

static int load_strides(const struct onesided_shape *shape, u64 length,
			struct os_cursor *cursor, u64 *extent)
{
	u64 total = shape->block, reach;
	unsigned int i;

	cursor->block = shape->block;
	*extent = shape->block;
	for (i = 0; i < OS_DIMENSIONS; i++) {
		u32 count = shape->count[i] ?: 1;
		/* Whether the inner dimensions have all merged into one contiguous block. */
		bool solid = total == cursor->block;

		if (check_mul_overflow(total, (u64)count, &total))
			return -EINVAL;
		if (check_mul_overflow(shape->stride[i], (u64)count - 1, &reach))
			reach = U64_MAX;
		*extent = sum_or_max(*extent, reach);
		if (solid && shape->stride[i] == cursor->block) {
			cursor->block = total;
			count = 1;
		}
		cursor->count[i] = count;
		cursor->stride[i] = shape->stride[i];
	}
	cursor->left = cursor->block;
	if (!total)
		*extent = 0;
	return total == length ? 0 : -EINVAL;
}

int os_shape_load(const struct onesided_shape *shape, u64 length,
		  struct onesided_piece *pieces, struct os_cursor *cursor, u64 *extent)
{
	const struct onesided_shape run = { .block = length };

	*cursor = (struct os_cursor){};
	*extent = 0;
	if (shape->pieces)
		return load_list(shape, length, pieces, cursor, extent);
	if (!shape->count[0] && !has_strides(shape))
		shape = &run;
	return load_strides(shape, length, cursor, extent);
}

void os_cursor_next_run(struct os_cursor *cursor)
{
	u32 *index = cursor->index;
	unsigned int i;

	for (i = 0; i < OS_DIMENSIONS && ++index[i] >= cursor->count[i]; i++)
		index[i] = 0;
	if (cursor->pieces) {
		cursor->at = cursor->pieces[index[0]].offset;
		cursor->left = cursor->pieces[index[0]].length;
	} else {
		cursor->at = index[0] * cursor->stride[0] + index[1] * cursor->stride[1] +
			     index[2] * cursor->stride[2];
		cursor->left = cursor->block;
	}
}
