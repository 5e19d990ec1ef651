// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a peer: its creation, its heartbeat and timeouts, and its teardown. */
#include <linux/iopoll.h>
#include <linux/slab.h>

#include "base/call.h"
#include "base/trace.h"
#include "core/flow.h"
#include "core/progress.h"

/* Flushing the receive queue involves no network, so it should take far less than this. */
#define DRAIN_TIMEOUT_US	(500 * USEC_PER_MSEC)

/* The protocols' state includes secrets. */
static void peer_free_rcu(struct rcu_head *rcu)
{
	kfree_sensitive(container_of(rcu, struct os_peer, rcu));
}

static void peer_free(struct kref *ref)
{
	struct os_peer *peer = container_of(ref, struct os_peer, ref);
	struct os_context *ctx = peer->ctx;

	/* call_rcu() comes first, since unloading waits for the last context and then for RCU. */
	call_rcu(&peer->rcu, peer_free_rcu);
	os_context_put(ctx);
}

void os_peer_put(struct os_peer *peer)
{
	kref_put(&peer->ref, peer_free);
}

struct os_peer *os_peer_find(struct os_context *ctx, u32 handle)
{
	struct os_peer *peer;

	rcu_read_lock();
	peer = xa_load(&ctx->peers, handle);
	if (peer && !kref_get_unless_zero(&peer->ref))
		peer = NULL;
	rcu_read_unlock();
	return peer;
}

int os_peer_past_errno(struct os_context *ctx, u32 handle)
{
	int cause = 0;

	mutex_lock(&ctx->admit);
	if (ctx->past_errnos[handle % OS_PAST_ERRNOS].handle == handle)
		cause = ctx->past_errnos[handle % OS_PAST_ERRNOS].cause;
	else if (handle && handle < ctx->next_peer)
		cause = -ENOTCONN;
	mutex_unlock(&ctx->admit);
	return cause;
}

int os_peer_check_handle(struct os_context *ctx, u32 handle)
{
	if (handle == ONESIDED_PEER_ALL)
		return -EINVAL;
	return handle == ONESIDED_PEER_ANY || xa_load(&ctx->peers, handle) ||
	       os_peer_past_errno(ctx, handle) ? 0 : -ENOENT;
}

int os_peer_cause(struct os_context *ctx, u32 handle)
{
	struct os_peer *peer = os_peer_find(ctx, handle);
	int cause;

	if (!peer)
		return os_peer_past_errno(ctx, handle) ?: -ENOTCONN;
	cause = READ_ONCE(peer->cause);
	os_peer_put(peer);
	return cause;
}

void os_peer_announce(struct os_peer *peer, enum onesided_kind kind)
{
	const struct onesided_entry entry = {
		.kind = kind,
		.status = kind == ONESIDED_EVENT_PEER_DOWN ? peer->cause : 0,
		.peer = peer->handle,
		.data = kind == ONESIDED_EVENT_PEER_UP ? peer->link->ops->kind : 0,
		.address = peer->address,
	};

	lockdep_assert_held(&peer->lock);
	if (!peer->known || peer->loopback)
		return;
	/* Netlink first, so that its event has been sent by the time the process sees the entry. */
	os_context_notify(peer->ctx, entry.status ? ONESIDED_GENL_PEER_DOWN : ONESIDED_GENL_PEER_UP,
			  peer->handle, &peer->address, entry.status);
	os_inbox_post(peer->inbox, &entry, OS_EVENT_PLAIN);
}

void os_peer_set_state(struct os_peer *peer, enum os_peer_state state)
{
	static const char *const names[] = {
		[OS_PEER_DIALLING] = "dialling", [OS_PEER_GREETING] = "greeting",
		[OS_PEER_UP] = "up", [OS_PEER_DYING] = "dying", [OS_PEER_DEAD] = "dead",
	};

	lockdep_assert_held(&peer->lock);
	peer->state = state;
	trace_onesided_peer_state(peer->ctx->id, peer->handle, names[state], peer->cause);
}

void os_peer_fail_locked(struct os_peer *peer, int cause)
{
	lockdep_assert_held(&peer->lock);
	if (peer->state >= OS_PEER_DYING)
		return;
	/* A request may have failed with reported_errno already, and the cause should match it. */
	if (!peer->cause)
		peer->cause = cause == -EPROTO ? cause : peer->reported_errno ?: cause;
	os_peer_set_state(peer, OS_PEER_DYING);
	queue_work(peer->ctx->mem.owner->wq, &peer->end_work);
}

