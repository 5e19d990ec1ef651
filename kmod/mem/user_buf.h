/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A stage lets a link reach a part of an unregistered buffer for one transfer:
 * its own pages if they can be pinned, or else a copy. Nothing is cached, so
 * nothing can go stale.
 */
#ifndef OS_MEM_USER_BUF_H
#define OS_MEM_USER_BUF_H

#include "mem/region.h"

struct os_user_buf {
	struct page **pages;	/* NULL while it holds nothing */
	void __user *address;
	u32 length;
	u32 nr_pages, charged;
	bool write, copied;
};

/* To be saved at submission. One page is quicker to copy than to pin. */
static inline unsigned long os_user_buf_limit(u64 length)
{
	return length > PAGE_SIZE ? os_pin_limit() : 0;
}

/* The status of a copy to or from the owner that has failed. */
int os_fault_status(void);

/* These two run in the owner's address space. */
/* Stages at least the start of the range, and gives that part in @span. */
int os_user_buf_get(struct os_mem *mem, struct os_user_buf *buf,
		    struct os_span *span, u64 address, u32 length,
		  unsigned long limit, bool write);
/* All of a stage for writing has been filled. */
int os_user_buf_copy_out(const struct os_user_buf *buf);
/* May sleep, if it was for writing. */
void os_user_buf_put(struct os_mem *mem, struct os_user_buf *buf);

#endif
