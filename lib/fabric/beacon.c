// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "beacon.h"

int osfi_beacon_init(struct osfi_beacon *beacon, enum fi_wait_obj kind)
{
	if (kind != FI_WAIT_NONE && kind != FI_WAIT_UNSPEC && kind != FI_WAIT_FD &&
	    kind != FI_WAIT_YIELD)
		return -FI_ENOSYS;
	*beacon = (struct osfi_beacon){ .kind = kind == FI_WAIT_UNSPEC ? FI_WAIT_FD : kind };
	return 0;
}

void osfi_beacon_close(const struct osfi_beacon *beacon)
{
	if (beacon->open) {
		close(beacon->poll_fd);
		close(beacon->event_fd);
	}
}

void osfi_beacon_show(const struct osfi_beacon *beacon)
{
	eventfd_t count;

	if (beacon->lit)
		eventfd_write(beacon->event_fd, 1);
	else
		eventfd_read(beacon->event_fd, &count);
}

static int watch(int poll_fd, int fd)
{
	return epoll_ctl(poll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static int open_descriptors(struct osfi_beacon *beacon, int ring_fd)
{
	int error;

	beacon->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (beacon->poll_fd < 0)
		return -errno;
	beacon->event_fd = eventfd(beacon->lit, EFD_CLOEXEC | EFD_NONBLOCK);
	beacon->open = beacon->event_fd >= 0 && !watch(beacon->poll_fd, beacon->event_fd) &&
		       (ring_fd < 0 || !watch(beacon->poll_fd, ring_fd));
	if (beacon->open)
		return 0;
	error = errno;
	close(beacon->poll_fd);
	if (beacon->event_fd >= 0)
		close(beacon->event_fd);
	return -error;
}

int osfi_beacon_control(struct osfi_beacon *beacon, int ring_fd, int command, void *arg)
{
	int ret;

	if (command == FI_GETWAITOBJ) {
		*(enum fi_wait_obj *)arg = beacon->kind;
		return 0;
	}
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	if (beacon->kind != FI_WAIT_FD)
		return -FI_ENODATA;
	ret = beacon->open ? 0 : open_descriptors(beacon, ring_fd);
	if (!ret)
		*(int *)arg = beacon->poll_fd;
	return ret;
}
