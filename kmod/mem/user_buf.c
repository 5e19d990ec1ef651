// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "mem/user_buf.h"

#define MAX_COPY	SZ_256K

/* A thread that is being killed fails its page faults even at good addresses. */
int os_fault_status(void)
{
	return fatal_signal_pending(current) ? -ECONNRESET : -EFAULT;
}

/*
 * These pins use only the room that regions leave under RLIMIT_MEMLOCK. They are counted
 * apart from locked_vm, so that they never cause a registration to be refused. The sum
 * may then exceed the limit until they are dropped, and meanwhile new buffers are copied.
 */
static long charge(struct os_mem *mem, u32 count, unsigned long limit)
{
	atomic_long_t *passing = &mem->owner->user_buf_pins;

	if (limit == OS_PINS_UNCOUNTED)
		return 0;
	if (atomic_long_add_return(count, passing) +
	    atomic_long_read(&mem->user->locked_vm) <= limit)
		return count;
	atomic_long_sub(count, passing);
	return -EDQUOT;
}

/*
 * A peer decides how long the pin lasts, so it needs FOLL_LONGTERM. The kernel refuses
 * that for memory that must stay movable or be written back, and the caller then copies.
 */
static bool pin(struct os_mem *mem, struct os_user_buf *buf, u32 count, unsigned long limit)
{
	unsigned long address = untagged_addr((unsigned long)buf->address);
	long charged = charge(mem, count, limit);
	int pinned;

	if (charged < 0)
		return false;
	pinned = pin_user_pages_fast(address & PAGE_MASK, count,
				     FOLL_LONGTERM | (buf->write ? FOLL_WRITE : 0),
				     buf->pages);
	if (pinned <= 0) {
		atomic_long_sub(charged, &mem->owner->user_buf_pins);
		return false;
	}
	buf->charged = charged;
	buf->nr_pages = pinned;
	buf->length = min_t(u32, buf->length, pinned * PAGE_SIZE - offset_in_page(address));
	return true;
}

static int copy(const struct os_user_buf *buf)
{
	u32 done;

	for (done = 0; done < buf->length; done += PAGE_SIZE) {
		size_t step = min_t(size_t, buf->length - done, PAGE_SIZE);
		void *page = page_address(buf->pages[done >> PAGE_SHIFT]);

		if (buf->write ? copy_to_user(buf->address + done, page, step) :
				 copy_from_user(page, buf->address + done, step))
			return os_fault_status();
	}
	return 0;
}

static int allocate(struct os_user_buf *buf)
{
	buf->copied = true;
	buf->length = min_t(u32, buf->length, MAX_COPY);
	while (buf->nr_pages < DIV_ROUND_UP(buf->length, PAGE_SIZE)) {
		/* Zeroed, or a short answer to a READ would leak old contents to the process. */
		struct page *page = alloc_page(OS_GFP | (buf->write ? __GFP_ZERO : 0));

		if (!page)
			return -ENOMEM;
		buf->pages[buf->nr_pages++] = page;
	}
	return buf->write ? 0 : copy(buf);
}

int os_user_buf_get(struct os_mem *mem, struct os_user_buf *buf,
		    struct os_span *span, u64 address, u32 length,
		    unsigned long limit, bool write)
{
	u32 count = DIV_ROUND_UP(offset_in_page(address) + length, PAGE_SIZE);
	int err = 0;

	*buf = (struct os_user_buf){
		.pages = kmalloc_array(count, sizeof(*buf->pages), OS_GFP),
		.address = u64_to_user_ptr(address),
		.length = length,
		.write = write,
	};
	if (!buf->pages)
		return -ENOMEM;
	if (!pin(mem, buf, count, limit))
		err = allocate(buf);
	if (err)
		os_user_buf_put(mem, buf);
	else
		*span = (struct os_span){ buf->pages,
					  buf->copied ? 0 : offset_in_page(address),
					  buf->length };
	return err;
}

int os_user_buf_copy_out(const struct os_user_buf *buf)
{
	return buf->copied ? copy(buf) : 0;
}

void os_user_buf_put(struct os_mem *mem, struct os_user_buf *buf)
{
	if (!buf->pages)
		return;
	if (buf->copied)
		release_pages(buf->pages, buf->nr_pages);
	else
		unpin_user_pages_dirty_lock(buf->pages, buf->nr_pages, buf->write);
	atomic_long_sub(buf->charged, &mem->owner->user_buf_pins);
	kfree(buf->pages);
	buf->pages = NULL;
}
