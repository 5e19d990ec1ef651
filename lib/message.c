// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Blocking send and receive. */
#include <stdbool.h>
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

static bool is_send(const struct onesided_op *op)
{
	return op->opcode == ONESIDED_OP_SEND || op->opcode == ONESIDED_OP_SEND_SYNC;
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

static int outcome(const struct onesided_entry *entry, int gave_up)
{
	if (!entry->status)
		return 0;
	if (!gave_up || entry->status != -ECANCELED)
		return onesided_fail_fast(-entry->status, onesided_status_text(entry->status));
	if (entry->flags & ONESIDED_ENTRY_MAYBE)
		return onesided_fail_fast(
			ECANCELED,
			"the time ran out after the message was matched; it may have arrived");
	return onesided_fail_fast(gave_up, gave_up == ETIME ?
						   "the message was not matched in time" :
						   "a signal interrupted the wait");
}

static int run(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
	       struct onesided_entry *entry, int timeout_ms)
{
	const uint64_t deadline_ns = onesided_deadline(timeout_ms);
	struct onesided_waiter *waiter;
	int ret = take_waiter(ctx, &waiter), error, gave_up = 0;

	if (!waiter)
		return ret;
	/* A submission that waits does not say if a signal ended the wait, which a receive must know. */
	ret = onesided_submit_sized(waiter->queue, op, op_size, 1, is_send(op), timeout_ms);
	if (ret < 0) {
		return_waiter(ctx, waiter);
		return ret;
	}

	error = await(waiter->ring, deadline_ns, !is_send(op), entry);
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
		return onesided_refused(error, NULL, "cannot wait for the message");
	}
	return_waiter(ctx, waiter);
	return outcome(entry, gave_up);
}

int onesided_message_sized(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
			   struct onesided_entry *entry, int timeout_ms)
{
	struct onesided_entry unwanted;

	if (!entry)
		entry = &unwanted;
	*entry = (struct onesided_entry){ 0 };
	if (op->opcode < ONESIDED_OP_SEND || op->opcode > ONESIDED_OP_SIZES ||
	    (op->flags & ~ONESIDED_F_INLINE))
		return onesided_fail_fast(
			EINVAL,
			"a blocking call takes a message operation, with no flag but ONESIDED_F_INLINE");
	return run(ctx, op, op_size, entry, timeout_ms);
}

int onesided_send(struct onesided *ctx, uint32_t peer, uint64_t tag, const void *bytes,
		  size_t length, int timeout_ms)
{
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_SEND,
		.peer = peer,
		.tag = tag,
		.local = (uintptr_t)bytes,
		.length = length,
	};

	return onesided_message(ctx, &op, NULL, timeout_ms);
}

int onesided_recv(struct onesided *ctx, uint32_t peer, uint64_t tag, uint64_t ignore, void *bytes,
		  size_t length, struct onesided_entry *entry, int timeout_ms)
{
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_RECV,
		.peer = peer,
		.tag = tag,
		.ignore = ignore,
		.local = (uintptr_t)bytes,
		.length = length,
	};

	return onesided_message(ctx, &op, entry, timeout_ms);
}
