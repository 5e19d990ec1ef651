// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A formed group: its collective calls, how they fail, and leaving it. */
#include <stdlib.h>
#include <unistd.h>

#include "group.h"

struct onesided *onesided_group_context(const struct onesided_group *group)
{
	return group->ctx;
}

int onesided_group_peer(const struct onesided_group *group, unsigned int rank, uint32_t *peer)
{
	const int ret = onesided_check_rank(group, rank);

	if (!ret)
		*peer = group->members[rank].peer;
	return ret;
}

int onesided_check_rank(const struct onesided_group *group, unsigned int rank)
{
	if (rank >= group->size)
		return onesided_fail(EINVAL, "there is no rank %u in a group of %u", rank,
				     group->size);
	return 0;
}

int onesided_member_gone(const struct onesided_group *group, unsigned int rank)
{
	const int status = group->members[rank].status;

	return onesided_fail(-status, "rank %u is gone: %s; form a new group without it", rank,
			     onesided_status_text(status));
}

int onesided_group_status(struct onesided_group *group, unsigned int rank)
{
	int ret = onesided_check_rank(group, rank);

	if (!ret)
		ret = onesided_drain(group);
	if (!ret && group->members[rank].status)
		ret = onesided_member_gone(group, rank);
	return ret;
}

int onesided_check_broken(struct onesided_group *group)
{
	if (!group->broken)
		return 0;
	/* If only one link is cut, the others would wait for this member for ever. */
	if (!group->told_broken) {
		group->told_broken = true;
		for (unsigned int rank = 0; rank < group->size; rank++)
			if (rank != group->rank && group->members[rank].mailbox_key)
				onesided_signal(group, rank, SIGNAL_BROKEN,
						SIGNAL_PAIR(-group->broken, group->broken_rank));
	}
	return onesided_member_gone(group, group->broken_rank);
}

static int check_collective(struct onesided_group *group)
{
	int ret = group->forming ? onesided_forming_check(group) : 0;

	if (!ret)
		ret = onesided_check_broken(group);
	if (ret || !group->departures)
		return ret;
	/* A member that finished this collective call before it left has sent its part of it. */
	for (unsigned int rank = 0; rank < group->size; rank++) {
		const struct member *member = &group->members[rank];

		if (member->left && (int32_t)(member->finished - group->finished) <= 0)
			return onesided_member_gone(group, rank);
	}
	return 0;
}

int onesided_collective_step(struct onesided_group *group, enum on_signal on_signal)
{
	int ret = check_collective(group);

	if (!ret)
		ret = onesided_progress(group, onesided_ms_until(group->until), on_signal);
	return ret < 0 ? ret : 0;
}

static int take_one(struct onesided_group *group, unsigned int *signals, enum on_signal on_signal)
{
	while (!*signals) {
		const int ret = onesided_collective_step(group, on_signal);

		if (ret)
			return ret;
	}
	--*signals;
	return 0;
}

/*
 * A dissemination barrier: in each round a member signals the rank at twice the last distance. Each
 * round has another sender, so counting signals by sender tells the rounds apart.
 */
static int run_barrier(struct onesided_group *group, enum on_signal on_signal)
{
	const unsigned int rank = group->rank, size = group->size;
	const unsigned int signalled = group->barrier_distance;
	int ret = signalled ? 0 : check_collective(group);

	group->barrier_distance = 0;
	for (unsigned int distance = signalled ? signalled : 1; !ret && distance < size;
	     distance *= 2) {
		struct member *from = &group->members[(rank + size - distance) % size];

		if (distance != signalled)
			ret = onesided_signal(group, (rank + distance) % size, SIGNAL_BARRIER, 0);
		if (!ret)
			ret = take_one(group, &from->barriers, on_signal);
		if (ret == -EINTR)
			group->barrier_distance = distance;
	}
	if (!ret)
		group->finished++;
	return ret;
}

