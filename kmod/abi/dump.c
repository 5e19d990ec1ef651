// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The dump of every context that a viewer may see. It resumes by handle and never
 * by position, so objects may come and go meanwhile. It takes no lock whose
 * holder could be waiting for a process.
 */
#include <linux/sched/user.h>

#include "abi/netlink.h"
#include "cm/admit.h"
#include "core/queue.h"
#include "mem/key.h"
#include "proto/msg/store.h"

/* The next object to give. */
struct cursor {
	u64 started;	/* what is born later is left out, or a dump might never end */
	unsigned long context, index;
	u64 offset;
	unsigned int part;
};

/* One message. The first failure sticks, so only its end needs a check. */
struct writer {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct os_context *ctx;
	struct cursor *at;
	void *header;
	int err;
};

static void put(struct writer *w, enum onesided_genl_attr type, const void *data,
		size_t length)
{
	w->err = w->err ?: nla_put(w->skb, type, length, data);
}

static void put_u32(struct writer *w, enum onesided_genl_attr type, u32 value)
{
	put(w, type, &value, sizeof(value));
}

static void put_u64(struct writer *w, enum onesided_genl_attr type, u64 value)
{
	w->err = w->err ?: nla_put_u64_64bit(w->skb, type, value, ONESIDED_A_PAD);
}

static void put_pages(struct writer *w, enum onesided_genl_attr type, u64 pages)
{
	put_u64(w, type, pages << PAGE_SHIFT);
}

static void put_flag(struct writer *w, enum onesided_genl_attr type, bool value)
{
	if (value)
		w->err = w->err ?: nla_put_flag(w->skb, type);
}

static void put_string(struct writer *w, enum onesided_genl_attr type, const char *text)
{
	if (*text)
		w->err = w->err ?: nla_put_string(w->skb, type, text);
}

static void begin(struct writer *w, enum onesided_genl_cmd cmd)
{
	w->header = genlmsg_put(w->skb, NETLINK_CB(w->cb->skb).portid,
				w->cb->nlh->nlmsg_seq, &os_genl_family, NLM_F_MULTI, cmd);
	w->err = w->header ? 0 : -EMSGSIZE;
	put_u32(w, ONESIDED_A_CONTEXT, w->ctx->id);
}

static int end(struct writer *w)
{
	if (w->err)
		genlmsg_cancel(w->skb, w->header);
	else
		genlmsg_end(w->skb, w->header);
	return w->err;
}

static void put_unexpected(struct writer *w, const struct os_message *message)
{
	struct nlattr *nest = w->err ? NULL : nla_nest_start(w->skb, ONESIDED_A_UNEXPECTED);

	if (!nest) {
		w->err = -EMSGSIZE;
		return;
	}
	put_u32(w, ONESIDED_A_HANDLE, message->filed.label.peer);
	put_u32(w, ONESIDED_A_SPACE, message->filed.label.space);
	put_u64(w, ONESIDED_A_TAG, message->filed.label.tag);
	put_u64(w, ONESIDED_A_LENGTH, message->envelope.length);
	nla_nest_end(w->skb, nest);
}

static int dump_context(struct writer *w)
{
	struct user_namespace *user_ns = sk_user_ns(NETLINK_CB(w->cb->skb).sk);
	struct os_context *ctx = w->ctx;
	unsigned long limit = READ_ONCE(ctx->mem.pin_limit);
	const struct os_message *message;
	unsigned int listed = 0;

	begin(w, ONESIDED_CMD_CONTEXT);
	put_u32(w, ONESIDED_A_PID, pid_vnr(ctx->opener));
	put_u32(w, ONESIDED_A_UID, from_kuid_munged(user_ns, ctx->mem.user->uid));
	put(w, ONESIDED_A_COMM, ctx->comm, strlen(ctx->comm) + 1);
	put_u32(w, ONESIDED_A_REGIONS, READ_ONCE(ctx->mem.nr_regions));
	put_u32(w, ONESIDED_A_KEYS, READ_ONCE(ctx->mem.nr_keys));
	put_pages(w, ONESIDED_A_PINNED, atomic_long_read(&ctx->mem.pinned));
	put_pages(w, ONESIDED_A_USER_PINNED, atomic_long_read(&ctx->mem.user->locked_vm));
	if (limit != OS_PINS_UNCOUNTED)
		put_pages(w, ONESIDED_A_PIN_LIMIT, limit);

	spin_lock_bh(&ctx->store->lock);
	put_u64(w, ONESIDED_A_MESSAGES, ctx->store->match.nr_arrived);
	list_for_each_entry(message, &ctx->store->match.arrived, filed.link) {
		put_unexpected(w, message);
		if (++listed == ONESIDED_GENL_LISTED)
			break;
	}
	spin_unlock_bh(&ctx->store->lock);
	return end(w);
}

