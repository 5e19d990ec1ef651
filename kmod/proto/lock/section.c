// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A section is a lock, a few small puts and the unlock, sent as one record. If the lock is
 * free, the target runs the whole section under its table's spinlock, which saves a round trip
 * and makes nobody wait. Otherwise it runs none of it, and the requests are sent one by one.
 */
#include "core/grant.h"
#include "core/import.h"
#include "proto/lock/lock.h"
#include "proto/lock/trace.h"
#include "proto/rma/rma.h"

#define MAX_PUTS	16
/* After a refusal the lock is likely to stay busy, so this many locks skip the attempt. */
#define BACKOFF		16

static size_t put_size(const struct os_request *put)
{
	return ALIGN(sizeof(struct os_record_put) + put->op.length, OS_RECORD_ALIGN);
}

static bool is_plain(const struct os_request *req, enum onesided_kind opcode)
{
	return req->op.opcode == opcode && !(req->flags & OS_REQ_DOOMED) &&
	       !req->op.target_counter_key &&
	       !(req->op.flags & (ONESIDED_F_FENCE | ONESIDED_F_NOTIFY | ONESIDED_F_VECTOR));
}

static struct os_import *put_import(const struct os_request *put)
{
	return os_import_get(put, put->op.key, put->op.offset, put->op.length, ONESIDED_WRITE);
}

/* Returns how many puts the section has, and adds to *@size. Fails if no section can be made. */
static int measure(const struct os_request *lock, size_t *size)
{
	const struct os_request *req = lock;
	int puts;

	for (puts = 0; puts <= MAX_PUTS && os_chain_follower(req); puts++) {
		int err;

		req = os_chain_follower(req);
		if (is_plain(req, ONESIDED_OP_UNLOCK))
			return req->op.key == lock->op.key &&
			       req->op.offset == lock->op.offset ? puts : -EINVAL;
		if (!is_plain(req, ONESIDED_OP_PUT) || req->op.length > OS_RECORD_MAX)
			break;
		*size += put_size(req);
		if (*size > OS_RECORD_MAX)
			break;
		err = PTR_ERR_OR_ZERO(put_import(req));
		if (err)
			return err;
	}
	return -EINVAL;
}

static int answered(struct os_peer *peer, const struct os_reply_wait *wait,
		    int status, const void *token)
{
	struct os_request *req = wait->owner, *next;
	struct os_flow *flow = req->flow;
	u64 members = wait->cookie;

	/* The reply acts as a flush, even if the section was refused. */
	if (!status || status == -EBUSY)
		flow->flushed = max(flow->flushed, req->done);
	if (!status)
		req->op.data = le64_to_cpup(token);
	else
		os_lock_flow(flow)->section_backoff = BACKOFF;
	req->pending--;
	for (; members--; req = next) {
		next = os_chain_follower(req);
		os_request_set_state(req, OS_REQUEST_QUEUED);
		os_request_set_effect(req, status != -EBUSY);
		if (!status)
			os_flow_finish(req);
		else if (req->abort_status)
			os_flow_abort(req, req->abort_status);
	}
	return !status || status == -EBUSY ? 0 : -EPROTO;
}

static void fill(struct os_request *req, void *to, int puts)
{
	os_request_set_state(req, OS_REQUEST_COMMITTED);
	for (; puts--; to += put_size(req)) {
		req = os_chain_follower(req);
		os_request_set_state(req, OS_REQUEST_COMMITTED);
		os_record_start(to, OS_RECORD_PUT, cpu_to_le32(put_import(req)->slot),
				sizeof(struct os_record_put) + req->op.length);
		os_rma_fill_put(to, req);
	}
	os_request_set_state(os_chain_follower(req), OS_REQUEST_COMMITTED);
}

bool os_section_try(struct os_peer *peer, struct os_request *lock)
{
	struct os_reply_wait wait = {
		.answered = answered,
		.length = sizeof(__le64),
	};
	struct os_record_section *record;
	struct os_flow *flow = lock->flow;
	size_t size = sizeof(*record);
	struct os_import *import;
	int puts;

	if (lock->state == OS_REQUEST_COMMITTED)
		return true;
	if (os_lock_flow(flow)->section_backoff) {
		os_lock_flow(flow)->section_backoff--;
		return false;
	}
	/*
	 * Only a key that has to be resolved can evict another, and then we return
	 * here. So every import that measure() found is still there for fill().
	 */
	puts = measure(lock, &size);
	import = puts < 0 ? ERR_PTR(puts) :
		 os_import_get(lock, lock->op.key, lock->op.offset, 1, ONESIDED_LOCK);
	if (IS_ERR(import))
		return PTR_ERR(import) == -EAGAIN;
	/* The section's unlock acts as a flush, so earlier READs must have completed. */
	if (!os_work_completed(peer, flow->last_read))
		return false;

	wait.cookie = puts + 2;
	record = os_request_ask(peer, lock, OS_RECORD_SECTION, import->slot, size, wait);
	if (record) {
		record->offset = cpu_to_le64(lock->op.offset);
		fill(lock, record->puts, puts);
		/* Save the count that the reply settles: gated requests may be sent meanwhile. */
		lock->done = ++flow->issued;
		flow->flush_posted = lock->done;
	}
	return true;
}

static int run_puts(struct os_peer *peer, const void *puts, size_t length)
{
	size_t at = 0;

	while (at < length) {
		const struct os_record *put = puts + at;
		size_t size = os_record_length(put);

		if (put->type != OS_RECORD_PUT || size > length - at ||
		    size < sizeof(struct os_record_put) ||
		    os_rma_execute_put(peer, put))
			return -EPROTO;
		at += ALIGN(size, OS_RECORD_ALIGN);
	}
	return 0;
}

int os_section_execute(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_section *record = os_record_as(section, head);
	size_t length = os_record_length(head) - sizeof(*record);
	struct os_locks *locks = os_locks_of(peer->ctx);
	u64 offset = le64_to_cpu(record->offset), token;
	struct os_key *key;
	__le64 *reply;
	int err = 0;

	key = os_grant_check(peer, head, offset, 1, ONESIDED_LOCK);
	if (!key || !IS_ALIGNED(length, OS_RECORD_ALIGN))
		return -EPROTO;
	spin_lock(&locks->lock);
	token = os_lock_borrow(locks, key->region, key->offset + offset);
	if (token) {
		trace_onesided_lock(peer->ctx->id, peer->handle, key->offset + offset,
				    false, false);
		err = run_puts(peer, record->puts, length);
		trace_onesided_lock(peer->ctx->id, peer->handle, key->offset + offset, false, true);
	}
	spin_unlock(&locks->lock);

	reply = os_frame_reply(peer, token ? 0 : -EBUSY, token ? sizeof(*reply) : 0);
	if (!reply)
		return -EPROTO;
	if (token)
		*reply = cpu_to_le64(token);
	return err;
}
