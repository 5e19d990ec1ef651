// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The receiver's end of a rendezvous: fetching a matched offer. Each source has
 * OS_WIRE_PULLS pulls, and each pull moves one chunk at a time. Messages take turns,
 * so a huge one delays no other for long. A pull readies its destination before it
 * sends PULL, so that the sender's memory never waits for a page fault here.
 */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "core/progress.h"
#include "proto/msg/msg.h"

/*
 * Memory and wire have separate states, because a failed pull releases its memory
 * while the sender still owes it a PIECE.
 */
enum memory_state { EMPTY, IN_MM_WORK, READY };
enum wire_state { QUIET, ASKED, READING };

struct pull {
	struct os_source *source;
	struct os_message *message;	/* NULL while it has no chunk */
	struct os_request *dest;
	u16 buffer;
	u64 offset, end;		/* what is left of the chunk */

	enum memory_state memory;
	struct os_span span;		/* what is ready, from @offset */
	struct os_user_buf buf;
	struct os_mm_work mm_work;

	enum wire_state wire;
	u32 length;			/* asked for, and then left to read */
	u32 rkey, address;
	u64 last_read;
};

struct os_puller {
	struct pull pulls[OS_WIRE_PULLS];
	u64 last_read;
};

static void wake_pulls(struct os_source *source);

static u32 slot_of(const struct pull *pull)
{
	return pull - pull->source->puller->pulls;
}

static bool has_failed(const struct pull *pull)
{
	return !pull->message || pull->message->status;
}

static void advance(struct pull *pull, u32 length)
{
	os_span_advance(&pull->span, length);
	pull->offset += length;
}

/* The message's pulls see the status, and the last of them to finish ends the receive. */
static void mark_failed(struct os_message *message, int status)
{
	if (!message->status)
		message->status = status;
	list_del_init(&message->link);
}

static void run_mm_work(struct os_mm_work *mm_work, int err)
{
	struct pull *pull = container_of(mm_work, struct pull, mm_work);
	struct os_context *ctx = pull->dest->lane->ring->ctx;
	struct os_store *store = os_store_of(ctx);

	if (pull->buf.pages) {
		err = pull->span.length ? 0 : err ?: os_user_buf_copy_out(&pull->buf);
		os_user_buf_put(&ctx->mem, &pull->buf);
	} else if (!err) {
		err = os_user_buf_get(&ctx->mem, &pull->buf, &pull->span,
				      pull->dest->op.local + pull->offset,
				      pull->end - pull->offset,
				      os_msg_of(pull->dest)->pin_limit, true);
	}
	spin_lock_bh(&store->lock);
	pull->memory = pull->buf.pages ? READY : EMPTY;
	if (err)
		mark_failed(pull->message, err);
	wake_pulls(pull->source);
	spin_unlock_bh(&store->lock);
}

static void start_mm_work(struct pull *pull)
{
	pull->memory = IN_MM_WORK;
	os_mm_work_add(pull->dest->lane->ring, &pull->mm_work, run_mm_work);
}

static bool ask(struct os_peer *peer, struct pull *pull)
{
	struct os_record_pull *record = os_frame_add(peer, OS_RECORD_PULL,
						     slot_of(pull), sizeof(*record));

	if (!record)
		return false;
	pull->wire = ASKED;
	pull->length = pull->span.length;
	record->offset = cpu_to_le64(pull->offset);
	record->length = cpu_to_le32(pull->length);
	record->id = cpu_to_le32(pull->message->id);
	record->buffer = cpu_to_le16(pull->buffer);
	memset(record->reserved, 0, sizeof(record->reserved));
	return true;
}

/* Pulls transmit ahead of the flows, so while flows have work, allow one READ at a time. */
static bool may_read(const struct os_peer *peer)
{
	return os_bulk_has_room(peer) &&
	       (list_empty(&peer->flows) ||
		os_work_completed(peer, os_msg_peer(peer)->source->puller->last_read));
}

