// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The receiver's side of the wire: takes a peer's messages in, and sends TAKEN and CREDIT. */
#include "core/progress.h"
#include "proto/msg/msg.h"

static int charge(struct os_source *source, struct os_credits cost)
{
	if (!os_credits_cover(source->advertised, source->seen, cost))
		return -EPROTO;
	source->seen = os_credits_sum(source->seen, cost);
	return 0;
}

static bool sizes_add_up(const struct os_message *message)
{
	u64 left = message->envelope.length;
	unsigned int i;

	for (i = 0; i < message->envelope.buffers; i++)
		if (check_sub_overflow(left, os_message_size(message, i), &left))
			return false;
	return !left;
}

static void report_flood(struct os_peer *peer, struct os_source *source)
{
	if (source->flooded ||
	    source->seen.envelopes - source->freed.envelopes < source->cap.envelopes)
		return;
	source->flooded = true;
	os_context_notify(peer->ctx, ONESIDED_GENL_FLOOD, peer->handle, &peer->address, 0);
	os_inbox_post(peer->inbox, &(struct onesided_entry){
		.kind = ONESIDED_EVENT_FLOOD,
		.peer = peer->handle,
	}, OS_EVENT_HINT);
}

static int confirm(struct os_peer *peer, u8 flags)
{
	return flags & OS_SEND_ANSWER && !os_frame_reply(peer, 0, 0) ? -EPROTO : 0;
}

/* After an error the partial message stays in the source, and os_source_exit() frees it. */
static int take_fragment(struct os_peer *peer, const void *bytes, size_t length)
{
	struct os_source *source = os_msg_peer(peer)->source;
	struct os_message *message = source->partial;
	int err = os_message_append(message, bytes, length);

	if (err || message->filled < message->carried)
		return err;
	if (!sizes_add_up(message) ||
	    (message->flags & (OS_SEND_OFFER | OS_SEND_SYNC) &&
	     !os_message_await(message)) ||
	    charge(source, os_cost_of(&message->envelope, message->flags)) ||
	    confirm(peer, message->flags))
		return -EPROTO;

	source->partial = NULL;
	message->state = OS_MESSAGE_STORED;
	if (os_source_owes_credit(source))
		os_control_queue(peer, &source->control);
	if (!os_receive_message(message)) {
		os_match_store(&source->store->match, &message->unexpected);
		report_flood(peer, source);
		if (os_reserve_is_low(&source->reserve))
			os_peer_defer(peer);
	}
	return 0;
}

static void drop_partial(struct os_source *source)
{
	if (unlikely(source->partial))
		os_message_free(source->partial);
	source->partial = NULL;
}

static int take_envelope(struct os_peer *peer, const struct os_record_send *send)
{
	const struct os_label label = {
		.tag = le64_to_cpu(send->tag),
		.peer = peer->handle,
		.any = peer->home ? ONESIDED_PEER_AT(peer->home) : ONESIDED_PEER_ANY,
		.space = le16_to_cpu(send->space),
	};
	const struct os_envelope envelope = {
		.data = le64_to_cpu(send->data),
		.length = le64_to_cpu(send->length),
		.buffers = le16_to_cpu(send->buffers),
	};
	size_t length = os_record_length(&send->head) - sizeof(*send);
	bool offer = send->head.flags & OS_SEND_OFFER;
	u64 carried = os_carried_bytes(envelope.length, envelope.buffers, offer);
	struct os_credits cost = os_cost_of(&envelope, send->head.flags);
	struct os_source *source = os_msg_peer(peer)->source;
	struct os_message *message;

	if (!envelope.buffers || envelope.buffers > (offer ? ONESIDED_BUFFERS_MAX : 1) ||
	    envelope.length > S64_MAX || carried > ONESIDED_EAGER_MAX)
		return -EPROTO;
	peer->totals.bytes_in += envelope.length;
	drop_partial(source);
	if (unlikely(source->withheld))
		return -EPROTO;
	if (length == carried && !(send->head.flags & (OS_SEND_OFFER | OS_SEND_SYNC)) &&
	    os_credits_cover(source->advertised, source->seen, cost) &&
	    os_receive_directly(source->store, &label, &envelope, send->bytes)) {
		source->seen = os_credits_sum(source->seen, cost);
		/* No reserve was used. Counting the room as taken grants that room again. */
		source->reserve.taken = os_credits_sum(source->reserve.taken, os_room_for(carried));
		os_source_refund(source, cost);
		return confirm(peer, send->head.flags);
	}

	message = os_message_alloc(source, carried);
	if (!message)
		return -EPROTO;
	message->unexpected.label = label;
	message->envelope = envelope;
	message->id = le32_to_cpu(send->head.slot);
	message->flags = send->head.flags;
	source->partial = message;
	return take_fragment(peer, send->bytes, length);
}

