/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What one user's contexts share, so that no user can hold up or crowd out another. */
#ifndef OS_BASE_USER_H
#define OS_BASE_USER_H

#include <linux/atomic.h>
#include <linux/uidgid.h>

/* For each user. A context can keep two kernel threads blocked, which no other limit counts. */
#define OS_MAX_CONTEXTS	4096

/* Lasts until the module unloads, since a work item cannot destroy its own workqueue. */
struct os_user {
	/* Work here may wait for this user's cgroups or pages, but never for a peer. */
	struct workqueue_struct *wq;
	atomic_t contexts;
	atomic_long_t user_buf_pins;	/* pages pinned for user buffers; see mem/user_buf.c */
};

/* The user whose limits apply: in a user namespace, the owner of the outermost such namespace. */
kuid_t os_user_id(void);
/* Counts one more context for the calling user, or fails with -EMFILE at the limit. */
struct os_user *os_user_enter(void);
void os_user_leave(struct os_user *user);
/* Frees every user. No context may be left. */
void os_users_exit(void);

#endif
