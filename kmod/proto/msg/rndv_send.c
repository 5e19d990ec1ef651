// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A loan answers one PULL with a piece of an offered buffer: in the frame if it
 * is small, or else through a window that lasts until the receiver has read it.
 * It keeps the buffer's request from ending.
 */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "core/progress.h"
#include "proto/msg/msg.h"

enum loan_state {
	STAGING,	/* a chore has it */
	MAPPING,	/* the peer's worker has it */
	ANSWERING,
	LENT,
	RETURNED,	/* the link still has work on its window */
	UNMAPPING,	/* the peer's worker has it */
	ABANDONED,	/* a chore has it, and the peer has gone */
};

struct loan {
	struct os_peer *peer;
	struct os_request *req;		/* NULL for a refusal */
	struct list_head link;
	enum loan_state state;
	int status;
	u32 slot;
	u64 offset;
	struct os_span span;		/* no pages if the request has the bytes */
	struct os_stage stage;
	struct os_link_window *window;
	u64 work;			/* the link's latest on its window, or zero */
	struct os_watch watch;
	struct os_chore chore;
	struct os_control control;
};

/* Under the peer's lock. */
struct os_loans {
	struct list_head all;		/* oldest first */
	struct loan *slots[OS_WIRE_PULLS];
	/* Those that came when there was no memory for a loan. The others have no length. */
	struct os_record_pull postponed[OS_WIRE_PULLS];
};

static void end_loan(struct loan *loan)
{
	list_del(&loan->link);
	list_del(&loan->control.link);
	os_stage_drop(loan->peer->ctx, &loan->stage);
	if (loan->req)
		os_request_answered(loan->req, loan->status);
	kfree(loan);
}

static bool answer(struct os_peer *peer, struct loan *loan)
{
	u32 carried = loan->window || loan->status ? 0 : loan->span.length;
	struct os_record_piece *piece;

	if (loan->window && !loan->work) {
		if (!peer->link->ops->expose(peer->link, loan->window))
			return false;
		loan->work = peer->link->posted;
	}
	piece = os_frame_add(peer, OS_RECORD_PIECE, loan->slot,
			     sizeof(*piece) + carried);
	if (!piece)
		return false;
	piece->status = os_wire_status(os_context_excuse(peer->ctx, loan->status));
	piece->length = cpu_to_le32(loan->span.length);
	piece->token = cpu_to_le32(loan->window ? loan->window->token : 0);
	piece->address = cpu_to_le32(loan->window ? offset_in_page(loan->span.offset) : 0);
	if (loan->window) {
		loan->state = LENT;
		return true;
	}
	if (carried && loan->span.pages)
		os_span_read(loan->span, piece->bytes);
	else if (carried)
		memcpy(piece->bytes, loan->req->bytes + loan->offset, carried);
	peer->loans->slots[loan->slot] = NULL;
	end_loan(loan);
	return true;
}

static bool attend(struct os_peer *peer, struct os_control *control)
{
	struct loan *loan = container_of(control, struct loan, control);

	if (loan->state == ANSWERING)
		return answer(peer, loan);
	if (!os_link_conceal(peer->link, loan->window, &loan->work) ||
	    !os_work_completed(peer, loan->work))
		return false;
	loan->state = UNMAPPING;
	os_peer_defer(peer);
	return true;
}

static void go_on(struct os_peer *peer, struct loan *loan)
{
	if (loan->status || loan->window || loan->span.length <= OS_WIRE_FRAGMENT) {
		loan->state = ANSWERING;
		os_control_queue(peer, &loan->control);
	} else {
		loan->state = MAPPING;
		os_peer_defer(peer);
	}
}

static void stage(struct os_chore *chore, int err)
{
	struct loan *loan = container_of(chore, struct loan, chore);
	const struct os_request *req = loan->req;
	struct os_peer *peer = loan->peer;

	loan->status = err ?: os_stage_take(peer->ctx, &loan->stage, &loan->span,
					    req->op.local + loan->offset,
					    loan->span.length, req->pin_limit, false);
	spin_lock_bh(&peer->lock);
	if (loan->state == ABANDONED) {
		end_loan(loan);
	} else {
		go_on(peer, loan);
		os_progress_push(peer);
	}
	spin_unlock_bh(&peer->lock);
	os_peer_put(peer);
}

static void begin(struct os_peer *peer, struct loan *loan, u32 length)
{
	struct os_request *req = loan->req;
	u64 start = req->op.local + loan->offset;

	req->replies++;
	loan->span = req->region ? os_region_span(req->region, start, 0) :
				   (struct os_span){ .offset = start };
	loan->span.length = min3((u64)length, (u64)OS_PULL_CHUNK,
				 BIT_ULL(peer->link->window_shift) -
				 offset_in_page(loan->span.offset));
	if (req->region) {
		go_on(peer, loan);
	} else if (req->eager) {
		loan->span.length = min_t(u32, length, OS_WIRE_FRAGMENT);
		go_on(peer, loan);
	} else {
		os_peer_get(peer);
		os_chore_add(req->lane->ring, &loan->chore, stage);
	}
}

static struct loan **slot_of(struct os_peer *peer, const struct os_record *record)
{
	u32 slot = le32_to_cpu(record->slot);

	if (slot >= OS_WIRE_PULLS)
		return NULL;
	return &peer->loans->slots[array_index_nospec(slot, OS_WIRE_PULLS)];
}

