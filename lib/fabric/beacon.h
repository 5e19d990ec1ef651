/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The descriptor that FI_GETWAIT gives: readable while it is lit, or a ring has entries. */
#ifndef OSFI_BEACON_H
#define OSFI_BEACON_H

#include <rdma/fi_eq.h>
#include <stdbool.h>

/* Its owner does the locking. The descriptors are made when first asked for. */
struct osfi_beacon {
	enum fi_wait_obj kind;
	bool lit, open;
	int poll_fd, event_fd;
};

int osfi_beacon_init(struct osfi_beacon *beacon, enum fi_wait_obj kind);
void osfi_beacon_close(const struct osfi_beacon *beacon);
/* Answers FI_GETWAIT and FI_GETWAITOBJ. The ring's descriptor may be negative. */
int osfi_beacon_control(struct osfi_beacon *beacon, int ring_fd, int command, void *arg);
void osfi_beacon_show(const struct osfi_beacon *beacon);

static inline void osfi_beacon_set(struct osfi_beacon *beacon, bool lit)
{
	if (beacon->lit == lit)
		return;
	beacon->lit = lit;
	if (beacon->open)
		osfi_beacon_show(beacon);
}

#endif
