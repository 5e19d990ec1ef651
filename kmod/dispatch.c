// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The tables that lead from the generic code to each family of operations. */
#include "mem/grant.h"
#include "mem/import.h"
#include "op/ops.h"
#include "peer/admit.h"
#include "queue/submit.h"

const struct os_op_type *const os_op_types[OS_OPCODES] = {
	[ONESIDED_OP_PUT] = &os_put_type,
	[ONESIDED_OP_GET] = &os_get_type,
	[ONESIDED_OP_FLUSH] = &os_flush_type,
	[ONESIDED_OP_LOOKUP] = &os_lookup_type,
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
};

const struct os_service *const os_services[] = {
	&os_import_service,
	&os_grant_service,
	NULL
};
