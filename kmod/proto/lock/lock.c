// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lock protocol's struct os_proto. */
#include "proto/lock/lock.h"

#define CREATE_TRACE_POINTS
#include "proto/lock/trace.h"

static void lock_context_init(struct os_context *ctx)
{
	spin_lock_init(&os_locks_of(ctx)->lock);
	os_locks_of(ctx)->ctx = ctx;
}

static void lock_region_freed(struct os_context *ctx, const struct os_region *region)
{
	os_locks_forget(os_locks_of(ctx), region);
}

static int lock_peer_init(struct os_peer *peer)
{
	os_lock_handles_init(peer);
	os_lock_requests_init(peer);
	return 0;
}

static void lock_peer_exit(struct os_peer *peer)
{
	os_lock_handles_exit(peer);
	os_lock_requests_exit(peer);
}

static int lock_report_region(struct os_context *ctx, const struct os_region *region,
			      struct os_report *report, u64 *offset)
{
	return os_locks_report(os_locks_of(ctx), region, report, offset);
}

OS_PROTO(os_lock_proto) = {
	.ops = {
		[ONESIDED_OP_LOCK] = &os_lock_def,
		[ONESIDED_OP_LOCK_SHARED] = &os_lock_def,
		[ONESIDED_OP_UNLOCK] = &os_unlock_def,
	},
	.records = {
		OS_RECORD_DEF(LOCK, os_record_lock, os_lock_execute_lock),
		OS_RECORD_DEF(LOCK_REPLY, os_record_lock_reply, os_lock_execute_reply),
		OS_RECORD_DEF(RELEASE, os_record, os_lock_execute_release),
		OS_RECORD_DEF(SECTION, os_record_section, os_section_execute),
	},
	.size[OS_IN_CONTEXT] = sizeof(struct os_locks),
	.size[OS_IN_PEER] = sizeof(struct os_lock_peer),
	.size[OS_IN_FLOW] = sizeof(struct os_lock_flow),
	.context_init = lock_context_init,
	.region_freed = lock_region_freed,
	.peer_init = lock_peer_init,
	.peer_exit = lock_peer_exit,
	.peer_tick = os_lock_handles_tick,
	.peer_kicked = os_lock_requests_kicked,
	.flow_exit = os_lock_handles_flow_exit,
	.report_region = lock_report_region,
};