static int dump_listeners(struct writer *w)
{
	const struct os_listener *listener;
	int err = 0;

	if (mutex_lock_killable(&w->ctx->admit))
		return -EINTR;
	xa_for_each_start(&w->ctx->listeners, w->at->index, listener, w->at->index) {
		begin(w, ONESIDED_CMD_LISTENER);
		put_u32(w, ONESIDED_A_HANDLE, listener->handle);
		put(w, ONESIDED_A_ADDRESS, &listener->address, sizeof(listener->address));
		err = end(w);
		if (err)
			break;
	}
	mutex_unlock(&w->ctx->admit);
	return err;
}

static enum onesided_genl_state state_of(const struct os_peer *peer)
{
	if (peer->cause)
		return ONESIDED_STATE_CLOSING;
	if (peer->state == OS_PEER_UP)
		return ONESIDED_STATE_UP;
	return peer->state == OS_PEER_GREETING ? ONESIDED_STATE_GREETING :
						 ONESIDED_STATE_DIALLING;
}

static u64 left_of(u64 limit, u64 used)
{
	return limit > used ? limit - used : 0;
}

static void put_credits(struct writer *w, const struct os_peer *peer)
{
	const struct os_frames *frames = &peer->frames;
	const struct os_outbox *out = &peer->outbox;

	put_u64(w, ONESIDED_A_FRAME_CREDITS,
		left_of(OS_WIRE_FRAMES, (u16)(frames->sent - frames->acked)));
	put_u64(w, ONESIDED_A_NOTIFY_CREDITS,
		left_of(OS_WIRE_NOTIFICATIONS,
			(u16)(frames->notifications_sent - frames->notifications_acked)));
	put_u64(w, ONESIDED_A_ENVELOPE_CREDITS,
		left_of(out->limit.envelopes, out->sent.envelopes));
	put_u64(w, ONESIDED_A_BYTE_CREDITS, left_of(out->limit.bytes, out->sent.bytes));
}

/* Under the peer's lock. It keeps its link and its source until it is dead. */
static int dump_peer(struct writer *w, const struct os_peer *peer)
{
	begin(w, ONESIDED_CMD_PEER);
	put_u32(w, ONESIDED_A_HANDLE, peer->handle);
	put(w, ONESIDED_A_ADDRESS, &peer->address, sizeof(peer->address));
	put_u32(w, ONESIDED_A_STATE, state_of(peer));
	put_flag(w, ONESIDED_A_MIRROR, peer->loopback);
	if (peer->link)
		put_string(w, ONESIDED_A_LINK, peer->link->ops->name);
	if (peer->polled)
		put_string(w, ONESIDED_A_DEVICE, peer->link->device);
	put_u64(w, ONESIDED_A_BYTES_OUT, peer->totals.bytes_out);
	put_u64(w, ONESIDED_A_BYTES_IN, peer->totals.bytes_in);
	put_u64(w, ONESIDED_A_OPERATIONS, peer->totals.operations);
	put_u64(w, ONESIDED_A_ERRORS, peer->totals.errors);
	put_u64(w, ONESIDED_A_FRAMES_OUT, peer->totals.frames_out);
	put_u64(w, ONESIDED_A_FRAMES_IN, peer->totals.frames_in);
	put_credits(w, peer);
	put_u64(w, ONESIDED_A_SILENT_MS, jiffies_to_msecs(jiffies - peer->last_rx));
	spin_lock(&w->ctx->store->lock);
	put_u64(w, ONESIDED_A_MESSAGES,
		peer->source->seen.envelopes - peer->source->freed.envelopes);
	spin_unlock(&w->ctx->store->lock);
	return end(w);
}

static int dump_peers(struct writer *w)
{
	struct os_peer *peer;
	int err = 0;

	if (mutex_lock_killable(&w->ctx->admit))
		return -EINTR;
	list_for_each_entry(peer, &w->ctx->all_peers, all) {
		if (peer->serial < w->at->offset || peer->born > w->at->started)
			continue;
		w->at->offset = peer->serial;
		spin_lock_bh(&peer->lock);
		if (peer->state != OS_PEER_DEAD)
			err = dump_peer(w, peer);
		spin_unlock_bh(&peer->lock);
		if (err)
			break;
	}
	mutex_unlock(&w->ctx->admit);
	return err;
}

static void put_lane(struct writer *w, const struct os_lane *lane,
		     enum onesided_genl_attr depth, enum onesided_genl_attr pending)
{
	spin_lock_bh(&lane->ring->lock);
	put_u32(w, depth, lane->share.size);
	/* The queue's mutex may be held over a page fault, so this reads without it. */
	put_u32(w, pending, data_race(lane->nr_started) - lane->nr_ended);
	spin_unlock_bh(&lane->ring->lock);
}

