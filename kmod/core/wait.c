// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/time_namespace.h>

#include "base/call.h"
#include "core/progress.h"
#include "core/sq.h"
#include "core/wait.h"

/* Reading the clock costs more than a look at the ring. */
#define LOOKS_PER_CLOCK	8
#define PAUSE_LOOKS	128
/* Enough that a process which spins on the help ioctl spends most of its time inside it. */
#define HELP_LOOKS	8
/* Shorter than a scheduler slice, and longer than a worker needs for a small operation. */
#define LONG_YIELD_NS	(700 * NSEC_PER_USEC)
/* How long waiters sleep instead of yielding: long beside the slice that a yield may lose. */
#define NO_YIELD_NS	(50 * NSEC_PER_MSEC)

/* Does what was waiting for the process to turn to its ring. */
static void catch_up(struct os_ring *ring)
{
	if (os_gather_pending(ring))
		os_gather_release(ring);
	if (unlikely(READ_ONCE(ring->backlog)))
		os_events_drain(&ring->ctx->events);
}

/* The same at the start of an ioctl, where the caller can take what it has posted itself. */
static void enter(struct os_ring *ring)
{
	if (unlikely(READ_ONCE(ring->gather.invited)))
		os_sq_flush_invited(ring);
	catch_up(ring);
}

static bool is_ready(struct os_ring *ring, u32 entries)
{
	catch_up(ring);
	return os_ring_ready(ring, entries);
}

/* In nanoseconds, and negative once past. The deadline is in the caller's time namespace. */
static s64 time_left(u64 deadline_ns)
{
	struct timespec64 now;

	if (deadline_ns >= KTIME_MAX)
		return KTIME_MAX;
	ktime_get_ts64(&now);
	timens_add_monotonic(&now);
	return (s64)deadline_ns - timespec64_to_ns(&now);
}

/*
 * A waiter spins only on a CPU that nobody else wants, since the other task may be
 * the very worker that it waits for. need_resched() alone would not tell: the
 * scheduler may let the waiter finish its slice, or ask it to leave only lazily.
 */
static bool cpu_is_wanted(void)
{
	return need_resched() || !single_task_running();
}

/*
 * Lets the other task run, or returns false if the waiter had better sleep. A worker
 * soon hands the CPU back, which costs half as much as a sleep and a wake-up. A task
 * that computes keeps it for a whole slice, so after one of those, waiters sleep.
 *
 * yield() does not promise that the other task runs, and nothing here needs that:
 * the spin is bounded, and ends in a sleep.
 */
static bool give_way(struct os_ring *ring)
{
	u64 before = local_clock(), after;

	/* A real-time task would yield to nobody, or lose the rest of its period. */
	if (current->prio < MAX_RT_PRIO || before < READ_ONCE(ring->no_yield_until))
		return false;
	yield();
	after = local_clock();
	if ((s64)(after - before) < LONG_YIELD_NS)
		return true;
	WRITE_ONCE(ring->no_yield_until, after + NO_YIELD_NS);
	return false;
}

/* Polling takes locks that a software RDMA driver needs, so leave gaps between polls. */
static void pause(const struct os_ring *ring, u32 tail)
{
	unsigned int i;

	for (i = 0; i < PAUSE_LOOKS; i++)
		if (READ_ONCE(ring->tail) != tail || os_mm_work_due(ring) || need_resched())
			break;
}

static bool spin(struct os_ring *ring, u32 entries, u64 deadline_ns, u32 peer)
{
	s64 limit = os_option(ring->ctx, ONESIDED_OPT_SPIN_US) * NSEC_PER_USEC;
	unsigned int looks = 0;
	u64 start = 0;

	if (!limit || !deadline_ns)
		return false;
	do {
		u32 tail = READ_ONCE(ring->tail);
		bool copied = peer && os_progress_spin(ring->ctx, peer);

		if (os_mm_work_due(ring))
			os_mm_work_run(ring, 0);
		if (os_ring_peek(ring, entries))
			return true;
		/* Copying is outside the spin limit: a softirq would only take it over. */
		if (copied) {
			if (time_left(deadline_ns) <= 0)
				break;
			start = 0;
		} else if (!cpu_is_wanted()) {
			pause(ring, tail);
		} else if (time_left(deadline_ns) <= 0 || !give_way(ring)) {
			break;
		}
		cond_resched();
		if (++looks % LOOKS_PER_CLOCK)
			continue;
		if (!start) {
			start = local_clock();
			limit = min(limit, time_left(deadline_ns));
		}
		if ((s64)(local_clock() - start) > limit)
			break;
	} while (!signal_pending(current));
	return false;
}

