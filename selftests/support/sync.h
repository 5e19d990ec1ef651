/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Atomics and locks, aimed as put_op() is. */
#ifndef SUPPORT_SYNC_H
#define SUPPORT_SYNC_H

#include "node.h"

#define ALL_RIGHTS (READ_WRITE | ONESIDED_ATOMIC | ONESIDED_LOCK)

/* Replaces @node->key by one with every right. It can be given to target_call(). */
void node_allow_all(struct node *node, const char *unused);
/* Connects an open node to @owner, and aims it at @owner->key. */
void node_reach(struct node *node, const struct node *owner);

size_t type_size(int type);
/* One element, whose old value comes back in the entry. */
struct onesided_op fetch_op(const struct node *node, int atomic, int type, uint64_t offset,
			    uint64_t operand);
struct onesided_op add_op(const struct node *node, uint64_t offset, uint64_t operand);
/* Operands at @local in the node's region, and old values to @result in it. */
struct onesided_op array_op(struct onesided_op op, const struct node *node, uint64_t local,
			    uint64_t result, uint64_t length);
struct onesided_op unfetched(struct onesided_op op);

struct onesided_op lock_op(const struct node *node, uint64_t offset);
struct onesided_op shared_op(const struct node *node, uint64_t offset);
struct onesided_op unlock_op(const struct node *node, uint64_t offset);
/* Posts a lock that must wait, and returns once the target has it in line. */
void wait_in_line(struct node *node, struct onesided_op lock);

/* Submits one batch, tagged by position. */
void post_batch(struct node *node, struct onesided_op *ops, unsigned int count);
/* Its entries, by position. */
void take_batch(struct node *node, struct onesided_entry *entries, unsigned int count);

#endif
