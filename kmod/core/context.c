// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/cred.h>
#include <linux/nospec.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "base/call.h"
#include "core/context.h"
#include "core/peer.h"
#include "core/queue.h"
#include "core/revoke.h"
#include "link/account.h"

ATOMIC_NOTIFIER_HEAD(os_context_chain);
bool os_unloading;

static atomic_t contexts;
/* A context is listed here until it ends. */
static DEFINE_XARRAY_ALLOC1(contexts_by_id);
static u32 next_id;

long os_context_option_ioctl(struct os_call *call)
{
	struct onesided_cmd_option *cmd = &call->cmd.option;
	struct os_context *ctx = call->object;
	u32 option;

	if (cmd->flags & ~ONESIDED_OPTION_SET || cmd->reserved || cmd->option >= OS_MAX_OPTIONS)
		return -EOPNOTSUPP;
	option = array_index_nospec(cmd->option, OS_MAX_OPTIONS);
	if (!os_dispatch.options[option].max)
		return -EOPNOTSUPP;
	if (!cmd->flags) {
		cmd->value = os_option(ctx, option);
		return os_call_respond(call);
	}
	if (cmd->value < os_dispatch.options[option].min ||
	    cmd->value > os_dispatch.options[option].max)
		return -EINVAL;
	WRITE_ONCE(ctx->options[option], cmd->value);
	return 0;
}

int os_context_find_account(struct os_context *ctx)
{
	struct os_account *account;

	if (READ_ONCE(ctx->account))
		return 0;
	account = os_account_open(ctx->mem.owner->wq);
	if (!IS_ERR_OR_NULL(account) && cmpxchg(&ctx->account, NULL, account))
		os_account_put(account);
	return PTR_ERR_OR_ZERO(account);
}

void os_context_notify(const struct os_context *ctx, enum onesided_genl_event event,
		       u32 handle, const struct onesided_address *address, int cause)
{
	struct os_context_event details = { ctx, handle, address, cause };

	atomic_notifier_call_chain(&os_context_chain, event, &details);
}

struct os_context *os_context_next(unsigned long *id)
{
	struct os_context *ctx;

	xa_lock(&contexts_by_id);
	ctx = xa_find(&contexts_by_id, id, U32_MAX, XA_PRESENT);
	while (ctx && !os_context_enter(ctx))
		ctx = xa_find_after(&contexts_by_id, id, U32_MAX, XA_PRESENT);
	xa_unlock(&contexts_by_id);
	return ctx;
}

/* Runs when no peer, ioctl or mm work is left, so nothing uses the keys or the memory. */
static void end_work(struct work_struct *work)
{
	struct os_context *ctx = container_of(work, typeof(*ctx), end_work);

	xa_erase(&contexts_by_id, ctx->id);
	destroy_workqueue(ctx->mm_wq);
	os_mem_exit(&ctx->mem);
	os_protos_call(context_exit, ctx);
	os_account_put(ctx->account);
	/* Pairs with os_context_ended(): whoever sees the end also sees the charges undone. */
	smp_mb__before_atomic();
	set_bit(1, &ctx->closed);
	wake_up_all(&ctx->end_wait);
	os_rings_hang_up(ctx);
	os_context_put(ctx);
}

/* By the time this returns, the listeners' ports are free and no request can start. */
void os_context_close(struct os_context *ctx, bool orderly)
{
	/* Set the cause first, so that it is in place even when another caller wins the race. */
	cmpxchg(&ctx->bye_errno, 0, orderly ? -ESHUTDOWN : -ECONNRESET);
	if (!orderly)
		WRITE_ONCE(ctx->abandoned, true);
	if (test_and_set_bit(0, &ctx->closed))
		return;
	os_context_notify(ctx, ONESIDED_GENL_CLOSED, 0, NULL, ctx->bye_errno);
	os_protos_call(context_close, ctx);
	os_queues_shut(ctx);
	os_peers_close(ctx, ctx->bye_errno);
	os_context_get(ctx);
	os_context_leave(ctx);
}

void os_context_notice_exit(struct os_context *ctx)
{
	struct task_struct *opener;
	bool gone;

	rcu_read_lock();
	opener = pid_task(ctx->opener, PIDTYPE_TGID);
	gone = !opener || !atomic_read(&opener->signal->live) ||
	       (same_thread_group(opener, current) && current->mm && current->mm != ctx->mem.mm);
	rcu_read_unlock();
	if (gone)
		os_context_close(ctx, false);
}

/* The context closes with its address space, even if a child still has the descriptor. */
static void address_space_ended(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	struct os_context *ctx = container_of(notifier, typeof(*ctx), notifier);

	if (kref_get_unless_zero(&ctx->ref)) {
		os_context_close(ctx, false);
		os_context_put(ctx);
	}
}

