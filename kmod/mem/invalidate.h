/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Whether a region's pages are still those that its process sees. A notifier
 * only casts doubt on a range, since it may not sleep and comes before the change;
 * a comparison then settles it.
 */
#ifndef OS_MEM_INVALIDATE_H
#define OS_MEM_INVALIDATE_H

#include <linux/mmu_notifier.h>
#include <linux/workqueue.h>

struct os_mem;
struct os_region;

struct os_notifier {
	struct mmu_interval_notifier interval;
	struct os_mem *mem;
	bool inserted;			/* as all are that have a page */
	/* Guards the next four, and the setting of os_region.doubted and .stale. */
	spinlock_t lock;
	unsigned long first, end;	/* the pages in doubt */
	unsigned long invalidations;		/* how many there have been */
	bool armed;			/* the work may be queued */
	/* While it is queued or runs, it is a user of the region and the context. */
	struct delayed_work work;
};

/* Before the pages are pinned, so that no change is missed. */
int os_notifier_insert(struct os_mem *mem, struct os_region *region,
		       unsigned long start, unsigned long pages);
/* The region is whole, and has its handle. */
void os_notifier_arm(struct os_region *region);
/* Afterwards no new work is queued. */
void os_notifier_disarm(struct os_region *region);
/* The region has no users. */
void os_notifier_remove(struct os_region *region);
/* For a doubted region: 0 if it is sound, or -ESTALE, -ENOMEM or -EINTR. May sleep. */
int os_region_verify(struct os_region *region);

#endif
