// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The choice of a link for each dial. */
#include <linux/workqueue.h>

#include "link/kinds.h"
#include "link/port.h"

struct workqueue_struct *os_link_wq;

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

int os_links_init(void)
{
	int err;

	os_link_wq = alloc_workqueue("onesided-link", WQ_UNBOUND, 0);
	if (!os_link_wq)
		return -ENOMEM;
	err = os_verbs_init();
	if (err)
		destroy_workqueue(os_link_wq);
	return err;
}

void os_links_exit(void)
{
	destroy_workqueue(os_link_wq);
	os_verbs_exit();
}
