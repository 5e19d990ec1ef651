/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A context is one open of /dev/onesided, and owns everything made through it.
 *
 * Lock order, outermost first:
 *
 *   os_context.queues_lock
 *     os_queue.mutex, or the lock that a link holds around its events
 *       os_context.admit, or os_ring.map_lock
 *         os_peer.lock
 *           os_mem.keys_lock
 *             a protocol's own locks
 *               os_events.lock
 *                 os_ring.lock, two of them in the order of their addresses
 */
#ifndef OS_CORE_CONTEXT_H
#define OS_CORE_CONTEXT_H

#include <linux/mmu_notifier.h>
#include <linux/notifier.h>
#include <linux/onesided_netlink.h>

#include "core/inbox.h"
#include "core/proto.h"
#include "mem/mem.h"

#define OS_MAX_PEERS		4096
/* A dead peer can leave two things behind: its unread events, and state that a protocol keeps. */
#define OS_MAX_LEFTOVERS	(2 * 65536)
/* These bound the work under a spinlock: the flows in one transmit, and requests ended at once. */
#define OS_MAX_QUEUES		16384
#define OS_MAX_REQUESTS		(2 * ONESIDED_RING_MAX)

#define OS_MIN_DEADLINE_MS	200
/* Injects wait no longer than this for a receiver that takes nothing. */
#define OS_MAX_LINGER_MS	30000U
#define OS_PAST_ERRNOS		256
/* The handles of peers and listeners. The top bit is left for ONESIDED_PEER_AT(). */
#define OS_HANDLES		XA_LIMIT(1, ONESIDED_PEER_AT(0) - 2)

struct os_context {
	struct os_mem mem;

	/* Read-mostly. */
	struct net *net;
	const struct cred *cred;	/* pins mem.user, as Linux 6.1 may lack free_uid() */
	struct os_account *account;	/* for the RDMA cgroup; set once, and kept to the end */
	/* Runs mm work. Each context has its own, so an endless page fault stalls no other. */
	struct workqueue_struct *mm_wq;
	u32 id;				/* names it in netlink, fdinfo and traces */
	u32 options[OS_MAX_OPTIONS];
	struct xarray peers;		/* written under @admit, read under RCU */
	unsigned long closed;		/* bit 0: closed; bit 1: ended. Neither is cleared. */
	int bye_errno;			/* once closed, the cause that its peers are given */
	bool abandoned;			/* its process has ended, perhaps during a close */
	bool lost_inject;		/* an inject has failed since the close began */

	struct os_events events ____cacheline_aligned;

	/* Guards the tables of peers and listeners, and so admission. */
	struct mutex admit ____cacheline_aligned;
	struct list_head all_peers;
	u64 last_serial;
	u32 nr_peers, next_peer;
	atomic_t leftovers;		/* dead peers for which a protocol still keeps state */
	/* Why the last few peers went down, by handle. */
	struct {
		u32 handle;
		int cause;
	} past_errnos[OS_PAST_ERRNOS];

	/* For netlink. */
	u64 created_ns;			/* ktime_get_ns() at creation, as in other objects */
	struct pid *opener;
	char comm[TASK_COMM_LEN];
	struct xarray queue_numbers;	/* holding its lock keeps a queue from being freed */
	u32 next_queue;

	/* Guards the list of queues. */
	struct mutex queues_lock;
	struct list_head queues;
	atomic_t nr_queues, nr_sqs, nr_requests;	/* each counts until it is freed */
	struct list_head rings;			/* under events.lock */

	/* One count until it is closed, and one for each peer, ioctl and mm work. Zero ends it. */
	refcount_t busy;
	/* Woken when a closing queue's last request ends, and when the context ends. */
	wait_queue_head_t end_wait;
	struct mmu_notifier notifier;
	struct work_struct end_work;
	struct kref ref;
};

/* The data that os_context_notify() passes to os_context_chain. The event is the action. */
struct os_context_event {
	const struct os_context *ctx;
	u32 handle;
	const struct onesided_address *address;
	int cause;
};

extern struct atomic_notifier_head os_context_chain;
/* For heartbeats alone, which must not queue behind a wave of teardowns. */
extern struct workqueue_struct *os_tick_wq;
/* Set once, when the module starts to wait for its last contexts. */
extern bool os_unloading;

static inline bool os_context_closed(const struct os_context *ctx)
{
	return test_bit(0, &ctx->closed);
}

/* Whether the context is closed, and its last entry has been written. */
static inline bool os_context_ended(const struct os_context *ctx)
{
	return test_bit_acquire(1, &ctx->closed);
}

static inline u32 os_option(const struct os_context *ctx, enum onesided_option option)
{
	return READ_ONCE(ctx->options[option]);
}

static inline struct os_context *os_context_get(struct os_context *ctx)
{
	kref_get(&ctx->ref);
	return ctx;
}

/* The errno to send a peer for @status. A closing context replaces -ECANCELED with its cause. */
static inline int os_context_wire_errno(const struct os_context *ctx, int status)
{
	return status == -ECANCELED ? READ_ONCE(ctx->bye_errno) ?: status : status;
}

/* Keeps the context from ending until os_context_leave(). Fails if it is ending already. */
static inline bool os_context_enter(struct os_context *ctx)
{
	return refcount_inc_not_zero(&ctx->busy);
}

static inline void os_context_leave(struct os_context *ctx)
{
	if (refcount_dec_and_test(&ctx->busy))
		queue_work(ctx->mem.owner->wq, &ctx->end_work);
}

struct os_call;

struct os_context *os_context_open(void);
/* Returns the first context with an id of *@id or more, after os_context_enter(); or NULL. */
struct os_context *os_context_next(unsigned long *id);
/* With @orderly, peers are told that the context closed; otherwise that its process died. */
void os_context_close(struct os_context *ctx, bool orderly);
/*
 * Closes the context if its opener has exited or called exec. Called when a descriptor is
 * released, since mm work can keep the address space alive and so delay the MMU notifier.
 */
void os_context_notice_exit(struct os_context *ctx);
/* Waits until every context has been freed. */
void os_contexts_exit(void);
void os_context_put(struct os_context *ctx);
/* Sends a netlink event. Does not sleep. @handle, @address and @cause may each be zero. */
void os_context_notify(const struct os_context *ctx, enum onesided_genl_event event,
		       u32 handle, const struct onesided_address *address, int cause);
/* Before a listen or a dial: gives the context the caller's RDMA cgroup, if it has none yet. */
int os_context_find_account(struct os_context *ctx);
long os_context_option_ioctl(struct os_call *call);

#endif
