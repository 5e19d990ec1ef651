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

/* For peer.c, as the hooks of struct os_proto. The exit may follow an init that failed. */
int os_grants_init(struct os_peer *peer);
int os_grants_tick(struct os_peer *peer);
void os_grants_work(struct os_peer *peer);
void os_grants_exit(struct os_peer *peer);

/*
 * The key in the record's slot, if it opens that range with those rights. The
 * sender has checked this itself, so NULL means that it breaks the protocol.
 */
struct os_key *os_grant_check(struct os_peer *peer,
			      const struct os_record *record, u64 offset,
			      u64 length, unsigned int rights);
/*
 * For a record that has passed that check. The waiter is called if the peer gives the
 * record's slot up, and must then leave the list.
 */
void os_grant_add_waiter(struct os_peer *peer, const struct os_record *record,
			 struct os_key_waiter *waiter);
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
