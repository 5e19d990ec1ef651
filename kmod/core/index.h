/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Finding a queue's requests by their user data or their regions, at a cost that
 * follows the number found. Most requests end before anyone looks for them, so the
 * recently used ones stay on a short list that is searched in turn. The others are
 * filed: the live ones in trees, and the idle ones out of the way. A request leaves
 * the files when it is used again, so its end costs nothing here.
 *
 * All of this needs the queue's mutex.
 */
#ifndef OS_CORE_INDEX_H
#define OS_CORE_INDEX_H

#include "core/request.h"

/* A stream that is no deeper than this never files a request. */
#define OS_MAX_RECENT	2048

enum os_file { OS_BY_USER_DATA, OS_BY_REGION, OS_FILES };

/* Every request that a queue has allocated is on one of the two lists. */
struct os_files {
	struct list_head recent;	/* oldest first */
	struct list_head filed;
	u32 nr_recent;
	struct rb_root trees[OS_FILES];
};

typedef void os_visitor(struct os_request *req, void *arg);

void os_files_init(struct os_files *files);
void os_files_add(struct os_files *files, struct os_request *req);
/* For a filed request that is about to be used again. */
void os_files_recall(struct os_files *files, struct os_request *req);
/* Files all but the @kept most recent. No request may be half accepted. */
void os_files_trim(struct os_files *files, u32 kept);
/* Visits the live requests that may have that user data or region, and few others. */
void os_files_search(struct os_files *files, enum os_file file, u64 key, os_visitor *visit,
		     void *arg);
void os_files_visit_live(struct os_files *files, os_visitor *visit, void *arg);
/* Frees the requests too. */
void os_files_destroy(struct os_files *files);

#endif
