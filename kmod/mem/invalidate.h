/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Detecting that a region has gone stale: its process no longer maps the pinned pages. An
 * MMU interval notifier only marks a range as suspect, since it may not sleep, and runs
 * before the change. os_region_verify() later compares the mapping with the pinned pages.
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
	bool inserted;			/* false only if the region has no pages */
	/* Guards the next four members, and writes to os_region.suspect and os_region.stale. */
	spinlock_t lock;
	unsigned long first, end;	/* the suspect pages, as indices in the region */
	unsigned long invalidations;	/* how many there have been */
	bool armed;			/* the work may be queued */
	/* While the work is queued or running, it holds a use of the region and of the context. */
	struct delayed_work work;
};

/* Call this before the pages are pinned, so that no change is missed. */
int os_notifier_insert(struct os_mem *mem, struct os_region *region,
		       unsigned long start, unsigned long pages);
/* Lets checks be queued, once the region is pinned and has its handle. */
void os_notifier_arm(struct os_region *region);
/* Afterwards no new work is queued. */
void os_notifier_disarm(struct os_region *region);
/* Call this once the region has no users. */
void os_notifier_remove(struct os_region *region);
/* For a suspect region: 0 if its pages are unchanged, or -ESTALE, -ENOMEM or -EINTR. May sleep. */
int os_region_verify(struct os_region *region);

#endif
