/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A user buffer lets a link reach a range of unregistered memory for one transfer. It
 * holds the process's own pages if they can be pinned, or else a copy in kernel pages.
 * Nothing is cached, so nothing can go stale.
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

/*
 * The @limit for os_user_buf_get(). Read it at submission, since a worker has other
 * limits. It is zero up to a page, which is quicker to copy than to pin.
 */
static inline unsigned long os_user_buf_limit(u64 length)
{
	return length > PAGE_SIZE ? os_pin_limit() : 0;
}

/* The errno for a failed copy to or from the process. */
int os_fault_status(void);

/* The next two must run in the process's address space. */
/* Pins or copies at least the start of the range, and returns that part in @span. */
int os_user_buf_get(struct os_mem *mem, struct os_user_buf *buf,
		    struct os_span *span, u64 address, u32 length,
		    unsigned long limit, bool write);
/* Call this once a buffer for writing has been filled. It copies out, unless that was pinned. */
int os_user_buf_copy_out(const struct os_user_buf *buf);
/* May sleep, if the buffer was for writing. */
void os_user_buf_put(struct os_mem *mem, struct os_user_buf *buf);

#endif
