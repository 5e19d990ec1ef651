// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The RDMA controller can charge only the calling thread's cgroup, but connections
 * and MRs are made by workers, perhaps while the process is stopped. So a kernel
 * thread of ours joins the process's cgroups and does the charging.
 */
#include <linux/cgroup_rdma.h>
#include <linux/kthread.h>
#include <rdma/ib_verbs.h>

#include "base/alloc.h"
#include "link/account.h"
#include "link/rdma_max.h"

/* Contexts in the same set of cgroups share one thread, so that most opens start none. */
struct charge_thread {
	struct list_head link;
	struct kthread_worker *worker;
	unsigned int accounts;
};

struct os_account {
	struct kref ref;
	struct charge_thread *thread;
	struct mutex lock;	/* guards the balances */
	struct list_head balances;
};

/* What one account has charged on one device. */
struct balance {
	struct list_head link;
	struct ib_device *device;
	struct rdma_cgroup *cgroup;	/* set once the hca_handle is charged */
	u32 objects;
};

struct charge {
	struct kthread_work work;
	struct balance *balance;
	u32 left;
	int err;
};

static DEFINE_MUTEX(threads_lock);
static LIST_HEAD(threads);

static bool shares_cgroups(struct task_struct *task)
{
	bool same;

	rcu_read_lock();
	same = task_css_set(task) == task_css_set(current);
	rcu_read_unlock();
	return same;
}

static struct charge_thread *find_or_start_thread(void)
{
	struct charge_thread *thread;
	int err;

	list_for_each_entry(thread, &threads, link)
		if (shares_cgroups(thread->worker->task))
			return thread;

	thread = kzalloc(sizeof(*thread), OS_GFP);
	if (!thread)
		return ERR_PTR(-ENOMEM);
	thread->worker = kthread_create_worker(0, "onesided-clerk");
	err = PTR_ERR_OR_ZERO(thread->worker);
	if (err)
		goto out_free;
	wake_up_process(thread->worker->task);
	err = cgroup_attach_task_all(current, thread->worker->task);
	if (err)
		goto out_destroy;
	list_add(&thread->link, &threads);
	return thread;

out_destroy:
	kthread_destroy_worker(thread->worker);
out_free:
	kfree(thread);
	return ERR_PTR(err);
}

struct os_account *os_account_open(struct workqueue_struct *wq)
{
	/* A cgroup with a kernel thread never finishes freezing, so only limited ones get one. */
	int limited = os_rdma_max_applies(wq);
	struct os_account *account;
	struct charge_thread *thread;

	if (limited <= 0)
		return limited ? ERR_PTR(limited) : NULL;
	account = kzalloc(sizeof(*account), OS_GFP);
	if (!account)
		return ERR_PTR(-ENOMEM);
	mutex_lock(&threads_lock);
	thread = find_or_start_thread();
	if (!IS_ERR(thread))
		thread->accounts++;
	mutex_unlock(&threads_lock);
	if (IS_ERR(thread)) {
		kfree(account);
		return ERR_CAST(thread);
	}
	account->thread = thread;
	kref_init(&account->ref);
	mutex_init(&account->lock);
	INIT_LIST_HEAD(&account->balances);
	return account;
}

struct os_account *os_account_get(struct os_account *account)
{
	if (account)
		kref_get(&account->ref);
	return account;
}

static void account_free(struct kref *ref)
{
	struct os_account *account = container_of(ref, struct os_account, ref);
	struct charge_thread *thread = account->thread;
	bool last;

	kfree(account);
	mutex_lock(&threads_lock);
	last = !--thread->accounts;
	if (last)
		list_del(&thread->link);
	mutex_unlock(&threads_lock);
	if (last) {
		kthread_destroy_worker(thread->worker);
		kfree(thread);
	}
}

void os_account_put(struct os_account *account)
{
	if (account)
		kref_put(&account->ref, account_free);
}

static int charge_one(struct balance *balance, enum rdmacg_resource_type type)
{
	struct rdmacg_device *device = &balance->device->cg_device;
	struct rdma_cgroup *cgroup;
	int err = rdmacg_try_charge(&cgroup, device, type);

	if (err)
		return err == -EAGAIN ? -EDQUOT : -ENOMEM;
	/* The thread has been moved to another cgroup, and a balance cannot span two. */
	if (balance->cgroup && balance->cgroup != cgroup) {
		rdmacg_uncharge(cgroup, device, type);
		return -EDQUOT;
	}
	balance->cgroup = cgroup;
	balance->objects += type == RDMACG_RESOURCE_HCA_OBJECT;
	return 0;
}

static void charge_work(struct kthread_work *work)
{
	struct charge *charge = container_of(work, struct charge, work);

	if (!charge->balance->cgroup)
		charge->err = charge_one(charge->balance, RDMACG_RESOURCE_HCA_HANDLE);
	while (charge->left && !charge->err) {
		charge->err = charge_one(charge->balance, RDMACG_RESOURCE_HCA_OBJECT);
		charge->left -= !charge->err;
	}
}

static void refund(struct balance *balance, u32 objects)
{
	struct rdmacg_device *device = &balance->device->cg_device;

	balance->objects -= objects;
	while (objects--)
		rdmacg_uncharge(balance->cgroup, device, RDMACG_RESOURCE_HCA_OBJECT);
	if (balance->objects)
		return;
	if (balance->cgroup)
		rdmacg_uncharge(balance->cgroup, device, RDMACG_RESOURCE_HCA_HANDLE);
	list_del(&balance->link);
	kfree(balance);
}

/* Finds or makes the device's balance. This cannot fail while objects are charged there. */
static struct balance *balance_for(struct os_account *account, struct ib_device *device)
{
	struct balance *balance;

	list_for_each_entry(balance, &account->balances, link)
		if (balance->device == device)
			return balance;
	balance = kzalloc(sizeof(*balance), OS_GFP);
	if (balance) {
		balance->device = device;
		list_add(&balance->link, &account->balances);
	}
	return balance;
}

int os_account_charge(struct os_account *account, struct ib_device *device, u32 objects)
{
	struct charge charge = { .left = objects };

	if (!account)
		return 0;
	mutex_lock(&account->lock);
	charge.balance = balance_for(account, device);
	if (charge.balance) {
		kthread_init_work(&charge.work, charge_work);
		kthread_queue_work(account->thread->worker, &charge.work);
		kthread_flush_work(&charge.work);
	}
	if (charge.err)
		refund(charge.balance, objects - charge.left);
	mutex_unlock(&account->lock);
	return charge.balance ? charge.err : -ENOMEM;
}

void os_account_refund(struct os_account *account, struct ib_device *device, u32 objects)
{
	if (!account || !objects)
		return;
	mutex_lock(&account->lock);
	refund(balance_for(account, device), objects);
	mutex_unlock(&account->lock);
}
