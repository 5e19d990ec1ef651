/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A dial is one or more connection attempts, each on a link of its own. The host's addresses
 * are tried in turn, and share the deadline. All of this needs the context's admit mutex.
 */
#ifndef OS_CM_ATTEMPT_H
#define OS_CM_ATTEMPT_H

#include "cm/cm.h"

struct os_dial_plan {
	const struct os_link_events *events;
	enum onesided_link link;
	struct onesided_address local;		/* or zeros, for any */
	struct os_dial_target target;
};

/* If no attempt can be made, the peer fails. */
void os_attempts_start(struct os_peer *peer, const struct os_dial_plan *plan);
/* Whether @link may still become the way to reach the peer. */
bool os_attempt_is_live(const struct os_peer *peer, const struct os_link *link);

/* The next four are only for an attempt that os_attempt_is_live() accepts. */
/* Whether the next greeting must tell the listener that the earlier attempts are given up. */
bool os_attempt_supersedes(const struct os_peer *peer);
void os_attempt_greeted(struct os_peer *peer, const struct os_link *link);
/* Fails the peer, unless something is left to try. */
void os_attempt_failed(struct os_peer *peer, const struct os_link *link, int cause);
/* Makes @link the peer's link. */
void os_attempt_accepted(struct os_peer *peer, struct os_link *link);

/* The peer has stopped dialling: has a worker close its other attempts. */
void os_attempts_end(struct os_peer *peer);

/* These two sleep, and are called without the mutex. */
/* Stops and frees the link that a superseding greeting has replaced. */
void os_attempts_drop_replaced(struct os_peer *peer);
void os_attempts_exit(struct os_peer *peer);

#endif
