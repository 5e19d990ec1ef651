/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Every ioctl, and a valid command for each, which a test can then spoil. */
#ifndef SUPPORT_COMMANDS_H
#define SUPPORT_COMMANDS_H

#include <sys/eventfd.h>
#include <sys/socket.h>

#include "harness.h"

#define IOC(name) ONESIDED_IOC_##name

union command {
	uint32_t size;
	struct onesided_cmd_close close;
	struct onesided_cmd_option option;
	struct onesided_cmd_endpoint endpoint;
	struct onesided_cmd_handle handle;
	struct onesided_cmd_register region;
	struct onesided_cmd_key_create key;
	struct onesided_cmd_key_publish publish;
	struct onesided_cmd_key_revoke revoke;
	struct onesided_cmd_ring ring;
	struct onesided_cmd_wait wait;
	struct onesided_cmd_arm arm;
	struct onesided_cmd_help help;
	struct onesided_cmd_hold hold;
	struct onesided_cmd_queue queue;
	struct onesided_cmd_submit submit;
	struct onesided_cmd_cancel cancel;
	/* The operation that a submission points to. */
	struct {
		uint8_t room[128];
		struct onesided_op op;
		uint64_t op_tail;
	};
};

#define MEMBER_SIZE(member) sizeof(((union command *)0)->member)

static const struct request {
	unsigned long number;
	size_t size;
	/* These two are fixed for ever. */
	unsigned long first_number;
	size_t first_size;
} requests[] = {
#define REQUEST(name, member, number, size) { IOC(name), MEMBER_SIZE(member), number, size }
	REQUEST(CLOSE, close, 0x1ba0, 8),	  REQUEST(OPTION, option, 0x1ba1, 24),
	REQUEST(LISTEN, endpoint, 0x1ba2, 80),	  REQUEST(UNLISTEN, handle, 0x1ba3, 8),
	REQUEST(CONNECT, endpoint, 0x1ba4, 80),	  REQUEST(DISCONNECT, handle, 0x1ba5, 8),
	REQUEST(REGISTER, region, 0x1ba6, 64),	  REQUEST(DEREGISTER, handle, 0x1ba7, 8),
	REQUEST(KEY_CREATE, key, 0x1ba8, 72),	  REQUEST(KEY_PUBLISH, publish, 0x1ba9, 24),
	REQUEST(KEY_REVOKE, revoke, 0x1baa, 16),  REQUEST(RING_CREATE, ring, 0x1bab, 24),
	REQUEST(QUEUE_CREATE, queue, 0x1bac, 64), REQUEST(RING_WAIT, wait, 0x1bc0, 16),
	REQUEST(RING_ARM, arm, 0x1bc1, 8),	  REQUEST(RING_RESIZE, ring, 0x1bc2, 24),
	REQUEST(SUBMIT, submit, 0x1bd0, 32),	  REQUEST(CANCEL, cancel, 0x1bd1, 16),
	REQUEST(QUEUE_RESIZE, queue, 0x1bd2, 64), REQUEST(QUEUE_CLOSE, close, 0x1bd3, 8),
	REQUEST(RING_HELP, help, 0x1bc3, 8),	  REQUEST(HOLD, hold, 0x1bad, 16),
};

#define REQUESTS_END (requests + ARRAY_SIZE(requests))

static const char long_text[ONESIDED_SECRET_MAX + 1];
static struct node node;
static union command cmd;

static void aim_endpoint(void)
{
	MUST(onesided_address_parse(guest_host(0, AF_INET), &cmd.endpoint.address));
	cmd.endpoint.secret = (uintptr_t)long_text;
	cmd.endpoint.secret_length = ONESIDED_SECRET_MIN;
}

static uint32_t dial_self(void)
{
	node_listen(&node);
	node_dial(&node, node.address);
	return node.peer;
}

static void fill_command(unsigned long request)
{
	switch (request) {
	case IOC(OPTION):
		cmd.option.flags = ONESIDED_OPTION_SET;
		cmd.option.value = 1000;
		break;
	case IOC(LISTEN):
		aim_endpoint();
		cmd.endpoint.address.port = 0;
		break;
	case IOC(CONNECT):
		aim_endpoint();
		break;
	case IOC(UNLISTEN):
		node_listen(&node);
		cmd.handle.handle = node.listener;
		break;
	case IOC(HOLD):
		MUST(onesided_listen_home(node.ctx, "127.0.0.1:0", SECRET, NULL, &cmd.hold.home));
		break;
	case IOC(DISCONNECT):
		cmd.handle.handle = dial_self();
		break;
	case IOC(REGISTER):
		cmd.region.address = (uintptr_t)node.memory;
		cmd.region.length = PAGE;
		break;
	case IOC(DEREGISTER):
		cmd.handle.handle = node.region;
		break;
	case IOC(KEY_CREATE):
		cmd.key.region = node.region;
		cmd.key.rights = READ_WRITE;
		cmd.key.offset = 8;
		cmd.key.length = PAGE - 8;
		break;
	case IOC(KEY_PUBLISH):
		cmd.publish.name = (uintptr_t)long_text;
		cmd.publish.name_length = ONESIDED_NAME_MAX;
		cmd.publish.key = node_key(&node, 0, 1, READ_WRITE);
		break;
	case IOC(KEY_REVOKE):
		cmd.revoke.key = node.key;
		break;
	case IOC(RING_CREATE):
	case IOC(RING_RESIZE):
		cmd.ring.entries = 8;
		break;
	case IOC(QUEUE_CREATE):
		MUST(onesided_queue_resize(node.queue, 1));
		cmd.queue.ring_fd = onesided_ring_fd(node.ring);
		cmd.queue.depth = 1;
		break;
	case IOC(QUEUE_RESIZE):
		cmd.queue.depth = 2;
		break;
	case IOC(RING_ARM):
		cmd.arm.eventfd = eventfd(0, 0);
		break;
	case IOC(SUBMIT):
		dial_self();
		cmd.op = put_op(&node, 8, 0, PAGE - 8);
		cmd.submit.op_size = sizeof(cmd.op);
		cmd.submit.ops = (uintptr_t)&cmd.op;
		cmd.submit.count = 1;
		break;
	case IOC(CANCEL):
		post(&node, flagged(flush_op(dial_self()), ONESIDED_F_DEFER));
		break;
	}
}

static int descriptor_for(unsigned long request)
{
	if (request >= IOC(SUBMIT))
		return onesided_queue_fd(node.queue);
	if (request >= IOC(RING_WAIT))
		return onesided_ring_fd(node.ring);
	return onesided_fd(node.ctx);
}

/* Makes a fresh node, and a command that is valid on it. */
static void prepare(unsigned long request)
{
	node_close(&node);
	node_open(&node, .size = PAGE, .depth = 4, .no_events = true);
	memset(&cmd, 0, sizeof(cmd));
	for (const struct request *r = requests; r < REQUESTS_END; r++)
		if (r->number == request)
			cmd.size = r->size;
	fill_command(request);
}

static bool gives(unsigned long request, int error, const char *why)
{
	int result = try_ioctl(descriptor_for(request), request, &cmd);
	int expected = error ? -error : request == IOC(SUBMIT);

	if (result != expected)
		fprintf(stderr, "# ioctl %#lx, %s: gave %d, not %d\n", request, why, result,
			expected);
	return result == expected;
}

#endif
