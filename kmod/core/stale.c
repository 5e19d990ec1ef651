// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Handling a stale region, whose pages its process no longer maps: its keys are
 * recalled, its requests cancelled, and then ONESIDED_EVENT_STALE is posted. The region
 * stays pinned and keeps its keys, so that each later use fails with -ESTALE.
 */
#include "core/context.h"
#include "core/grant.h"
#include "core/queue.h"
#include "core/revoke.h"

/*
 * Returns the next key to recall, with a use held. Each key moves to the tail, so the
 * list ends up in its first order. A stale region gets no new keys.
 */
static struct os_key *next_key(struct os_context *ctx, struct os_region *region)
{
	struct os_key *key;

	spin_lock_bh(&ctx->mem.keys_lock);
	key = list_first_entry_or_null(&region->keys, struct os_key, link);
	if (key && !key->stale) {
		key->stale = true;
		list_move_tail(&key->link, &region->keys);
		os_key_use(key);
	} else {
		key = NULL;
	}
	spin_unlock_bh(&ctx->mem.keys_lock);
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
	region->stale_event = inbox;
	local_bh_disable();
	os_inbox_post(inbox, &entry, OS_EVENT_PLAIN);
	local_bh_enable();
	return true;
}

/* Other regions share the workqueue, so this asks to be called again, and waits for no peer. */
bool os_stale_check(struct os_mem *mem, struct os_region *region)
{
	struct os_context *ctx = container_of(mem, struct os_context, mem);
	int err;

	if (os_context_closed(ctx))
		return true;
	err = os_region_verify(region);
	if (err != -ESTALE || region->stale_event)
		return !err || region->stale_event;
	if (!region->recalled)
		recall(ctx, region);
	region->recalled = true;
	/* The event must wait until the registration has published the handle. */
	if (xa_load(&mem->regions, region->handle) != region)
		return false;
	/* Pairs with os_unuse(). The one use that may be left is this work's. */
	return atomic_read_acquire(&region->users) == 1 && announce(ctx, region);
}
