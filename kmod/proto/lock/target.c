// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The target's end of a lock: one peer's lock requests, and the replies to them. A request is
 * often granted by another peer's release, which cannot take this peer's lock. So decided requests
 * wait in a list under the table's lock, and this peer is kicked to transmit their replies.
 */
#include <linux/slab.h>

#include "core/grant.h"
#include "core/progress.h"
#include "proto/lock/lock.h"

struct remote_request {
	struct os_lock_request request;
	struct os_peer *peer;
	u32 id;
	bool replied;			/* its lock reply has been sent */
	struct list_head decided;
	struct os_key_waiter key_waiter;	/* on its key slot, until @replied */
};

static void decided(struct os_lock_request *request)
{
	struct remote_request *remote = container_of(request, typeof(*remote), request);
	struct os_lock_requests *requests = &os_lock_peer(remote->peer)->requests;

	list_add_tail(&remote->decided, &requests->decided);
	if (requests->executing)
		os_control_queue(remote->peer, &requests->replies);
	else
		os_peer_kick(remote->peer);
}

void os_lock_requests_kicked(struct os_peer *peer)
{
	os_control_queue(peer, &os_lock_peer(peer)->requests.replies);
}

/* Needs the table's lock. */
static void drop(struct remote_request *remote, enum os_release how)
{
	struct os_peer *peer = remote->peer;

	list_del(&remote->decided);
	list_del(&remote->key_waiter.link);
	/* A holder that was never told that it has the lock has changed nothing. */
	os_lock_release(os_locks_of(peer->ctx), &remote->request,
			remote->replied ? how : OS_LEFT_AS_FOUND);
	xa_erase(&os_lock_peer(peer)->requests.by_slot, remote->id % OS_WIRE_LOCK_SLOTS);
	kfree(remote);
}

/*
 * The peer has given up the key through which this request waits. An honest peer has
 * withdrawn the request, or is about to; a dishonest one must not keep its place.
 */
static void slot_given_up(struct os_key_waiter *waiter, int status)
{
	struct remote_request *remote = container_of(waiter, typeof(*remote), key_waiter);
	struct os_locks *locks = os_locks_of(remote->peer->ctx);

	spin_lock(&locks->lock);
	drop(remote, OS_LEFT_AS_FOUND);
	spin_unlock(&locks->lock);
}

static bool send_reply(struct os_peer *peer, u32 id, int status, u64 token)
{
	struct os_record_lock_reply *reply =
		os_frame_add(peer, OS_RECORD_LOCK_REPLY, 0, sizeof(*reply));

	if (!reply)
		return false;
	reply->head.status = os_wire_status(status);
	reply->token = cpu_to_le64(token);
	reply->id = cpu_to_le32(id);
	reply->reserved = 0;
	return true;
}

static bool send_replies(struct os_peer *peer, struct os_control *control)
{
	struct os_lock_requests *requests = &os_lock_peer(peer)->requests;
	struct remote_request *remote, *next;
	bool all;

	for (; requests->nr_unstored; requests->nr_unstored--)
		if (!send_reply(peer, requests->unstored[requests->nr_unstored - 1], -ENOMEM, 0))
			return false;

	spin_lock(&os_locks_of(peer->ctx)->lock);
	list_for_each_entry_safe(remote, next, &requests->decided, decided) {
		if (!send_reply(peer, remote->id, remote->request.status, remote->request.token))
			break;
		remote->replied = true;
		list_del_init(&remote->key_waiter.link);
		list_del_init(&remote->decided);
		if (!remote->request.held)
			drop(remote, OS_LEFT_AS_FOUND);
	}
	all = list_empty(&requests->decided);
	spin_unlock(&os_locks_of(peer->ctx)->lock);
	return all;
}

static int add_request(struct os_peer *peer, const struct os_record_lock *record,
		       const struct os_key *key)
{
	struct remote_request *remote = kzalloc(sizeof(*remote), os_overdraft_gfp(&peer->ctx->mem));
	struct os_locks *locks = os_locks_of(peer->ctx);
	struct os_lock_requests *requests = &os_lock_peer(peer)->requests;
	int err;

	if (!remote)
		return -ENOMEM;
	remote->request.decided = decided;
	remote->request.shared = record->head.flags & OS_LOCK_SHARED;
	remote->request.peer = peer->handle;
	remote->peer = peer;
	remote->id = le32_to_cpu(record->id);
	INIT_LIST_HEAD(&remote->decided);
	err = xa_insert(&requests->by_slot, remote->id % OS_WIRE_LOCK_SLOTS, remote, OS_GFP_ATOMIC);
	if (err) {
		kfree(remote);
		return err == -EBUSY ? -EPROTO : err;
	}

	remote->key_waiter.revoked = slot_given_up;
	os_grant_add_waiter(peer, &record->head, &remote->key_waiter);
	spin_lock(&locks->lock);
	requests->executing = true;
	os_lock_acquire(locks, &remote->request, key->region,
			key->offset + le64_to_cpu(record->offset),
			record->head.flags & OS_LOCK_TRY);
	requests->executing = false;
	spin_unlock(&locks->lock);
	return 0;
}

int os_lock_execute_lock(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_lock *record = os_record_as(lock, head);
	struct os_key *key = os_grant_check(peer, head, le64_to_cpu(record->offset),
					    1, ONESIDED_LOCK);
	struct os_lock_requests *requests = &os_lock_peer(peer)->requests;
	struct mem_cgroup *old;
	int err;

	if (!key)
		return -EPROTO;
	old = set_active_memcg(peer->ctx->mem.memcg);
	err = add_request(peer, record, key);
	set_active_memcg(old);
	if (err != -ENOMEM || requests->nr_unstored == OS_MAX_UNSTORED)
		return err;
	requests->unstored[requests->nr_unstored++] = le32_to_cpu(record->id);
	os_control_queue(peer, &requests->replies);
	return 0;
}

/* A RELEASE arrives behind the holder's writes, so the lock may pass on at once. */
int os_lock_execute_release(struct os_peer *peer, const struct os_record *record)
{
	u32 id = le32_to_cpu(record->slot);
	struct remote_request *remote = xa_load(&os_lock_peer(peer)->requests.by_slot,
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
	spin_lock(&os_locks_of(peer->ctx)->lock);
	drop(remote, how);
	spin_unlock(&os_locks_of(peer->ctx)->lock);
	return 0;
}

void os_lock_requests_init(struct os_peer *peer)
{
	struct os_lock_requests *requests = &os_lock_peer(peer)->requests;

	xa_init_flags(&requests->by_slot, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&requests->decided);
	os_control_init(&requests->replies, send_replies);
}

/* The link has stopped, so no write of this peer's can land after its locks pass on. */
void os_lock_requests_exit(struct os_peer *peer)
{
	struct os_lock_requests *requests = &os_lock_peer(peer)->requests;
	struct remote_request *remote;
	unsigned long slot;

	xa_for_each(&requests->by_slot, slot, remote) {
		spin_lock_bh(&os_locks_of(peer->ctx)->lock);
		drop(remote, OS_LEFT_BY_DEATH);
		spin_unlock_bh(&os_locks_of(peer->ctx)->lock);
	}
	xa_destroy(&requests->by_slot);
}
