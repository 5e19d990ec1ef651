/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Waits that end at an absolute deadline, and that say what a signal does to them. They use only
 * the public calls and the ioctls of <linux/onesided.h>, so any part of the library may use them.
 * None of them sets the error text when a wait ends early.
 */
#ifndef ONESIDED_BLOCKING_H
#define ONESIDED_BLOCKING_H

#include <errno.h>
#include <onesided/queue.h>
#include <stdbool.h>
#include <sys/ioctl.h>

/* What a signal handler does to a wait. */
enum on_signal {
	WAIT_GOES_ON,
	WAIT_ENDS,
	WAIT_ENDS_UNLESS_RESTART
};

/* A submitted operation, whose entry will be the only one in its queue's ring. */
struct awaited {
	struct onesided_queue *queue;
	struct onesided_ring *ring;
	uint64_t user_data;
	uint64_t deadline_ns;
	enum on_signal on_signal;
	/* As onesided_submit_call() has set it. */
	bool interrupted;
};

#pragma GCC visibility push(hidden)

uint64_t onesided_now(void);
/* Rounds up. Gives -1 for ONESIDED_FOREVER, and 0 once the deadline has passed. */
int onesided_ms_until(uint64_t deadline_ns);

/*
 * Makes the submission. Gives how many were accepted, and sets @interrupted if a
 * handler without SA_RESTART ended its wait; or gives -1, with errno.
 */
int onesided_submit_call(const struct onesided_queue *queue, struct onesided_cmd_submit *cmd,
			 bool *interrupted);
/* Waits until @ring, which is the queue's, holds an entry. Gives 0 or a positive errno. */
int onesided_queue_sleep(const struct onesided_queue *queue, const struct onesided_ring *ring,
			 uint64_t deadline_ns, enum on_signal on_signal);
/* Gives whether it stopped an operation. One that is past cancelling ends by itself. */
bool onesided_try_cancel(const struct onesided_queue *queue, uint64_t user_data, uint32_t flags);
/*
 * Takes the operation's entry. If the deadline or a signal comes first, it cancels the operation
 * and still waits for the entry, since only then is the operation's memory free.
 *
 * Gives 0; or ETIME or EINTR if it cancelled for that reason; or a negative errno and no entry.
 */
int onesided_await_or_cancel(struct awaited *op, struct onesided_entry *entry);

#pragma GCC visibility pop

static inline uint64_t onesided_deadline(int timeout_ms)
{
	if (timeout_ms < 0)
		return ONESIDED_FOREVER;
	return timeout_ms ? onesided_now() + timeout_ms * UINT64_C(1000000) : 0;
}

/* Waits until the ring holds that many entries, and takes none. Gives 0 or a positive errno. */
static inline int onesided_ring_sleep(int ring_fd, unsigned int entries, uint64_t deadline_ns)
{
	struct onesided_cmd_wait cmd = {
		.size = sizeof(cmd),
		.entries = entries,
		.deadline_ns = deadline_ns,
	};

	return ioctl(ring_fd, ONESIDED_IOC_RING_WAIT, &cmd) ? errno : 0;
}

#endif /* ONESIDED_BLOCKING_H */
