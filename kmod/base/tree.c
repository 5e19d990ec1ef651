// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/tree.h"

static bool less(struct rb_node *a, const struct rb_node *b)
{
	const struct os_node *other = rb_entry(b, struct os_node, rb);

	return os_node_is_before(rb_entry(a, struct os_node, rb), other->key, other->subkey);
}

void os_tree_add(struct rb_root *tree, struct os_node *node, u64 key, u64 subkey)
{
	node->key = key;
	node->subkey = subkey;
	rb_add(&node->rb, tree, less);
}
