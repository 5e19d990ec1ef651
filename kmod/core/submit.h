/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef OS_CORE_SUBMIT_H
#define OS_CORE_SUBMIT_H

struct os_queue;

long os_submit(struct os_queue *queue, unsigned long arg);

#endif
