// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The target's table of locks: a tree of regions, each with a tree of locks by offset. */
#include <linux/slab.h>

#include "core/context.h"
#include "mem/region.h"
#include "proto/lock/table.h"
#include "proto/lock/trace.h"

/* A region's locks, which outlive it for as long as one is held. */
struct os_lock_set {
	const struct os_region *region;	/* NULL once that is gone */
	struct rb_node node;		/* in the table, until then */
	struct rb_root tree;
	u32 count;
};

struct os_lock {
	struct os_lock_set *set;
	u64 offset;
	struct rb_node node;
	struct list_head waiters, holding;
	u32 holders, nr_waiters;
	bool shared;		/* how its holders have it */
	bool in_doubt;		/* an exclusive holder has died with it */
};

static int compare_offsets(const void *offset, const struct rb_node *node)
{
	return os_compare(*(const u64 *)offset, rb_entry(node, struct os_lock, node)->offset);
}

static bool lock_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_offsets(&rb_entry(a, struct os_lock, node)->offset, b) < 0;
}

static int compare_regions(const void *region, const struct rb_node *node)
{
	return os_compare((uintptr_t)region,
			  (uintptr_t)rb_entry(node, struct os_lock_set, node)->region);
}

static bool set_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_regions(rb_entry(a, struct os_lock_set, node)->region, b) < 0;
}

static struct os_lock_set *find_set(struct os_locks *locks, const struct os_region *region)
{
	lockdep_assert_held(&locks->lock);
	return rb_entry_safe(rb_find(region, &locks->sets, compare_regions),
			     struct os_lock_set, node);
}

static struct os_lock_set *add_set(struct os_locks *locks, const struct os_region *region)
{
	struct os_lock_set *set = kzalloc(sizeof(*set), OS_GFP_ATOMIC);

	if (set) {
		set->region = region;
		rb_add(&set->node, &locks->sets, set_less);
	}
	return set;
}

static struct os_lock *find_or_add(struct os_lock_set *set, u64 offset)
{
	struct os_lock *lock;

	lock = rb_entry_safe(rb_find(&offset, &set->tree, compare_offsets), struct os_lock, node);
	if (lock || set->count == OS_MAX_LOCKS)
		return lock;
	lock = kzalloc(sizeof(*lock), OS_GFP_ATOMIC);
	if (!lock)
		return NULL;
	lock->set = set;
	lock->offset = offset;
	INIT_LIST_HEAD(&lock->waiters);
	INIT_LIST_HEAD(&lock->holding);
	rb_add(&lock->node, &set->tree, lock_less);
	set->count++;
	return lock;
}

/* A lock with no holder has no waiter either. */
static void free_if_idle(struct os_lock *lock)
{
	if (lock->holders || (lock->in_doubt && lock->set->region))
		return;
	rb_erase(&lock->node, &lock->set->tree);
	lock->set->count--;
	kfree(lock);
}

static void free_set_if_spent(struct os_lock_set *set)
{
	if (!set->region && !set->count)
		kfree(set);
}

static bool admits(const struct os_lock *lock, const struct os_lock_request *request)
{
	return !lock->holders || (lock->shared && request->shared);
}

static void trace(struct os_locks *locks, const struct os_lock_request *request, bool released)
{
	trace_onesided_lock(locks->ctx->id, request->peer,
			    request->lock->offset, request->shared, released);
}

static void grant_waiters(struct os_locks *locks, struct os_lock *lock)
{
	struct os_lock_request *request, *next;

	list_for_each_entry_safe(request, next, &lock->waiters, link) {
		if (!admits(lock, request))
			break;
		list_move_tail(&request->link, &lock->holding);
		lock->nr_waiters--;
		lock->holders++;
		trace(locks, request, false);
		lock->shared = request->shared;
		request->held = true;
		request->status = lock->in_doubt ? -EOWNERDEAD : 0;
		request->token = ++locks->last_token;
		request->decided(request);
	}
}

