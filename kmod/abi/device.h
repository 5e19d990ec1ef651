/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_ABI_DEVICE_H
#define OS_ABI_DEVICE_H

int os_device_init(void);
void os_device_exit(void);

#endif
