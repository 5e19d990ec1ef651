// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A vector is a put or get with a shape at each end. Where both ends have a long
 * contiguous run, that goes as an RDMA WRITE or READ. Elsewhere one SCATTER or GATHER
 * record lists many of the target's pieces, and their bytes travel packed together.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/grant.h"
#include "core/import.h"
#include "proto/rma/rma.h"
#include "proto/rma/shape.h"

#define RECORD_ROOM	(OS_RECORD_MAX - sizeof(struct os_record_vector))

struct vector {
	/* Both cursors are os_request.done bytes into their shapes. */
	struct os_cursor local, remote;
	/* For a get: where the next reply lands, @landed bytes into the local shape. */
	struct os_cursor landing;
	u64 landed;
	/* GATHERs that await replies. os_request.pending will not do: it may count a fence. */
	u32 gathers;
	struct onesided_piece pieces[];
};

static struct os_span local_run(const struct os_request *req,
				const struct os_cursor *cursor, u64 most)
{
	return os_region_span(req->region, req->op.local + cursor->at, min(cursor->left, most));
}

static void skip(struct os_cursor *cursor, u64 bytes)
{
	while (bytes) {
		u64 step = min(cursor->left, bytes);

		os_cursor_advance(cursor, step);
		bytes -= step;
	}
}

/* Returns the next record's number of pieces, and their *@bytes. A long piece starts a record. */
static u32 plan(const struct os_request *req, u32 *bytes)
{
	const struct vector *vector = req->scratch;
	u32 most = min_t(u64, req->op.length - req->done, OS_REPLY_MAX), count = 0;
	struct os_cursor cursor = vector->remote;
	int room = RECORD_ROOM;

	*bytes = 0;
	do {
		u32 step = min_t(u64, cursor.left, most - *bytes);

		room -= sizeof(__le64);
		if (!os_is_get(req)) {
			step = min_t(u32, step, room);
			room -= step;
		}
		os_cursor_advance(&cursor, step);
		*bytes += step;
		count++;
	} while (*bytes < most && room > sizeof(__le64) && cursor.left <= os_pack_bytes(req));
	return count;
}

/* The shift cannot overflow: no key is long enough to need more than 48 bits of offset. */
static void list_pieces(struct os_request *req, struct os_record_vector *record,
			u32 count, u32 bytes)
{
	struct vector *vector = req->scratch;
	__le64 *piece = record->pieces;

	record->count = cpu_to_le32(count);
	record->reserved = 0;
	os_request_issued(req);
	req->done += bytes;
	while (bytes) {
		u32 step = min_t(u64, vector->remote.left, bytes);

		*piece++ = cpu_to_le64((req->op.offset + vector->remote.at) <<
				       OS_PIECE_SHIFT | step);
		os_cursor_advance(&vector->remote, step);
		bytes -= step;
	}
}

static bool scatter(struct os_peer *peer, struct os_request *req, u32 slot)
{
	struct vector *vector = req->scratch;
	struct os_record_vector *record;
	u32 bytes, count = plan(req, &bytes);
	void *to;

	record = os_frame_add(peer, OS_RECORD_SCATTER, slot,
			      struct_size(record, pieces, count) + bytes);
	if (!record)
		return false;
	list_pieces(req, record, count, bytes);
	for (to = record->pieces + count; bytes;) {
		struct os_span run = local_run(req, &vector->local, bytes);

		os_span_read(run, to);
		os_cursor_advance(&vector->local, run.length);
		to += run.length;
		bytes -= run.length;
	}
	os_request_in_frame(peer, req);
	return true;
}

static int gathered(struct os_peer *peer, const struct os_reply_wait *wait,
		    int status, const void *body)
{
	struct os_request *req = wait->owner;
	struct vector *vector = req->scratch;
	u32 bytes = status ? 0 : wait->length;

	/* The bytes between the previous reply and this one were fetched by RDMA READ. */
	skip(&vector->landing, wait->cookie - vector->landed);
	vector->landed = wait->cookie + bytes;
	while (bytes) {
		struct os_span run = local_run(req, &vector->landing, bytes);

		os_span_write(run, body);
		os_cursor_advance(&vector->landing, run.length);
		body += run.length;
		bytes -= run.length;
	}
	vector->gathers--;
	os_request_answered(req, status);
	return 0;
}

static bool gather(struct os_peer *peer, struct os_request *req, u32 slot)
{
	struct os_reply_wait wait = { .answered = gathered, .cookie = req->done };
	u32 count = plan(req, &wait.length);
	struct vector *vector = req->scratch;
	struct os_record_vector *record;

	/* Catch the landing cursor up now, or the reply would walk all that went by RDMA READ. */
	if (!vector->gathers) {
		vector->landing = vector->local;
		vector->landed = req->done;
	}
	record = os_request_ask(peer, req, OS_RECORD_GATHER, slot,
				struct_size(record, pieces, count), wait);
	if (!record)
		return false;
	vector->gathers++;
	list_pieces(req, record, count, wait.length);
	skip(&vector->local, wait.length);
	return true;
}

