// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Put and get. Large ones go direct, as RDMA WRITEs or READs, in pieces. A small one
 * goes direct if it is alone and its MR is ready, since that needs no CPU at the
 * target. Otherwise it is a record, and shares a frame with other work.
 */
#include "core/grant.h"
#include "core/import.h"
#include "proto/rma/rma.h"

static_assert(sizeof(struct os_record_put) + ONESIDED_PACK_MAX <= OS_RECORD_MAX &&
	      ONESIDED_PACK_MAX <= OS_REPLY_MAX);

static int take_memory(struct os_request *req)
{
	const struct onesided_op *op = &req->op;

	if (op->flags & ONESIDED_F_VECTOR)
		return op->flags & (ONESIDED_F_INLINE | OS_LINGER_FLAGS) ? -EINVAL :
		       os_vector_prepare(req);
	if (op->shapes)
		return -EINVAL;
	os_rma_of(req)->extent = op->length;
	if (op->flags & ONESIDED_F_INLINE)
		return os_request_copy_in(req, &op->local, 1);
	if (op->flags & OS_LINGER_FLAGS)
		return -EINVAL;
	return os_request_use_region(req, OS_REGION_LOCAL, op->region,
				     op->local, op->length, os_is_get(req));
}

/* A put with no key, no bytes and no notification is only its count. */
static int count_only_step(struct os_peer *peer, struct os_request *req)
{
	return os_rma_data_sent(req);
}

static int rma_prepare(struct os_context *ctx, struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	int err;

	if (op->atomic | op->type | op->space | op->result | op->result_region ||
	    (op->data && !(op->flags & ONESIDED_F_NOTIFY)))
		return -EINVAL;
	err = take_memory(req);
	if (unlikely(op->target_counter_key) && !os_is_get(req) && !op->key && !op->offset &&
	    !op->length && !(op->flags & ONESIDED_F_NOTIFY))
		req->step = count_only_step;
	return err ?: os_counter_prepare(req);
}

static __always_inline void read_local(const struct os_request *req, void *to)
{
	if (req->region)
		os_span_read(os_request_rest(req), to);
	else if (req->op.length)
		memcpy(to, req->copy.bytes, req->op.length);
}

void os_rma_fill_put(struct os_record_put *put, const struct os_request *req)
{
	put->offset = cpu_to_le64(req->op.offset);
	read_local(req, put->data);
}

/* Puts of 8 bytes are the commonest, and a WORDS record halves their size on the wire. */
static int put_in_frame(struct os_peer *peer, struct os_request *req,
			const struct os_import *import)
{
	struct os_record_put *put;
	struct os_wire_word *word;

	if (req->op.length == sizeof(word->data) && req->op.offset <= U32_MAX) {
		word = os_frame_append(peer, OS_RECORD_WORDS, import->slot, sizeof(*word));
		if (!word)
			return OS_STEP_WAIT;
		word->offset = cpu_to_le32(req->op.offset);
		read_local(req, word->data);
	} else {
		put = os_frame_add(peer, OS_RECORD_PUT, import->slot,
				   sizeof(*put) + req->op.length);
		if (!put)
			return OS_STEP_WAIT;
		os_rma_fill_put(put, req);
	}
	os_request_in_frame(peer, req);
	os_request_issued(req);
	return os_rma_data_sent(req);
}

static int execute_words(struct os_peer *peer, const struct os_record *record)
{
	const struct os_wire_word *word = os_record_as(words, record)->words;
	const struct os_key *key = os_grant_check(peer, record, 0, 0, ONESIDED_WRITE);
	size_t length = os_record_length(record) - sizeof(*record);
	const struct os_wire_word *end = word + length / sizeof(*word);

	if (!key || length % sizeof(*word))
		return -EPROTO;
	for (; word < end; word++) {
		u32 offset = le32_to_cpu(word->offset);

		if (!os_range_fits(offset, sizeof(word->data), key->length))
			return -EPROTO;
		os_span_write(os_key_span(key, offset, sizeof(word->data)), word->data);
	}
	return 0;
}

int os_rma_execute_put(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_put *put = os_record_as(put, record);
	size_t length = os_record_length(record) - sizeof(*put);
	u64 offset = le64_to_cpu(put->offset);
	struct os_key *key;

	key = os_grant_check(peer, record, offset, length, ONESIDED_WRITE);
	if (!key)
		return -EPROTO;
	os_span_write(os_key_span(key, offset, length), put->data);
	return 0;
}

static int got(struct os_peer *peer, const struct os_reply_wait *wait, int status, const void *body)
{
	struct os_request *req = wait->owner;

	if (!status)
		os_span_write(os_request_rest(req), body);
	os_request_answered(req, status);
	return 0;
}

