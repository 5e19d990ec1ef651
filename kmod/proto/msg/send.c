// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sending a message. A short one goes eagerly, with its bytes, if the receiver has
 * credits for them; any other is only offered. Without credit for an envelope either,
 * the send waits on OS_FLOW_DELIVER, where it holds back only other messages.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "proto/msg/msg.h"

/* The most that one queue's sends may hold in copies. Further sends are offered in place. */
#define MAX_COPIED	SZ_32M
#define SHALLOW_QUEUE	4096

static_assert(sizeof(struct os_record_send) + OS_WIRE_FRAGMENT == OS_RECORD_MAX);

int os_message_status(struct os_peer *peer, __le32 wire)
{
	int status = os_wire_errno(le32_to_cpu(wire));

	switch (status) {
	case -ESHUTDOWN:
	case -ECONNRESET:
		peer->reported_errno = peer->reported_errno ?: status;
		/* Frames are still executed after the link has failed; then keep that cause. */
		return peer->state >= OS_PEER_DYING ? peer->cause : peer->reported_errno;
	case 0:
	case -EFAULT:
	case -ECANCELED:
	case -ENOMEM:
	case -ENOMSG:
		return status;
	default:
		return -EPROTO;
	}
}

int os_message_prepare(struct os_request *req)
{
	struct os_msg_request *msg = os_msg_of(req);
	const struct onesided_op *op = &req->op;
	int err;

	if (op->atomic || op->type || op->result || op->result_region)
		return -EINVAL;
	if (req->chain.head) {
		if (op->space | op->tag | op->claim | op->data | op->ignore)
			return -EINVAL;
		req->op.tag = req->chain.head->op.tag;
	}
	msg->message = NULL;
	msg->eager = false;
	msg->is_posted = false;
	err = os_counter_prepare(req);
	if (err)
		return err;
	if (op->region)
		return os_request_use_region(req, OS_REGION_LOCAL, op->region,
					     op->local, op->length, req->def->receives);
	if (op->length > OS_BUFFER_MAX || !os_range_fits(op->local, op->length, ULONG_MAX))
		return -EFAULT;
	return 0;
}

/* A request keeps copy.large for reuse. That would add up in a deep queue, which uses scratch. */
static bool needs_scratch(const struct os_request *req)
{
	return req->op.length > (req->lane->share.size > SHALLOW_QUEUE ? OS_REQUEST_SMALL :
									 ONESIDED_INLINE_MAX);
}

static int copy_in(struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (!needs_scratch(req))
		return os_request_copy_in(req, &op->local, 1);
	req->scratch = kvmalloc(op->length, OS_GFP);
	if (!req->scratch)
		return -ENOMEM;
	req->scratch_charge = op->length;
	atomic_add(req->scratch_charge, &req->lane->scratch_charge);
	req->copy.bytes = req->scratch;
	return copy_from_user(req->copy.bytes, u64_to_user_ptr(op->local), op->length) ?
	       -EFAULT : 0;
}

static int send_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	int err = op->claim || op->ignore ? -EINVAL : os_message_prepare(req);
	bool several = req->chain.head || op->flags & ONESIDED_F_MORE;

	if (err)
		return err;
	if (op->flags & ONESIDED_F_INLINE) {
		os_msg_of(req)->eager = true;
		return several ? -EINVAL : os_request_copy_in(req, &op->local, 1);
	}
	if (op->flags & OS_LINGER_FLAGS)
		return -EINVAL;
	os_msg_of(req)->eager = !several && op->length <= os_option(ctx, ONESIDED_OPT_EAGER_BYTES);
	if (req->region)
		return 0;
	if (os_msg_of(req)->eager &&
	    (!needs_scratch(req) || atomic_read(&req->lane->scratch_charge) < MAX_COPIED))
		return copy_in(req);
	os_msg_of(req)->eager = false;
	os_msg_of(req)->pin_limit = os_user_buf_limit(op->length);
	return 0;
}

