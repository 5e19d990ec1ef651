/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NETLINK_H
#define NETLINK_H

#include <libmnl/libmnl.h>

#include "record.h"

/* Each of these dies on failure. */
struct netlink {
	struct mnl_socket *socket;
	uint16_t family;
};

/* The record lasts until this returns. */
typedef void record_visitor(const struct record *record, void *state);

void netlink_open(struct netlink *netlink);
void netlink_close(struct netlink *netlink);
void netlink_dump(struct netlink *netlink, record_visitor *visit, void *state);
/* No event that happens after this returns is missed in silence. */
void netlink_subscribe(struct netlink *netlink);
/* Waits for events and visits them, or gives false to say that some were lost. */
bool netlink_events(struct netlink *netlink, record_visitor *visit, void *state);

#endif /* NETLINK_H */