static int sleep(struct os_ring *ring, u32 entries, u64 deadline_ns)
{
	for (;;) {
		s64 left;
		int err;

		if (os_mm_work_due(ring))
			os_mm_work_run(ring, 0);
		if (is_ready(ring, entries))
			return 0;
		left = time_left(deadline_ns);
		if (left <= 0)
			return -ETIME;
		if (os_context_ended(ring->ctx))
			return is_ready(ring, entries) ? 0 : -EBADFD;
		if (signal_pending(current))
			return -ERESTARTNOHAND;
		err = wait_event_interruptible_hrtimeout(ring->waiters,
							 os_mm_work_due(ring) ||
							 is_ready(ring, entries) ||
							 os_context_ended(ring->ctx),
							 left);
		if (!err && os_ring_peek(ring, entries))
			return 0;
	}
}

int os_wait(struct os_ring *ring, u32 entries, u64 deadline_ns, u32 peer)
{
	bool ready, helps;
	int err = 0;

	/* A posted receive may queue mm work at once, which this thread is about to run. */
	helps = unlikely(READ_ONCE(ring->gather.invited));
	if (helps)
		os_mm_work_enter(ring);
	enter(ring);
	ready = os_ring_peek(ring, entries);
	if (!ready) {
		if (!helps)
			os_mm_work_enter(ring);
		helps = true;
		if (!peer)
			peer = READ_ONCE(ring->last_peer);
		ready = spin(ring, entries, deadline_ns, peer);
	}
	if (peer)
		os_progress_hand_back(ring->ctx, peer);
	if (!ready)
		err = sleep(ring, entries, deadline_ns);
	if (helps)
		os_mm_work_leave(ring);
	return err;
}

long os_wait_ioctl(struct os_call *call)
{
	const struct onesided_cmd_wait *cmd = &call->cmd.wait;
	struct os_ring *ring = call->object;

	if (cmd->entries > READ_ONCE(ring->entries))
		return -EINVAL;
	if (cmd->entries)
		return os_wait(ring, cmd->entries, cmd->deadline_ns, 0);
	enter(ring);
	return 0;
}

long os_wait_help_ioctl(struct os_call *call)
{
	struct os_ring *ring = call->object;
	u32 peer = READ_ONCE(ring->last_peer);
	unsigned int looks;

	if (call->cmd.help.flags)
		return -EOPNOTSUPP;
	os_mm_work_start_helping(ring);
	os_mm_work_enter(ring);
	enter(ring);
	for (looks = 0; looks < HELP_LOOKS; looks++) {
		u32 tail = READ_ONCE(ring->tail);

		os_progress_spin(ring->ctx, peer);
		if (os_mm_work_due(ring))
			os_mm_work_run(ring, 0);
		if (os_ring_peek(ring, 1) || cpu_is_wanted())
			break;
		pause(ring, tail);
	}
	os_progress_hand_back(ring->ctx, peer);
	os_mm_work_leave(ring);
	return 0;
}

long os_wait_arm_ioctl(struct os_call *call)
{
	enter(call->object);
	os_mm_work_stop_helping(call->object);
	return os_ring_arm(call->object, call->cmd.arm.eventfd);
}

__poll_t os_wait_poll(struct os_ring *ring, struct file *file, poll_table *table)
{
	__poll_t ended;

	poll_wait(file, &ring->waiters, table);
	os_mm_work_stop_helping(ring);
	/* Test this first, so that EPOLLHUP never comes without the last entries. */
	ended = os_context_ended(ring->ctx) ? EPOLLHUP : 0;
	return ended | (is_ready(ring, 1) ? EPOLLIN | EPOLLRDNORM : 0);
}
