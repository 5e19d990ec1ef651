// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <netdb.h>
#include <netinet/in.h>
#include <rdma/fabric.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "name.h"

_Static_assert(sizeof(struct osfi_name) <= FI_NAME_MAX, "Open MPI has no room for more");

bool osfi_name_is_valid(const void *name, size_t length)
{
	const struct osfi_name *given = name;

	return given && length == sizeof(*given) && given->version == OSFI_NAME_VERSION &&
	       (given->family == AF_INET || given->family == AF_INET6);
}

bool osfi_name_same_host(const struct osfi_name *a, const struct osfi_name *b)
{
	return a->family == b->family && !memcmp(a->ip, b->ip, sizeof(a->ip));
}

uint16_t osfi_name_port(const struct osfi_name *name)
{
	return name->port[0] << 8 | name->port[1];
}

void osfi_name_set_port(struct osfi_name *name, uint16_t port)
{
	name->port[0] = port >> 8;
	name->port[1] = port & 0xff;
}

struct osfi_name osfi_name_from_sockaddr(const struct sockaddr *address)
{
	struct osfi_name name = { .version = OSFI_NAME_VERSION, .family = address->sa_family };
	const struct sockaddr_in6 *in6 = (const struct sockaddr_in6 *)address;
	const struct sockaddr_in *in = (const struct sockaddr_in *)address;

	if (name.family == AF_INET) {
		memcpy(name.ip, &in->sin_addr, sizeof(in->sin_addr));
		osfi_name_set_port(&name, ntohs(in->sin_port));
	} else {
		memcpy(name.ip, &in6->sin6_addr, sizeof(in6->sin6_addr));
		osfi_name_set_port(&name, ntohs(in6->sin6_port));
	}
	return name;
}

void osfi_name_to_text(const struct osfi_name *name, struct osfi_name_text *text)
{
	struct onesided_address address = { .family = name->family, .port = osfi_name_port(name) };

	memcpy(address.ip, name->ip, sizeof(address.ip));
	onesided_address_text(&address, text->address);
	memcpy(text->digits, name->secret, OSFI_SECRET_LENGTH);
	text->digits[OSFI_SECRET_LENGTH] = '\0';
	text->secret = *text->digits ? text->digits : NULL;
}

int osfi_name_resolve(const char *node, const char *service, uint64_t flags, struct osfi_name *name)
{
	const struct addrinfo hints = {
		.ai_socktype = SOCK_STREAM,
		.ai_flags = AI_PASSIVE | (flags & FI_NUMERICHOST ? AI_NUMERICHOST : 0),
	};
	struct addrinfo *found, *best;

	if (getaddrinfo(node, service, &hints, &found))
		return -FI_ENODATA;
	/* An endpoint that is given no address prefers IPv4 too. */
	for (best = found; best->ai_family != AF_INET && best->ai_next; best = best->ai_next)
		;
	*name = osfi_name_from_sockaddr((best->ai_family == AF_INET ? best : found)->ai_addr);
	freeaddrinfo(found);
	if (!memcmp(name->ip, &in6addr_any, sizeof(in6addr_any)))
		name->family = 0;
	return 0;
}

int osfi_name_route(const struct osfi_name *to, struct osfi_name *from)
{
	union {
		struct sockaddr any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
	} address = { .in6 = { .sin6_family = to->family,
			       .sin6_port = htons(ONESIDED_DEFAULT_PORT) } };
	socklen_t length = sizeof(address);
	const int fd = socket(to->family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool routed;

	if (fd < 0)
		return -FI_ENODATA;
	if (to->family == AF_INET)
		memcpy(&address.in.sin_addr, to->ip, sizeof(address.in.sin_addr));
	else
		memcpy(&address.in6.sin6_addr, to->ip, sizeof(to->ip));
	/* Connecting a datagram socket sends nothing. */
	routed = !connect(fd, &address.any, length) && !getsockname(fd, &address.any, &length);
	close(fd);
	if (!routed)
		return -FI_ENODATA;
	*from = osfi_name_from_sockaddr(&address.any);
	osfi_name_set_port(from, 0);
	return 0;
}

void osfi_name_copy_out(const struct osfi_name *name, void *to, size_t *length)
{
	if (to)
		memcpy(to, name, MIN(*length, sizeof(*name)));
	*length = sizeof(*name);
}