static int dump_queues(struct writer *w)
{
	struct xarray *queues = &w->ctx->queue_numbers;
	const struct os_queue *queue;
	int err = 0;

	xa_lock(queues);
	xa_for_each_start(queues, w->at->index, queue, w->at->index) {
		/* Likewise. */
		if (data_race(queue->shut) || queue->born > w->at->started)
			continue;
		begin(w, ONESIDED_CMD_QUEUE);
		put_u32(w, ONESIDED_A_HANDLE, queue->number);
		put_lane(w, queue->lanes, ONESIDED_A_DEPTH, ONESIDED_A_PENDING);
		if (queue->recv_lane != queue->lanes)
			put_lane(w, queue->recv_lane, ONESIDED_A_RECV_DEPTH,
				 ONESIDED_A_RECV_PENDING);
		err = end(w);
		if (err)
			break;
	}
	xa_unlock(queues);
	return err;
}

static int dump_region(struct writer *w, const struct os_region *region)
{
	const struct os_key *key;
	unsigned int listed = 0;

	begin(w, ONESIDED_CMD_REGION);
	put_u32(w, ONESIDED_A_HANDLE, w->at->index);
	put_u64(w, ONESIDED_A_LENGTH, region->length);
	put_pages(w, ONESIDED_A_PINNED, region->nr_pages);
	put_flag(w, ONESIDED_A_READ_ONLY, region->read_only);
	put_u32(w, ONESIDED_A_KEYS, region->nr_keys);
	list_for_each_entry(key, &region->keys, link) {
		if (!key->name || listed++ == ONESIDED_GENL_LISTED)
			break;
		put(w, ONESIDED_A_NAME, key->name, key->name_length);
	}
	return end(w);
}

static int dump_region_locks(struct writer *w, const struct os_region *region)
{
	struct os_lock_state lock;
	unsigned int i;

	while (os_lock_describe(&w->ctx->locks, region, w->at->offset, &lock)) {
		begin(w, ONESIDED_CMD_LOCK);
		put_u32(w, ONESIDED_A_HANDLE, w->at->index);
		put_u64(w, ONESIDED_A_OFFSET, lock.offset);
		put_flag(w, ONESIDED_A_SHARED, lock.shared);
		put_flag(w, ONESIDED_A_IN_DOUBT, lock.in_doubt);
		put_u32(w, ONESIDED_A_HOLDERS, lock.nr_holders);
		put_u32(w, ONESIDED_A_WAITERS, lock.nr_waiters);
		for (i = 0; i < min_t(u32, lock.nr_holders, ONESIDED_GENL_LISTED); i++)
			put_u32(w, ONESIDED_A_HOLDER, lock.holders[i]);
		for (i = 0; i < min_t(u32, lock.nr_waiters, ONESIDED_GENL_LISTED); i++)
			put_u32(w, ONESIDED_A_WAITER, lock.waiters[i]);
		if (end(w))
			return w->err;
		w->at->offset = lock.offset + 1;
	}
	return 0;
}

/* A deregistration takes keys_lock after the region has left the table. */
static int for_regions(struct writer *w,
		       int (*dump)(struct writer *w, const struct os_region *region))
{
	struct os_context *ctx = w->ctx;

	for (;; w->at->index++, w->at->offset = 0) {
		unsigned long wanted = w->at->index;
		const struct os_region *region;
		int err = 0;

		spin_lock_bh(&ctx->mem.keys_lock);
		region = xa_find(&ctx->mem.regions, &w->at->index, U32_MAX - 1, XA_PRESENT);
		if (w->at->index != wanted)
			w->at->offset = 0;
		if (region && region->born <= w->at->started)
			err = dump(w, region);
		spin_unlock_bh(&ctx->mem.keys_lock);
		if (!region || err)
			return err;
		cond_resched();
	}
}

static int dump_regions(struct writer *w)
{
	return for_regions(w, dump_region);
}

static int dump_locks(struct writer *w)
{
	return for_regions(w, dump_region_locks);
}

static int dump_parts(struct writer *w)
{
	static int (*const parts[])(struct writer *w) = {
		dump_context, dump_listeners, dump_peers, dump_queues, dump_regions,
		dump_locks,
	};
	struct cursor *at = w->at;

	while (at->part < ARRAY_SIZE(parts)) {
		int err = parts[at->part](w);

		if (err)
			return err;
		at->part++;
		at->index = 0;
		at->offset = 0;
	}
	return 0;
}

int os_dump_start(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct cursor) > sizeof(cb->ctx));
	((struct cursor *)cb->ctx)->started = ktime_get_ns();
	/* A region with all its names is more than a page. */
	cb->min_dump_alloc = SZ_8K;
	return 0;
}

int os_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct os_viewer viewer = os_viewer_of(cb->skb);
	struct writer w = { .skb = skb, .cb = cb, .at = (struct cursor *)cb->ctx };
	unsigned long id = w.at->context;

	while ((w.ctx = os_context_next(&id))) {
		int err = 0;

		if (id != w.at->context)
			*w.at = (struct cursor){ .started = w.at->started, .context = id };
		if (w.ctx->born <= w.at->started && os_viewer_sees(&viewer, w.ctx))
			err = dump_parts(&w);
		os_context_leave(w.ctx);
		if (err)
			return err == -EMSGSIZE ? skb->len : err;
		if (id++ == U32_MAX)
			break;
		cond_resched();
	}
	return 0;
}
