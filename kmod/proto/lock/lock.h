/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Locks on the target's memory. The initiator keeps a lock handle for each lock that it holds
 * or waits for (initiator.c). The target keeps a lock request to match (target.c), and grants
 * those in order (table.c). section.c sends a lock, a few puts and the unlock as one record.
 */
#ifndef OS_PROTO_LOCK_LOCK_H
#define OS_PROTO_LOCK_LOCK_H

#include "proto/lock/table.h"
#include "proto/lock/wire.h"
#include "proto/op.h"

/* How many lock requests may wait for their -ENOMEM reply, with only their ids stored. */
#define OS_MAX_UNSTORED	64

/* The locks that we hold or wait for at one peer. Under the peer's lock. */
struct os_lock_handles {
	struct xarray by_slot;
	struct rb_root by_name;
	struct list_head waiting;
	u32 uses;
	struct os_peer *peer;
	struct delayed_work timer;
	unsigned long timer_at;
};

/* The locks that one peer holds or waits for here. */
struct os_lock_requests {
	struct xarray by_slot;		/* under the peer's lock */
	struct list_head decided;	/* those whose reply is due; under the table's lock */
	struct os_control replies;
	u32 unstored[OS_MAX_UNSTORED], nr_unstored;
	bool executing;			/* under both locks: a transmit follows, so no kick */
};

struct os_lock_peer {
	struct os_lock_handles handles;
	struct os_lock_requests requests;
};

struct os_lock_flow {
	u8 section_backoff;	/* how many more locks skip section.c */
};

extern struct os_proto os_lock_proto;

static inline struct os_locks *os_locks_of(const struct os_context *ctx)
{
	return os_proto_state(&os_lock_proto, OS_IN_CONTEXT, ctx);
}

static inline struct os_lock_peer *os_lock_peer(const struct os_peer *peer)
{
	return os_proto_state(&os_lock_proto, OS_IN_PEER, peer);
}

static inline struct os_lock_flow *os_lock_flow(const struct os_flow *flow)
{
	return os_proto_state(&os_lock_proto, OS_IN_FLOW, flow);
}

/* initiator.c */
extern const struct os_op_def os_lock_def, os_unlock_def;
int os_lock_execute_reply(struct os_peer *peer, const struct os_record *record);
void os_lock_handles_init(struct os_peer *peer);
int os_lock_handles_tick(struct os_peer *peer);
void os_lock_handles_flow_exit(struct os_peer *peer, const struct os_flow *flow);
void os_lock_handles_exit(struct os_peer *peer);

/* target.c */
int os_lock_execute_lock(struct os_peer *peer, const struct os_record *record);
int os_lock_execute_release(struct os_peer *peer, const struct os_record *record);
void os_lock_requests_init(struct os_peer *peer);
void os_lock_requests_kicked(struct os_peer *peer);
void os_lock_requests_exit(struct os_peer *peer);

/* section.c */
/* Returns true if the lock has gone or may yet go as a section, and false to send a LOCK. */
bool os_section_try(struct os_peer *peer, struct os_request *lock);
int os_section_execute(struct os_peer *peer, const struct os_record *record);

#endif
