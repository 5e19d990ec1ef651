// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/tree.h"

static bool is_before(const struct os_node *node, u64 key, u64 subkey)
{
	return node->key < key || (node->key == key && node->subkey < subkey);
}

static bool less(struct rb_node *a, const struct rb_node *b)
{
	const struct os_node *other = rb_entry(b, struct os_node, rb);

	return is_before(rb_entry(a, struct os_node, rb), other->key, other->subkey);
}

void os_tree_add(struct rb_root *tree, struct os_node *node, u64 key, u64 subkey)
{
	node->key = key;
	node->subkey = subkey;
	rb_add(&node->rb, tree, less);
}

struct os_node *os_tree_from(const struct rb_root *tree, u64 key, u64 subkey)
{
	struct rb_node *rb = tree->rb_node;
	struct os_node *first = NULL;

	while (rb) {
		struct os_node *node = rb_entry(rb, struct os_node, rb);

		if (is_before(node, key, subkey)) {
			rb = rb->rb_right;
		} else {
			first = node;
			rb = rb->rb_left;
		}
	}
	return first;
}
