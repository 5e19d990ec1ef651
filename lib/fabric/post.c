// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>

#include "post.h"
#include "progress.h"

/*
 * How many of an endpoint's sends may be unfinished. The higher limit applies once a peer has
 * received none for STALL_MS, since it may be waiting until all of them are posted.
 */
#define OUTGOING_FREELY 16384
#define OUTGOING_MAX 262144
#define STALL_MS 1000

static bool is_message(const struct osfi_post *post)
{
	return post->kind & (FI_MSG | FI_TAGGED);
}

/* A send, or a write with CQ data: either can be held up by a peer that does not make progress. */
static bool is_outgoing(const struct osfi_post *post)
{
	return post->kind & FI_SEND || post->op.flags & ONESIDED_F_NOTIFY;
}

static bool waits_on_peer(const struct osfi_post *post)
{
	return is_message(post) || is_outgoing(post);
}

static struct osfi_cntr *counter_of(const struct osfi_ep *ep, const struct osfi_post *post)
{
	if (post->kind & FI_RECV)
		return post->op.opcode == ONESIDED_OP_RECV ? ep->cntrs[OSFI_COUNT_RECV] : NULL;
	if (post->kind & FI_SEND)
		return ep->cntrs[OSFI_COUNT_SEND];
	return ep->cntrs[post->kind & FI_READ ? OSFI_COUNT_READ : OSFI_COUNT_WRITE];
}

static int choose_peer(struct osfi_ep *ep, struct osfi_post *post)
{
	if (!(post->kind & FI_RECV))
		return osfi_av_peer(ep, post->address, &post->op.peer);
	if (post->op.claim)
		return 0;
	if (ep->caps & FI_DIRECTED_RECV && post->address != FI_ADDR_UNSPEC)
		return osfi_av_peer(ep, post->address, &post->op.peer);
	post->op.peer = ONESIDED_PEER_AT(ep->home);
	return 0;
}

/*
 * Whether FI_FENCE must wait here. The module's fence waits only until earlier messages are at the
 * peer. That is enough for an inject, but a rendezvous send completes later, once it is received.
 */
static bool waits_for_a_send(struct osfi_ep *ep, uint32_t peer)
{
	const struct osfi_op *op;

	osfi_progress(ep->domain);
	TAILQ_FOREACH(op, &ep->active, link)
		if (op->peer == peer && op->entry.flags & FI_SEND && !op->anonymous)
			return true;
	return false;
}

static bool has_unread_failure(const struct osfi_cq *cq, uint32_t peer)
{
	const struct osfi_op *op;

	if (!cq || !cq->failures)
		return false;
	TAILQ_FOREACH(op, &cq->ended, link)
		if (op->status && op->peer == peer && op->entry.flags & (FI_RMA | FI_ATOMIC))
			return true;
	return false;
}

/* RMA needs a region, so a buffer that came without is registered while it is in use. */
static int register_temp_region(struct osfi_domain *domain, const struct osfi_post *post,
				struct osfi_op *op)
{
	const int ret = onesided_register(domain->ctx, post->buffer, post->op.length,
					  post->kind & FI_READ ? 0 : ONESIDED_REGION_READ_ONLY,
					  &op->temp_region);

	if (ret == -EDQUOT && domain->temp_regions) {
		osfi_progress(domain);
		return -FI_EAGAIN;
	}
	if (ret)
		return osfi_failed(ret);
	domain->temp_regions++;
	return 0;
}

/*
 * Names the buffer in the operation: inline, by address, or by a region. @op is NULL
 * for an inject.
 */
