// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The epochs that need nothing of the target's process: lock and lock-all. */
#include "group.h"

/* How long a lock-all waits for one lock while it holds others. */
#define PATIENCE_FIRST_MS 20
#define PATIENCE_LAST_MS 1280
#define UNFINISHED 1

static bool is_held(int status)
{
	return !status || status == -EOWNERDEAD;
}

/* Sets *@signalled if a signal came, even if the lock had ended first. */
static int acquire(struct onesided_window *window, unsigned int rank, bool shared, int timeout_ms,
		   uint64_t *token, bool *signalled)
{
	struct onesided_op op = {
		.opcode = shared ? ONESIDED_OP_LOCK_SHARED : ONESIDED_OP_LOCK,
		.flags = timeout_ms ? 0 : ONESIDED_F_TRY,
		.key = window->parts[rank].share.lock_key,
		.timeout_ns = timeout_ms > 0 ? (uint64_t)timeout_ms * 1000000 : 0,
	};
	int status = UNFINISHED;
	int ret = onesided_window_issue(window, rank, &op, token, &status);

	if (ret)
		return ret;
	while (status == UNFINISHED) {
		ret = onesided_progress(window->group, -1,
					*signalled ? WAIT_GOES_ON : WAIT_ENDS_UNLESS_RESTART);
		if (ret == -EINTR) {
			/* If the lock was granted first, that stands. */
			onesided_cancel(window->queue, op.user_data);
			*signalled = true;
		} else if (ret < 0) {
			window->slots[op.user_data] = (struct slot){ .rank = rank };
			return ret;
		}
	}
	if (status == -ECANCELED && *signalled)
		return onesided_interrupted();
	if (is_held(status)) {
		window->parts[rank].locked = true;
		window->locks++;
	}
	if (status)
		return onesided_fail(-status, "locking rank %u: %s", rank,
				     onesided_status_text(status));
	return 0;
}

/* Submits the unlock without waiting. onesided_window_settle() gives its result. */
static void release(struct onesided_window *window, unsigned int rank, unsigned int flags)
{
	struct part *part = &window->parts[rank];
	struct onesided_op op = {
		.opcode = ONESIDED_OP_UNLOCK,
		.flags = flags,
		.key = part->share.lock_key,
	};
	const int ret = onesided_window_issue(window, rank, &op, NULL, NULL);

	if (!part->status)
		part->status = ret;
	part->unflushed = false;
	part->unflushed_notifying = false;
	part->locked = false;
	if (!--window->locks)
		window->access = ACCESS_NONE;
}

static int release_all(struct onesided_window *window)
{
	for (unsigned int rank = 0; rank < window->group->size; rank++)
		if (window->parts[rank].locked)
			release(window, rank, 0);
	return onesided_window_settle(window, ONESIDED_RANK_ALL, SETTLE_BUFFERS);
}

int onesided_window_lock(struct onesided_window *window, unsigned int rank, unsigned int flags,
			 int timeout_ms, uint64_t *token)
{
	int ret = onesided_check_rank(window->group, rank);
	bool signalled = false;

	if (ret)
		return ret;
	if (flags & ~ONESIDED_WINDOW_SHARED)
		return onesided_fail_fast(EINVAL, "a lock's only flag is ONESIDED_WINDOW_SHARED");
	if (!onesided_no_access(window) && window->access != ACCESS_LOCK)
		return onesided_wrong_epoch(window, "lock");
	if (window->parts[rank].locked)
		return onesided_fail(EILSEQ, "rank %u is locked already; unlock it first", rank);
	ret = acquire(window, rank, flags, timeout_ms, token, &signalled);
	if (is_held(ret))
		window->access = ACCESS_LOCK;
	return ret;
}

int onesided_window_unlock(struct onesided_window *window, unsigned int rank, unsigned int flags)
{
	const int ret = onesided_check_rank(window->group, rank);

	if (ret)
		return ret;
	if (flags & ~ONESIDED_F_CONSISTENT)
		return onesided_fail_fast(EINVAL, "an unlock's only flag is ONESIDED_F_CONSISTENT");
	if (window->access != ACCESS_LOCK)
		return onesided_wrong_epoch(window, "unlock");
	if (!window->parts[rank].locked)
		return onesided_fail(EILSEQ, "cannot unlock rank %u, which is not locked", rank);
	release(window, rank, flags);
	return onesided_window_settle(window, rank, SETTLE_BUFFERS);
}

static int try_lock_all(struct onesided_window *window, int patience_ms)
{
	int result = 0;

	for (unsigned int rank = 0; rank < window->group->size; rank++) {
		bool signalled = false;
		const int ret =
			acquire(window, rank, true, rank ? patience_ms : -1, NULL, &signalled);

		/* The next wait would not know of the signal, and might have no end. */
		if (signalled && (is_held(ret) || ret == -ETIME)) {
			release_all(window);
			return onesided_interrupted();
		}
		if (!is_held(ret)) {
			release_all(window);
			return ret;
		}
		if (ret)
			result = ret;
	}
	window->access = ACCESS_LOCK_ALL;
	return result;
}

/*
 * Takes the locks in rank order, each with a timeout, and starts again with a longer one if that
 * expires. Waiting without limit could deadlock with a holder that goes against rank order, and a
 * try-lock would never win a lock that always has waiters.
 */
int onesided_window_lock_all(struct onesided_window *window)
{
	int patience_ms = PATIENCE_FIRST_MS, ret;

	if (!onesided_no_access(window))
		return onesided_wrong_epoch(window, "lock all");
	while ((ret = try_lock_all(window, patience_ms)) == -ETIME)
		if (patience_ms < PATIENCE_LAST_MS)
			patience_ms *= 2;
	return ret;
}

int onesided_window_unlock_all(struct onesided_window *window)
{
	if (window->access != ACCESS_LOCK_ALL)
		return onesided_wrong_epoch(window, "unlock all");
	return release_all(window);
}
