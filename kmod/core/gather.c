// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/sched/clock.h>

#include "core/flow.h"
#include "core/progress.h"
#include "core/sq.h"

/* Two, since data and then a flag or a count is so common. After a long burst, only one. */
#define PROMPT_CALLS	2
#define LONG_BURST	8
/*
 * The timer runs for as long as this many doorbells take, so that it costs little beside
 * what gathering saves, and is short where doorbells are cheap. It follows that a burst
 * of this many calls gains more than it can lose by waiting for the timer.
 */
#define PERIOD_DOORBELLS	32
#define MIN_PERIOD_NS		(50 * NSEC_PER_USEC)
#define MAX_BACKOFF	1024U

static u64 bound_ns(const struct os_ring *ring)
{
	return (u64)os_option(ring->ctx, ONESIDED_OPT_GATHER_US) * NSEC_PER_USEC;
}

static void post_at_once(struct os_peer *peer)
{
	os_peer_transmit(peer);
	os_progress_after_post(peer, false);
}

/*
 * Returns how many operations the round has gathered, or zero if all had left already. Peers
 * are named by handle, as in progress.c.
 */
static u32 end_round(struct os_ring *ring)
{
	struct os_gather *gather = &ring->gather;
	u32 peers[OS_GATHER_PEERS], count, calls, posted, i;
	bool any = false;

	spin_lock_bh(&ring->lock);
	posted = gather->invited ? os_sq_hand_over(ring) : 0;
	calls = READ_ONCE(gather->calls);
	count = gather->count;
	memcpy(peers, gather->peers, count * sizeof(*peers));
	gather->count = 0;
	WRITE_ONCE(gather->timing, false);
	WRITE_ONCE(gather->round, gather->round + 1);
	os_ring_show_flags(ring);
	hrtimer_try_to_cancel(&gather->timer);
	spin_unlock_bh(&ring->lock);

	rcu_read_lock();
	for (i = 0; i < count; i++) {
		struct os_peer *peer = xa_load(&ring->ctx->peers, peers[i]);

		if (!peer)
			continue;
		spin_lock_bh(&peer->lock);
		if (peer->frames.open) {
			any = true;
			post_at_once(peer);
		}
		spin_unlock_bh(&peer->lock);
	}
	rcu_read_unlock();
	return any || posted ? calls + posted : 0;
}

void os_gather_release(struct os_ring *ring)
{
	if (READ_ONCE(ring->gather.calls))
		WRITE_ONCE(ring->gather.backoff, READ_ONCE(ring->gather.backoff) * 3 / 4);
	end_round(ring);
}

/*
 * A process that posts a few operations and does not come back, as one that spins on a counter,
 * only loses time. So short bursts then send at once for a while, and longer each time.
 */
static enum hrtimer_restart expired(struct hrtimer *timer)
{
	struct os_ring *ring = container_of(timer, struct os_ring, gather.timer);
	struct os_gather *gather = &ring->gather;
	const s64 idle = local_clock() - READ_ONCE(gather->last_call);
	const s64 period = READ_ONCE(gather->period_ns);
	const s64 saved = end_round(ring) * READ_ONCE(gather->doorbell_ns);

	if (saved && saved < period && idle > period / 2) {
		const u32 backoff = min(2 * READ_ONCE(gather->backoff) + 1, MAX_BACKOFF);

		WRITE_ONCE(gather->backoff, backoff);
		WRITE_ONCE(gather->wary_bursts, backoff);
	}
	return HRTIMER_NORESTART;
}

bool os_gather_set_timer(struct os_ring *ring, const struct os_flow *flow)
{
	struct os_gather *gather = &ring->gather;
	u64 period = bound_ns(ring);

	lockdep_assert_held(&ring->lock);
	if (gather->timing || !period)
		return gather->timing;
	if (flow)
		period = min(period, max_t(u64, PERIOD_DOORBELLS * flow->burst.doorbell_ns,
					   MIN_PERIOD_NS));
	WRITE_ONCE(gather->timing, true);
	WRITE_ONCE(gather->calls, 0);
	WRITE_ONCE(gather->period_ns, period);
	hrtimer_start(&gather->timer, period, HRTIMER_MODE_REL_SOFT);
	os_ring_show_flags(ring);
	return true;
}

/*
 * Makes sure that end_round() will come to the peer, or returns false. That function
 * ends a round before it takes the peer's lock, which the caller holds. So if the round
 * in which the peer was listed has not ended, that visit is still to come.
 */