static int place_buffer(struct osfi_domain *domain, struct osfi_post *post, struct osfi_op *op)
{
	struct onesided_op *request = &post->op;
	const bool fetch = request->opcode == ONESIDED_OP_FETCH;
	uint32_t *region = fetch ? &request->result_region : &request->region;
	__u64 *offset = fetch ? &request->result : &request->local;
	const bool copied = !op || (post->flags & FI_INJECT && !(post->kind & (FI_RECV | FI_READ)));
	int ret;

	if (request->opcode == ONESIDED_OP_ATOMIC || (!request->length && !copied))
		return 0;
	if (!copied && osfi_mr_find(domain, post->desc, post->buffer, request->length,
				    post->kind & (FI_RECV | FI_READ), region, offset))
		return 0;
	if (copied ||
	    (request->opcode == ONESIDED_OP_PUT && request->length <= ONESIDED_INLINE_MAX))
		request->flags |= ONESIDED_F_INLINE;
	if (copied || is_message(post) || (!fetch && request->flags & ONESIDED_F_INLINE)) {
		request->local = (uintptr_t)post->buffer;
		return 0;
	}
	if (fetch && post->one_element) {
		op->result = (void *)post->buffer;
		return 0;
	}
	ret = register_temp_region(domain, post, op);
	*region = op->temp_region;
	return ret;
}

static bool is_within_bounds(const struct osfi_ep *ep, const struct osfi_post *post)
{
	return ep->routes[post->address].outgoing < ep->tx_size ||
	       (!(post->flags & OSFI_SILENT) && ep->outgoing < OUTGOING_FREELY);
}

/* A sender that outruns its peer is made to wait. Other peers keep their share. */
static bool may_go_out(struct osfi_ep *ep, const struct osfi_post *post)
{
	struct osfi_route *route = &ep->routes[post->address];
	struct timespec now;
	int64_t now_ms;

	if (is_within_bounds(ep, post))
		return true;
	osfi_progress(ep->domain);
	if (is_within_bounds(ep, post))
		return true;
	if (post->flags & OSFI_SILENT || ep->outgoing >= OUTGOING_MAX)
		return false;
	now = osfi_deadline(0);
	now_ms = now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
	route->stalled_since = route->stalled_since ?: now_ms;
	return now_ms - route->stalled_since >= STALL_MS;
}

/*
 * Grows a full queue, unless its operations will complete without help. Sends and receives may wait
 * for a process that is waiting for this one, so FI_EAGAIN could deadlock. Untracked injects are
 * not counted, and so are used only until the queue first grows.
 */
static void make_room(struct osfi_ep *ep, bool peer_wait)
{
	const unsigned int before = ep->peer_waits;

	osfi_progress(ep->domain);
	if ((peer_wait ? ep->depth >= 2 * (ep->first_depth + ep->peer_waits) :
			 ep->peer_waits < ep->depth / 2) ||
	    ep->peer_waits < before || osfi_domain_reserve(ep->domain, ep->depth))
		return;
	if (onesided_queue_resize(ep->queue, 2 * ep->depth))
		ep->domain->reserved -= ep->depth;
	else
		ep->depth *= 2;
}

/* Returns how many were accepted. */
static int try_submit(struct osfi_ep *ep, const struct onesided_op *request, bool flush)
{
	return flush				 ? onesided_submit(ep->queue, request, 2) :
	       onesided_post(ep->queue, request) ?:
						   1;
}

/* Returns how many were accepted, counting the flush. */
static int submit(struct osfi_ep *ep, const struct onesided_op *request, bool flush, bool peer_wait)
{
	struct onesided_op pair[2];
	int ret;

	if (flush) {
		pair[0] = *request;
		pair[1] = (struct onesided_op){
			.opcode = ONESIDED_OP_FLUSH,
			.flags = request->flags & ONESIDED_F_DEFER,
			.peer = request->peer,
			.user_data = request->user_data,
		};
		request = pair;
	}
	if (ep->domain->deferring != ep)
		osfi_commit(ep->domain);
	ret = try_submit(ep, request, flush);
	if (ret == -EAGAIN) {
		make_room(ep, peer_wait);
		ret = try_submit(ep, request, flush);
	}
	if (ret < 0)
		return ret == -EAGAIN ? -FI_EAGAIN : osfi_failed(ret);
	ep->domain->deferring = request->flags & ONESIDED_F_DEFER ? ep : NULL;
	return ret;
}

static int post_inject(struct osfi_ep *ep, struct osfi_post *post)
{
	int ret;

	post->op.flags |= ONESIDED_F_INJECT;
	post->op.user_data = post->kind | OSFI_NO_OP;
	ret = place_buffer(ep->domain, post, NULL) ?: submit(ep, &post->op, false, false);
	post->op.flags &= ~ONESIDED_F_INJECT;
	return ret < 0 ? ret : 0;
}