/* Writes @length bytes of the message's list of buffer sizes, from byte @req->done of it. */
static void write_sizes(const struct os_request *req, __le64 *sizes, u32 length)
{
	u64 skip = req->done / sizeof(*sizes);

	for (; length; req = os_chain_next_part(req)) {
		if (skip) {
			skip--;
		} else {
			*sizes++ = cpu_to_le64(req->op.length);
			length -= sizeof(*sizes);
		}
	}
}

/* Adds the record that holds the next fragment, and returns its header. */
static void *add_fragment(struct os_peer *peer, struct os_request *req, u8 type, size_t header)
{
	const struct os_reply_wait wait = { .answered = os_request_confirmed };
	const struct os_outbox *out = &os_msg_peer(peer)->outbox;
	u32 length = min_t(u32, out->bytes - req->done, OS_WIRE_FRAGMENT);
	void *record;

	if (out->flags & OS_SEND_ANSWER && req->done + length == out->bytes)
		record = os_request_ask(peer, req, type, out->id, header + length, wait);
	else
		record = os_frame_add(peer, type, out->id, header + length);
	if (!record || !length)
		return record;

	if (out->flags & OS_SEND_OFFER)
		write_sizes(req, record + header, length);
	else if (req->region)
		os_span_read(os_region_span(req->region, req->op.local + req->done,
					    length), record + header);
	else
		memcpy(record + header, req->copy.bytes + req->done, length);
	req->done += length;
	return record;
}

static struct os_envelope envelope_of(const struct os_request *req)
{
	struct os_envelope envelope = { .data = req->op.data };

	for (; req; req = os_chain_next_part(req)) {
		envelope.length += req->op.length;
		envelope.buffers++;
	}
	return envelope;
}

static bool has_room_for(const struct os_outbox *out, u64 carried)
{
	return os_credits_cover(out->room, out->taken, os_room_for(carried));
}

/* If the receiver is short of memory, offer: waiting for room would hold up later messages. */
static bool goes_eagerly(const struct os_outbox *out, const struct os_request *req,
			 const struct os_envelope *envelope)
{
	return os_msg_of(req)->eager &&
	       os_credits_cover(out->limit, out->sent, os_cost_of(envelope, 0)) &&
	       (!out->tight ||
		out->taken.bytes + os_room_for(envelope->length).bytes <= out->room.bytes);
}

static void ask_for_room(struct os_peer *peer)
{
	struct os_outbox *out = &os_msg_peer(peer)->outbox;
	const u32 bytes = out->taken.envelopes < out->room.envelopes ? out->bytes : 0;
	struct os_record *want;

	if (out->wanting)
		return;
	want = os_frame_add(peer, OS_RECORD_WANT, bytes, sizeof(*want));
	if (want)
		want->flags = out->flags & OS_SEND_OFFER ? OS_WANT_SIZES : 0;
	out->wanting = want;
}

