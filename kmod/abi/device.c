// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The three kinds of descriptor (context, ring and queue) and their ioctls. */
#include <linux/anon_inodes.h>
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "abi/device.h"
#include "base/call.h"
#include "cm/dial.h"
#include "cm/listener.h"
#include "core/queue.h"
#include "core/revoke.h"
#include "core/submit.h"
#include "core/wait.h"
#include "mem/key.h"

/* A descriptor can pass to another process, but its ioctls' addresses are valid in only one mm. */
static long run_ioctl(struct os_context *ctx, const struct os_ioctl *table,
		      void *object, unsigned int number, unsigned long arg)
{
	if (unlikely(current->mm != ctx->mem.mm))
		return -EPERM;
	return os_call_run(table, object, number, arg);
}

static const struct os_ioctl queue_ioctls[] = {
	OS_IOCTL(CANCEL, os_queue_cancel_ioctl, cancel, user_data),
	OS_IOCTL(QUEUE_RESIZE, os_queue_resize_ioctl, queue, out_limit),
	OS_IOCTL(QUEUE_CLOSE, os_queue_close_ioctl, close, flags),
	{}
};

static long queue_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	struct os_queue *queue = file->private_data;

	/* The hot path does without the table. */
	if (likely(number == ONESIDED_IOC_SUBMIT && current->mm == queue->ctx->mem.mm))
		return os_submit(queue, arg);
	return run_ioctl(queue->ctx, queue_ioctls, queue, number, arg);
}

static int queue_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct os_queue *queue = file->private_data;

	return vma->vm_mm == queue->ctx->mem.mm ? os_sq_mmap(queue, vma) : -EPERM;
}

static int queue_release(struct inode *inode, struct file *file)
{
	struct os_queue *queue = file->private_data;

	os_context_notice_exit(queue->ctx);
	os_queue_release(queue);
	return 0;
}

static const struct file_operations queue_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = queue_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = queue_mmap,
	.release = queue_release,
};

static int check_ring_argument(struct onesided_cmd_ring *cmd)
{
	if (cmd->flags)
		return -EOPNOTSUPP;
	if (!cmd->entries || cmd->entries > ONESIDED_RING_MAX || cmd->event_entries > cmd->entries)
		return -EINVAL;
	cmd->out_map_length = os_ring_map_length(cmd->entries);
	return 0;
}

static long ring_resize_ioctl(struct os_call *call)
{
	struct onesided_cmd_ring *cmd = &call->cmd.ring;
	struct os_ring *ring = call->object;
	struct os_events *events = &ring->ctx->events;
	/* No lock: whether this is the event ring cannot change while its file is open. */
	bool has_events = READ_ONCE(events->ring) == ring;
	int err;

	err = check_ring_argument(cmd);
	if (err)
		return err;
	if (has_events != !!cmd->event_entries)
		return -EINVAL;
	err = os_call_respond(call) ?:
	      os_ring_resize(ring, cmd->entries,
			     has_events ? &events->share : NULL,
			     cmd->event_entries);
	os_events_drain(events);
	return err;
}

static const struct os_ioctl ring_ioctls[] = {
	OS_IOCTL(RING_WAIT, os_wait_ioctl, wait, deadline_ns),
	OS_IOCTL(RING_ARM, os_wait_arm_ioctl, arm, eventfd),
	OS_IOCTL(RING_HELP, os_wait_help_ioctl, help, flags),
	OS_IOCTL(RING_RESIZE, ring_resize_ioctl, ring, out_map_length),
	{}
};

static long ring_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	struct os_ring *ring = file->private_data;

	return run_ioctl(ring->ctx, ring_ioctls, ring, number, arg);
}

static int ring_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct os_ring *ring = file->private_data;

	return vma->vm_mm == ring->ctx->mem.mm ? os_ring_mmap(ring, vma) : -EPERM;
}

