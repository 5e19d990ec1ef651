// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Blocking send and receive. */
#include "internal.h"

static bool is_send(const struct onesided_op *op)
{
	return op->opcode == ONESIDED_OP_SEND || op->opcode == ONESIDED_OP_SEND_SYNC;
}

/* A flush has nothing to wait for on a blocking call's queue, so it fails only for a dead peer. */
static int cause_if_down(struct onesided *ctx, uint32_t peer)
{
	const struct onesided_op flush = { .opcode = ONESIDED_OP_FLUSH, .peer = peer };
	struct onesided_entry entry = { 0 };

	onesided_block(ctx, &flush, sizeof(flush), WAIT_GOES_ON, &entry, -1);
	return entry.status;
}

static int outcome(struct onesided *ctx, struct onesided_entry *entry, int gave_up)
{
	if (gave_up && entry->status == -ECANCELED) {
		int cause;

		if (!(entry->flags & ONESIDED_ENTRY_MAYBE))
			return onesided_gave_up(gave_up, "the message was not matched in time");
		/* Either a receive had the message, or the peer never answered the withdrawal. */
		cause = cause_if_down(ctx, entry->peer);
		if (!cause)
			return onesided_fail_fast(
				ECANCELED,
				"the time ran out after the message was matched; it may have arrived");
		entry->status = cause;
	}
	if (entry->status)
		return onesided_fail_fast(-entry->status, onesided_status_text(entry->status));
	return 0;
}

int onesided_message_sized(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
			   struct onesided_entry *entry, int timeout_ms)
{
	struct onesided_entry unwanted;
	int ret;

	if (!entry)
		entry = &unwanted;
	*entry = (struct onesided_entry){ 0 };
	if (op->opcode < ONESIDED_OP_SEND || op->opcode > ONESIDED_OP_SIZES ||
	    (op->flags & ~ONESIDED_F_INLINE))
		return onesided_fail_fast(
			EINVAL,
			"a blocking call takes a message operation, with no flag but ONESIDED_F_INLINE");
	ret = onesided_block(ctx, op, op_size, is_send(op) ? WAIT_ENDS_UNLESS_RESTART : WAIT_ENDS,
			     entry, timeout_ms);
	return ret < 0 ? ret : outcome(ctx, entry, ret);
}

int onesided_send(struct onesided *ctx, uint32_t peer, uint64_t tag, const void *bytes,
		  size_t length, int timeout_ms)
{
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_SEND,
		.peer = peer,
		.tag = tag,
		.local = (uintptr_t)bytes,
		.length = length,
	};

	return onesided_message(ctx, &op, NULL, timeout_ms);
}

int onesided_recv(struct onesided *ctx, uint32_t peer, uint64_t tag, uint64_t ignore, void *bytes,
		  size_t length, struct onesided_entry *entry, int timeout_ms)
{
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_RECV,
		.peer = peer,
		.tag = tag,
		.ignore = ignore,
		.local = (uintptr_t)bytes,
		.length = length,
	};

	return onesided_message(ctx, &op, entry, timeout_ms);
}