static void free_notifier(struct mmu_notifier *notifier)
{
	kvfree(container_of(notifier, struct os_context, notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.release = address_space_ended,
	.free_notifier = free_notifier,
};

static bool mem_get(struct os_mem *mem)
{
	return os_context_enter(container_of(mem, struct os_context, mem));
}

static void mem_put(struct os_mem *mem)
{
	os_context_leave(container_of(mem, struct os_context, mem));
}

static void forget_region(struct os_mem *mem, struct os_region *region)
{
	struct os_context *ctx = container_of(mem, struct os_context, mem);

	if (region->stale_event)
		os_inbox_discard(region->stale_event);
	os_protos_call(region_freed, ctx, region);
}

static const struct os_mem_ops mem_ops = {
	.get = mem_get,
	.put = mem_put,
	.check_region = os_stale_check,
	.forget_region = forget_region,
};

struct os_context *os_context_open(void)
{
	struct os_context *ctx;
	int err = -ENOMEM;
	unsigned int i;

	if (!current->mm)
		return ERR_PTR(-EPERM);
	ctx = kvzalloc(os_dispatch.size[OS_IN_CONTEXT], OS_GFP);
	if (!ctx)
		return ERR_PTR(-ENOMEM);
	for (i = 0; i < OS_MAX_OPTIONS; i++)
		ctx->options[i] = os_dispatch.options[i].initial;
	xa_init_flags(&ctx->peers, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ctx->queue_numbers, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	os_events_init(&ctx->events);
	mutex_init(&ctx->admit);
	INIT_LIST_HEAD(&ctx->all_peers);
	mutex_init(&ctx->queues_lock);
	INIT_LIST_HEAD(&ctx->queues);
	INIT_LIST_HEAD(&ctx->rings);
	refcount_set(&ctx->busy, 1);
	init_waitqueue_head(&ctx->end_wait);
	INIT_WORK(&ctx->end_work, end_work);
	kref_init(&ctx->ref);

	ctx->mem.owner = os_user_enter();
	if (IS_ERR(ctx->mem.owner)) {
		err = PTR_ERR(ctx->mem.owner);
		goto out_free;
	}
	ctx->mm_wq = alloc_ordered_workqueue("onesided-mm", 0);
	if (!ctx->mm_wq)
		goto out_leave;
	if (os_mem_init(&ctx->mem, &mem_ops))
		goto out_destroy_mm_wq;

	if (xa_alloc_cyclic(&contexts_by_id, &ctx->id, NULL, xa_limit_32b, &next_id,
			    GFP_KERNEL) < 0)
		goto out_exit_mem;

	/* The notifier keeps the mm_struct allocated, but does not keep the address space alive. */
	ctx->mem.mm = current->mm;
	ctx->notifier.ops = &notifier_ops;
	err = mmu_notifier_register(&ctx->notifier, ctx->mem.mm);
	if (err)
		goto out_erase;
	atomic_inc(&contexts);
	ctx->net = get_net(current->nsproxy->net_ns);
	ctx->mem.memcg = get_mem_cgroup_from_mm(ctx->mem.mm);
	ctx->cred = get_current_cred();
	ctx->mem.user = ctx->cred->user;
	ctx->created_ns = ktime_get_ns();
	ctx->opener = get_pid(task_tgid(current));
	get_task_comm(ctx->comm, current->group_leader);
	os_protos_call(context_init, ctx);
	xa_store(&contexts_by_id, ctx->id, ctx, GFP_KERNEL);
	os_context_notify(ctx, ONESIDED_GENL_OPENED, 0, NULL, 0);
	return ctx;

out_erase:
	xa_erase(&contexts_by_id, ctx->id);
out_exit_mem:
	os_mem_exit(&ctx->mem);
out_destroy_mm_wq:
	destroy_workqueue(ctx->mm_wq);
out_leave:
	os_user_leave(ctx->mem.owner);
out_free:
	kvfree(ctx);
	/* mmu_notifier_register() fails if any signal is pending, so restart the open. */
	return ERR_PTR(err == -EINTR ? -ERESTARTNOINTR : err);
}

static void context_free(struct kref *ref)
{
	struct os_context *ctx = container_of(ref, struct os_context, ref);

	os_events_exit(&ctx->events);
	xa_destroy(&ctx->peers);
	xa_destroy(&ctx->queue_numbers);
	put_pid(ctx->opener);
	put_cred(ctx->cred);
	os_user_leave(ctx->mem.owner);
	mem_cgroup_put(ctx->mem.memcg);
	put_net(ctx->net);
	mmu_notifier_put(&ctx->notifier);
	os_unuse(&contexts);
}

void os_contexts_exit(void)
{
	WRITE_ONCE(os_unloading, true);
	wait_var_event(&contexts, !atomic_read(&contexts));
	mmu_notifier_synchronize();
}

void os_context_put(struct os_context *ctx)
{
	kref_put(&ctx->ref, context_free);
}