/* READs the chunk from the sender's MR, then sends PULLED. Returns false while it must wait. */
static bool read_and_return(struct os_peer *peer, struct pull *pull)
{
	struct os_link *link = peer->link;

	while (pull->length && !has_failed(pull)) {
		struct os_span span = { pull->span.pages, pull->span.offset, pull->length };
		long length = !may_read(peer) ? 0 :
			link->ops->transfer(link, &span, pull->rkey, pull->address, true);

		if (!length)
			return false;
		if (length < 0) {
			mark_failed(pull->message, length);
			break;
		}
		advance(pull, length);
		pull->address += length;
		pull->length -= length;
		pull->last_read = link->posted;
		os_msg_peer(peer)->source->puller->last_read = link->posted;
	}
	if (!os_work_completed(peer, pull->last_read) ||
	    !os_frame_add(peer, OS_RECORD_PULLED, slot_of(pull), sizeof(struct os_record)))
		return false;
	pull->wire = QUIET;
	return true;
}

bool os_pull_send_taken(struct os_peer *peer, u32 id, u16 buffers, int status)
{
	struct os_record_taken *taken = os_frame_add(peer, OS_RECORD_TAKEN, id, sizeof(*taken));

	if (!taken)
		return false;
	taken->status = os_wire_status(status);
	taken->buffers = cpu_to_le16(buffers);
	taken->reserved = 0;
	return true;
}

/* Sends TAKEN for the buffers that no pull needs once @done has finished its chunk. */
static bool report(struct os_peer *peer, const struct pull *done)
{
	struct os_message *message = done->message;
	const struct pull *first = done->source->puller->pulls, *pull;
	u16 taken = message->buffer;

	for (pull = first; pull < first + OS_WIRE_PULLS; pull++)
		if (pull != done && pull->message == message)
			taken = min(taken, pull->buffer);
	if (taken > message->taken && !os_pull_send_taken(peer, message->id, taken, 0))
		return false;
	message->taken = taken;
	return true;
}

static bool leave_chunk(struct os_peer *peer, struct pull *pull)
{
	struct os_message *message = pull->message;
	bool last = message->pulls == 1 && list_empty(&message->link);

	if (!last && !message->status && !report(peer, pull))
		return false;
	pull->message = NULL;
	message->pulls--;
	if (last)
		os_receive_end(message, message->status);
	return true;
}

/* Returns false if the pull waits for the link. @peer is NULL only if the pull has failed. */
static bool step(struct os_peer *peer, struct pull *pull)
{
	if (pull->wire == READING && !read_and_return(peer, pull))
		return false;
	if (!pull->message || pull->memory == IN_MM_WORK)
		return true;

	if (pull->memory == READY && (!pull->span.length || has_failed(pull))) {
		if (pull->buf.pages) {
			start_mm_work(pull);
			return true;
		}
		pull->memory = EMPTY;
	}
	if (pull->memory == EMPTY) {
		if (pull->offset == pull->end || has_failed(pull))
			return leave_chunk(peer, pull);
		if (!pull->dest->region) {
			start_mm_work(pull);
			return true;
		}
		pull->span = os_region_span(pull->dest->region,
					    pull->dest->op.local + pull->offset,
					    pull->end - pull->offset);
		pull->memory = READY;
	}
	return pull->wire == ASKED || ask(peer, pull);
}

/* Moves on to the next byte that a destination has room for, if there is one. */
static bool seek(struct os_message *message)
{
	while (message->dest && message->offset == message->dest->op.length) {
		message->dest = os_chain_next_part(message->dest);
		message->buffer++;
		message->offset = 0;
	}
	return message->dest;
}

static bool take_chunk(struct pull *pull)
{
	struct list_head *pulling = &pull->source->pulling;
	struct os_message *message;

	if (pull->message || pull->wire != QUIET || list_empty(pulling))
		return false;
	message = list_first_entry(pulling, struct os_message, link);
	message->pulls++;
	pull->message = message;
	pull->dest = message->dest;
	pull->buffer = message->buffer;
	pull->offset = message->offset;
	pull->end = min(pull->offset + OS_RNDV_CHUNK, pull->dest->op.length);
	message->offset = pull->end;
	if (seek(message))
		list_move_tail(&message->link, pulling);
	else
		list_del_init(&message->link);
	return true;
}

