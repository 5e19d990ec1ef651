// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a link may ask of its device. */
#include <linux/device.h>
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

/* Only an architecture that can have other devices keeps the flag. */
static bool is_coherent(struct device *dev)
{
#if defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_DEVICE) || defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_CPU) || \
	defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_CPU_ALL)
	return dev_dma_coherent(dev);
#else
	return true;
#endif
}

/*
 * Whether the device and the CPU see the same bytes with no DMA sync. We never learn when a
 * peer uses an MR, so we could not sync. A limit on the size of a mapping means bounce buffers.
 */
static bool shares_memory(struct ib_device *device)
{
	return ib_uses_virt_dma(device) ||
	       (dma_max_mapping_size(device->dma_device) == SIZE_MAX &&
		is_coherent(device->dma_device));
}

int os_verbs_find_limits(struct ib_device *device, struct os_verbs_limits *limits)
{
	const struct os_verbs_driver *driver = os_verbs_driver_of(device);
	const struct ib_device_attr *attrs = &device->attrs;

	if (!(attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    !attrs->max_fast_reg_page_list_len)
		return -ENODEV;
	if (!shares_memory(device)) {
		pr_warn_once("cannot use %s: its DMA is bounced or not coherent\n",
			     device->name);
		return -ENODEV;
	}

	/* An inline write is copied from its page's permanent address, which high memory lacks. */
	if (!driver->no_inline && !IS_ENABLED(CONFIG_HIGHMEM))
		limits->inline_bytes = OS_VERBS_INLINE;
	limits->write_sges = min(attrs->max_send_sge, OS_VERBS_SGES);
	limits->read_sges = clamp_t(u32, attrs->max_sge_rd, 1, limits->write_sges);
	limits->reads_in = min(attrs->max_qp_rd_atom, OS_VERBS_READS);
	limits->reads_out = min(attrs->max_qp_init_rd_atom, OS_VERBS_READS);
	limits->mr_pages = attrs->max_fast_reg_page_list_len;
	/* irdma treats 64 KiB pages as 4 KiB, and an IOMMU's may be smaller than the CPU's. */
	limits->mr_page_size = !ib_uses_virt_dma(device) && attrs->page_size_cap & SZ_4K ?
			       SZ_4K : PAGE_SIZE;
	limits->huge_pages = driver->huge_pages && attrs->page_size_cap & SZ_2M;
	tighten(limits);
	return 0;
}
