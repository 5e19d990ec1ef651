/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A red-black tree that is sorted by a key and then a subkey, both kept in the node. Equal
 * nodes stay in the order in which they were added. The caller does the locking.
 */
#ifndef OS_BASE_TREE_H
#define OS_BASE_TREE_H

#include <linux/rbtree.h>

struct os_node {
	struct rb_node rb;
	u64 key, subkey;
};

static inline int os_compare(u64 a, u64 b)
{
	return a < b ? -1 : a > b;
}

static inline bool os_node_is_before(const struct os_node *node, u64 key, u64 subkey)
{
	return node->key < key || (node->key == key && node->subkey < subkey);
}

void os_tree_add(struct rb_root *tree, struct os_node *node, u64 key, u64 subkey);

/* The first node from that place on, or NULL. */
static inline struct os_node *os_tree_from(const struct rb_root *tree, u64 key, u64 subkey)
{
	struct rb_node *rb = tree->rb_node;
	struct os_node *first = NULL;

	while (rb) {
		struct os_node *node = rb_entry(rb, struct os_node, rb);

		if (os_node_is_before(node, key, subkey)) {
			rb = rb->rb_right;
		} else {
			first = node;
			rb = rb->rb_left;
		}
	}
	return first;
}

/* The first node that has @key, or NULL. */
static inline struct os_node *os_tree_find(const struct rb_root *tree, u64 key)
{
	struct os_node *node = os_tree_from(tree, key, 0);

	return node && node->key == key ? node : NULL;
}

static inline struct os_node *os_tree_find_exact(const struct rb_root *tree, u64 key, u64 subkey)
{
	struct os_node *node = os_tree_from(tree, key, subkey);

	return node && node->key == key && node->subkey == subkey ? node : NULL;
}

/* The next node that has the same key, or NULL. */
static inline struct os_node *os_tree_next(const struct os_node *node)
{
	struct os_node *next = rb_entry_safe(rb_next(&node->rb), struct os_node, rb);

	return next && next->key == node->key ? next : NULL;
}

#endif
