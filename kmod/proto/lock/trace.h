/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tracepoint of locks. Like those of base/trace.h, it shows no key. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM onesided

#if !defined(OS_PROTO_LOCK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define OS_PROTO_LOCK_TRACE_H

#include <linux/tracepoint.h>

TRACE_EVENT(onesided_lock,
	    TP_PROTO(u32 context, u32 peer, u64 offset, bool shared, bool released),
	    TP_ARGS(context, peer, offset, shared, released),
	    TP_STRUCT__entry(__field(u32, context)
			     __field(u32, peer)
			     __field(u64, offset)
			     __field(bool, shared)
			     __field(bool, released)),
	    TP_fast_assign(__entry->context = context;
			   __entry->peer = peer;
			   __entry->offset = offset;
			   __entry->shared = shared;
			   __entry->released = released;),
	    TP_printk("context=%u peer=%u offset=%llu shared=%d %s", __entry->context,
		      __entry->peer, __entry->offset, __entry->shared,
		      __entry->released ? "released" : "granted"));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH proto/lock
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
