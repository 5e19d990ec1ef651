/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Changes this guest's link and RDMA device through netlink. Starting tc or
 * rdma takes seconds in a busy guest, which would make every fault a long one.
 */
#ifndef CHAOS_WIRING_H
#define CHAOS_WIRING_H

/* Of the packets that this guest sends. A reordered one skips the delay. */
struct impairment {
	unsigned int loss_percent, delay_ms, reorder_percent;
};

/* After link_take(). */
void wiring_impair(struct impairment impairment);
void wiring_remove_device(void);
/* Unless it is there. */
void wiring_add_device(void);

#endif
