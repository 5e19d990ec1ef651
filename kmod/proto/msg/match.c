// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/hash.h>

#include "proto/msg/match.h"

/* The scope under which claimed messages are indexed. scope_of() never returns it. */
#define CLAIMS	U64_MAX
/* In the scope of a receive that ignores os_match.loose. */
#define LOOSE	BIT_ULL(48)
/* Each arriving message is tried against every masked receive, in a softirq, so bound them. */
#define MAX_MASKED	8192

static u64 scope_of(u16 space, u32 peer)
{
	return (u64)space << 32 | peer;
}

static struct rb_root *tree_of(struct rb_root *table, u64 tag, u64 scope)
{
	return &table[hash_64(tag + scope * GOLDEN_RATIO_64, OS_MATCH_BITS)];
}

static void add(struct rb_root *table, struct os_node *node, u64 tag, u64 scope)
{
	os_tree_add(tree_of(table, tag, scope), node, tag, scope);
}

static void erase(struct rb_root *table, struct os_node *node)
{
	rb_erase(&node->rb, tree_of(table, node->key, node->subkey));
}

static struct os_node *oldest(struct rb_root *table, u64 tag, u64 scope)
{
	return os_tree_find_exact(tree_of(table, tag, scope), tag, scope);
}

static bool takes(const struct os_label *receive, const struct os_label *message)
{
	return receive->space == message->space &&
	       (receive->peer == message->any || receive->peer == message->peer) &&
	       !((receive->tag ^ message->tag) & ~receive->ignore);
}

void os_match_init(struct os_match *match)
{
	INIT_LIST_HEAD(&match->masked);
	INIT_LIST_HEAD(&match->arrived);
	INIT_LIST_HEAD(&match->claimed);
}

static bool is_one_bit(u64 mask)
{
	return mask && !(mask & (mask - 1));
}

int os_match_post(struct os_match *match, struct os_posted *posted, struct list_head *indexed)
{
	const struct os_label *label = &posted->label;
	u64 scope = scope_of(label->space, label->peer);

	posted->order = ++match->last_order;
	if (is_one_bit(label->ignore) && (!match->nr_loose || match->loose == label->ignore)) {
		match->loose = label->ignore;
		match->nr_loose++;
		scope |= LOOSE;
	} else if (label->ignore) {
		if (match->nr_masked == MAX_MASKED)
			return -EDQUOT;
		match->nr_masked++;
		RB_CLEAR_NODE(&posted->node.rb);
		list_add_tail(&posted->link, &match->masked);
		return 0;
	}
	list_add_tail(&posted->link, indexed);
	add(match->receives, &posted->node, label->tag & ~label->ignore, scope);
	return 0;
}

void os_match_unpost(struct os_match *match, struct os_posted *posted)
{
	list_del(&posted->link);
	if (RB_EMPTY_NODE(&posted->node.rb)) {
		match->nr_masked--;
		return;
	}
	erase(match->receives, &posted->node);
	if (posted->label.ignore)
		match->nr_loose--;
}

/* The older of @best and the oldest receive that is indexed under @tag and @scope. */
static struct os_posted *older_receive(struct os_match *match, struct os_posted *best,
				       u64 tag, u64 scope)
{
	struct os_posted *other = rb_entry_safe(oldest(match->receives, tag, scope),
						struct os_posted, node);

	return !best || (other && other->order < best->order) ? other : best;
}

struct os_posted *os_match_find_receive(struct os_match *match, const struct os_label *message)
{
	const u32 peers[] = { message->peer, message->any };
	struct os_posted *best = NULL, *other;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(peers); i++) {
		u64 scope = scope_of(message->space, peers[i]);

		best = older_receive(match, best, message->tag, scope);
		if (match->nr_loose)
			best = older_receive(match, best, message->tag & ~match->loose,
					     scope | LOOSE);
	}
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
	message->order = ++match->last_order;
	WRITE_ONCE(match->nr_arrived, match->nr_arrived + 1);
	list_add_tail(&message->link, &match->arrived);
	add(match->messages, &message->by_tag, label->tag, scope_of(label->space, label->any));
	add(match->messages, &message->by_peer, label->tag, scope_of(label->space, label->peer));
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

static struct os_unexpected *oldest_message(struct os_match *match,
					    const struct os_label *receive, u64 tag)
{
	const u64 scope = scope_of(receive->space, receive->peer);
	struct os_node *node = oldest(match->messages, tag, scope);

	if (os_names_any_peer(receive->peer))
		return rb_entry_safe(node, struct os_unexpected, by_tag);
	return rb_entry_safe(node, struct os_unexpected, by_peer);
}

struct os_unexpected *os_match_find_message(struct os_match *match, const struct os_label *receive)
{
	struct os_unexpected *message, *other;

	if (!receive->ignore)
		return oldest_message(match, receive, receive->tag);
	if (is_one_bit(receive->ignore)) {
		message = oldest_message(match, receive, receive->tag);
		other = oldest_message(match, receive, receive->tag ^ receive->ignore);
		return !message || (other && other->order < message->order) ? other : message;
	}
	list_for_each_entry(message, &match->arrived, link)
		if (takes(receive, &message->label))
			return message;
	return NULL;
}

struct os_unexpected *os_match_find_claim(struct os_match *match, u64 claim)
{
	return rb_entry_safe(oldest(match->messages, claim, CLAIMS), struct os_unexpected, by_tag);
}
