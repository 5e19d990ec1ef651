/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What one user's contexts share, so that no user can hold up or crowd out another. */
#ifndef OS_BASE_USER_H
#define OS_BASE_USER_H

#include <linux/atomic.h>
#include <linux/uidgid.h>

/* Each may keep two kernel threads waiting, which no other limit counts. */
#define OS_MAX_CONTEXTS	4096

/* It lasts until the module is unloaded, since its last work could not free it. */
struct os_user {
	/* Work here may wait for this user's cgroups or pages, but never for a peer. */
	struct workqueue_struct *wq;
	atomic_t contexts;
	atomic_long_t passing_pins;	/* pages of messages under way; see stage.c */
};

/* Who answers for the caller, whatever subordinate ID it runs as. */
kuid_t os_user_id(void);
/* Counts one more context for the caller. */
struct os_user *os_user_enter(void);
void os_user_leave(struct os_user *user);
/* No context is left. */
void os_users_exit(void);

#endif
