/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each kind of link gives to link.c and port.c, which choose between them. */
#ifndef OS_LINK_KINDS_H
#define OS_LINK_KINDS_H

#include "link/link.h"

/* Both return a link whose owner has yet to be filled in, or NULL. */
struct os_link *os_verbs_create(struct net *net);
struct os_link *os_local_create(struct net *net);

struct os_verbs_port;

/*
 * If @address has no RDMA device, this fails only with @needs_device. Otherwise the
 * port is reserved, and hears dials once a device appears. So rdma_cm alone allocates
 * port numbers, for both kinds of link.
 */
struct os_verbs_port *os_verbs_listen(struct net *net,
				      struct onesided_address *address,
				      bool needs_device,
				      const struct os_port_events *events,
				      void *owner);
void os_verbs_unlisten(struct os_verbs_port *port);

int os_verbs_init(void);
void os_verbs_exit(void);
int os_local_init(void);
void os_local_exit(void);

#endif
