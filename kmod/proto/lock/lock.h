/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Locks on the target's memory. initiator.c asks for them and holds them; target.c takes
 * one peer's lock requests in, and table.c decides them. section.c is a short cut for
 * a lock, a few puts and the unlock.
 */
#ifndef OS_PROTO_LOCK_LOCK_H
#define OS_PROTO_LOCK_LOCK_H

#include "proto/lock/table.h"
#include "proto/lock/wire.h"
#include "proto/op.h"

/* Claims that could not be allocated, and whose refusal has yet to be sent. */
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
	struct list_head decided;	/* under the table's lock */
	struct os_control replies;
	u32 unstored[OS_MAX_UNSTORED], nr_unstored;
	bool executing;			/* under both: the pump will run anyway */
};

struct os_lock_peer {
	struct os_lock_handles handles;
	struct os_lock_requests requests;
};

struct os_lock_flow {
	u8 section_backoff;	/* how many more locks go the ordinary way */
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
/* Returns true if the lock's step must wait, and false if it must go the ordinary way. */
bool os_section_try(struct os_peer *peer, struct os_request *lock);
int os_section_execute(struct os_peer *peer, const struct os_record *record);

#endif
