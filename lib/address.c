// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Addresses to and from text. */
#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct parts {
	char host[NI_MAXHOST];
	/* NULL if the text has none. */
	const char *port;
	bool is_ipv6;
};

static int malformed(const char *text, const char *cure)
{
	return onesided_fail(EINVAL, "'%.300s' is not an address: %s", text, cure);
}

static int split(const char *text, struct parts *parts)
{
	const char *host = text, *end = strchrnul(text, ':'), *rest = end;

	if (*text == '[') {
		host++;
		end = strchr(host, ']');
		if (!end || end == host || (end[1] && end[1] != ':'))
			return malformed(text, "write [IPV6] or [IPV6]:PORT");
		rest = end + 1;
		parts->is_ipv6 = true;
	} else if (*end && strchr(end + 1, ':')) {
		rest = end = strchr(text, '\0');
		parts->is_ipv6 = true;
	}

	if ((size_t)(end - host) >= sizeof(parts->host))
		return malformed(text, "it is too long");
	*(char *)mempcpy(parts->host, host, end - host) = '\0';
	parts->port = *rest ? rest + 1 : NULL;
	return 0;
}

static bool parse_port(const char *text, uint16_t *port)
{
	const unsigned long value = strtoul(text, NULL, 10);

	*port = (uint16_t)value;
	return *text && !text[strspn(text, "0123456789")] && value <= UINT16_MAX;
}

/* The resolver would read "7417" as 0.0.28.249, and "010.0.0.1" as 8.0.0.1. */
static bool is_mistyped_ipv4(const char *host)
{
	struct in_addr ip;

	return (inet_aton(host, &ip) || !host[strspn(host, "0123456789.")]) &&
	       !inet_pton(AF_INET, host, &ip);
}

static void set_ip(struct onesided_address *address, const struct sockaddr *from)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)from;
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)from;

	address->family = AF_INET;
	if (from->sa_family == AF_INET) {
		memcpy(address->ip, &v4->sin_addr, sizeof(v4->sin_addr));
	} else if (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr)) {
		memcpy(address->ip, &v6->sin6_addr.s6_addr32[3], sizeof(v4->sin_addr));
	} else {
		address->family = AF_INET6;
		address->scope_id = v6->sin6_scope_id;
		memcpy(address->ip, &v6->sin6_addr, sizeof(v6->sin6_addr));
	}
}

static bool is_listed(const struct onesided_address *addresses, unsigned int count,
		      const struct onesided_address *address)
{
	while (count--)
		if (!memcmp(&addresses[count], address, sizeof(*address)))
			return true;
	return false;
}

static int resolve(const char *text, const struct parts *parts, uint16_t port,
		   struct onesided_address *addresses, unsigned int max)
{
	const struct addrinfo hints = {
		.ai_flags = parts->is_ipv6 ? AI_NUMERICHOST : 0,
		.ai_socktype = SOCK_STREAM,
	};
	struct addrinfo *found;
	unsigned int count = 0;
	int error;

	if (is_mistyped_ipv4(parts->host))
		return malformed(
			text,
			"write HOST, HOST:PORT or :PORT, and an IPv4 address as four numbers up to 255");

	error = getaddrinfo(parts->host, NULL, &hints, &found);
	if (error && parts->is_ipv6)
		return malformed(
			text,
			"write HOST:PORT or [IPV6]:PORT, and a link-local address as IPV6%INTERFACE");
	if (error)
		return onesided_fail(
			ENXIO,
			"cannot find the host '%.300s': %s; check its spelling, or give its IP address",
			parts->host, gai_strerror(error));

	for (const struct addrinfo *each = found; each && count < max; each = each->ai_next) {
		struct onesided_address address = { .port = port };

		set_ip(&address, each->ai_addr);
		if (!is_listed(addresses, count, &address))
			addresses[count++] = address;
	}
	freeaddrinfo(found);
	return (int)count;
}

int onesided_address_resolve(const char *text, struct onesided_address *addresses, unsigned int max)
{
	uint16_t port = ONESIDED_DEFAULT_PORT;
	struct parts parts = { 0 };
	int ret = text ? split(text, &parts) : 0;

	if (ret)
		return ret;
	if (parts.port && !parse_port(parts.port, &port))
		return malformed(text, "the port is a number from 0 to 65535");
	if (!max)
		return onesided_fail_fast(EINVAL, "there is no room for an address");
	if (*parts.host)
		return resolve(text, &parts, port, addresses, max);
	*addresses = (struct onesided_address){ .family = AF_INET6, .port = port };
	return 1;
}

int onesided_address_parse(const char *text, struct onesided_address *address)
{
	const int ret = onesided_address_resolve(text, address, 1);

	return ret < 0 ? ret : 0;
}

const char *onesided_address_text(const struct onesided_address *address,
				  char text[ONESIDED_ADDRESS_SIZE])
{
	char ip[INET6_ADDRSTRLEN], scope[1 + IF_NAMESIZE] = "";

	if (address->scope_id) {
		scope[0] = '%';
		if (!if_indextoname(address->scope_id, scope + 1))
			snprintf(scope + 1, IF_NAMESIZE, "%u", address->scope_id);
	}

	if (!inet_ntop(address->family, address->ip, ip, sizeof(ip)))
		snprintf(text, ONESIDED_ADDRESS_SIZE, "unknown");
	else if (address->family == AF_INET)
		snprintf(text, ONESIDED_ADDRESS_SIZE, "%s:%u", ip, address->port);
	else
		snprintf(text, ONESIDED_ADDRESS_SIZE, "[%s%s]:%u", ip, scope, address->port);
	return text;
}
