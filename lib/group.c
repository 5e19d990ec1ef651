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
						SIGNAL_PAIR(-group->broken, group->culprit));
	}
	return onesided_member_gone(group, group->culprit);
}

static int check_collective(struct onesided_group *group)
{
	int ret = group->forming ? onesided_forming_check(group) : 0;

	if (!ret)
		ret = onesided_check_broken(group);
	if (ret || !group->departures)
		return ret;
	/* One that left after finishing this call has sent all that it owes. */
	for (unsigned int rank = 0; rank < group->size; rank++) {
		const struct member *member = &group->members[rank];

		if (member->left && (int32_t)(member->finished - group->finished) <= 0)
			return onesided_member_gone(group, rank);
	}
	return 0;
}

int onesided_collective_step(struct onesided_group *group)
{
	int ret = check_collective(group);

	if (!ret)
		ret = onesided_progress(group, onesided_ms_until(group->until));
	return ret < 0 ? ret : 0;
}

static int take_one(struct onesided_group *group, unsigned int *signals)
{
	while (!*signals) {
		const int ret = onesided_collective_step(group);

		if (ret)
			return ret;
	}
	--*signals;
	return 0;
}

/* Dissemination: each step has its own sender, so a count per sender tells the steps apart. */
int onesided_group_barrier(struct onesided_group *group)
{
	const unsigned int rank = group->rank, size = group->size;
	int ret = check_collective(group);

	for (unsigned int distance = 1; !ret && distance < size; distance *= 2) {
		struct member *from = &group->members[(rank + size - distance) % size];

		ret = onesided_signal(group, (rank + distance) % size, SIGNAL_BARRIER, 0);
		if (!ret)
			ret = take_one(group, &from->barriers);
	}
	if (!ret)
		group->finished++;
	return ret;
}

int onesided_exchange(struct onesided_group *group, const struct share *mine)
{
	const int turn = (int)(group->exchanges++ % 2);
	const size_t offset =
		(char *)&group->mailbox[group->rank].shares[turn] - (char *)group->mailbox;
	int ret = check_collective(group);

	for (unsigned int rank = 0; !ret && rank < group->size; rank++)
		ret = onesided_send_signal(group, &group->members[rank], SIGNAL_SHARE, 0, mine,
					   offset, sizeof(*mine));
	for (unsigned int rank = 0; !ret && rank < group->size; rank++)
		ret = take_one(group, &group->members[rank].shares);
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
	int ret = onesided_drain(group);

	while (ret >= 0 && STAILQ_EMPTY(&group->notifications)) {
		const int left = onesided_ms_until(deadline);

		if (group->broken)
			return onesided_check_broken(group);
		if (!left)
			return onesided_fail_fast(ETIME, "no notification came in time");
		ret = onesided_progress(group, left);
	}
	if (ret < 0)
		return ret;
	first = STAILQ_FIRST(&group->notifications);
	STAILQ_REMOVE_HEAD(&group->notifications, link);
	*entry = first->entry;
	ret = (int)first->rank;
	free(first);
	return ret;
}

void onesided_group_destroy(struct onesided_group *group)
{
	struct onesided_window *window, *next_window;
	struct notification *kept, *next_kept;

	if (!group)
		return;
	if (!group->forming && group->ctx->opener == getpid())
		for (unsigned int rank = 0; rank < group->size; rank++)
			if (rank != group->rank)
				onesided_signal(group, rank, SIGNAL_GOODBYE, group->finished);
	onesided_close(group->ctx);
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
