// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "wiring.h"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/check.h"

#define RDMA_COMMAND(name) RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_##name)
/* As link_take() has them. */
#define NETEM_HANDLE TC_H_MAKE(1 << 16, 0)
#define NETEM_LIMIT 1000

struct message {
	struct nlmsghdr header;
	uint8_t body[2 * PAGE];
};

static struct message request(int type, int flags)
{
	return (struct message){ .header = { .nlmsg_len = NLMSG_HDRLEN,
					     .nlmsg_type = type,
					     .nlmsg_flags = NLM_F_REQUEST | flags } };
}

static void *append(struct message *message, const void *bytes, size_t length)
{
	void *at = (uint8_t *)message + message->header.nlmsg_len;

	message->header.nlmsg_len += NLMSG_ALIGN(length);
	return memcpy(at, bytes, length);
}

static struct nlattr *add(struct message *message, int type, const void *bytes, size_t length)
{
	const struct nlattr header = { .nla_len = NLA_HDRLEN + length, .nla_type = type };
	struct nlattr *attribute = append(message, &header, sizeof(header));

	append(message, bytes, length);
	return attribute;
}

static void add_text(struct message *message, int type, const char *text)
{
	add(message, type, text, strlen(text) + 1);
}

/* The kernel's first answer takes the place of the request. */
static void exchange(int protocol, struct message *message)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);

	CHECK(fd >= 0);
	CHECK(send(fd, message, message->header.nlmsg_len, 0) > 0);
	CHECK(recv(fd, message, sizeof(*message), 0) >= NLMSG_HDRLEN);
	close(fd);
	if (message->header.nlmsg_type == NLMSG_ERROR)
		CHECK_EQ(0, ((const struct nlmsgerr *)message->body)->error);
}

static uint32_t chance(unsigned int percent)
{
	return (uint64_t)UINT32_MAX * percent / 100;
}

void wiring_impair(struct impairment impairment)
{
	const struct tcmsg qdisc = {
		.tcm_ifindex = (int)if_nametoindex(rig_variable("GUEST_NETDEV")),
		.tcm_handle = NETEM_HANDLE,
		.tcm_parent = TC_H_ROOT,
	};
	const struct tc_netem_qopt netem = {
		.limit = NETEM_LIMIT,
		.loss = chance(impairment.loss_percent),
		.gap = impairment.reorder_percent != 0,
	};
	const struct tc_netem_reorder reorder = { .probability =
							  chance(impairment.reorder_percent) };
	const int64_t delay_ns = impairment.delay_ms * INT64_C(1000000);
	struct message message = request(RTM_NEWQDISC, NLM_F_ACK);
	struct nlattr *options;

	append(&message, &qdisc, sizeof(qdisc));
	add_text(&message, TCA_KIND, "netem");
	options = add(&message, TCA_OPTIONS, &netem, sizeof(netem));
	add(&message, TCA_NETEM_REORDER, &reorder, sizeof(reorder));
	add(&message, TCA_NETEM_LATENCY64, &delay_ns, sizeof(delay_ns));
	options->nla_len = (uint8_t *)&message + message.header.nlmsg_len - (uint8_t *)options;
	exchange(NETLINK_ROUTE, &message);
}

/* A guest has one device at most, and its index changes each time it is added. */
static bool find_device(uint32_t *index)
{
	struct message message = request(RDMA_COMMAND(GET), NLM_F_DUMP);
	const struct nlattr *first = (const void *)message.body;

	exchange(NETLINK_RDMA, &message);
	if (message.header.nlmsg_type == NLMSG_DONE)
		return false;
	CHECK_EQ(RDMA_NLDEV_ATTR_DEV_INDEX, first->nla_type);
	memcpy(index, first + 1, sizeof(*index));
	return true;
}

void wiring_remove_device(void)
{
	struct message message = request(RDMA_COMMAND(DELLINK), NLM_F_ACK);
	uint32_t index;

	CHECK(find_device(&index));
	add(&message, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index));
	exchange(NETLINK_RDMA, &message);
}

void wiring_add_device(void)
{
	struct message message = request(RDMA_COMMAND(NEWLINK), NLM_F_ACK);
	const char *driver = rig_variable("GUEST_RDMA");
	uint32_t index;
	char name[16];

	if (find_device(&index))
		return;
	snprintf(name, sizeof(name), "%s0", driver);
	add_text(&message, RDMA_NLDEV_ATTR_DEV_NAME, name);
	add_text(&message, RDMA_NLDEV_ATTR_LINK_TYPE, driver);
	add_text(&message, RDMA_NLDEV_ATTR_NDEV_NAME, rig_variable("GUEST_NETDEV"));
	exchange(NETLINK_RDMA, &message);
}
