// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "core/flow.h"

/* The failure that the process has yet to learn of, if there is one. */
static int unseen(struct os_failures *failures, struct os_ring *ring)
{
	if (unlikely(failures->status) && !failures->unended) {
		spin_lock(&ring->lock);
		os_ring_reap(ring);
		if (ring->reaped >= failures->entries)
			failures->status = 0;
		spin_unlock(&ring->lock);
	}
	return failures->unreported ?: failures->status;
}

void os_barrier_add(struct os_request *req)
{
	struct os_flow *flow = req->flow;

	req->flags |= OS_REQ_BARRIER;
	if (req->op.flags & ONESIDED_F_FENCE && !(req->flags & OS_REQ_UNORDERED))
		req->flags |= OS_REQ_FENCED;
	spin_lock_bh(&flow->peer->lock);
	req->barrier.inherited = unseen(&flow->failures, req->lane->ring) ?:
				 req->op.flags & ONESIDED_F_AFTER_FAILURE ? -ECANCELED : 0;
	if (likely(!req->barrier.inherited))
		list_add_tail(&req->barrier.link, &flow->failures.barriers);
	else
		INIT_LIST_HEAD(&req->barrier.link);
	spin_unlock_bh(&flow->peer->lock);
}

void os_barrier_remove(struct os_request *req)
{
	spin_lock_bh(&req->flow->peer->lock);
	list_del(&req->barrier.link);
	spin_unlock_bh(&req->flow->peer->lock);
}

void os_barrier_end(struct os_request *req)
{
	struct os_failures *failures = &req->flow->failures;

	list_del(&req->barrier.link);
	/* A flush that was cancelled has reported nothing. */
	if (unlikely(req->barrier.inherited) && req->def->flushes &&
	    req->status != -ECANCELED && req->ordinal > failures->unreported_ordinal)
		failures->unreported = 0;
}

/* A request that was cancelled because of an earlier failure passes on that failure's status. */
static int root_cause(const struct os_request *req, int status)
{
	return status == -ECANCELED ? req->barrier.inherited ?: status : status;
}

void os_failure_begin(struct os_request *req, int status)
{
	struct os_failures *failures = &req->flow->failures;
	struct os_request *barrier, *earlier;

	/* When the peer goes down, each barrier ends with that cause by itself. */
	if (!req->def->accesses || req->flags & OS_REQ_FAILING ||
	    req->flow->peer->state >= OS_PEER_DYING)
		return;
	req->flags |= OS_REQ_FAILING;
	failures->unended++;
	failures->status = root_cause(req, status);
	list_for_each_entry_safe_reverse(barrier, earlier, &failures->barriers, barrier.link) {
		if (barrier->ordinal <= req->ordinal)
			break;
		barrier->barrier.inherited = failures->status;
		list_del_init(&barrier->barrier.link);
	}
}

void os_failure_end(struct os_request *req, bool silent)
{
	struct os_failures *failures = &req->flow->failures;
	const struct os_ring *ring = req->lane->ring;

	failures->unended--;
	if (silent) {
		failures->unreported = failures->unreported ?: root_cause(req, req->status);
		failures->unreported_ordinal = max(failures->unreported_ordinal, req->ordinal);
	} else {
		failures->entries = ring->reaped + (ring->tail - ring->head) + 1;
	}
}
