/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A stage lets a link reach a part of an unregistered buffer for one transfer:
 * its own pages if they can be pinned, or else a copy. Nothing is cached, so
 * nothing can go stale.
 */
#ifndef OS_MEM_USER_BUF_H
#define OS_MEM_USER_BUF_H

#include "mem/region.h"

struct os_stage {
	struct page **pages;	/* NULL while it holds nothing */
	void __user *address;
	u32 length;
	u32 nr_pages, charged;
	bool write, copied;
};

/* To be saved at submission. One page is quicker to copy than to pin. */
static inline unsigned long os_stage_limit(u64 length)
{
	return length > PAGE_SIZE ? os_pin_limit() : 0;
}

/* The status of a copy to or from the owner that has failed. */
int os_fault_status(void);

/* These two run in the owner's address space. */
/* Stages at least the start of the range, and gives that part in @span. */
int os_stage_take(struct os_context *ctx, struct os_stage *stage,
		  struct os_span *span, u64 address, u32 length,
		  unsigned long limit, bool write);
/* All of a stage for writing has been filled. */
int os_stage_land(const struct os_stage *stage);
/* May sleep, if it was for writing. */
void os_stage_drop(struct os_context *ctx, struct os_stage *stage);

#endif