bool os_pulls_run(struct os_source *source)
{
	struct pull *first = source->puller->pulls, *pull;
	struct os_peer *peer = source->peer;
	bool done = true;

	for (pull = first; pull < first + OS_WIRE_PULLS; pull++) {
		bool stepped = step(peer, pull);

		done &= take_chunk(pull) ? step(peer, pull) : stepped;
	}
	return done;
}

static void wake_pulls(struct os_source *source)
{
	if (source->peer) {
		os_peer_kick(source->peer);
		return;
	}
	/* Ending its last message would free the source. */
	source->refs++;
	os_pulls_run(source);
	os_source_put(source);
}

void os_pull_start(struct os_message *message)
{
	struct os_source *source = message->source;

	message->dest = message->req;
	if (message->status || !source->peer || !seek(message)) {
		os_receive_end(message, message->status ?: source->cause);
		return;
	}
	list_add_tail(&message->link, &source->pulling);
	wake_pulls(source);
}

/* A message that is not matched yet keeps the status for its receive. */
void os_pull_fail(struct os_message *message, int status)
{
	mark_failed(message, status);
	if (message->pulls)
		wake_pulls(message->source);
	else if (message->state == OS_MESSAGE_MATCHED)
		os_receive_end(message, message->status);
}

bool os_pulls_are_idle(const struct os_source *source)
{
	unsigned int i;

	for (i = 0; i < OS_WIRE_PULLS; i++)
		if (source->puller->pulls[i].message)
			return false;
	return true;
}

void os_pulls_fail(struct os_source *source)
{
	struct pull *first = source->puller->pulls, *pull;
	struct os_message *message, *next;

	for (pull = first; pull < first + OS_WIRE_PULLS; pull++) {
		pull->wire = QUIET;
		if (pull->message)
			mark_failed(pull->message, source->cause);
	}
	list_for_each_entry_safe(message, next, &source->pulling, link) {
		mark_failed(message, source->cause);
		os_receive_end(message, message->status);
	}
	wake_pulls(source);
}

static int take_piece(struct os_peer *peer, struct pull *pull, const struct os_record_piece *piece)
{
	size_t carried = os_record_length(&piece->head) - sizeof(*piece);
	int status = os_message_status(peer, piece->status);
	u32 length = le32_to_cpu(piece->length);

	if (pull->wire != ASKED || status == -EPROTO ||
	    (!status && (!length || length > pull->length ||
			 (carried && carried != length))))
		return -EPROTO;
	pull->wire = QUIET;
	if (status) {
		if (pull->message)
			mark_failed(pull->message, status);
	} else if (!carried) {
		pull->wire = READING;
		pull->length = length;
		pull->rkey = le32_to_cpu(piece->rkey);
		pull->address = le32_to_cpu(piece->address);
	} else if (!has_failed(pull)) {
		os_span_write((struct os_span){ pull->span.pages, pull->span.offset, length },
			      piece->bytes);
		advance(pull, length);
	}
	return 0;
}

int os_pull_execute_piece(struct os_peer *peer, const struct os_record *record)
{
	struct os_source *source = os_msg_peer(peer)->source;
	u32 slot = le32_to_cpu(record->slot);
	int err;

	if (slot >= OS_WIRE_PULLS)
		return -EPROTO;
	spin_lock(&source->store->lock);
	err = take_piece(peer, &source->puller->pulls[array_index_nospec(slot, OS_WIRE_PULLS)],
			 os_record_as(piece, record));
	spin_unlock(&source->store->lock);
	os_control_queue(peer, &source->control);
	return err;
}

struct os_puller *os_puller_alloc(struct os_source *source)
{
	struct os_puller *puller = kzalloc(sizeof(*puller), OS_GFP);
	unsigned int i;

	for (i = 0; puller && i < OS_WIRE_PULLS; i++)
		puller->pulls[i].source = source;
	return puller;
}
