/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The target's side of a key in use. A grant is a key that one peer has resolved into a slot
 * of its choosing. For RDMA WRITE and READ, the peer asks for MRs over parts of the key, each
 * in an MR slot. The peer manages both tables: naming a slot again replaces what was in it.
 */
#ifndef OS_CORE_GRANT_H
#define OS_CORE_GRANT_H

#include "core/frame.h"
#include "mem/key.h"

extern struct os_proto os_grant_proto;

/*
 * Returns the key in the record's slot, if it allows that range and those rights. The
 * sender has checked the same, so NULL means that it has broken the wire protocol.
 */
struct os_key *os_grant_check(struct os_peer *peer,
			      const struct os_record *record, u64 offset,
			      u64 length, unsigned int rights);
/*
 * For a record that has passed os_grant_check(). If the peer gives up the record's
 * slot, waiter->revoked() is called, and must take the waiter off its list.
 */
void os_grant_add_waiter(struct os_peer *peer, const struct os_record *record,
			 struct os_key_waiter *waiter);
/* Queues a reply that describes @key. Needs keys_lock, or a use of the key. */
int os_grant_describe(struct os_peer *peer, const struct os_key *key);
/* Asks every peer that holds the withdrawn key to give it back. */
void os_grants_recall(struct os_context *ctx, struct os_key *key);

#endif