static int begin(struct os_peer *peer, struct os_request *req, const struct os_envelope *envelope)
{
	struct os_outbox *out = &os_msg_peer(peer)->outbox;
	struct os_record_send *send;

	if (out->sending ||
	    !os_credits_cover(out->limit, out->sent,
			      os_cost_of(envelope, OS_SEND_OFFER)))
		return OS_STEP_WAIT;
	out->id = 0;
	out->flags = req->op.opcode == ONESIDED_OP_SEND_SYNC ? OS_SEND_SYNC : 0;
	if (!goes_eagerly(out, req, envelope))
		out->flags |= OS_SEND_OFFER;
	out->bytes = os_carried_bytes(envelope->length, envelope->buffers,
				      out->flags & OS_SEND_OFFER);
	if (unlikely(!has_room_for(out, out->bytes))) {
		ask_for_room(peer);
		return OS_STEP_WAIT;
	}
	if (out->flags) {
		/* The peer's next tick tries again. */
		if (os_offer_reserve(peer, &out->id))
			return OS_STEP_WAIT;
	} else if (!peer->link->acknowledges || req->op.flags & ONESIDED_F_ARRIVED) {
		/*
		 * Ask for a reply if the link's completion does not prove arrival at
		 * the other host, or if the process wants to know that the message is
		 * in the receiver's store.
		 */
		out->flags = OS_SEND_ANSWER;
	}

	send = add_fragment(peer, req, OS_RECORD_SEND, sizeof(*send));
	if (!send)
		return OS_STEP_WAIT;
	send->head.flags = out->flags;
	send->tag = cpu_to_le64(req->op.tag);
	send->data = cpu_to_le64(envelope->data);
	send->length = cpu_to_le64(envelope->length);
	send->space = cpu_to_le16(req->op.space);
	send->buffers = cpu_to_le16(envelope->buffers);
	send->reserved = 0;
	out->sending = req;
	out->taken = os_credits_sum(out->taken, os_room_for(out->bytes));
	return OS_STEP_DONE;
}

/* A message counts against the limit only once whole; the receiver drops an unfinished one. */
static int fragments_step(struct os_peer *peer, struct os_request *req)
{
	const struct os_envelope envelope = envelope_of(req);
	struct os_outbox *out = &os_msg_peer(peer)->outbox;

	if (out->sending != req) {
		int result = begin(peer, req, &envelope);

		if (result != OS_STEP_DONE)
			return result;
	}
	while (req->done < out->bytes)
		if (!add_fragment(peer, req, OS_RECORD_MORE, sizeof(struct os_record_more)))
			return OS_STEP_WAIT;

	out->sending = NULL;
	out->sent = os_credits_sum(out->sent, os_cost_of(&envelope, out->flags));
	req->flags |= OS_REQ_EFFECT;
	req->flow->unconfirmed = true;
	if (out->flags & (OS_SEND_OFFER | OS_SEND_SYNC)) {
		os_offer_make(peer, req, out->id);
		return OS_STEP_MOVED;
	}
	os_request_in_frame(peer, req);
	return OS_STEP_DONE;
}

static int send_step(struct os_peer *peer, struct os_request *req)
{
	os_flow_move(req, OS_FLOW_DELIVER, fragments_step);
	return OS_STEP_MOVED;
}

static void send_end(struct os_request *req)
{
	struct os_outbox *out = &os_msg_peer(req->flow->peer)->outbox;

	if (out->sending == req)
		out->sending = NULL;
}

/* The credits are not checked: a receiver that lies about them harms only itself. */
int os_send_execute_credit(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_credit *credit = os_record_as(credit, record);
	struct os_outbox *out = &os_msg_peer(peer)->outbox;
	u64 received;

	out->limit = os_credits_from_wire(credit->limit);
	out->room = os_credits_from_wire(credit->room);
	out->tight = record->flags & OS_CREDIT_TIGHT;
	out->wanting = false;
	/* Clamped, or a receiver could fake progress and keep a dead sender's memory for ever. */
	received = clamp_t(u64, out->limit.envelopes - out->first_limit, out->received,
			   out->sent.envelopes);
	peer->consumed += received - out->received;
	peer->rx_activity++;
	out->received = received;
	return 0;
}

const struct os_op_def os_send_def = {
	.flags = ONESIDED_F_INLINE | OS_LINGER_FLAGS | ONESIDED_F_MORE | ONESIDED_F_ARRIVED,
	.delivers = true,
	.posts = true,
	.prepare = send_prepare,
	.step = send_step,
	.end = send_end,
};

const struct os_op_def os_send_sync_def = {
	.flags = ONESIDED_F_INLINE | ONESIDED_F_MORE,
	.delivers = true,
	.prepare = send_prepare,
	.step = send_step,
	.end = send_end,
};
