/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Two nodes with a set of channels each, and a count of the thread's system calls. */
#ifndef SUPPORT_CHANNELS_H
#define SUPPORT_CHANNELS_H

#include <stdarg.h>
#include <sys/syscall.h>

#include "harness.h"

#define PUT 0
#define GET ONESIDED_CHANNEL_GET
#define await(channel, generation) MUST(onesided_channel_wait(channel, generation, patience_ms()))

struct end {
	struct node node;
	struct onesided_channel_set *set;
};

/* The sender and the receiver, and the two ends of the latest channel between them. */
static struct end from, to;
static struct onesided_channel *tx, *rx;
static struct onesided_channel_handle handle;

static __thread unsigned int system_calls;

/* It takes the place of the C library's, for libonesided too. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *command;

	va_start(args, request);
	command = va_arg(args, void *);
	va_end(args);
	system_calls++;
	return (int)syscall(SYS_ioctl, fd, request, command);
}

static inline void open_end(struct end *end)
{
	node_open(&end->node);
	MUST(onesided_channel_set_create(end->node.ctx, &end->set));
}

static inline void close_end(struct end *end)
{
	onesided_channel_set_destroy(end->set);
	end->set = NULL;
	node_close(&end->node);
}

static inline void open_both(void)
{
	open_end(&from);
	open_end(&to);
	node_join(&from.node, &to.node);
}

FIXTURE(ends){};

FIXTURE_SETUP(ends)
{
	open_both();
}

FIXTURE_TEARDOWN(ends)
{
	close_end(&from);
	close_end(&to);
}

static inline struct onesided_channel_buffer slots(uint64_t offset, uint64_t length, uint32_t depth)
{
	return (struct onesided_channel_buffer){ .depth = depth,
						 .offset = offset,
						 .length = length };
}

static inline int create(struct end *end, struct onesided_channel_buffer buffer, unsigned int flags)
{
	buffer.region = end->node.region;
	return onesided_channel_create(end->set, end->node.peer, &buffer, flags, &handle, &rx);
}

static inline int attach(struct end *end, struct onesided_channel_buffer buffer)
{
	buffer.region = end->node.region;
	return onesided_channel_attach(end->set, end->node.peer, &buffer, &handle, &tx);
}

static inline void join(struct onesided_channel_buffer buffer, unsigned int flags)
{
	MUST(create(&to, buffer, flags));
	MUST(attach(&from, buffer));
}

static inline void pause_briefly(void)
{
	usleep(QUIET_MS * 1000);
}

#endif
