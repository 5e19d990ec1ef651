// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/hash.h>
#include <linux/onesided.h>

#include "queue/match.h"
#include "span.h"

/* No space and peer make this. */
#define CLAIMS	U64_MAX

static u64 scope_of(u16 space, u32 peer)
{
	return (u64)space << 32 | peer;
}

static struct rb_root *tree_of(struct rb_root *table,
			       const struct os_match_node *node)
{
	return &table[hash_64(node->tag + node->scope * GOLDEN_RATIO_64,
			      OS_MATCH_BITS)];
}

static int compare(const void *key, const struct rb_node *rb)
{
	const struct os_match_node *a = key, *b = rb_entry(rb, typeof(*b), rb);

	return os_compare(a->tag, b->tag) ?: os_compare(a->scope, b->scope);
}

static bool less(struct rb_node *a, const struct rb_node *b)
{
	return compare(rb_entry(a, struct os_match_node, rb), b) < 0;
}

static void add(struct rb_root *table, struct os_match_node *node, u64 tag,
		u64 scope)
{
	node->tag = tag;
	node->scope = scope;
	rb_add(&node->rb, tree_of(table, node), less);
}

static void erase(struct rb_root *table, struct os_match_node *node)
{
	rb_erase(&node->rb, tree_of(table, node));
}

static struct rb_node *oldest(struct rb_root *table, u64 tag, u64 scope)
{
	const struct os_match_node key = { .tag = tag, .scope = scope };

	return rb_find_first(&key, tree_of(table, &key), compare);
}

static bool takes(const struct os_label *receive, const struct os_label *message)
{
	return receive->space == message->space &&
	       (receive->peer == ONESIDED_PEER_ANY || receive->peer == message->peer) &&
	       !((receive->tag ^ message->tag) & ~receive->ignore);
}

void os_match_init(struct os_match *match)
{
	INIT_LIST_HEAD(&match->exact);
	INIT_LIST_HEAD(&match->masked);
	INIT_LIST_HEAD(&match->arrived);
	INIT_LIST_HEAD(&match->claimed);
}

void os_match_post(struct os_match *match, struct os_posted *posted)
{
	const struct os_label *label = &posted->label;

	posted->order = ++match->last_order;
	list_add_tail(&posted->link, label->ignore ? &match->masked : &match->exact);
	if (!label->ignore)
		add(match->receives, &posted->node, label->tag,
		    scope_of(label->space, label->peer));
}

void os_match_unpost(struct os_match *match, struct os_posted *posted)
{
	list_del(&posted->link);
	if (!posted->label.ignore)
		erase(match->receives, &posted->node);
}

static struct os_posted *exact_receive(struct os_match *match,
				       const struct os_label *message, u32 peer)
{
	return rb_entry_safe(oldest(match->receives, message->tag,
				    scope_of(message->space, peer)),
			     struct os_posted, node.rb);
}

struct os_posted *os_match_find_receive(struct os_match *match,
					const struct os_label *message)
{
	struct os_posted *best = exact_receive(match, message, message->peer);
	struct os_posted *other = exact_receive(match, message, ONESIDED_PEER_ANY);

	if (!best || (other && other->order < best->order))
		best = other;
	list_for_each_entry(other, &match->masked, link) {
		if (best && best->order < other->order)
			break;
		if (takes(&other->label, message))
			return other;
	}
	return best;
}

void os_match_store(struct os_match *match, struct os_unexpected *message)
{
	const struct os_label *label = &message->label;

	message->claim = 0;
	WRITE_ONCE(match->nr_arrived, match->nr_arrived + 1);
	list_add_tail(&message->link, &match->arrived);
	add(match->messages, &message->by_tag, label->tag,
	    scope_of(label->space, ONESIDED_PEER_ANY));
	add(match->messages, &message->by_peer, label->tag,
	    scope_of(label->space, label->peer));
}

void os_match_remove(struct os_match *match, struct os_unexpected *message)
{
	list_del(&message->link);
	erase(match->messages, &message->by_tag);
	if (!message->claim) {
		erase(match->messages, &message->by_peer);
		WRITE_ONCE(match->nr_arrived, match->nr_arrived - 1);
	}
}

void os_match_claim(struct os_match *match, struct os_unexpected *message)
{
	os_match_remove(match, message);
	message->claim = ++match->last_claim;
	list_add_tail(&message->link, &match->claimed);
	add(match->messages, &message->by_tag, message->claim, CLAIMS);
}

struct os_unexpected *os_match_find_message(struct os_match *match,
					    const struct os_label *receive)
{
	struct os_unexpected *message;
	struct rb_node *rb;

	if (receive->ignore) {
		list_for_each_entry(message, &match->arrived, link)
			if (takes(receive, &message->label))
				return message;
		return NULL;
	}
	rb = oldest(match->messages, receive->tag,
		    scope_of(receive->space, receive->peer));
	if (receive->peer == ONESIDED_PEER_ANY)
		return rb_entry_safe(rb, struct os_unexpected, by_tag.rb);
	return rb_entry_safe(rb, struct os_unexpected, by_peer.rb);
}

struct os_unexpected *os_match_find_claim(struct os_match *match, u64 claim)
{
	return rb_entry_safe(oldest(match->messages, claim, CLAIMS),
			     struct os_unexpected, by_tag.rb);
}
