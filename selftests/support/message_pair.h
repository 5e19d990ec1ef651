/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Two connected nodes with room for long messages. A connection is slow to make on the debug
 * kernel, so a test goes through several cases, each of which leaves nothing posted or stored.
 */
#ifndef SUPPORT_MESSAGE_PAIR_H
#define SUPPORT_MESSAGE_PAIR_H

#include "harness.h"
#include "message.h"
#include "sync.h"

#define ROOM (MIB + 4 * PAGE)

static struct node here, there;

FIXTURE(pair){};

FIXTURE_SETUP(pair)
{
	node_open(&here, .size = ROOM, .depth = ONESIDED_BUFFERS_MAX);
	node_open(&there, .size = ROOM, .depth = ONESIDED_BUFFERS_MAX);
	node_join(&here, &there);
}

FIXTURE_TEARDOWN(pair)
{
	node_close(&here);
	node_close(&there);
}

static inline struct onesided_op empty_send(uint64_t tag, uint64_t data)
{
	return carrying(send_op(&here, tag, NULL, 0), data);
}

static inline struct onesided_op empty_recv(uint64_t tag)
{
	return recv_op(&there, tag, NULL, 0);
}

static inline void nothing_is_stored(void)
{
	catch_up(&here, &there);
	run(&there, ignoring(from_any(probe_op(&there, 0)), UINT64_MAX), -ENOMSG);
}

#endif
