/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fabrics and domains that this process has open, for fi_getinfo() to check and report. */
#ifndef OSFI_INSTANCES_H
#define OSFI_INSTANCES_H

#include "provider.h"

/* Each pointer may be NULL. The first two are only compared, so they may point at anything. */
struct osfi_instance_wish {
	const struct osfi_fabric *fabric;
	const struct osfi_domain *domain;
	const char *interface;
	uint64_t caps;
	uint32_t version; /* of the API, as the caller asked for it */
};

void osfi_fabric_list(struct osfi_fabric *fabric);
void osfi_fabric_unlist(struct osfi_fabric *fabric);
void osfi_domain_list(struct osfi_domain *domain);
void osfi_domain_unlist(struct osfi_domain *domain);

/* Each gives the oldest open instance that meets the wish, or NULL. */
struct fid_fabric *osfi_fabric_find(const struct osfi_instance_wish *wish);
struct fid_domain *osfi_domain_find(const struct osfi_instance_wish *wish);

#endif
