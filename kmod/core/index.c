// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "base/alloc.h"
#include "core/index.h"

/* A search leaves this many on the list, since filing costs more than looking at a few. */
#define SEARCHED_IN_TURN	32

struct card {
	struct rb_node node;
	u64 key;
	struct os_request *req;
};

/* The first card is for the user data, and each of the others for a different region. */
struct os_filing {
	unsigned int count;
	struct card cards[];
};

static struct rb_root *tree_of(struct os_files *files, unsigned int card)
{
	return &files->trees[card ? OS_BY_REGION : OS_BY_USER_DATA];
}

static int compare_keys(const void *key, const struct rb_node *node)
{
	return os_compare(*(const u64 *)key, rb_entry(node, struct card, node)->key);
}

static bool card_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_keys(&rb_entry(a, struct card, node)->key, b) < 0;
}

static bool is_live(const struct os_request *req)
{
	/* Pairs with the end of a request. */
	return smp_load_acquire(&req->live);
}

void os_files_init(struct os_files *files)
{
	INIT_LIST_HEAD(&files->recent);
	INIT_LIST_HEAD(&files->filed);
}

void os_files_add(struct os_files *files, struct os_request *req)
{
	list_add_tail(&req->all, &files->recent);
	files->nr_recent++;
}

static bool add_cards(struct os_files *files, struct os_request *req)
{
	u64 keys[1 + OS_REQUEST_REGIONS] = { req->op.user_data };
	unsigned int count = 1, i;
	struct os_filing *filing;

	for (i = 0; i < OS_REQUEST_REGIONS; i++)
		if (req->regions[i] && os_request_region_index(req, req->regions[i]) == i)
			keys[count++] = (uintptr_t)req->regions[i];
	filing = kmalloc(struct_size(filing, cards, count), OS_GFP);
	if (!filing)
		return false;
	filing->count = count;
	for (i = 0; i < count; i++) {
		filing->cards[i] = (struct card){ .key = keys[i], .req = req };
		rb_add(&filing->cards[i].node, tree_of(files, i), card_less);
	}
	req->filing = filing;
	return true;
}

static void drop_cards(struct os_files *files, struct os_request *req)
{
	struct os_filing *filing = req->filing;
	unsigned int i;

	for (i = 0; filing && i < filing->count; i++)
		rb_erase(&filing->cards[i].node, tree_of(files, i));
	kfree(filing);
	req->filing = NULL;
}

void os_files_recall(struct os_files *files, struct os_request *req)
{
	drop_cards(files, req);
	req->filed = false;
	list_del(&req->all);
	os_files_add(files, req);
}

/* Without memory the list stays longer, and is still searched. */
void os_files_trim(struct os_files *files, u32 kept)
{
	for (; files->nr_recent > kept; files->nr_recent--) {
		struct os_request *req = list_first_entry(&files->recent, typeof(*req), all);

		if (is_live(req) && !add_cards(files, req))
			return;
		req->filed = true;
		list_move_tail(&req->all, &files->filed);
		cond_resched();
	}
}

static void visit_list(struct list_head *list, os_visitor *visit, void *arg)
{
	struct os_request *req;

	list_for_each_entry(req, list, all) {
		if (is_live(req))
			visit(req, arg);
		cond_resched();
	}
}

void os_files_search(struct os_files *files, enum os_file file, u64 key, os_visitor *visit,
		     void *arg)
{
	struct rb_node *node, *next;

	os_files_trim(files, SEARCHED_IN_TURN);
	/* A request has one card with this key, so dropping its cards spares the next. */
	for (node = rb_find_first(&key, &files->trees[file], compare_keys); node; node = next) {
		struct os_request *req = rb_entry(node, struct card, node)->req;

		next = rb_next_match(&key, node, compare_keys);
		if (is_live(req))
			visit(req, arg);
		if (!is_live(req))
			drop_cards(files, req);
		cond_resched();
	}
	visit_list(&files->recent, visit, arg);
}

void os_files_visit_live(struct os_files *files, os_visitor *visit, void *arg)
{
	visit_list(&files->filed, visit, arg);
	visit_list(&files->recent, visit, arg);
}

void os_files_destroy(struct os_files *files)
{
	struct os_request *req, *next;

	list_splice_init(&files->filed, &files->recent);
	list_for_each_entry_safe(req, next, &files->recent, all) {
		kfree(req->filing);
		os_request_free(req);
		cond_resched();
	}
}
