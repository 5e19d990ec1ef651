// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The dump of every context that a viewer may see. It resumes by handle and never
 * by position, so objects may come and go meanwhile. It takes no lock whose
 * holder could be waiting for a process.
 */
#include <linux/sched/user.h>

#include "abi/netlink.h"
#include "base/report.h"
#include "cm/cm.h"
#include "core/queue.h"
#include "mem/key.h"

#define CORE_PARTS	5

/* Where the dump resumes. It lives in netlink_callback.ctx. */
struct cursor {
	u64 started;	/* later objects are left out, or a dump might never end */
	unsigned long context, index;
	u64 offset;
	unsigned int part;
};

struct dump {
	struct os_report report;
	struct os_context *ctx;
	struct cursor *at;
};

static void put_pages(struct os_report *report, enum onesided_genl_attr type, u64 pages)
{
	os_report_u64(report, type, pages << PAGE_SHIFT);
}

static void put_string(struct os_report *report, enum onesided_genl_attr type, const char *text)
{
	if (*text)
		os_report_put(report, type, text, strlen(text) + 1);
}

static int dump_context(struct dump *d)
{
	struct os_report *r = &d->report;
	struct user_namespace *user_ns = sk_user_ns(NETLINK_CB(d->report.cb->skb).sk);
	struct os_context *ctx = d->ctx;
	unsigned long limit = READ_ONCE(ctx->mem.pin_limit);

	os_report_begin(r, ONESIDED_CMD_CONTEXT);
	os_report_u32(r, ONESIDED_A_PID, pid_vnr(ctx->opener));
	os_report_u32(r, ONESIDED_A_UID, from_kuid_munged(user_ns, ctx->mem.user->uid));
	os_report_put(r, ONESIDED_A_COMM, ctx->comm, strlen(ctx->comm) + 1);
	os_report_u32(r, ONESIDED_A_REGIONS, READ_ONCE(ctx->mem.nr_regions));
	os_report_u32(r, ONESIDED_A_KEYS, READ_ONCE(ctx->mem.nr_keys));
	put_pages(r, ONESIDED_A_PINNED, atomic_long_read(&ctx->mem.pinned));
	put_pages(r, ONESIDED_A_USER_PINNED, atomic_long_read(&ctx->mem.user->locked_vm));
	if (limit != OS_PINS_UNCOUNTED)
		put_pages(r, ONESIDED_A_PIN_LIMIT, limit);
	os_protos_call(report_context, ctx, r);
	return os_report_end(r);
}

