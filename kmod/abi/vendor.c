// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Linked only into a module that is built for a vendor's RDMA stack, so that
 * modinfo and doctor can tell.
 */
#include <linux/module.h>

MODULE_INFO(rdma_tree, OS_RDMA_TREE);
