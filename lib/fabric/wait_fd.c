// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "wait_fd.h"

int osfi_wait_fd_init(struct osfi_wait_fd *wait_fd, enum fi_wait_obj kind)
{
	if (kind != FI_WAIT_NONE && kind != FI_WAIT_UNSPEC && kind != FI_WAIT_FD &&
	    kind != FI_WAIT_YIELD)
		return -FI_ENOSYS;
	*wait_fd = (struct osfi_wait_fd){ .kind = kind == FI_WAIT_UNSPEC ? FI_WAIT_FD : kind };
	return 0;
}

void osfi_wait_fd_close(const struct osfi_wait_fd *wait_fd)
{
	if (wait_fd->open) {
		close(wait_fd->poll_fd);
		close(wait_fd->event_fd);
	}
}

void osfi_wait_fd_update(const struct osfi_wait_fd *wait_fd)
{
	eventfd_t count;

	if (wait_fd->readable)
		eventfd_write(wait_fd->event_fd, 1);
	else
		eventfd_read(wait_fd->event_fd, &count);
}

static int epoll_add(int poll_fd, int fd)
{
	return epoll_ctl(poll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static int open_descriptors(struct osfi_wait_fd *wait_fd, int ring_fd)
{
	int error;

	wait_fd->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (wait_fd->poll_fd < 0)
		return -errno;
	wait_fd->event_fd = eventfd(wait_fd->readable, EFD_CLOEXEC | EFD_NONBLOCK);
	wait_fd->open = wait_fd->event_fd >= 0 && !epoll_add(wait_fd->poll_fd, wait_fd->event_fd) &&
			(ring_fd < 0 || !epoll_add(wait_fd->poll_fd, ring_fd));
	if (wait_fd->open)
		return 0;
	error = errno;
	close(wait_fd->poll_fd);
	if (wait_fd->event_fd >= 0)
		close(wait_fd->event_fd);
	return -error;
}

int osfi_wait_fd_control(struct osfi_wait_fd *wait_fd, int ring_fd, int command, void *arg)
{
	int ret;

	if (command == FI_GETWAITOBJ) {
		*(enum fi_wait_obj *)arg = wait_fd->kind;
		return 0;
	}
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	if (wait_fd->kind != FI_WAIT_FD)
		return -FI_ENODATA;
	ret = wait_fd->open ? 0 : open_descriptors(wait_fd, ring_fd);
	if (!ret)
		*(int *)arg = wait_fd->poll_fd;
	return ret;
}
