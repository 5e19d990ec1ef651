// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Atomics are records that the target's module executes with the CPU's instructions. An
 * adapter's atomics would not do: mlx5 refuses them to the kernel, siw has none, and they are
 * not atomic against the CPU. An array goes in pieces, which keep their order as all records do.
 */
#include "core/grant.h"
#include "core/import.h"
#include "proto/atomic/element.h"
#include "proto/atomic/wire.h"
#include "proto/counter/counter.h"

#define MAX_DATA	(OS_RECORD_MAX - sizeof(struct os_record_atomic))
/* Lost races allowed for one record, so that local threads cannot keep a softirq spinning. */
#define MAX_RETRIES	100000

static_assert(MAX_DATA <= OS_REPLY_MAX);
static_assert(IS_ALIGNED(MAX_DATA, 2 * sizeof(u64)));

struct os_atomic_request {
	struct os_counted counted;
	unsigned int element_size;
};

static struct os_atomic_request *atomic_of(const struct os_request *req)
{
	return os_request_private(req, struct os_atomic_request);
}

/* How many input arrays an operation takes: none, operands, or operands and compare values. */
static unsigned int inputs_of(unsigned int atomic)
{
	if (atomic == ONESIDED_LOAD)
		return 0;
	return atomic == ONESIDED_COMPARE_SWAP ? 2 : 1;
}

static int take_scalars(struct os_request *req, unsigned int size)
{
	const struct onesided_op *op = &req->op;

	if (op->local || op->length != size ||
	    (op->data | op->compare) & ~GENMASK_ULL(size * BITS_PER_BYTE - 1, 0))
		return -EINVAL;
	req->copy.bytes = req->copy.small;
	os_element_store(req->copy.bytes, size, op->data);
	os_element_store(req->copy.bytes + size, size, op->compare);
	return 0;
}

static int take_inputs(struct os_request *req, unsigned int size)
{
	const struct onesided_op *op = &req->op;
	const u64 places[] = { op->local, op->compare };
	bool is_inline = op->flags & ONESIDED_F_INLINE;
	unsigned int count = inputs_of(op->atomic), i;
	int err = 0;

	if ((count < 2 && op->compare) || (op->flags & OS_LINGER_FLAGS && !is_inline))
		return -EINVAL;
	if (!count)
		return is_inline || op->region || op->local || op->data ? -EINVAL : 0;
	if (!is_inline && !op->region && op->length)
		return take_scalars(req, size);
	if (op->data)
		return -EINVAL;
	if (is_inline)
		return os_request_copy_in(req, places, count);
	for (i = 0; i < count && !err; i++)
		err = os_request_use_region(req, OS_REGION_LOCAL, op->region,
					    places[i], op->length, false);
	return err;
}

static int take_memory(struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	unsigned int size = os_element_size(op->atomic, op->type);
	bool fetch = op->opcode == ONESIDED_OP_FETCH;
	int err;

	if (op->atomic > ONESIDED_COMPARE_SWAP || op->type > ONESIDED_DOUBLE)
		return -EOPNOTSUPP;
	if (!size || op->length & (size - 1) || op->space)
		return -EINVAL;
	atomic_of(req)->element_size = size;
	if (op->result_region ? !fetch :
	    op->result || (fetch ? op->length > size : op->atomic == ONESIDED_LOAD))
		return -EINVAL;
	err = take_inputs(req, size);
	if (err || !op->result_region)
		return err;
	return os_request_use_region(req, OS_REGION_RESULT, op->result_region, op->result,
				     op->length, true);
}

static int atomic_prepare(struct os_context *ctx, struct os_request *req)
{
	return take_memory(req) ?: os_counter_prepare(req);
}

static int fetched(struct os_peer *peer, const struct os_reply_wait *wait,
		   int status, const void *body)
{
	struct os_request *req = wait->owner;

	if (!status && req->regions[OS_REGION_RESULT])
		os_span_write(os_region_span(req->regions[OS_REGION_RESULT],
					     req->op.result + wait->cookie,
					     wait->length), body);
	else if (!status)
		req->op.data = os_element_load(body, wait->length);
	os_request_answered(req, status);
	return 0;
}

static void copy_inputs(const struct os_request *req, void *to, size_t length)
{
	const struct onesided_op *op = &req->op;
	unsigned int i;

	for (i = 0; i < inputs_of(op->atomic); i++, to += length) {
		u64 start = (i ? op->compare : op->local) + req->done;

		if (req->region)
			os_span_read(os_region_span(req->region, start, length), to);
		else
			memcpy(to, req->copy.bytes + i * op->length + req->done, length);
	}
}

