// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks the module itself: starting `onesided show` takes a guest too long. */
#include "frames.h"

#include <linux/genetlink.h>
#include <linux/onesided_netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct line {
	int fd;
	ssize_t left;
	const struct nlmsghdr *next;
	_Alignas(struct nlmsghdr) char buffer[32 * KIB];
};

/* Only the request for the family carries its name. */
static void ask(struct line *line, uint16_t family, uint8_t command, uint16_t flags)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr payload;
		struct nlattr attribute;
		char name[NLA_ALIGN(sizeof(ONESIDED_GENL_NAME))];
	} request = {
		.header = { NLMSG_LENGTH(GENL_HDRLEN), family, NLM_F_REQUEST | flags },
		.payload = { command, ONESIDED_GENL_VERSION },
		.attribute = { NLA_HDRLEN + sizeof(ONESIDED_GENL_NAME), CTRL_ATTR_FAMILY_NAME },
		.name = ONESIDED_GENL_NAME,
	};

	if (family == GENL_ID_CTRL)
		request.header.nlmsg_len = sizeof(request);
	CHECK_EQ(request.header.nlmsg_len, send(line->fd, &request, request.header.nlmsg_len, 0));
	line->left = 0;
}

static const struct nlmsghdr *next_message(struct line *line)
{
	const struct nlmsghdr *message;

	if (line->left <= 0) {
		line->left = recv(line->fd, line->buffer, sizeof(line->buffer), 0);
		line->next = (const void *)line->buffer;
	}
	message = line->next;
	CHECK(NLMSG_OK(message, line->left));
	if (message->nlmsg_type < NLMSG_MIN_TYPE)
		FAIL("the module does not list the peer");
	line->next = NLMSG_NEXT(message, line->left);
	return message;
}

/* An integer attribute of any width, or -1 if it is absent. */
static int64_t number(const struct nlmsghdr *message, int type)
{
	const char *at = (const char *)message + NLMSG_LENGTH(GENL_HDRLEN);

	while (at < (const char *)message + message->nlmsg_len) {
		const struct nlattr *attribute = (const void *)at;
		int64_t value = 0;

		if (attribute->nla_type == type) {
			CHECK(attribute->nla_len <= NLA_HDRLEN + sizeof(value));
			memcpy(&value, at + NLA_HDRLEN, attribute->nla_len - NLA_HDRLEN);
			return value;
		}
		at += NLA_ALIGN(attribute->nla_len);
	}
	return -1;
}

struct frame_counts frames_now(const struct node *node)
{
	struct line line = { .fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC) };
	int64_t context = node_fdinfo(node, "context:");
	const struct nlmsghdr *message;

	CHECK(line.fd >= 0);
	ask(&line, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	ask(&line, number(next_message(&line), CTRL_ATTR_FAMILY_ID), ONESIDED_CMD_DUMP, NLM_F_DUMP);
	do
		message = next_message(&line);
	while (number(message, ONESIDED_A_FRAMES_OUT) < 0 ||
	       number(message, ONESIDED_A_CONTEXT) != context ||
	       number(message, ONESIDED_A_HANDLE) != node->peer);
	close(line.fd);
	return (struct frame_counts){ number(message, ONESIDED_A_FRAMES_OUT),
				      number(message, ONESIDED_A_FRAMES_IN) };
}

struct frame_counts frames_since(const struct node *node, struct frame_counts start)
{
	struct frame_counts now = frames_now(node);

	return (struct frame_counts){ now.out - start.out, now.in - start.in };
}
