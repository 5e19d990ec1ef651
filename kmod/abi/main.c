// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/module.h>

#include "abi/device.h"
#include "abi/netlink.h"
#include "abi/protos.h"
#include "core/context.h"
#include "core/request.h"
#include "link/link.h"

struct workqueue_struct *os_tick_wq;

static int __init onesided_init(void)
{
	int err;

	os_tick_wq = alloc_workqueue("onesided-tick", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!os_tick_wq)
		return -ENOMEM;
	err = os_requests_init();
	if (err)
		goto out_destroy_tick_wq;
	err = os_protos_register();
	if (err)
		goto out_exit_requests;
	err = os_links_init();
	if (err)
		goto out_exit_protos;
	err = os_netlink_init();
	if (err)
		goto out_exit_links;
	err = os_device_init();
	if (err)
		goto out_exit_netlink;
	return 0;

out_exit_netlink:
	os_netlink_exit();
out_exit_links:
	os_links_exit();
out_exit_protos:
	os_protos_exit();
out_exit_requests:
	os_requests_exit();
out_destroy_tick_wq:
	destroy_workqueue(os_tick_wq);
	return err;
}

/* No file is open, but contexts may still be ending, each within its deadline. */
static void __exit onesided_exit(void)
{
	os_device_exit();
	os_contexts_exit();
	os_netlink_exit();
	os_users_exit();
	destroy_workqueue(os_tick_wq);
	os_links_exit();
	os_protos_exit();
	os_requests_exit();
	/* A peer's softirq may not have returned yet, and peers are freed after RCU. */
	synchronize_rcu();
	rcu_barrier();
}

module_init(onesided_init);
module_exit(onesided_exit);

MODULE_DESCRIPTION("One-sided RDMA for processes");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(ONESIDED_VERSION);
