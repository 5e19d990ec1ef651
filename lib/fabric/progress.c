// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <stdlib.h>

#include "progress.h"

#define BATCH 32

struct osfi_op *osfi_op_take(struct osfi_domain *domain)
{
	struct osfi_op *op = TAILQ_FIRST(&domain->spare);

	if (!op)
		return calloc(1, sizeof(*op));
	TAILQ_REMOVE(&domain->spare, op, link);
	*op = (struct osfi_op){ 0 };
	return op;
}

static void drop_temp_region(struct osfi_domain *domain, struct osfi_op *op)
{
	if (op->temp_region) {
		onesided_deregister(domain->ctx, op->temp_region);
		domain->temp_regions--;
		op->temp_region = 0;
	}
}

void osfi_op_free(struct osfi_domain *domain, struct osfi_op *op)
{
	drop_temp_region(domain, op);
	TAILQ_INSERT_HEAD(&domain->spare, op, link);
}

void osfi_cq_regulate(struct osfi_cq *cq)
{
	const bool hold = cq->remote > (cq->holding ? cq->size / 2 : cq->size);
	const struct osfi_ep *ep;

	if (hold == cq->holding)
		return;
	cq->holding = hold;
	LIST_FOREACH(ep, &cq->domain->endpoints, link)
		if (ep->rx.cq == cq && ep->queue && !ep->closing)
			onesided_hold_notifications(cq->domain->ctx, ep->home, hold);
}

static void report(struct osfi_ep *ep, struct osfi_op *op)
{
	struct osfi_cq *cq = op->entry.flags & (FI_RECV | FI_REMOTE_WRITE) ? ep->rx.cq : ep->tx.cq;

	if (!cq || ep->closing || !(op->report || op->status)) {
		osfi_op_free(ep->domain, op);
		return;
	}
	TAILQ_INSERT_TAIL(&cq->ended, op, link);
	cq->failures += op->status != 0;
	osfi_wait_fd_set(&cq->wait_fd, true);
	op->anonymous &= op->status && ep->needs_contexts;
	if (op->entry.flags & FI_REMOTE_WRITE) {
		cq->remote++;
		osfi_cq_regulate(cq);
	}
}

static void take_message(struct osfi_op *op, const struct onesided_entry *entry)
{
	op->entry.tag = entry->tag;
	if (entry->status == -EOVERFLOW)
		op->overflow = entry->length - op->entry.len;
	else
		op->entry.len = entry->length;
	if (entry->data & OSFI_HAS_DATA) {
		op->entry.flags |= FI_REMOTE_CQ_DATA;
		op->entry.data = (uint32_t)entry->data;
	}
}

static int discard(struct onesided *ctx, uint64_t claim)
{
	const struct onesided_op op = { .opcode = ONESIDED_OP_DISCARD, .claim = claim };

	return onesided_message(ctx, &op, NULL, -1);
}

static int take_claim(const struct osfi_op *op, uint64_t claim)
{
	struct osfi_ep *ep = op->ep;
	const bool wanted = !op->discard && !ep->closing;
	struct osfi_op *note = wanted ? osfi_op_take(ep->domain) : NULL;

	if (!note)
		return discard(ep->domain->ctx, claim) ?: wanted ? -FI_ENOMEM : 0;
	note->entry.tag = claim;
	TAILQ_INSERT_TAIL(&ep->claims, note, link);
	memcpy(op->entry.op_context, &claim, sizeof(claim));
	return 0;
}

void osfi_claim_end(struct osfi_ep *ep, uint64_t claim)
{
	struct osfi_op *note = TAILQ_FIRST(&ep->claims);

	while (note && note->entry.tag != claim)
		note = TAILQ_NEXT(note, link);
	if (note) {
		TAILQ_REMOVE(&ep->claims, note, link);
		osfi_op_free(ep->domain, note);
	}
}

void osfi_claims_discard(struct osfi_ep *ep)
{
	for (const struct osfi_op *note = TAILQ_FIRST(&ep->claims); note;
	     note = TAILQ_NEXT(note, link))
		discard(ep->domain->ctx, note->entry.tag);
	TAILQ_CONCAT(&ep->domain->spare, &ep->claims, link);
}

