/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An account charges a context's queue pairs and the like to its opener's RDMA
 * cgroup. NULL is the account of a context that is under no such limit.
 */
#ifndef OS_LINK_ACCOUNT_H
#define OS_LINK_ACCOUNT_H

#include <linux/types.h>

struct ib_device;
struct os_account;
struct workqueue_struct;

/* All of these may sleep. */
#ifdef CONFIG_CGROUP_RDMA
/* Returns the calling thread's account, or an ERR_PTR(). May wait for work on @wq. */
struct os_account *os_account_open(struct workqueue_struct *wq);
struct os_account *os_account_get(struct os_account *account);
void os_account_put(struct os_account *account);
/* The first charge on a device also takes an hca_handle. Fails with -EDQUOT or -ENOMEM. */
int os_account_charge(struct os_account *account, struct ib_device *device, u32 objects);
void os_account_refund(struct os_account *account, struct ib_device *device, u32 objects);
#else
static inline struct os_account *os_account_open(struct workqueue_struct *wq) { return NULL; }
static inline struct os_account *os_account_get(struct os_account *account) { return NULL; }
static inline void os_account_put(struct os_account *account) {}

static inline int os_account_charge(struct os_account *account, struct ib_device *device,
				    u32 objects)
{
	return 0;
}

static inline void os_account_refund(struct os_account *account, struct ib_device *device,
				     u32 objects)
{
}
#endif

#endif
