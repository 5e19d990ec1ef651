// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The target's end of a lock: one peer's claims, and telling it their verdicts.
 * A claim is decided by whichever peer releases the lock, so verdicts wait in a
 * list under the table's lock until this peer's own pump sends them.
 */
#include <linux/slab.h>

#include "core/grant.h"
#include "core/progress.h"
#include "proto/op.h"

/* Claims that could not be allocated, and whose refusal has yet to be sent. */
#define MAX_UNSTORED	64

struct remote_claim {
	struct os_claim claim;
	struct os_peer *peer;
	u32 id;
	bool told;			/* its verdict has been sent */
	struct list_head decided;
	struct list_head untold;	/* among its grant's waiters, until then */
};

struct os_claims {
	struct xarray by_slot;		/* under the peer's lock */
	struct list_head decided;	/* under the table's lock */
	struct os_control verdicts;
	u32 unstored[MAX_UNSTORED], nr_unstored;
	bool executing;			/* under both: the pump will run anyway */
};

static void decided(struct os_claim *claim)
{
	struct remote_claim *remote = container_of(claim, typeof(*remote), claim);
	struct os_claims *claims = remote->peer->claims;

	list_add_tail(&remote->decided, &claims->decided);
	if (claims->executing)
		os_control_queue(remote->peer, &claims->verdicts);
	else
		os_progress_summon(remote->peer);
}

static void claims_summoned(struct os_peer *peer)
{
	os_control_queue(peer, &peer->claims->verdicts);
}

/* Needs the table's lock. */
static void drop(struct remote_claim *remote, enum os_release how)
{
	struct os_peer *peer = remote->peer;

	list_del(&remote->decided);
	list_del(&remote->untold);
	/* A holder that never heard of its grant has changed nothing. */
	os_lock_release(&peer->ctx->locks, &remote->claim,
			remote->told ? how : OS_LEFT_AS_FOUND);
	xa_erase(&peer->claims->by_slot, remote->id % OS_WIRE_LOCK_SLOTS);
	kfree(remote);
}

/* An honest peer has withdrawn them, or is about to. No other may keep its place. */
static void claims_vacated(struct os_peer *peer, struct list_head *waiters)
{
	spin_lock(&peer->ctx->locks.lock);
	while (!list_empty(waiters))
		drop(list_last_entry(waiters, struct remote_claim, untold), OS_LEFT_AS_FOUND);
	spin_unlock(&peer->ctx->locks.lock);
}

static bool send_verdict(struct os_peer *peer, u32 id, int status, u64 token)
{
	struct os_record_verdict *verdict =
		os_frame_add(peer, OS_RECORD_VERDICT, 0, sizeof(*verdict));

	if (!verdict)
		return false;
	verdict->head.status = os_wire_status(status);
	verdict->token = cpu_to_le64(token);
	verdict->id = cpu_to_le32(id);
	verdict->reserved = 0;
	return true;
}

static bool send_verdicts(struct os_peer *peer, struct os_control *control)
{
	struct os_claims *claims = peer->claims;
	struct remote_claim *remote, *next;
	bool all;

	for (; claims->nr_unstored; claims->nr_unstored--)
		if (!send_verdict(peer, claims->unstored[claims->nr_unstored - 1],
				  -ENOMEM, 0))
			return false;

	spin_lock(&peer->ctx->locks.lock);
	list_for_each_entry_safe(remote, next, &claims->decided, decided) {
		if (!send_verdict(peer, remote->id, remote->claim.status,
				  remote->claim.token))
			break;
		remote->told = true;
		list_del_init(&remote->untold);
		list_del_init(&remote->decided);
		if (!remote->claim.held)
			drop(remote, OS_LEFT_AS_FOUND);
	}
	all = list_empty(&claims->decided);
	spin_unlock(&peer->ctx->locks.lock);
	return all;
}

