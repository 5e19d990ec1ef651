/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Waiting on a ring: polling the link for a short time, then sleeping. */
#ifndef OS_CORE_WAIT_H
#define OS_CORE_WAIT_H

#include <linux/poll.h>

#include "core/peer.h"

/* Waits for @entries. Polls the link of @peer, or else of the last entry's peer, then arms it. */
int os_wait(struct os_ring *ring, u32 entries, u64 deadline_ns, u32 peer);
__poll_t os_wait_poll(struct os_ring *ring, struct file *file, poll_table *table);
long os_wait_ioctl(struct os_call *call);
long os_wait_help_ioctl(struct os_call *call);
long os_wait_arm_ioctl(struct os_call *call);

#endif
