// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A window's operations, and waiting for them. */
#include <string.h>

#include "group.h"

#define USER_FLAGS (ONESIDED_F_INLINE | ONESIDED_F_NOTIFY | ONESIDED_F_FENCE)

void onesided_window_entry(struct onesided_window *window, const struct onesided_entry *entry)
{
	struct slot *slot = &window->slots[entry->user_data % WINDOW_DEPTH];
	struct part *part = &window->parts[slot->rank];

	if (slot->data && (!entry->status || entry->status == -EOWNERDEAD))
		*slot->data = entry->data;
	if (slot->status)
		*slot->status = entry->status;
	else if (!part->status)
		part->status = entry->status;
	part->unfinished--;
	part->notifying -= slot->notifies;
	window->notifying -= slot->notifies;
	if (slot->notifies && entry->status && window->group->members[slot->rank].untaken)
		window->group->members[slot->rank].untaken--;
	slot->next_free = window->free_slot;
	window->free_slot = slot - window->slots;
}

int onesided_window_issue(struct onesided_window *window, unsigned int rank, struct onesided_op *op,
			  uint64_t *data, int *status)
{
	struct slot *slot;
	int ret;

	while (window->free_slot == WINDOW_DEPTH) {
		ret = onesided_progress(window->group, -1, WAIT_GOES_ON);
		if (ret < 0)
			return ret;
	}
	op->peer = window->group->members[rank].peer;
	op->user_data = window->free_slot;
	if (op->flags & ONESIDED_F_FENCE && window->parts[rank].status)
		op->flags |= ONESIDED_F_AFTER_FAILURE;
	ret = onesided_submit(window->queue, op, 1);
	if (ret < 0)
		return ret;
	slot = &window->slots[window->free_slot];
	window->free_slot = slot->next_free;
	slot->rank = rank;
	slot->data = data;
	slot->status = status;
	slot->notifies = op->flags & ONESIDED_F_NOTIFY;
	window->parts[rank].unfinished++;
	window->parts[rank].notifying += slot->notifies;
	window->parts[rank].unflushed_notifying |= slot->notifies;
	window->notifying += slot->notifies;
	window->group->members[rank].untaken += slot->notifies;
	return 0;
}

static unsigned int first_of(unsigned int rank)
{
	return rank == ONESIDED_RANK_ALL ? 0 : rank;
}

static unsigned int end_of(const struct onesided_window *window, unsigned int rank)
{
	return rank == ONESIDED_RANK_ALL ? window->group->size : rank + 1;
}

/*
 * Submits a flush, if one is needed. A notifying operation completes only when the target has room
 * for the notification, so a flush is used to learn sooner that its data has arrived.
 */
static void start_flush(struct onesided_window *window, unsigned int rank, enum settle how)
{
	struct onesided_op flush = { .opcode = ONESIDED_OP_FLUSH };
	struct part *part = &window->parts[rank];
	int ret;

	if (!(part->unflushed && how != SETTLE_BUFFERS) &&
	    !(part->unflushed_notifying && part->notifying))
		return;
	ret = onesided_window_issue(window, rank, &flush, NULL, NULL);
	part->unflushed = ret;
	part->unflushed_notifying = ret;
	if (!part->status)
		part->status = ret;
}

int onesided_window_await(struct onesided_window *window, unsigned int rank, enum settle how,
			  enum on_signal on_signal)
{
	for (unsigned int each = first_of(rank); each < end_of(window, rank); each++)
		start_flush(window, each, how);
	for (unsigned int each = first_of(rank); each < end_of(window, rank); each++) {
		const struct part *part = &window->parts[each];

		while (part->unfinished > (how == SETTLE_NOTIFICATIONS ? 0 : part->notifying)) {
			const int ret = onesided_progress(window->group, -1, on_signal);

			if (ret < 0)
				return ret;
		}
	}
	return 0;
}

/* Gives the failures that have been collected, and forgets them. */
static int report(struct onesided_window *window, unsigned int rank)
{
	int failure = 0;

	for (unsigned int each = first_of(rank); each < end_of(window, rank); each++) {
		struct part *part = &window->parts[each];

		if (part->status)
			failure = onesided_fail(-part->status, "an operation on rank %u failed: %s",
						each, onesided_status_text(part->status));
		part->status = 0;
	}
	return failure;
}

