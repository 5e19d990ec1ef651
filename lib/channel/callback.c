// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A channel's callback: one wait on a loop, for as long as it is not paused. */
#include <stdlib.h>

#include "channel.h"

/* It outlives its channel if the loop still has its wait. */
struct channel_watch {
	struct onesided_channel *channel;
	struct onesided_loop *loop;
	onesided_channel_callback callback;
	void *arg;
	uint64_t generation;
	bool waiting;
};

static void wait_ended(const struct onesided_entry *entry, void *arg)
{
	struct channel_watch *watch = arg;
	const uint64_t generation = watch->generation;

	if (!watch->channel) {
		free(watch);
		return;
	}
	watch->waiting = false;
	if (!entry->status)
		watch->generation++;
	watch->callback(watch->channel, generation, channel_status(entry->status), watch->arg);
}

int onesided_channel_resume(struct onesided_channel *channel)
{
	struct channel_watch *watch = channel->watch;
	struct onesided_op wait = { .opcode = ONESIDED_OP_WAIT, .user_data = (uintptr_t)watch };
	int ret;

	if (!watch || watch->waiting)
		return 0;
	wait.peer = channel->peer->handle;
	wait.gate = cell_ref(channel->cell, done_of(channel, watch->generation));
	wait.gate_value = round_of(channel, watch->generation);
	ret = onesided_loop_submit(watch->loop, &wait, 1, wait_ended, watch);
	if (ret < 0)
		return ret;
	watch->waiting = true;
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
	if (channel->watch)
		return onesided_fail_fast(EBUSY, "the channel has a callback already");
	channel->watch = malloc(sizeof(*channel->watch));
	if (!channel->watch)
		return onesided_fail_fast(ENOMEM, "out of memory");
	*channel->watch = (struct channel_watch){
		.channel = channel,
		.loop = loop,
		.callback = callback,
		.arg = arg,
		.generation = 1,
	};
	ret = onesided_channel_resume(channel);
	if (ret)
		onesided_channel_unwatch(channel);
	return ret;
}

void onesided_channel_unwatch(struct onesided_channel *channel)
{
	struct channel_watch *watch = channel->watch;
	const char *earlier = onesided_last_error();

	channel->watch = NULL;
	if (!watch || !watch->waiting) {
		free(watch);
		return;
	}
	watch->channel = NULL;
	/* If it is too late for that, the entry is on its way. */
	if (onesided_loop_cancel(watch->loop, (uintptr_t)watch))
		onesided_restore_error(earlier);
}
