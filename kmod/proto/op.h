/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each family of operations gives to the tables in dispatch.c. */
#ifndef OS_PROTO_OP_H
#define OS_PROTO_OP_H

#include "core/flow.h"

struct os_remote_mr;

/* rma.c */
extern const struct os_op_type os_put_type, os_get_type;

static inline bool os_is_get(const struct os_request *req)
{
	return req->op.opcode == ONESIDED_OP_GET;
}

/* The longest run that travels in a frame when it could go direct. */
static inline u32 os_pack_bytes(const struct os_request *req)
{
	return os_option(req->lane->ring->ctx, ONESIDED_OPT_PACK_BYTES);
}

/* Posts the start of @local, and returns its length: 0 while there is no room. */
long os_rma_transfer(struct os_peer *peer, struct os_request *req,
		     struct os_remote_mr *mr, u64 offset, struct os_span local);
void os_rma_fill_put(struct os_record_put *put, const struct os_request *req);
int os_rma_execute_put(struct os_peer *peer, const struct os_record *record);
int os_rma_execute_words(struct os_peer *peer, const struct os_record *record);
int os_rma_execute_get(struct os_peer *peer, const struct os_record *record);

/* vector.c */
int os_vector_prepare(struct os_request *req);
int os_vector_execute_scatter(struct os_peer *peer, const struct os_record *record);
int os_vector_execute_gather(struct os_peer *peer, const struct os_record *record);

/* gate.c */
extern const struct os_op_type os_wait_type;
extern const struct os_service os_gate_service;
int os_gate_step(struct os_peer *peer, struct os_request *req);

/* count.c */
int os_count_check_step(struct os_peer *peer, struct os_request *req);
int os_count_next(struct os_request *req);
int os_count_execute(struct os_peer *peer, const struct os_record *record);

/* The end of a prepare, for a type that counts: puts those steps before its own. */
static inline int os_count_prepare(struct os_request *req)
{
	if (req->gate_region || req->op.target_counter_key) {
		req->data_step = req->step;
		req->step = req->gate_region ? os_gate_step : os_count_check_step;
	}
	return 0;
}

/* notify.c */
int os_notify_after(struct os_request *req);
int os_notify_execute(struct os_peer *peer, const struct os_record *record);

/* The last result of a step that moves data: a count and a notification are next. */
static inline int os_count_after(struct os_request *req)
{
	if (unlikely(req->op.target_counter_key))
		return os_count_next(req);
	return req->op.flags & ONESIDED_F_NOTIFY ? os_notify_after(req) : OS_STEP_DONE;
}

/* flush.c */
extern const struct os_op_type os_flush_type;
int os_flush_execute(struct os_peer *peer, const struct os_record *record);

/* lookup.c */
extern const struct os_op_type os_lookup_type;
int os_lookup_execute(struct os_peer *peer, const struct os_record *record);

/* atomic.c */
extern const struct os_op_type os_atomic_type, os_fetch_type;
int os_atomic_execute(struct os_peer *peer, const struct os_record *record);

/* lock.c */
extern const struct os_op_type os_lock_type, os_unlock_type;
extern const struct os_service os_handle_service;
int os_lock_execute_reply(struct os_peer *peer, const struct os_record *record);

/* section.c */
/* Returns true if the lock's step must wait, and false for the ordinary way. */
bool os_section_try(struct os_peer *peer, struct os_request *lock);
int os_section_execute(struct os_peer *peer, const struct os_record *record);

/* claim.c */
extern const struct os_service os_lock_target_service;
int os_lock_execute_lock(struct os_peer *peer, const struct os_record *record);
int os_lock_execute_release(struct os_peer *peer,
			     const struct os_record *record);

/* send.c */
extern const struct os_op_type os_send_type, os_send_sync_type;
int os_send_execute_credit(struct os_peer *peer, const struct os_record *record);

/* offer.c */
extern const struct os_service os_offer_service;
int os_offer_execute_taken(struct os_peer *peer, const struct os_record *record);

/* loan.c */
extern const struct os_service os_rndv_service;
int os_rndv_execute_pull(struct os_peer *peer, const struct os_record *record);
int os_rndv_execute_pulled(struct os_peer *peer, const struct os_record *record);

/* arrival.c */
extern const struct os_service os_source_service;
int os_arrival_execute_send(struct os_peer *peer, const struct os_record *record);
int os_arrival_execute_more(struct os_peer *peer, const struct os_record *record);
int os_arrival_execute_want(struct os_peer *peer, const struct os_record *record);
int os_arrival_execute_withdraw(struct os_peer *peer,
				const struct os_record *record);

/* receive.c */
extern const struct os_op_type os_recv_type, os_probe_type, os_sizes_type;

/* pull.c */
int os_pull_execute_piece(struct os_peer *peer, const struct os_record *record);

/* Turns the failure of an import or a window into the result of a step. */
static inline int os_step_error(const void *pointer)
{
	return PTR_ERR(pointer) == -EAGAIN ? OS_STEP_WAIT : PTR_ERR(pointer);
}

#endif