static int serve(struct os_peer *peer, const struct os_record_pull *pull, struct loan **slot)
{
	struct os_request *req = os_offer_buffer(peer, le32_to_cpu(pull->id),
						 le16_to_cpu(pull->buffer));
	u64 offset = le64_to_cpu(pull->offset);
	u32 length = le32_to_cpu(pull->length);
	struct loan *loan;

	if (!length || req == ERR_PTR(-EPROTO) ||
	    (!IS_ERR(req) && !os_range_fits(offset, length, req->op.length)))
		return -EPROTO;
	loan = os_context_alloc_atomic(peer->ctx, sizeof(*loan));
	if (!loan) {
		peer->loans->postponed[slot - peer->loans->slots] = *pull;
		return 0;
	}
	loan->peer = peer;
	loan->slot = slot - peer->loans->slots;
	loan->offset = offset;
	os_control_init(&loan->control, attend);
	list_add_tail(&loan->link, &peer->loans->all);
	*slot = loan;
	if (IS_ERR(req)) {
		loan->status = PTR_ERR(req);
		go_on(peer, loan);
	} else {
		loan->req = req;
		begin(peer, loan, length);
	}
	return 0;
}

int os_loan_execute_pull(struct os_peer *peer, const struct os_record *record)
{
	struct loan **slot = slot_of(peer, record);

	if (!slot || *slot || peer->loans->postponed[slot - peer->loans->slots].length)
		return -EPROTO;
	return serve(peer, os_record_as(pull, record), slot);
}

static int serve_postponed(struct os_peer *peer)
{
	struct os_loans *loans = peer->loans;
	unsigned int i;
	int err = 0;

	for (i = 0; i < OS_WIRE_PULLS && !err; i++) {
		const struct os_record_pull pull = loans->postponed[i];

		loans->postponed[i].length = 0;
		if (pull.length)
			err = serve(peer, &pull, &loans->slots[i]);
	}
	return err;
}

int os_loan_execute_pulled(struct os_peer *peer, const struct os_record *record)
{
	struct loan **slot = slot_of(peer, record);

	if (!slot || !*slot || (*slot)->state != LENT)
		return -EPROTO;
	(*slot)->state = RETURNED;
	os_control_queue(peer, &(*slot)->control);
	*slot = NULL;
	return 0;
}

static struct loan *next_job(struct os_peer *peer)
{
	struct loan *loan;

	list_for_each_entry(loan, &peer->loans->all, link)
		if (loan->state == MAPPING || loan->state == UNMAPPING)
			return loan;
	return NULL;
}

/*
 * Oldest first, so a peer cannot have windows made faster than they are freed. A
 * stream of messages always has another job, so the worker's other services get a
 * turn after a few.
 */
static void loans_work(struct os_peer *peer)
{
	unsigned int jobs = 2 * OS_WIRE_PULLS;
	struct os_link *link = peer->link;
	struct loan *loan;

	spin_lock_bh(&peer->lock);
	while (peer->state == OS_PEER_UP && (loan = next_job(peer))) {
		if (!jobs--) {
			os_peer_defer(peer);
			break;
		}
		spin_unlock_bh(&peer->lock);
		if (loan->window) {
			link->ops->unmap(link, loan->window);
			os_stage_drop(peer->ctx, &loan->stage);
		} else {
			loan->window = link->ops->map(link, &loan->span,
						      offset_in_page(loan->span.offset),
						      ONESIDED_READ);
			loan->status = loan->window ? 0 : -ENOMEM;
		}
		cond_resched();
		spin_lock_bh(&peer->lock);
		if (loan->state == UNMAPPING) {
			end_loan(loan);
		} else {
			go_on(peer, loan);
			os_progress_push(peer);
		}
	}
	spin_unlock_bh(&peer->lock);
}

/* A receiver may read for as long as it takes, until its sender needs to end. */
static int loans_tick(struct os_peer *peer)
{
	struct loan *loan;

	list_for_each_entry(loan, &peer->loans->all, link)
		if (os_stalled(peer, &loan->watch,
			       loan->state == LENT && os_offer_is_over(loan->req), 0))
			return -ETIMEDOUT;
	return serve_postponed(peer);
}

static int loans_init(struct os_peer *peer)
{
	peer->loans = kzalloc(sizeof(*peer->loans), OS_GFP);
	if (!peer->loans)
		return -ENOMEM;
	INIT_LIST_HEAD(&peer->loans->all);
	return 0;
}

/* The peer's end does not wait for a page fault. */
static void loans_exit(struct os_peer *peer)
{
	struct loan *loan;

	if (!peer->loans)
		return;
	spin_lock_bh(&peer->lock);
	while ((loan = list_first_entry_or_null(&peer->loans->all, struct loan, link))) {
		if (loan->state == STAGING) {
			loan->state = ABANDONED;
			list_del_init(&loan->link);
			continue;
		}
		if (loan->window) {
			spin_unlock_bh(&peer->lock);
			peer->link->ops->unmap(peer->link, loan->window);
			spin_lock_bh(&peer->lock);
		}
		end_loan(loan);
	}
	spin_unlock_bh(&peer->lock);
	kfree(peer->loans);
}

const struct os_service os_loan_service = {
	.init = loans_init,
	.tick = loans_tick,
	.work = loans_work,
	.exit = loans_exit,
};
