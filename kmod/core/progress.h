/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Polling a peer's link and transmitting: in the softirq, or in a thread that waits on the peer. */
#ifndef OS_CORE_PROGRESS_H
#define OS_CORE_PROGRESS_H

#include "core/peer.h"

void os_progress_init(struct os_peer *peer);
/* Schedules the softirq to poll @owner, which is a peer. Safe in any context. */
void os_progress_wake(void *owner);
/* Has the softirq call the peer_kicked() hooks. For callers that cannot take the peer's lock. */
void os_peer_kick(struct os_peer *peer);
/* One poll by a waiter. Returns true if it spent its time copying. */
bool os_progress_spin(struct os_context *ctx, u32 handle);
/* Arms the peer's link again. A waiter must call this when it stops polling. */
void os_progress_hand_back(struct os_context *ctx, u32 handle);

/* These need the peer's lock. */
/* Polls the link, and transmits what that allows. Returns whether the poll found anything. */
bool os_progress_poll(struct os_peer *peer);
/*
 * Polls for the completions of work just posted, and arms the link. If the caller @will_poll
 * and work is still under way, it returns false instead, and the caller must arm later.
 * It may drop the lock for a moment.
 */
bool os_progress_after_post(struct os_peer *peer, bool will_poll);
/* Arms the link's interrupts. Whoever polls or transmits must call this afterwards. */
void os_progress_arm(struct os_peer *peer);
/* Transmits, and then arms the link. */
void os_progress_push(struct os_peer *peer);

#endif
