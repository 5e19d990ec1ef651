// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a device can do, which is not always what it says. */
#include <linux/dma-map-ops.h>
#include <linux/moduleparam.h>

#include "link/verbs/verbs.h"

#ifdef CONFIG_FAULT_INJECTION
static bool tight;
module_param(tight, bool, 0644);
MODULE_PARM_DESC(tight, "For tests: give new connections the tightest limits of any adapter");

/* The least of mlx5, irdma, bnxt_re and cxgb4; docs/internals/adapters.md says whose each is. */
static void tighten(struct os_verbs_limits *limits)
{
	if (!READ_ONCE(tight))
		return;
	limits->inline_bytes = 0;
	limits->write_sges = min(limits->write_sges, 3U);
	limits->read_sges = 1;
	limits->mr_pages = min(limits->mr_pages, 32U);
	limits->reads_in = min_t(u8, limits->reads_in, 8);
	limits->reads_out = min_t(u8, limits->reads_out, 8);
	limits->huge_pages = false;
}
#else
static void tighten(struct os_verbs_limits *limits)
{
}
#endif

/*
 * Nobody knows when a peer uses a window, so nobody could sync one. Only bounce
 * buffers limit the size of a mapping.
 */
static bool shares_memory(struct ib_device *device)
{
	return ib_uses_virt_dma(device) ||
	       (dev_is_dma_coherent(device->dma_device) &&
		dma_max_mapping_size(device->dma_device) == SIZE_MAX);
}

static bool can_inline(const struct ib_device *device)
{
	/* An inline write is copied from its page's permanent address. */
	if (IS_ENABLED(CONFIG_HIGHMEM))
		return false;
	/*
	 * bnxt_re drops a kernel caller's inline bytes. cxgb4 takes their address
	 * for a DMA address, in a write that a frame of 16 bytes follows.
	 */
	return device->ops.driver_id != RDMA_DRIVER_BNXT_RE &&
	       device->ops.driver_id != RDMA_DRIVER_CXGB4;
}

/*
 * Advertising 2 MiB pages is not enough: the driver must pass each registration's
 * page size to its adapter. erdma does not, and would reach the wrong memory. irdma
 * sizes an MR for small pages before it learns which it will hold.
 */
static bool takes_huge_pages(const struct ib_device *device)
{
	switch (device->ops.driver_id) {
	case RDMA_DRIVER_BNXT_RE:
	case RDMA_DRIVER_CXGB4:
	case RDMA_DRIVER_HNS:
	case RDMA_DRIVER_MLX5:
	case RDMA_DRIVER_RXE:
		return device->attrs.page_size_cap & SZ_2M;
	default:
		return false;
	}
}

int os_verbs_find_limits(struct ib_device *device, struct os_verbs_limits *limits)
{
	const struct ib_device_attr *attrs = &device->attrs;

	if (!(attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    !attrs->max_fast_reg_page_list_len)
		return -ENODEV;
	if (!shares_memory(device)) {
		pr_warn_once("cannot use %s: its DMA is bounced or not coherent\n",
			     device->name);
		return -ENODEV;
	}

	limits->inline_bytes = can_inline(device) ? OS_VERBS_INLINE : 0;
	limits->write_sges = min(attrs->max_send_sge, OS_VERBS_SGES);
	limits->read_sges = clamp_t(u32, attrs->max_sge_rd, 1, limits->write_sges);
	limits->reads_in = min(attrs->max_qp_rd_atom, OS_VERBS_READS);
	limits->reads_out = min(attrs->max_qp_init_rd_atom, OS_VERBS_READS);
	limits->mr_pages = attrs->max_fast_reg_page_list_len;
	/* irdma takes 64 KiB for 4, and an IOMMU's pages may be less than the CPU's. */
	limits->mr_page_size = !ib_uses_virt_dma(device) && attrs->page_size_cap & SZ_4K ?
			       SZ_4K : PAGE_SIZE;
	limits->huge_pages = takes_huge_pages(device);
	limits->replays = device->ops.driver_id == RDMA_DRIVER_RXE;
	limits->overruns_queue = device->ops.driver_id == RDMA_DRIVER_RXE;
	/* 6.1's rxe interrupts from a tasklet, which it lets outlive the CQ. */
	limits->interrupts_late = device->ops.driver_id == RDMA_DRIVER_RXE;
	/* siw checks a read's key once, and then sends for as long as the peer lets it take. */
	limits->reads_late = device->ops.driver_id == RDMA_DRIVER_SIW;
	limits->lends_pages = device->ops.driver_id == RDMA_DRIVER_SIW;
	tighten(limits);
	return 0;
}
