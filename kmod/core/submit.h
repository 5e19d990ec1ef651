/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_CORE_SUBMIT_H
#define OS_CORE_SUBMIT_H

struct onesided_op;
struct onesided_sq_slot;
struct os_queue;

long os_submit(struct os_queue *queue, unsigned long arg);
/* Whether an operation may come through the SQ, as far as its first members tell. */
bool os_submit_may_post(const struct onesided_op *op);
/*
 * Makes a deferred request of a slot of the SQ. One that would be refused fails instead, in its
 * turn. Returns an errno only if it must wait: for memory or room, which an invited one has, or
 * for its region to be checked. Needs the queue's mutex.
 */
int os_submit_slot(struct os_queue *queue, const struct onesided_sq_slot *slot);

#endif
