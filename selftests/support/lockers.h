/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fixture of the lock tests: three nodes, each connected to an owner that is stopped. */
#ifndef SUPPORT_LOCKERS_H
#define SUPPORT_LOCKERS_H

#include "harness.h"
#include "sync.h"
#include "target.h"

static struct target owner;
static struct node a, b, c;
static uint8_t *remote;

static inline struct onesided_op try_op(const struct node *node, uint64_t offset)
{
	return flagged(lock_op(node, offset), ONESIDED_F_TRY);
}

/* The same node, but for a ring and a queue of its own. */
static inline struct node twin_of(const struct node *node)
{
	struct node twin = *node;

	MUST(onesided_ring_create(twin.ctx, NODE_DEPTH, 0, &twin.ring));
	MUST(onesided_queue_create(twin.ring, NODE_DEPTH, 0, &twin.queue));
	return twin;
}

static void close_lockers(void)
{
	node_close(&a);
	node_close(&b);
	node_close(&c);
}

FIXTURE(lockers){};

FIXTURE_SETUP(lockers)
{
	struct node *nodes[] = { &a, &b, &c };

	target_start(&owner, .no_events = true, .deadline_ms = short_deadline_ms());
	target_call(&owner, node_allow_all, NULL);
	target_stop(&owner);
	remote = owner.node->memory;
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		node_open(nodes[i], .deadline_ms = short_deadline_ms());
		node_reach(nodes[i], owner.node);
	}
}

FIXTURE_TEARDOWN(lockers)
{
	close_lockers();
	if (owner.pid)
		target_kill(&owner);
}

#endif
