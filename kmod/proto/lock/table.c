// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The target's table of locks: a tree of regions, each with a tree of locks by offset. */
#include <linux/slab.h>

#include "base/report.h"
#include "core/context.h"
#include "mem/region.h"
#include "proto/lock/table.h"
#include "proto/lock/trace.h"

/* A region's locks, which outlive it for as long as one is held. */
struct os_lock_set {
	struct os_node node;	/* by the region's address */
	bool orphaned;		/* the region is gone, and @node is in no tree */
	struct rb_root tree;
	u32 count;
};

struct os_lock {
	struct os_lock_set *set;
	struct os_node node;	/* by offset */
	struct list_head waiters, holding;
	u32 holders, nr_waiters;
	bool shared;		/* how its holders have it */
	bool in_doubt;		/* an exclusive holder has died with it */
};

static struct os_lock_set *find_set(struct os_locks *locks, const struct os_region *region)
{
	lockdep_assert_held(&locks->lock);
	return rb_entry_safe(os_tree_find(&locks->sets, (uintptr_t)region), struct os_lock_set,
			     node);
}

static struct os_lock_set *add_set(struct os_locks *locks, const struct os_region *region)
{
	struct os_lock_set *set = kzalloc(sizeof(*set), OS_GFP_ATOMIC);

	if (set)
		os_tree_add(&locks->sets, &set->node, (uintptr_t)region, 0);
	return set;
}

static struct os_lock *find_or_add(struct os_lock_set *set, u64 offset)
{
	struct os_lock *lock = rb_entry_safe(os_tree_find(&set->tree, offset), typeof(*lock), node);

	if (lock || set->count == OS_MAX_LOCKS)
		return lock;
	lock = kzalloc(sizeof(*lock), OS_GFP_ATOMIC);
	if (!lock)
		return NULL;
	lock->set = set;
	INIT_LIST_HEAD(&lock->waiters);
	INIT_LIST_HEAD(&lock->holding);
	os_tree_add(&set->tree, &lock->node, offset, 0);
	set->count++;
	return lock;
}

/* A lock with no holder has no waiter either. */
static void free_if_idle(struct os_lock *lock)
{
	if (lock->holders || (lock->in_doubt && !lock->set->orphaned))
		return;
	rb_erase(&lock->node.rb, &lock->set->tree);
	lock->set->count--;
	kfree(lock);
}

static void free_set_if_spent(struct os_lock_set *set)
{
	if (set->orphaned && !set->count)
		kfree(set);
}

static bool admits(const struct os_lock *lock, const struct os_lock_request *request)
{
	return !lock->holders || (lock->shared && request->shared);
}

static void trace(struct os_locks *locks, const struct os_lock_request *request, bool released)
{
	trace_onesided_lock(locks->ctx->id, request->peer,
			    request->lock->node.key, request->shared, released);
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

	if (set && os_tree_find(&set->tree, offset))
		return 0;
	return ++locks->last_token;
}

static void report_peers(struct os_report *report, enum onesided_genl_attr type,
			 const struct list_head *requests)
{
	const struct os_lock_request *request;
	unsigned int listed = 0;

	list_for_each_entry(request, requests, link) {
		os_report_u32(report, type, request->peer);
		if (++listed == ONESIDED_GENL_LISTED)
			break;
	}
}

/* The netlink buffer bounds how long this holds the table's lock. */
int os_locks_report(struct os_locks *locks, const struct os_region *region,
		    struct os_report *report, u64 *offset)
{
	const struct os_lock_set *set;
	const struct os_node *node;
	int err = 0;

	spin_lock_bh(&locks->lock);
	set = find_set(locks, region);
	while (set && !err && (node = os_tree_from(&set->tree, *offset, 0))) {
		const struct os_lock *lock = container_of(node, struct os_lock, node);

		os_report_begin(report, ONESIDED_CMD_LOCK);
		os_report_u32(report, ONESIDED_A_HANDLE, region->handle);
		os_report_u64(report, ONESIDED_A_OFFSET, node->key);
		os_report_flag(report, ONESIDED_A_SHARED, lock->holders && lock->shared);
		os_report_flag(report, ONESIDED_A_IN_DOUBT, lock->in_doubt);
		os_report_u32(report, ONESIDED_A_HOLDERS, lock->holders);
		os_report_u32(report, ONESIDED_A_WAITERS, lock->nr_waiters);
		report_peers(report, ONESIDED_A_HOLDER, &lock->holding);
		report_peers(report, ONESIDED_A_WAITER, &lock->waiters);
		err = os_report_end(report);
		*offset = node->key + !err;
	}
	spin_unlock_bh(&locks->lock);
	return err;
}

void os_locks_forget(struct os_locks *locks, const struct os_region *region)
{
	struct rb_node *node, *next;
	struct os_lock_set *set;

	spin_lock_bh(&locks->lock);
	set = find_set(locks, region);
	if (set) {
		rb_erase(&set->node.rb, &locks->sets);
		set->orphaned = true;
		for (node = rb_first(&set->tree); node; node = next) {
			next = rb_next(node);
			free_if_idle(rb_entry(node, struct os_lock, node.rb));
		}
		free_set_if_spent(set);
	}
	spin_unlock_bh(&locks->lock);
}
