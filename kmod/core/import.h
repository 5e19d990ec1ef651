/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The initiator's side of a key in use. An import caches the length and rights that the
 * target gave for a key, and the rkeys of its MRs. A bad access is thus refused here,
 * where it cannot break the connection. A request holds no import between its steps, so
 * each step checks the key again. Everything here needs the peer's lock.
 */
#ifndef OS_CORE_IMPORT_H
#define OS_CORE_IMPORT_H

#include "core/flow.h"

struct os_import {
	struct os_node node;		/* by the value of its key */
	u64 length;
	int status;			/* -EAGAIN while it is being resolved */
	u32 slot;
	u32 skew;			/* the key's offset in its first MR */
	u8 rights, mr_shift;
	u8 mr_misses;			/* small transfers that found no MR */
	bool referenced;		/* used since eviction last looked at it */
	u64 last_read;
	struct rb_root mrs;
	struct list_head link;		/* in the live or the spent list */
	struct list_head waiters;	/* told of a recall; it is not evicted while it has any */
	struct os_control recalled;
};

/* One of the target's MRs, which covers part of a key. */
struct os_remote_mr {
	struct os_import *import;
	struct os_node node;	/* by its number among the key's MRs */
	int status;		/* -EAGAIN while it is being mapped */
	u32 slot, rkey;
	u64 last_read;
	struct list_head link;
};

struct os_imports {
	struct os_import *last;
	struct rb_root imports;
	struct list_head live, spent;		/* oldest first; spent: refused or recalled keys */
	u32 count, nr_spent;
	struct list_head mrs, free_mrs;
	u32 nr_mrs;
	struct os_remote_mr *requested_mr;	/* whose MAP is unanswered */
	u64 mapped;				/* MAPPED records received */
	struct os_watchdog map_watchdog;
};

extern struct os_proto os_import_proto;

static inline struct os_imports *os_imports_of(const struct os_peer *peer)
{
	return os_proto_state(&os_import_proto, OS_IN_PEER, peer);
}

struct os_import *os_import_find(const struct os_request *req, u64 key);

/*
 * This and os_import_get_mr() return -EAGAIN until the target has answered, and send
 * the RESOLVE or MAP if there is room. @req must be on one of its flow's lists.
 */
static __always_inline struct os_import *
os_import_get(const struct os_request *req, u64 key, u64 offset, u64 length,
	      unsigned int rights)
{
	struct os_import *import = os_imports_of(req->flow->peer)->last;

	if (unlikely(!import || import->node.key != key || import->status)) {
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

struct os_remote_mr *os_import_get_mr(struct os_peer *peer, struct os_import *import, u64 offset);
/* Returns the MR over @offset if it is ready, or NULL. Repeated misses send a MAP for it. */
struct os_remote_mr *os_import_try_mr(struct os_peer *peer, struct os_import *import, u64 offset);

/*
 * Posts an RDMA READ or WRITE at the key's @offset, for as much of @local as the MR and
 * the link allow. Returns its length, or 0 while there is no room.
 */
static inline long os_import_transfer(struct os_peer *peer, struct os_remote_mr *mr,
				      u64 offset, struct os_span local, bool read)
{
	struct os_import *import = mr->import;
	u64 size = 1ULL << import->mr_shift;
	u64 address = (import->skew + offset) & (size - 1);
	struct os_link *link = peer->link;
	long length;

	if (local.length > OS_FRAME_SIZE && !os_bulk_has_room(peer))
		return 0;
	local.length = min(local.length, size - address);
	length = link->ops->transfer(link, &local, mr->rkey, address, read);
	if (length > 0 && read) {
		mr->last_read = link->posted;
		import->last_read = link->posted;
	}
	return length;
}

#endif
