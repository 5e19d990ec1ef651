// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "context.h"
#include "mem/lock.h"

struct name {
	u32 region;
	u64 offset;
};

struct os_lock {
	struct name name;
	struct rb_node node;
	struct list_head waiters;
	u32 holders;
	bool shared;		/* how its holders have it */
	bool in_doubt;		/* an exclusive holder has died with it */
	bool forgotten;
};

static int compare_regions(const void *region, const struct rb_node *node)
{
	u32 a = *(const u32 *)region;
	u32 b = rb_entry(node, struct os_lock, node)->name.region;

	return a < b ? -1 : a > b;
}

static int compare_names(const void *name, const struct rb_node *node)
{
	const struct name *a = name, *b = &rb_entry(node, struct os_lock, node)->name;

	return compare_regions(&a->region, node) ?:
	       a->offset < b->offset ? -1 : a->offset > b->offset;
}

static bool lock_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_names(&rb_entry(a, struct os_lock, node)->name, b) < 0;
}

static struct os_lock *find_or_add(struct os_locks *locks, struct name name)
{
	struct rb_node *node = rb_find(&name, &locks->tree, compare_names);
	struct os_lock *lock;

	if (node)
		return rb_entry(node, struct os_lock, node);
	if (locks->count == OS_MAX_LOCKS)
		return NULL;
	lock = kzalloc(sizeof(*lock), OS_GFP_ATOMIC);
	if (!lock)
		return NULL;
	lock->name = name;
	INIT_LIST_HEAD(&lock->waiters);
	rb_add(&lock->node, &locks->tree, lock_less);
	locks->count++;
	return lock;
}

/* One with no holder has no waiter either. */
static void free_if_idle(struct os_locks *locks, struct os_lock *lock)
{
	if (lock->holders || (lock->in_doubt && !lock->forgotten))
		return;
	rb_erase(&lock->node, &locks->tree);
	locks->count--;
	kfree(lock);
}

static bool admits(const struct os_lock *lock, const struct os_claim *claim)
{
	return !lock->holders || (lock->shared && claim->shared);
}

static void grant_waiters(struct os_locks *locks, struct os_lock *lock)
{
	struct os_claim *claim, *next;

	list_for_each_entry_safe(claim, next, &lock->waiters, waiting) {
		if (!admits(lock, claim))
			break;
		list_del(&claim->waiting);
		lock->holders++;
		lock->shared = claim->shared;
		claim->held = true;
		claim->status = lock->in_doubt ? -EOWNERDEAD : 0;
		claim->token = ++locks->last_token;
		claim->decided(claim);
	}
}

void os_lock_claim(struct os_locks *locks, struct os_claim *claim, u32 region,
		   u64 offset, bool try)
{
	struct os_lock *lock = find_or_add(locks, (struct name){ region, offset });

	lockdep_assert_held(&locks->lock);
	if (!lock || (try && !(list_empty(&lock->waiters) && admits(lock, claim)))) {
		claim->status = lock ? -EBUSY : -ENOLCK;
		claim->decided(claim);
		return;
	}
	claim->lock = lock;
	list_add_tail(&claim->waiting, &lock->waiters);
	grant_waiters(locks, lock);
}

void os_lock_release(struct os_locks *locks, struct os_claim *claim,
		     enum os_release how)
{
	struct os_lock *lock = claim->lock;

	lockdep_assert_held(&locks->lock);
	if (!lock)
		return;
	if (!claim->held) {
		list_del(&claim->waiting);
	} else {
		lock->holders--;
		if (how == OS_LEFT_CONSISTENT)
			lock->in_doubt = false;
		else if (how == OS_LEFT_BY_DEATH && !claim->shared)
			lock->in_doubt = true;
	}
	grant_waiters(locks, lock);
	free_if_idle(locks, lock);
}

void os_locks_forget(struct os_locks *locks, u32 region)
{
	struct rb_node *node, *next;

	spin_lock_bh(&locks->lock);
	node = rb_find_first(&region, &locks->tree, compare_regions);
	while (node) {
		struct os_lock *lock = rb_entry(node, struct os_lock, node);

		next = rb_next_match(&region, node, compare_regions);
		lock->forgotten = true;
		free_if_idle(locks, lock);
		node = next;
	}
	spin_unlock_bh(&locks->lock);
}
