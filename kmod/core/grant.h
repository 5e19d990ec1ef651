/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The target's side of a key in use. A grant is a key that one peer has
 * resolved into a slot of its choosing, and a window is a part of a grant that
 * the peer reaches directly. The peer manages both tables: naming a slot again
 * replaces what was in it.
 */
#ifndef OS_CORE_GRANT_H
#define OS_CORE_GRANT_H

#include "core/frame.h"
#include "mem/key.h"

extern const struct os_service os_grant_service;

/*
 * The key in the record's slot, if it opens that range with those rights. The
 * sender has checked this itself, so NULL means that it breaks the protocol.
 */
struct os_key *os_grant_check(struct os_peer *peer,
			      const struct os_record *record, u64 offset,
			      u64 length, unsigned int rights);
/* For a record that has passed that check: what waits through its slot, and ends with it. */
struct list_head *os_grant_waiters(struct os_peer *peer, const struct os_record *record);
/* Answers a question about a key. Needs keys_lock, or a use of the key. */
int os_grant_describe(struct os_peer *peer, const struct os_key *key);
/* Asks every peer that holds the withdrawn key to give it back. */
void os_grants_recall(struct os_context *ctx, struct os_key *key);

int os_grant_execute_resolve(struct os_peer *peer,
			     const struct os_record *record);
int os_grant_execute_recalled(struct os_peer *peer,
			      const struct os_record *record);
int os_grant_execute_map(struct os_peer *peer, const struct os_record *record);

#endif
