// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "alloc.h"

/*
 * __vmalloc() would do this, except in Linux 6.19 and 7.0. There it warns of
 * __GFP_RETRY_MAYFAIL and drops it, so a full cgroup would have a process killed.
 */
void *os_vzalloc(size_t size)
{
	size_t count = DIV_ROUND_UP(size, PAGE_SIZE), got;
	struct page **pages = kvmalloc_array(count, sizeof(*pages), OS_GFP);
	void *memory;

	if (!pages)
		return NULL;
	for (got = 0; got < count; got++) {
		pages[got] = alloc_page(OS_GFP | __GFP_ZERO);
		if (!pages[got])
			goto out_free;
		cond_resched();
	}
	/* From here on, the mapping owns the pages and their array. */
	memory = vmap(pages, count, VM_MAP | VM_MAP_PUT_PAGES, PAGE_KERNEL);
	if (memory)
		return memory;

out_free:
	while (got)
		__free_page(pages[--got]);
	kvfree(pages);
	return NULL;
}
