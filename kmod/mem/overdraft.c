// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/sizes.h>

#include "mem/mem.h"

/* How far a cgroup may go past its limit while reclaim is under way. */
#define MAX_PAGES	(SZ_16M >> PAGE_SHIFT)
/* More than the memory controller's per-CPU stock, from which a charge causes no reclaim. */
#define PROBE_PAGES	128

/* By how many pages the opener's cgroup, or one above it, is past its limit. */
static long excess(const struct os_mem *mem)
{
	long most = 0;
#ifdef CONFIG_MEMCG
	struct page_counter *counter = mem->memcg ? &mem->memcg->memory : NULL;

	for (; counter; counter = counter->parent) {
		unsigned long limit = READ_ONCE(counter->max);

		if (limit != PAGE_COUNTER_MAX)
			most = max_t(long, most, page_counter_read(counter) - limit);
	}
#endif
	return most;
}

u64 os_memory_limit(const struct os_mem *mem)
{
	u64 least = U64_MAX;
#ifdef CONFIG_MEMCG
	struct page_counter *counter = mem->memcg ? &mem->memcg->memory : NULL;

	for (; counter; counter = counter->parent)
		least = min(least, (u64)READ_ONCE(counter->max) << PAGE_SHIFT);
#endif
	return least;
}

/* Allocates pages only to have their charges reclaim, until the cgroup is within its limit. */
static void reclaim_work(struct work_struct *work)
{
	struct os_mem *mem = container_of(work, typeof(*mem), overdraft.work);
	struct mem_cgroup *old = set_active_memcg(mem->memcg);
	struct page *page, *next;
	bool refused = false;
	LIST_HEAD(pages);
	unsigned int i;

	for (i = 0; i < PROBE_PAGES && !refused && excess(mem); i++) {
		page = alloc_page(OS_GFP);
		refused = !page;
		if (page)
			list_add(&page->lru, &pages);
	}
	WRITE_ONCE(mem->overdraft.refused_at, refused ? jiffies ?: 1 : 0);
	list_for_each_entry_safe(page, next, &pages, lru)
		__free_page(page);
	set_active_memcg(old);
	mem->ops->put(mem);
}

void os_overdraft_init(struct os_overdraft *overdraft)
{
	INIT_WORK(&overdraft->work, reclaim_work);
}

gfp_t os_overdraft_gfp(struct os_mem *mem)
{
	struct os_overdraft *overdraft = &mem->overdraft;
	long pages = excess(mem);
	unsigned long refused_at;
	bool refused;

	if (likely(!pages))
		return OS_GFP_ATOMIC;
	refused_at = READ_ONCE(overdraft->refused_at);
	refused = refused_at && time_in_range(jiffies, refused_at, refused_at + HZ);
	if (mem->ops->get(mem) && !queue_work(mem->owner->wq, &overdraft->work))
		mem->ops->put(mem);
	/* __GFP_HIGH is what lets a charge exceed the limit. */
	return refused || pages >= MAX_PAGES ? OS_GFP_ATOMIC & ~__GFP_HIGH : OS_GFP_ATOMIC;
}
