// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Event queues. Programs open one as a matter of course, but only they write to it. */
#include <stdlib.h>

#include "progress.h"

struct event {
	STAILQ_ENTRY(event) link;
	uint32_t kind;
	size_t length;
	char bytes[];
};

struct osfi_eq {
	struct fid_eq fid;
	struct osfi_fabric *fabric;
	bool writable;
	pthread_mutex_t lock;
	pthread_cond_t written;
	STAILQ_HEAD(, event) events;
	struct osfi_wait_fd wait_fd;
};

static ssize_t take(struct osfi_eq *eq, uint32_t *kind, void *buffer, size_t room, uint64_t flags)
{
	struct event *event = STAILQ_FIRST(&eq->events);
	const size_t length = event ? event->length : 0;

	if (!event)
		return -FI_EAGAIN;
	if (length > room)
		return -FI_ETOOSMALL;
	*kind = event->kind;
	memcpy(buffer, event->bytes, length);
	if (!(flags & FI_PEEK)) {
		STAILQ_REMOVE_HEAD(&eq->events, link);
		free(event);
		osfi_wait_fd_set(&eq->wait_fd, !STAILQ_EMPTY(&eq->events));
	}
	return (ssize_t)length;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *kind, void *buffer, size_t room,
			int timeout_ms, uint64_t flags)
{
	const struct timespec deadline = osfi_deadline(timeout_ms < 0 ? 0 : timeout_ms);
	struct osfi_eq *eq = OSFI_OF(eq, fid);
	bool late = !timeout_ms;
	ssize_t ret;

	if (timeout_ms && eq->wait_fd.kind == FI_WAIT_NONE)
		return -FI_EINVAL;
	pthread_mutex_lock(&eq->lock);
	while (STAILQ_EMPTY(&eq->events) && !late)
		late = timeout_ms < 0 ? pthread_cond_wait(&eq->written, &eq->lock) :
					pthread_cond_clockwait(&eq->written, &eq->lock,
							       CLOCK_MONOTONIC, &deadline);
	ret = take(eq, kind, buffer, room, flags);
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *kind, void *buffer, size_t room,
		       uint64_t flags)
{
	return eq_sread(fid, kind, buffer, room, 0, flags);
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *error, uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t kind, const void *bytes, size_t length,
			uint64_t flags)
{
	struct osfi_eq *eq = OSFI_OF(eq, fid);
	struct event *event;

	if (!eq->writable || length > INT32_MAX)
		return -FI_EINVAL;
	event = malloc(sizeof(*event) + length);
	if (!event)
		return -FI_ENOMEM;
	event->kind = kind;
	event->length = length;
	memcpy(event->bytes, bytes, length);
	pthread_mutex_lock(&eq->lock);
	STAILQ_INSERT_TAIL(&eq->events, event, link);
	osfi_wait_fd_set(&eq->wait_fd, true);
	pthread_cond_broadcast(&eq->written);
	pthread_mutex_unlock(&eq->lock);
	return (ssize_t)length;
}

static const char *eq_strerror(struct fid_eq *fid, int prov_errno, const void *data, char *text,
			       size_t size)
{
	return osfi_status_text(prov_errno, text, size);
}

int osfi_eq_trywait(struct fid *fid)
{
	struct osfi_eq *eq = OSFI_OF(eq, fid);
	bool empty;

	pthread_mutex_lock(&eq->lock);
	empty = STAILQ_EMPTY(&eq->events);
	pthread_mutex_unlock(&eq->lock);
	return empty ? 0 : -FI_EAGAIN;
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	struct osfi_eq *eq = OSFI_OF(eq, fid);
	int ret;

	pthread_mutex_lock(&eq->lock);
	ret = osfi_wait_fd_control(&eq->wait_fd, -1, command, arg);
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static int eq_close(struct fid *fid)
{
	struct osfi_eq *eq = OSFI_OF(eq, fid);
	struct event *event, *next;

	for (event = STAILQ_FIRST(&eq->events); event; event = next) {
		next = STAILQ_NEXT(event, link);
		free(event);
	}
	osfi_wait_fd_close(&eq->wait_fd);
	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops eq_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = eq_close,
	.bind = osfi_no_bind,
	.control = eq_control,
	.ops_open = osfi_no_ops_open,
};

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

int osfi_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **opened,
		 void *context)
{
	struct osfi_wait_fd wait_fd;
	struct osfi_eq *eq;

	if (!attr)
		return -FI_EINVAL;
	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	if (osfi_wait_fd_init(&wait_fd, attr->wait_obj))
		return -FI_ENOSYS;
	eq = malloc(sizeof(*eq));
	if (!eq)
		return -FI_ENOMEM;
	*eq = (struct osfi_eq){
		.fid = { { FI_CLASS_EQ, context, &eq_fid_ops }, &eq_ops },
		.fabric = OSFI_OF(fabric, fabric),
		.writable = attr->flags & FI_WRITE,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.written = PTHREAD_COND_INITIALIZER,
		.events = STAILQ_HEAD_INITIALIZER(eq->events),
		.wait_fd = wait_fd,
	};
	eq->fabric->users++;
	*opened = &eq->fid;
	return 0;
}
