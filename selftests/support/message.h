/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sends and receives, aimed at a node's peer. Their memory is unregistered at first. */
#ifndef SUPPORT_MESSAGE_H
#define SUPPORT_MESSAGE_H

#include "node.h"
#include "target.h"

/* The default of ONESIDED_OPT_EAGER_BYTES. */
#define EAGER (16 * KIB)
/* Lengths that are sure to take several frames, and to be pulled. */
#define FRAMES 10000
#define PULLED 40000
/* What a destination holds before a message comes. */
#define UNTOUCHED 0xa5

struct onesided_op send_op(const struct node *node, uint64_t tag, const void *bytes,
			   uint64_t length);
struct onesided_op sync_op(const struct node *node, uint64_t tag, const void *bytes,
			   uint64_t length);
struct onesided_op inject_op(const struct node *node, uint64_t tag, const void *bytes,
			     uint64_t length);
struct onesided_op recv_op(const struct node *node, uint64_t tag, void *bytes, uint64_t length);
struct onesided_op probe_op(const struct node *node, uint64_t tag);
struct onesided_op claim_op(const struct node *node, uint64_t tag);
struct onesided_op recv_claimed_op(uint64_t claim, void *bytes, uint64_t length);
struct onesided_op sizes_op(uint64_t claim, uint64_t *sizes, size_t count);
struct onesided_op discard_op(uint64_t claim);

/* The same bytes, which lie in @node->memory, as a slice of its region. */
struct onesided_op in_region(struct onesided_op op, const struct node *node);
struct onesided_op in_region_if(bool registered, struct onesided_op op, const struct node *node);
struct onesided_op from_any(struct onesided_op op);
struct onesided_op ignoring(struct onesided_op op, uint64_t bits);
struct onesided_op in_space(struct onesided_op op, uint16_t space);
struct onesided_op carrying(struct onesided_op op, uint64_t data);

/* Makes one message of @count whole sends or receives, each tagged by position. */
void chain(struct onesided_op *ops, unsigned int count);
/* Fills @ops with one message that has @op's memory @count times over. */
void chain_copies(struct onesided_op *ops, struct onesided_op op, unsigned int count);
#define post_all(node, ops, count) CHECK_EQ(count, onesided_submit((node)->queue, ops, count))

/* Returns when the messages that @sender has posted are matched or stored at @receiver. */
void catch_up(struct node *sender, struct node *receiver);
/* Probes on an idle queue until the peer's message is there, and describes it. */
struct onesided_entry await_message(struct node *node, uint64_t tag);
/* Whether fresh bytes get from the start of @sender's memory to that of @receiver's. */
bool message_passes(struct node *sender, struct node *receiver, size_t length);

/* Connects an open node to a target, and aims each at the other. */
void target_join(struct target *target, struct node *node);
/* Has the target submit at most ONESIDED_BUFFERS_MAX operations. */
void target_post(struct target *target, const struct onesided_op *ops, unsigned int count);
struct onesided_entry target_next_entry(struct target *target);

#endif
