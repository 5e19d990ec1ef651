/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How a protocol plugs into the core. A protocol is a family of operations, such as
 * locks, with the code for both ends of the connection. It describes itself in one
 * struct os_proto, and abi/protos.c lists those. The core calls it only through
 * that structure, and allocates its state without looking inside.
 */
#ifndef OS_CORE_PROTO_H
#define OS_CORE_PROTO_H

#include <linux/onesided.h>

struct os_cancel;
struct os_context;
struct os_dial_target;
struct os_flow;
struct os_peer;
struct os_record;
struct os_region;
struct os_report;
struct os_request;
struct seq_file;

#define OS_MAX_OPCODES	32
#define OS_MAX_RECORDS	64
#define OS_MAX_OPTIONS	16

/* What a step returns, unless it returns a negative errno to fail the request. */
enum os_step {
	OS_STEP_DONE,	/* nothing is left to send */
	OS_STEP_WAIT,	/* nothing could be sent; try again after the next event */
	OS_STEP_MORE,	/* a piece was sent; let the other flows have a turn */
	OS_STEP_MOVED,	/* it has another step, is on another list, or is parked */
};

/* Sends what it can of a request. It runs under the peer's lock, and must not sleep. */
typedef int os_step_fn(struct os_peer *peer, struct os_request *req);

/* One opcode. */
struct os_op_def {
	/* The ONESIDED_F_* that it takes, beyond those that every opcode does. */
	u16 flags;
	/* It reads or writes the memory behind op.key, so a flush or fence covers it. */
	bool accesses;
	/* It goes to the other process, in order with others that do. No flush covers it. */
	bool delivers;
	/* Its bytes come from the peer, and land in regions[@landing]. */
	bool reads;
	u8 landing;
	/* It uses the queue's lane for receives, and its parts share one entry. */
	bool receives;
	/* The rest of its batch fails if it does; see chain.h. */
	bool leads;
	/* It reports an earlier failure in its flow, and is not cancelled by one. */
	bool reports;
	/* It also reports lost work that had no entry, and may name ONESIDED_PEER_ALL. */
	bool flushes;
	/*
	 * It may come through the SQ, and so be prepared outside its address space. If it has a
	 * region or at most OS_REQUEST_SMALL bytes, and only ONESIDED_SQ_FLAGS, then its prepare()
	 * and start() reach the process's memory through os_request_copy_in() alone.
	 */
	bool posts;

	/*
	 * Checks the operation's members, copies what it needs from the process, and
	 * sets up the private area. May sleep. There is no undo: if the request is then
	 * refused, only its scratch is freed.
	 */
	int (*prepare)(struct os_context *ctx, struct os_request *req);
	/* The first step. It runs once the flow has sent all earlier requests. */
	os_step_fn *step;
	/* Optional. Runs under the peer's lock, just before the entry is written. */
	void (*end)(struct os_request *req);
	/* An operation that joins no flow has these instead. Both may sleep. */
	void (*start)(struct os_context *ctx, struct os_request *req);
	void (*cancel)(struct os_context *ctx, struct os_request *req, struct os_cancel *cancel);
};

/* One type of record in a frame. */
struct os_record_def {
	/*
	 * Runs under the peer's lock, often in a softirq. Only the record's length has been
	 * checked. Returns zero, or the errno with which the peer goes down.
	 */
	int (*execute)(struct os_peer *peer, const struct os_record *record);
	u16 min_length;
	/* It must be the first record on a connection, and may not come again. */
	bool admits;
};