/* Returns how many bytes it posted, or an errno. */
static long go_direct(struct os_peer *peer, struct os_request *req, struct os_import *import)
{
	struct vector *vector = req->scratch;
	u64 offset = req->op.offset + vector->remote.at;
	struct os_remote_mr *mr = os_import_get_mr(peer, import, offset);
	long length;

	if (IS_ERR(mr))
		return PTR_ERR(mr) == -EAGAIN ? 0 : PTR_ERR(mr);
	length = os_rma_transfer(peer, req, mr, offset,
				 local_run(req, &vector->local, vector->remote.left));
	if (length > 0) {
		os_cursor_advance(&vector->local, length);
		os_cursor_advance(&vector->remote, length);
	}
	return length;
}

static int vector_step(struct os_peer *peer, struct os_request *req)
{
	const struct vector *vector = req->scratch;
	const struct onesided_op *op = &req->op;
	struct os_import *import;
	long moved;

	import = os_import_get(req, op->key, op->offset, os_rma_of(req)->extent,
			       os_is_get(req) ? ONESIDED_READ : ONESIDED_WRITE);
	if (IS_ERR(import))
		return os_step_error(import);
	if (!op->length)
		return os_rma_data_sent(req);

	if (min(vector->local.left, vector->remote.left) > os_pack_bytes(req))
		moved = go_direct(peer, req, import);
	else if (os_is_get(req))
		moved = gather(peer, req, import->slot);
	else
		moved = scatter(peer, req, import->slot);
	if (moved <= 0)
		return moved ?: OS_STEP_WAIT;
	return req->done < op->length ? OS_STEP_MORE : os_rma_data_sent(req);
}

int os_vector_prepare(struct os_request *req)
{
	const struct onesided_op *op = &req->op;
	struct onesided_shape shapes[2];
	long local, remote;
	struct vector *vector;
	u64 extent;
	int err;

	if (copy_from_user(shapes, u64_to_user_ptr(op->shapes), sizeof(shapes)))
		return -EFAULT;
	local = os_shape_check(&shapes[0]);
	remote = os_shape_check(&shapes[1]);
	if (local < 0 || remote < 0)
		return local < 0 ? local : remote;
	vector = kvmalloc(struct_size(vector, pieces, local + remote), OS_GFP);
	if (!vector)
		return -ENOMEM;
	vector->gathers = 0;
	req->scratch = vector;
	req->step = vector_step;
	err = os_shape_load(&shapes[0], op->length, vector->pieces, &vector->local,
			    &extent) ?:
	      os_shape_load(&shapes[1], op->length, vector->pieces + local,
			    &vector->remote, &os_rma_of(req)->extent);
	if (err)
		return err;
	return os_request_use_region(req, OS_REGION_LOCAL, op->region, op->local,
				     extent, os_is_get(req));
}

static struct onesided_piece piece_at(const struct os_record_vector *record, u32 i)
{
	u64 piece = le64_to_cpu(record->pieces[i]);

	return (struct onesided_piece){ piece >> OS_PIECE_SHIFT,
					piece & GENMASK(OS_PIECE_SHIFT - 1, 0) };
}

/* Returns the key if it allows @rights on every piece, and sums their lengths in *@bytes. */
static struct os_key *check_pieces(struct os_peer *peer,
				   const struct os_record_vector *record,
				   unsigned int rights, size_t *bytes)
{
	struct os_key *key = os_grant_check(peer, &record->head, 0, 0, rights);
	u32 count = le32_to_cpu(record->count), i;

	if (!key || count > (os_record_length(&record->head) - sizeof(*record)) / sizeof(__le64))
		return NULL;
	for (*bytes = 0, i = 0; i < count; i++) {
		const struct onesided_piece piece = piece_at(record, i);

		if (!os_range_fits(piece.offset, piece.length, key->length))
			return NULL;
		*bytes += piece.length;
	}
	return key;
}

int os_vector_execute_scatter(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_vector *record = os_record_as(vector, head);
	u32 count = le32_to_cpu(record->count), i;
	struct os_key *key;
	const void *from;
	size_t bytes;

	key = check_pieces(peer, record, ONESIDED_WRITE, &bytes);
	if (!key || os_record_length(head) != struct_size(record, pieces, count) + bytes)
		return -EPROTO;
	for (from = record->pieces + count, i = 0; i < count; i++) {
		const struct onesided_piece piece = piece_at(record, i);

		os_span_write(os_key_span(key, piece.offset, piece.length), from);
		from += piece.length;
	}
	return 0;
}

int os_vector_execute_gather(struct os_peer *peer, const struct os_record *head)
{
	const struct os_record_vector *record = os_record_as(vector, head);
	u32 count = le32_to_cpu(record->count), i;
	struct os_key *key;
	size_t bytes;
	void *to;

	key = check_pieces(peer, record, ONESIDED_READ, &bytes);
	to = key && bytes <= OS_REPLY_MAX ? os_frame_reply(peer, 0, bytes) : NULL;
	if (!to)
		return -EPROTO;
	for (i = 0; i < count; i++) {
		const struct onesided_piece piece = piece_at(record, i);

		os_span_read(os_key_span(key, piece.offset, piece.length), to);
		to += piece.length;
	}
	return 0;
}
