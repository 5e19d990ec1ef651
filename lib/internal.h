/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The core's own structures and calls. group/, channel/ and loop/ must not include this. */
#ifndef ONESIDED_INTERNAL_H
#define ONESIDED_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/queue.h>

#include "blocking.h"
#include "error_text.h"
#include "onesided.h"

struct onesided {
	int fd;
	pid_t opener;
	/* Guards the lists of rings, queues and waiters, and nothing else. */
	pthread_mutex_t lock;
	LIST_HEAD(, onesided_ring) rings;
	SLIST_HEAD(, onesided_waiter) idle_waiters;
};

/* A ring and a queue for one blocking call at a time. */
struct onesided_waiter {
	struct onesided_ring *ring;
	struct onesided_queue *queue;
	SLIST_ENTRY(onesided_waiter) link;
};

struct onesided_ring {
	struct onesided_ring_header *header;
	/*
	 * A private copy of the header's mask: the mapping is writable, so that one cannot be
	 * trusted.
	 */
	uint32_t mask;
	int fd;
	size_t map_length;
	struct onesided *ctx;
	LIST_ENTRY(onesided_ring) link;
	LIST_HEAD(, onesided_queue) queues;
	/*
	 * How many split queues have this as their recv_ring. They are listed in their
	 * other ring.
	 */
	unsigned int receiving_queues;
};

struct onesided_queue {
	int fd;
	/* NULL until the first onesided_post(). */
	struct onesided_sq *sq;
	/* Zero and NULL unless the queue is split. */
	unsigned int recv_depth;
	struct onesided_ring *recv_ring;
	struct onesided_ring *ring;
	struct onesided *ctx;
	LIST_ENTRY(onesided_queue) link;
};

struct onesided_secret {
	uint32_t length;
	unsigned char bytes[ONESIDED_SECRET_MAX];
};

#pragma GCC visibility push(hidden)

/* Sets the error for a cancelled onesided_block(). @why is its result: ETIME or EINTR. */
int onesided_gave_up(int why, const char *too_late);

int onesided_handle_call(struct onesided *ctx, unsigned long request, uint32_t handle,
			 const char *action);
int onesided_secret_load(const char *given, struct onesided_secret *secret);
int onesided_submit_failed(int error);
/*
 * Runs one operation, and cancels it when the time is up. Gives a negative errno if there
 * is no entry; else 0, or ETIME or EINTR if it was cancelled for that reason.
 */
int onesided_block(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
		   enum on_signal on_signal, struct onesided_entry *entry, int timeout_ms);
/* Makes a context's or a queue's close ioctl. Gives -ECOMM if an inject was lost, or else 0. */
int onesided_close_call(int fd, unsigned long request);
/* Frees the queue, without unlinking it or asking the module. */
void onesided_queue_free(struct onesided_queue *queue);
/* Frees the ring and its queues, without unlinking it or asking the module. */
void onesided_ring_free(struct onesided_ring *ring);

#pragma GCC visibility pop

#endif /* ONESIDED_INTERNAL_H */
