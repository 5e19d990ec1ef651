/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A chore is work in the owner's address space, which may take a page fault and
 * so cannot be done under a peer's lock. Each belongs to the ring of the request
 * that needs it. A thread that waits on that ring does it, which saves two
 * context switches; with none there, the context's own worker does. A process
 * that keeps coming back is given a tick to do so.
 */
#ifndef OS_CORE_MM_WORK_H
#define OS_CORE_MM_WORK_H

#include <linux/workqueue.h>

struct os_ring;

struct os_mm_work {
	struct list_head link;
	/* @err is zero in the owner's address space, or says that it has gone. */
	void (*run)(struct os_mm_work *mm_work, int err);
};

/* Under the ring's lock. */
struct os_mm_queue {
	struct list_head list;
	bool running;		/* one runner at a time keeps them in order */
	bool due;		/* there are some, and no runner; read with no lock */
	bool polled;		/* the process keeps coming back; only a hint */
	atomic_t helpers;
	struct delayed_work work;
};

void os_mm_queue_init(struct os_mm_queue *mm_queue);
/* Needs bottom halves off, and a context that has not ended. */
void os_mm_work_add(struct os_ring *ring, struct os_mm_work *mm_work,
		    void (*run)(struct os_mm_work *mm_work, int err));
/* Between these two, a thread of the owner's promises to call os_mm_work_run(). */
void os_mm_work_enter(struct os_ring *ring);
void os_mm_work_leave(struct os_ring *ring);
void os_mm_work_run(struct os_ring *ring, int err);
/* The process spins, and will soon be back for the next chore. */
void os_mm_work_start_helping(struct os_ring *ring);
/* The process is going to sleep where no chore will wake it. */
void os_mm_work_stop_helping(struct os_ring *ring);

#define os_mm_work_due(ring)	READ_ONCE((ring)->mm_queue.due)

#endif
