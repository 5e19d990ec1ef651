/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A completion ring: entries that a process reads with no system call. */
#ifndef OS_CORE_RING_H
#define OS_CORE_RING_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/onesided.h>
#include <linux/wait.h>

#include "core/gather.h"
#include "core/mm_work.h"

struct os_context;
struct vm_area_struct;

/*
 * Room in a ring that one writer, a queue's lane or the events, has reserved. The
 * writer takes a unit before it starts anything that will need an entry, and the unit
 * returns when that entry is read. So a ring cannot overflow.
 */
struct os_share {
	u32 size;
	u32 taken;	/* serialised by the writer */
	u32 returned;	/* written under the ring's lock */
};

struct os_ring {
	/* Guards what follows, down to @eventfd. Taken with bottom halves off. */
	spinlock_t lock;
	/* Replaced under @lock and @map_lock both, and freed after RCU. */
	struct onesided_ring_header *header;
	struct os_share **owners;	/* each entry's share; NULL once that has left the ring */
	u32 mask, entries, reserved;
	u32 head, tail;			/* trusted copies of the indices in @header */
	u64 reaped;			/* @head, without its wrapping */
	u32 waking;			/* the tail after the last entry that wakes */
	u32 last_peer;			/* whose link a waiter should poll */
	u64 no_yield_until;		/* by local_clock(); see give_way() */
	bool backlog;			/* events are waiting in inboxes for room */
	struct eventfd_ctx *eventfd;	/* while armed */

	struct os_gather gather;
	struct os_mm_queue mm_queue;
	wait_queue_head_t waiters;
	/* Keeps @header in place while it is being mapped. */
	struct mutex map_lock;
	struct kref ref;
	struct os_context *ctx;
	struct list_head link;		/* in the context's list */
};

/* A request to give @share, in @ring, a new @size. */
struct os_ring_reservation {
	struct os_ring *ring;
	struct os_share *share;
	u32 size;
};

struct os_ring_refusal {
	u32 asked, used, allowed;
};

static inline u32 os_share_used(const struct os_share *share)
{
	return share->taken - READ_ONCE(share->returned);
}

/* What the process has written as its head, unchecked. Needs no lock. */
static inline u32 os_ring_user_head(const struct os_ring *ring)
{
	u32 head;

	rcu_read_lock();
	/* Pairs with swap_storage(). */
	head = READ_ONCE(smp_load_acquire(&ring->header)->head);
	rcu_read_unlock();
	return head;
}

struct os_ring *os_ring_alloc(struct os_context *ctx, u32 entries);
void os_ring_put(struct os_ring *ring);
/* Wakes those who wait for entries that an ended context will never write. */
void os_rings_hang_up(struct os_context *ctx);
size_t os_ring_map_length(u32 entries);
int os_ring_mmap(struct os_ring *ring, struct vm_area_struct *vma);
/* Resizes the ring and, if there is one, @share. On failure neither changes. */
int os_ring_resize(struct os_ring *ring, u32 entries, struct os_share *share, u32 share_size);
/* Grants all the reservations, on at most two rings, or none. -ENOBUFS fills in @refusal. */
int os_rings_reserve(const struct os_ring_reservation *reservations, unsigned int count,
		     struct os_ring_refusal *refusal);
int os_ring_arm(struct os_ring *ring, int fd);
/* os_ring_ready() without the lock, so it may miss an entry that is being written. */
bool os_ring_peek(struct os_ring *ring, u32 entries);
bool os_ring_ready(struct os_ring *ring, u32 entries);

/* These need the ring's lock. */
void os_ring_reap(struct os_ring *ring);
void os_ring_leave(struct os_ring *ring, struct os_share *share);
void os_ring_wake(struct os_ring *ring);
void os_ring_show_flags(struct os_ring *ring);
void os_ring_set_backlog(struct os_ring *ring, bool backlog);

/* The entry to fill in, which os_ring_publish() then hands over. */
static inline struct onesided_entry *os_ring_next(struct os_ring *ring)
{
	lockdep_assert_held(&ring->lock);
	return &ring->header->entries[ring->tail & ring->mask];
}

static inline void os_ring_publish(struct os_ring *ring, struct os_share *share,
				   u32 peer, bool wake)
{
	u32 tail = ring->tail + 1;

	ring->owners[ring->tail & ring->mask] = share;
	WRITE_ONCE(ring->last_peer, peer);
	/* Pairs with the reader's acquire: the entry and its data come first. */
	smp_store_release(&ring->header->tail, tail);
	if (wake)
		WRITE_ONCE(ring->waking, tail);
	/* Pairs with os_ring_peek(), whose caller goes on to read the header. */
	smp_store_release(&ring->tail, tail);
	/* No barrier: a sleeper joins the queue, and then checks under the ring's lock. */
	if (wake && (ring->eventfd || waitqueue_active(&ring->waiters)))
		os_ring_wake(ring);
}

#endif
