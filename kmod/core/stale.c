// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What follows when a region's pages are no longer its process's. It stays
 * pinned and keeps its keys, so that each use can be told why it fails.
 */
#include "core/context.h"
#include "core/grant.h"
#include "core/queue.h"

/* Each goes to the back, so their order is the same at the end. No key joins them. */
static struct os_key *next_key(struct os_context *ctx, struct os_region *region)
{
	struct os_key *key;

	spin_lock_bh(&ctx->keys_lock);
	key = list_first_entry_or_null(&region->keys, struct os_key, link);
	if (key && !key->stale) {
		key->stale = true;
		list_move_tail(&key->link, &region->keys);
		os_key_use(key);
	} else {
		key = NULL;
	}
	spin_unlock_bh(&ctx->keys_lock);
	return key;
}

static void recall(struct os_context *ctx, struct os_region *region)
{
	struct os_key *key;

	while ((key = next_key(ctx, region))) {
		os_grants_recall(ctx, key);
		os_key_unuse(key);
		cond_resched();
	}
	os_queues_leave_region(ctx, region);
}

static bool announce(struct os_context *ctx, struct os_region *region)
{
	const struct onesided_entry entry = {
		.kind = ONESIDED_EVENT_STALE,
		.status = -ESTALE,
		.data = region->handle,
	};
	struct os_inbox *inbox = os_inbox_open(&ctx->events, 1, NULL, NULL);

	if (!inbox)
		return false;
	region->notifier.inbox = inbox;
	local_bh_disable();
	os_inbox_post(inbox, &entry);
	local_bh_enable();
	return true;
}

/* Returns false if it must come back. Other regions share its thread, so it waits for no peer. */
static bool settle(struct os_context *ctx, struct os_region *region)
{
	struct os_notifier *notifier = &region->notifier;
	int err = os_region_verify(region);

	if (err != -ESTALE || notifier->inbox)
		return !err || notifier->inbox;
	if (!notifier->recalled)
		recall(ctx, region);
	notifier->recalled = true;
	/* Its registration may not have returned yet. */
	if (xa_load(&ctx->regions, region->handle) != region)
		return false;
	/* Pairs with os_unuse(). The one use that may be left is this work's. */
	return atomic_read_acquire(&region->users) == 1 && announce(ctx, region);
}

void os_stale_work(struct work_struct *work)
{
	struct os_region *region = container_of(work, typeof(*region), notifier.work.work);
	struct os_context *ctx = region->notifier.ctx;
	struct mem_cgroup *old = set_active_memcg(ctx->memcg);
	bool done = os_context_closed(ctx) || settle(ctx, region);

	set_active_memcg(old);
	os_notifier_work_done(region, !done);
}
