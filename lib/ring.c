// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a completion ring: making, mapping, resizing and freeing it. */
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

/*
 * The header of a ring that has no mapping. Its tail makes a dequeue report damage, and write
 * nothing.
 */
static struct onesided_ring_header unmapped = { .tail = UINT32_MAX };

static void unmap(struct onesided_ring *ring)
{
	/* A forked child gets no ring mapped, and may have something else in its place. */
	if (ring->map_length && ring->ctx->opener == getpid())
		munmap(ring->header, ring->map_length);
	ring->header = &unmapped;
	ring->mask = 0;
	ring->map_length = 0;
}

static int map(struct onesided_ring *ring, size_t length)
{
	void *memory;

	unmap(ring);
	memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (memory == MAP_FAILED)
		return onesided_fail(errno, "cannot map a ring of %zu bytes: %m", length);
	ring->header = memory;
	ring->mask = ring->header->mask;
	ring->map_length = length;
	return 0;
}

static int size_refused(const char *action, const struct onesided_cmd_ring *cmd)
{
	return onesided_refused(errno, NULL, "cannot %s %u entries, %u of them for events", action,
				cmd->entries, cmd->event_entries);
}

int onesided_ring_create(struct onesided *ctx, unsigned int entries, unsigned int event_entries,
			 struct onesided_ring **ring)
{
	struct onesided_cmd_ring cmd = {
		.size = sizeof(cmd),
		.entries = entries,
		.event_entries = event_entries,
	};
	struct onesided_ring *made;
	int ret;

	*ring = NULL;
	if (ioctl(ctx->fd, ONESIDED_IOC_RING_CREATE, &cmd))
		return size_refused("make a ring of", &cmd);
	made = malloc(sizeof(*made));
	if (!made) {
		close(cmd.out_fd);
		return onesided_fail_fast(ENOMEM, "out of memory");
	}
	*made = (struct onesided_ring){ .fd = cmd.out_fd, .ctx = ctx };
	ret = map(made, cmd.out_map_length);
	if (ret) {
		onesided_ring_free(made);
		return ret;
	}

	pthread_mutex_lock(&ctx->lock);
	LIST_INSERT_HEAD(&ctx->rings, made, link);
	pthread_mutex_unlock(&ctx->lock);
	*ring = made;
	return 0;
}

void onesided_ring_free(struct onesided_ring *ring)
{
	struct onesided_queue *queue, *next;

	for (queue = LIST_FIRST(&ring->queues); queue; queue = next) {
		next = LIST_NEXT(queue, link);
		onesided_queue_free(queue);
	}
	unmap(ring);
	close(ring->fd);
	free(ring);
}

int onesided_ring_destroy(struct onesided_ring *ring)
{
	bool busy;

	if (!ring)
		return 0;
	pthread_mutex_lock(&ring->ctx->lock);
	busy = !LIST_EMPTY(&ring->queues) || ring->receiving_queues;
	if (!busy)
		LIST_REMOVE(ring, link);
	pthread_mutex_unlock(&ring->ctx->lock);
	if (busy)
		return onesided_fail_fast(
			EBUSY, "cannot destroy a ring that has queues; destroy them first");
	onesided_ring_free(ring);
	return 0;
}

int onesided_ring_resize(struct onesided_ring *ring, unsigned int entries,
			 unsigned int event_entries)
{
	struct onesided_cmd_ring cmd = {
		.size = sizeof(cmd),
		.entries = entries,
		.event_entries = event_entries,
	};

	if (ioctl(ring->fd, ONESIDED_IOC_RING_RESIZE, &cmd))
		return size_refused("resize the ring to", &cmd);
	return map(ring, cmd.out_map_length);
}

int onesided_ring_fd(const struct onesided_ring *ring)
{
	return ring->fd;
}
