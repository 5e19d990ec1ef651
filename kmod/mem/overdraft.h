/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Allocations in a softirq cannot wait for reclaim, yet must succeed in a cgroup that
 * is merely full of page cache. So they may exceed the cgroup's limit by a bounded
 * amount while a worker reclaims. They are refused once reclaim has failed.
 */
#ifndef OS_MEM_OVERDRAFT_H
#define OS_MEM_OVERDRAFT_H

#include <linux/workqueue.h>

struct os_mem;

struct os_overdraft {
	struct work_struct work;	/* reclaims; the context cannot end meanwhile */
	unsigned long refused_at;	/* jiffies when reclaim failed, or 0; valid for 1 s */
};

void os_overdraft_init(struct os_overdraft *overdraft);
/* The flags for an allocation that cannot sleep. */
gfp_t os_overdraft_gfp(struct os_mem *mem);
/* In bytes: the least memory.max of the opener's cgroup and those above it. */
u64 os_memory_limit(const struct os_mem *mem);

#endif
