// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A loop's operations, from their submission to their callbacks. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "loop.h"

#define FIRST_SLOTS 64
/*
 * A quiet operation has no entry that could free a slot, so it gets none. To let it be cancelled,
 * the module gets the caller's user_data XORed with this, which is unlikely to be a slot's index.
 */
#define QUIET_DISGUISE UINT64_C(0x9e3779b900000000)

static void free_slot(struct onesided_loop *loop, uint32_t index)
{
	loop->slots[index] = (struct loop_slot){ .next_free = loop->free_slot };
	if (index)
		loop->free_slot = index;
}

/* Gives 0 if there is no memory. */
static uint32_t take_slot(struct onesided_loop *loop, struct loop_function function,
			  uint64_t user_data)
{
	uint32_t index;

	if (!loop->free_slot) {
		const uint32_t count = MAX(2 * loop->slot_count, FIRST_SLOTS);
		struct loop_slot *const slots = reallocarray(loop->slots, count, sizeof(*slots));

		if (!slots)
			return 0;
		loop->slots = slots;
		for (index = count; index-- > loop->slot_count;)
			free_slot(loop, index);
		loop->slot_count = count;
	}
	index = loop->free_slot;
	loop->free_slot = loop->slots[index].next_free;
	loop->slots[index] =
		(struct loop_slot){ .function = function, .user_data = user_data, .busy = true };
	return index;
}

static struct onesided_op *copy_at(const struct onesided_loop *loop, size_t op_size, unsigned int i)
{
	return (struct onesided_op *)(loop->copies + i * op_size);
}

static void free_slots(struct onesided_loop *loop, size_t op_size, unsigned int from,
		       unsigned int to)
{
	for (unsigned int i = from; i < to; i++)
		if (copy_at(loop, op_size, i)->user_data &&
		    !(copy_at(loop, op_size, i)->flags & ONESIDED_F_QUIET))
			free_slot(loop, copy_at(loop, op_size, i)->user_data);
}

static bool has_unreported_failure(const struct onesided_loop *loop, uint32_t peer)
{
	for (const struct onesided_entry *entry = loop->unreported; entry != loop->unreported_end;
	     entry++)
		if (entry->status && entry->peer == peer && entry->queue_data != CONTROL_QUEUE &&
		    (entry->kind == ONESIDED_OP_PUT || entry->kind == ONESIDED_OP_GET ||
		     entry->kind == ONESIDED_OP_ATOMIC || entry->kind == ONESIDED_OP_FETCH))
			return true;
	return false;
}

/* Copies the operations, and gives a slot to each that will have an entry. */
static int prepare(struct onesided_loop *loop, const struct onesided_op *ops, size_t op_size,
		   unsigned int count, struct loop_function function)
{
	bool continues_receive = false;

	if (count > loop->copies_size / op_size) {
		unsigned char *const copies = reallocarray(loop->copies, count, op_size);

		if (!copies)
			return onesided_fail_fast(ENOMEM, "out of memory");
		loop->copies = copies;
		loop->copies_size = count * op_size;
	}
	memcpy(loop->copies, ops, count * op_size);
	for (unsigned int i = 0; i < count; i++) {
		struct onesided_op *const op = copy_at(loop, op_size, i);

		if (op->flags & ONESIDED_F_FENCE && has_unreported_failure(loop, op->peer))
			op->flags |= ONESIDED_F_AFTER_FAILURE;
		if (function.run && op->flags & ONESIDED_F_INJECT)
			op->flags = (op->flags & ~ONESIDED_F_INJECT) | ONESIDED_F_LINGER;
		/* If the result could be a slot's index, use 0 and give up cancelling. */
		if (op->flags & ONESIDED_F_QUIET) {
			op->user_data ^= QUIET_DISGUISE;
			op->user_data = op->user_data > UINT32_MAX ? op->user_data : 0;
		} else if (continues_receive || (op->flags & ONESIDED_F_INJECT)) {
			op->user_data = 0;
		} else {
			op->user_data = take_slot(loop, function, op->user_data);
			if (!op->user_data) {
				free_slots(loop, op_size, 0, i);
				return onesided_fail_fast(ENOMEM, "out of memory");
			}
		}
		continues_receive = op->opcode == ONESIDED_OP_RECV && (op->flags & ONESIDED_F_MORE);
	}
	return 0;
}

