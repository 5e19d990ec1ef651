// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The sender's end of a rendezvous. A rendezvous chunk answers one PULL with a piece of
 * an offered buffer: in the frame if the piece is small, or else through an MR that lasts
 * until the receiver has read it. The buffer's request cannot end while it has a chunk.
 */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "core/progress.h"
#include "proto/msg/msg.h"

enum chunk_state {
	PINNING,	/* mm work is pinning or copying the user buffer */
	CREATING_MR,	/* the peer's worker has it */
	ANSWERING,	/* its PIECE is yet to be sent */
	BEING_READ,	/* until PULLED arrives */
	INVALIDATING,	/* the link still has work on the MR */
	DESTROYING_MR,	/* the peer's worker has it */
	ABANDONED,	/* as PINNING, but the peer has gone */
};

struct rndv_chunk {
	struct os_peer *peer;
	struct os_request *req;		/* NULL if the offer was withdrawn */
	struct list_head link;
	enum chunk_state state;
	int status;
	u32 slot;
	u64 offset;
	struct os_span span;		/* no pages if the bytes are in req->copy */
	struct os_user_buf buf;
	struct os_link_mr *mr;
	u64 work;			/* the link's latest work on the MR, or zero */
	struct os_watchdog watchdog;
	struct os_mm_work mm_work;
	struct os_control control;
};

static struct os_rndv_chunks *chunks_of(const struct os_peer *peer)
{
	return &os_msg_peer(peer)->chunks;
}

static void end_chunk(struct rndv_chunk *chunk)
{
	list_del(&chunk->link);
	list_del(&chunk->control.link);
	os_user_buf_put(&chunk->peer->ctx->mem, &chunk->buf);
	if (chunk->req)
		os_request_answered(chunk->req, chunk->status);
	kfree(chunk);
}

static bool answer(struct os_peer *peer, struct rndv_chunk *chunk)
{
	u32 carried = chunk->mr || chunk->status ? 0 : chunk->span.length;
	struct os_record_piece *piece;

	if (chunk->mr && !chunk->work) {
		if (!peer->link->ops->reg_mr(peer->link, chunk->mr))
			return false;
		chunk->work = peer->link->posted;
	}
	piece = os_frame_add(peer, OS_RECORD_PIECE, chunk->slot, sizeof(*piece) + carried);
	if (!piece)
		return false;
	piece->status = os_wire_status(os_context_wire_errno(peer->ctx, chunk->status));
	piece->length = cpu_to_le32(chunk->span.length);
	piece->rkey = cpu_to_le32(chunk->mr ? chunk->mr->rkey : 0);
	piece->address = cpu_to_le32(chunk->mr ? offset_in_page(chunk->span.offset) : 0);
	if (chunk->mr) {
		chunk->state = BEING_READ;
		return true;
	}
	if (carried && chunk->span.pages)
		os_span_read(chunk->span, piece->bytes);
	else if (carried)
		memcpy(piece->bytes, chunk->req->copy.bytes + chunk->offset, carried);
	chunks_of(peer)->slots[chunk->slot] = NULL;
	end_chunk(chunk);
	return true;
}

static bool answer_or_invalidate(struct os_peer *peer, struct os_control *control)
{
	struct rndv_chunk *chunk = container_of(control, struct rndv_chunk, control);

	if (chunk->state == ANSWERING)
		return answer(peer, chunk);
	if (!os_link_inv_mr(peer->link, chunk->mr, &chunk->work) ||
	    !os_work_completed(peer, chunk->work))
		return false;
	chunk->state = DESTROYING_MR;
	os_peer_defer(peer);
	return true;
}

static void go_on(struct os_peer *peer, struct rndv_chunk *chunk)
{
	if (chunk->status || chunk->mr || chunk->span.length <= OS_WIRE_FRAGMENT) {
		chunk->state = ANSWERING;
		os_control_queue(peer, &chunk->control);
	} else {
		chunk->state = CREATING_MR;
		os_peer_defer(peer);
	}
}

static void pin_chunk(struct os_mm_work *mm_work, int err)
{
	struct rndv_chunk *chunk = container_of(mm_work, struct rndv_chunk, mm_work);
	const struct os_request *req = chunk->req;
	struct os_peer *peer = chunk->peer;

	chunk->status = err ?: os_user_buf_get(&peer->ctx->mem, &chunk->buf, &chunk->span,
					       req->op.local + chunk->offset,
					       chunk->span.length, os_msg_of(req)->pin_limit,
					       false);
	spin_lock_bh(&peer->lock);
	if (chunk->state == ABANDONED) {
		end_chunk(chunk);
	} else {
		go_on(peer, chunk);
		os_progress_push(peer);
	}
	spin_unlock_bh(&peer->lock);
	os_peer_put(peer);
}

static void begin(struct os_peer *peer, struct rndv_chunk *chunk, u32 length)
{
	struct os_request *req = chunk->req;
	u64 start = req->op.local + chunk->offset;

	req->pending++;
	chunk->span = req->region ? os_region_span(req->region, start, 0) :
				   (struct os_span){ .offset = start };
	chunk->span.length = min3((u64)length, (u64)OS_RNDV_CHUNK,
				  BIT_ULL(peer->link->mr_shift) -
				  offset_in_page(chunk->span.offset));
	if (req->region) {
		go_on(peer, chunk);
	} else if (os_msg_of(req)->eager) {
		chunk->span.length = min_t(u32, length, OS_WIRE_FRAGMENT);
		go_on(peer, chunk);
	} else {
		os_peer_get(peer);
		os_mm_work_add(req->lane->ring, &chunk->mm_work, pin_chunk);
	}
}

static struct rndv_chunk **slot_of(struct os_peer *peer, const struct os_record *record)
{
	u32 slot = le32_to_cpu(record->slot);