static __poll_t ring_poll(struct file *file, poll_table *table)
{
	return os_wait_poll(file->private_data, file, table);
}

static void drop_ring(struct os_ring *ring)
{
	os_events_detach(&ring->ctx->events, ring);
	os_ring_put(ring);
}

static int ring_release(struct inode *inode, struct file *file)
{
	drop_ring(file->private_data);
	return 0;
}

static const struct file_operations ring_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ring_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = ring_mmap,
	.poll = ring_poll,
	.release = ring_release,
};

static long ring_create_ioctl(struct os_call *call)
{
	struct onesided_cmd_ring *cmd = &call->cmd.ring;
	struct os_context *ctx = call->object;
	struct os_ring *ring;
	struct file *file;
	int fd, err;

	err = check_ring_argument(cmd);
	if (err)
		return err;
	ring = os_ring_alloc(ctx, cmd->entries);
	if (!ring)
		return -ENOMEM;
	file = anon_inode_getfile("[onesided-ring]", &ring_fops, ring, O_RDWR);
	if (IS_ERR(file)) {
		drop_ring(ring);
		return PTR_ERR(file);
	}
	/* Attach last: a later failure would lose the notifications that move into the ring. */
	fd = os_call_respond_fd(call, &cmd->out_fd);
	if (fd >= 0 && cmd->event_entries)
		err = os_events_attach(&ctx->events, ring, cmd->event_entries);
	return os_call_install_fd(fd, file, err);
}

/* Returns the context's ring that @fd names, with a reference. */
static struct os_ring *ring_of(const struct os_context *ctx, int fd)
{
	struct os_ring *ring = ERR_PTR(-EINVAL);
	struct file *file = fget(fd);

	if (!file)
		return ERR_PTR(-EBADF);
	if (file->f_op == &ring_fops && ((struct os_ring *)file->private_data)->ctx == ctx) {
		ring = file->private_data;
		kref_get(&ring->ref);
	}
	fput(file);
	return ring;
}

static long queue_create_ioctl(struct os_call *call)
{
	struct onesided_cmd_queue *cmd = &call->cmd.queue;
	struct os_ring *ring = ring_of(call->object, cmd->ring_fd);
	struct os_ring *recv_ring = NULL;
	struct os_queue *queue;
	struct file *file;

	if (IS_ERR(ring))
		return PTR_ERR(ring);
	if (cmd->recv_depth)
		recv_ring = ring_of(call->object, cmd->recv_ring_fd);
	queue = IS_ERR(recv_ring) ? ERR_CAST(recv_ring) :
				    os_queue_create(call, ring, recv_ring);
	if (!IS_ERR_OR_NULL(recv_ring))
		os_ring_put(recv_ring);
	os_ring_put(ring);
	if (IS_ERR(queue))
		return PTR_ERR(queue);

	file = anon_inode_getfile("[onesided-queue]", &queue_fops, queue, O_RDWR);
	if (IS_ERR(file)) {
		os_queue_release(queue);
		return PTR_ERR(file);
	}
	return os_call_install_fd(os_call_respond_fd(call, &cmd->out_fd), file, 0);
}

static long close_ioctl(struct os_call *call)
{
	struct os_context *ctx = call->object;

	if (call->cmd.close.flags)
		return -EOPNOTSUPP;
	os_context_close(ctx, true);
	if (wait_event_killable(ctx->end_wait, os_context_ended(ctx)))
		return -EINTR;
	return READ_ONCE(ctx->lost_inject) ? -ECOMM : 0;
}

/* These three take away what an operation names, so what was posted must be accepted first. */
static long unlisten_ioctl(struct os_call *call)
{
	return os_sqs_flush(call->object) ?: os_listener_unlisten_ioctl(call);
}

static long disconnect_ioctl(struct os_call *call)
{
	return os_sqs_flush(call->object) ?: os_peer_disconnect_ioctl(call);
}

