// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Open MPI deals the ranks of a host out over all the answers, so only the best
 * kind of address is given: one with an RDMA device if there is any, and IPv4 first.
 */
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>

#include "provider.h"
#include "source.h"

enum merit {
	UNUSABLE,
	LOOPBACK,
	NO_DEVICE,
	DEVICE
};

struct search {
	struct osfi_source_wish wish;
	struct osfi_name routed;
	struct onesided *ctx;
	bool verbs_only;
};

/* The context insists on verbs, so it can listen only where there is a device. */
static bool has_device(struct onesided *ctx, const struct osfi_name *name)
{
	char secret[ONESIDED_SECRET_SIZE];
	struct osfi_name_text text;
	uint32_t listener;

	osfi_name_to_text(name, &text);
	return !onesided_secret_generate(secret) &&
	       !onesided_listen(ctx, text.address, secret, NULL, &listener) &&
	       !onesided_unlisten(ctx, listener);
}

static bool is_usable(const struct ifaddrs *entry)
{
	const struct sockaddr_in6 *in6 = (const struct sockaddr_in6 *)entry->ifa_addr;

	/* A link-local address would need a scope, which means nothing on another host. */
	return entry->ifa_addr && entry->ifa_flags & IFF_UP &&
	       (entry->ifa_addr->sa_family == AF_INET || (entry->ifa_addr->sa_family == AF_INET6 &&
							  !IN6_IS_ADDR_LINKLOCAL(&in6->sin6_addr)));
}

/* Higher is better, and zero is out. */
static unsigned int score(const struct search *search, const struct ifaddrs *entry,
			  const struct osfi_name *name)
{
	const struct osfi_source_wish *wish = &search->wish;
	enum merit merit = LOOPBACK;

	if ((wish->interface && strcmp(wish->interface, entry->ifa_name) != 0) ||
	    (wish->at && !osfi_name_same_host(wish->at, name)) ||
	    (wish->toward && wish->toward->family != name->family))
		return UNUSABLE;
	if (!(entry->ifa_flags & IFF_LOOPBACK))
		merit = has_device(search->ctx, name) ? DEVICE : NO_DEVICE;
	if (search->verbs_only && merit != DEVICE)
		return UNUSABLE;
	return osfi_name_same_host(&search->routed, name) << 3 | merit << 1 |
	       (name->family == AF_INET);
}

static size_t choose(const struct search *search, const struct ifaddrs *entry,
		     struct osfi_source *sources)
{
	unsigned int best = 1;
	size_t count = 0;

	for (; entry; entry = entry->ifa_next) {
		struct osfi_source source;
		unsigned int points;

		if (!is_usable(entry))
			continue;
		source.name = osfi_name_from_sockaddr(entry->ifa_addr);
		snprintf(source.interface, sizeof(source.interface), "%s", entry->ifa_name);
		points = score(search, entry, &source.name);
		if (points > best) {
			best = points;
			count = 0;
		}
		if (points == best && count < OSFI_SOURCES_MAX)
			sources[count++] = source;
	}
	return count;
}

size_t osfi_sources_find(struct osfi_source_wish wish, struct osfi_source sources[OSFI_SOURCES_MAX])
{
	struct search search = { .wish = wish };
	char *setting = NULL, interface[IF_NAMESIZE + 1];
	struct ifaddrs *entries;
	uint64_t link;
	size_t count = 0;

	if (onesided_open(&search.ctx)) {
		FI_INFO(&osfi_provider, FI_LOG_CORE, "%s\n", onesided_last_error());
		return 0;
	}
	_Static_assert(IF_NAMESIZE == 16, "the width below");
	if (!wish.interface && !wish.at && !fi_param_get(&osfi_provider, "iface", &setting) &&
	    sscanf(setting, "%16s", interface) == 1)
		search.wish.interface = interface;
	/* With no route the choice is still made, and sending will say what is wrong. */
	if (wish.toward)
		osfi_name_route(wish.toward, &search.routed);
	if (!onesided_get_option(search.ctx, ONESIDED_OPT_LINK, &link) &&
	    !onesided_set_option(search.ctx, ONESIDED_OPT_LINK, ONESIDED_LINK_VERBS) &&
	    !getifaddrs(&entries)) {
		search.verbs_only = link == ONESIDED_LINK_VERBS;
		count = choose(&search, entries, sources);
		freeifaddrs(entries);
	}
	if (!count && search.wish.interface == interface)
		FI_WARN(&osfi_provider, FI_LOG_CORE,
			"FI_ONESIDED_IFACE names no interface that is up, with a usable address\n");
	onesided_close(search.ctx);
	return count;
}
