/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Tag matching: the receives that wait for a message, and the messages that wait
 * for a receive. Exact tags are found through a hash of trees, so neither many
 * tags nor tags chosen to collide make it slow. So are tags with one bit ignored,
 * as all of Open MPI's are. The caller does the locking.
 */
#ifndef OS_PROTO_MSG_MATCH_H
#define OS_PROTO_MSG_MATCH_H

#include <linux/list.h>
#include <linux/onesided.h>
#include <linux/rbtree.h>

#define OS_MATCH_BITS	9

/* A message, or with @ignore and perhaps any peer, those that a receive takes. */
struct os_label {
	u64 tag, ignore;
	u32 peer;
	u32 any;	/* of a message: how a receive names any peer of its sender's home */
	u16 space;
};

/* Nodes that are equal stay in the order in which they were added. */
struct os_match_node {
	struct rb_node rb;
	u64 tag, scope;
};

struct os_posted {
	struct os_label label;
	u64 order;
	struct os_match_node node;	/* if it is indexed */
	struct list_head link;
};

/* A receive may name its sender or not, so it is filed both ways. */
struct os_unexpected {
	struct os_label label;
	struct os_match_node by_tag, by_peer;
	struct list_head link;
	u64 order;
	u64 claim;			/* or zero, while it can be matched */
};

struct os_match {
	u64 last_order, last_claim, nr_arrived;
	u64 loose, nr_loose;	/* the bit that so many indexed receives ignore */
	u64 nr_masked;
	struct list_head masked;		/* receives, oldest first */
	struct list_head arrived, claimed;	/* messages, likewise */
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

/* On zeroed memory. */
void os_match_init(struct os_match *match);

/*
 * A receive that an index can hold also joins @indexed, a list of the caller's. Any
 * other joins the masked ones, or gives -EDQUOT if there are too many.
 */
int os_match_post(struct os_match *match, struct os_posted *posted, struct list_head *indexed);
void os_match_unpost(struct os_match *match, struct os_posted *posted);
struct os_posted *os_match_find_receive(struct os_match *match,
					const struct os_label *message);

void os_match_store(struct os_match *match, struct os_unexpected *message);
void os_match_claim(struct os_match *match, struct os_unexpected *message);
/* Claimed or not. */
void os_match_remove(struct os_match *match, struct os_unexpected *message);
struct os_unexpected *os_match_find_message(struct os_match *match,
					    const struct os_label *receive);
struct os_unexpected *os_match_find_claim(struct os_match *match, u64 claim);

#endif
