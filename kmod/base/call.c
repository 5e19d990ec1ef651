// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/file.h>
#include <linux/uaccess.h>

#include "base/call.h"

long os_call_run(const struct os_ioctl *table, void *object, unsigned int number, unsigned long arg)
{
	struct os_call call;

	while (table->run && table->number != number)
		table++;
	if (!table->run)
		return -ENOTTY;
	return os_call_start(&call, object, arg, table->min_size, table->size) ?:
	       table->run(&call);
}

int os_call_respond(struct os_call *call)
{
	return copy_to_user(call->user, &call->cmd, call->size) ? -EFAULT : 0;
}

int os_call_refuse(struct os_call *call, struct onesided_limit *limit,
		   enum onesided_limit_id id, u64 asked, u64 used, u64 allowed)
{
	*limit = (struct onesided_limit){
		.id = id, .asked = asked, .used = used, .allowed = allowed,
	};
	if (os_call_respond(call))
		return -EFAULT;
	return id == ONESIDED_LIMIT_RING_ROOM ? -ENOBUFS : -EDQUOT;
}

int os_call_respond_fd(struct os_call *call, s32 *out_fd)
{
	*out_fd = get_unused_fd_flags(O_CLOEXEC);
	if (*out_fd >= 0 && os_call_respond(call)) {
		put_unused_fd(*out_fd);
		return -EFAULT;
	}
	return *out_fd;
}

int os_call_install_fd(int fd, struct file *file, int err)
{
	if (fd >= 0 && !err) {
		fd_install(fd, file);
		return 0;
	}
	if (fd >= 0)
		put_unused_fd(fd);
	fput(file);
	return err ?: fd;
}
