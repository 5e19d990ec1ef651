// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Requests to the module's generic netlink family. */
#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>

#include "netlink.h"
#include "output.h"

#define REQUEST_SIZE 64
/* The most that the kernel puts in one part of a dump. */
#define ANSWER_SIZE 32768
/* From receive(), beside 0 and a negative errno. */
#define MORE 1

static int receive(struct netlink *netlink, record_visitor *visit, void *state)
{
	_Alignas(struct nlmsghdr) char buffer[ANSWER_SIZE];
	const struct nlmsghdr *header = (const void *)buffer;
	int left = mnl_socket_recvfrom(netlink->socket, buffer, sizeof(buffer));

	if (left < 0)
		return errno == EINTR ? MORE : -errno;
	for (; mnl_nlmsg_ok(header, left); header = mnl_nlmsg_next(header, &left)) {
		const struct genlmsghdr *payload = mnl_nlmsg_get_payload(header);
		const size_t length = mnl_nlmsg_get_payload_len(header);
		struct record record;

		if (length < GENL_HDRLEN)
			return -EPROTO;
		/* Both begin with a status. libmnl's own loop ignores that of a dump. */
		if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR)
			return *(const int *)payload;
		record = (struct record){ payload->cmd, payload + 1, length - GENL_HDRLEN };
		if (visit)
			visit(&record, state);
	}
	return MORE;
}

static int ask(struct netlink *netlink, uint8_t command, uint16_t flags, record_visitor *visit,
	       void *state)
{
	_Alignas(struct nlmsghdr) char buffer[REQUEST_SIZE] = { 0 };
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *payload = mnl_nlmsg_put_extra_header(header, sizeof(*payload));
	int result;

	header->nlmsg_type = netlink->family;
	header->nlmsg_flags = NLM_F_REQUEST | flags;
	payload->cmd = command;
	payload->version = ONESIDED_GENL_VERSION;
	if (netlink->family == GENL_ID_CTRL)
		mnl_attr_put_strz(header, CTRL_ATTR_FAMILY_NAME, ONESIDED_GENL_NAME);
	if (mnl_socket_sendto(netlink->socket, header, header->nlmsg_len) < 0)
		return -errno;
	do
		result = receive(netlink, visit, state);
	while (result == MORE);
	return result;
}

static void learn_family(const struct record *record, void *state)
{
	struct netlink *netlink = state;

	netlink->family = record_number(record, CTRL_ATTR_FAMILY_ID);
}

static void check(int result, const char *action)
{
	if (result == -ENOENT)
		die("the module is not loaded; run 'sudo modprobe onesided'");
	if (result == -EUSERS)
		die("cannot %s: this user has too many monitors running", action);
	if (result < 0)
		die("cannot %s: %s", action, strerror(-result));
}

void netlink_open(struct netlink *netlink)
{
	netlink->family = GENL_ID_CTRL;
	netlink->socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!netlink->socket || mnl_socket_bind(netlink->socket, 0, MNL_SOCKET_AUTOPID))
		die("cannot open a generic netlink socket: %m");
	check(ask(netlink, CTRL_CMD_GETFAMILY, NLM_F_ACK, learn_family, netlink),
	      "find the module");
}

void netlink_close(struct netlink *netlink)
{
	mnl_socket_close(netlink->socket);
}

void netlink_dump(struct netlink *netlink, record_visitor *visit, void *state)
{
	check(ask(netlink, ONESIDED_CMD_DUMP, NLM_F_DUMP, visit, state), "list the contexts");
}

void netlink_subscribe(struct netlink *netlink)
{
	check(ask(netlink, ONESIDED_CMD_MONITOR, NLM_F_ACK, NULL, NULL), "listen for events");
}

bool netlink_events(struct netlink *netlink, record_visitor *visit, void *state)
{
	const int result = receive(netlink, visit, state);

	if (result == -ENOBUFS)
		return false;
	check(result, "read events");
	return true;
}