static int dump_listeners(struct dump *d)
{
	struct os_report *r = &d->report;
	const struct os_listener *listener;
	int err = 0;

	if (mutex_lock_killable(&d->ctx->admit))
		return -EINTR;
	xa_for_each_start(&os_cm_of(d->ctx)->listeners, d->at->index, listener, d->at->index) {
		os_report_begin(r, ONESIDED_CMD_LISTENER);
		os_report_u32(r, ONESIDED_A_HANDLE, listener->handle);
		os_report_put(r, ONESIDED_A_ADDRESS, &listener->address, sizeof(listener->address));
		err = os_report_end(r);
		if (err)
			break;
	}
	mutex_unlock(&d->ctx->admit);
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

/* Needs the peer's lock. A peer keeps its link and its protocols' state until it is DEAD. */
static int dump_peer(struct dump *d, struct os_peer *peer)
{
	struct os_report *r = &d->report;
	const struct os_frames *frames = &peer->frames;

	os_report_begin(r, ONESIDED_CMD_PEER);
	os_report_u32(r, ONESIDED_A_HANDLE, peer->handle);
	os_report_put(r, ONESIDED_A_ADDRESS, &peer->address, sizeof(peer->address));
	os_report_u32(r, ONESIDED_A_STATE, state_of(peer));
	os_report_flag(r, ONESIDED_A_MIRROR, peer->loopback);
	if (peer->link)
		put_string(r, ONESIDED_A_LINK, peer->link->ops->name);
	if (peer->link_started)
		put_string(r, ONESIDED_A_DEVICE, peer->link->device);
	os_report_u64(r, ONESIDED_A_BYTES_OUT, peer->totals.bytes_out);
	os_report_u64(r, ONESIDED_A_BYTES_IN, peer->totals.bytes_in);
	os_report_u64(r, ONESIDED_A_OPERATIONS, peer->totals.operations);
	os_report_u64(r, ONESIDED_A_ERRORS, peer->totals.errors);
	os_report_u64(r, ONESIDED_A_FRAMES_OUT, peer->totals.frames_out);
	os_report_u64(r, ONESIDED_A_FRAMES_IN, peer->totals.frames_in);
	os_report_left(r, ONESIDED_A_FRAME_CREDITS, OS_WIRE_FRAMES,
		       (u16)(frames->sent - frames->acked));
	os_report_left(r, ONESIDED_A_NOTIFY_CREDITS, OS_WIRE_NOTIFICATIONS,
		       (u16)(frames->notifications_sent - frames->notifications_acked));
	os_report_u64(r, ONESIDED_A_SILENT_MS, jiffies_to_msecs(jiffies - peer->last_rx));
	os_protos_call(report_peer, peer, r);
	return os_report_end(r);
}

static int dump_peers(struct dump *d)
{
	struct os_peer *peer;
	int err = 0;

	if (mutex_lock_killable(&d->ctx->admit))
		return -EINTR;
	list_for_each_entry(peer, &d->ctx->all_peers, all) {
		if (peer->serial < d->at->offset || peer->created_ns > d->at->started)
			continue;
		d->at->offset = peer->serial;
		spin_lock_bh(&peer->lock);
		if (peer->state != OS_PEER_DEAD)
			err = dump_peer(d, peer);
		spin_unlock_bh(&peer->lock);
		if (err)
			break;
	}
	mutex_unlock(&d->ctx->admit);
	return err;
}

static void put_lane(struct os_report *r, const struct os_lane *lane,
		     enum onesided_genl_attr depth, enum onesided_genl_attr pending)
{
	spin_lock_bh(&lane->ring->lock);
	os_report_u32(r, depth, lane->share.size);
	/* The queue's mutex may be held over a page fault, so this reads without it. */
	os_report_u32(r, pending, data_race(lane->nr_started) - lane->nr_ended);
	spin_unlock_bh(&lane->ring->lock);
}

static int dump_queues(struct dump *d)
{
	struct os_report *r = &d->report;
	struct xarray *queues = &d->ctx->queue_numbers;
	const struct os_queue *queue;
	int err = 0;

	xa_lock(queues);
	xa_for_each_start(queues, d->at->index, queue, d->at->index) {
		/* Read without the queue's mutex, as in put_lane(). */
		if (data_race(queue->shut) || queue->created_ns > d->at->started)
			continue;
		os_report_begin(r, ONESIDED_CMD_QUEUE);
		os_report_u32(r, ONESIDED_A_HANDLE, queue->number);
		put_lane(r, queue->lanes, ONESIDED_A_DEPTH, ONESIDED_A_PENDING);
		if (queue->recv_lane != queue->lanes)
			put_lane(r, queue->recv_lane, ONESIDED_A_RECV_DEPTH,
				 ONESIDED_A_RECV_PENDING);
		err = os_report_end(r);
		if (err)
			break;
	}
	xa_unlock(queues);
	return err;
}

static int dump_region(struct dump *d, const struct os_region *region)
{
	struct os_report *r = &d->report;
	const struct os_key *key;
	unsigned int listed = 0;

	os_report_begin(r, ONESIDED_CMD_REGION);
	os_report_u32(r, ONESIDED_A_HANDLE, d->at->index);
	os_report_u64(r, ONESIDED_A_LENGTH, region->length);
	put_pages(r, ONESIDED_A_PINNED, region->nr_pages);
	os_report_flag(r, ONESIDED_A_READ_ONLY, region->read_only);
	os_report_u32(r, ONESIDED_A_KEYS, region->nr_keys);
	list_for_each_entry(key, &region->keys, link) {
		if (!key->name || listed++ == ONESIDED_GENL_LISTED)
			break;
		os_report_put(r, ONESIDED_A_NAME, key->name, key->name_length);
	}
	return os_report_end(r);
}

/* Each protocol has one part of the dump, in which it may describe its state in the regions. */
static int dump_proto_region(struct dump *d, const struct os_region *region)
{
	const struct os_proto *proto = os_dispatch.protos[d->at->part - CORE_PARTS];

	return proto->report_region(d->ctx, region, &d->report, &d->at->offset);
}

/* keys_lock keeps a region alive: its deregistration takes that lock after it leaves the table. */
static int for_regions(struct dump *d,
		       int (*describe)(struct dump *d, const struct os_region *region))
{
	struct os_context *ctx = d->ctx;

	for (;; d->at->index++, d->at->offset = 0) {
		unsigned long wanted = d->at->index;
		const struct os_region *region;
		int err = 0;

		spin_lock_bh(&ctx->mem.keys_lock);
		region = xa_find(&ctx->mem.regions, &d->at->index, U32_MAX - 1, XA_PRESENT);
		if (d->at->index != wanted)
			d->at->offset = 0;
		if (region && region->created_ns <= d->at->started)
			err = describe(d, region);
		spin_unlock_bh(&ctx->mem.keys_lock);
		if (!region || err)
			return err;
		cond_resched();
	}
}

static int dump_regions(struct dump *d)
{
	return for_regions(d, dump_region);
}

static int dump_parts(struct dump *d)
{
	static int (*const parts[CORE_PARTS])(struct dump *d) = {
		dump_context, dump_listeners, dump_peers, dump_queues, dump_regions,
	};
	struct cursor *at = d->at;

	d->report.context = d->ctx->id;
	while (at->part < CORE_PARTS + os_dispatch.nr_protos) {
		int err = 0;

		if (at->part < CORE_PARTS)
			err = parts[at->part](d);
		else if (os_dispatch.protos[at->part - CORE_PARTS]->report_region)
			err = for_regions(d, dump_proto_region);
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
	/* The message for a region with all its keys' names can be larger than a page. */
	cb->min_dump_alloc = SZ_8K;
	return 0;
}

int os_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct os_viewer viewer = os_viewer_of(cb->skb);
	struct dump d = {
		.report = { .skb = skb, .cb = cb, .family = &os_genl_family },
		.at = (struct cursor *)cb->ctx,
	};
	unsigned long id = d.at->context;

	while ((d.ctx = os_context_next(&id))) {
		int err = 0;

		if (id != d.at->context)
			*d.at = (struct cursor){ .started = d.at->started, .context = id };
		if (d.ctx->created_ns <= d.at->started && os_viewer_sees(&viewer, d.ctx))
			err = dump_parts(&d);
		os_context_leave(d.ctx);
		if (err)
			return err == -EMSGSIZE ? skb->len : err;
		if (id++ == U32_MAX)
			break;
		cond_resched();
	}
	return 0;
}
