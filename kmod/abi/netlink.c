// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/module.h>

#include "abi/netlink.h"

/* With no policy, a request that has any attribute is refused. */
static const struct genl_ops ops[] = {
	{ .cmd = ONESIDED_CMD_DUMP, .start = os_dump_start, .dumpit = os_dump },
	{ .cmd = ONESIDED_CMD_MONITOR, .doit = os_monitor_subscribe },
};

struct genl_family os_genl_family __ro_after_init = {
	.name = ONESIDED_GENL_NAME,
	.version = ONESIDED_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

int __init os_netlink_init(void)
{
	int err = os_monitors_init();

	if (err)
		return err;
	err = genl_register_family(&os_genl_family);
	if (err)
		os_monitors_exit();
	return err;
}

void os_netlink_exit(void)
{
	genl_unregister_family(&os_genl_family);
	os_monitors_exit();
}