static int get_in_frame(struct os_peer *peer, struct os_request *req,
			const struct os_import *import)
{
	const struct os_reply_wait wait = {
		.answered = got,
		.length = req->op.length,
	};
	struct os_record_get *get;

	get = os_request_ask(peer, req, OS_RECORD_GET, import->slot, sizeof(*get), wait);
	if (!get)
		return OS_STEP_WAIT;
	get->offset = cpu_to_le64(req->op.offset);
	get->length = cpu_to_le32(req->op.length);
	get->reserved = 0;
	os_request_issued(req);
	return os_rma_data_sent(req);
}

static int execute_get(struct os_peer *peer, const struct os_record *record)
{
	const struct os_record_get *get = os_record_as(get, record);
	u64 offset = le64_to_cpu(get->offset);
	u32 length = le32_to_cpu(get->length);
	struct os_key *key;
	void *body;

	key = os_grant_check(peer, record, offset, length, ONESIDED_READ);
	if (!key || length > OS_REPLY_MAX)
		return -EPROTO;
	body = os_frame_reply(peer, 0, length);
	if (!body)
		return -EPROTO;
	os_span_read(os_key_span(key, offset, length), body);
	return 0;
}

static int move_piece(struct os_peer *peer, struct os_request *req, struct os_remote_mr *mr)
{
	long length = os_rma_transfer(peer, req, mr, req->op.offset + req->done,
				      os_request_rest(req));

	if (length <= 0)
		return length ?: OS_STEP_WAIT;
	return req->done < req->op.length ? OS_STEP_MORE : os_rma_data_sent(req);
}

/* Whether other records are likely to go in a frame now, which this request could share. */
static bool has_company(const struct os_peer *peer, const struct os_request *req)
{
	return peer->frames.open || peer->frames.gathering || req->op.flags & ONESIDED_F_NOTIFY ||
	       req->op.target_counter_key || !list_is_singular(req->list);
}

static int rma_step(struct os_peer *peer, struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct os_remote_mr *mr = NULL;
	struct os_import *import;

	import = os_import_get(req, op->key, op->offset, op->length,
			       os_is_get(req) ? ONESIDED_READ : ONESIDED_WRITE);
	if (IS_ERR(import))
		return os_step_error(import);
	if (!op->length)
		return os_rma_data_sent(req);

	if (req->region && (op->length > os_pack_bytes(req) || req->done))
		mr = os_import_get_mr(peer, import, op->offset + req->done);
	else if (req->region && !has_company(peer, req))
		mr = os_import_try_mr(peer, import, op->offset);

	if (IS_ERR(mr))
		return os_step_error(mr);
	if (mr)
		return move_piece(peer, req, mr);
	return os_is_get(req) ? get_in_frame(peer, req, import) :
				put_in_frame(peer, req, import);
}

static const struct os_op_def put_def = {
	.flags = ONESIDED_F_NOTIFY | ONESIDED_F_INLINE | OS_LINGER_FLAGS |
		 ONESIDED_F_POISON | ONESIDED_F_VECTOR,
	.accesses = true,
	.posts = true,
	.prepare = rma_prepare,
	.step = rma_step,
};

static const struct os_op_def get_def = {
	.reads = true,
	.flags = ONESIDED_F_NOTIFY | ONESIDED_F_POISON | ONESIDED_F_VECTOR,
	.accesses = true,
	.posts = true,
	.prepare = rma_prepare,
	.step = rma_step,
};

OS_PROTO(os_rma_proto) = {
	.ops = {
		[ONESIDED_OP_PUT] = &put_def,
		[ONESIDED_OP_GET] = &get_def,
		[ONESIDED_OP_FLUSH] = &os_flush_def,
		[ONESIDED_OP_LOOKUP] = &os_lookup_def,
	},
	.records = {
		OS_RECORD_DEF(PUT, os_record_put, os_rma_execute_put),
		OS_RECORD_DEF(WORDS, os_record_words, execute_words),
		OS_RECORD_DEF(GET, os_record_get, execute_get),
		OS_RECORD_DEF(SCATTER, os_record_vector, os_vector_execute_scatter),
		OS_RECORD_DEF(GATHER, os_record_vector, os_vector_execute_gather),
		OS_RECORD_DEF(NOTIFY, os_record_notify, os_notify_execute),
		OS_RECORD_DEF(LOOKUP, os_record_lookup, os_lookup_execute),
	},
	.options[ONESIDED_OPT_PACK_BYTES] = { 0, ONESIDED_PACK_MAX, SZ_1K },
};