int os_arrival_execute_send(struct os_peer *peer, const struct os_record *record)
{
	struct os_store *store = os_store_of(peer->ctx);
	int err;

	spin_lock(&store->lock);
	err = take_envelope(peer, os_record_as(send, record));
	spin_unlock(&store->lock);
	return err;
}

int os_arrival_execute_more(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_more *more = os_record_as(more, record);
	struct os_store *store = os_store_of(peer->ctx);
	int err = -EPROTO;

	spin_lock(&store->lock);
	if (os_msg_peer(peer)->source->partial)
		err = take_fragment(peer, more->bytes, os_record_length(record) - sizeof(*more));
	spin_unlock(&store->lock);
	return err;
}

int os_arrival_execute_want(struct os_peer *peer, const struct os_record *record)
{
	const u32 bytes = le32_to_cpu(record->slot);
	struct os_source *source = os_msg_peer(peer)->source;

	if (bytes > ONESIDED_EAGER_MAX)
		return -EPROTO;
	spin_lock(&source->store->lock);
	os_reserve_want(&source->reserve, bytes, record->flags & OS_WANT_SIZES);
	source->starved = true;
	spin_unlock(&source->store->lock);
	os_peer_defer(peer);
	return 0;
}

/* Returns true if the message was dropped before any receive or claim had it. */
static bool withdraw(struct os_store *store, struct os_message *message, u8 flags)
{
	bool unseen = message->state == OS_MESSAGE_STORED && !message->unexpected.claim;

	if (!unseen && flags & OS_WITHDRAW_UNMATCHED)
		return false;
	os_message_forget_sender(message);
	if (unseen)
		os_match_remove(&store->match, &message->unexpected);
	if (unseen || message->state == OS_MESSAGE_ANSWERING)
		os_message_free(message);
	else if (message->flags & OS_SEND_OFFER)
		os_pull_fail(message, -ECANCELED);
	return unseen;
}

int os_arrival_execute_withdraw(struct os_peer *peer, const struct os_record *record)
{
	struct os_store *store = os_store_of(peer->ctx);
	struct os_message *message;
	bool unseen;

	spin_lock(&store->lock);
	message = os_message_find(os_msg_peer(peer)->source, le32_to_cpu(record->slot));
	unseen = message && withdraw(store, message, record->flags);
	spin_unlock(&store->lock);
	return os_frame_reply(peer, unseen ? 0 : -EBUSY, 0) ? 0 : -EPROTO;
}

static bool send_answers(struct os_peer *peer, struct os_source *source)
{
	struct os_message *message, *next;

	list_for_each_entry_safe(message, next, &source->answering, link) {
		if (!os_pull_send_taken(peer, message->id, message->envelope.buffers,
					os_context_wire_errno(peer->ctx, message->status)))
			return false;
		os_message_free(message);
	}
	return true;
}

static bool send_credit(struct os_peer *peer, struct os_source *source)
{
	const bool owed = os_source_owes_credit(source);
	struct os_record_credit *credit;

	if (!owed && !source->owes_progress)
		return true;
	credit = os_frame_add(peer, OS_RECORD_CREDIT, 0, sizeof(*credit));
	if (!credit)
		return false;
	/* Traffic is steady, so grow the reserve, which makes CREDITs rarer. */
	if (owed && !source->starved && !source->reserve.tight &&
	    os_reserve_widen(&source->reserve))
		os_peer_defer(peer);
	source->owes_progress = false;
	source->received_at_credit = source->store->received;
	source->advertised = os_credits_sum(source->freed, source->cap);
	credit->limit = os_credits_to_wire(source->advertised);
	credit->room = os_source_advertise_room(source);
	credit->head.flags = source->tight_advertised ? OS_CREDIT_TIGHT : 0;
	return true;
}

