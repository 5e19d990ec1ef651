/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Keeps a program in step in two guests. Each test meets the other guest anew
 * over TCP, so a failure in one guest fails that test, and only that, in both.
 */
#ifndef SUPPORT_GUESTS_H
#define SUPPORT_GUESTS_H

#include <stdio.h>

#include "node.h"

static inline bool first_guest(void)
{
	return this_guest() == 0;
}

/* Once, in main(), before the tests. */
void guests_prepare(void);
void guests_meet(void);
/* Waits for the other guest to come here too, and trades @size bytes. */
void guests_swap(const void *mine, void *theirs, size_t size);
void guests_step(void);

/* Has @node listen, and gives the address of the other guest's node. */
const char *guests_listen(struct node *node, int family);
/* Connects the two guests' nodes, and aims each at the other. */
void guests_join(struct node *node, int family);
/* Each guest puts to the second half of the other's memory, and reads it back. */
bool guests_exchange(struct node *node, size_t length);

/*
 * In main(), before tests that impair the link. Putting netem in or taking it
 * out ends rxe's connections; changing it does not.
 */
void link_take(void);
/* Runs "tc qdisc" with these words, while no connection is open. */
void link_replace_queue(const char *how);
/* A frame is one packet under the rig's MTU, and up to four under Ethernet's. */
#define RIG_MTU 4200
#define ETHERNET_MTU 1500
void link_set_mtu(int bytes);
/* Sets netem for what this guest sends, as in link_impair("loss 1%"). */
void link_impair(const char *how);
/* The same in two steps, for a change that must come on time: tc can take seconds to start. */
FILE *link_start_tc(void);
void link_impair_by(FILE *tc, const char *how);
void link_mend(void);
/* Returns when neither guest can send. Stepping needs link_mend() first. */
void link_cut(void);

#endif
