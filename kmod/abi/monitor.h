/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Telling those who monitor of what happens to a context. */
#ifndef OS_ABI_MONITOR_H
#define OS_ABI_MONITOR_H

#include <linux/onesided.h>
#include <linux/onesided_netlink.h>

struct os_context;

/* Does not sleep. A zero @handle, @address or @cause is left out. */
void os_monitor_tell(const struct os_context *ctx, enum onesided_genl_event event,
		     u32 handle, const struct onesided_address *address, int cause);

#endif
