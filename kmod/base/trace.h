/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tracepoints. None records a key, since a tracer may be less trusted than the traced process. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM onesided

#if !defined(OS_BASE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define OS_BASE_TRACE_H

#include <linux/onesided.h>
#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(onesided_operation,
		    TP_PROTO(u32 context, const struct onesided_op *op, int status),
		    TP_ARGS(context, op, status),
		    TP_STRUCT__entry(__field(u32, context)
				     __field(u32, peer)
				     __field(u16, opcode)
				     __field(u16, flags)
				     __field(int, status)
				     __field(u64, length)
				     __field(u64, user_data)),
		    TP_fast_assign(__entry->context = context;
				   __entry->peer = op->peer;
				   __entry->opcode = op->opcode;
				   __entry->flags = op->flags;
				   __entry->status = status;
				   __entry->length = op->length;
				   __entry->user_data = op->user_data;),
		    TP_printk("context=%u peer=%u opcode=%u flags=%#x length=%llu user_data=%#llx status=%d",
			      __entry->context, __entry->peer, __entry->opcode, __entry->flags,
			      __entry->length, __entry->user_data, __entry->status));

DEFINE_EVENT(onesided_operation, onesided_submit,
	     TP_PROTO(u32 context, const struct onesided_op *op, int status),
	     TP_ARGS(context, op, status));

DEFINE_EVENT(onesided_operation, onesided_complete,
	     TP_PROTO(u32 context, const struct onesided_op *op, int status),
	     TP_ARGS(context, op, status));

TRACE_EVENT(onesided_peer_state,
	    TP_PROTO(u32 context, u32 peer, const char *state, int cause),
	    TP_ARGS(context, peer, state, cause),
	    TP_STRUCT__entry(__field(u32, context)
			     __field(u32, peer)
			     __field(int, cause)
			     __array(char, state, 12)),
	    TP_fast_assign(__entry->context = context;
			   __entry->peer = peer;
			   __entry->cause = cause;
			   strscpy_pad(__entry->state, state, sizeof(__entry->state));),
	    TP_printk("context=%u peer=%u state=%s cause=%d", __entry->context,
		      __entry->peer, __entry->state, __entry->cause));

TRACE_EVENT(onesided_recall,
	    TP_PROTO(u32 context, u32 peer, u32 slot, bool returned),
	    TP_ARGS(context, peer, slot, returned),
	    TP_STRUCT__entry(__field(u32, context)
			     __field(u32, peer)
			     __field(u32, slot)
			     __field(bool, returned)),
	    TP_fast_assign(__entry->context = context;
			   __entry->peer = peer;
			   __entry->slot = slot;
			   __entry->returned = returned;),
	    TP_printk("context=%u peer=%u slot=%u %s", __entry->context, __entry->peer,
		      __entry->slot, __entry->returned ? "returned" : "asked"));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH base
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