/* A fence's barrier must not start before the window's operations have finished. */
static int run_meeting(struct onesided_group *group, enum on_signal on_signal)
{
	struct onesided_window *window = group->unsettled;

	/*
	 * A window that is being destroyed has no queue, and has waited already. No failure but a
	 * signal may keep the others waiting at the barrier.
	 */
	if (window && window->queue &&
	    onesided_window_await(window, ONESIDED_RANK_ALL, SETTLE_NOTIFICATIONS, on_signal) ==
		    -EINTR)
		return -EINTR;
	group->unsettled = NULL;
	return run_barrier(group, on_signal);
}

/* The other members are still in a barrier that -EINTR ended here, so it must be finished. */
static int finish_barrier(struct onesided_group *group)
{
	return group->barrier_distance || group->unsettled ? run_meeting(group, WAIT_GOES_ON) : 0;
}

int onesided_meet(struct onesided_group *group, const void *caller, struct onesided_window *fenced,
		  enum on_signal on_signal)
{
	const int ret = caller == group->barrier_caller ? 0 : finish_barrier(group);

	group->barrier_caller = caller;
	if (ret)
		return ret;
	group->unsettled = fenced;
	return run_meeting(group, on_signal);
}

int onesided_group_barrier(struct onesided_group *group)
{
	return onesided_meet(group, group, NULL, WAIT_ENDS_UNLESS_RESTART);
}

int onesided_exchange(struct onesided_group *group, const struct share *mine)
{
	const int turn = (int)(group->exchanges++ % 2);
	const size_t offset =
		(char *)&group->mailbox[group->rank].shares[turn] - (char *)group->mailbox;
	int ret = finish_barrier(group);

	if (!ret)
		ret = check_collective(group);
	for (unsigned int rank = 0; !ret && rank < group->size; rank++)
		ret = onesided_send_signal(group, &group->members[rank], SIGNAL_SHARE, 0, mine,
					   offset, sizeof(*mine));
	for (unsigned int rank = 0; !ret && rank < group->size; rank++)
		ret = take_one(group, &group->members[rank].shares, WAIT_GOES_ON);
	if (ret)
		return ret;
	group->finished++;
	return turn;
}

int onesided_group_notification(struct onesided_group *group, struct onesided_entry *entry,
				int timeout_ms)
{
	const uint64_t deadline = onesided_deadline(timeout_ms);
	struct notification *first;
	struct member *from;
	int ret = onesided_drain(group);

	while (ret >= 0 && STAILQ_EMPTY(&group->notifications)) {
		const int left = onesided_ms_until(deadline);

		if (group->broken)
			return onesided_check_broken(group);
		if (!left)
			return onesided_fail_fast(ETIME, "no notification came in time");
		ret = onesided_progress(group, left, WAIT_ENDS_UNLESS_RESTART);
	}
	if (ret < 0)
		return ret;
	first = STAILQ_FIRST(&group->notifications);
	STAILQ_REMOVE_HEAD(&group->notifications, link);
	*entry = first->entry;
	ret = (int)first->rank;
	free(first);
	/* Returns credit to the sender. If that fails, the count is kept for the next try. */
	from = &group->members[ret];
	from->unreported++;
	if (from->unreported >= NOTIFICATIONS_PER_SIGNAL &&
	    !onesided_signal(group, ret, SIGNAL_TAKEN, from->unreported))
		from->unreported = 0;
	return ret;
}

void onesided_group_destroy(struct onesided_group *group)
{
	const char *const earlier = onesided_last_error();
	struct onesided_window *window, *next_window;
	struct notification *kept, *next_kept;

	if (!group)
		return;
	if (!group->forming && group->creator == getpid())
		for (unsigned int rank = 0; rank < group->size; rank++)
			if (rank != group->rank)
				onesided_signal(group, rank, SIGNAL_GOODBYE, group->finished);
	/* A member that has gone already needs no goodbye. */
	onesided_close(group->ctx);
	onesided_restore_error(earlier);
	for (window = LIST_FIRST(&group->windows); window; window = next_window) {
		next_window = LIST_NEXT(window, link);
		onesided_window_free(window);
	}
	for (kept = STAILQ_FIRST(&group->notifications); kept; kept = next_kept) {
		next_kept = STAILQ_NEXT(kept, link);
		free(kept);
	}
	free(group->mailbox);
	free(group);
}
