/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The descriptor that FI_GETWAIT gives. It is an epoll set of an eventfd, which its owner raises
 * and lowers, and of the domain's ring.
 */
#ifndef OSFI_WAIT_FD_H
#define OSFI_WAIT_FD_H

#include <rdma/fi_eq.h>
#include <stdbool.h>

/* Its owner does the locking. The descriptors are made when first asked for. */
struct osfi_wait_fd {
	enum fi_wait_obj kind;
	bool readable, open;
	int poll_fd, event_fd;
};

int osfi_wait_fd_init(struct osfi_wait_fd *wait_fd, enum fi_wait_obj kind);
void osfi_wait_fd_close(const struct osfi_wait_fd *wait_fd);
/* Answers FI_GETWAIT and FI_GETWAITOBJ. The ring's descriptor may be negative. */
int osfi_wait_fd_control(struct osfi_wait_fd *wait_fd, int ring_fd, int command, void *arg);
void osfi_wait_fd_update(const struct osfi_wait_fd *wait_fd);

static inline void osfi_wait_fd_set(struct osfi_wait_fd *wait_fd, bool readable)
{
	if (wait_fd->readable == readable)
		return;
	wait_fd->readable = readable;
	if (wait_fd->open)
		osfi_wait_fd_update(wait_fd);
}

#endif
