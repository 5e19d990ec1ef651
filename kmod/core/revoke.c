// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Revoking a key and deregistering a region. A caller that is killed while it waits
 * leaves the key or region on the context's lists, and it is freed when the context ends.
 */
#include "base/call.h"
#include "core/context.h"
#include "core/grant.h"
#include "core/queue.h"
#include "core/revoke.h"

long os_key_revoke_ioctl(struct os_call *call)
{
	const struct onesided_cmd_key_revoke *cmd = &call->cmd.key_revoke;
	struct os_context *ctx = call->object;
	struct os_key *key;

	if (cmd->flags)
		return -EOPNOTSUPP;
	spin_lock_bh(&ctx->mem.keys_lock);
	key = os_key_find(&ctx->mem, cmd->key);
	if (key)
		os_key_withdraw(&ctx->mem, key);
	spin_unlock_bh(&ctx->mem.keys_lock);
	if (!key)
		return -ENOKEY;

	os_grants_recall(ctx, key);
	if (os_wait_unused(&key->users))
		return -EINTR;
	os_key_free(&ctx->mem, key);
	return 0;
}

static struct os_key *withdraw_one(struct os_context *ctx, struct os_region *region)
{
	struct os_key *key;

	spin_lock_bh(&ctx->mem.keys_lock);
	key = list_first_entry_or_null(&region->keys, struct os_key, link);
	if (key)
		os_key_withdraw(&ctx->mem, key);
	spin_unlock_bh(&ctx->mem.keys_lock);
	return key;
}

long os_region_deregister_ioctl(struct os_call *call)
{
	u32 handle = call->cmd.handle.handle;
	struct os_context *ctx = call->object;
	struct os_key *key, *withdrawn = NULL;
	struct os_region *region;

	/* xa_erase() would also remove a handle that a registration has only reserved. */
	region = xa_load(&ctx->mem.regions, handle);
	if (!region || xa_cmpxchg(&ctx->mem.regions, handle, region, NULL, 0) != region)
		return -ENOENT;

	os_notifier_disarm(region);
	/* Start every recall before waiting for any, so that their round trips overlap. */
	while ((key = withdraw_one(ctx, region))) {
		key->next_withdrawn = withdrawn;
		withdrawn = key;
		os_grants_recall(ctx, key);
		cond_resched();
	}
	if (os_queues_leave_region(ctx, region) || os_wait_unused(&region->users))
		return -EINTR;

	while ((key = withdrawn)) {
		withdrawn = key->next_withdrawn;
		os_key_free(&ctx->mem, key);
		cond_resched();
	}
	os_region_free(&ctx->mem, region);
	return 0;
}