static bool send_pending(struct os_peer *peer, struct os_control *control)
{
	struct os_source *source = os_msg_peer(peer)->source;
	bool done;

	spin_lock(&source->store->lock);
	done = os_pulls_run(source);
	done &= send_answers(peer, source) && send_credit(peer, source);
	spin_unlock(&source->store->lock);
	return done;
}

void os_source_kicked(struct os_peer *peer)
{
	os_control_queue(peer, &os_msg_peer(peer)->source->control);
}

void os_source_work(struct os_peer *peer)
{
	struct os_source *source = os_msg_peer(peer)->source;
	bool due;

	spin_lock_bh(&source->store->lock);
	due = source->starved || os_reserve_is_low(&source->reserve);
	spin_unlock_bh(&source->store->lock);
	if (!due)
		return;
	os_reserve_refill(source);
	os_peer_kick(peer);
}

void os_source_tick(struct os_peer *peer)
{
	struct os_source *source = os_msg_peer(peer)->source;

	spin_lock(&source->store->lock);
	if (source->withheld && !peer->credits_withheld) {
		source->withheld = false;
		os_control_queue(peer, &source->control);
	}
	/*
	 * A sender that is closing waits for as long as this process goes on receiving,
	 * from anyone. So if it has messages waiting, send a CREDIT as a sign of that.
	 */
	if (source->received_at_credit != source->store->received &&
	    (source->seen.envelopes + source->cap.envelopes != source->advertised.envelopes ||
	     source->starved)) {
		source->owes_progress = true;
		os_control_queue(peer, &source->control);
	}
	/* Retry the refill: memory that was refused may be available now. */
	if (source->starved || os_reserve_is_low(&source->reserve))
		os_peer_defer(peer);
	spin_unlock(&source->store->lock);
}

int os_source_init(struct os_peer *peer)
{
	struct os_source *source = os_source_alloc(peer);

	if (!source)
		return -ENOMEM;
	os_msg_peer(peer)->source = source;
	peer->draining = true;
	os_control_init(&source->control, send_pending);
	source->puller = os_puller_alloc(source);
	if (source->puller && !os_reserve_open(source))
		return 0;
	os_source_exit(peer);
	return -ENOMEM;
}

/*
 * The peer has gone, but its stored messages stay. So do its offers, to keep their place in the
 * order: the receive that matches an offer must fail, and not silently get the next message.
 */
void os_source_exit(struct os_peer *peer)
{
	struct os_source *source = os_msg_peer(peer)->source;
	struct os_store *store = os_store_of(peer->ctx);
	struct os_message *message, *next;

	spin_lock_bh(&store->lock);
	os_msg_peer(peer)->source = NULL;
	source->peer = NULL;
	source->cause = peer->cause;
	atomic_inc(&peer->ctx->leftovers);
	os_departed_add(&store->departed, &source->departed, peer);
	/* Before any receive fails, since its process may then dial again at once. */
	WRITE_ONCE(peer->draining, false);
	os_reserve_close(source);
	drop_partial(source);
	list_for_each_entry_safe(message, next, &source->answering, link)
		os_message_free(message);
	if (source->puller)
		os_pulls_fail(source);
	/* No pull starts without a peer, and the source may last long, so free the puller now. */
	if (source->puller && os_pulls_are_idle(source)) {
		kfree(source->puller);
		source->puller = NULL;
	}
	/* A peer with no cause never had a handle, and a loopback peer shares the dial's. */
	if (peer->cause && !peer->loopback)
		os_receives_fail(store, &source->receives, peer->handle, peer->cause);
	os_source_put(source);
	spin_unlock_bh(&store->lock);
}
