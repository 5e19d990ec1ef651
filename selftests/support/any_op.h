/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Valid operations of every kind, chosen at random. */
#ifndef SUPPORT_ANY_OP_H
#define SUPPORT_ANY_OP_H

#include "shapes.h"

/* Of each region and key. The counters are at the end. */
#define ANY_SPAN (64 * KIB)
#define ANY_COUNTERS 4
#define ANY_COUNTERS_AT (ANY_SPAN - ANY_COUNTERS * sizeof(struct onesided_counter))
/* Operations share so few values of user_data that a cancel finds some. */
#define ANY_USER_DATA 8
#define ANY_OPS 16
#define ANY_PIECES 4

/* What the operations name. */
struct any_aim {
	uint32_t peer, region;
	uint64_t key, claim;
	/* ANY_SPAN bytes, used without a region. */
	uint8_t *memory;
};

/* With all that the operations point to, but for their data. */
struct any_batch {
	unsigned int count;
	char name[sizeof(NODE_NAME)];
	struct onesided_piece pieces[ANY_PIECES];
	struct onesided_shape shapes[ENDS];
	struct onesided_op ops[ANY_OPS];
};

void any_batch_fill(struct any_batch *batch, const struct any_aim *aim);

#endif
