/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the kernel holds, of all that the workers could have made it take. */
#ifndef CHAOS_LEFTOVERS_H
#define CHAOS_LEFTOVERS_H

#include "support/footprint.h"

struct census {
	int64_t pinned_pages, module_users;
	/* Protection domains, queues, identifiers and keys of the RDMA device. */
	int64_t device_objects;
	/* Without the caches of files, which running any command enlarges. */
	struct footprint memory;
};

struct census census_now(void);
/* Fails unless they come back to @start. */
void check_no_leftovers(const struct census *start);

#endif
