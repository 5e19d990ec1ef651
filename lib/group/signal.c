// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sending a group's signals, and sorting what comes into its ring. */
#include <stdlib.h>
#include <sys/param.h>

#include "group.h"

#define BATCH 32

int onesided_send_signal(struct onesided_group *group, const struct member *to,
			 enum signal_type type, uint32_t argument, const void *bytes, size_t offset,
			 size_t length)
{
	/* An inject still arrives if the sender leaves right after its last call. */
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_PUT,
		.flags = ONESIDED_F_INLINE | ONESIDED_F_INJECT | ONESIDED_F_NOTIFY,
		.peer = to->peer,
		.key = to->mailbox_key,
		.offset = offset,
		.length = length,
		.local = (uintptr_t)bytes,
		.data = (uint64_t)type << SIGNAL_TYPE_SHIFT |
			(uint64_t)group->rank << SIGNAL_RANK_SHIFT | argument,
	};
	int ret;

	while ((ret = onesided_submit(group->queue, &op, 1)) == -EAGAIN) {
		/* Injects make room without an entry, so there is none to wait for. */
		ret = onesided_progress(group, 1, WAIT_GOES_ON);
		if (ret < 0)
			break;
	}
	return ret < 0 ? ret : 0;
}

int onesided_signal(struct onesided_group *group, unsigned int rank, enum signal_type type,
		    uint32_t argument)
{
	const struct member *to = &group->members[rank];

	return to->status ? 0 : onesided_send_signal(group, to, type, argument, NULL, 0, 0);
}

static unsigned int rank_of(const struct onesided_group *group, uint32_t peer)
{
	unsigned int rank = 0;

	while (rank < group->size && group->members[rank].peer != peer)
		rank++;
	return rank;
}

static void note_death(struct onesided_group *group, unsigned int rank, int cause)
{
	if (rank >= group->size || group->members[rank].status)
		return;
	group->members[rank].status = cause;
	if (!group->broken) {
		group->broken = cause;
		group->broken_rank = rank;
	}
}

static struct onesided_window *find_window(const struct onesided_group *group, uint64_t number)
{
	struct onesided_window *window = LIST_FIRST(&group->windows);

	while (window && window->number != number)
		window = LIST_NEXT(window, link);
	return window;
}

static void take_signal(struct onesided_group *group, const struct onesided_entry *entry)
{
	const unsigned int rank = (uint16_t)(entry->data >> SIGNAL_RANK_SHIFT);
	const uint32_t argument = (uint32_t)entry->data;
	struct onesided_window *window;
	struct member *from;

	if (rank >= group->size || group->members[rank].peer != entry->peer)
		return;
	from = &group->members[rank];
	switch (entry->data >> SIGNAL_TYPE_SHIFT) {
	case SIGNAL_BARRIER:
		from->barriers++;
		break;
	case SIGNAL_SHARE:
		from->shares++;
		break;
	case SIGNAL_BROKEN:
		note_death(group, (uint16_t)argument, -(int)(argument >> 16));
		break;
	case SIGNAL_GOODBYE:
		if (!from->status)
			from->status = -ESHUTDOWN;
		from->left = true;
		from->finished = argument;
		group->departures++;
		break;
	case SIGNAL_TAKEN:
		from->untaken -= MIN(argument, from->untaken);
		break;
	case SIGNAL_POST:
		window = find_window(group, argument);
		if (window)
			window->parts[rank].posts++;
		break;
	case SIGNAL_COMPLETE:
		window = find_window(group, argument);
		if (window)
			window->parts[rank].completes++;
		break;
	default:
		break;
	}
}

static void keep_notification(struct onesided_group *group, const struct onesided_entry *entry)
{
	const unsigned int rank = rank_of(group, entry->peer);
	struct notification *kept;

	if (rank == group->size)
		return;
	kept = malloc(sizeof(*kept));
	if (!kept) {
		/* Losing it in silence would leave its reader waiting for ever. */
		note_death(group, group->rank, -ENOMEM);
		return;
	}
	kept->entry = *entry;
	kept->rank = rank;
	STAILQ_INSERT_TAIL(&group->notifications, kept, link);
}

static void take_entry(struct onesided_group *group, const struct onesided_entry *entry)
{
	struct onesided_window *window;

	if (group->forming)
		onesided_forming_event(group, entry);
	if (entry->kind == ONESIDED_EVENT_PEER_DOWN) {
		note_death(group, rank_of(group, entry->peer), entry->status);
	} else if (entry->kind == ONESIDED_EVENT_PUT && entry->key == group->mailbox_key) {
		take_signal(group, entry);
	} else if (entry->kind == ONESIDED_EVENT_PUT || entry->kind == ONESIDED_EVENT_GET) {
		keep_notification(group, entry);
	} else if (entry->queue_data) {
		window = find_window(group, entry->queue_data);
		if (window)
			onesided_window_entry(window, entry);
	} else if (entry->kind == ONESIDED_OP_PUT && entry->status == -ENOMEM) {
		/*
		 * A signal was lost for want of memory. Any other loss is followed by a peer-down
		 * event.
		 */
		note_death(group, group->rank, -ENOMEM);
	}
}

int onesided_progress(struct onesided_group *group, int timeout_ms, enum on_signal on_signal)
{
	struct onesided_entry entries[BATCH];
	int count = onesided_dequeue(group->ring, entries, BATCH);

	if (!count && timeout_ms) {
		const int error = onesided_queue_sleep(group->queue, group->ring,
						       onesided_deadline(timeout_ms), on_signal);

		if (error == EINTR)
			return onesided_interrupted();
		if (error && error != ETIME)
			return onesided_refused(error, NULL, "cannot wait for the group");
		count = onesided_dequeue(group->ring, entries, BATCH);
	}
	for (int i = 0; i < count; i++)
		take_entry(group, &entries[i]);
	return count;
}

int onesided_drain(struct onesided_group *group)
{
	int ret;

	do
		ret = onesided_progress(group, 0, WAIT_GOES_ON);
	while (ret == BATCH);
	return ret < 0 ? ret : 0;
}
