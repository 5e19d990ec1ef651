// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A channel's callback: one wait on a loop, for as long as it is not paused. */
#include <stdlib.h>

#include "channel.h"

/* If the channel is destroyed while the wait is pending, the wait's callback frees this. */
struct channel_handler {
	struct onesided_channel *channel;
	struct onesided_loop *loop;
	onesided_channel_callback callback;
	void *arg;
	uint64_t generation;
	bool waiting;
};

static void wait_ended(const struct onesided_entry *entry, void *arg)
{
	struct channel_handler *handler = arg;
	const uint64_t generation = handler->generation;

	if (!handler->channel) {
		free(handler);
		return;
	}
	handler->waiting = false;
	if (!entry->status)
		handler->generation++;
	handler->callback(handler->channel, generation, channel_status(entry->status),
			  handler->arg);
}

int onesided_channel_resume(struct onesided_channel *channel)
{
	struct channel_handler *handler = channel->handler;
	struct onesided_op wait = { .opcode = ONESIDED_OP_WAIT, .user_data = (uintptr_t)handler };
	int ret;

	if (!handler || handler->waiting)
		return 0;
	wait.peer = channel->peer->handle;
	wait.gate = cell_ref(channel->cell, done_of(channel, handler->generation));
	wait.gate_value = round_of(channel, handler->generation);
	ret = onesided_loop_submit(handler->loop, &wait, 1, wait_ended, handler);
	if (ret < 0)
		return ret;
	handler->waiting = true;
	return 0;
}

int onesided_channel_ready(struct onesided_channel *channel)
{
	const int ret = onesided_channel_mark(channel);

	return ret ? ret : onesided_channel_resume(channel);
}

int onesided_channel_on(struct onesided_channel *channel, struct onesided_loop *loop,
			onesided_channel_callback callback, void *arg)
{
	int ret;

	if (!loop || !callback)
		return onesided_fail_fast(EINVAL,
					  "a channel's callback needs a loop and a function");
	if (channel->handler)
		return onesided_fail_fast(EBUSY, "the channel has a callback already");
	channel->handler = malloc(sizeof(*channel->handler));
	if (!channel->handler)
		return onesided_fail_fast(ENOMEM, "out of memory");
	*channel->handler = (struct channel_handler){
		.channel = channel,
		.loop = loop,
		.callback = callback,
		.arg = arg,
		.generation = 1,
	};
	ret = onesided_channel_resume(channel);
	if (ret)
		onesided_channel_drop_handler(channel);
	return ret;
}

void onesided_channel_drop_handler(struct onesided_channel *channel)
{
	struct channel_handler *handler = channel->handler;
	const char *earlier = onesided_last_error();

	channel->handler = NULL;
	if (!handler || !handler->waiting) {
		free(handler);
		return;
	}
	handler->channel = NULL;
	/* Whether or not the cancel is in time, wait_ended() will run. */
	if (onesided_loop_cancel(handler->loop, (uintptr_t)handler))
		onesided_restore_error(earlier);
}
