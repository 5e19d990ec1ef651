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

int onesided_block(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
		   enum on_signal on_signal, struct onesided_entry *entry, int timeout_ms)
{
	const bool restarts = on_signal == WAIT_ENDS_UNLESS_RESTART;
	struct onesided_cmd_submit cmd = {
		.size = sizeof(cmd),
		.op_size = op_size,
		.ops = (uintptr_t)op,
		.count = 1,
		/*
		 * A plain submission does not report a signal, so it leaves the waiting to the next
		 * step.
		 */
		.wait_entries = restarts,
		.deadline_ns = onesided_deadline(timeout_ms),
		.flags = restarts ? ONESIDED_SUBMIT_RESTARTABLE : 0,
	};
	struct onesided_waiter *waiter;
	struct awaited awaited;
	int ret = take_waiter(ctx, &waiter);

	if (!waiter)
		return ret;
	awaited = (struct awaited){
		.queue = waiter->queue,
		.ring = waiter->ring,
		.user_data = op->user_data,
		.deadline_ns = cmd.deadline_ns,
		.on_signal = on_signal,
	};
	if (onesided_submit_call(waiter->queue, &cmd, &awaited.interrupted) < 0) {
		ret = onesided_submit_failed(errno);
		return_waiter(ctx, waiter);
		return ret;
	}
	ret = onesided_await_or_cancel(&awaited, entry);
	if (ret < 0) {
		/*
		 * The operation may still be running. Closing its queue ends it, so its buffer is
		 * free.
		 */
		free_waiter(waiter);
		return onesided_refused(-ret, NULL, "cannot wait for the operation");
	}
	return_waiter(ctx, waiter);
	return ret;
}
