// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A queue's pool of requests and its table of flows, and starting deferred requests. */
#include "core/progress.h"
#include "core/queue.h"

/* The pool grows to this size before it recycles, so that it seldom takes the ring's lock. */
#define MIN_REQUESTS	16
#define MIN_SWEEP	16

static void take_ended(struct os_queue *queue)
{
	struct os_lane *lane;

	for (lane = queue->lanes; lane <= queue->recv_lane; lane++) {
		spin_lock_bh(&lane->ring->lock);
		os_ring_reap(lane->ring);
		swap(lane->ended, queue->spare);
		spin_unlock_bh(&lane->ring->lock);
		if (queue->spare)
			return;
	}
}

static int add_request(struct os_queue *queue)
{
	atomic_t *total = &queue->ctx->nr_requests;
	struct os_request *req;

	if (!atomic_add_unless(total, 1, OS_MAX_REQUESTS))
		return -EDQUOT;
	req = os_request_alloc();
	if (!req) {
		atomic_dec(total);
		return -ENOMEM;
	}
	os_index_add(&queue->index, req);
	queue->nr_requests++;
	os_request_push(&queue->spare, req);
	return 0;
}

int os_queue_restock(struct os_queue *queue)
{
	if (queue->nr_requests >= MIN_REQUESTS ||
	    atomic_read(&queue->ctx->nr_requests) == OS_MAX_REQUESTS)
		take_ended(queue);
	return queue->spare ? 0 : add_request(queue);
}

static u32 count_live(const struct os_lane *lane)
{
	return lane->nr_started - READ_ONCE(lane->nr_ended);
}

u32 os_queue_stock(struct os_queue *queue, const struct os_lane *lane, u32 most)
{
	const u32 live = count_live(&queue->lanes[0]) + count_live(&queue->lanes[1]);
	const u32 wanted = min(most, lane->share.size - min(lane->share.size, count_live(lane)));

	while (queue->nr_requests < max_t(u32, live + wanted, MIN_REQUESTS))
		if (add_request(queue))
			return 0;
	return wanted;
}

/* Frees the flows of dead peers. It is called whenever the number of flows has doubled. */
static void sweep(struct os_queue *queue)
{
	struct os_flow *flow;
	unsigned long handle;

	xa_for_each(&queue->flows, handle, flow) {
		struct os_peer *peer = flow->peer;
		bool dead;

		spin_lock_bh(&peer->lock);
		dead = peer->state == OS_PEER_DEAD && !flow->unstarted && !flow->parked;
		if (dead && os_flow_has_loss(flow))
			queue->lost = peer->cause;
		else if (dead && flow->failures.unreported)
			queue->lost = flow->failures.unreported;
		spin_unlock_bh(&peer->lock);
		if (dead) {
			xa_erase(&queue->flows, handle);
			queue->nr_flows--;
			os_flow_free(flow);
		}
	}
	queue->last_flow = NULL;
	queue->sweep_at = max_t(u32, MIN_SWEEP, 2 * queue->nr_flows);
}

struct os_flow *os_queue_find_flow(struct os_queue *queue, u32 handle, int *cause)
{
	struct os_flow *flow = xa_load(&queue->flows, handle);
	struct os_peer *peer;

	if (flow)
		goto out;
	peer = os_peer_find(queue->ctx, handle);
	if (!peer) {
		*cause = os_peer_past_errno(queue->ctx, handle);
		return *cause ? NULL : ERR_PTR(-ENOENT);
	}
	if (queue->nr_flows >= queue->sweep_at)
		sweep(queue);
	flow = os_flow_alloc(peer);
	os_peer_put(peer);
	if (!flow)
		return ERR_PTR(-ENOMEM);
	if (xa_insert(&queue->flows, handle, flow, OS_GFP)) {
		os_flow_free(flow);
		return ERR_PTR(-ENOMEM);
	}
	queue->nr_flows++;
out:
	queue->last_flow = flow;
	return flow;
}

/* A request has no flow if its opcode has start(), it flushes all peers, or its peer has gone. */
void os_queue_start_flowless(struct os_queue *queue, struct os_request *req)
{
	list_del(&req->link);
	os_request_set_state(req, OS_REQUEST_PARKED);
	if (req->def->start && !req->status) {
		req->def->start(queue->ctx, req);
		return;
	}
	if (req->op.peer == ONESIDED_PEER_ALL) {
		if (!cmpxchg(&req->status, 0, queue->lost))
			queue->lost = 0;
	} else if (!req->def->flushes && !req->def->delivers && req->status != -ECANCELED &&
		   !req->abort_status) {
		queue->lost = req->status;
	}
	local_bh_disable();
	os_request_put_parent(req);
	local_bh_enable();
}

u32 os_queue_start(struct os_queue *queue, struct os_request *last, enum os_start how)
{
	struct os_flow *flows = NULL, *flow;
	struct os_request *req, *next;
	u32 unarmed = 0;
	LIST_HEAD(flowless);

	do {
		req = list_first_entry(&queue->deferred, typeof(*req), link);
		flow = req->flow;
		if (!flow) {
			list_move_tail(&req->link, &flowless);
			continue;
		}
		if (list_empty(&flow->batch)) {
			flow->next_in_batch = flows;
			flows = flow;
		}
		list_bulk_move_tail(&flow->batch, &req->link, &req->link);
		flow->unstarted--;
		os_request_set_state(req, OS_REQUEST_QUEUED);
		req->list = &flow->lists[OS_FLOW_MAIN];
	} while (req != last);

	for (flow = flows; flow; flow = flow->next_in_batch) {
		struct os_peer *peer = flow->peer;

		/* A sequence ends with its batch, and is never started in part; see chain.h. */
		if (!flow->unstarted)
			flow->chain_tail = NULL;
		spin_lock_bh(&peer->lock);
		os_flow_start(flow);
		if (how == OS_START_AND_GO_ON) {
			os_gather_post(queue->lanes[0].ring, flow);
		} else {
			os_peer_transmit(peer);
			if (!os_progress_after_post(peer, how == OS_START_AND_POLL &&
						    !flow->next_in_batch))
				unarmed = peer->handle;
		}
		spin_unlock_bh(&peer->lock);
	}
	/* Requests with no flow start last, so that they delay no doorbell. */
	list_for_each_entry_safe(req, next, &flowless, link)
		os_queue_start_flowless(queue, req);
	return unarmed;
}
