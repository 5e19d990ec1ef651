/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A thread that keeps one operation in flight many times over, on a queue of
 * its own, until one fails. It checks that each ends exactly once.
 */
#ifndef SUPPORT_STREAM_H
#define SUPPORT_STREAM_H

#include <pthread.h>
#include <stdatomic.h>

#include "node.h"

#define STREAM_DEPTH 8

struct stream {
	pthread_t thread;
	struct onesided_ring *ring;
	struct onesided_queue *queue;
	struct onesided_op op;
	atomic_bool stopping;
	atomic_uint succeeded;
	/* The status of every failed entry. */
	int status;
	/* The errno of a refused submission, which also ends the stream. */
	int refusal;
};

/* Returns once traffic flows. */
void stream_start(struct stream *stream, struct node *node, struct onesided_op op);
/* Waits for the stream to fail, and gives the status. */
int stream_join(struct stream *stream);
/* Ends the stream, and gives zero if nothing has failed. */
int stream_stop(struct stream *stream);

#endif