/* What the step returns once it has sent every element. */
static int all_sent(struct os_request *req)
{
	if (!req->op.target_counter_key)
		return OS_STEP_DONE;
	req->step = os_count_step;
	return OS_STEP_MOVED;
}

static int atomic_step(struct os_peer *peer, struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	unsigned int inputs = inputs_of(op->atomic);
	u32 length = min_t(u64, op->length - req->done, MAX_DATA >> inputs / 2);
	const struct os_reply_wait wait = {
		.answered = fetched,
		.cookie = req->done,
		.length = length,
	};
	bool fetch = op->opcode == ONESIDED_OP_FETCH;
	struct os_record_atomic *record;
	size_t size = sizeof(*record) + inputs * length;
	struct os_import *import;

	import = os_import_get(req, op->key, op->offset, op->length, ONESIDED_ATOMIC);
	if (IS_ERR(import))
		return os_step_error(import);
	if ((import->skew + op->offset) & (atomic_of(req)->element_size - 1))
		return -EINVAL;
	if (!length)
		return all_sent(req);

	record = fetch ? os_request_ask(peer, req, OS_RECORD_ATOMIC, import->slot,
					size, wait) :
			 os_frame_add(peer, OS_RECORD_ATOMIC, import->slot, size);
	if (!record)
		return OS_STEP_WAIT;
	record->head.flags = fetch ? OS_ATOMIC_FETCH : 0;
	record->offset = cpu_to_le64(op->offset + req->done);
	record->atomic = op->atomic;
	record->type = op->type;
	record->length = cpu_to_le16(length);
	record->reserved = 0;
	copy_inputs(req, record->data, length);
	if (!fetch)
		os_request_in_frame(peer, req);
	os_request_issued(req);
	req->done += length;
	return req->done < op->length ? OS_STEP_MORE : all_sent(req);
}

/* The span is aligned, so no element straddles two pages. */
static int apply(const struct os_record_atomic *record, struct os_span span,
		 unsigned int size, void *results)
{
	unsigned int inputs = inputs_of(record->atomic);
	unsigned int retries = MAX_RETRIES;
	size_t length = span.length, at;

	for (at = 0; at < length; at += size, os_span_advance(&span, size)) {
		const void *input = record->data + at;
		u64 operand = inputs > 0 ? os_element_load(input, size) : 0;
		u64 compare = inputs > 1 ? os_element_load(input + length, size) : 0;
		void *page = kmap_local_page(os_span_page(&span));
		u64 old = os_element_apply(page + offset_in_page(span.offset),
					   record->atomic, record->type, operand,
					   compare, &retries);

		kunmap_local(page);
		if (!retries)
			return -ETIMEDOUT;
		if (results)
			os_element_store(results + at, size, old);
	}
	return 0;
}

static int atomic_execute(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_atomic *record = os_record_as(atomic, head);
	unsigned int size = os_element_size(record->atomic, record->type);
	u64 offset = le64_to_cpu(record->offset);
	size_t length = le16_to_cpu(record->length);
	void *results = NULL;
	struct os_span span;
	struct os_key *key;

	key = os_grant_check(peer, head, offset, length, ONESIDED_ATOMIC);
	if (!key || !size || length > MAX_DATA ||
	    os_record_length(head) !=
	    sizeof(*record) + inputs_of(record->atomic) * length)
		return -EPROTO;
	span = os_key_span(key, offset, length);
	if ((span.offset | length) & (size - 1))
		return -EPROTO;
	if (head->flags & OS_ATOMIC_FETCH) {
		results = os_frame_reply(peer, 0, length);
		if (!results)
			return -EPROTO;
	}
	return apply(record, span, size, results);
}

static const struct os_op_def atomic_def = {
	.flags = ONESIDED_F_INLINE | OS_LINGER_FLAGS | ONESIDED_F_POISON,
	.accesses = true,
	.posts = true,
	.prepare = atomic_prepare,
	.step = atomic_step,
};

static const struct os_op_def fetch_def = {
	.reads = true,
	.landing = OS_REGION_RESULT,
	.flags = ONESIDED_F_INLINE | ONESIDED_F_POISON,
	.accesses = true,
	.posts = true,
	.prepare = atomic_prepare,
	.step = atomic_step,
};

OS_PROTO(os_atomic_proto) = {
	.ops = {
		[ONESIDED_OP_ATOMIC] = &atomic_def,
		[ONESIDED_OP_FETCH] = &fetch_def,
	},
	.records = { OS_RECORD_DEF(ATOMIC, os_record_atomic, atomic_execute) },
};
