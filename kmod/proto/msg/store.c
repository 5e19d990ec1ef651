// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lifetime of sources and stored messages, and when a sender is owed credits. */
#include <linux/slab.h>

#include "core/progress.h"
#include "proto/msg/store.h"

void os_store_init(struct os_context *ctx)
{
	struct os_store *store = os_store_of(ctx);

	store->ctx = ctx;
	spin_lock_init(&store->lock);
	INIT_LIST_HEAD(&store->undirected);
	os_match_init(&store->match);
}

void os_store_exit(struct os_context *ctx)
{
	struct os_store *store = os_store_of(ctx);
	struct os_message *message, *next;

	list_splice_init(&store->match.claimed, &store->match.arrived);
	list_for_each_entry_safe(message, next, &store->match.arrived, unexpected.link) {
		os_message_free(message);
		cond_resched();
	}
	WRITE_ONCE(store->match.nr_arrived, 0);
}

struct os_source *os_source_alloc(struct os_peer *peer)
{
	struct os_source *source = kzalloc(sizeof(*source), OS_GFP);

	if (!source)
		return NULL;
	source->store = os_store_of(peer->ctx);
	source->peer = peer;
	source->refs = 1;
	source->withheld = peer->credits_withheld;
	source->cap.envelopes = os_option(peer->ctx, ONESIDED_OPT_MAX_ENVELOPES);
	source->cap.bytes = os_option(peer->ctx, ONESIDED_OPT_MAX_STORED);
	source->advertised = source->cap;
	INIT_LIST_HEAD(&source->reserve.envelopes);
	INIT_LIST_HEAD(&source->receives);
	INIT_LIST_HEAD(&source->pulling);
	INIT_LIST_HEAD(&source->answering);
	return source;
}

void os_source_put(struct os_source *source)
{
	if (--source->refs)
		return;
	atomic_dec(&source->store->ctx->leftovers);
	os_departed_remove(&source->store->departed, &source->departed);
	kfree(source->puller);
	kfree_sensitive(source);
}

/* A new limit is worth a CREDIT once the sender would gain at least as much as it has left. */
static bool worth_advertising(u64 limit, u64 advertised, u64 seen)
{
	return limit != advertised && (s64)(limit - advertised) >= (s64)(advertised - seen);
}

static bool owes_room(const struct os_source *source)
{
	const struct os_reserve *reserve = &source->reserve;
	const struct os_credits room = os_reserve_room(reserve);
	const struct os_credits advertised = source->room_advertised;

	if (unlikely(source->withheld))
		return false;
	if (unlikely(reserve->tight != source->tight_advertised))
		return true;
	if (unlikely(source->starved))
		return room.envelopes != advertised.envelopes || room.bytes != advertised.bytes;
	return worth_advertising(room.envelopes, advertised.envelopes, reserve->taken.envelopes) ||
	       worth_advertising(room.bytes, advertised.bytes, reserve->taken.bytes);
}

bool os_source_owes_credit(const struct os_source *source)
{
	struct os_credits limit = os_credits_sum(source->freed, source->cap);

	return owes_room(source) ||
	       worth_advertising(limit.envelopes, source->advertised.envelopes,
				 source->seen.envelopes) ||
	       worth_advertising(limit.bytes, source->advertised.bytes, source->seen.bytes);
}

struct os_wire_credits os_source_advertise_room(struct os_source *source)
{
	if (!source->withheld) {
		source->room_advertised = os_reserve_room(&source->reserve);
		source->tight_advertised = source->reserve.tight;
		source->starved = false;
	}
	return os_credits_to_wire(source->room_advertised);
}

void os_source_refund(struct os_source *source, struct os_credits cost)
{
	source->freed = os_credits_sum(source->freed, cost);
	/* A message that was dropped half way has cost nothing. */
	source->store->received += cost.envelopes > 0;
	if (source->seen.envelopes - source->freed.envelopes <= source->cap.envelopes / 2)
		source->flooded = false;
	if (unlikely(os_source_owes_credit(source)) && source->peer)
		os_peer_kick(source->peer);
}

struct os_message *os_message_alloc(struct os_source *source, u32 carried)
{
	struct os_message *message = os_reserve_take(source, carried);

	if (!message)
		return NULL;
	source->refs++;
	RB_CLEAR_NODE(&message->awaited);
	INIT_LIST_HEAD(&message->link);
	return message;
}

int os_message_append(struct os_message *message, const void *bytes, u32 length)
{
	if (length != min_t(u32, message->carried - message->filled, OS_WIRE_FRAGMENT))
		return -EPROTO;
	while (length) {
		u32 step = length;
		void *to = os_message_bytes(message, message->filled, &step);

		memcpy(to, bytes, step);
		message->filled += step;
		bytes += step;
		length -= step;
	}
	return 0;
}

static int compare_ids(const void *id, const struct rb_node *node)
{
	return os_compare(*(const u32 *)id, rb_entry(node, struct os_message, awaited)->id);
}

static int compare_messages(struct rb_node *a, const struct rb_node *b)
{
	return compare_ids(&rb_entry(a, struct os_message, awaited)->id, b);
}

bool os_message_await(struct os_message *message)
{
	return !rb_find_add(&message->awaited, &message->source->awaited, compare_messages);
}

void os_message_forget_sender(struct os_message *message)
{
	if (!RB_EMPTY_NODE(&message->awaited)) {
		rb_erase(&message->awaited, &message->source->awaited);
		RB_CLEAR_NODE(&message->awaited);
	}
}

struct os_message *os_message_find(struct os_source *source, u32 id)
{
	return rb_entry_safe(rb_find(&id, &source->awaited, compare_ids),
			     struct os_message, awaited);
}

void os_message_finish(struct os_message *message, int status)
{
	struct os_source *source = message->source;

	if (RB_EMPTY_NODE(&message->awaited) || !source->peer) {
		os_message_free(message);
		return;
	}
	message->state = OS_MESSAGE_ANSWERING;
	message->status = status;
	list_move_tail(&message->link, &source->answering);
	os_peer_kick(source->peer);
}

void os_message_free(struct os_message *message)
{
	struct os_source *source = message->source;
	struct os_credits cost = {};

	list_del(&message->link);
	os_message_forget_sender(message);
	if (message->state != OS_MESSAGE_PARTIAL)
		cost = os_cost_of(&message->envelope, message->flags);
	os_reserve_give_back(message);
	os_source_refund(source, cost);
	os_source_put(source);
}