	if (slot >= OS_WIRE_PULLS)
		return NULL;
	return &chunks_of(peer)->slots[array_index_nospec(slot, OS_WIRE_PULLS)];
}

static int serve(struct os_peer *peer, const struct os_record_pull *pull, struct rndv_chunk **slot)
{
	struct os_request *req = os_offer_buffer(peer, le32_to_cpu(pull->id),
						 le16_to_cpu(pull->buffer));
	u64 offset = le64_to_cpu(pull->offset);
	u32 length = le32_to_cpu(pull->length);
	struct rndv_chunk *chunk;

	if (!length || req == ERR_PTR(-EPROTO) ||
	    (!IS_ERR(req) && !os_range_fits(offset, length, req->op.length)))
		return -EPROTO;
	chunk = os_mem_alloc_atomic(&peer->ctx->mem, sizeof(*chunk));
	if (!chunk) {
		chunks_of(peer)->postponed[slot - chunks_of(peer)->slots] = *pull;
		return 0;
	}
	chunk->peer = peer;
	chunk->slot = slot - chunks_of(peer)->slots;
	chunk->offset = offset;
	os_control_init(&chunk->control, answer_or_invalidate);
	list_add_tail(&chunk->link, &chunks_of(peer)->all);
	*slot = chunk;
	if (IS_ERR(req)) {
		chunk->status = PTR_ERR(req);
		go_on(peer, chunk);
	} else {
		chunk->req = req;
		begin(peer, chunk, length);
	}
	return 0;
}

int os_rndv_execute_pull(struct os_peer *peer, const struct os_record *record)
{
	struct rndv_chunk **slot = slot_of(peer, record);

	if (!slot || *slot || chunks_of(peer)->postponed[slot - chunks_of(peer)->slots].length)
		return -EPROTO;
	return serve(peer, os_record_as(pull, record), slot);
}

static int serve_postponed(struct os_peer *peer)
{
	struct os_rndv_chunks *chunks = chunks_of(peer);
	unsigned int i;
	int err = 0;

	for (i = 0; i < OS_WIRE_PULLS && !err; i++) {
		const struct os_record_pull pull = chunks->postponed[i];

		chunks->postponed[i].length = 0;
		if (pull.length)
			err = serve(peer, &pull, &chunks->slots[i]);
	}
	return err;
}

int os_rndv_execute_pulled(struct os_peer *peer, const struct os_record *record)
{
	struct rndv_chunk **slot = slot_of(peer, record);

	if (!slot || !*slot || (*slot)->state != BEING_READ)
		return -EPROTO;
	(*slot)->state = INVALIDATING;
	os_control_queue(peer, &(*slot)->control);
	*slot = NULL;
	return 0;
}

static struct rndv_chunk *next_job(struct os_peer *peer)
{
	struct rndv_chunk *chunk;

	list_for_each_entry(chunk, &chunks_of(peer)->all, link)
		if (chunk->state == CREATING_MR || chunk->state == DESTROYING_MR)
			return chunk;
	return NULL;
}

/*
 * Creates and destroys the chunks' MRs. Oldest first, so that a peer cannot have MRs
 * made faster than they are freed. A stream of messages always has another job, so
 * after a few this requeues itself, to give the rest of the peer's work a turn.
 */
void os_chunks_work(struct os_peer *peer)
{
	unsigned int jobs = 2 * OS_WIRE_PULLS;
	struct os_link *link = peer->link;
	struct rndv_chunk *chunk;

	spin_lock_bh(&peer->lock);
	while (peer->state == OS_PEER_UP && (chunk = next_job(peer))) {
		if (!jobs--) {
			os_peer_defer(peer);
			break;
		}
		spin_unlock_bh(&peer->lock);
		if (chunk->mr) {
			link->ops->destroy_mr(link, chunk->mr);
			os_user_buf_put(&peer->ctx->mem, &chunk->buf);
		} else {
			chunk->mr = link->ops->create_mr(link, &chunk->span,
							 offset_in_page(chunk->span.offset),
							 ONESIDED_READ);
			chunk->status = chunk->mr ? 0 : -ENOMEM;
		}
		cond_resched();
		spin_lock_bh(&peer->lock);
		if (chunk->state == DESTROYING_MR) {
			end_chunk(chunk);
		} else {
			go_on(peer, chunk);
			os_progress_push(peer);
		}
	}
	spin_unlock_bh(&peer->lock);
}

/* A receiver may take any time to read a chunk, but gets a timeout once the offer is over. */
int os_chunks_tick(struct os_peer *peer)
{
	struct rndv_chunk *chunk;

	list_for_each_entry(chunk, &chunks_of(peer)->all, link)
		if (os_watchdog_expired(peer, &chunk->watchdog,
					chunk->state == BEING_READ &&
					os_offer_is_over(chunk->req), 0))
			return -ETIMEDOUT;
	return serve_postponed(peer);
}

/* Teardown must not wait for a page fault, so a chunk that is being pinned frees itself later. */
void os_chunks_exit(struct os_peer *peer)
{
	struct rndv_chunk *chunk;

	spin_lock_bh(&peer->lock);
	while ((chunk = list_first_entry_or_null(&chunks_of(peer)->all, typeof(*chunk), link))) {
		if (chunk->state == PINNING) {
			chunk->state = ABANDONED;
			list_del_init(&chunk->link);
			continue;
		}
		if (chunk->mr) {
			spin_unlock_bh(&peer->lock);
			peer->link->ops->destroy_mr(peer->link, chunk->mr);
			spin_lock_bh(&peer->lock);
		}
		end_chunk(chunk);
	}
	spin_unlock_bh(&peer->lock);
}
