/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A queue or peer that is closing lingers: it goes on delivering its injects for as
 * long as their receivers go on receiving. It checks for that progress at every tick.
 */
#ifndef OS_CORE_LINGER_H
#define OS_CORE_LINGER_H

#include "core/context.h"

struct os_linger {
	u64 progress;		/* any number that changes when a receiver makes progress */
	unsigned long timeout, until;
};

static inline void os_linger_start(struct os_linger *linger, unsigned int deadline_ms, u64 progress)
{
	linger->progress = progress;
	linger->timeout = msecs_to_jiffies(min(deadline_ms * 3 / 4, OS_MAX_LINGER_MS));
	linger->until = jiffies + linger->timeout;
}

/* @interval is the time since the last check, so new progress may already be that old. */
static inline bool os_linger_is_over(struct os_linger *linger, unsigned long interval, u64 progress)
{
	if (progress != linger->progress && !READ_ONCE(os_unloading)) {
		linger->progress = progress;
		linger->until = jiffies + linger->timeout - interval;
	}
	return time_after(jiffies, linger->until);
}

#endif
