// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The sender's messages that wait for a TAKEN: offers, and synchronous sends. Each buffer
 * is a parked request, which ends when the receiver has finished with that buffer.
 */
#include <linux/slab.h>

#include "proto/msg/msg.h"

struct os_offer {
	struct os_node node;		/* by its id */
	u16 first, count;
	struct os_request *buffers;	/* from number @first on */
	int status;			/* nonzero while it is being withdrawn unconditionally */
	struct list_head link;		/* in the peer's list, until its WITHDRAW has gone */
};

static struct os_offer *find_offer(struct os_peer *peer, u32 id)
{
	return rb_entry_safe(os_tree_find(&os_msg_peer(peer)->offers.by_id, id),
			     struct os_offer, node);
}

/* Unparks the buffers before number @end. Frees the offer if none is left. */
static void release(struct os_peer *peer, struct os_offer *offer, u16 end, int status)
{
	for (; offer->first < end; offer->first++) {
		struct os_request *req = offer->buffers;

		offer->buffers = os_chain_next_part(req);
		req->chain.next = NULL;
		os_msg_of(req)->offer = NULL;
		os_request_unpark(req, status);
	}
	if (offer->buffers)
		return;
	rb_erase(&offer->node.rb, &os_msg_peer(peer)->offers.by_id);
	list_del(&offer->link);
	kfree(offer);
}

static int withdrawn(struct os_peer *peer, const struct os_reply_wait *wait,
		     int status, const void *body)
{
	struct os_offer *offer = find_offer(peer, wait->cookie);
	struct os_request *req;

	if (!offer)
		return 0;
	for (req = offer->buffers; req; req = os_chain_next_part(req))
		os_request_set_effect(req, status);
	release(peer, offer, offer->count, offer->status ?: -ECANCELED);
	return 0;
}

/* A conditional WITHDRAW does not stop the offer, which may have ended before this reply. */
static int withdrawn_if_unmatched(struct os_peer *peer, const struct os_reply_wait *wait,
				  int status, const void *body)
{
	return status ? 0 : withdrawn(peer, wait, 0, body);
}

static bool send_withdrawals(struct os_peer *peer, struct os_control *control)
{
	struct os_offer *offer, *next;

	list_for_each_entry_safe(offer, next, &os_msg_peer(peer)->offers.withdrawing, link) {
		const struct os_reply_wait wait = {
			.answered = offer->status ? withdrawn : withdrawn_if_unmatched,
			.cookie = offer->node.key,
		};
		struct os_record *record = os_frame_ask(peer, OS_RECORD_WITHDRAW, offer->node.key,
							sizeof(*record), &wait);

		if (!record)
			return false;
		record->flags = offer->status ? 0 : OS_WITHDRAW_UNMATCHED;
		list_del_init(&offer->link);
	}
	return true;
}

/*
 * Aborts an offer. Its buffers end only when the receiver has answered the WITHDRAW, so that
 * no receive can match the message after the send has completed. A closing context sends no
 * WITHDRAW: the receive that was meant for the message must fail, and not get the next one.
 */
static bool withdraw(struct os_request *req, int status, u32 cancel_flags)
{
	struct os_peer *peer = req->flow->peer;
	struct os_offer *offer = os_msg_of(req)->offer;

	if (offer->status)
		return true;
	if (os_context_closed(peer->ctx) || peer->state != OS_PEER_UP) {
		release(peer, offer, offer->count, status);
	} else {
		offer->status = cancel_flags & ONESIDED_CANCEL_UNMATCHED ? 0 : status;
		list_move_tail(&offer->link, &os_msg_peer(peer)->offers.withdrawing);
		os_control_queue(peer, &os_msg_peer(peer)->offers.withdraw);
	}
	return true;
}

int os_offer_reserve(struct os_peer *peer, u32 *id)
{
	struct os_offers *offers = &os_msg_peer(peer)->offers;

	if (!offers->spare)
		offers->spare = os_mem_alloc_atomic(&peer->ctx->mem, sizeof(*offers->spare));
	do {
		*id = ++offers->last_id;
	} while (find_offer(peer, *id));
	return offers->spare ? 0 : -ENOMEM;
}

void os_offer_make(struct os_peer *peer, struct os_request *head, u32 id)
{
	struct os_offer *offer = os_msg_peer(peer)->offers.spare;
	struct os_request *req;

	os_msg_peer(peer)->offers.spare = NULL;
	offer->buffers = head;
	INIT_LIST_HEAD(&offer->link);
	os_tree_add(&os_msg_peer(peer)->offers.by_id, &offer->node, id, 0);
	for (req = head; req; req = os_chain_next_part(req)) {
		/* From here on each buffer ends by itself. */
		req->flags |= OS_REQ_EFFECT;
		os_msg_of(req)->offer = offer;
		os_request_park(req, withdraw);
		offer->count++;
	}
}

struct os_request *os_offer_buffer(struct os_peer *peer, u32 id, u16 buffer)
{
	struct os_offer *offer = find_offer(peer, id);
	struct os_request *req;

	if (!offer || offer->status)
		return ERR_PTR(-ECANCELED);
	if (buffer < offer->first || buffer >= offer->count)
		return ERR_PTR(-EPROTO);
	for (req = offer->buffers; buffer > offer->first; buffer--)
		req = os_chain_next_part(req);
	return req;
}

bool os_offer_is_over(const struct os_request *buffer)
{
	return !os_msg_of(buffer)->offer || os_msg_of(buffer)->offer->status;
}

int os_offer_execute_taken(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_taken *taken = os_record_as(taken, record);
	struct os_offer *offer = find_offer(peer, le32_to_cpu(record->slot));
	int status = os_message_status(peer, taken->status);
	u16 buffers = le16_to_cpu(taken->buffers);

	if (status == -EPROTO)
		return status;
	/* The TAKEN may have crossed our WITHDRAW. */
	if (!offer || offer->status)
		return 0;
	if (buffers > offer->count)
		return -EPROTO;
	release(peer, offer, buffers, status);
	return 0;
}

void os_offers_init(struct os_peer *peer)
{
	INIT_LIST_HEAD(&os_msg_peer(peer)->offers.withdrawing);
	os_control_init(&os_msg_peer(peer)->offers.withdraw, send_withdrawals);
}

void os_offers_exit(struct os_peer *peer)
{
	struct os_offers *offers = &os_msg_peer(peer)->offers;
	struct os_offer *offer;

	do {
		spin_lock_bh(&peer->lock);
		offer = rb_entry_safe(rb_first(&offers->by_id), struct os_offer, node.rb);
		if (offer)
			release(peer, offer, offer->count, offer->status ?: peer->cause);
		spin_unlock_bh(&peer->lock);
		cond_resched();
	} while (offer);
	kfree(offers->spare);
}