static bool list_peer(struct os_ring *ring, struct os_flow *flow)
{
	struct os_gather *gather = &ring->gather;
	struct os_burst *burst = &flow->burst;
	bool listed;

	if (burst->round == READ_ONCE(gather->round))
		return true;
	spin_lock(&ring->lock);
	listed = gather->count < OS_GATHER_PEERS && os_gather_set_timer(ring, flow);
	if (listed) {
		burst->round = gather->round;
		gather->peers[gather->count++] = flow->peer->handle;
	}
	spin_unlock(&ring->lock);
	return listed;
}

/* Whether the process has been as quick with this call as one that streams would be. */
static bool is_quick(const struct os_flow *flow, u64 gap)
{
	const struct os_burst *burst = &flow->burst;

	if (gap < burst->doorbell_ns || !list_empty(&flow->peer->sent))
		return true;
	/* Time that went to other tasks does not count, unless an answer has come meanwhile. */
	return current->nivcsw != burst->preemptions &&
	       flow->peer->frames.done == burst->frames_received;
}

/* A process that has taken entries since its last call may be answering one, and not streaming. */
static bool continues_burst(const struct os_ring *ring, const struct os_flow *flow, u32 head,
			    u64 now)
{
	const u64 gap = now - flow->burst.last_call;

	return (head == flow->burst.head || flow->peer->frames.open) && gap < bound_ns(ring) &&
	       is_quick(flow, gap);
}

/* Counts the call, and returns whether it may leave its frame open. */
static bool may_gather(struct os_ring *ring, struct os_flow *flow, u64 now)
{
	const u32 head = os_ring_user_head(ring);
	struct os_burst *burst = &flow->burst;

	if (!continues_burst(ring, flow, head, now)) {
		burst->prompt_calls = burst->calls >= LONG_BURST ? 1 : PROMPT_CALLS;
		burst->calls = 0;
	}
	burst->head = head;
	burst->frames_received = flow->peer->frames.done;
	burst->preemptions = current->nivcsw;
	if (burst->calls == burst->prompt_calls && burst->calls < PERIOD_DOORBELLS) {
		const u32 wary_bursts = READ_ONCE(ring->gather.wary_bursts);

		if (wary_bursts) {
			WRITE_ONCE(ring->gather.wary_bursts, wary_bursts - 1);
			burst->prompt_calls = PERIOD_DOORBELLS;
		}
	}
	burst->calls++;
	return os_burst_gathers(burst);
}

void os_burst_extend(struct os_burst *burst, u32 calls)
{
	burst->calls += calls;
	burst->last_call = local_clock();
}

void os_gather_post(struct os_ring *ring, struct os_flow *flow)
{
	struct os_burst *burst = &flow->burst;
	struct os_peer *peer = flow->peer;
	u64 now, posted;

	lockdep_assert_held(&peer->lock);
	/* The same-host link has no doorbell to save. */
	if (peer->state != OS_PEER_UP || peer->link->ops->copies) {
		burst->calls = 0;
		post_at_once(peer);
		return;
	}
	now = local_clock();
	if (!may_gather(ring, flow, now)) {
		post_at_once(peer);
		burst->last_call = local_clock();
		burst->doorbell_ns = burst->last_call - now;
		return;
	}

	/* The process is not idle during this call, which is long if it fills a frame. */
	WRITE_ONCE(ring->gather.last_call, now + bound_ns(ring));
	WRITE_ONCE(ring->gather.doorbell_ns, burst->doorbell_ns);
	posted = peer->link->posted;
	peer->frames.gathering = true;
	os_peer_transmit(peer);
	peer->frames.gathering = false;
	if (peer->frames.open && !list_peer(ring, flow))
		os_peer_transmit(peer);
	if (peer->link->posted == posted) {
		os_progress_arm(peer);
	} else {
		os_progress_after_post(peer, false);
		now = local_clock();
	}
	burst->last_call = now;
	WRITE_ONCE(ring->gather.last_call, now);
	WRITE_ONCE(ring->gather.calls, READ_ONCE(ring->gather.calls) + 1);
}

void os_gather_init(struct os_gather *gather)
{
	/* A new flow has been listed in round zero. */
	gather->round = 1;
	hrtimer_setup(&gather->timer, expired, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
}

void os_gather_exit(struct os_gather *gather)
{
	hrtimer_cancel(&gather->timer);
}