#define OS_RECORD_DEF(name, layout, handler) \
	[OS_RECORD_##name] = { .execute = handler, .min_length = sizeof(struct layout) }

/* One ONESIDED_OPT_*. A @max of zero means that there is no such option. */
struct os_option_def {
	u32 min, max, initial;
};

/* The objects in which a protocol may have state. A request has its private area instead. */
enum os_scope {
	OS_IN_CONTEXT,
	OS_IN_PEER,
	OS_IN_FLOW,
	OS_IN_HELLO,	/* what each end tells the other when they connect */
	OS_SCOPES
};

/* Every hook is optional. For each event they run in the order of the list. */
struct os_proto {
	const struct os_op_def *ops[OS_MAX_OPCODES];
	struct os_record_def records[OS_MAX_RECORDS];
	struct os_option_def options[OS_MAX_OPTIONS];
	/* Its state starts as zeros, and lasts as long as its object's memory. */
	size_t size[OS_SCOPES];
	size_t offset[OS_SCOPES];	/* set by the core */

	/* The module loads and unloads. */
	int (*init)(void);
	void (*exit)(void);

	/* These may sleep. */
	void (*context_init)(struct os_context *ctx);
	/* The context is closing, and its queues and peers are about to be. */
	void (*context_close)(struct os_context *ctx);
	/* No peer, request or ioctl is left. */
	void (*context_exit)(struct os_context *ctx);
	void (*region_freed)(struct os_context *ctx, const struct os_region *region);
	void (*home_closed)(struct os_context *ctx, u32 home, int cause);
	/* A dial from a home has returned @handle for @target. Under the admit mutex. */
	void (*dialled)(struct os_context *ctx, const struct os_dial_target *target, u32 handle);
	int (*peer_init)(struct os_peer *peer);
	/* After os_peer_defer(). It never runs beside peer_exit(). */
	void (*peer_work)(struct os_peer *peer);
	/* The link has stopped. It runs only if peer_init() succeeded. */
	void (*peer_exit)(struct os_peer *peer);

	/* These run under the peer's lock. */
	void (*hello_write)(struct os_peer *peer, void *ours);
	void (*hello_read)(struct os_peer *peer, const void *theirs);
	/* Several times within each deadline. A nonzero result takes the peer down. */
	int (*peer_tick)(struct os_peer *peer);
	/* After os_peer_kick(). */
	void (*peer_kicked)(struct os_peer *peer);
	/* A queue has closed while the peer is up. The flow's requests have ended. */
	void (*flow_exit)(struct os_peer *peer, const struct os_flow *flow);

	/* For netlink and fdinfo. The first two add to the object's own message. */
	void (*report_context)(struct os_context *ctx, struct os_report *report);
	void (*report_peer)(struct os_peer *peer, struct os_report *report);
	/* Adds messages, and resumes at *@at after an error. Under keys_lock. */
	int (*report_region)(struct os_context *ctx, const struct os_region *region,
			     struct os_report *report, u64 *at);
	void (*show_fdinfo)(struct os_context *ctx, struct seq_file *seq);
};

/* Starts a protocol's definition. Only its own folder and the list may name it. */
#define OS_PROTO(name) \
	extern struct os_proto name; \
	struct os_proto name __ro_after_init

/* All the protocols' tables in one, and the size of each object with their state. */
struct os_dispatch {
	struct os_proto *const *protos;
	unsigned int nr_protos;
	const struct os_op_def *ops[OS_MAX_OPCODES];
	struct os_record_def records[OS_MAX_RECORDS];
	struct os_option_def options[OS_MAX_OPTIONS];
	size_t size[OS_SCOPES];
};

/* Constant once the module has loaded. */
extern struct os_dispatch os_dispatch;

/* Calls that hook of each protocol that has it. */
#define os_protos_call(hook, ...) do {						\
	unsigned int nth_;							\
										\
	for (nth_ = 0; nth_ < os_dispatch.nr_protos; nth_++) {			\
		const struct os_proto *proto_ = os_dispatch.protos[nth_];	\
										\
		if (proto_->hook)						\
			proto_->hook(__VA_ARGS__);				\
	}									\
} while (0)

/* A protocol's state in @object, which is of that @scope. */
static inline void *os_proto_state(const struct os_proto *proto, enum os_scope scope,
				   const void *object)
{
	return (void *)object + proto->offset[scope];
}

/* Fails with -EEXIST if two protocols use one opcode, record type or option. */
int os_protos_init(struct os_proto *const *protos, unsigned int count);
void os_protos_exit(void);

#endif
