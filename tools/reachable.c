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
	LINK_LOCAL,
	IPV6,
	IPV4
};

static enum rank rank_of(const struct ifaddrs *each, int listener_family)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)each->ifa_addr;

	if (!v6 || (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
		return UNFIT;
	if (each->ifa_addr->sa_family == AF_INET)
		return IPV4;
	if (each->ifa_addr->sa_family != AF_INET6 || listener_family != AF_INET6)
		return UNFIT;
	return v6->sin6_scope_id ? LINK_LOCAL : IPV6;
}

/* Only the module knows whether it can use an address, and it tells a listener. */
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

struct onesided_address reachable_address(struct onesided *ctx,
					  const struct onesided_address *bound)
{
	struct onesided_address address = *bound;
	enum rank best = UNFIT;
	struct ifaddrs *all;

	if (memcmp(bound->ip, &in6addr_any, sizeof(bound->ip)) != 0)
		return address;
	if (getifaddrs(&all))
		die("cannot list this host's addresses: %m");
	for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
		const enum rank rank = rank_of(each, bound->family);

		if (rank > best && can_listen(ctx, each->ifa_addr, &address))
			best = rank;
	}
	freeifaddrs(all);

	if (best == UNFIT)
		die("no RDMA device has an address of this host's; see 'rdma link', or add a software one with 'rdma link add rxe0 type rxe netdev INTERFACE'");
	address.port = bound->port;
	return address;
}
