/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Taking memory back: these return when no peer can reach it any more. */
#ifndef OS_CORE_REVOKE_H
#define OS_CORE_REVOKE_H

struct os_call;

long os_key_revoke_ioctl(struct os_call *call);
long os_region_deregister_ioctl(struct os_call *call);

#endif
