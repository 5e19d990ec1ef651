// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/nospec.h>
#include <linux/slab.h>

#include "base/trace.h"
#include "core/flow.h"
#include "core/grant.h"
#include "core/progress.h"

struct grant {
	struct os_key *key;		/* holds a use */
	struct os_peer *peer;
	u32 slot;
	struct list_head mrs, waiters;
	struct list_head link;		/* in the key's list, under keys_lock */
	struct os_control recall;
	struct list_head recalled;	/* in os_grants.recalled, once it is recalled */
	unsigned long recalled_at;
};

struct granted_mr {
	struct os_key *key;		/* holds a use */
	struct os_link_mr *link_mr;
	u32 slot;
	struct list_head link;		/* in its grant's list, then in a list of os_grants */
	u64 work;			/* work number of its registration or invalidation */
	unsigned long retired_at;
};

/* Under the peer's lock. */
struct os_grants {
	struct xarray grants;
	struct grant *last;
	struct list_head recalled;	/* oldest first */
	struct granted_mr **mrs;

	/* The peer asks for one MR at a time. A worker creates it, since that may sleep. */
	struct {
		struct grant *grant;	/* NULL while there is no job */
		u64 index;
		u32 slot;
		bool due, registered;
		struct granted_mr *mr;	/* NULL if it could not be created */
		struct os_control answer;
	} job;

	/* An MR is @retired until the link's work on it completes, and then @to_free. */
	struct list_head retired, to_free;
	struct os_control reap;
};

static struct os_grants *grants_of(const struct os_peer *peer)
{
	return os_proto_state(&os_grant_proto, OS_IN_PEER, peer);
}

static struct grant *find_grant(struct os_peer *peer, __le32 wire_slot)
{
	struct os_grants *grants = grants_of(peer);
	u32 slot = le32_to_cpu(wire_slot);

	if (!grants->last || grants->last->slot != slot)
		grants->last = xa_load(&grants->grants, slot);
	return grants->last;
}

struct os_key *os_grant_check(struct os_peer *peer,
			      const struct os_record *record, u64 offset,
			      u64 length, unsigned int rights)
{
	struct grant *grant = find_grant(peer, record->slot);

	if (!grant || rights & ~grant->key->rights ||
	    !os_range_fits(offset, length, grant->key->length))
		return NULL;
	return grant->key;
}

void os_grant_add_waiter(struct os_peer *peer, const struct os_record *record,
			 struct os_key_waiter *waiter)
{
	list_add_tail(&waiter->link, &find_grant(peer, record->slot)->waiters);
}

/* The key's offset in its first MR. To use huge pages, an MR's addresses must line up with them. */
static u32 skew_of(const struct os_link *link, const struct os_key *key)
{
	const struct os_region *region = key->region;

	if (region->huge && link->mr_shift >= PMD_SHIFT)
		return (region->huge_skew + key->offset) & ~PMD_MASK;
	return offset_in_page(region->skew + key->offset);
}

int os_grant_describe(struct os_peer *peer, const struct os_key *key)
{
	struct os_wire_key *body = os_frame_reply(peer, 0, sizeof(*body));

	if (!body)
		return -EPROTO;
	*body = (struct os_wire_key){
		.key = cpu_to_le64(key->value),
		.length = cpu_to_le64(key->length),
		.skew = cpu_to_le32(skew_of(peer->link, key)),
		.rights = key->rights,
		.mr_shift = peer->link->mr_shift,
	};
	return 0;
}

/*
 * The MR's timeout runs from @since. For a recalled key that is the time of the recall,
 * or else a revoke could take two timeouts.
 */
static void retire_mr(struct os_peer *peer, struct granted_mr *mr, unsigned long since)
{
	struct os_grants *grants = grants_of(peer);

	mr->retired_at = since;
	grants->mrs[mr->slot] = NULL;
	list_move_tail(&mr->link, &grants->retired);
	os_control_queue(peer, &grants->reap);
}

