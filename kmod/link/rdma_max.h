/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_LINK_RDMA_MAX_H
#define OS_LINK_RDMA_MAX_H

#include <linux/workqueue.h>

/*
 * Returns 1 if the caller's RDMA cgroup, or one above it, has a limit on any device,
 * 0 if not, or -ENOMEM or -EINTR. An unreadable rdma.max counts as a limit. May
 * wait for work on @wq.
 */
int os_rdma_max_applies(struct workqueue_struct *wq);

#endif
