/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One cgroup for the running test, which is outside it unless it enters. */
#ifndef SUPPORT_CGROUP_H
#define SUPPORT_CGROUP_H

#include <stdint.h>

/* Its files are those of @controller. Processes go one level below, as in a container. */
void cgroup_create(const char *controller);
/* Waits until nothing is left in it. */
void cgroup_remove(void);

/* Children that are forked between these two stay inside. */
void cgroup_enter(void);
void cgroup_leave(void);

__attribute__((format(printf, 2, 3))) void cgroup_set(const char *file, const char *format, ...);
/* The number that follows @label, which may be empty. */
int64_t cgroup_get(const char *file, const char *label);

#endif
