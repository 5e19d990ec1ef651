/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Two nodes of one process, for tests of the link that they choose. */
#ifndef SUPPORT_SAME_HOST_H
#define SUPPORT_SAME_HOST_H

#include <pthread.h>

#include "harness.h"

#define SAME_HOST ONESIDED_LINK_LOCAL

static struct node here, there;

static pthread_barrier_t starting_line;

/* Connects, moves data, and gives the link that both ends report. */
static inline uint64_t link_to(struct node *dialler, struct node *listener, const char *address)
{
	struct onesided_entry dialled, accepted;

	node_dial(dialler, address);
	dialled = expect(dialler->events, ONESIDED_EVENT_PEER_UP, 0);
	accepted = expect(listener->events, ONESIDED_EVENT_PEER_UP, 0);
	CHECK_EQ(dialled.data, accepted.data);
	listener->peer = accepted.peer;
	listener->peer_key = dialler->key;
	dialler->peer_key = listener->key;
	CHECK(round_trip(dialler));
	return dialled.data;
}

static inline uint64_t link_between_both(void)
{
	node_listen(&there);
	return link_to(&here, &there, there.address);
}

static inline void on_both(void *(*function)(void *node))
{
	pthread_t thread;

	CHECK(!pthread_barrier_init(&starting_line, NULL, 2));
	CHECK(!pthread_create(&thread, NULL, function, &there));
	function(&here);
	CHECK(!pthread_join(thread, NULL));
	pthread_barrier_destroy(&starting_line);
}

#endif