static void drop_grant(struct os_peer *peer, struct grant *grant)
{
	struct granted_mr *mr, *next;
	struct os_key_waiter *waiter;

	/* Newest first, so that ending one waiter never lets a later one succeed. */
	while (!list_empty(&grant->waiters)) {
		waiter = list_last_entry(&grant->waiters, typeof(*waiter), link);
		waiter->revoked(waiter, -ENOKEY);
	}
	if (!list_empty(&grant->recalled))
		trace_onesided_recall(peer->ctx->id, peer->handle, grant->slot, true);
	list_for_each_entry_safe(mr, next, &grant->mrs, link)
		retire_mr(peer, mr, list_empty(&grant->recalled) ? jiffies : grant->recalled_at);
	list_del(&grant->recall.link);
	list_del(&grant->recalled);
	xa_erase(&grants_of(peer)->grants, grant->slot);
	grants_of(peer)->last = NULL;

	spin_lock(&peer->ctx->mem.keys_lock);
	list_del(&grant->link);
	spin_unlock(&peer->ctx->mem.keys_lock);
	os_key_unuse(grant->key);
	kfree(grant);
}

/* Drops the slot's grant, if any. The peer may not give up a key while its MAP is unanswered. */
static int release_slot(struct os_peer *peer, __le32 slot)
{
	struct grant *grant = find_grant(peer, slot);

	if (!grant)
		return 0;
	if (grant == grants_of(peer)->job.grant)
		return -EPROTO;
	drop_grant(peer, grant);
	return 0;
}

static bool send_recall(struct os_peer *peer, struct os_control *control)
{
	struct grant *grant = container_of(control, struct grant, recall);
	struct os_record_key *record;

	record = os_frame_add(peer, OS_RECORD_RECALL, grant->slot, sizeof(*record));
	if (!record)
		return false;
	record->head.flags = READ_ONCE(grant->key->region->stale) ? OS_RECALL_STALE : 0;
	record->key = cpu_to_le64(grant->key->value);
	return true;
}

static struct grant *add_grant(struct os_peer *peer, u32 slot)
{
	struct mem_cgroup *old = set_active_memcg(peer->ctx->mem.memcg);
	struct grant *grant = kzalloc(sizeof(*grant), os_overdraft_gfp(&peer->ctx->mem));

	if (grant && xa_is_err(xa_store(&grants_of(peer)->grants, slot, grant, OS_GFP_ATOMIC))) {
		kfree(grant);
		grant = NULL;
	}
	set_active_memcg(old);
	if (!grant)
		return NULL;
	grant->peer = peer;
	grant->slot = slot;
	INIT_LIST_HEAD(&grant->mrs);
	INIT_LIST_HEAD(&grant->waiters);
	INIT_LIST_HEAD(&grant->recalled);
	os_control_init(&grant->recall, send_recall);
	return grant;
}

static int execute_resolve(struct os_peer *peer, const struct os_record *record)
{
	u64 value = le64_to_cpu(os_record_as(key, record)->key);
	u32 slot = le32_to_cpu(record->slot);
	struct os_context *ctx = peer->ctx;
	struct grant *grant = NULL;
	int refusal = -ENOKEY;
	struct os_key *key;

	if (slot >= OS_WIRE_KEY_SLOTS || release_slot(peer, record->slot))
		return -EPROTO;

	spin_lock(&ctx->mem.keys_lock);
	key = os_key_find(&ctx->mem, value);
	if (key)
		refusal = READ_ONCE(key->region->stale) ? -ESTALE : -ENOMEM;
	if (refusal == -ENOMEM)
		grant = add_grant(peer, slot);
	if (grant) {
		os_key_use(key);
		grant->key = key;
		list_add(&grant->link, &key->grants);
	}
	spin_unlock(&ctx->mem.keys_lock);

	if (grant)
		return os_grant_describe(peer, key);
	return os_frame_reply(peer, refusal, 0) ? 0 : -EPROTO;
}

static int execute_recalled(struct os_peer *peer, const struct os_record *record)
{
	return release_slot(peer, record->slot);
}