void os_peer_fail(struct os_peer *peer, int cause)
{
	spin_lock_bh(&peer->lock);
	/* Poll first: a BYE that has arrived gives a better cause than the broken link does. */
	os_progress_poll(peer);
	os_peer_fail_locked(peer, cause);
	spin_unlock_bh(&peer->lock);
}

/* The other end disconnects when it reads BYE, which proves that it has received everything. */
void os_peer_try_bye(struct os_peer *peer)
{
	struct os_record *bye;

	if (!peer->bye_errno || !list_empty(&peer->flows) ||
	    !list_empty(&peer->sent) || !list_empty(&peer->frames.requests) ||
	    peer->frames.asked != peer->frames.answered || peer->parked_injects)
		return;
	bye = os_frame_add(peer, OS_RECORD_BYE, 0, sizeof(*bye));
	if (bye) {
		bye->status = os_wire_status(peer->bye_errno);
		peer->bye_errno = 0;
	}
}

int os_peer_execute_bye(struct os_peer *peer, const struct os_record *record)
{
	return record->status == os_wire_status(-ESHUTDOWN) ? -ESHUTDOWN :
							      -ECONNRESET;
}

static bool has_requests(const struct os_peer *peer)
{
	const struct os_flow *flow;

	list_for_each_entry(flow, &peer->flows, link)
		if (!list_empty(&flow->lists[OS_FLOW_MAIN]))
			return true;
	return false;
}

/*
 * A receiver that is busy with other peers may yet come to our deliveries, so any sign
 * of it counts. But if our process has died, or BYE has been sent, the end must not be
 * put off: then only our own deliveries count.
 */
u64 os_peer_rx_progress(const struct os_peer *peer)
{
	const bool urgent = READ_ONCE(peer->ctx->abandoned) || (peer->cause && !peer->bye_errno);

	return peer->consumed + peer->frames.notifications_acked + (urgent ? 0 : peer->rx_activity);
}

/* A closing peer has only injects left, so each operation that succeeds is progress too. */
static u64 closing_progress(const struct os_peer *peer)
{
	return os_peer_rx_progress(peer) + peer->totals.operations - peer->totals.errors;
}

static void close_in_order(struct os_peer *peer, int status, int bye_errno)
{
	spin_lock_bh(&peer->lock);
	if (!peer->cause) {
		peer->cause = -ECONNABORTED;
		peer->bye_errno = bye_errno;
		os_linger_start(&peer->linger, peer->deadline_ms, closing_progress(peer));
		os_flows_abort(peer, status, true);
		if (peer->state != OS_PEER_UP && !has_requests(peer))
			os_peer_fail_locked(peer, peer->cause);
		os_progress_push(peer);
	}
	spin_unlock_bh(&peer->lock);
}

long os_peer_disconnect_ioctl(struct os_call *call)
{
	u32 handle = call->cmd.handle.handle;
	struct os_peer *peer = os_peer_find(call->object, handle);

	if (!peer)
		return os_peer_past_errno(call->object, handle) ? 0 : -ENOENT;
	close_in_order(peer, -ECONNABORTED, -ESHUTDOWN);
	os_peer_put(peer);
	return 0;
}

void os_peers_close(struct os_context *ctx, int bye_errno)
{
	struct os_peer *peer;

	/* A loopback peer keeps serving the dialling end, and goes down when that end does. */
	mutex_lock(&ctx->admit);
	list_for_each_entry(peer, &ctx->all_peers, all)
		if (!peer->loopback)
			close_in_order(peer, -ECANCELED, bye_errno);
	mutex_unlock(&ctx->admit);
}

void os_peers_leave_home(struct os_context *ctx, u32 home, int cause)
{
	struct os_peer *peer;

	mutex_lock(&ctx->admit);
	list_for_each_entry(peer, &ctx->all_peers, all)
		if (peer->home == home && !peer->loopback)
			close_in_order(peer, -ECONNABORTED, -ESHUTDOWN);
	mutex_unlock(&ctx->admit);
	os_protos_call(home_closed, ctx, home, cause);
}

bool os_watchdog_expired(const struct os_peer *peer, struct os_watchdog *watchdog, bool waiting,
			 u64 progress)
{
	if (!waiting || !watchdog->waiting || progress != watchdog->progress)
		*watchdog = (struct os_watchdog){ progress, jiffies, waiting };
	return time_after(jiffies, watchdog->since + peer->timeout);
}

