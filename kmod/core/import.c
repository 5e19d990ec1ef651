// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The initiator gives up a slot with a record: RECALLED, or a RESOLVE or MAP that
 * reuses it. The queue pair delivers that after all earlier WRITEs and records, so it
 * need wait only for the READs through the slot.
 */
#include <linux/slab.h>

#include "core/import.h"

/* This many refused or recalled keys are remembered, so that more work on them fails at once. */
#define MAX_SPENT	16
/* How many slots one attempt at eviction looks at. */
#define EVICTION_TRIES	32
/* Small transfers that miss before an MR is worth its round trip and registration. */
#define HOT		8
/* How many queued requests are searched for more keys to resolve in the same round trip. */
#define LOOK_AHEAD	64

static struct os_import *find_import(struct os_imports *imports, u64 key)
{
	if (!imports->last || imports->last->node.key != key)
		imports->last = rb_entry_safe(os_tree_find(&imports->imports, key),
					      struct os_import, node);
	return imports->last;
}

static void free_mr(struct os_imports *imports, struct os_remote_mr *mr)
{
	rb_erase(&mr->node.rb, &mr->import->mrs);
	mr->import = NULL;
	list_move(&mr->link, &imports->free_mrs);
}

static void free_mrs(struct os_imports *imports, struct os_import *import)
{
	while (import->mrs.rb_node)
		free_mr(imports, rb_entry(import->mrs.rb_node, struct os_remote_mr, node.rb));
}

static bool is_idle(struct os_peer *peer, const struct os_import *import)
{
	const struct os_remote_mr *requested_mr = os_imports_of(peer)->requested_mr;

	return os_work_completed(peer, import->last_read) &&
	       !(requested_mr && requested_mr->import == import);
}

static void spend(struct os_imports *imports, struct os_import *import)
{
	list_move_tail(&import->link, &imports->spent);
	imports->nr_spent++;
}

static void forget(struct os_imports *imports, struct os_import *import)
{
	if (!RB_EMPTY_NODE(&import->node.rb)) {
		rb_erase(&import->node.rb, &imports->imports);
		RB_CLEAR_NODE(&import->node.rb);
	}
	imports->last = NULL;
}

static bool send_recalled(struct os_peer *peer, struct os_control *control)
{
	struct os_import *import = container_of(control, typeof(*import), recalled);

	if (!is_idle(peer, import) ||
	    !os_frame_add(peer, OS_RECORD_RECALLED, import->slot,
			  sizeof(struct os_record)))
		return false;
	free_mrs(os_imports_of(peer), import);
	spend(os_imports_of(peer), import);
	return true;
}

/* If the slot was reused while the RECALL travelled, that reuse has answered it. */
static int execute_recall(struct os_peer *peer, const struct os_record *record)
{
	u64 key = le64_to_cpu(os_record_as(key, record)->key);
	struct os_import *import = find_import(os_imports_of(peer), key);
	struct os_key_waiter *waiter, *next;

	if (!import || import->status || import->slot != le32_to_cpu(record->slot))
		return 0;
	import->status = record->flags & OS_RECALL_STALE ? -ESTALE : -ENOKEY;
	list_for_each_entry_safe(waiter, next, &import->waiters, link)
		waiter->revoked(waiter, import->status);
	os_control_queue(peer, &import->recalled);
	return 0;
}

static int resolved(struct os_peer *peer, const struct os_reply_wait *wait,
		    int status, const void *body)
{
	struct os_import *import = wait->owner;
	const struct os_wire_key *key = body;

	if (status) {
		import->status = status == -ENOMEM || status == -ESTALE ? status : -ENOKEY;
		spend(os_imports_of(peer), import);
		return 0;
	}
	if (key->mr_shift < 12 || key->mr_shift > 31 ||
	    le32_to_cpu(key->skew) >> key->mr_shift ||
	    le64_to_cpu(key->length) > S64_MAX)
		return -EPROTO;
	import->length = le64_to_cpu(key->length);
	import->skew = le32_to_cpu(key->skew);
	import->rights = key->rights;
	import->mr_shift = key->mr_shift;
	import->status = 0;
	return 0;
}

static struct os_import *evict_import(struct os_peer *peer)
{
	struct list_head *live = &os_imports_of(peer)->live;
	unsigned int tries;

