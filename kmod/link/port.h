/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How a dial finds a port of its own network namespace. */
#ifndef OS_LINK_PORT_H
#define OS_LINK_PORT_H

#include "link/link.h"

/* Whether @address is the namespace's own, and no port there insists on verbs. */
bool os_port_is_near(struct net *net, const struct onesided_address *address);
/* Offers @link to the port at its local address. Returns whether a port took it over. */
bool os_port_request(struct net *net, struct os_link *link, const void *greeting, size_t length);

#endif
