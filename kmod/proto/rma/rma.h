/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Remote memory access: put and get in rma.c, their vectored forms in vector.c, and
 * notifications, flush and lookup in a file each.
 */
#ifndef OS_PROTO_RMA_RMA_H
#define OS_PROTO_RMA_RMA_H

#include "core/import.h"
#include "proto/counter/counter.h"
#include "proto/rma/wire.h"

/* The private area of a put or get. */
struct os_rma_request {
	struct os_counted counted;
	u64 extent;		/* bytes that it spans at the target, from op.offset */
};

static inline struct os_rma_request *os_rma_of(const struct os_request *req)
{
	return os_request_private(req, struct os_rma_request);
}

static inline bool os_is_get(const struct os_request *req)
{
	return req->op.opcode == ONESIDED_OP_GET;
}

/* The longest run of bytes that travels in a frame when it could go by RDMA. */
static inline u32 os_pack_bytes(const struct os_request *req)
{
	return os_option(req->lane->ring->ctx, ONESIDED_OPT_PACK_BYTES);
}

/* Posts the start of @local as an RDMA WRITE or READ. Returns its length, or 0 for no room. */
static inline long os_rma_transfer(struct os_peer *peer, struct os_request *req,
				   struct os_remote_mr *mr, u64 offset, struct os_span local)
{
	long length = os_import_transfer(peer, mr, offset, local, os_is_get(req));

	if (length <= 0)
		return length;
	os_request_posted(peer, req);
	os_request_issued(req);
	if (os_is_get(req))
		req->flow->last_read = req->work;
	req->done += length;
	return length;
}

/* rma.c */
void os_rma_fill_put(struct os_record_put *put, const struct os_request *req);
int os_rma_execute_put(struct os_peer *peer, const struct os_record *record);

/* vector.c */
int os_vector_prepare(struct os_request *req);
int os_vector_execute_scatter(struct os_peer *peer, const struct os_record *record);
int os_vector_execute_gather(struct os_peer *peer, const struct os_record *record);

/* notify.c */
int os_rma_announce(struct os_request *req);
int os_notify_execute(struct os_peer *peer, const struct os_record *record);

/* What a step returns once it has sent all the data: a count and a notification may follow. */
static inline int os_rma_data_sent(struct os_request *req)
{
	if (req->op.target_counter_key || req->op.flags & ONESIDED_F_NOTIFY)
		return os_rma_announce(req);
	return OS_STEP_DONE;
}

/* flush.c and lookup.c */
extern const struct os_op_def os_flush_def, os_lookup_def;
int os_lookup_execute(struct os_peer *peer, const struct os_record *record);

#endif
