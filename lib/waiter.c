// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Running one operation to its end, for any number of threads at once. */
#include <stdlib.h>

#include "internal.h"

static void free_waiter(struct onesided_waiter *waiter)
{
	onesided_queue_destroy(waiter->queue);
	onesided_ring_destroy(waiter->ring);
	free(waiter);
}

/* Each call under way has a ring to itself, so no thread takes another's entry. */
static int take_waiter(struct onesided *ctx, struct onesided_waiter **taken)
{
	struct onesided_waiter *waiter;
	int ret;

	pthread_mutex_lock(&ctx->lock);
	waiter = SLIST_FIRST(&ctx->idle_waiters);
	if (waiter)
		SLIST_REMOVE_HEAD(&ctx->idle_waiters, link);
	pthread_mutex_unlock(&ctx->lock);
	*taken = waiter;
	if (waiter)
		return 0;

	waiter = calloc(1, sizeof(*waiter));
	if (!waiter)
		return onesided_fail_fast(ENOMEM, "out of memory");
	ret = onesided_ring_create(ctx, 1, 0, &waiter->ring);
	if (!ret)
		ret = onesided_queue_create(waiter->ring, 1, 0, &waiter->queue);
	if (ret)
		free_waiter(waiter);
	else
		*taken = waiter;
	return ret;
}

static void return_waiter(struct onesided *ctx, struct onesided_waiter *waiter)
{
	pthread_mutex_lock(&ctx->lock);
	SLIST_INSERT_HEAD(&ctx->idle_waiters, waiter, link);
	pthread_mutex_unlock(&ctx->lock);
}

/* Gives 0 with the entry, or the positive errno that ended the wait. */
static int await(struct onesided_ring *ring, uint64_t deadline_ns, bool interruptible,
		 struct onesided_entry *entry)
{
	int taken;

	while (!(taken = onesided_dequeue(ring, entry, 1))) {
		const int error = onesided_ring_sleep(ring, 1, deadline_ns);

		if (error && (error != EINTR || interruptible))
			return error;
	}
	return taken < 0 ? -taken : 0;
}

int onesided_block(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
		   bool interruptible, struct onesided_entry *entry, int timeout_ms)
{
	const uint64_t deadline_ns = onesided_deadline(timeout_ms);
	struct onesided_waiter *waiter;
	int ret = take_waiter(ctx, &waiter), error, gave_up = 0;

	if (!waiter)
		return ret;
	/* A submission that waits does not say if a signal ended the wait. */
	ret = onesided_submit_sized(waiter->queue, op, op_size, 1, !interruptible, timeout_ms);
	if (ret < 0) {
		return_waiter(ctx, waiter);
		return ret;
	}

	error = await(waiter->ring, deadline_ns, interruptible, entry);
	if (error == ETIME || error == EINTR) {
		struct onesided_cmd_cancel cmd = { .size = sizeof(cmd),
						   .user_data = op->user_data };

		/* If it is too late to cancel, the operation ends by itself, and that stands. */
		if (!ioctl(waiter->queue->fd, ONESIDED_IOC_CANCEL, &cmd))
			gave_up = error;
		error = await(waiter->ring, ONESIDED_FOREVER, false, entry);
	}
	if (error) {
		/* Closing the queue is what frees the caller's buffer now. */
		free_waiter(waiter);
		return onesided_refused(error, NULL, "cannot wait for the operation");
	}
	return_waiter(ctx, waiter);
	return gave_up;
}