static void recall(struct os_peer *peer, struct os_key *key, u32 slot)
{
	struct grant *grant;

	spin_lock_bh(&peer->lock);
	/* The slot may have been given up meanwhile. A dying peer's teardown drops every grant. */
	grant = peer->state < OS_PEER_DYING ? xa_load(&grants_of(peer)->grants, slot) : NULL;
	if (grant && grant->key == key) {
		trace_onesided_recall(peer->ctx->id, peer->handle, slot, false);
		grant->recalled_at = jiffies;
		list_move_tail(&grant->recalled, &grants_of(peer)->recalled);
		os_control_queue(peer, &grant->recall);
		os_progress_push(peer);
	}
	spin_unlock_bh(&peer->lock);
}

void os_grants_recall(struct os_context *ctx, struct os_key *key)
{
	spin_lock_bh(&ctx->mem.keys_lock);
	while (!list_empty(&key->grants)) {
		struct grant *grant = list_first_entry(&key->grants, struct grant, link);
		struct os_peer *peer = grant->peer;
		u32 slot = grant->slot;

		list_del_init(&grant->link);
		os_peer_get(peer);
		spin_unlock_bh(&ctx->mem.keys_lock);
		recall(peer, key, slot);
		os_peer_put(peer);
		spin_lock_bh(&ctx->mem.keys_lock);
	}
	spin_unlock_bh(&ctx->mem.keys_lock);
}

static int execute_map(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_map *map = os_record_as(map, record);
	struct os_grants *grants = grants_of(peer);
	struct grant *grant = find_grant(peer, record->slot);
	u32 slot = le32_to_cpu(map->mr_slot);
	u64 index = le64_to_cpu(map->index);

	if (grants->job.grant || !grant || !grant->key->length ||
	    slot >= OS_WIRE_MR_SLOTS ||
	    index > (skew_of(peer->link, grant->key) + grant->key->length - 1) >>
		    peer->link->mr_shift)
		return -EPROTO;
	slot = array_index_nospec(slot, OS_WIRE_MR_SLOTS);
	if (grants->mrs[slot])
		retire_mr(peer, grants->mrs[slot], jiffies);
	grants->job.grant = grant;
	grants->job.index = index;
	grants->job.slot = slot;
	grants->job.due = true;
	os_peer_defer(peer);
	return 0;
}

/* Creates MR number @index of the key. The first and last are trimmed to the key's exact bytes. */
static struct granted_mr *make_mr(struct os_link *link, struct os_key *key, u64 index)
{
	u64 base = index << link->mr_shift, skew = skew_of(link, key);
	u64 start = max(base, skew);
	u64 end = min(base + BIT_ULL(link->mr_shift), skew + key->length);
	struct os_span span = os_key_span(key, start - skew, end - start);
	struct granted_mr *mr = kzalloc(sizeof(*mr), OS_GFP);

	if (!mr)
		return NULL;
	mr->link_mr = link->ops->create_mr(link, &span, start - base, key->rights);
	if (!mr->link_mr) {
		kfree(mr);
		return NULL;
	}
	os_key_use(key);
	mr->key = key;
	return mr;
}

static void free_mrs(struct os_link *link, struct list_head *mrs)
{
	struct granted_mr *mr, *next;

	list_for_each_entry_safe(mr, next, mrs, link) {
		link->ops->destroy_mr(link, mr->link_mr);
		os_key_unuse(mr->key);
		kfree(mr);
		cond_resched();
	}
}

static bool send_mapped(struct os_peer *peer, struct os_control *control)
{
	struct os_grants *grants = grants_of(peer);
	struct granted_mr *mr = grants->job.mr;
	struct os_record_mapped *record;

	if (mr && !grants->job.registered) {
		/* Reap retired MRs first, or a stream of new ones could put that off for ever. */
		if (!list_empty(&grants->retired))
			return false;
		if (!peer->link->ops->reg_mr(peer->link, mr->link_mr))
			return false;
		grants->job.registered = true;
		mr->work = peer->link->posted;
	}
	record = os_frame_add(peer, OS_RECORD_MAPPED, 0, sizeof(*record));
	if (!record)
		return false;
	record->head.status = os_wire_status(mr ? 0 : -ENOMEM);
	record->rkey = cpu_to_le32(mr ? mr->link_mr->rkey : 0);
	record->reserved = 0;
	grants->job.grant = NULL;
	return true;
}