static int refusal(const struct os_lock_set *set, const struct os_lock *lock,
		   const struct os_lock_request *request, bool try)
{
	if (!lock)
		return set && set->count == OS_MAX_LOCKS ? -ENOLCK : -ENOMEM;
	if (try && !(list_empty(&lock->waiters) && admits(lock, request)))
		return -EBUSY;
	return lock->nr_waiters == OS_MAX_WAITERS ? -ENOLCK : 0;
}

void os_lock_acquire(struct os_locks *locks, struct os_lock_request *request,
		     struct os_region *region, u64 offset, bool try)
{
	struct os_lock_set *set = find_set(locks, region) ?: add_set(locks, region);
	struct os_lock *lock = set ? find_or_add(set, offset) : NULL;
	int err = refusal(set, lock, request, try);

	lockdep_assert_held(&locks->lock);
	if (err) {
		request->status = err;
		request->decided(request);
		return;
	}
	request->lock = lock;
	list_add_tail(&request->link, &lock->waiters);
	lock->nr_waiters++;
	grant_waiters(locks, lock);
}

void os_lock_release(struct os_locks *locks, struct os_lock_request *request, enum os_release how)
{
	struct os_lock *lock = request->lock;
	struct os_lock_set *set;

	lockdep_assert_held(&locks->lock);
	if (!lock)
		return;
	list_del(&request->link);
	if (!request->held) {
		lock->nr_waiters--;
	} else {
		trace(locks, request, true);
		lock->holders--;
		if (how == OS_LEFT_CONSISTENT)
			lock->in_doubt = false;
		else if (how == OS_LEFT_BY_DEATH && !request->shared)
			lock->in_doubt = true;
	}
	grant_waiters(locks, lock);
	set = lock->set;
	free_if_idle(lock);
	free_set_if_spent(set);
}

u64 os_lock_borrow(struct os_locks *locks, const struct os_region *region, u64 offset)
{
	const struct os_lock_set *set = find_set(locks, region);

	if (set && rb_find(&offset, &set->tree, compare_offsets))
		return 0;
	return ++locks->last_token;
}

static void list_peers(const struct list_head *requests, u32 *peers)
{
	const struct os_lock_request *request;
	unsigned int count = 0;

	list_for_each_entry(request, requests, link) {
		peers[count++] = request->peer;
		if (count == ONESIDED_GENL_LISTED)
			break;
	}
}

bool os_lock_describe(struct os_locks *locks, const struct os_region *region,
		      u64 offset, struct os_lock_state *state)
{
	const struct os_lock *first = NULL;
	const struct os_lock_set *set;
	const struct rb_node *node;

	spin_lock_bh(&locks->lock);
	set = find_set(locks, region);
	for (node = set ? set->tree.rb_node : NULL; node;) {
		const struct os_lock *lock = rb_entry(node, struct os_lock, node);

		if (lock->offset >= offset)
			first = lock;
		node = first == lock ? node->rb_left : node->rb_right;
	}
	if (first) {
		state->offset = first->offset;
		state->shared = first->holders && first->shared;
		state->in_doubt = first->in_doubt;
		state->nr_holders = first->holders;
		state->nr_waiters = first->nr_waiters;
		list_peers(&first->holding, state->holders);
		list_peers(&first->waiters, state->waiters);
	}
	spin_unlock_bh(&locks->lock);
	return first;
}

void os_locks_forget(struct os_locks *locks, const struct os_region *region)
{
	struct rb_node *node, *next;
	struct os_lock_set *set;

	spin_lock_bh(&locks->lock);
	set = find_set(locks, region);
	if (set) {
		rb_erase(&set->node, &locks->sets);
		set->region = NULL;
		for (node = rb_first(&set->tree); node; node = next) {
			next = rb_next(node);
			free_if_idle(rb_entry(node, struct os_lock, node));
		}
		free_set_if_spent(set);
	}
	spin_unlock_bh(&locks->lock);
}
