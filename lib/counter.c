// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sleeping on a counter. */
#include "internal.h"

int onesided_counter_wait(struct onesided *ctx, struct onesided_counter_ref counter, uint64_t value,
			  uint32_t errors, uint32_t peer, int timeout_ms)
{
	const struct onesided_op op = {
		.opcode = ONESIDED_OP_WAIT,
		.peer = peer,
		.data = errors,
		.gate = counter,
		.gate_value = value,
	};
	struct onesided_entry entry;
	const int gave_up = onesided_block(ctx, &op, sizeof(op), WAIT_ENDS, &entry, timeout_ms);

	if (gave_up < 0)
		return gave_up;
	if (!entry.status)
		return 0;
	if (!gave_up || entry.status != -ECANCELED)
		return onesided_fail_fast(-entry.status, onesided_status_text(entry.status));
	return onesided_gave_up(gave_up, "the counter did not reach the value in time");
}