static bool reap_mrs(struct os_peer *peer, struct os_control *control)
{
	struct os_grants *grants = grants_of(peer);
	struct granted_mr *mr, *next;

	list_for_each_entry_safe(mr, next, &grants->retired, link) {
		if (!os_link_inv_mr(peer->link, mr->link_mr, &mr->work))
			break;
		if (os_work_completed(peer, mr->work)) {
			list_move_tail(&mr->link, &grants->to_free);
			os_peer_defer(peer);
		}
	}
	return list_empty(&grants->retired);
}

static void grants_work(struct os_peer *peer)
{
	struct os_grants *grants = grants_of(peer);
	struct granted_mr *mr;
	LIST_HEAD(to_free);
	bool due;

	spin_lock_bh(&peer->lock);
	list_splice_init(&grants->to_free, &to_free);
	due = grants->job.due;
	grants->job.due = false;
	/* send_mapped() may have been waiting for these MRs to be reaped. */
	os_progress_push(peer);
	spin_unlock_bh(&peer->lock);

	free_mrs(peer->link, &to_free);
	if (!due)
		return;
	/* No lock is needed: the job and its grant stay as they are until MAPPED is sent. */
	mr = make_mr(peer->link, grants->job.grant->key, grants->job.index);

	spin_lock_bh(&peer->lock);
	if (mr) {
		mr->slot = grants->job.slot;
		grants->mrs[mr->slot] = mr;
		list_add(&mr->link, &grants->job.grant->mrs);
	}
	grants->job.mr = mr;
	grants->job.registered = false;
	os_control_queue(peer, &grants->job.answer);
	os_progress_push(peer);
	spin_unlock_bh(&peer->lock);
}

/* A peer loses its connection if a recall, or the invalidation of an MR, takes too long. */
static int grants_tick(struct os_peer *peer)
{
	struct os_grants *grants = grants_of(peer);
	struct grant *oldest = list_first_entry_or_null(&grants->recalled, struct grant, recalled);
	struct granted_mr *mr;

	if (oldest && time_after(jiffies, oldest->recalled_at + peer->timeout))
		return -ETIMEDOUT;
	list_for_each_entry(mr, &grants->retired, link)
		if (time_after(jiffies, mr->retired_at + peer->timeout))
			return -ETIMEDOUT;
	return 0;
}

static int grants_init(struct os_peer *peer)
{
	struct os_grants *grants = grants_of(peer);

	xa_init_flags(&grants->grants, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&grants->recalled);
	INIT_LIST_HEAD(&grants->retired);
	INIT_LIST_HEAD(&grants->to_free);
	os_control_init(&grants->job.answer, send_mapped);
	os_control_init(&grants->reap, reap_mrs);
	grants->mrs = kcalloc(OS_WIRE_MR_SLOTS, sizeof(*grants->mrs), OS_GFP);
	return grants->mrs ? 0 : -ENOMEM;
}

static void grants_exit(struct os_peer *peer)
{
	struct os_grants *grants = grants_of(peer);
	struct grant *grant;
	unsigned long slot;

	xa_for_each(&grants->grants, slot, grant) {
		spin_lock_bh(&peer->lock);
		drop_grant(peer, grant);
		spin_unlock_bh(&peer->lock);
	}
	free_mrs(peer->link, &grants->retired);
	free_mrs(peer->link, &grants->to_free);
	xa_destroy(&grants->grants);
	kfree(grants->mrs);
}

OS_PROTO(os_grant_proto) = {
	.records = {
		OS_RECORD_DEF(RESOLVE, os_record_key, execute_resolve),
		OS_RECORD_DEF(RECALLED, os_record, execute_recalled),
		OS_RECORD_DEF(MAP, os_record_map, execute_map),
	},
	.size[OS_IN_PEER] = sizeof(struct os_grants),
	.peer_init = grants_init,
	.peer_work = grants_work,
	.peer_tick = grants_tick,
	.peer_exit = grants_exit,
};
