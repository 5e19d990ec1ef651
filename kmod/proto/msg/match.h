/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Tag matching: posted receives, which wait for a message, and unexpected messages, which
 * wait for a receive. Exact tags are indexed in a hash of trees, so neither many tags nor
 * tags chosen to collide make a lookup slow. Receives that ignore one bit, as all of Open
 * MPI's do, are indexed too. Other masks are searched linearly. The caller does the locking.
 */
#ifndef OS_PROTO_MSG_MATCH_H
#define OS_PROTO_MSG_MATCH_H

#include <linux/list.h>
#include <linux/onesided.h>

#include "base/tree.h"

#define OS_MATCH_BITS	9

/* What matching compares. A receive's label may ignore bits of the tag, and name any peer. */
struct os_label {
	u64 tag, ignore;
	u32 peer;
	u32 any;	/* in a message: the wildcard for any peer of its sender's home */
	u16 space;
};

struct os_posted {
	struct os_label label;
	u64 order;
	struct os_node node;		/* by tag and scope, if it is indexed */
	struct list_head link;
};

/* A receive may or may not name the sender, so a message is indexed both ways. */
struct os_unexpected {
	struct os_label label;
	struct os_node by_tag, by_peer;
	struct list_head link;
	u64 order;
	u64 claim;			/* or zero, while it can be matched */
};

struct os_match {
	u64 last_order, last_claim, nr_arrived;
	u64 loose, nr_loose;	/* the one bit that indexed receives may ignore; how many do */
	u64 nr_masked;
	struct list_head masked;		/* receives that no index holds, oldest first */
	struct list_head arrived, claimed;	/* messages, oldest first */
	struct rb_root receives[1 << OS_MATCH_BITS];
	struct rb_root messages[1 << OS_MATCH_BITS];
};

/* The home in ONESIDED_PEER_AT(), or zero for any other value. */
static inline u32 os_named_home(u32 peer)
{
	return peer > ONESIDED_PEER_AT(0) ? peer - ONESIDED_PEER_AT(0) : 0;
}

static inline bool os_names_any_peer(u32 peer)
{
	return peer == ONESIDED_PEER_ANY || os_named_home(peer);
}

/* @match must be zeroed. */
void os_match_init(struct os_match *match);

/*
 * A receive that can be indexed also joins the caller's list @indexed. Any other
 * joins os_match.masked, or fails with -EDQUOT if that list is full.
 */
int os_match_post(struct os_match *match, struct os_posted *posted, struct list_head *indexed);
void os_match_unpost(struct os_match *match, struct os_posted *posted);
struct os_posted *os_match_find_receive(struct os_match *match, const struct os_label *message);

void os_match_store(struct os_match *match, struct os_unexpected *message);
void os_match_claim(struct os_match *match, struct os_unexpected *message);
/* Removes a message, whether or not it is claimed. */
void os_match_remove(struct os_match *match, struct os_unexpected *message);
struct os_unexpected *os_match_find_message(struct os_match *match, const struct os_label *receive);
struct os_unexpected *os_match_find_claim(struct os_match *match, u64 claim);

#endif
