/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Completion rings. */
#ifndef ONESIDED_RING_H
#define ONESIDED_RING_H

#include <onesided/context.h>

#ifdef __cplusplus
extern "C" {
#endif

struct onesided_ring;

/**
 * onesided_ring_create() - make a completion ring
 * @ctx: the context
 * @entries: its capacity, 1 to %ONESIDED_RING_MAX
 * @event_entries: how many of those are for notifications and peer events. The
 *	rest is room for queues.
 * @ring: receives the ring, or NULL on failure
 *
 * One ring of a context may have event entries. Without one the context gets no
 * peer events, and its notifications wait.
 *
 * Return: 0, or a negative errno: -EBUSY if the context has an event ring
 * already, -EINVAL for a size out of range.
 */
int onesided_ring_create(struct onesided *ctx, unsigned int entries, unsigned int event_entries,
			 struct onesided_ring **ring);

/**
 * onesided_ring_destroy() - free a ring and the entries in it
 * @ring: the ring, or NULL
 *
 * Return: 0, or -EBUSY while the ring has queues.
 */
int onesided_ring_destroy(struct onesided_ring *ring);

/**
 * onesided_ring_resize() - change a ring's capacity, keeping its entries
 * @ring: the ring
 * @entries: the new capacity
 * @event_entries: how many of those are for events; 0 if and only if it was 0
 *
 * No other thread may take entries meanwhile. If the new memory cannot be
 * mapped, the ring reads as damaged until a resize succeeds.
 *
 * Return: 0, or a negative errno: -ETOOMANYREFS if more is held or reserved
 * than would fit, -EINVAL for a size out of range.
 */
int onesided_ring_resize(struct onesided_ring *ring, unsigned int entries,
			 unsigned int event_entries);

/**
 * onesided_ring_fd() - give a ring's descriptor, for poll and epoll
 * @ring: the ring
 *
 * Return: a descriptor that is readable while the ring holds an entry that
 * wakes, and that the caller must not close.
 */
int onesided_ring_fd(const struct onesided_ring *ring);

#define ONESIDED_ARM_RESET (1U << 0)

/**
 * onesided_ring_arm() - have an eventfd signalled once the ring holds an entry
 * @ring: the ring
 * @eventfd: a descriptor from eventfd(2)
 * @flags: %ONESIDED_ARM_RESET to zero the eventfd first, else 0
 *
 * It is signalled once, and at once if an entry that wakes is there already, so
 * no wake-up is lost between draining a ring and arming it.
 *
 * Return: 0, or a negative errno: -EALREADY if the ring is armed.
 */
int onesided_ring_arm(struct onesided_ring *ring, int eventfd, unsigned int flags);

/**
 * onesided_dequeue() - take the entries that a ring holds
 * @ring: the ring
 * @entries: receives them, oldest first
 * @max: the most to take
 *
 * It never waits for an entry. It makes no system call unless events wait in the
 * kernel for room, or the ring is empty and operations are being gathered, which
 * it then sends. Taking an operation's entry returns its place to its queue.
 *
 * Return: how many were taken, which may be 0, or -EBADMSG if the ring's header
 * is damaged.
 */
int onesided_dequeue(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int max);

/**
 * onesided_help() - move a ring's operations along, without waiting for them
 * @ring: the ring
 *
 * It is for a program that spins on onesided_dequeue(), to call when that finds
 * nothing. In one short system call it polls the link, and copies or pins
 * unregistered memory, which an interrupt and a kernel worker would do later.
 * It takes no entries, so any thread may call it.
 *
 * Return: 0, or a negative errno.
 */
int onesided_help(struct onesided_ring *ring);

/**
 * onesided_wait() - wait for entries, and take them
 * @ring: the ring
 * @entries: receives them, oldest first
 * @min: how many to wait for
 * @max: the most to take, at least @min
 * @timeout_ms: the longest wait; negative for no limit
 *
 * If @min entries are there already it is the same as onesided_dequeue().
 * Otherwise it waits until there are, and one of them lacks
 * %ONESIDED_F_NO_WAKE. When the time is up it takes what there is.
 *
 * Return: how many were taken, or a negative errno: -ETIME if the time ran out
 * with none, -EINTR after a signal, -EBADMSG if the ring's header is damaged.
 */
int onesided_wait(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int min,
		  unsigned int max, int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_RING_H */
