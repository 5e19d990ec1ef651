/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How the module asks for memory. All of it is charged to a context's opener. */
#ifndef OS_BASE_ALLOC_H
#define OS_BASE_ALLOC_H

#include <linux/gfp.h>

struct vm_area_struct;

/* In a full cgroup this fails quietly, so no peer can set off the OOM killer or fill the log. */
#define OS_GFP		(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
/* A cgroup never refuses this. So use it only after an allocation with os_overdraft_gfp(). */
#define OS_GFP_ATOMIC	(GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)

/* Zeroed whole pages, as by OS_GFP. Free them with vfree(). */
void *os_vzalloc(size_t size);
/* For mmap(): maps the start of such @memory. A mapping holds its pages, and may outlive it. */
int os_map_to_user(struct vm_area_struct *vma, void *memory, size_t size);

#endif
