// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A count at the target is a record behind its operation's data. It needs no
 * credit, since it takes no room there.
 */
#include "core/grant.h"
#include "core/import.h"
#include "proto/op.h"

static struct os_import *counter_import(const struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_import *import;

	import = os_import_get(req, op->target_counter_key, op->target_counter_offset,
			       sizeof(struct onesided_counter), ONESIDED_COUNT);
	if (!IS_ERR(import) &&
	    !os_counter_aligned((u64)import->skew + op->target_counter_offset))
		return ERR_PTR(-EINVAL);
	return import;
}

/* Returns a step's result. */
static int send_count(struct os_peer *peer, struct os_request *req, u8 flags)
{
	struct os_import *import = counter_import(req);
	struct os_record_count *record;

	if (IS_ERR(import))
		return os_step_error(import);
	record = os_frame_add(peer, OS_RECORD_COUNT, import->slot, sizeof(*record));
	if (!record)
		return OS_STEP_WAIT;
	record->head.flags = flags;
	record->offset = cpu_to_le64(req->op.target_counter_offset);
	os_request_in_frame(peer, req);
	req->flow->issued++;
	return OS_STEP_DONE;
}

static int count_step(struct os_peer *peer, struct os_request *req)
{
	int result;

	if (os_is_get(req) && os_request_is_reading(req))
		return OS_STEP_WAIT;
	result = send_count(peer, req, req->op.flags & ONESIDED_F_POISON ? OS_COUNT_POISON : 0);
	if (result != OS_STEP_DONE)
		return result;
	req->effect = true;
	return os_notify_after(req);
}

/* A failure before its fence has cancelled it, and the target must not wait for its count. */
static int cancelled_step(struct os_peer *peer, struct os_request *req)
{
	return send_count(peer, req, OS_COUNT_CANCELLED) == OS_STEP_WAIT ? OS_STEP_WAIT :
									   -ECANCELED;
}

int os_count_next(struct os_request *req)
{
	/* A get waits for its data aside, and keeps its notification's place. */
	if (os_is_get(req))
		os_flow_move(req, req->op.flags & ONESIDED_F_NOTIFY ? OS_FLOW_NOTIFY :
								      OS_FLOW_COUNTS,
			     count_step);
	req->step = count_step;
	return OS_STEP_MOVED;
}

int os_count_check_step(struct os_peer *peer, struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_import *import;

	req->step = req->data_step;
	if (!op->target_counter_key)
		return OS_STEP_MOVED;
	if (unlikely(req->inherited)) {
		req->step = cancelled_step;
		return OS_STEP_MOVED;
	}
	if (op->opcode == ONESIDED_OP_PUT && !op->key && !op->offset && !op->length &&
	    !(op->flags & ONESIDED_F_NOTIFY))
		return os_count_after(req);
	import = counter_import(req);
	if (!IS_ERR(import))
		return OS_STEP_MOVED;
	req->step = os_count_check_step;
	return os_step_error(import);
}

int os_count_execute(struct os_peer *peer, const struct os_record *record)
{
	u64 offset = le64_to_cpu(os_record_as(count, record)->offset), place;
	struct os_key *key = os_grant_check(peer, record, offset,
					    sizeof(struct onesided_counter), ONESIDED_COUNT);

	if (!key)
		return -EPROTO;
	place = os_counter_place(key->region, key->offset + offset);
	if (!os_counter_aligned(place))
		return -EPROTO;
	os_counter_count(peer->ctx->counters, place,
			 record->flags & OS_COUNT_CANCELLED ? -ECANCELED :
			 record->flags & OS_COUNT_POISON ? -EPIPE : 0);
	return 0;
}
