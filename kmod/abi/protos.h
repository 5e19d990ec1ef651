/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_ABI_PROTOS_H
#define OS_ABI_PROTOS_H

/* Registers every protocol with the core. os_protos_exit() undoes it. */
int os_protos_register(void);

#endif
