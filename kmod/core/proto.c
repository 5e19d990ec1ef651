// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Merging the protocols' tables, and laying out their state, when the module loads. */
#include "core/flow.h"

/* It starts with the core's own records, options and objects. */
struct os_dispatch os_dispatch __ro_after_init = {
	.records = {
		OS_RECORD_DEF(BYE, os_record, os_peer_execute_bye),
		OS_RECORD_DEF(REPLY, os_record_reply, os_frame_execute_reply),
		OS_RECORD_DEF(FLUSH, os_record, os_flow_execute_flush),
	},
	.options = {
		[ONESIDED_OPT_DEADLINE_MS] = { OS_MIN_DEADLINE_MS, 3600000, 5000 },
		[ONESIDED_OPT_SPIN_US] = { 0, 10000, 200 },
		[ONESIDED_OPT_GATHER_US] = { 0, 10000, 500 },
	},
	.size = {
		[OS_IN_CONTEXT] = sizeof(struct os_context),
		[OS_IN_PEER] = sizeof(struct os_peer),
		[OS_IN_FLOW] = sizeof(struct os_flow),
	},
};

/* Copies the rows that are not empty. Returns false if one of them is taken. */
static bool __init merge_rows(void *all, const void *own, size_t row, size_t size)
{
	size_t at;

	for (at = 0; at < size; at += row) {
		if (!memchr_inv(own + at, 0, row))
			continue;
		if (memchr_inv(all + at, 0, row))
			return false;
		memcpy(all + at, own + at, row);
	}
	return true;
}

#define MERGE(proto, table) merge_rows(os_dispatch.table, (proto)->table, \
				       sizeof(os_dispatch.table[0]), sizeof(os_dispatch.table))

static int __init add_proto(struct os_proto *proto)
{
	unsigned int scope;

	if (!MERGE(proto, ops) || !MERGE(proto, records) || !MERGE(proto, options))
		return -EEXIST;
	for (scope = 0; scope < OS_SCOPES; scope++) {
		/* A protocol's state in a context has a lock that every CPU may take. */
		size_t align = scope == OS_IN_CONTEXT ? SMP_CACHE_BYTES : sizeof(u64);

		proto->offset[scope] = ALIGN(os_dispatch.size[scope], align);
		os_dispatch.size[scope] = proto->offset[scope] + proto->size[scope];
	}
	return proto->init ? proto->init() : 0;
}

int __init os_protos_init(struct os_proto *const *protos, unsigned int count)
{
	os_dispatch.protos = protos;
	for (; os_dispatch.nr_protos < count; os_dispatch.nr_protos++) {
		int err = add_proto(protos[os_dispatch.nr_protos]);

		if (err) {
			os_protos_exit();
			return err;
		}
	}
	return 0;
}

void os_protos_exit(void)
{
	os_protos_call(exit);
}