static bool too_many_leftovers(const struct os_context *ctx)
{
	return READ_ONCE(ctx->events.leftovers) + atomic_read(&ctx->leftovers) >= OS_MAX_LEFTOVERS;
}

static int check_timeouts(struct os_peer *peer)
{
	const int refusal = peer->state == OS_PEER_DIALLING ? READ_ONCE(peer->refused_errno) : 0;
	unsigned int i;
	int err = 0;

	if (time_after(jiffies, peer->last_rx + peer->timeout) ||
	    (peer->cause && os_linger_is_over(&peer->linger, peer->interval,
					      closing_progress(peer))))
		return refusal ?: -ETIMEDOUT;
	if (peer->state != OS_PEER_UP)
		return 0;
	if (os_frames_stalled(peer) ||
	    os_watchdog_expired(peer, &peer->work_watchdog,
				peer->link->completed != peer->link->posted,
				peer->link->completed + peer->link->reads_held))
		return -ETIMEDOUT;
	for (i = 0; i < os_dispatch.nr_protos && !err; i++)
		if (os_dispatch.protos[i]->peer_tick)
			err = os_dispatch.protos[i]->peer_tick(peer);
	return err;
}

static void tick_work(struct work_struct *work)
{
	struct os_peer *peer = container_of(work, struct os_peer, tick.work);
	int err;

	spin_lock_bh(&peer->lock);
	os_progress_poll(peer);
	peer->credits_withheld &= too_many_leftovers(peer->ctx);
	err = check_timeouts(peer);
	if (err)
		os_peer_fail_locked(peer, err);
	if (peer->state == OS_PEER_UP) {
		peer->bulk_last = peer->link->bytes_completed - peer->bulk_mark;
		peer->bulk_mark = peer->link->bytes_completed;
		if (time_after_eq(jiffies, peer->last_tx + peer->interval))
			peer->frames.heartbeat = true;
	}
	os_progress_push(peer);
	if (peer->state < OS_PEER_DYING)
		queue_delayed_work(os_tick_wq, &peer->tick, peer->interval);
	spin_unlock_bh(&peer->lock);
}

static bool drained(struct os_peer *peer)
{
	bool done;

	spin_lock_bh(&peer->lock);
	while (os_progress_poll(peer))
		;
	done = peer->link->drained;
	spin_unlock_bh(&peer->lock);
	return done;
}

/* Frames that the adapter has acknowledged are still executed, since their senders saw success. */
static void stop_link(struct os_peer *peer, struct os_link *link)
{
	bool done;

	if (peer->link_started) {
		link->ops->shut(link);
		read_poll_timeout(drained, done, done, 200, DRAIN_TIMEOUT_US, false, peer);
		spin_lock_bh(&peer->lock);
		peer->link_started = false;
		spin_unlock_bh(&peer->lock);
	}
	link->ops->stop(link);
}

static void free_state(struct os_peer *peer)
{
	unsigned int i;

	for (i = 0; i < peer->nr_protos; i++)
		if (os_dispatch.protos[i]->peer_exit)
			os_dispatch.protos[i]->peer_exit(peer);
	os_frames_exit(peer);
}

/*
 * The teardown, whatever the cause. The link is stopped first. Only then, when the device
 * can touch no memory for this peer, do its requests end and its keys get released.
 */
static void end_work(struct work_struct *work)
{
	struct os_peer *peer = container_of(work, struct os_peer, end_work);
	struct os_context *ctx = peer->ctx;
	struct mem_cgroup *old;
	struct os_link *link;
	bool dialled;

	/* Admission never replaces a dying peer's link, so this link is the last. */
	mutex_lock(&ctx->admit);
	link = peer->link;
	dialled = peer->dialled;
	mutex_unlock(&ctx->admit);

	cancel_delayed_work_sync(&peer->tick);
	cancel_work_sync(&peer->work);
	if (link)
		stop_link(peer, link);

	spin_lock_bh(&peer->lock);
	if (link && link->error == -ENETDOWN && peer->cause == -ECONNRESET && !peer->reported_errno)
		peer->cause = -ENETDOWN;
	os_flows_fail(peer);
	os_peer_set_state(peer, OS_PEER_DEAD);
	spin_unlock_bh(&peer->lock);

	free_state(peer);
	if (link)
		link->ops->free(link);

	spin_lock_bh(&peer->lock);
	os_peer_announce(peer, ONESIDED_EVENT_PEER_DOWN);
	spin_unlock_bh(&peer->lock);
	old = set_active_memcg(ctx->mem.memcg);
	os_inbox_retire(peer->inbox, dialled, !dialled && too_many_leftovers(ctx));
	set_active_memcg(old);
	irq_poll_disable(&peer->irq_poll);

	mutex_lock(&ctx->admit);
	if (!peer->loopback) {
		ctx->past_errnos[peer->handle % OS_PAST_ERRNOS].handle = peer->handle;
		ctx->past_errnos[peer->handle % OS_PAST_ERRNOS].cause = peer->cause;
		xa_erase(&ctx->peers, peer->handle);
		WRITE_ONCE(ctx->nr_peers, ctx->nr_peers - 1);
	}
	list_del(&peer->all);
	mutex_unlock(&ctx->admit);
	os_context_leave(ctx);
	os_peer_put(peer);
}

