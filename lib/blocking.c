// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <time.h>

#include "blocking.h"

uint64_t onesided_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

int onesided_ms_until(uint64_t deadline_ns)
{
	uint64_t now;

	if (deadline_ns == ONESIDED_FOREVER)
		return -1;
	now = onesided_now();
	return now < deadline_ns ? (int)((deadline_ns - now + 999999) / 1000000) : 0;
}

int onesided_submit_call(const struct onesided_queue *queue, struct onesided_cmd_submit *cmd,
			 bool *interrupted)
{
	const int accepted = ioctl(onesided_queue_fd(queue), ONESIDED_IOC_SUBMIT, cmd);

	*interrupted = accepted < 0 && errno == EINTR && cmd->out_accepted;
	return *interrupted ? (int)cmd->out_accepted : accepted;
}

int onesided_queue_sleep(const struct onesided_queue *queue, const struct onesided_ring *ring,
			 uint64_t deadline_ns, enum on_signal on_signal)
{
	/* The ring's own wait ignores SA_RESTART, so that case waits in an empty submission. */
	struct onesided_cmd_submit cmd = {
		.size = sizeof(cmd),
		.wait_entries = 1,
		.deadline_ns = deadline_ns,
		.flags = ONESIDED_SUBMIT_RESTARTABLE,
	};
	int error;

	if (on_signal == WAIT_ENDS_UNLESS_RESTART)
		return ioctl(onesided_queue_fd(queue), ONESIDED_IOC_SUBMIT, &cmd) < 0 ? errno : 0;
	do
		error = onesided_ring_sleep(onesided_ring_fd(ring), 1, deadline_ns);
	while (error == EINTR && on_signal == WAIT_GOES_ON);
	return error;
}

bool onesided_try_cancel(const struct onesided_queue *queue, uint64_t user_data, uint32_t flags)
{
	struct onesided_cmd_cancel cmd = {
		.size = sizeof(cmd),
		.flags = flags,
		.user_data = user_data,
	};

	return !ioctl(onesided_queue_fd(queue), ONESIDED_IOC_CANCEL, &cmd);
}

int onesided_await_or_cancel(struct awaited *op, struct onesided_entry *entry)
{
	int taken, gave_up = 0;

	for (; !(taken = onesided_dequeue(op->ring, entry, 1)); op->interrupted = false) {
		const int error = op->interrupted && op->on_signal != WAIT_GOES_ON ?
					  EINTR :
					  onesided_queue_sleep(op->queue, op->ring, op->deadline_ns,
							       op->on_signal);

		if (!error)
			continue;
		if (error != ETIME && error != EINTR)
			return -error;
		/* A signal is no reason to break off a message that a receive has begun to take. */
		if (onesided_try_cancel(op->queue, op->user_data,
					error == EINTR ? ONESIDED_CANCEL_UNMATCHED : 0))
			gave_up = gave_up == ETIME ? ETIME : error;
		if (error == ETIME)
			op->deadline_ns = ONESIDED_FOREVER;
	}
	return taken < 0 ? taken : gave_up;
}
