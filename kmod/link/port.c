// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Listening ports. Verbs dials reach one through rdma_cm, and same-host dials through a table. */
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/addrconf.h>
#include <net/route.h>

#include "link/kinds.h"
#include "link/port.h"

struct os_port {
	struct hlist_node node;
	struct net *net;
	struct onesided_address address;
	bool only_verbs;
	const struct os_port_events *events;
	void *owner;
	atomic_t requests;	/* same-host request() calls under way; rises under ports_lock */
	struct os_verbs_port *verbs;
};

static DEFINE_MUTEX(ports_lock);
static DEFINE_HASHTABLE(ports, 8);

static bool has_ipv6(struct net *net, const struct in6_addr *ip, u32 scope_id)
{
	struct net_device *device;
	bool found;

	rcu_read_lock();
	device = dev_get_by_index_rcu(net, scope_id);
	found = (device || !scope_id) && ipv6_chk_addr(net, ip, device, false);
	rcu_read_unlock();
	return found;
}

static bool is_own(struct net *net, const struct onesided_address *address)
{
	struct in6_addr ip;

	if (os_address_is_wildcard(address))
		return true;
	memcpy(&ip, address->ip, sizeof(ip));
	if (address->family == AF_INET)
		return inet_addr_type(net, ip.s6_addr32[0]) == RTN_LOCAL;
	return IS_ENABLED(CONFIG_IPV6) && has_ipv6(net, &ip, address->scope_id);
}

static bool covers(const struct onesided_address *bound, const struct onesided_address *address)
{
	if (bound->port != address->port)
		return false;
	if (os_address_is_wildcard(bound))
		return bound->family == AF_INET6 || address->family == AF_INET;
	return bound->family == address->family &&
	       !memcmp(bound->ip, address->ip, sizeof(bound->ip)) &&
	       (!bound->scope_id || bound->scope_id == address->scope_id);
}

static struct os_port *find(const struct net *net, const struct onesided_address *address)
{
	struct os_port *port;

	lockdep_assert_held(&ports_lock);
	hash_for_each_possible(ports, port, node, address->port)
		if (net_eq(port->net, net) && covers(&port->address, address))
			return port;
	return NULL;
}

bool os_port_is_near(struct net *net, const struct onesided_address *address)
{
	struct os_port *port;
	bool near;

	if (!is_own(net, address))
		return false;
	mutex_lock(&ports_lock);
	port = find(net, address);
	near = !port || !port->only_verbs;
	mutex_unlock(&ports_lock);
	return near;
}

bool os_port_request(struct net *net, struct os_link *link, const void *greeting, size_t length)
{
	struct os_port *port;
	bool taken;

	mutex_lock(&ports_lock);
	port = find(net, &link->local);
	if (port && port->only_verbs)
		port = NULL;
	if (port)
		atomic_inc(&port->requests);
	mutex_unlock(&ports_lock);
	if (!port)
		return false;
	taken = port->events->request(port->owner, link, greeting, length);
	if (atomic_dec_and_test(&port->requests))
		wake_up_var(&port->requests);
	return taken;
}

struct os_port *os_port_open(struct net *net, struct onesided_address *address,
			     enum onesided_link wanted,
			     const struct os_port_events *events, void *owner)
{
	struct os_port *port = kzalloc(sizeof(*port), OS_GFP);
	struct os_verbs_port *verbs;

	if (!port)
		return ERR_PTR(-ENOMEM);
	port->only_verbs = wanted == ONESIDED_LINK_VERBS;
	verbs = os_verbs_listen(net, address,
				port->only_verbs || !is_own(net, address), events,
				owner);
	if (IS_ERR(verbs)) {
		kfree(port);
		return ERR_CAST(verbs);
	}
	port->verbs = verbs;
	port->net = net;
	port->address = *address;
	port->events = events;
	port->owner = owner;
	mutex_lock(&ports_lock);
	hash_add(ports, &port->node, address->port);
	mutex_unlock(&ports_lock);
	return port;
}

void os_port_close(struct os_port *port)
{
	mutex_lock(&ports_lock);
	hash_del(&port->node);
	mutex_unlock(&ports_lock);
	/* Pairs with os_port_request(): what the last request did comes first. */
	wait_var_event(&port->requests, !atomic_read_acquire(&port->requests));
	os_verbs_unlisten(port->verbs);
	kfree(port);
}
