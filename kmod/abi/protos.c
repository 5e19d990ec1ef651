// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The tables that lead from the generic code to each family of operations. */
#include "cm/admit.h"
#include "cm/attempt.h"
#include "core/grant.h"
#include "core/import.h"
#include "core/submit.h"
#include "proto/op.h"

const struct os_op_type *const os_op_types[OS_OPCODES] = {
	[ONESIDED_OP_PUT] = &os_put_type,
	[ONESIDED_OP_GET] = &os_get_type,
	[ONESIDED_OP_FLUSH] = &os_flush_type,
	[ONESIDED_OP_LOOKUP] = &os_lookup_type,
	[ONESIDED_OP_ATOMIC] = &os_atomic_type,
	[ONESIDED_OP_FETCH] = &os_fetch_type,
	[ONESIDED_OP_LOCK] = &os_lock_type,
	[ONESIDED_OP_LOCK_SHARED] = &os_lock_type,
	[ONESIDED_OP_UNLOCK] = &os_unlock_type,
	[ONESIDED_OP_SEND] = &os_send_type,
	[ONESIDED_OP_SEND_SYNC] = &os_send_sync_type,
	[ONESIDED_OP_RECV] = &os_recv_type,
	[ONESIDED_OP_PROBE] = &os_probe_type,
	[ONESIDED_OP_CLAIM] = &os_probe_type,
	[ONESIDED_OP_DISCARD] = &os_probe_type,
	[ONESIDED_OP_SIZES] = &os_sizes_type,
	[ONESIDED_OP_WAIT] = &os_wait_type,
};

#define RECORD(name, layout, handler) \
	[OS_RECORD_##name] = { sizeof(struct layout), handler }

const struct os_record_type_info os_record_types[OS_RECORD_TYPES] = {
	RECORD(HELLO, os_record_hello, os_admit_execute_hello),
	RECORD(BYE, os_record, os_peer_execute_bye),
	RECORD(REPLY, os_record_reply, os_frame_execute_reply),
	RECORD(RESOLVE, os_record_key, os_grant_execute_resolve),
	RECORD(RECALL, os_record_key, os_import_execute_recall),
	RECORD(RECALLED, os_record, os_grant_execute_recalled),
	RECORD(MAP, os_record_map, os_grant_execute_map),
	RECORD(MAPPED, os_record_mapped, os_import_execute_mapped),
	RECORD(LOOKUP, os_record_lookup, os_lookup_execute),
	RECORD(PUT, os_record_put, os_rma_execute_put),
	RECORD(GET, os_record_get, os_rma_execute_get),
	RECORD(NOTIFY, os_record_notify, os_notify_execute),
	RECORD(FLUSH, os_record, os_flush_execute),
	RECORD(ATOMIC, os_record_atomic, os_atomic_execute),
	RECORD(LOCK, os_record_lock, os_lock_execute_lock),
	RECORD(LOCK_REPLY, os_record_lock_reply, os_lock_execute_reply),
	RECORD(RELEASE, os_record, os_lock_execute_release),
	RECORD(SECTION, os_record_section, os_section_execute),
	RECORD(SEND, os_record_send, os_arrival_execute_send),
	RECORD(MORE, os_record_more, os_arrival_execute_more),
	RECORD(CREDIT, os_record_credit, os_send_execute_credit),
	RECORD(PULL, os_record_pull, os_rndv_execute_pull),
	RECORD(PIECE, os_record_piece, os_pull_execute_piece),
	RECORD(PULLED, os_record, os_rndv_execute_pulled),
	RECORD(TAKEN, os_record_taken, os_offer_execute_taken),
	RECORD(WITHDRAW, os_record, os_arrival_execute_withdraw),
	RECORD(COUNT, os_record_count, os_count_execute),
	RECORD(SCATTER, os_record_vector, os_vector_execute_scatter),
	RECORD(GATHER, os_record_vector, os_vector_execute_gather),
	RECORD(WORDS, os_record_words, os_rma_execute_words),
	RECORD(WANT, os_record, os_arrival_execute_want),
};

const struct os_service *const os_services[] = {
	&os_attempt_service,
	&os_import_service,
	&os_grant_service,
	&os_handle_service,
	/* After the grants: a dead holder's windows are gone before its locks pass on. */
	&os_lock_target_service,
	&os_offer_service,
	&os_rndv_service,
	&os_source_service,
	&os_gate_service,
	NULL
};
