// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The choice of a link for each dial. */
#include "link/kinds.h"
#include "link/port.h"

struct os_link *os_link_create(struct net *net,
			       const struct onesided_address *remote,
			       enum onesided_link wanted, unsigned int deadline_ms,
			       const struct os_link_events *events, void *owner)
{
	bool near = wanted != ONESIDED_LINK_VERBS && os_port_is_near(net, remote);
	struct os_link *link = near ? os_local_create(net) : os_verbs_create(net);

	if (!link)
		return NULL;
	link->remote = *remote;
	link->deadline_ms = deadline_ms;
	link->events = events;
	link->owner = owner;
	return link;
}

int __init os_links_init(void)
{
	int err = os_local_init();

	if (err)
		return err;
	err = os_verbs_init();
	if (err)
		os_local_exit();
	return err;
}

void os_links_exit(void)
{
	os_verbs_exit();
	os_local_exit();
}
