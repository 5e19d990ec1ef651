// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "base/user.h"

static DEFINE_MUTEX(users_lock);
static DEFINE_XARRAY(users);

kuid_t os_user_id(void)
{
	const struct user_namespace *ns = current_user_ns();

	if (!ns->parent)
		return current_uid();
	while (ns->parent->parent)
		ns = ns->parent;
	/* All the containers that root has made count as one user, which is not root. */
	return uid_eq(ns->owner, GLOBAL_ROOT_UID) ? INVALID_UID : ns->owner;
}

/* Charged to no cgroup, which it would keep alive until the module unloads. */
static struct os_user *add_user(uid_t uid)
{
	struct os_user *user = kzalloc(sizeof(*user), GFP_KERNEL);

	if (!user)
		return NULL;
	/* High priority: transfers wait for MRs made here, while ranks may spin on every CPU. */
	user->wq = alloc_workqueue("onesided-%u", WQ_UNBOUND | WQ_HIGHPRI, 0, uid);
	if (!user->wq)
		goto out_free;
	if (xa_insert(&users, uid, user, GFP_KERNEL))
		goto out_destroy;
	return user;

out_destroy:
	destroy_workqueue(user->wq);
out_free:
	kfree(user);
	return NULL;
}

struct os_user *os_user_enter(void)
{
	uid_t uid = __kuid_val(os_user_id());
	struct os_user *user;

	mutex_lock(&users_lock);
	user = xa_load(&users, uid) ?: add_user(uid);
	mutex_unlock(&users_lock);
	if (!user)
		return ERR_PTR(-ENOMEM);
	if (atomic_inc_return(&user->contexts) > OS_MAX_CONTEXTS && !capable(CAP_SYS_RESOURCE)) {
		os_user_leave(user);
		return ERR_PTR(-EMFILE);
	}
	return user;
}

void os_user_leave(struct os_user *user)
{
	atomic_dec(&user->contexts);
}

void os_users_exit(void)
{
	struct os_user *user;
	unsigned long uid;

	xa_for_each(&users, uid, user) {
		destroy_workqueue(user->wq);
		kfree(user);
	}
	xa_destroy(&users);
}
