/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The initiator's side of a key in use: what the target has said of it, and the
 * windows that it has mapped. With these a bad access is refused here, where it
 * cannot break the connection. Nothing holds an import between two steps, so
 * parked work checks its key again. Everything here needs the peer's lock.
 */
#ifndef OS_CORE_IMPORT_H
#define OS_CORE_IMPORT_H

#include "core/flow.h"

struct os_import {
	u64 key;
	u64 length;
	int status;		/* -EAGAIN while it is being resolved */
	u32 slot;
	u32 skew;
	u8 rights, mr_shift;
	u8 heat;		/* small uses that found no window */
	bool referenced;	/* since eviction last passed it */
	u64 last_read;
	struct rb_node node;
	struct rb_root mrs;
	struct list_head link;	/* in the live or the spent list */
	struct list_head waiters;	/* told of a recall; it is not evicted while it has any */
	struct os_control recalled;
};

/* A part of a key that this end reaches directly. */
struct os_remote_mr {
	struct os_import *import;
	u64 index;
	int status;		/* -EAGAIN while it is being mapped */
	u32 slot, rkey;
	u64 last_read;
	struct rb_node node;
	struct list_head link;
};

struct os_imports {
	struct os_import *last;
	struct rb_root imports;
	struct list_head live, spent;	/* oldest first */
	u32 count, nr_spent;
	struct list_head mrs, free_mrs;
	u32 nr_mrs;
	struct os_remote_mr *requested_mr;	/* the one that has been asked for */
	u64 mapped;
	struct os_watchdog map_watchdog;
};

/* For peer.c, as the hooks of struct os_proto. The exit may follow an init that failed. */
int os_imports_init(struct os_peer *peer);
int os_imports_tick(struct os_peer *peer);
void os_imports_exit(struct os_peer *peer);

struct os_import *os_import_find(const struct os_request *req, u64 key);

/*
 * This and the next return -EAGAIN until the target has answered, having asked if
 * they can. @req is in one of its flow's lists.
 */
static __always_inline struct os_import *
os_import_get(const struct os_request *req, u64 key, u64 offset, u64 length,
	      unsigned int rights)
{
	struct os_import *import = req->flow->peer->imports->last;

	if (unlikely(!import || import->key != key || import->status)) {
		import = os_import_find(req, key);
		if (IS_ERR(import))
			return import;
	}
	if (rights & ~import->rights)
		return ERR_PTR(-EACCES);
	if (!os_range_fits(offset, length, import->length))
		return ERR_PTR(-ERANGE);
	import->referenced = true;
	return import;
}

struct os_remote_mr *os_import_get_mr(struct os_peer *peer, struct os_import *import,
				      u64 offset);
/* The window over @offset if it is ready; a much-used one soon will be. */
struct os_remote_mr *os_import_try_mr(struct os_peer *peer,
				      struct os_import *import, u64 offset);
/*
 * Posts a piece of @local to or from @offset, within the window. Returns its
 * length, or 0 while there is no room.
 */
long os_import_transfer(struct os_peer *peer, struct os_remote_mr *mr,
			u64 offset, struct os_span local, bool read);

int os_import_execute_recall(struct os_peer *peer,
			     const struct os_record *record);
int os_import_execute_mapped(struct os_peer *peer,
			     const struct os_record *record);

#endif
