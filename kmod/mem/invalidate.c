// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/file.h>
#include <linux/hugetlb_inline.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "mem/region.h"

#define COMPARE_PAGES	64UL
/* How soon a check is repeated, while it waits for the region's users or for memory. */
#define AGAIN_MS	10

static void drop_uses(struct os_region *region)
{
	struct os_mem *mem = region->notifier.mem;

	os_region_unuse(region);
	mem->ops->put(mem);
}

static void queue_check(struct os_region *region, unsigned long delay)
{
	struct os_notifier *notifier = &region->notifier;
	struct os_mem *mem = notifier->mem;

	lockdep_assert_held(&notifier->lock);
	if (!notifier->armed || !mem->ops->get(mem))
		return;
	atomic_inc(&region->users);
	if (!queue_delayed_work(mem->stale_wq, &notifier->work, delay))
		drop_uses(region);
}

static void check_work(struct work_struct *work)
{
	struct os_region *region = container_of(work, typeof(*region), notifier.work.work);
	struct os_mem *mem = region->notifier.mem;
	struct mem_cgroup *old = set_active_memcg(mem->memcg);
	bool done = mem->ops->check_region(mem, region);

	set_active_memcg(old);
	spin_lock(&region->notifier.lock);
	if (!done)
		queue_check(region, msecs_to_jiffies(AGAIN_MS));
	spin_unlock(&region->notifier.lock);
	drop_uses(region);
}

