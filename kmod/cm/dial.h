/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_CM_DIAL_H
#define OS_CM_DIAL_H

struct os_call;

long os_dial_ioctl(struct os_call *call);

#endif
