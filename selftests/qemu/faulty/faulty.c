// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Misbehaves on request, to prove that the rig notices:
 *
 *	echo warn >/sys/module/faulty/parameters/fault
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/stop_machine.h>

/* Many, because a stale pointer on a stack can hide any single one. */
static void leak(void)
{
	for (int i = 0; i < 32; i++) {
		void *lost = kzalloc(200, GFP_KERNEL);

		OPTIMIZER_HIDE_VAR(lost);
	}
}

static int spin(void *unused)
{
	for (;;)
		cpu_relax();
	return 0;
}

static int provoke(const char *fault, const struct kernel_param *param)
{
	if (sysfs_streq(fault, "warn"))
		WARN(1, "provoked\n");
	else if (sysfs_streq(fault, "leak"))
		leak();
	else if (sysfs_streq(fault, "hang"))
		stop_machine(spin, NULL, NULL);
	else if (sysfs_streq(fault, "pin"))
		__module_get(THIS_MODULE);
	else
		return -EINVAL;
	return 0;
}

static const struct kernel_param_ops fault_ops = { .set = provoke };
module_param_cb(fault, &fault_ops, NULL, 0200);

MODULE_DESCRIPTION("Faults for the test of the onesided test rig");
MODULE_LICENSE("Dual MIT/GPL");
