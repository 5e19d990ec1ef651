// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What is known to be wrong, or right, with each RDMA driver. docs/internals/adapters.md
 * has the evidence. A driver that has no row gets zeros, which are the cautious values.
 */
#include "link/verbs/verbs.h"

static const struct os_verbs_driver drivers[] = {
	/* bnxt_re drops a kernel caller's inline bytes. */
	[RDMA_DRIVER_BNXT_RE] = { .huge_pages = true, .no_inline = true },
	/* In a WRITE that a short SEND follows, cxgb4 takes an inline address for a DMA one. */
	[RDMA_DRIVER_CXGB4] = { .huge_pages = true, .no_inline = true },
	[RDMA_DRIVER_HNS] = { .huge_pages = true },
	[RDMA_DRIVER_MLX5] = { .huge_pages = true },
	/*
	 * Two more advertise 2 MiB pages and must not have them. erdma does not pass the page
	 * size to its adapter. irdma sizes an MR for small pages before it knows which it holds.
	 */
	[RDMA_DRIVER_RXE] = {
		.huge_pages = true,
		.resends_late_reads = true,
		.prepare = os_rxe_prepare,
		.qp_destroyed = os_rxe_qp_destroyed,
	},
	[RDMA_DRIVER_SIW] = { .reads_after_dereg = true, .lends_pages = true },
};

const struct os_verbs_driver *os_verbs_driver_of(const struct ib_device *device)
{
	static const struct os_verbs_driver unknown;

	return device->ops.driver_id < ARRAY_SIZE(drivers) ? &drivers[device->ops.driver_id] :
							     &unknown;
}
