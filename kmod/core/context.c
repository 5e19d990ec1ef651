// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/cred.h>
#include <linux/nospec.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "abi/monitor.h"
#include "base/call.h"
#include "cm/listener.h"
#include "core/context.h"
#include "core/peer.h"
#include "core/queue.h"
#include "core/revoke.h"
#include "link/account.h"
#include "proto/msg/store.h"

bool os_unloading;

static atomic_t contexts;
/* Until each ends. */
static DEFINE_XARRAY_ALLOC1(contexts_by_id);
static u32 next_id;

static const struct {
	u32 min, max, initial;
} option_ranges[OS_OPTIONS] = {
	[ONESIDED_OPT_DEADLINE_MS] = { OS_MIN_DEADLINE_MS, 3600000, 5000 },
	[ONESIDED_OPT_SPIN_US] = { 0, 10000, 200 },
	[ONESIDED_OPT_EAGER_BYTES] = { 0, ONESIDED_EAGER_MAX, SZ_16K },
	[ONESIDED_OPT_MAX_ENVELOPES] = { 1, SZ_1M, SZ_64K },
	[ONESIDED_OPT_MAX_STORED] = { 0, SZ_1G, SZ_4M },
	[ONESIDED_OPT_PACK_BYTES] = { 0, ONESIDED_PACK_MAX, SZ_1K },
	[ONESIDED_OPT_LINK] = { ONESIDED_LINK_ANY, ONESIDED_LINK_VERBS, ONESIDED_LINK_ANY },
};

long os_context_option_ioctl(struct os_call *call)
{
	struct onesided_cmd_option *cmd = &call->cmd.option;
	struct os_context *ctx = call->object;
	u32 option;

	if (cmd->flags & ~ONESIDED_OPTION_SET || cmd->reserved ||
	    cmd->option >= OS_OPTIONS)
		return -EOPNOTSUPP;
	option = array_index_nospec(cmd->option, OS_OPTIONS);
	if (!cmd->flags) {
		cmd->value = os_option(ctx, option);
		return os_call_respond(call);
	}
	if (cmd->value < option_ranges[option].min ||
	    cmd->value > option_ranges[option].max)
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

/* With no peer, ioctl or chore left, nothing uses the keys or the memory. */
static void end_work(struct work_struct *work)
{
	struct os_context *ctx = container_of(work, typeof(*ctx), end_work);

	xa_erase(&contexts_by_id, ctx->id);
	destroy_workqueue(ctx->mm_wq);
	os_store_empty(ctx->store);
	os_mem_exit(&ctx->mem);
	os_account_put(ctx->account);
	/* Pairs with os_context_ended(): the refunds come first. */
	smp_mb__before_atomic();
	set_bit(1, &ctx->closed);
	wake_up_all(&ctx->settled);
	os_rings_hang_up(ctx);
	os_context_put(ctx);
}

/* The ports are free, and no request can start, by the time this returns. */
void os_context_close(struct os_context *ctx, bool orderly)
{
	/* First, so that one who loses the race still leaves a cause behind. */
	cmpxchg(&ctx->bye_errno, 0, orderly ? -ESHUTDOWN : -ECONNRESET);
	if (!orderly)
		WRITE_ONCE(ctx->abandoned, true);
	if (test_and_set_bit(0, &ctx->closed))
		return;
	os_monitor_tell(ctx, ONESIDED_GENL_CLOSED, 0, NULL, ctx->bye_errno);
	os_listeners_close(ctx);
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

/* The descriptor may live on in a child; the context does not. */
static void address_space_ended(struct mmu_notifier *notifier,
				struct mm_struct *mm)
{
	struct os_context *ctx = container_of(notifier, typeof(*ctx), notifier);

	if (kref_get_unless_zero(&ctx->ref)) {
		os_context_close(ctx, false);
		os_context_put(ctx);
	}
}

static void free_notifier(struct mmu_notifier *notifier)
{
	kfree(container_of(notifier, struct os_context, notifier));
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
	if (region->stale_event)
		os_inbox_discard(region->stale_event);
	os_locks_forget(&container_of(mem, struct os_context, mem)->locks, region);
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
	ctx = kzalloc(sizeof(*ctx), OS_GFP);
	if (!ctx)
		return ERR_PTR(-ENOMEM);
	for (i = 0; i < OS_OPTIONS; i++)
		ctx->options[i] = option_ranges[i].initial;
	xa_init_flags(&ctx->peers, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ctx->listeners, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&ctx->queue_numbers, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	os_events_init(&ctx->events);
	spin_lock_init(&ctx->locks.lock);
	mutex_init(&ctx->admit);
	INIT_LIST_HEAD(&ctx->all_peers);
	mutex_init(&ctx->queues_lock);
	INIT_LIST_HEAD(&ctx->queues);
	INIT_LIST_HEAD(&ctx->rings);
	refcount_set(&ctx->busy, 1);
	init_waitqueue_head(&ctx->settled);
	INIT_WORK(&ctx->end_work, end_work);
	kref_init(&ctx->ref);

	ctx->mem.owner = os_user_enter();
	if (IS_ERR(ctx->mem.owner)) {
		err = PTR_ERR(ctx->mem.owner);
		goto out_free;
	}
	ctx->store = os_store_alloc();
	ctx->counters = os_counters_alloc();
	if (!ctx->store || !ctx->counters)
		goto out_leave;
	ctx->mm_wq = alloc_ordered_workqueue("onesided-mm", 0);
	if (!ctx->mm_wq)
		goto out_leave;
	if (os_mem_init(&ctx->mem, &mem_ops))
		goto out_destroy_mm_wq;

	if (xa_alloc_cyclic(&contexts_by_id, &ctx->id, NULL, xa_limit_32b, &next_id,
			    GFP_KERNEL) < 0)
		goto out_exit_mem;

	/* The notifier holds the mm_struct, but not the address space. */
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
	ctx->born = ktime_get_ns();
	ctx->opener = get_pid(task_tgid(current));
	get_task_comm(ctx->comm, current->group_leader);
	xa_store(&contexts_by_id, ctx->id, ctx, GFP_KERNEL);
	os_monitor_tell(ctx, ONESIDED_GENL_OPENED, 0, NULL, 0);
	return ctx;

out_erase:
	xa_erase(&contexts_by_id, ctx->id);
out_exit_mem:
	os_mem_exit(&ctx->mem);
out_destroy_mm_wq:
	destroy_workqueue(ctx->mm_wq);
out_leave:
	kvfree(ctx->counters);
	kvfree(ctx->store);
	os_user_leave(ctx->mem.owner);
out_free:
	kfree(ctx);
	/* Any signal stops a notifier's registration, though it waits for nothing. */
	return ERR_PTR(err == -EINTR ? -ERESTARTNOINTR : err);
}

static void context_free(struct kref *ref)
{
	struct os_context *ctx = container_of(ref, struct os_context, ref);

	kvfree(ctx->counters);
	kvfree(ctx->store);
	os_events_exit(&ctx->events);
	xa_destroy(&ctx->peers);
	xa_destroy(&ctx->listeners);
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
