// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Queues, and submitting operations to them. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

static int depth_refused(const char *action, const struct onesided_cmd_queue *cmd)
{
	if (!cmd->recv_depth)
		return onesided_refused(errno, &cmd->out_limit, "cannot %s depth %u", action,
					cmd->depth);
	return onesided_refused(errno, &cmd->out_limit, "cannot %s depth %u and receive depth %u",
				action, cmd->depth, cmd->recv_depth);
}

static int create(struct onesided_ring *ring, unsigned int depth, struct onesided_ring *recv_ring,
		  unsigned int recv_depth, uint64_t queue_data, struct onesided_queue **queue)
{
	struct onesided_cmd_queue cmd = {
		.size = sizeof(cmd),
		.ring_fd = ring->fd,
		.depth = depth,
		.queue_data = queue_data,
		.recv_ring_fd = recv_ring ? recv_ring->fd : 0,
		.recv_depth = recv_depth,
	};
	struct onesided *const ctx = ring->ctx;
	struct onesided_queue *made;

	*queue = NULL;
	if (ioctl(ctx->fd, ONESIDED_IOC_QUEUE_CREATE, &cmd))
		return depth_refused("make a queue of", &cmd);
	made = malloc(sizeof(*made));
	if (!made) {
		close(cmd.out_fd);
		return onesided_fail_fast(ENOMEM, "out of memory");
	}
	*made = (struct onesided_queue){
		.fd = cmd.out_fd,
		.recv_depth = recv_depth,
		.ctx = ctx,
		.ring = ring,
		.recv_ring = recv_ring,
	};

	pthread_mutex_lock(&ctx->lock);
	LIST_INSERT_HEAD(&ring->queues, made, link);
	if (recv_ring)
		recv_ring->receiving_queues++;
	pthread_mutex_unlock(&ctx->lock);
	*queue = made;
	return 0;
}

int onesided_queue_create(struct onesided_ring *ring, unsigned int depth, uint64_t queue_data,
			  struct onesided_queue **queue)
{
	return create(ring, depth, NULL, 0, queue_data, queue);
}

int onesided_queue_create_split(struct onesided_ring *ring, unsigned int depth,
				struct onesided_ring *recv_ring, unsigned int recv_depth,
				uint64_t queue_data, struct onesided_queue **queue)
{
	*queue = NULL;
	if (!recv_ring || !recv_depth)
		return onesided_fail_fast(EINVAL,
					  "a split queue needs a ring and a depth for receives");
	return create(ring, depth, recv_ring, recv_depth, queue_data, queue);
}

void onesided_queue_free(struct onesided_queue *queue)
{
	/* A forked child does not get the mapping, and may have something else in its place. */
	if (queue->sq && queue->ctx->opener == getpid())
		munmap(queue->sq, sizeof(*queue->sq));
	close(queue->fd);
	free(queue);
}

int onesided_queue_destroy(struct onesided_queue *queue)
{
	int ret;

	if (!queue)
		return 0;
	ret = onesided_close_call(queue->fd, ONESIDED_IOC_QUEUE_CLOSE);
	pthread_mutex_lock(&queue->ctx->lock);
	LIST_REMOVE(queue, link);
	if (queue->recv_ring)
		queue->recv_ring->receiving_queues--;
	pthread_mutex_unlock(&queue->ctx->lock);
	onesided_queue_free(queue);
	return ret;
}

int onesided_queue_resize_split(struct onesided_queue *queue, unsigned int depth,
				unsigned int recv_depth)
{
	struct onesided_cmd_queue cmd = {
		.size = sizeof(cmd),
		.depth = depth,
		.recv_depth = recv_depth,
	};

	if (ioctl(queue->fd, ONESIDED_IOC_QUEUE_RESIZE, &cmd))
		return depth_refused("resize the queue to", &cmd);
	__atomic_store_n(&queue->recv_depth, recv_depth, __ATOMIC_RELAXED);
	return 0;
}

int onesided_queue_resize(struct onesided_queue *queue, unsigned int depth)
{
	return onesided_queue_resize_split(queue, depth,
					   __atomic_load_n(&queue->recv_depth, __ATOMIC_RELAXED));
}

int onesided_queue_fd(const struct onesided_queue *queue)
{
	return queue->fd;
}

int onesided_submit_failed(int error)
{
	switch (error) {
	case EAGAIN:
		return onesided_fail_fast(
			error, "the queue is full; take entries from its ring, or enlarge it");
	case ETIME:
		return onesided_fail_fast(error, "no entry came in time");
	case EINTR:
		return onesided_interrupted();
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

	return accepted < 0 ? onesided_submit_failed(errno) : accepted;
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

	return ioctl(queue->fd, ONESIDED_IOC_CANCEL, &cmd) ? onesided_cancel_failed(errno) : 0;
}
