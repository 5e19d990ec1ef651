// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Arriving frames always interrupt, so a target serves its peers even while its process
 * is stopped. Send completions interrupt only when something waits for them and no
 * thread polls, so a caller that submits and waits takes no interrupt for its own work.
 */
#include "core/flow.h"
#include "core/progress.h"

/* What one pass counts for in the softirq's budget. */
#define POLL_WEIGHT	16

static __always_inline bool poll(struct os_peer *peer, bool frames)
{
	struct os_link *link = peer->link;

	lockdep_assert_held(&peer->lock);
	if (!peer->link_started || !link->ops->poll(link, frames))
		return false;
	if (link->read_completed) {
		/* A completed READ is a sign of life; heartbeats may be behind its data. */
		link->read_completed = false;
		peer->last_rx = jiffies;
	}
	os_flows_retire(peer);
	if (unlikely(link->error))
		os_peer_fail_locked(peer, link->error);
	if (frames || os_peer_busy(peer) || peer->cause)
		os_peer_transmit(peer);
	return true;
}

bool os_progress_poll(struct os_peer *peer)
{
	return poll(peer, true);
}

/*
 * A waiter names its peer by handle, so that threads share no reference count. RCU
 * keeps the peer's memory, and poll() does nothing once the link has stopped.
 */
bool os_progress_spin(struct os_context *ctx, u32 handle)
{
	struct os_peer *peer;
	bool copied = false;

	rcu_read_lock();
	peer = xa_load(&ctx->peers, handle);
	/* Whoever holds the lock is making the progress. */
	if (peer && spin_trylock_bh(&peer->lock)) {
		/* If only send completions are awaited, skip the frames, which interrupt anyway. */
		if (poll(peer, list_empty(&peer->sent) || !list_empty(&peer->flows)))
			copied = peer->link->ops->copies &&
				 peer->link->bytes_posted != peer->link->bytes_completed;
		spin_unlock_bh(&peer->lock);
	}
	rcu_read_unlock();
	return copied;
}

void os_progress_hand_back(struct os_context *ctx, u32 handle)
{
	struct os_peer *peer;

	rcu_read_lock();
	peer = xa_load(&ctx->peers, handle);
	if (peer) {
		spin_lock_bh(&peer->lock);
		os_progress_arm(peer);
		spin_unlock_bh(&peer->lock);
	}
	rcu_read_unlock();
}

bool os_progress_after_post(struct os_peer *peer, bool will_poll)
{
	if (peer->link_started && peer->link->runs_in_softirq) {
		spin_unlock_bh(&peer->lock);
		spin_lock_bh(&peer->lock);
	}
	poll(peer, false);
	if (will_poll && (os_peer_busy(peer) || peer->frames.asked != peer->frames.answered))
		return false;
	os_progress_arm(peer);
	return true;
}

void os_progress_arm(struct os_peer *peer)
{
	struct os_link *link = peer->link;
	bool work;

	lockdep_assert_held(&peer->lock);
	if (!peer->link_started || peer->state >= OS_PEER_DYING)
		return;
	work = link->completed != link->posted && (os_peer_busy(peer) || link->holding);
	if ((work || !READ_ONCE(link->armed)) && link->ops->arm(link, work))
		os_progress_wake(peer);
}

void os_progress_push(struct os_peer *peer)
{
	os_peer_transmit(peer);
	os_progress_arm(peer);
}

void os_progress_wake(void *owner)
{
	struct os_peer *peer = owner;

	irq_poll_sched(&peer->irq_poll);
}

void os_peer_kick(struct os_peer *peer)
{
	/* Pairs with handle_kick(). The flag must be set before irq_poll_sched() looks. */
	smp_store_mb(peer->kicked, true);
	os_progress_wake(peer);
}

/*
 * irq_poll_complete() comes first, so that no wake is lost. This function may therefore outlast
 * irq_poll_disable(), which is safe because the peer is freed only after an RCU grace period.
 */
static int softirq_poll(struct irq_poll *irq_poll, int budget)
{
	struct os_peer *peer = container_of(irq_poll, struct os_peer, irq_poll);

	irq_poll_complete(irq_poll);
	/* Pairs with irq_poll_sched(): a wake that found it scheduled is seen below. */
	smp_mb__after_atomic();
	spin_lock(&peer->lock);
	if (!os_progress_poll(peer))
		os_peer_transmit(peer);
	os_progress_arm(peer);
	spin_unlock(&peer->lock);
	return POLL_WEIGHT - 1;
}

void os_progress_init(struct os_peer *peer)
{
	irq_poll_init(&peer->irq_poll, POLL_WEIGHT, softirq_poll);
}
