/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A context's listeners, from the ioctl that opens one to its end. */
#ifndef OS_CM_LISTENER_H
#define OS_CM_LISTENER_H

struct os_call;
struct os_context;

long os_listener_listen_ioctl(struct os_call *call);
long os_listener_unlisten_ioctl(struct os_call *call);
long os_listener_hold_ioctl(struct os_call *call);
void os_listeners_close(struct os_context *ctx);

#endif
