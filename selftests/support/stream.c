// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "stream.h"

#include <time.h>

/* Bit n of the result is set if the operation tagged n is now in flight. */
static unsigned int top_up(struct stream *stream, unsigned int busy)
{
	for (int slot = 0; slot < STREAM_DEPTH; slot++) {
		int result;

		if (stream->stopping || stream->status || stream->refusal)
			break;
		if (busy & 1U << slot)
			continue;
		result = try_post(stream->queue, tagged(stream->op, slot));
		if (result < 0)
			stream->refusal = result;
		else
			busy |= 1U << slot;
	}
	return busy;
}

static void *flow(void *argument)
{
	struct stream *stream = argument;
	struct onesided_entry entry;
	unsigned int busy = 0;

	while ((busy = top_up(stream, busy))) {
		entry = next_entry(stream->ring);
		CHECK(entry.user_data < STREAM_DEPTH);
		CHECK(busy & 1U << entry.user_data);
		busy &= ~(1U << entry.user_data);
		CHECK_EQ(entry.status ? 0 : stream->op.length, entry.length);
		if (!entry.status)
			stream->succeeded++;
		else if (stream->status)
			CHECK_EQ(stream->status, entry.status);
		else
			stream->status = entry.status;
	}
	CHECK_EQ(0, onesided_dequeue(stream->ring, &entry, 1));
	return NULL;
}

void stream_start(struct stream *stream, struct node *node, struct onesided_op op)
{
	*stream = (struct stream){ .op = op };
	MUST(onesided_ring_create(node->ctx, STREAM_DEPTH, 0, &stream->ring));
	MUST(onesided_queue_create(stream->ring, STREAM_DEPTH, 0, &stream->queue));
	CHECK(!pthread_create(&stream->thread, NULL, flow, stream));
	EVENTUALLY(stream->succeeded >= 2);
}

int stream_join(struct stream *stream)
{
	struct timespec limit = { .tv_sec = time(NULL) + patience_ms() / 1000 };

	if (pthread_timedjoin_np(stream->thread, NULL, &limit))
		FAIL("the stream did not end");
	onesided_queue_destroy(stream->queue);
	MUST(onesided_ring_destroy(stream->ring));
	return stream->status ?: stream->refusal;
}

int stream_stop(struct stream *stream)
{
	stream->stopping = true;
	return stream_join(stream);
}