static int grow(struct onesided_loop *loop)
{
	const unsigned int depth = MIN(2 * loop->depth, loop->max_depth);
	int ret;

	if (depth == loop->depth)
		return onesided_fail_fast(
			EAGAIN, "the loop is full; make progress, or give it a greater depth");
	ret = onesided_ring_resize(loop->ring, loop_ring_entries(loop, depth), loop->event_entries);
	if (!ret)
		ret = onesided_queue_resize(loop->queue, depth);
	if (!ret)
		loop->depth = depth;
	return ret;
}

int onesided_loop_submit_sized(struct onesided_loop *loop, const struct onesided_op *ops,
			       size_t op_size, unsigned int count, onesided_callback callback,
			       void *arg)
{
	const char *const earlier = onesided_last_error();
	unsigned int accepted = 0;
	int ret = 0;

	if (loop->closed)
		return onesided_refused(EBADFD, NULL,
					"cannot submit to a loop that is being destroyed");
	if (!count)
		return onesided_commit(loop->queue);
	if (op_size < offsetof(struct onesided_op, key) || op_size % sizeof(uint64_t))
		return onesided_fail(EINVAL, "%zu is not the size of an operation", op_size);
	/* A message of more buffers than the depth would be refused as too long, not as too early. */
	while (!ret && loop->depth < MIN(count, loop->max_depth))
		ret = grow(loop);
	if (!ret)
		ret = prepare(loop, ops, op_size, count, (struct loop_function){ callback, arg });
	if (ret)
		return ret;

	while (ret >= 0 && accepted < count) {
		ret = onesided_submit_sized(loop->queue, copy_at(loop, op_size, accepted), op_size,
					    count - accepted, 0, 0);
		if (ret == -EAGAIN)
			ret = grow(loop);
		else if (ret > 0)
			accepted += ret;
	}
	if (accepted == count)
		onesided_restore_error(earlier);
	free_slots(loop, op_size, accepted, count);
	return accepted ? (int)accepted : ret;
}

int onesided_loop_cancel(struct onesided_loop *loop, uint64_t user_data)
{
	const char *const earlier = onesided_last_error();
	const uint64_t quiet = user_data ^ QUIET_DISGUISE;
	int best;

	if (loop->closed)
		return onesided_cancel_failed(EBADFD);
	best = quiet > UINT32_MAX ? onesided_cancel(loop->queue, quiet) : -ENOENT;
	if (best && best != -ENOENT && best != -EALREADY)
		return best;
	for (uint32_t i = 1; i < loop->slot_count; i++) {
		int ret;

		if (!loop->slots[i].busy || loop->slots[i].user_data != user_data)
			continue;
		ret = onesided_cancel(loop->queue, i);
		if (ret && ret != -ENOENT && ret != -EALREADY)
			return ret;
		if (best && ret != -ENOENT)
			best = ret;
	}
	if (best)
		return onesided_cancel_failed(-best);
	onesided_restore_error(earlier);
	return 0;
}

void onesided_loop_complete(struct onesided_loop *loop, struct onesided_entry *entry)
{
	const uint64_t index = entry->user_data;
	struct loop_function function = { 0 };

	if (index < loop->slot_count && loop->slots[index].busy) {
		function = loop->slots[index].function;
		entry->user_data = loop->slots[index].user_data;
		free_slot(loop, index);
	}
	if (function.run)
		function.run(entry, function.arg);
	else
		onesided_loop_handle(loop, entry);
}
