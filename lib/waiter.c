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

/* If it is too late to cancel, the operation ends by itself, and that stands. */
static bool cancel(const struct onesided_waiter *waiter, uint64_t user_data, int why)
{
	/* A signal is no reason to break off a message that a receive has begun to take. */
	struct onesided_cmd_cancel cmd = {
		.size = sizeof(cmd),
		.flags = why == EINTR ? ONESIDED_CANCEL_UNMATCHED : 0,
		.user_data = user_data,
	};

	return !ioctl(waiter->queue->fd, ONESIDED_IOC_CANCEL, &cmd);
}

int onesided_block(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
		   enum on_signal on_signal, struct onesided_entry *entry, int timeout_ms)
{
	const bool restarts = on_signal == WAIT_ENDS_UNLESS_RESTART;
	struct onesided_cmd_submit cmd = {
		.size = sizeof(cmd),
		.op_size = op_size,
		.ops = (uintptr_t)op,
		.count = 1,
		/* Only a restartable wait says that a signal has ended it. */
		.wait_entries = restarts,
		.deadline_ns = onesided_deadline(timeout_ms),
		.flags = restarts ? ONESIDED_SUBMIT_RESTARTABLE : 0,
	};
	struct onesided_waiter *waiter;
	int ret = take_waiter(ctx, &waiter), gave_up = 0;
	bool interrupted;

	if (!waiter)
		return ret;
	if (onesided_submit_call(waiter->queue, &cmd, &interrupted) < 0) {
		ret = onesided_submit_failed(errno);
		return_waiter(ctx, waiter);
		return ret;
	}
	for (; !(ret = onesided_dequeue(waiter->ring, entry, 1)); interrupted = false) {
		ret = interrupted ? EINTR :
				    onesided_queue_sleep(waiter->queue, cmd.deadline_ns, on_signal);
		if (ret != ETIME && ret != EINTR && ret) {
			ret = -ret;
			break;
		}
		if (ret && cancel(waiter, op->user_data, ret))
			gave_up = ret;
		if (ret == ETIME)
			cmd.deadline_ns = ONESIDED_FOREVER;
	}
	if (ret < 0) {
		/* Closing the queue is what frees the caller's buffer now. */
		free_waiter(waiter);
		return onesided_refused(-ret, NULL, "cannot wait for the operation");
	}
	return_waiter(ctx, waiter);
	return gave_up;
}
