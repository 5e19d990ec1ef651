/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A barrier is a request that depends on the earlier work of its flow: one that is fenced, or
 * one that reports failures, such as a flush. When an access to remote memory fails, the
 * barriers behind it inherit the failure, so that it is never announced as a success: a fenced
 * request is cancelled, and the others report it. This applies to barriers submitted before
 * the process took the failed entry or, if there is no entry, before a flush reported it.
 *
 * os_barrier_add() and os_barrier_remove() take the peer's lock. The others need it held.
 */
#ifndef OS_CORE_BARRIER_H
#define OS_CORE_BARRIER_H

#include <linux/list.h>

struct os_request;

/* The failures of one flow. */
struct os_failures {
	struct list_head barriers;	/* those that have inherited no failure, by ordinal */
	int status;			/* of the latest failure, or zero once all were read */
	u32 unended;			/* failed requests that have yet to end */
	u64 entries;			/* all are read once os_ring.reaped reaches this */
	int unreported;			/* the status of a failure that had no entry */
	u64 unreported_ordinal;		/* the highest ordinal among such failures */
};

/* Called when a barrier is accepted, and if the submission then takes it back. */
void os_barrier_add(struct os_request *req);
void os_barrier_remove(struct os_request *req);

void os_barrier_end(struct os_request *req);
/* Passes @status, with which the request is sure to end, to later barriers. May be repeated. */
void os_failure_begin(struct os_request *req, int status);
/* Called just before that request's entry is written, if it has one. Also needs the ring's lock. */
void os_failure_end(struct os_request *req, bool silent);

#endif
