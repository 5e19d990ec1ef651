// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of a loop, its handlers, and its progress. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "loop.h"

#define FIRST_DEPTH 64
#define BATCH 64

int onesided_loop_create(struct onesided *ctx, unsigned int max_depth, unsigned int event_entries,
			 struct onesided_loop **loop)
{
	struct onesided_loop *made;
	int ret;

	*loop = NULL;
	if (!max_depth || max_depth > ONESIDED_LOOP_DEPTH_MAX ||
	    event_entries > ONESIDED_RING_MAX - CONTROL_BUFFERS - max_depth)
		return onesided_refused(EINVAL, NULL,
					"cannot make a loop of depth %u with %u event entries",
					max_depth, event_entries);
	made = calloc(1, sizeof(*made));
	if (!made)
		return onesided_fail_fast(ENOMEM, "out of memory");
	made->creator = getpid();
	made->depth = MIN(max_depth, FIRST_DEPTH);
	made->max_depth = max_depth;
	made->event_entries = event_entries;

	ret = onesided_ring_create(ctx, loop_ring_entries(made, made->depth), event_entries,
				   &made->ring);
	if (!ret)
		ret = onesided_queue_create(made->ring, made->depth, 0, &made->queue);
	if (ret) {
		onesided_ring_destroy(made->ring);
		free(made);
		return ret;
	}
	*loop = made;
	return 0;
}

int onesided_loop_fd(const struct onesided_loop *loop)
{
	return onesided_ring_fd(loop->ring);
}

int onesided_loop_on(struct onesided_loop *loop, enum onesided_kind kind, onesided_callback handler,
		     void *arg)
{
	if (!kind || (unsigned int)kind >= LOOP_KINDS)
		return onesided_fail(EINVAL, "%u is not a kind of entry", (unsigned int)kind);
	if (kind >= ONESIDED_EVENT_PEER_UP && !loop->event_entries)
		return onesided_fail_fast(EINVAL,
					  "the loop gets no events; make it with event entries");
	loop->handlers[kind] = (struct loop_function){ handler, arg };
	return 0;
}

void onesided_loop_handle(const struct onesided_loop *loop, const struct onesided_entry *entry)
{
	if (entry->kind < LOOP_KINDS && loop->handlers[entry->kind].run)
		loop->handlers[entry->kind].run(entry, loop->handlers[entry->kind].arg);
}

/* The entries are copies, since a callback that makes the loop grow moves the ring. */
static int run_batch(struct onesided_loop *loop, int timeout_ms)
{
	const char *const earlier = onesided_last_error();
	struct onesided_entry entries[BATCH];
	const int taken = onesided_wait(loop->ring, entries, 1, BATCH, timeout_ms);

	if (taken == -ETIME) {
		onesided_restore_error(earlier);
		return 0;
	}
	loop->running = true;
	for (int i = 0; i < taken; i++) {
		loop->unreported = entries + i + 1;
		loop->unreported_end = entries + taken;
		if (entries[i].queue_data == CONTROL_QUEUE)
			onesided_control_complete(loop, &entries[i]);
		else
			onesided_loop_complete(loop, &entries[i]);
	}
	loop->unreported = loop->unreported_end = NULL;
	loop->running = false;
	return taken;
}

static int reentered(void)
{
	return onesided_fail_fast(
		EDEADLK, "a callback cannot run or destroy its own loop; return from it first");
}

int onesided_loop_progress(struct onesided_loop *loop, int timeout_ms)
{
	int taken, ret;

	if (loop->running)
		return reentered();
	taken = run_batch(loop, timeout_ms);
	/* Now and not at the next call, as the caller may go on to poll the descriptor. */
	ret = onesided_control_post(loop);
	return ret ? ret : taken;
}

int onesided_loop_destroy(struct onesided_loop *loop)
{
	if (!loop)
		return 0;
	if (loop->running)
		return reentered();

	loop->closed = true;
	onesided_queue_destroy(loop->queue);
	loop->queue = NULL;
	onesided_control_close(loop);
	/* Every operation's entry is in the ring now, but events may keep coming. */
	if (loop->creator == getpid())
		for (int left = (int)loop_ring_entries(loop, loop->depth); left > 0; left -= BATCH)
			if (run_batch(loop, 0) < BATCH)
				break;

	onesided_ring_destroy(loop->ring);
	free(loop->control);
	free(loop->copies);
	free(loop->slots);
	free(loop);
	return 0;
}
