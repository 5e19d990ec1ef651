/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A queue's submission ring (SQ), in which its process posts operations with no system call.
 * Nothing polls it. In a burst the module *invites* more operations like the last, since the
 * timer of gather.h will bring it back anyway. It withdraws the invitation and takes what
 * was posted when that timer expires, or sooner if the process makes a call.
 *
 * The memory is the process's to scribble on. An invitation only tells an honest library
 * what is worth posting: each slot is copied once, and checked as any submission is.
 */
#ifndef OS_CORE_SQ_H
#define OS_CORE_SQ_H

#include <linux/onesided.h>
#include <linux/workqueue.h>

struct os_context;
struct os_flow;
struct os_lane;
struct os_queue;
struct os_request;
struct os_ring;
struct vm_area_struct;

/* Under the queue's mutex, unless a member says otherwise. */
struct os_sq {
	struct onesided_sq *shared;	/* set once, by the first mmap, with no lock */
	u32 head;			/* slots ever taken; also read unlocked */
	u32 started;			/* @head, once their requests have started; likewise */
	struct os_ring *ring;		/* the one whose gather.invited may be this, or NULL */
	bool sends;			/* it is not invited to receive; under that ring's lock */
	/* The latest run of calls that each started a receive from one peer. */
	struct {
		u32 calls, peer;
		u32 head;		/* of the ring that gets their entries */
	} receives;
	struct delayed_work work;
};

/* What an invitation needs of a request, noted before the request starts and may end. */
struct os_sq_model {
	struct onesided_sq_invitation invitation;
	struct os_lane *lane;
	struct os_flow *flow;
};

void os_sq_init(struct os_sq *sq);
void os_sq_exit(struct os_queue *queue);
int os_sq_mmap(struct os_queue *queue, struct vm_area_struct *vma);

/* These need the queue's mutex. */
/* Whether os_sq_accept() has anything to do. */
static inline bool os_sq_is_active(const struct os_sq *sq)
{
	const struct onesided_sq *shared = READ_ONCE(sq->shared);

	return sq->ring || (shared && READ_ONCE(shared->tail) != sq->head);
}

/* Call this once the requests that os_sq_accept() has made have started. */
static inline void os_sq_mark_started(struct os_sq *sq)
{
	/* Pairs with os_sqs_flush(). */
	smp_store_release(&sq->started, sq->head);
}

/* Returns false if a burst of operations like @req may not be posted. */
bool os_sq_model_of(const struct os_request *req, struct os_sq_model *model);
/* For a call that has started one operation. Invites more, if that was part of a burst. */
void os_sq_invite(struct os_queue *queue, const struct os_sq_model *model);
/*
 * Withdraws any invitation, and makes deferred requests of what was posted. If one must wait,
 * it returns that errno, and tries the rest again later; see os_submit_slot().
 */
int os_sq_accept(struct os_queue *queue);
/* The same, and starts those requests. */
int os_sq_flush(struct os_queue *queue);

/* For the process's own call on a ring: flushes the SQ that is invited there. May sleep. */
void os_sq_flush_invited(struct os_ring *ring);
/* Flushes every SQ, so that what was posted comes before the call that is under way. */
int os_sqs_flush(struct os_context *ctx);
/*
 * Needs the ring's lock, and an invitation. Withdraws that, and has a worker flush the SQ.
 * Returns how many of the operations in it have something to send.
 */
u32 os_sq_hand_over(struct os_ring *ring);

#endif
