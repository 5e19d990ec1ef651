/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Moving a peer forward: from its interrupt, or by whoever is waiting on it. */
#ifndef OS_CORE_PROGRESS_H
#define OS_CORE_PROGRESS_H

#include "core/peer.h"

void os_progress_init(struct os_peer *peer);
/* Has the softirq look at the peer. Takes the peer, in any context. */
void os_progress_wake(void *owner);
/* Has its services look for work, where its lock cannot be taken. */
void os_peer_kick(struct os_peer *peer);
/* One poll by a waiter. Returns true if it spent its time copying. */
bool os_progress_spin(struct os_context *ctx, u32 handle);
/* What a waiter owes when it has done polling. */
void os_progress_hand_back(struct os_context *ctx, u32 handle);

/* These need the peer's lock. */
/* Polls the link and sends what that allows. Says if anything had happened. */
bool os_progress_poll(struct os_peer *peer);
/*
 * Takes the completions of work just posted, and arms. Returns false if it left
 * that to a caller who @will_poll for what is still under way.
 */
bool os_progress_after_post(struct os_peer *peer, bool will_poll);
/* Hands the peer back to its interrupt. Whoever polls or pumps owes this. */
void os_progress_arm(struct os_peer *peer);
/* Sends what there is to send, and arms. */
void os_progress_push(struct os_peer *peer);

#endif
