/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The locks on a context's memory. A lock is named by a byte of a region. It exists
 * only while it is held or waited for, or while its data is in doubt because an
 * exclusive holder died. Lock requests are granted first come, first served.
 */
#ifndef OS_PROTO_LOCK_TABLE_H
#define OS_PROTO_LOCK_TABLE_H

#include <linux/rbtree.h>
#include <linux/spinlock.h>

/* The limit is per region, so that a peer can use up only the locks that its keys reach. */
#define OS_MAX_LOCKS	65536U
/* For each lock. This bounds the work of one release, which may grant them all. */
#define OS_MAX_WAITERS	65536U

struct os_context;
struct os_region;
struct os_report;

struct os_locks {
	/* Guards this table, its locks and their requests. Taken with bottom halves off. */
	spinlock_t lock;
	struct rb_root sets;	/* the locks of each region that has had one */
	u64 last_token;
	const struct os_context *ctx;
};

struct os_lock_request {
	/* Called under the table's lock once @status and @token are known. */
	void (*decided)(struct os_lock_request *request);
	u32 peer;
	bool shared;

	struct os_lock *lock;		/* NULL if it was refused */
	struct list_head link;		/* among the lock's waiters, or its holders */
	bool held;
	int status;
	u64 token;
};

/* What a release does to the lock's in-doubt mark: leaves it, clears it or sets it. */
enum os_release {
	OS_LEFT_AS_FOUND,
	OS_LEFT_CONSISTENT,
	OS_LEFT_BY_DEATH,
};

/* These two need the table's lock. The first allocates, under the caller's cgroup. */
void os_lock_acquire(struct os_locks *locks, struct os_lock_request *request,
		     struct os_region *region, u64 offset, bool try);
void os_lock_release(struct os_locks *locks, struct os_lock_request *request, enum os_release how);
/*
 * Returns a fencing token if the lock is free and not in doubt, and otherwise zero.
 * With a token, the caller holds the lock for as long as it keeps the table's spinlock.
 */
u64 os_lock_borrow(struct os_locks *locks, const struct os_region *region, u64 offset);
/* Adds a netlink message for each of the region's locks, from *@offset on. */
int os_locks_report(struct os_locks *locks, const struct os_region *region,
		    struct os_report *report, u64 *offset);
/* The region is gone. Its locks last until their holders release them. */
void os_locks_forget(struct os_locks *locks, const struct os_region *region);

#endif
