/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A failed put, get or atomic must not be announced as a success. So it is passed on
 * to the barriers behind it in its flow: a fenced request is cancelled, and a flush
 * or unlock reports it. That holds for those submitted before the process took the
 * failed entry; or, if there is no entry, before a flush has reported it.
 *
 * All but the first two need the peer's lock.
 */
#ifndef OS_CORE_BARRIER_H
#define OS_CORE_BARRIER_H

#include <linux/list.h>

struct os_request;

/* Of one flow. */
struct os_failures {
	struct list_head barriers;	/* that have inherited none, by ordinal */
	int status;			/* of the latest, or zero once all have been seen */
	u32 unended;
	u64 entries;			/* of its ring, up to the last of theirs */
	int unreported;			/* the status of one that had no entry */
	u64 unreported_ordinal;		/* the highest of those */
};

/* When a barrier is accepted, and if that is taken back. */
void os_barrier_add(struct os_request *req);
void os_barrier_remove(struct os_request *req);

void os_barrier_end(struct os_request *req);
/* The request is sure to end with @status. It may be said again. */
void os_failure_begin(struct os_request *req, int status);
/* After that, and under the ring's lock too: its entry, unless it is silent, is the next. */
void os_failure_end(struct os_request *req, bool silent);

#endif