/* The old value is at the low end of the entry's data. */
static void take_element(const struct osfi_op *op, const struct onesided_entry *entry)
{
	const size_t skip =
		__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(entry->data) - entry->length : 0;

	memcpy(op->result, (const char *)&entry->data + skip, entry->length);
}

/* Submits a write's flush that did not fit in the queue. Taking the write's entry has made room. */
static void flush_late(struct osfi_op *op)
{
	const struct onesided_op flush = { .opcode = ONESIDED_OP_FLUSH,
					   .peer = op->peer,
					   .user_data = (uintptr_t)op };
	const int ret = onesided_submit(op->ep->queue, &flush, 1);

	op->owes_flush = false;
	if (ret < 0)
		op->status = ret;
	else
		op->entries++;
}

/* So that the next use of a dead peer's address dials again. */
static void notice_failure(struct osfi_ep *ep, const struct onesided_entry *entry)
{
	if (entry->status && entry->status != -ENOMSG && entry->status != -EOVERFLOW &&
	    entry->status != -ECANCELED)
		osfi_av_forget(ep, entry->peer);
}

static void take_outcome(struct osfi_op *op, const struct onesided_entry *entry)
{
	/* This flush only repeats an earlier operation's failure, which has its own entry. */
	if (entry->flags & ONESIDED_ENTRY_EARLIER)
		return;
	op->status = op->status ?: entry->status;
	notice_failure(op->ep, entry);
	if (op->entry.flags & FI_RECV)
		take_message(op, entry);
	if (!op->status && entry->kind == ONESIDED_OP_CLAIM)
		op->status = take_claim(op, entry->claim);
	if (op->status || op->ep->closing)
		return;
	if (op->result)
		take_element(op, entry);
	else if (op->owes_flush)
		flush_late(op);
}

static void end_op(struct osfi_op *op, const struct onesided_entry *entry)
{
	struct osfi_ep *ep = op->ep;

	take_outcome(op, entry);
	if (--op->entries)
		return;
	TAILQ_REMOVE(&ep->active, op, link);
	ep->domain->active--;
	ep->peer_waits -= op->waits_on_peer;
	if (op->outgoing) {
		ep->outgoing--;
		ep->routes[op->address].outgoing--;
		ep->routes[op->address].stalled_since = 0;
	}
	drop_temp_region(ep->domain, op);
	if (op->cntr && !ep->closing) {
		++*(op->status ? &op->cntr->errors : &op->cntr->value);
		osfi_wait_fd_set(&op->cntr->wait_fd, true);
	}
	report(ep, op);
}

void osfi_drain(struct onesided *ctx, uint32_t home)
{
	struct onesided_entry entry;

	for (unsigned int space = 0; space < OSFI_SPACE_UNUSED; space++) {
		const struct onesided_op claim = {
			.opcode = ONESIDED_OP_CLAIM,
			.peer = ONESIDED_PEER_AT(home),
			.space = space,
			.ignore = UINT64_MAX,
		};

		while (!onesided_message(ctx, &claim, &entry, -1))
			discard(ctx, entry.claim);
	}
}

/* An entry with no osfi_op: an event, a failed inject, or a wake-up. Its endpoint may be closed. */
static void take_unowned(struct osfi_domain *domain, const struct onesided_entry *entry)
{
	struct osfi_op *op;
	struct osfi_ep *ep;

	LIST_FOREACH(ep, &domain->endpoints, link)
		if (ep->home == entry->queue_data)
			break;
	/* Messages arrive until a peer is down, which may be after its endpoint has closed. */
	if (entry->kind == ONESIDED_EVENT_PEER_DOWN && entry->queue_data && (!ep || ep->closing))
		osfi_drain(domain->ctx, entry->queue_data);
	if (!ep)
		return;
	notice_failure(ep, entry);
	if (!entry->user_data && entry->kind != ONESIDED_EVENT_PUT)
		return;
	op = osfi_op_take(domain);
	if (!op) {
		FI_WARN(&osfi_provider, FI_LOG_CQ, "a completion is lost for want of memory\n");
		return;
	}
	op->entry.flags = entry->user_data ? entry->user_data & ~OSFI_NO_OP :
					     FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA;
	op->entry.len = entry->length;
	op->entry.data = (uint32_t)entry->data;
	op->status = entry->status;
	op->peer = entry->peer;
	op->report = true;
	op->anonymous = entry->user_data;
	report(ep, op);
}

