/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Taking memory back: these return when no peer can reach it any more. */
#ifndef OS_CORE_REVOKE_H
#define OS_CORE_REVOKE_H

#include "mem/region.h"

long os_key_revoke_ioctl(struct os_call *call);
long os_region_deregister_ioctl(struct os_call *call);

/* For os_mem_ops.check_region(); in stale.c. */
bool os_stale_check(struct os_mem *mem, struct os_region *region);

#endif
