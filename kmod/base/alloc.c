// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/alloc.h"

static void *map_new_pages(size_t size)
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

/*
 * The first kernels whose __vmalloc() checks its flags warn about __GFP_RETRY_MAYFAIL and drop
 * it, so a full cgroup would call the OOM killer. There the pages are allocated here instead.
 * Older kernels use __vmalloc(), since some miscount their pages when a vmap() is freed.
 */
void *os_vzalloc(size_t size)
{
	if (OS_VMALLOC_CHECKS_FLAGS)
		return map_new_pages(size);
	return __vmalloc(size, OS_GFP | __GFP_ZERO);
}

int os_map_to_user(struct vm_area_struct *vma, void *memory, size_t size)
{
	const unsigned long length = vma->vm_end - vma->vm_start;
	unsigned long offset;
	int err = 0;

	if (vma->vm_pgoff || !(vma->vm_flags & VM_SHARED) || length > size)
		return -EINVAL;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTCOPY);
	for (offset = 0; !err && offset < length; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset, vmalloc_to_page(memory + offset));
	return err;
}
