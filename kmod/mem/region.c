// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/capability.h>
#include <linux/pfn.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/call.h"
#include "mem/region.h"

/* Pinning and unpinning go in steps, to stay killable and preemptible. */
#define STEP_PAGES	4096UL
/* The most page pointers that one kvmalloc() can hold. */
#define MAX_PAGES	(INT_MAX / sizeof(struct page *))

unsigned long os_pin_limit(void)
{
	if (ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		return OS_PINS_UNCOUNTED;
	return rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
}

/*
 * Charges the user and not the process, as io_uring and iommufd do, so that fork does not multiply
 * the limit. Returns how many pages to take off locked_vm later; or -EDQUOT, with *@used set.
 */
static long charge_user(struct os_mem *mem, unsigned long pages, unsigned long limit, long *used)
{
	if (limit == OS_PINS_UNCOUNTED)
		return 0;
	*used = atomic_long_read(&mem->user->locked_vm);
	do {
		if (*used + pages > limit)
			return -EDQUOT;
	} while (!atomic_long_try_cmpxchg(&mem->user->locked_vm, used, *used + pages));
	return pages;
}

static int charge(struct os_mem *mem, struct os_call *call, struct os_region *region,
		  unsigned long pages)
{
	unsigned long limit = os_pin_limit();
	long used, charged = charge_user(mem, pages, limit, &used);

	WRITE_ONCE(mem->pin_limit, limit);
	if (charged < 0)
		return os_call_refuse(call, &call->cmd.reg.out_limit,
				      ONESIDED_LIMIT_MEMLOCK, (u64)pages << PAGE_SHIFT,
				      (u64)used << PAGE_SHIFT, rlimit(RLIMIT_MEMLOCK));
	region->charged = charged;
	return 0;
}

/*
 * Returns the GUP flags for a read-only region at @address, and cuts *@count to that
 * VMA. Private memory that the process can write is pinned for writing, or copy-on-write
 * would give the process a new page and leave the region with the old one.
 */
static int read_flags(unsigned long address, unsigned long *count)
{
	struct vm_area_struct *vma;
	int flags = -EFAULT;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, address);
	if (vma) {
		flags = (vma->vm_flags & (VM_WRITE | VM_SHARED)) == VM_WRITE ? FOLL_WRITE : 0;
		*count = min(*count, (vma->vm_end - address) >> PAGE_SHIFT);
	}
	mmap_read_unlock(current->mm);
	return flags;
}

static int pin(struct os_region *region, unsigned long start, unsigned long pages)
{
	while (region->nr_pages < pages) {
		unsigned long address = start + (region->nr_pages << PAGE_SHIFT);
		unsigned long count = min(pages - region->nr_pages, STEP_PAGES);
		int flags = region->read_only ? read_flags(address, &count) :
						FOLL_WRITE;
		int pinned;

		if (flags < 0)
			return flags;
		pinned = pin_user_pages_fast(address, count,
					     flags | FOLL_LONGTERM,
					     region->pages + region->nr_pages);
		if (pinned <= 0)
			return pinned == -ENOMEM ? -ENOMEM : -EFAULT;
		region->nr_pages += pinned;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

void os_region_free(struct os_mem *mem, struct os_region *region)
{
	unsigned long i;

	os_notifier_remove(region);
	mem->ops->forget_region(mem, region);
	for (i = 0; i < region->nr_pages; i += STEP_PAGES) {
		unpin_user_pages_dirty_lock(region->pages + i,
					    min(region->nr_pages - i, STEP_PAGES),
					    !region->read_only);
		cond_resched();
	}
	atomic_long_sub(region->nr_pages, &mem->pinned);
	atomic_long_sub(region->charged, &mem->user->locked_vm);

	spin_lock_bh(&mem->keys_lock);
	list_del(&region->link);
	mem->nr_regions--;
	spin_unlock_bh(&mem->keys_lock);
	kvfree(region->pages);
	kfree(region);
}

void os_regions_exit(struct os_mem *mem)
{
	struct os_region *region, *next;

	xa_destroy(&mem->regions);
	list_for_each_entry_safe(region, next, &mem->all_regions, link)
		os_region_free(mem, region);
}

/* One sample in each PMD_SIZE finds any huge page wholly in the region. All give the same skew. */
static void find_huge_pages(struct os_region *region)
{
	unsigned long i;

	if (region->length < PMD_SIZE)
		return;
	for (i = 0; i < region->nr_pages && !region->huge; i += PMD_SIZE >> PAGE_SHIFT) {
		region->huge = os_page_is_huge(region->pages[i]);
		region->huge_skew = (PFN_PHYS(page_to_pfn(region->pages[i])) +
				     region->skew) & ~PMD_MASK;
	}
}

static int fill(struct os_mem *mem, struct os_call *call, struct os_region *region)
{
	const struct onesided_cmd_register *cmd = &call->cmd.reg;
	unsigned long start = untagged_addr((unsigned long)cmd->address);
	unsigned long pages;
	int err;

	if (!cmd->length)
		return 0;
	if (cmd->address > ULONG_MAX || cmd->length > TASK_SIZE || start > TASK_SIZE - cmd->length)
		return -EFAULT;
	region->skew = offset_in_page(start);
	pages = DIV_ROUND_UP(region->skew + (unsigned long)cmd->length, PAGE_SIZE);
	err = charge(mem, call, region, pages);
	if (err)
		return err;
	if (pages > MAX_PAGES)
		return -ENOMEM;
	region->pages = kvmalloc_array(pages, sizeof(*region->pages), OS_GFP);
	if (!region->pages)
		return -ENOMEM;
	err = os_notifier_insert(mem, region, start & PAGE_MASK, pages) ?:
	      pin(region, start & PAGE_MASK, pages);
	if (!err)
		find_huge_pages(region);
	return err;
}

long os_region_register(struct os_mem *mem, struct os_call *call)
{
	struct onesided_cmd_register *cmd = &call->cmd.reg;
	struct os_region *region;
	u32 count;
	int err;

	if (cmd->flags & ~ONESIDED_REGION_READ_ONLY || cmd->reserved)
		return -EOPNOTSUPP;
	region = kzalloc(sizeof(*region), OS_GFP);
	if (!region)
		return -ENOMEM;
	region->created_ns = ktime_get_ns();
	region->length = cmd->length;
	region->read_only = cmd->flags & ONESIDED_REGION_READ_ONLY;
	INIT_LIST_HEAD(&region->keys);
	spin_lock_bh(&mem->keys_lock);
	list_add(&region->link, &mem->all_regions);
	count = mem->nr_regions++;
	spin_unlock_bh(&mem->keys_lock);

	if (count >= OS_MAX_REGIONS)
		err = os_call_refuse(call, &cmd->out_limit,
				     ONESIDED_LIMIT_REGIONS, 1, count,
				     OS_MAX_REGIONS);
	else
		err = fill(mem, call, region);
	atomic_long_add(region->nr_pages, &mem->pinned);
	if (err)
		goto out_free;
	/* Handles are issued in sequence, so that an old one names nothing. */
	err = xa_alloc_cyclic(&mem->regions, &cmd->out_handle, NULL,
			      xa_limit_32b, &mem->next_region, OS_GFP);
	if (err < 0)
		goto out_free;
	err = os_call_respond(call);
	if (err)
		goto out_erase;
	region->handle = cmd->out_handle;
	os_notifier_arm(region);
	xa_store(&mem->regions, cmd->out_handle, region, OS_GFP);
	return 0;

out_erase:
	xa_erase(&mem->regions, cmd->out_handle);
out_free:
	os_region_free(mem, region);
	return err;
}
