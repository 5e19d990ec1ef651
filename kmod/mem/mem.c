// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/random.h>
#include <linux/slab.h>

#include "mem/key.h"

int os_mem_init(struct os_mem *mem, const struct os_mem_ops *ops)
{
	mem->ops = ops;
	mem->pin_limit = os_pin_limit();
	xa_init_flags(&mem->regions, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	spin_lock_init(&mem->keys_lock);
	get_random_bytes(&mem->key_order, sizeof(mem->key_order));
	INIT_LIST_HEAD(&mem->all_regions);
	INIT_LIST_HEAD(&mem->revoked_keys);
	os_overdraft_init(&mem->overdraft);
	mem->stale_wq = alloc_ordered_workqueue("onesided-stale", 0);
	return mem->stale_wq ? 0 : -ENOMEM;
}

void os_mem_exit(struct os_mem *mem)
{
	destroy_workqueue(mem->stale_wq);
	os_keys_exit(mem);
	os_regions_exit(mem);
}

void *os_mem_alloc_atomic(struct os_mem *mem, size_t size)
{
	struct mem_cgroup *old = set_active_memcg(mem->memcg);
	void *memory = kzalloc(size, os_overdraft_gfp(mem));

	set_active_memcg(old);
	return memory;
}
