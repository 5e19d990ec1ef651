/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Work done for a peer cannot wait for reclaim, and a cgroup that is full of page
 * cache must still take it. So it may pass the limit until reclaim has failed.
 */
#ifndef OS_MEM_OVERDRAFT_H
#define OS_MEM_OVERDRAFT_H

#include <linux/workqueue.h>

struct os_mem;

struct os_overdraft {
	struct work_struct work;	/* holds off the context's end */
	unsigned long refused_at;	/* when reclaim failed, or zero; believed for a second */
};

void os_overdraft_init(struct os_overdraft *overdraft);
/* The flags for an allocation that cannot sleep. */
gfp_t os_overdraft_gfp(struct os_mem *mem);
/* In bytes: the least memory.max of the opener's cgroup and those above it. */
u64 os_memory_limit(const struct os_mem *mem);

#endif