static long deregister_ioctl(struct os_call *call)
{
	return os_sqs_flush(call->object) ?: os_region_deregister_ioctl(call);
}

static struct os_mem *mem_of(const struct os_call *call)
{
	return &((struct os_context *)call->object)->mem;
}

static long register_ioctl(struct os_call *call)
{
	return os_region_register(mem_of(call), call);
}

static long key_create_ioctl(struct os_call *call)
{
	return os_key_create(mem_of(call), call);
}

static long key_publish_ioctl(struct os_call *call)
{
	return os_key_publish(mem_of(call), call);
}

static const struct os_ioctl context_ioctls[] = {
	OS_IOCTL(CLOSE, close_ioctl, close, flags),
	OS_IOCTL(OPTION, os_context_option_ioctl, option, value),
	OS_IOCTL(LISTEN, os_listener_listen_ioctl, endpoint, out_limit),
	OS_IOCTL(UNLISTEN, unlisten_ioctl, handle, handle),
	OS_IOCTL(HOLD, os_listener_hold_ioctl, hold, reserved),
	OS_IOCTL(CONNECT, os_dial_ioctl, endpoint, out_limit),
	OS_IOCTL(DISCONNECT, disconnect_ioctl, handle, handle),
	OS_IOCTL(REGISTER, register_ioctl, register, out_limit),
	OS_IOCTL(DEREGISTER, deregister_ioctl, handle, handle),
	OS_IOCTL(KEY_CREATE, key_create_ioctl, key_create, out_limit),
	OS_IOCTL(KEY_PUBLISH, key_publish_ioctl, key_publish, key),
	OS_IOCTL(KEY_REVOKE, os_key_revoke_ioctl, key_revoke, key),
	OS_IOCTL(RING_CREATE, ring_create_ioctl, ring, out_map_length),
	OS_IOCTL(QUEUE_CREATE, queue_create_ioctl, queue, out_limit),
	{}
};

static long context_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	struct os_context *ctx = file->private_data;
	long result;

	/* The close ioctl waits for the context to end, so it must not enter the context. */
	if (number == ONESIDED_IOC_CLOSE)
		return run_ioctl(ctx, context_ioctls, ctx, number, arg);
	if (os_context_closed(ctx) || !os_context_enter(ctx))
		return current->mm == ctx->mem.mm ? -EBADFD : -EPERM;
	result = run_ioctl(ctx, context_ioctls, ctx, number, arg);
	os_context_leave(ctx);
	return result;
}

static int context_open(struct inode *inode, struct file *file)
{
	struct os_context *ctx = os_context_open();

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	file->private_data = ctx;
	return nonseekable_open(inode, file);
}

static int context_release(struct inode *inode, struct file *file)
{
	os_context_notice_exit(file->private_data);
	os_context_close(file->private_data, !(current->flags & PF_EXITING));
	os_context_put(file->private_data);
	return 0;
}

static void context_show_fdinfo(struct seq_file *seq, struct file *file)
{
	struct os_context *ctx = file->private_data;

	seq_printf(seq, "context:\t%u\npeers:\t%u\nregions:\t%u\nkeys:\t%u\n", ctx->id,
		   READ_ONCE(ctx->nr_peers), READ_ONCE(ctx->mem.nr_regions),
		   READ_ONCE(ctx->mem.nr_keys));
	seq_printf(seq, "pinned:\t%llu\n", (u64)atomic_long_read(&ctx->mem.pinned) << PAGE_SHIFT);
	os_protos_call(show_fdinfo, ctx, seq);
}

static const struct file_operations context_fops = {
	.owner = THIS_MODULE,
	.open = context_open,
	.unlocked_ioctl = context_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = context_release,
	.show_fdinfo = context_show_fdinfo,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &context_fops,
	.mode = 0660,
};

int os_device_init(void)
{
	return misc_register(&device);
}

void os_device_exit(void)
{
	misc_deregister(&device);
}