static bool invalidate(struct mmu_interval_notifier *interval,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct os_region *region = container_of(interval, typeof(*region), notifier.interval);
	unsigned long start = interval->interval_tree.start;
	unsigned long last = min(range->end - 1, interval->interval_tree.last);
	struct os_notifier *notifier = &region->notifier;

	/* These events move no page, except for MMU_NOTIFY_RELEASE, which closes the context. */
	if (range->event == MMU_NOTIFY_PROTECTION_VMA ||
	    range->event == MMU_NOTIFY_PROTECTION_PAGE ||
	    range->event == MMU_NOTIFY_SOFT_DIRTY || range->event == MMU_NOTIFY_RELEASE)
		return true;

	spin_lock(&notifier->lock);
	mmu_interval_set_seq(interval, sequence);
	if (!region->stale) {
		notifier->first = min(notifier->first,
				      (max(range->start, start) - start) >> PAGE_SHIFT);
		notifier->end = max(notifier->end, ((last - start) >> PAGE_SHIFT) + 1);
		notifier->invalidations++;
		WRITE_ONCE(region->suspect, true);
		queue_check(region, 0);
	}
	spin_unlock(&notifier->lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

int os_notifier_insert(struct os_mem *mem, struct os_region *region,
		       unsigned long start, unsigned long pages)
{
	struct os_notifier *notifier = &region->notifier;
	int err;

	spin_lock_init(&notifier->lock);
	INIT_DELAYED_WORK(&notifier->work, check_work);
	notifier->first = ULONG_MAX;
	err = mmu_interval_notifier_insert(&notifier->interval, mem->mm, start,
					   pages << PAGE_SHIFT, &notifier_ops);
	/* An address space's first notifier fails if any signal is pending, so restart the call. */
	if (err)
		return err == -EINTR ? -ERESTARTNOINTR : err;
	notifier->mem = mem;
	notifier->inserted = true;
	/* An invalidation that is already under way will not call this notifier, so wait for it. */
	mmu_interval_read_begin(&notifier->interval);
	return 0;
}

void os_notifier_arm(struct os_region *region)
{
	struct os_notifier *notifier = &region->notifier;

	if (!notifier->inserted)
		return;
	spin_lock(&notifier->lock);
	notifier->armed = true;
	if (region->suspect)
		queue_check(region, 0);
	spin_unlock(&notifier->lock);
}

void os_notifier_disarm(struct os_region *region)
{
	struct os_notifier *notifier = &region->notifier;

	if (!notifier->inserted)
		return;
	spin_lock(&notifier->lock);
	notifier->armed = false;
	spin_unlock(&notifier->lock);
	if (cancel_delayed_work(&notifier->work))
		drop_uses(region);
}

void os_notifier_remove(struct os_region *region)
{
	if (region->notifier.inserted)
		mmu_interval_notifier_remove(&region->notifier.interval);
}

/*
 * Whether an unmapped page may come back: it is being migrated, is in swap cache, or is
 * still in its file. Only then is it faulted in. Any other fault would fill a hole that
 * the process has just made, or wait for whatever file is mapped there now.
 */
static bool may_return(const struct vm_area_struct *vma, struct folio *folio)
{
	bool mapped;

	if (!vma)
		return false;
	if (folio_test_swapcache(folio))
		return true;
	if (!folio_test_anon(folio))
		return READ_ONCE(folio->mapping) == (vma->vm_file ? vma->vm_file->f_mapping : NULL);
	if (!vma->anon_vma)
		return false;
	/* A migration holds the lock for as long as it has the folio unmapped. */
	if (!folio_trylock(folio))
		return true;
	mapped = folio_mapped(folio) || folio_test_swapcache(folio);
	folio_unlock(folio);
	return mapped;
}

/*
 * Drops the mmap lock, and waits for any truncation or hole punch of the file. Those unmap pages
 * before removing them from the file, and a fault in between would wait and then fill the hole.
 */
static int await_truncation(const struct vm_area_struct *vma, const struct file **awaited)
{
	struct file *file = get_file(vma->vm_file);
	struct inode *inode = file->f_mapping->host;
	int err;

	*awaited = file;
	mmap_read_unlock(vma->vm_mm);
	err = down_read_killable(&inode->i_rwsem);
	if (!err)
		inode_unlock_shared(inode);
	fput(file);
	return err;
}

/* Stops at the end of @vma. FOLL_FORCE sees through PROT_NONE. */
static long get_mapped_pages(struct vm_area_struct *vma, unsigned long address,
			     unsigned long count, struct page **pages)
{
	unsigned int flags = FOLL_FORCE | FOLL_NOFAULT;

	if (!vma)
		return -EFAULT;
	/* Linux 6.1 faults hugetlbfs pages in despite FOLL_NOFAULT. FOLL_DUMP skips holes. */
	if (is_vm_hugetlb_page(vma))
		flags |= FOLL_DUMP;
	count = min(count, (vma->vm_end - address) >> PAGE_SHIFT);
	return get_user_pages_remote(vma->vm_mm, address, count, flags, pages, NULL);
}

/*
 * Returns how many pages from @first are still the pinned ones, or an errno. Returns
 * zero if it has only waited for a truncation, and then sets *@awaited to that file.
 */
static long compare_some(const struct os_region *region, unsigned long first,
			 unsigned long count, const struct file **awaited)
{
	const struct mmu_interval_notifier *interval = &region->notifier.interval;
	unsigned long address = interval->interval_tree.start + (first << PAGE_SHIFT);
	struct mm_struct *mm = interval->mm;
	/* A wait covers only the next comparison, since another truncation may begin. */
	const struct file *settled = *awaited;
	struct page *pages[COMPARE_PAGES];
	struct vm_area_struct *vma;
	bool same = true;
	long found, i;

	*awaited = NULL;
	if (mmap_read_lock_killable(mm))
		return -EINTR;
	vma = vma_lookup(mm, address);
	if (vma && is_vm_hugetlb_page(vma) && vma->vm_file != settled)
		return await_truncation(vma, awaited);
	found = get_mapped_pages(vma, address, count, pages);
	if (found <= 0 && may_return(vma, page_folio(region->pages[first]))) {
		if (vma->vm_file && vma->vm_file != settled)
			return await_truncation(vma, awaited);
		found = get_user_pages_remote(mm, address, 1, FOLL_FORCE, pages, NULL);
	}
	mmap_read_unlock(mm);
	if (found <= 0)
		return fatal_signal_pending(current) ? -EINTR :
		       found == -ENOMEM ? -ENOMEM : -ESTALE;
	/* release_pages() would skip the huge zero page. */
	for (i = 0; i < found; i++) {
		same &= pages[i] == region->pages[first + i];
		put_page(pages[i]);
	}
	return same ? found : -ESTALE;
}

static int compare(struct os_region *region, unsigned long first, unsigned long end)
{
	struct mm_struct *mm = region->notifier.interval.mm;
	const struct file *awaited = NULL;
	long done = 0;

	/* With its address space gone, the context is closing. */
	if (!mmget_not_zero(mm))
		return 0;
	/* Wait for the invalidations that made the range suspect to finish. */
	mmu_interval_read_begin(&region->notifier.interval);
	for (; first < end && done >= 0; first += done) {
		done = compare_some(region, first, min(end - first, COMPARE_PAGES), &awaited);
		cond_resched();
	}
	/*
	 * The last mmput() closes the context, which takes a queue's mutex that the
	 * caller may hold.
	 */
	mmput_async(mm);
	return min(done, 0L);
}

int os_region_verify(struct os_region *region)
{
	struct os_notifier *notifier = &region->notifier;
	unsigned long first, end, invalidations;
	int err;

	spin_lock(&notifier->lock);
	first = notifier->first;
	end = notifier->end;
	invalidations = notifier->invalidations;
	err = region->stale ? -ESTALE : 0;
	spin_unlock(&notifier->lock);
	if (err)
		return err;

	err = compare(region, first, end);
	spin_lock(&notifier->lock);
	if (region->stale) {
		err = -ESTALE;
	} else if (err == -ESTALE) {
		WRITE_ONCE(region->stale, true);
		WRITE_ONCE(region->suspect, true);
		queue_check(region, 0);
	} else if (!err && invalidations == notifier->invalidations) {
		notifier->first = ULONG_MAX;
		notifier->end = 0;
		WRITE_ONCE(region->suspect, false);
	}
	spin_unlock(&notifier->lock);
	return err;
}
