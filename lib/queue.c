// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Queues, and submitting operations to them. */
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

int onesided_queue_create(struct onesided_ring *ring, unsigned int depth, uint64_t queue_data,
			  struct onesided_queue **queue)
{
	struct onesided_cmd_queue cmd = {
		.size = sizeof(cmd),
		.ring_fd = ring->fd,
		.depth = depth,
		.queue_data = queue_data,
	};
	struct onesided *const ctx = ring->ctx;
	struct onesided_queue *made;

	*queue = NULL;
	if (ioctl(ctx->fd, ONESIDED_IOC_QUEUE_CREATE, &cmd))
		return onesided_refused(errno, &cmd.out_limit, "cannot make a queue of depth %u",
					depth);
	made = malloc(sizeof(*made));
	if (!made) {
		close(cmd.out_fd);
		return onesided_fail_fast(ENOMEM, "out of memory");
	}
	*made = (struct onesided_queue){ .fd = cmd.out_fd, .ctx = ctx };

	pthread_mutex_lock(&ctx->lock);
	LIST_INSERT_HEAD(&ring->queues, made, link);
	pthread_mutex_unlock(&ctx->lock);
	*queue = made;
	return 0;
}

void onesided_queue_destroy(struct onesided_queue *queue)
{
	struct onesided_cmd_close cmd = { .size = sizeof(cmd) };

	if (!queue)
		return;
	ioctl(queue->fd, ONESIDED_IOC_QUEUE_CLOSE, &cmd);
	pthread_mutex_lock(&queue->ctx->lock);
	LIST_REMOVE(queue, link);
	pthread_mutex_unlock(&queue->ctx->lock);
	close(queue->fd);
	free(queue);
}

int onesided_queue_resize(struct onesided_queue *queue, unsigned int depth)
{
	struct onesided_cmd_queue cmd = { .size = sizeof(cmd), .depth = depth };

	if (ioctl(queue->fd, ONESIDED_IOC_QUEUE_RESIZE, &cmd))
		return onesided_refused(errno, &cmd.out_limit,
					"cannot resize the queue to depth %u", depth);
	return 0;
}

int onesided_queue_fd(const struct onesided_queue *queue)
{
	return queue->fd;
}

static int submit_failed(int error)
{
	switch (error) {
	case EAGAIN:
		return onesided_fail_fast(
			error, "the queue is full; take entries from its ring, or enlarge it");
	case ETIME:
		return onesided_fail_fast(error, "no entry came in time");
	case EINTR:
		return onesided_fail_fast(error, "a signal interrupted the wait");
	default:
		return onesided_refused(error, NULL, "cannot submit the operation");
	}
}

int onesided_submit_sized(struct onesided_queue *queue, const struct onesided_op *ops,
			  size_t op_size, unsigned int count, unsigned int wait_entries,
			  int timeout_ms)
{
	struct onesided_cmd_submit cmd = {
		.size = sizeof(cmd),
		.op_size = op_size,
		.ops = (uintptr_t)ops,
		.count = count,
		.wait_entries = wait_entries,
		.deadline_ns = wait_entries ? onesided_deadline(timeout_ms) : 0,
	};
	const int accepted = ioctl(queue->fd, ONESIDED_IOC_SUBMIT, &cmd);

	return accepted < 0 ? submit_failed(errno) : accepted;
}

int onesided_commit(struct onesided_queue *queue)
{
	return onesided_submit(queue, NULL, 0);
}

int onesided_cancel(struct onesided_queue *queue, uint64_t user_data)
{
	struct onesided_cmd_cancel cmd = {
		.size = sizeof(cmd),
		.user_data = user_data,
	};

	if (!ioctl(queue->fd, ONESIDED_IOC_CANCEL, &cmd))
		return 0;
	if (errno == ENOENT)
		return onesided_fail_fast(
			ENOENT, "cannot cancel: no unfinished operation has that user_data");
	if (errno == EALREADY)
		return onesided_fail_fast(
			EALREADY, "cannot cancel: the operation is under way; wait for its entry");
	return onesided_refused(errno, NULL, "cannot cancel");
}
