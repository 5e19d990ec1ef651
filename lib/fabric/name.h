/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An endpoint's name: where it listens, and the secret that admits its peers. */
#ifndef OSFI_NAME_H
#define OSFI_NAME_H

#include <onesided.h>
#include <stdbool.h>
#include <sys/socket.h>

#define OSFI_NAME_VERSION 1
/* Hexadecimal digits, so 128 bits. A name must fit in FI_NAME_MAX. */
#define OSFI_SECRET_LENGTH 32

/* It travels between hosts, at any alignment. */
struct osfi_name {
	uint8_t version;
	uint8_t family;
	uint8_t port[2]; /* big-endian */
	uint8_t ip[16];
	char secret[OSFI_SECRET_LENGTH]; /* all zero for the user's own */
};

/* What the library's calls take. */
struct osfi_name_text {
	char address[ONESIDED_ADDRESS_SIZE];
	char digits[OSFI_SECRET_LENGTH + 1];
	const char *secret;
};

bool osfi_name_is_valid(const void *name, size_t length);
bool osfi_name_same_host(const struct osfi_name *a, const struct osfi_name *b);
uint16_t osfi_name_port(const struct osfi_name *name);
void osfi_name_set_port(struct osfi_name *name, uint16_t port);
struct osfi_name osfi_name_from_sockaddr(const struct sockaddr *address);
void osfi_name_to_text(const struct osfi_name *name, struct osfi_name_text *text);
/* Without a node, the family is zero. The flags are those of fi_getinfo(). */
int osfi_name_resolve(const char *node, const char *service, uint64_t flags,
		      struct osfi_name *name);
/* The address that this host would send from, with no port. */
int osfi_name_route(const struct osfi_name *to, struct osfi_name *from);
/* As fi_getname() does: as much as fits, and the whole length. */
void osfi_name_copy_out(const struct osfi_name *name, void *to, size_t *length);

#endif