static int add_claim(struct os_peer *peer, const struct os_record_lock *record,
		     const struct os_key *key)
{
	struct remote_claim *remote = kzalloc(sizeof(*remote), os_overdraft_gfp(peer->ctx));
	struct os_locks *locks = &peer->ctx->locks;
	struct os_claims *claims = peer->claims;
	int err;

	if (!remote)
		return -ENOMEM;
	remote->claim.decided = decided;
	remote->claim.shared = record->head.flags & OS_LOCK_SHARED;
	remote->claim.peer = peer->handle;
	remote->peer = peer;
	remote->id = le32_to_cpu(record->id);
	INIT_LIST_HEAD(&remote->decided);
	err = xa_insert(&claims->by_slot, remote->id % OS_WIRE_LOCK_SLOTS, remote,
			OS_GFP_ATOMIC);
	if (err) {
		kfree(remote);
		return err == -EBUSY ? -EPROTO : err;
	}

	list_add_tail(&remote->untold, os_grant_waiters(peer, &record->head));
	spin_lock(&locks->lock);
	claims->executing = true;
	os_lock_claim(locks, &remote->claim, key->region,
		      key->offset + le64_to_cpu(record->offset),
		      record->head.flags & OS_LOCK_TRY);
	claims->executing = false;
	spin_unlock(&locks->lock);
	return 0;
}

int os_claim_execute_lock(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_lock *record = os_record_as(lock, head);
	struct os_key *key = os_grant_check(peer, head, le64_to_cpu(record->offset),
					    1, ONESIDED_LOCK);
	struct os_claims *claims = peer->claims;
	struct mem_cgroup *old;
	int err;

	if (!key)
		return -EPROTO;
	old = set_active_memcg(peer->ctx->memcg);
	err = add_claim(peer, record, key);
	set_active_memcg(old);
	if (err != -ENOMEM || claims->nr_unstored == MAX_UNSTORED)
		return err;
	claims->unstored[claims->nr_unstored++] = le32_to_cpu(record->id);
	os_control_queue(peer, &claims->verdicts);
	return 0;
}

/* It arrives behind the holder's writes, so the lock may pass on at once. */
int os_claim_execute_release(struct os_peer *peer, const struct os_record *record)
{
	u32 id = le32_to_cpu(record->slot);
	struct remote_claim *remote = xa_load(&peer->claims->by_slot,
					      id % OS_WIRE_LOCK_SLOTS);
	enum os_release how = OS_LEFT_AS_FOUND;

	if (record->flags & OS_RELEASE_ANSWER && !os_frame_reply(peer, 0, 0))
		return -EPROTO;
	/* A withdrawal may have crossed a refusal. */
	if (!remote || remote->id != id)
		return 0;
	if (record->flags & OS_RELEASE_DIED)
		how = OS_LEFT_BY_DEATH;
	else if (record->flags & OS_RELEASE_CONSISTENT)
		how = OS_LEFT_CONSISTENT;
	spin_lock(&peer->ctx->locks.lock);
	drop(remote, how);
	spin_unlock(&peer->ctx->locks.lock);
	return 0;
}

static int claims_init(struct os_peer *peer)
{
	struct os_claims *claims = kzalloc(sizeof(*claims), OS_GFP);

	if (!claims)
		return -ENOMEM;
	xa_init_flags(&claims->by_slot, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&claims->decided);
	os_control_init(&claims->verdicts, send_verdicts);
	peer->claims = claims;
	return 0;
}

/* The link has stopped, so nothing of this holder's can land any more. */
static void claims_exit(struct os_peer *peer)
{
	struct os_claims *claims = peer->claims;
	struct remote_claim *remote;
	unsigned long slot;

	if (!claims)
		return;
	xa_for_each(&claims->by_slot, slot, remote) {
		spin_lock_bh(&peer->ctx->locks.lock);
		drop(remote, OS_LEFT_BY_DEATH);
		spin_unlock_bh(&peer->ctx->locks.lock);
	}
	xa_destroy(&claims->by_slot);
	kfree(claims);
}

const struct os_service os_claim_service = {
	.init = claims_init,
	.summoned = claims_summoned,
	.vacated = claims_vacated,
	.exit = claims_exit,
};
