/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How much memory the whole kernel holds, so that a driver's share counts too. */
#ifndef SUPPORT_FOOTPRINT_H
#define SUPPORT_FOOTPRINT_H

#include <stdint.h>

/* In bytes. The total has the other two, and pages that were taken directly. */
struct footprint {
	int64_t total, slab, vmalloc;
};

/* Waits until the kernel has freed what it was about to. */
struct footprint footprint_now(void);
struct footprint footprint_since(struct footprint start);

#endif
