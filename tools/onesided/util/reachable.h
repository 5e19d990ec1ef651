/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef REACHABLE_H
#define REACHABLE_H

#include <onesided.h>
#include <stdbool.h>

/*
 * Gives an address that a client can dial: bound itself or, for a wildcard, one
 * of this host's that has an RDMA device. Failing that, and if @ctx allows the
 * same-host link, any of this host's. Dies if there is none.
 */
struct onesided_address reachable_address(struct onesided *ctx,
					  const struct onesided_address *bound);
bool is_loopback(const struct onesided_address *address);
/* For one of this host's addresses that is not a loopback one. */
bool has_rdma_device(struct onesided_address address);

#endif /* REACHABLE_H */
