// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "base/alloc.h"
#include "core/index.h"

/* A search leaves this many on the recent list, since scanning a few is cheaper than indexing. */
#define SEARCHED_IN_TURN	32

struct index_node {
	struct os_node node;
	struct os_request *req;
};

/* One request's tree nodes: the first for its user data, then one for each distinct region. */
struct os_index_nodes {
	unsigned int count;
	struct index_node nodes[];
};

static struct rb_root *tree_of(struct os_index *index, unsigned int nth)
{
	return &index->trees[nth ? OS_BY_REGION : OS_BY_USER_DATA];
}

void os_index_init(struct os_index *index)
{
	INIT_LIST_HEAD(&index->recent);
	INIT_LIST_HEAD(&index->indexed);
}

void os_index_add(struct os_index *index, struct os_request *req)
{
	list_add_tail(&req->index.link, &index->recent);
	index->nr_recent++;
}

static bool add_nodes(struct os_index *index, struct os_request *req)
{
	u64 keys[1 + OS_REQUEST_REGIONS] = { req->op.user_data };
	unsigned int count = 1, i;
	struct os_index_nodes *index_nodes;

	for (i = 0; i < OS_REQUEST_REGIONS; i++)
		if (req->regions[i] && os_request_region_slot(req, req->regions[i]) == i)
			keys[count++] = (uintptr_t)req->regions[i];
	index_nodes = kmalloc(struct_size(index_nodes, nodes, count), OS_GFP);
	if (!index_nodes)
		return false;
	index_nodes->count = count;
	for (i = 0; i < count; i++) {
		index_nodes->nodes[i].req = req;
		os_tree_add(tree_of(index, i), &index_nodes->nodes[i].node, keys[i], 0);
	}
	req->index.nodes = index_nodes;
	return true;
}

static void drop_nodes(struct os_index *index, struct os_request *req)
{
	struct os_index_nodes *index_nodes = req->index.nodes;
	unsigned int i;

	for (i = 0; index_nodes && i < index_nodes->count; i++)
		rb_erase(&index_nodes->nodes[i].node.rb, tree_of(index, i));
	kfree(index_nodes);
	req->index.nodes = NULL;
}

void os_index_reuse(struct os_index *index, struct os_request *req)
{
	drop_nodes(index, req);
	req->index.old = false;
	list_del(&req->index.link);
	os_index_add(index, req);
}

/* If memory runs out, the recent list just stays longer, and searches still find everything. */
void os_index_trim(struct os_index *index, u32 kept)
{
	for (; index->nr_recent > kept; index->nr_recent--) {
		struct os_request *req = list_first_entry(&index->recent, typeof(*req), index.link);

		if (os_request_is_live(req) && !add_nodes(index, req))
			return;
		req->index.old = true;
		list_move_tail(&req->index.link, &index->indexed);
		cond_resched();
	}
}

static void visit_list(struct list_head *list, os_visitor *visit, void *arg)
{
	struct os_request *req;

	list_for_each_entry(req, list, index.link) {
		if (os_request_is_live(req))
			visit(req, arg);
		cond_resched();
	}
}

void os_index_search(struct os_index *index, enum os_index_tree tree, u64 key, os_visitor *visit,
		     void *arg)
{
	struct os_node *node, *next;

	os_index_trim(index, SEARCHED_IN_TURN);
	/* A request has only one node with this key, so dropping its nodes cannot free @next. */
	for (node = os_tree_find(&index->trees[tree], key); node; node = next) {
		struct os_request *req = container_of(node, struct index_node, node)->req;

		next = os_tree_next(node);
		if (os_request_is_live(req))
			visit(req, arg);
		if (!os_request_is_live(req))
			drop_nodes(index, req);
		cond_resched();
	}
	visit_list(&index->recent, visit, arg);
}

void os_index_visit_live(struct os_index *index, os_visitor *visit, void *arg)
{
	visit_list(&index->indexed, visit, arg);
	visit_list(&index->recent, visit, arg);
}

void os_index_destroy(struct os_index *index)
{
	struct os_request *req, *next;

	list_splice_init(&index->indexed, &index->recent);
	list_for_each_entry_safe(req, next, &index->recent, index.link) {
		kfree(req->index.nodes);
		os_request_free(req);
		cond_resched();
	}
}
