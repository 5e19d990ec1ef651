/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which of this host's addresses an endpoint may listen at. */
#ifndef OSFI_SOURCE_H
#define OSFI_SOURCE_H

#include <net/if.h>

#include "name.h"

#define OSFI_SOURCES_MAX 32

struct osfi_source {
	struct osfi_name name;
	char interface[IF_NAMESIZE];
};

/* Each member may be NULL. */
struct osfi_source_wish {
	const char *interface;
	const struct osfi_name *at; /* the very address */
	const struct osfi_name *toward;
};

/* Returns how many are equally good, which is none without the module. */
size_t osfi_sources_find(struct osfi_source_wish wish,
			 struct osfi_source sources[OSFI_SOURCES_MAX]);

#endif
