/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The memory of one context: its regions and keys, and who is charged for them.
 * This layer knows no peer and no queue. What it needs of them it asks through
 * struct os_mem_ops.
 */
#ifndef OS_MEM_MEM_H
#define OS_MEM_MEM_H

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/siphash.h>
#include <linux/xarray.h>

#include "base/alloc.h"
#include "base/tree.h"
#include "base/user.h"
#include "mem/overdraft.h"

#define OS_MAX_REGIONS		1048576U
#define OS_MAX_KEYS		1048576U

struct os_mem;
struct os_region;

struct os_mem_ops {
	/* os_mem_exit() waits for the put() of each get(). get() fails if it is too late. */
	bool (*get)(struct os_mem *mem);
	void (*put)(struct os_mem *mem);
	/*
	 * The region's mapping may have changed: verify it, and stop its users if it is
	 * stale. May sleep. Returns false to be called again shortly.
	 */
	bool (*check_region)(struct os_mem *mem, struct os_region *region);
	/* The region has no users, and is about to be freed. */
	void (*forget_region)(struct os_mem *mem, struct os_region *region);
};

struct os_mem {
	/* Read-mostly. The first four are those of the process that opened the context. */
	struct mm_struct *mm;
	struct mem_cgroup *memcg;
	struct user_struct *user;
	struct os_user *owner;
	const struct os_mem_ops *ops;
	/* For check_region(). It is the context's own, since a check can wait for the process. */
	struct workqueue_struct *stale_wq;
	struct xarray regions;		/* by handle */

	/* Guards the keys, their grants, and the lists of regions and keys. */
	spinlock_t keys_lock ____cacheline_aligned;
	struct rb_root keys, names;
	siphash_key_t key_order;
	struct list_head all_regions, revoked_keys;
	u32 nr_keys, nr_regions, next_region;

	/* Only for netlink and fdinfo. */
	atomic_long_t pinned;		/* pages of its regions */
	unsigned long pin_limit;

	struct os_overdraft overdraft;
};

/* @mem must be zeroed. The caller sets the four members that describe the process. */
int os_mem_init(struct os_mem *mem, const struct os_mem_ops *ops);
/* Frees the keys and unpins the regions. Nothing uses them any more. */
void os_mem_exit(struct os_mem *mem);
/* A zeroed allocation that does not sleep, charged to the opener whoever calls. */
void *os_mem_alloc_atomic(struct os_mem *mem, size_t size);

#endif