static int post_tracked(struct osfi_ep *ep, struct osfi_post *post)
{
	const struct osfi_side *side = post->kind & FI_RECV ? &ep->rx : &ep->tx;
	/* Only a write needs a flush: a completed send or read has reached its peer already. */
	const bool flush = post->kind & FI_WRITE &&
			   post->flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE);
	struct osfi_op *op;
	int ret;

	if (is_outgoing(post) && !may_go_out(ep, post))
		return -FI_EAGAIN;
	op = osfi_op_take(ep->domain);
	if (!op)
		return -FI_ENOMEM;
	if (post->flags & OSFI_SILENT)
		post->op.flags |= ONESIDED_F_LINGER;
	post->op.user_data = (uintptr_t)op;
	ret = place_buffer(ep->domain, post, op) ?:
						   submit(ep, &post->op, flush, waits_on_peer(post));
	if (ret < 0) {
		osfi_op_free(ep->domain, op);
		return ret;
	}
	if (post->kind & FI_RECV && post->op.claim)
		osfi_claim_end(ep, post->op.claim);
	op->entry.op_context = post->context;
	op->entry.flags = post->kind;
	op->entry.len = post->op.length;
	op->entry.buf = post->op.opcode == ONESIDED_OP_RECV ? (void *)post->buffer : NULL;
	op->ep = ep;
	op->cntr = counter_of(ep, post);
	op->peer = post->op.peer;
	op->entries = ret;
	op->owes_flush = flush && ret == 1;
	op->discard = post->flags & FI_DISCARD;
	op->report =
		!(post->flags & OSFI_SILENT) && (!side->selective || post->flags & FI_COMPLETION);
	op->anonymous = post->flags & OSFI_SILENT;
	op->waits_on_peer = waits_on_peer(post);
	op->outgoing = is_outgoing(post);
	if (op->outgoing) {
		op->address = post->address;
		ep->routes[op->address].outgoing++;
		ep->outgoing++;
	}
	ep->domain->active++;
	ep->peer_waits += op->waits_on_peer;
	TAILQ_INSERT_TAIL(&ep->active, op, link);
	return 0;
}

static int post_locked(struct osfi_ep *ep, struct osfi_post *post)
{
	int ret = ep->queue ? choose_peer(ep, post) : -FI_EOPBADSTATE;

	if (ret)
		return ret;
	if (post->flags & FI_FENCE) {
		if (waits_for_a_send(ep, post->op.peer))
			return -FI_EAGAIN;
		post->op.flags |= ONESIDED_F_FENCE | ONESIDED_F_ARRIVED;
		if (has_unread_failure(ep->tx.cq, post->op.peer))
			post->op.flags |= ONESIDED_F_AFTER_FAILURE;
	}
	if (post->flags & FI_DELIVERY_COMPLETE && post->op.opcode == ONESIDED_OP_SEND)
		post->op.flags |= ONESIDED_F_ARRIVED;
	if (post->flags & FI_MORE && !(post->kind & FI_RECV))
		post->op.flags |= ONESIDED_F_DEFER;
	if (post->flags & OSFI_SILENT && !counter_of(ep, post) &&
	    (ep->depth == ep->first_depth || !is_outgoing(post))) {
		ret = post_inject(ep, post);
		/*
		 * The queue may be full of work for another peer. A tracked operation can make it
		 * grow.
		 */
		if (ret != -FI_EAGAIN || !is_outgoing(post))
			return ret;
	}
	return post_tracked(ep, post);
}

ssize_t osfi_post(struct fid_ep *fid, struct osfi_post *post)
{
	struct osfi_ep *ep = OSFI_OF(ep, fid);
	int ret;

	if (post->op.length > (post->flags & FI_INJECT && !(post->kind & FI_READ) ?
				       ONESIDED_INLINE_MAX :
				       OSFI_MESSAGE_MAX))
		return -FI_EMSGSIZE;
	pthread_mutex_lock(&ep->domain->lock);
	ret = post_locked(ep, post);
	pthread_mutex_unlock(&ep->domain->lock);
	return ret;
}
