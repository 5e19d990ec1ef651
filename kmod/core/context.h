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
/* Each peer that has gone may leave two: its events, and something of a protocol's. */
#define OS_MAX_LEFTOVERS	(2 * 65536)
/* These bound what one pump may visit, and one event end, under a spinlock. */
#define OS_MAX_QUEUES		16384
#define OS_MAX_REQUESTS		(2 * ONESIDED_RING_MAX)

#define OS_MIN_DEADLINE_MS	200
/* Injects wait no longer than this for a receiver that takes nothing. */
#define OS_MAX_LINGER_MS	30000U
#define OS_PAST_ERRNOS		256
/* Peers and listeners have these handles, which leaves room for PEER_AT(). */
#define OS_HANDLES		XA_LIMIT(1, ONESIDED_PEER_AT(0) - 2)

struct os_context {
	struct os_mem mem;

	/* Read-mostly. */
	struct net *net;
	const struct cred *cred;	/* keeps mem.user: Linux 6.1 may lack free_uid() */
	struct os_account *account;	/* set at most once, and kept until it ends */
	/* Its own, so that a page fault that never ends stalls nobody else. */
	struct workqueue_struct *mm_wq;
	u32 id;				/* what those who watch know it by */
	u32 options[OS_MAX_OPTIONS];
	struct xarray peers;		/* written under @admit, read under RCU */
	unsigned long closed;		/* bits 0 and 1, each set once */
	int bye_errno;			/* once closed, the cause that peers get */
	bool abandoned;			/* its process has ended, perhaps while closing it */
	bool lost_inject;		/* since it was closed */

	struct os_events events ____cacheline_aligned;

	/* Guards who is connected, and who may be. */
	struct mutex admit ____cacheline_aligned;
	struct list_head all_peers;
	u64 last_serial;
	u32 nr_peers, next_peer;
	atomic_t leftovers;		/* dead peers of which a protocol still keeps something */
	/* Why the last few peers went down, by handle. */
	struct {
		u32 handle;
		int cause;
	} past_errnos[OS_PAST_ERRNOS];

	/* For those who watch. */
	u64 born;			/* ktime_get_ns(), as in its other objects */
	struct pid *opener;
	char comm[TASK_COMM_LEN];
	struct xarray queue_numbers;	/* whose lock keeps a queue from being freed */
	u32 next_queue;

	/* Guards the list of queues. */
	struct mutex queues_lock;
	struct list_head queues;
	atomic_t nr_queues, nr_requests;	/* until they are freed */
	struct list_head rings;		/* under events.lock */

	/* What holds off its end: being open, and each peer, ioctl and chore. */
	refcount_t busy;
	/* Woken at the end of a closing queue's last request, and of the context. */
	wait_queue_head_t settled;
	struct mmu_notifier notifier;
	struct work_struct end_work;
	struct kref ref;
};

/* What os_context_notify() passes along the chain, with the event as the action. */
struct os_context_news {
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

/* Whether it is closed, and its last entry has been written. */
static inline bool os_context_ended(const struct os_context *ctx)
{
	return test_bit_acquire(1, &ctx->closed);
}

static inline u32 os_option(const struct os_context *ctx,
			    enum onesided_option option)
{
	return READ_ONCE(ctx->options[option]);
}

static inline struct os_context *os_context_get(struct os_context *ctx)
{
	kref_get(&ctx->ref);
	return ctx;
}

/* What a peer is told of a @status: a closing context says why it cancels. */
static inline int os_context_wire_errno(const struct os_context *ctx, int status)
{
	return status == -ECANCELED ? READ_ONCE(ctx->bye_errno) ?: status : status;
}

/* Fails once the context is ending. */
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
/* The first context from *@id on, entered; or NULL. */
struct os_context *os_context_next(unsigned long *id);
/* With @orderly, its peers hear that it closed, and not that it died. */
void os_context_close(struct os_context *ctx, bool orderly);
/*
 * For the release of a descriptor. A chore can keep the address space past its
 * process's exit or exec, and then this is the first that is heard of those.
 */
void os_context_notice_exit(struct os_context *ctx);
/* Waits until every context has been freed. */
void os_contexts_exit(void);
void os_context_put(struct os_context *ctx);
/* Tells those who monitor. Does not sleep. @handle, @address and @cause may each be zero. */
void os_context_notify(const struct os_context *ctx, enum onesided_genl_event event,
		       u32 handle, const struct onesided_address *address, int cause);
/* Before a listen or a dial: joins the caller's RDMA cgroup, if it has none yet. */
int os_context_find_account(struct os_context *ctx);
long os_context_option_ioctl(struct os_call *call);

#endif
