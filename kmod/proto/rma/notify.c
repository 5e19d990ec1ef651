// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A notification is a NOTIFY record, sent behind its operation's data. It needs a credit for
 * the target's inbox. Without one it waits on OS_FLOW_NOTIFY, where it holds back no data.
 */
#include "core/grant.h"
#include "core/import.h"
#include "proto/rma/rma.h"

static int notify_step(struct os_peer *peer, struct os_request *req)
{
	const struct os_reply_wait wait = { .answered = os_request_confirmed };
	bool get = os_is_get(req);
	bool answer = !peer->link->acknowledges;
	struct os_frames *frames = &peer->frames;
	struct os_record_notify *notify;
	struct os_import *import;

	if (get && os_request_is_reading(req))
		return OS_STEP_WAIT;
	import = os_import_get(req, req->op.key, req->op.offset, os_rma_of(req)->extent,
			       get ? ONESIDED_READ : ONESIDED_WRITE);
	if (IS_ERR(import))
		return os_step_error(import);
	if ((u16)(frames->notifications_sent - frames->notifications_acked) ==
	    OS_WIRE_NOTIFICATIONS)
		return OS_STEP_WAIT;

	/* Completion must mean arrival, so ask for a reply if the link does not promise that. */
	if (answer)
		notify = os_request_ask(peer, req, OS_RECORD_NOTIFY, import->slot,
					sizeof(*notify), wait);
	else
		notify = os_frame_add(peer, OS_RECORD_NOTIFY, import->slot, sizeof(*notify));
	if (!notify)
		return OS_STEP_WAIT;
	notify->head.flags = (get ? OS_NOTIFY_GET : 0) | (answer ? OS_NOTIFY_ANSWER : 0);
	notify->offset = cpu_to_le64(req->op.offset);
	notify->length = cpu_to_le64(os_rma_of(req)->extent);
	notify->data = cpu_to_le64(req->op.data);
	frames->notifications_sent++;
	req->flags |= OS_REQ_EFFECT;
	req->flow->unconfirmed = true;
	os_request_in_frame(peer, req);
	return OS_STEP_DONE;
}

static int start_notifying(struct os_request *req)
{
	if (!(req->op.flags & ONESIDED_F_NOTIFY))
		return OS_STEP_DONE;
	os_flow_move(req, OS_FLOW_NOTIFY, notify_step);
	return OS_STEP_MOVED;
}

static int count_step(struct os_peer *peer, struct os_request *req)
{
	int result;

	if (os_is_get(req) && os_request_is_reading(req))
		return OS_STEP_WAIT;
	result = os_count_step(peer, req);
	return result == OS_STEP_DONE ? start_notifying(req) : result;
}

int os_rma_announce(struct os_request *req)
{
	const bool notifies = req->op.flags & ONESIDED_F_NOTIFY;

	if (!req->op.target_counter_key)
		return start_notifying(req);
	/*
	 * A get leaves the main list while it waits for its data. If it also notifies,
	 * it waits on the notify list, to keep its place among the notifications.
	 */
	if (os_is_get(req))
		os_flow_move(req, notifies ? OS_FLOW_NOTIFY : OS_FLOW_READING, count_step);
	req->step = count_step;
	return OS_STEP_MOVED;
}

int os_notify_execute(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_notify *notify = os_record_as(notify, record);
	bool get = record->flags & OS_NOTIFY_GET;
	struct os_frames *frames = &peer->frames;
	struct onesided_entry entry = {
		.kind = get ? ONESIDED_EVENT_GET : ONESIDED_EVENT_PUT,
		.peer = peer->handle,
		.data = le64_to_cpu(notify->data),
		.offset = le64_to_cpu(notify->offset),
		.length = le64_to_cpu(notify->length),
	};
	struct os_key *key;

	/* The process will index its memory by this range, so it is checked. */
	key = os_grant_check(peer, record, entry.offset, entry.length,
			     get ? ONESIDED_READ : ONESIDED_WRITE);
	if (!key || (u16)(frames->notifications_seen -
			  frames->notifications_advertised) >= OS_WIRE_NOTIFICATIONS)
		return -EPROTO;
	if (record->flags & OS_NOTIFY_ANSWER && !os_frame_reply(peer, 0, 0))
		return -EPROTO;
	entry.key = key->value;
	frames->notifications_seen++;
	os_inbox_post(peer->inbox, &entry, OS_EVENT_NOTIFICATION);
	return 0;
}
