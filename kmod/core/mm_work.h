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

struct os_chore {
	struct list_head link;
	/* @err is zero in the owner's address space, or says that it has gone. */
	void (*run)(struct os_chore *chore, int err);
};

/* Under the ring's lock. */
struct os_chores {
	struct list_head list;
	bool running;		/* one runner at a time keeps them in order */
	bool due;		/* there are some, and no runner; read with no lock */
	bool polled;		/* the process keeps coming back; only a hint */
	atomic_t helpers;
	struct delayed_work work;
};

void os_chores_init(struct os_chores *chores);
/* Needs bottom halves off, and a context that has not ended. */
void os_chore_add(struct os_ring *ring, struct os_chore *chore,
		  void (*run)(struct os_chore *chore, int err));
/* Between these two, a thread of the owner's promises to call os_chores_run(). */
void os_chores_enter(struct os_ring *ring);
void os_chores_leave(struct os_ring *ring);
void os_chores_run(struct os_ring *ring, int err);
/* The process spins, and will soon be back for the next chore. */
void os_chores_start_helping(struct os_ring *ring);
/* The process is going to sleep where no chore will wake it. */
void os_chores_stop_helping(struct os_ring *ring);

#define os_chores_due(ring)	READ_ONCE((ring)->chores.due)

#endif
