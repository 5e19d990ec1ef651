/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A region is pinned memory, charged to the user who opened the context. */
#ifndef OS_MEM_REGION_H
#define OS_MEM_REGION_H

#include <linux/wait_bit.h>

#include "base/span.h"
#include "mem/invalidate.h"
#include "mem/mem.h"

struct os_call;

struct os_region {
	struct page **pages;
	u64 length;
	u64 created_ns;
	u32 skew;		/* where it starts in its first page */
	u32 huge_skew;		/* where it starts in a huge page, if it has any */
	bool huge;
	bool read_only;
	bool used;		/* an operation has named it */
	bool suspect;		/* see invalidate.h; it stays set in a stale region */
	bool stale;
	u32 handle;
	unsigned long nr_pages;
	unsigned long charged;	/* pages counted against RLIMIT_MEMLOCK */
	struct list_head keys;	/* under keys_lock; the published ones first */
	u32 nr_keys;
	struct list_head link;	/* in the context's list, under keys_lock */
	/* Grants, MRs, requests and stale checks. A deregistration waits for these. */
	atomic_t users;
	struct os_notifier notifier;
	/* For os_mem_ops.check_region() alone, once the region is stale. */
	bool recalled;
	void *stale_event;
};

static inline struct os_span os_region_span(const struct os_region *region, u64 offset, u64 length)
{
	return (struct os_span){ region->pages, region->skew + offset, length };
}

/* Drops a use. A thread in os_wait_unused() may free the object as soon as the last has gone. */
static inline void os_unuse(atomic_t *users)
{
	if (atomic_dec_and_test(users))
		wake_up_var(users);
}

static inline int os_wait_unused(atomic_t *users)
{
	/* Pairs with os_unuse(): what the last user did comes first. */
	if (wait_var_event_killable(users, !atomic_read_acquire(users)))
		return -EINTR;
	return 0;
}

static inline void os_region_unuse(struct os_region *region)
{
	os_unuse(&region->users);
}

#define OS_PINS_UNCOUNTED	ULONG_MAX

/* How many pages the calling thread's user may have pinned. */
unsigned long os_pin_limit(void);

long os_region_register(struct os_mem *mem, struct os_call *call);
/* Unpins and frees a region that has left the context's table and has no users. */
void os_region_free(struct os_mem *mem, struct os_region *region);
void os_regions_exit(struct os_mem *mem);

#endif
