// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A count at the target is a COUNT record, sent behind its operation's data. Unlike a
 * notification it needs no credit, since the target queues nothing for it.
 */
#include "core/grant.h"
#include "core/import.h"
#include "proto/counter/counter.h"

static struct os_import *counter_import(const struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_import *import;

	import = os_import_get(req, op->target_counter_key, op->target_counter_offset,
			       sizeof(struct onesided_counter), ONESIDED_COUNT);
	if (!IS_ERR(import) && !os_counter_aligned((u64)import->skew + op->target_counter_offset))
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

int os_count_step(struct os_peer *peer, struct os_request *req)
{
	int result = send_count(peer, req, req->op.flags & ONESIDED_F_POISON ? OS_COUNT_POISON : 0);

	if (result == OS_STEP_DONE)
		req->flags |= OS_REQ_EFFECT;
	return result;
}

/*
 * A failure before the request's fence has cancelled it. Count an error at the
 * target, which would otherwise wait for ever for this count.
 */
static int cancelled_step(struct os_peer *peer, struct os_request *req)
{
	return send_count(peer, req, OS_COUNT_CANCELLED) == OS_STEP_WAIT ? OS_STEP_WAIT :
									   -ECANCELED;
}

/* Checks the counter's key first, so that a bad one fails the operation before it has an effect. */
int os_count_check_step(struct os_peer *peer, struct os_request *req)
{
	if (req->op.target_counter_key) {
		struct os_import *import;

		if (unlikely(req->barrier.inherited)) {
			req->step = cancelled_step;
			return OS_STEP_MOVED;
		}
		import = counter_import(req);
		if (IS_ERR(import))
			return os_step_error(import);
	}
	req->step = os_counted_of(req)->data_step;
	return OS_STEP_MOVED;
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
	os_counter_count(os_counters_of(peer->ctx), place,
			 record->flags & OS_COUNT_CANCELLED ? -ECANCELED :
			 record->flags & OS_COUNT_POISON ? -EPIPE : 0);
	return 0;
}
