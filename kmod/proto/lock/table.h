/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The locks on a context's memory. A lock is named by a byte of a region. It exists
 * only while it is held or waited for, or while its data is in doubt because an
 * exclusive holder died. Lock requests are granted first come, first served.
 */
#ifndef OS_PROTO_LOCK_TABLE_H
#define OS_PROTO_LOCK_TABLE_H

#include <linux/onesided_netlink.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>

/* The limit is per region, so that a peer can use up only the locks that its keys reach. */
#define OS_MAX_LOCKS	65536U
/* For each lock. This bounds the work of one release, which may grant them all. */
#define OS_MAX_WAITERS	65536U

struct os_context;
struct os_region;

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

/* A snapshot of a lock, for netlink. */
struct os_lock_state {
	u64 offset;
	bool shared, in_doubt;
	u32 nr_holders, nr_waiters;
	u32 holders[ONESIDED_GENL_LISTED], waiters[ONESIDED_GENL_LISTED];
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
/* Describes the region's first lock from @offset on, if it has one. */
bool os_lock_describe(struct os_locks *locks, const struct os_region *region,
		      u64 offset, struct os_lock_state *state);
/* The region is gone. Its locks last until their holders release them. */
void os_locks_forget(struct os_locks *locks, const struct os_region *region);

#endif
