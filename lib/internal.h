/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef ONESIDED_INTERNAL_H
#define ONESIDED_INTERNAL_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/queue.h>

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
	/* The header's copy is writable, so it cannot bound an index. */
	uint32_t mask;
	int fd;
	size_t map_length;
	struct onesided *ctx;
	LIST_ENTRY(onesided_ring) link;
	LIST_HEAD(, onesided_queue) queues;
	/* Queues that have it as recv_ring; those are listed in their other ring. */
	unsigned int receiving_queues;
};

struct onesided_queue {
	int fd;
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

/* These three set the thread's last error, and return -error. */
int onesided_fail(int error, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));
/* For failures that a busy program meets often: nothing is formatted. */
int onesided_fail_fast(int error, const char *literal);
int onesided_interrupted(void);
/* For what onesided_block() gives when it has cancelled: ETIME or EINTR. */
int onesided_gave_up(int why, const char *too_late);
/* For a call that got over a failure of the fast kind, and so must leave no trace of it. */
void onesided_restore_error(const char *earlier);
/* Appends what the module means by error. The limit may be NULL. */
int onesided_refused(int error, const struct onesided_limit *limit, const char *format, ...)
	__attribute__((cold, format(printf, 3, 4)));

int onesided_handle_call(struct onesided *ctx, unsigned long request, uint32_t handle,
			 const char *action);
int onesided_cancel_failed(int error);
int onesided_secret_load(const char *given, struct onesided_secret *secret);
uint64_t onesided_deadline_after(int timeout_ms);
/* Takes no entries, and gives 0 or a positive errno. */
int onesided_ring_sleep(const struct onesided_ring *ring, unsigned int entries,
			uint64_t deadline_ns);

/* What a signal handler does to a wait. */
enum on_signal {
	WAIT_GOES_ON,
	WAIT_ENDS,
	WAIT_ENDS_UNLESS_RESTART
};

/* Waits for one entry in the queue's ring. Takes none, and gives 0 or a positive errno. */
int onesided_queue_sleep(const struct onesided_queue *queue, uint64_t deadline_ns,
			 enum on_signal on_signal);
/*
 * Makes the submission. Gives how many were accepted, and sets @interrupted if a
 * handler without SA_RESTART ended its wait; or gives -1, with errno.
 */
int onesided_submit_call(const struct onesided_queue *queue, struct onesided_cmd_submit *cmd,
			 bool *interrupted);
int onesided_submit_failed(int error);
/*
 * Runs one operation, and cancels it when the time is up. Gives a negative errno if there
 * is no entry; else 0, or ETIME or EINTR if it was cancelled for that reason.
 */
int onesided_block(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
		   enum on_signal on_signal, struct onesided_entry *entry, int timeout_ms);
/* Gives -ECOMM if an inject was lost, or else 0. */
int onesided_close_call(int fd, unsigned long request);
/* Ends the operations of a queue that is not freed yet. */
int onesided_queue_close(struct onesided_queue *queue);
/* Frees the ring and its queues, without unlinking it or asking the module. */
void onesided_ring_free(struct onesided_ring *ring);

#pragma GCC visibility pop

static inline uint64_t onesided_deadline(int timeout_ms)
{
	if (timeout_ms < 0)
		return ONESIDED_FOREVER;
	return timeout_ms ? onesided_deadline_after(timeout_ms) : 0;
}

#endif /* ONESIDED_INTERNAL_H */
