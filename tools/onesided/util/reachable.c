// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which address to give out for a listener. */
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "output.h"
#include "reachable.h"

/* Better is higher. A link-local address names an interface of this host's. */
enum rank {
	UNFIT,
	LOOPBACK,
	LINK_LOCAL,
	IPV6,
	IPV4
};

static enum rank rank_of(const struct ifaddrs *each, int listener_family)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)each->ifa_addr;

	if (!v6 || !(each->ifa_flags & IFF_UP))
		return UNFIT;
	if (v6->sin6_family != AF_INET && v6->sin6_family != listener_family)
		return UNFIT;
	if (each->ifa_flags & IFF_LOOPBACK)
		return LOOPBACK;
	if (v6->sin6_family == AF_INET)
		return IPV4;
	return v6->sin6_scope_id ? LINK_LOCAL : IPV6;
}

/* Only the module knows whether it can use an address, so this tries to listen there. */
static bool can_listen(struct onesided *ctx, const struct sockaddr *ip,
		       struct onesided_address *address)
{
	char host[NI_MAXHOST], text[sizeof(host) + sizeof("[]:0")];
	uint32_t listener;

	if (getnameinfo(ip, sizeof(struct sockaddr_in6), host, sizeof(host), NULL, 0,
			NI_NUMERICHOST))
		return false;
	snprintf(text, sizeof(text), "[%s]:0", host);
	if (onesided_listen(ctx, text, NULL, address, &listener))
		return false;
	must(onesided_unlisten(ctx, listener));
	return true;
}

static struct onesided *open_probe(enum onesided_link link)
{
	struct onesided *probe;

	must(onesided_open(&probe));
	must(onesided_set_option(probe, ONESIDED_OPT_LINK, link));
	return probe;
}

/* Finds the best address that a listener kept to @link could have. */
static bool find_address(enum onesided_link link, int family, struct onesided_address *address)
{
	/* The RDMA core lets anybody bind a loopback address, with no device. */
	const enum rank least = link == ONESIDED_LINK_VERBS ? LINK_LOCAL : LOOPBACK;
	struct onesided *probe = open_probe(link);
	enum rank best = UNFIT;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		die("cannot list this host's addresses: %m");
	for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
		const enum rank rank = rank_of(each, family);

		if (rank >= least && rank > best && can_listen(probe, each->ifa_addr, address))
			best = rank;
	}
	freeifaddrs(all);
	onesided_close(probe);
	return best != UNFIT;
}

bool is_loopback(const struct onesided_address *address)
{
	if (address->family == AF_INET)
		return address->ip[0] == IN_LOOPBACKNET;
	return !memcmp(address->ip, &in6addr_loopback, sizeof(address->ip));
}

bool has_rdma_device(struct onesided_address address)
{
	struct onesided *probe = open_probe(ONESIDED_LINK_VERBS);
	char text[ONESIDED_ADDRESS_SIZE];
	int ret;

	address.port = 0;
	ret = onesided_listen(probe, onesided_address_text(&address, text), NULL, NULL, NULL);
	onesided_close(probe);
	return !ret;
}

struct onesided_address reachable_address(struct onesided *ctx,
					  const struct onesided_address *bound)
{
	struct onesided_address address = *bound;
	uint64_t link;

	if (memcmp(bound->ip, &in6addr_any, sizeof(bound->ip)) != 0)
		return address;
	must(onesided_get_option(ctx, ONESIDED_OPT_LINK, &link));
	if (!find_address(ONESIDED_LINK_VERBS, bound->family, &address)) {
		if (link == ONESIDED_LINK_VERBS)
			die("no RDMA device has an address of this host's; see 'rdma link', or add a software one with 'rdma link add rxe0 type rxe netdev INTERFACE'");
		if (!find_address(ONESIDED_LINK_ANY, bound->family, &address))
			die("no interface is up and has an address; see 'ip address'");
	}
	address.port = bound->port;
	return address;
}
