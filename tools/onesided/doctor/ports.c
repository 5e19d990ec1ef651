// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* doctor: the host's RDMA ports, from the kernel's RDMA netlink. */
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../util/output.h"
#include "doctor.h"

#define BUFFER_SIZE 32768

/* InfiniBand's numbers, which no header of the kernel's exports. */
enum {
	STATE_INIT = 2,
	STATE_ACTIVE = 4,
	QP_TYPE_GSI = 1,
	QP_STATE_SEND_ERROR = 5
};

struct list {
	struct port *ports;
	size_t count;
};

static const struct nlattr *find_from(const struct nlattr *each, const char *end, uint16_t type)
{
	for (; mnl_attr_ok(each, (int)(end - (const char *)each)); each = mnl_attr_next(each))
		if (mnl_attr_get_type(each) == type)
			return each;
	return NULL;
}

static const struct nlattr *find(const struct nlmsghdr *message, uint16_t type)
{
	return find_from(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_tail(message), type);
}

static const char *end_of(const struct nlattr *nest)
{
	return (const char *)nest + nest->nla_len;
}

static const struct nlattr *find_in(const struct nlattr *nest, uint16_t type)
{
	return find_from(mnl_attr_get_payload(nest), end_of(nest), type);
}

/* Each dump has its own socket, so that one can run inside another. */
static void dump(int command, const struct nlattr *device, mnl_cb_t take, struct list *list)
{
	_Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct mnl_socket *netlink = mnl_socket_open(NETLINK_RDMA);
	int ret = MNL_CB_ERROR;

	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (device)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, mnl_attr_get_u32(device));
	if (netlink && mnl_socket_sendto(netlink, request, request->nlmsg_len) >= 0)
		ret = MNL_CB_OK;
	while (ret == MNL_CB_OK) {
		const ssize_t length = mnl_socket_recvfrom(netlink, buffer, sizeof(buffer));

		ret = length < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer, length, 0, 0, take, list);
	}
	if (ret == MNL_CB_ERROR)
		die("cannot list the RDMA devices: %m");
	mnl_socket_close(netlink);
}

static int take_port(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *device = find(message, RDMA_NLDEV_ATTR_DEV_NAME);
	const struct nlattr *number = find(message, RDMA_NLDEV_ATTR_PORT_INDEX);
	const struct nlattr *state = find(message, RDMA_NLDEV_ATTR_PORT_STATE);
	const struct nlattr *interface = find(message, RDMA_NLDEV_ATTR_NDEV_NAME);
	struct list *list = data;
	struct port *port;

	if (!device || !number || !state)
		return MNL_CB_OK;
	port = reallocarray(list->ports, list->count + 1, sizeof(*port));
	if (!port)
		return MNL_CB_ERROR;
	list->ports = port;
	port += list->count++;

	port->cannot_connect = false;
	snprintf(port->name, sizeof(port->name), "%s/%u", mnl_attr_get_str(device),
		 mnl_attr_get_u32(number));
	snprintf(port->interface, sizeof(port->interface), "%s",
		 interface ? mnl_attr_get_str(interface) : "");
	port->infiniband = find(message, RDMA_NLDEV_ATTR_LID) != NULL;
	port->active = mnl_attr_get_u8(state) == STATE_ACTIVE;
	port->awaits_manager = port->infiniband && mnl_attr_get_u8(state) == STATE_INIT;
	return MNL_CB_OK;
}

/* For a device of one port, which is the last in the list. */
static int take_queue_pairs(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *table = find(message, RDMA_NLDEV_ATTR_RES_QP);
	struct list *list = data;

	for (const struct nlattr *each = table ? find_in(table, RDMA_NLDEV_ATTR_RES_QP_ENTRY) :
						 NULL;
	     each;
	     each = find_from(mnl_attr_next(each), end_of(table), RDMA_NLDEV_ATTR_RES_QP_ENTRY)) {
		const struct nlattr *type = find_in(each, RDMA_NLDEV_ATTR_RES_TYPE);
		const struct nlattr *state = find_in(each, RDMA_NLDEV_ATTR_RES_STATE);

		if (type && state && mnl_attr_get_u8(type) == QP_TYPE_GSI &&
		    mnl_attr_get_u8(state) >= QP_STATE_SEND_ERROR)
			list->ports[list->count - 1].cannot_connect = true;
	}
	return MNL_CB_OK;
}

/* rxe has no parent device, but a file that names its interface. */
static bool is_rxe(const struct port *port)
{
	char path[PORT_NAME_SIZE + sizeof("/sys/class/infiniband//parent")];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%.*s/parent",
		 (int)strcspn(port->name, "/"), port->name);
	return !access(path, F_OK);
}

static int take_device(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *device = find(message, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct list *list = data;
	const size_t before = list->count;

	if (device)
		dump(RDMA_NLDEV_CMD_PORT_GET, device, take_port, list);
	if (list->count > before && is_rxe(&list->ports[before]))
		dump(RDMA_NLDEV_CMD_RES_QP_GET, device, take_queue_pairs, list);
	return MNL_CB_OK;
}

bool advise_new_device(const struct port *port)
{
	const int length = (int)strcspn(port->name, "/");

	if (!is_rxe(port))
		return false;
	report(FIX, "sudo rdma link delete %.*s", length, port->name);
	report(FIX, "sudo rdma link add %.*s type rxe netdev %s", length, port->name,
	       port->interface);
	return true;
}

size_t list_ports(struct port **ports)
{
	struct list list = { 0 };

	dump(RDMA_NLDEV_CMD_GET, NULL, take_device, &list);
	*ports = list.ports;
	return list.count;
}
