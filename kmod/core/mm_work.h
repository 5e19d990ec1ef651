/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An mm work item touches the address space of the context's process. It may take a page
 * fault, so it cannot run under a peer's lock, and is queued on the ring of the request that
 * needs it. A helper, which is a thread of the process that waits on that ring, runs it and so
 * saves two context switches. With no helper, the context's worker borrows the mm and runs it.
 */
#ifndef OS_CORE_MM_WORK_H
#define OS_CORE_MM_WORK_H

#include <linux/workqueue.h>

struct os_ring;

struct os_mm_work {
	struct list_head link;
	/* With @err zero, this runs in the process's address space. Otherwise that has gone. */
	void (*run)(struct os_mm_work *mm_work, int err);
};

/* Under the ring's lock. */
struct os_mm_queue {
	struct list_head list;
	bool running;		/* only one thread runs items, which keeps them in order */
	bool due;		/* there are items, and none is running; read unlocked */
	bool process_polls;		/* a hint; see os_mm_work_start_helping() */
	atomic_t helpers;
	struct delayed_work work;
};

void os_mm_queue_init(struct os_mm_queue *mm_queue);
/* Needs bottom halves off, and a context that has not ended. */
void os_mm_work_add(struct os_ring *ring, struct os_mm_work *mm_work,
		    void (*run)(struct os_mm_work *mm_work, int err));
/* Between these two the caller is a helper, and must call os_mm_work_run() when work is due. */
void os_mm_work_enter(struct os_ring *ring);
void os_mm_work_leave(struct os_ring *ring);
void os_mm_work_run(struct os_ring *ring, int err);
/*
 * The process is polling, so the worker is to wait one tick, and the process usually gets
 * to the work first. This lasts until the worker finds work that the process has missed.
 */
void os_mm_work_start_helping(struct os_ring *ring);
/* Ends that delay, since the process is about to sleep where mm work will not wake it. */
void os_mm_work_stop_helping(struct os_ring *ring);

#define os_mm_work_due(ring)	READ_ONCE((ring)->mm_queue.due)

#endif