	for (tries = 0; tries < EVICTION_TRIES; tries++) {
		struct os_import *import = list_first_entry(live, struct os_import, link);
		bool spare = import->referenced && tries < EVICTION_TRIES / 2;

		if (!import->status && !spare && list_empty(&import->waiters) &&
		    is_idle(peer, import))
			return import;
		import->referenced = false;
		list_rotate_left(live);
	}
	return ERR_PTR(-EAGAIN);
}

/* Picks an import whose slot can be reused. It keeps its old key until the caller replaces that. */
static struct os_import *pick_import(struct os_peer *peer)
{
	struct os_imports *imports = os_imports_of(peer);
	bool full = imports->count == OS_WIRE_KEY_SLOTS;
	struct os_import *import;

	import = list_first_entry_or_null(&imports->spent, typeof(*import), link);
	if (import && (full || imports->nr_spent > MAX_SPENT || RB_EMPTY_NODE(&import->node.rb)))
		return import;
	if (full)
		return evict_import(peer);

	import = os_mem_alloc_atomic(&peer->ctx->mem, sizeof(*import));
	if (!import)
		return ERR_PTR(-ENOMEM);
	import->slot = imports->count++;
	import->status = -ENOKEY;
	RB_CLEAR_NODE(&import->node.rb);
	INIT_LIST_HEAD(&import->waiters);
	os_control_init(&import->recalled, send_recalled);
	list_add(&import->link, &imports->spent);
	imports->nr_spent++;
	return import;
}

/* Returns zero once the RESOLVE is in a frame. */
static int resolve(struct os_peer *peer, u64 key)
{
	struct os_import *import = pick_import(peer);
	struct os_imports *imports = os_imports_of(peer);
	const struct os_reply_wait wait = {
		.answered = resolved,
		.owner = import,
		.length = sizeof(struct os_wire_key),
	};
	struct os_record_key *record;

	if (IS_ERR(import))
		return PTR_ERR(import);
	record = os_frame_ask(peer, OS_RECORD_RESOLVE, import->slot, sizeof(*record), &wait);
	if (!record)
		return -EAGAIN;
	record->key = cpu_to_le64(key);

	if (import->status)
		imports->nr_spent--;
	forget(imports, import);
	free_mrs(imports, import);
	import->status = -EAGAIN;
	import->mr_misses = 0;
	os_tree_add(&imports->imports, &import->node, key, 0);
	list_move_tail(&import->link, &imports->live);
	return 0;
}

/* Resolves @key and the new keys of the requests behind, so a batch takes only one round trip. */
static int resolve_ahead(const struct os_request *first, u64 key)
{
	struct os_peer *peer = first->flow->peer;
	struct os_imports *imports = os_imports_of(peer);
	const struct os_request *req = first;
	unsigned int left = LOOK_AHEAD;
	int err = resolve(peer, key);

	if (err)
		return err;
	list_for_each_entry_continue(req, first->list, link) {
		key = req->def->accesses ? req->op.key : 0;
		if (!--left || (key && !find_import(imports, key) && resolve(peer, key)))
			break;
	}
	return -EAGAIN;
}

struct os_import *os_import_find(const struct os_request *req, u64 key)
{
	struct os_imports *imports = os_imports_of(req->flow->peer);
	struct os_import *import = find_import(imports, key);

	if (!import)
		return ERR_PTR(resolve_ahead(req, key));
	/* Do not remember -ENOMEM, since the target may have memory next time. */
	if (import->status == -ENOMEM)
		forget(imports, import);
	return import->status ? ERR_PTR(import->status) : import;
}

static struct os_remote_mr *pick_mr(struct os_peer *peer)
{
	struct os_imports *imports = os_imports_of(peer);
	struct os_remote_mr *mr;

	if (!list_empty(&imports->free_mrs))
		return list_first_entry(&imports->free_mrs, typeof(*mr), link);
	if (imports->nr_mrs == OS_WIRE_MR_SLOTS) {
		list_for_each_entry(mr, &imports->mrs, link)
			if (os_work_completed(peer, mr->last_read))
				return mr;
		return ERR_PTR(-EAGAIN);
	}
	mr = os_mem_alloc_atomic(&peer->ctx->mem, sizeof(*mr));
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->slot = imports->nr_mrs++;
	list_add(&mr->link, &imports->free_mrs);
	return mr;
}

