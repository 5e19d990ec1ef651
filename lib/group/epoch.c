// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The epochs in which the target takes part: fence, and post/start/complete/wait. */
#include "group.h"

int onesided_wrong_epoch(const struct onesided_window *window, const char *action)
{
	static const char *const states[] = {
		[ACCESS_NONE] = "no fence, start or lock is open",
		[ACCESS_FENCE_IDLE] = "the last call was a fence",
		[ACCESS_FENCE] = "operations have followed a fence, and need another to end them",
		[ACCESS_START] = "a start is open until its complete",
		[ACCESS_LOCK] = "locks on single members are held",
		[ACCESS_LOCK_ALL] = "a lock-all is open until its unlock-all",
	};

	return onesided_fail(EILSEQ, "cannot %s: %s, and %s", action, states[window->access],
			     window->exposed ? "a post is open until its wait" : "no post is open");
}

int onesided_window_fence(struct onesided_window *window)
{
	int flushed, met;

	if (window->exposed || !(onesided_no_access(window) || window->access == ACCESS_FENCE))
		return onesided_wrong_epoch(window, "fence");
	met = onesided_meet(window->group, window, window, WAIT_ENDS_UNLESS_RESTART);
	if (met == -EINTR)
		return met;
	flushed = onesided_window_settle(window, ONESIDED_RANK_ALL, SETTLE_NOTIFICATIONS);
	/* The text must be that of the error which is returned. */
	if (met && flushed)
		onesided_check_broken(window->group);
	window->access = met ? ACCESS_NONE : ACCESS_FENCE_IDLE;
	return met ? met : flushed;
}

static int check_ranks(const struct onesided_group *group, const unsigned int *ranks,
		       unsigned int count)
{
	bool seen[ONESIDED_GROUP_MAX] = { false };

	for (unsigned int i = 0; i < count; i++) {
		const int ret = onesided_check_rank(group, ranks[i]);

		if (ret)
			return ret;
		if (seen[ranks[i]])
			return onesided_fail(EINVAL, "rank %u is listed twice", ranks[i]);
		seen[ranks[i]] = true;
	}
	return 0;
}

/*
 * Fails if @rank's signal may never come. Any member's death counts, since @rank may be waiting for
 * that member.
 */
static int check_can_come(struct onesided_group *group, unsigned int rank)
{
	const int ret = onesided_check_broken(group);

	return !ret && group->members[rank].status ? onesided_member_gone(group, rank) : ret;
}

int onesided_window_post(struct onesided_window *window, const unsigned int *ranks,
			 unsigned int count)
{
	int ret = check_ranks(window->group, ranks, count);

	if (ret)
		return ret;
	if (window->exposed || window->access == ACCESS_FENCE)
		return onesided_wrong_epoch(window, "post");
	if (window->access == ACCESS_FENCE_IDLE)
		window->access = ACCESS_NONE;
	window->exposed = true;
	for (unsigned int i = 0; !ret && i < count; i++) {
		ret = onesided_signal(window->group, ranks[i], SIGNAL_POST, window->number);
		window->parts[ranks[i]].posted = !ret;
	}
	return ret;
}

int onesided_window_start(struct onesided_window *window, const unsigned int *ranks,
			  unsigned int count)
{
	int ret = check_ranks(window->group, ranks, count);

	if (ret)
		return ret;
	if (!onesided_no_access(window))
		return onesided_wrong_epoch(window, "start");
	for (unsigned int i = 0; i < count; i++) {
		if (ranks[i] == window->group->rank && !window->parts[ranks[i]].posted)
			return onesided_wrong_epoch(window, "start on oneself before posting");
		while (!window->parts[ranks[i]].posts) {
			ret = check_can_come(window->group, ranks[i]);
			if (!ret)
				ret = onesided_progress(window->group, -1,
							WAIT_ENDS_UNLESS_RESTART);
			if (ret < 0)
				return ret;
		}
	}
	for (unsigned int i = 0; i < count; i++) {
		window->parts[ranks[i]].posts--;
		window->parts[ranks[i]].started = true;
	}
	window->access = ACCESS_START;
	return 0;
}

int onesided_window_complete(struct onesided_window *window)
{
	int ret;

	if (window->access != ACCESS_START)
		return onesided_wrong_epoch(window, "complete");
	ret = onesided_window_settle(window, ONESIDED_RANK_ALL, SETTLE_DATA);
	for (unsigned int rank = 0; rank < window->group->size; rank++) {
		int sent;

		if (!window->parts[rank].started)
			continue;
		window->parts[rank].started = false;
		sent = onesided_signal(window->group, rank, SIGNAL_COMPLETE, window->number);
		if (sent)
			ret = sent;
	}
	window->access = ACCESS_NONE;
	return ret;
}

/*
 * Gives 0 while a member that was posted to has yet to complete. Otherwise it ends the exposure
 * epoch, and gives 1 or a negative errno.
 */
static int try_to_end_post(struct onesided_window *window)
{
	int ret = 1;

	for (unsigned int rank = 0; ret >= 0 && rank < window->group->size; rank++)
		if (window->parts[rank].posted && window->parts[rank].completes <= 0)
			ret = check_can_come(window->group, rank);
	if (!ret)
		return 0;
	for (unsigned int rank = 0; rank < window->group->size; rank++) {
		struct part *part = &window->parts[rank];

		/* After a failure this goes below zero, which cancels a complete still to come. */
		if (part->posted)
			part->completes--;
		part->posted = false;
	}
	window->exposed = false;
	return ret;
}

int onesided_window_test(struct onesided_window *window)
{
	int ret;

	if (!window->exposed)
		return onesided_wrong_epoch(window, "test");
	ret = onesided_drain(window->group);
	return ret ? ret : try_to_end_post(window);
}

int onesided_window_wait(struct onesided_window *window)
{
	int ret;

	if (!window->exposed)
		return onesided_wrong_epoch(window, "wait");
	if (window->parts[window->group->rank].started)
		return onesided_wrong_epoch(window, "wait for oneself before completing");
	while (!(ret = try_to_end_post(window))) {
		ret = onesided_progress(window->group, -1, WAIT_ENDS_UNLESS_RESTART);
		if (ret < 0)
			break;
	}
	return ret < 0 ? ret : 0;
}
