// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/context.h"
#include "mem/user_buf.h"

#define MAX_COPY	SZ_256K

/* A thread that is being killed fails its faults, good addresses or not. */
int os_fault_status(void)
{
	return fatal_signal_pending(current) ? -ECONNRESET : -EFAULT;
}

/*
 * These pins use only the room that regions leave under RLIMIT_MEMLOCK. They are
 * counted apart, so that they never have a registration refused: the sum is then
 * over the limit until they have passed, and later pieces are copied.
 */
static long charge(struct os_context *ctx, u32 count, unsigned long limit)
{
	atomic_long_t *passing = &ctx->owner->passing_pins;

	if (limit == OS_PINS_UNCOUNTED)
		return 0;
	if (atomic_long_add_return(count, passing) +
	    atomic_long_read(&ctx->user->locked_vm) <= limit)
		return count;
	atomic_long_sub(count, passing);
	return -EDQUOT;
}

/*
 * A peer decides how long the pin lasts, so it is a long-term one. That is
 * refused for memory that must stay movable or cleanable, which is then copied.
 */
static bool pin(struct os_context *ctx, struct os_stage *stage, u32 count,
		unsigned long limit)
{
	unsigned long address = untagged_addr((unsigned long)stage->address);
	long charged = charge(ctx, count, limit);
	int pinned;

	if (charged < 0)
		return false;
	pinned = pin_user_pages_fast(address & PAGE_MASK, count,
				     FOLL_LONGTERM | (stage->write ? FOLL_WRITE : 0),
				     stage->pages);
	if (pinned <= 0) {
		atomic_long_sub(charged, &ctx->owner->passing_pins);
		return false;
	}
	stage->charged = charged;
	stage->nr_pages = pinned;
	stage->length = min_t(u32, stage->length,
			      pinned * PAGE_SIZE - offset_in_page(address));
	return true;
}

static int copy(const struct os_stage *stage)
{
	u32 done;

	for (done = 0; done < stage->length; done += PAGE_SIZE) {
		size_t step = min_t(size_t, stage->length - done, PAGE_SIZE);
		void *page = page_address(stage->pages[done >> PAGE_SHIFT]);

		if (stage->write ? copy_to_user(stage->address + done, page, step) :
				   copy_from_user(page, stage->address + done, step))
			return os_fault_status();
	}
	return 0;
}

static int allocate(struct os_stage *stage)
{
	stage->copied = true;
	stage->length = min_t(u32, stage->length, MAX_COPY);
	while (stage->nr_pages < DIV_ROUND_UP(stage->length, PAGE_SIZE)) {
		/* A read that the peer answers short must not show old contents. */
		struct page *page = alloc_page(OS_GFP | (stage->write ? __GFP_ZERO : 0));

		if (!page)
			return -ENOMEM;
		stage->pages[stage->nr_pages++] = page;
	}
	return stage->write ? 0 : copy(stage);
}

int os_stage_take(struct os_context *ctx, struct os_stage *stage,
		  struct os_span *span, u64 address, u32 length,
		  unsigned long limit, bool write)
{
	u32 count = DIV_ROUND_UP(offset_in_page(address) + length, PAGE_SIZE);
	int err = 0;

	*stage = (struct os_stage){
		.pages = kmalloc_array(count, sizeof(*stage->pages), OS_GFP),
		.address = u64_to_user_ptr(address),
		.length = length,
		.write = write,
	};
	if (!stage->pages)
		return -ENOMEM;
	if (!pin(ctx, stage, count, limit))
		err = allocate(stage);
	if (err)
		os_stage_drop(ctx, stage);
	else
		*span = (struct os_span){ stage->pages,
					  stage->copied ? 0 : offset_in_page(address),
					  stage->length };
	return err;
}

int os_stage_land(const struct os_stage *stage)
{
	return stage->copied ? copy(stage) : 0;
}

void os_stage_drop(struct os_context *ctx, struct os_stage *stage)
{
	if (!stage->pages)
		return;
	if (stage->copied)
		release_pages(stage->pages, stage->nr_pages);
	else
		unpin_user_pages_dirty_lock(stage->pages, stage->nr_pages,
					    stage->write);
	atomic_long_sub(stage->charged, &ctx->owner->passing_pins);
	kfree(stage->pages);
	stage->pages = NULL;
}