static void peer_work(struct work_struct *work)
{
	struct os_peer *peer = container_of(work, struct os_peer, work);
	struct mem_cgroup *old = set_active_memcg(peer->ctx->mem.memcg);

	os_protos_call(peer_work, peer);
	set_active_memcg(old);
}

static int init_state(struct os_peer *peer)
{
	int err = os_frames_init(&peer->frames);

	while (!err && peer->nr_protos < os_dispatch.nr_protos) {
		const struct os_proto *proto = os_dispatch.protos[peer->nr_protos];

		err = proto->peer_init ? proto->peer_init(peer) : 0;
		peer->nr_protos += !err;
	}
	if (err)
		return err;
	/* Room for all its notifications, PEER_UP, PEER_DOWN and one OS_EVENT_HINT. */
	peer->inbox = os_inbox_open(&peer->ctx->events,
				    OS_WIRE_NOTIFICATIONS + 3, os_progress_wake,
				    peer);
	if (!peer->inbox)
		return -ENOMEM;
	peer->inbox->home = peer->home;
	return 0;
}

struct os_peer *os_peer_add(struct os_context *ctx, u32 home, struct os_peer *loopback_of)
{
	struct os_peer *peer;

	lockdep_assert_held(&ctx->admit);
	if (os_context_closed(ctx))
		return ERR_PTR(-EBADFD);
	if (READ_ONCE(ctx->events.inboxes) >= OS_MAX_PEERS)
		return ERR_PTR(-EDQUOT);
	peer = kzalloc(os_dispatch.size[OS_IN_PEER], OS_GFP);
	if (!peer)
		return ERR_PTR(-ENOMEM);
	peer->created_ns = ktime_get_ns();
	peer->ctx = ctx;
	peer->home = home;
	peer->credits_withheld = too_many_leftovers(ctx);
	spin_lock_init(&peer->lock);
	INIT_LIST_HEAD(&peer->flows);
	INIT_LIST_HEAD(&peer->sent);
	INIT_LIST_HEAD(&peer->controls);
	INIT_WORK(&peer->work, peer_work);
	INIT_WORK(&peer->end_work, end_work);
	INIT_DELAYED_WORK(&peer->tick, tick_work);
	os_progress_init(peer);
	kref_init(&peer->ref);
	peer->deadline_ms = os_option(ctx, ONESIDED_OPT_DEADLINE_MS);
	peer->timeout = msecs_to_jiffies(peer->deadline_ms * 3 / 4);
	peer->interval = os_tick_interval(peer->deadline_ms);
	peer->last_rx = jiffies;
	if (init_state(peer))
		goto out_free;

	if (loopback_of) {
		peer->loopback = true;
		peer->handle = loopback_of->handle;
	} else if (xa_alloc_cyclic(&ctx->peers, &peer->handle, NULL, OS_HANDLES,
				   &ctx->next_peer, OS_GFP) < 0) {
		goto out_close_inbox;
	}
	/* Not zero: os_context_close() takes the admit mutex before it drops its own count. */
	refcount_inc(&ctx->busy);
	os_context_get(ctx);
	peer->serial = ++ctx->last_serial;
	WRITE_ONCE(ctx->nr_peers, ctx->nr_peers + !loopback_of);
	list_add_tail(&peer->all, &ctx->all_peers);
	queue_delayed_work(os_tick_wq, &peer->tick, peer->interval);
	if (!loopback_of)
		xa_store(&ctx->peers, peer->handle, peer, OS_GFP);
	return peer;

out_close_inbox:
	os_inbox_retire(peer->inbox, false, false);
out_free:
	free_state(peer);
	kfree(peer);
	return ERR_PTR(-ENOMEM);
}
