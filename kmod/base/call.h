/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One ioctl: its argument is copied in once, and checked against a table. */
#ifndef OS_BASE_CALL_H
#define OS_BASE_CALL_H

#include <linux/fs.h>
#include <linux/onesided.h>
#include <linux/uaccess.h>

struct os_call {
	void *object;		/* the context, ring or queue */
	void __user *user;
	u32 size;		/* bytes of @cmd that both the caller and the module know */
	union {
		struct onesided_cmd_arm arm;
		struct onesided_cmd_cancel cancel;
		struct onesided_cmd_close close;
		struct onesided_cmd_endpoint endpoint;
		struct onesided_cmd_handle handle;
		struct onesided_cmd_help help;
		struct onesided_cmd_hold hold;
		struct onesided_cmd_key_create key_create;
		struct onesided_cmd_key_publish key_publish;
		struct onesided_cmd_key_revoke key_revoke;
		struct onesided_cmd_option option;
		struct onesided_cmd_queue queue;
		struct onesided_cmd_register reg;
		struct onesided_cmd_ring ring;
		struct onesided_cmd_submit submit;
		struct onesided_cmd_wait wait;
	} cmd;
};

struct os_ioctl {
	unsigned int number;
	u16 min_size, size;
	long (*run)(struct os_call *call);
};

/* @last is the last member of the structure's first released version, which sets its least size. */
#define OS_IOCTL(name, handler, type, last) {				\
	.number = ONESIDED_IOC_##name,					\
	.min_size = offsetofend(struct onesided_cmd_##type, last),	\
	.size = sizeof(struct onesided_cmd_##type),			\
	.run = (handler),						\
}

/* Copies the argument in, for a handler that needs @min_size of its @size. */
static __always_inline int os_call_start(struct os_call *call, void *object,
					 unsigned long arg, size_t min_size,
					 size_t size)
{
	u32 user_size;

	call->object = object;
	call->user = (void __user *)arg;
	if (get_user(user_size, (u32 __user *)call->user))
		return -EFAULT;
	if (user_size < min_size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	call->size = min_t(u32, user_size, size);
	/* Where @size is a constant, this spares the checks of hardened usercopy. */
	if (likely(user_size == size))
		return copy_from_user(&call->cmd, call->user, size) ? -EFAULT : 0;
	return copy_struct_from_user(&call->cmd, size, call->user, user_size);
}

/* @table ends with an empty row. */
long os_call_run(const struct os_ioctl *table, void *object,
		 unsigned int number, unsigned long arg);
/* Writes the argument back. Publish a new object only after this. */
int os_call_respond(struct os_call *call);
/* Tells the caller which limit it ran into, and returns the errno. */
int os_call_refuse(struct os_call *call, struct onesided_limit *limit,
		   enum onesided_limit_id id, u64 asked, u64 used, u64 allowed);
/* Reserves a descriptor, and responds with it in @out_fd. Returns it. */
int os_call_respond_fd(struct os_call *call, s32 *out_fd);
/* Installs @file at @fd. If @fd or @err is an errno, releases both and returns that errno. */
int os_call_install_fd(int fd, struct file *file, int err);

#endif
