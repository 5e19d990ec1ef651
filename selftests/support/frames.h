/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How many frames a connection has carried, as the module tells those who watch. */
#ifndef SUPPORT_FRAMES_H
#define SUPPORT_FRAMES_H

#include "node.h"

#define FRAME_BYTES 4096

struct frame_counts {
	int64_t out, in;
};

/*
 * Both are for @node->peer. Heartbeats count too, unless both ends have
 * LONGEST_DEADLINE_MS.
 */
struct frame_counts frames_now(const struct node *node);
struct frame_counts frames_since(const struct node *node, struct frame_counts start);

#endif