void osfi_commit(struct osfi_domain *domain)
{
	if (domain->deferring)
		onesided_commit(domain->deferring->queue);
	domain->deferring = NULL;
}

void osfi_progress(struct osfi_domain *domain)
{
	struct onesided_entry entries[BATCH];
	int taken = BATCH;

	osfi_commit(domain);
	/* No more than the ring holds, so that a stream cannot keep the caller here. */
	for (unsigned int done = 0; !domain->sleeper && taken == BATCH && done < domain->capacity;
	     done += BATCH) {
		taken = onesided_dequeue(domain->ring, entries, BATCH);
		domain->fresh |= taken > 0;
		for (int i = 0; i < taken; i++) {
			if (entries[i].user_data && !(entries[i].user_data & OSFI_NO_OP))
				end_op((struct osfi_op *)(uintptr_t)entries[i].user_data,
				       &entries[i]);
			else
				take_unowned(domain, &entries[i]);
		}
	}
}

/*
 * Makes progress, and polls the link if there was none. It skips the link just after taking
 * entries: programs read until they get nothing, and that last read should be quick.
 */
void osfi_poll(struct osfi_domain *domain)
{
	const bool was_fresh = domain->fresh;

	domain->fresh = false;
	osfi_progress(domain);
	if (was_fresh || domain->fresh || !domain->active || domain->sleeper)
		return;
	pthread_mutex_unlock(&domain->lock);
	onesided_help(domain->ring);
	pthread_mutex_lock(&domain->lock);
	osfi_progress(domain);
}

void osfi_wake(struct osfi_domain *domain)
{
	static const struct onesided_op nothing = { .opcode = ONESIDED_OP_PROBE,
						    .space = OSFI_SPACE_UNUSED };

	/*
	 * A full wake_queue means that a wake-up is on its way. The sleeper wakes the other
	 * threads.
	 */
	if (domain->sleeper)
		onesided_submit(domain->wake_queue, &nothing, 1);
}

struct timespec osfi_deadline(int timeout_ms)
{
	struct timespec now;
	int64_t ns;

	clock_gettime(CLOCK_MONOTONIC, &now);
	ns = now.tv_nsec + timeout_ms * INT64_C(1000000);
	return (struct timespec){ now.tv_sec + ns / 1000000000, ns % 1000000000 };
}

/* Rounded up. */
static int ms_until(const struct timespec *deadline)
{
	const struct timespec now = osfi_deadline(0);
	const int64_t ns = (deadline->tv_sec - now.tv_sec) * INT64_C(1000000000) +
			   deadline->tv_nsec - now.tv_nsec;

	return ns > 0 ? (int)((ns + 999999) / 1000000) : 0;
}

/* Waiting in the module also polls the link, and copies unregistered buffers. */
static int sleep_on_ring(struct osfi_domain *domain, int timeout_ms)
{
	int ret;

	domain->sleeper = true;
	pthread_mutex_unlock(&domain->lock);
	ret = onesided_submit_and_wait(domain->wake_queue, NULL, 0, 1, timeout_ms);
	pthread_mutex_lock(&domain->lock);
	domain->sleeper = false;
	pthread_cond_broadcast(&domain->changed);
	return ret == -ETIME ? 0 : ret;
}

int osfi_wait(struct osfi_domain *domain, bool (*ready)(const void *arg), const void *arg,
	      int timeout_ms)
{
	const struct timespec deadline =
		timeout_ms < 0 ? (struct timespec){ 0 } : osfi_deadline(timeout_ms);
	int ret = 0;

	for (osfi_progress(domain); !ready(arg); osfi_progress(domain)) {
		const int left = timeout_ms < 0 ? -1 : ms_until(&deadline);

		if (ret || !left)
			return ret ?: -FI_ETIMEDOUT;
		if (!domain->sleeper)
			ret = sleep_on_ring(domain, left);
		else if (left < 0)
			pthread_cond_wait(&domain->changed, &domain->lock);
		else
			pthread_cond_clockwait(&domain->changed, &domain->lock, CLOCK_MONOTONIC,
					       &deadline);
	}
	return 0;
}
