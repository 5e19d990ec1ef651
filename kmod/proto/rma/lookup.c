// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asking a peer for the key that it has published under a name. */
#include "core/grant.h"
#include "proto/rma/rma.h"

static int lookup_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (op->key || op->offset || op->data || !op->length ||
	    op->length > ONESIDED_NAME_MAX || os_op_has_extras(op))
		return -EINVAL;
	return os_request_copy_in(req, &op->local, 1) ?: os_counter_prepare(req);
}

static int found(struct os_peer *peer, const struct os_reply_wait *wait,
		 int status, const void *body)
{
	struct os_request *req = wait->owner;
	const struct os_wire_key *key = body;

	if (!status) {
		req->op.key = le64_to_cpu(key->key);
		req->op.length = le64_to_cpu(key->length);
		req->op.data = key->rights;
	}
	os_request_answered(req, status);
	return 0;
}

static int lookup_step(struct os_peer *peer, struct os_request *req)
{
	const struct os_reply_wait wait = {
		.answered = found,
		.length = sizeof(struct os_wire_key),
	};
	struct os_record_lookup *lookup;

	lookup = os_request_ask(peer, req, OS_RECORD_LOOKUP, 0,
				sizeof(*lookup) + req->op.length, wait);
	if (!lookup)
		return OS_STEP_WAIT;
	memcpy(lookup->name, req->copy.bytes, req->op.length);
	return OS_STEP_DONE;
}

int os_lookup_execute(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_lookup *lookup = os_record_as(lookup, record);
	struct os_context *ctx = peer->ctx;
	struct os_key *key;
	int err;

	spin_lock(&ctx->mem.keys_lock);
	key = os_key_find_name(&ctx->mem, lookup->name, os_record_length(record) - sizeof(*lookup));
	if (key)
		err = os_grant_describe(peer, key);
	else
		err = os_frame_reply(peer, -ENOENT, 0) ? 0 : -EPROTO;
	spin_unlock(&ctx->mem.keys_lock);
	return err;
}

const struct os_op_def os_lookup_def = {
	.prepare = lookup_prepare,
	.step = lookup_step,
};