int onesided_window_settle(struct onesided_window *window, unsigned int rank, enum settle how)
{
	const int ret = onesided_window_await(window, rank, how, WAIT_GOES_ON);

	return ret ? ret : report(window, rank);
}

/*
 * Out of credit, this fails with EAGAIN. Waiting could deadlock with a target that is itself
 * waiting for this member.
 */
static int make_room_to_notify(struct onesided_window *window, unsigned int rank)
{
	const struct member *target = &window->group->members[rank];
	int ret = target->untaken < GROUP_NOTIFICATIONS ? 0 : onesided_drain(window->group);

	if (!ret && target->untaken >= GROUP_NOTIFICATIONS && !target->status)
		return onesided_fail(EAGAIN, "rank %u has yet to take %d notifications from here",
				     rank, GROUP_NOTIFICATIONS);
	while (ret >= 0 && window->notifying == WINDOW_NOTIFYING)
		ret = onesided_progress(window->group, -1, WAIT_ENDS_UNLESS_RESTART);
	return ret < 0 ? ret : 0;
}

static int check_access(const struct onesided_window *window, unsigned int rank)
{
	const int ret = onesided_check_rank(window->group, rank);

	if (ret)
		return ret;
	if (window->access == ACCESS_FENCE_IDLE || window->access == ACCESS_FENCE ||
	    window->parts[rank].locked || window->parts[rank].started)
		return 0;
	return onesided_fail(EILSEQ, "no epoch is open to rank %u; fence, start or lock first",
			     rank);
}

static int copy_op(struct onesided_op *op, const struct onesided_op *given, size_t size)
{
	if (size < offsetof(struct onesided_op, target_counter_key))
		return onesided_fail_fast(EINVAL, "the size is less than that of an operation");
	for (size_t i = sizeof(*op); i < size; i++)
		if (((const char *)given)[i])
			return onesided_fail_fast(E2BIG, "the operation needs a newer library");
	memcpy(op, given, size < sizeof(*op) ? size : sizeof(*op));
	if (op->opcode != ONESIDED_OP_PUT && op->opcode != ONESIDED_OP_GET &&
	    op->opcode != ONESIDED_OP_ATOMIC && op->opcode != ONESIDED_OP_FETCH)
		return onesided_fail_fast(EINVAL, "a window takes put, get, atomic and fetch");
	if (op->flags & ~USER_FLAGS)
		return onesided_fail_fast(EINVAL,
					  "a window takes the flags inline, notify and fence");
	return 0;
}

int onesided_window_submit_sized(struct onesided_window *window, unsigned int rank,
				 const struct onesided_op *given, size_t op_size, uint64_t *old)
{
	struct onesided_op op = { 0 };
	int ret = check_access(window, rank);

	if (!ret)
		ret = copy_op(&op, given, op_size);
	if (!ret && op.flags & ONESIDED_F_NOTIFY)
		ret = make_room_to_notify(window, rank);
	if (ret)
		return ret;
	if (!op.key)
		op.key = window->parts[rank].share.key;
	ret = onesided_window_issue(window, rank, &op, op.opcode == ONESIDED_OP_FETCH ? old : NULL,
				    NULL);
	if (ret)
		return ret;
	/* A get or fetch needs no flush: its completion shows that the target has done it. */
	if (op.opcode == ONESIDED_OP_PUT || op.opcode == ONESIDED_OP_ATOMIC)
		window->parts[rank].unflushed = true;
	if (window->access == ACCESS_FENCE_IDLE)
		window->access = ACCESS_FENCE;
	return 0;
}

static int flush(struct onesided_window *window, unsigned int rank, enum settle how)
{
	int ret = 0;

	if (rank != ONESIDED_RANK_ALL)
		ret = check_access(window, rank);
	else if (window->access == ACCESS_NONE)
		ret = onesided_wrong_epoch(window, "flush");
	if (!ret)
		ret = onesided_window_await(window, rank, how, WAIT_ENDS_UNLESS_RESTART);
	return ret ? ret : report(window, rank);
}

int onesided_window_flush(struct onesided_window *window, unsigned int rank)
{
	return flush(window, rank, SETTLE_DATA);
}

int onesided_window_flush_local(struct onesided_window *window, unsigned int rank)
{
	return flush(window, rank, SETTLE_BUFFERS);
}