static int ask_for_mr(struct os_peer *peer, struct os_import *import, u64 index)
{
	struct os_imports *imports = os_imports_of(peer);
	struct os_record_map *record;
	struct os_remote_mr *mr;

	mr = imports->requested_mr ? ERR_PTR(-EAGAIN) : pick_mr(peer);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	record = os_frame_add(peer, OS_RECORD_MAP, import->slot, sizeof(*record));
	if (!record)
		return -EAGAIN;
	record->index = cpu_to_le64(index);
	record->mr_slot = cpu_to_le32(mr->slot);
	record->reserved = 0;

	if (mr->import)
		free_mr(imports, mr);
	mr->import = import;
	mr->status = -EAGAIN;
	os_tree_add(&import->mrs, &mr->node, index, 0);
	list_move_tail(&mr->link, &imports->mrs);
	imports->requested_mr = mr;
	return -EAGAIN;
}

static int execute_mapped(struct os_peer *peer, const struct os_record *record)
{
	struct os_remote_mr *mr = os_imports_of(peer)->requested_mr;

	if (!mr)
		return -EPROTO;
	mr->status = record->status ? -ENOMEM : 0;
	mr->rkey = le32_to_cpu(os_record_as(mapped, record)->rkey);
	os_imports_of(peer)->requested_mr = NULL;
	os_imports_of(peer)->mapped++;
	return 0;
}

static u64 index_of(const struct os_import *import, u64 offset)
{
	return (import->skew + offset) >> import->mr_shift;
}

static __always_inline struct os_remote_mr *find_mr(struct os_import *import, u64 index)
{
	return rb_entry_safe(os_tree_find(&import->mrs, index), struct os_remote_mr, node);
}

struct os_remote_mr *os_import_get_mr(struct os_peer *peer, struct os_import *import, u64 offset)
{
	struct os_remote_mr *mr = find_mr(import, index_of(import, offset));
	int status;

	if (!mr)
		return ERR_PTR(ask_for_mr(peer, import, index_of(import, offset)));
	status = mr->status;
	if (status == -ENOMEM)
		free_mr(os_imports_of(peer), mr);
	return status ? ERR_PTR(status) : mr;
}

struct os_remote_mr *os_import_try_mr(struct os_peer *peer, struct os_import *import, u64 offset)
{
	struct os_remote_mr *mr = find_mr(import, index_of(import, offset));

	if (likely(mr))
		return mr->status ? NULL : mr;
	if (++import->mr_misses >= HOT) {
		import->mr_misses = 0;
		ask_for_mr(peer, import, index_of(import, offset));
	}
	return NULL;
}

static int imports_tick(struct os_peer *peer)
{
	struct os_imports *imports = os_imports_of(peer);

	return os_watchdog_expired(peer, &imports->map_watchdog, imports->requested_mr,
				   imports->mapped) ? -ETIMEDOUT : 0;
}

static int imports_init(struct os_peer *peer)
{
	struct os_imports *imports = os_imports_of(peer);

	INIT_LIST_HEAD(&imports->live);
	INIT_LIST_HEAD(&imports->spent);
	INIT_LIST_HEAD(&imports->mrs);
	INIT_LIST_HEAD(&imports->free_mrs);
	return 0;
}

static void imports_exit(struct os_peer *peer)
{
	struct os_imports *imports = os_imports_of(peer);
	struct os_remote_mr *mr, *next_mr;
	struct os_import *import, *next;

	list_splice(&imports->free_mrs, &imports->mrs);
	list_for_each_entry_safe(mr, next_mr, &imports->mrs, link)
		kfree(mr);
	list_splice(&imports->spent, &imports->live);
	list_for_each_entry_safe(import, next, &imports->live, link)
		kfree(import);
}

OS_PROTO(os_import_proto) = {
	.records = {
		OS_RECORD_DEF(RECALL, os_record_key, execute_recall),
		OS_RECORD_DEF(MAPPED, os_record_mapped, execute_mapped),
	},
	.size[OS_IN_PEER] = sizeof(struct os_imports),
	.peer_init = imports_init,
	.peer_tick = imports_tick,
	.peer_exit = imports_exit,
};
