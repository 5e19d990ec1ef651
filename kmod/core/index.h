/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Finding a queue's requests by user data or region, for cancelling, at a cost that
 * follows the number found. Most requests end before anyone looks for them, so the
 * recently used ones stay on a short list that is searched linearly. Older ones move to
 * the indexed list, and into the trees if they are live. A request leaves those only
 * when it is reused, or a search finds it ended, so ending a request costs nothing here.
 *
 * All of this needs the queue's mutex.
 */
#ifndef OS_CORE_INDEX_H
#define OS_CORE_INDEX_H

#include "core/request.h"

/* A queue with no more requests than this indexes none, unless it is searched. */
#define OS_MAX_RECENT	2048

enum os_index_tree { OS_BY_USER_DATA, OS_BY_REGION, OS_INDEX_TREES };

/* Every request that a queue has allocated is on one of the two lists. */
struct os_index {
	struct list_head recent;	/* oldest first */
	struct list_head indexed;
	u32 nr_recent;
	struct rb_root trees[OS_INDEX_TREES];
};

typedef void os_visitor(struct os_request *req, void *arg);

void os_index_init(struct os_index *index);
void os_index_add(struct os_index *index, struct os_request *req);
/* Moves an indexed request back to the recent list, before it is reused. */
void os_index_reuse(struct os_index *index, struct os_request *req);
/* Indexes all but the @kept most recent requests. No request may be half accepted. */
void os_index_trim(struct os_index *index, u32 kept);
/* Visits the live requests that may have that user data or region, and few others. */
void os_index_search(struct os_index *index, enum os_index_tree tree, u64 key, os_visitor *visit,
		     void *arg);
void os_index_visit_live(struct os_index *index, os_visitor *visit, void *arg);
/* Frees the requests too. */
void os_index_destroy(struct os_index *index);

#endif
