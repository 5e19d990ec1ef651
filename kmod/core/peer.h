/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A peer is one connection. Its lock guards all of its protocol state and the
 * link's data path, so whoever holds it, a submitter, a waiter or the softirq,
 * moves everything forward.
 *
 *   DIALLING -> GREETING -> UP -> DYING -> DEAD
 *
 * An accepted peer starts in GREETING, and any state may go to DYING.
 */
#ifndef OS_CORE_PEER_H
#define OS_CORE_PEER_H

#include <linux/irq_poll.h>
#include <linux/sizes.h>

#include "core/context.h"
#include "core/linger.h"
#include "core/wire.h"
#include "link/link.h"

struct os_flow;
struct os_peer;

enum os_peer_state {
	OS_PEER_DIALLING,
	OS_PEER_GREETING,
	OS_PEER_UP,
	OS_PEER_DYING,	/* nothing is sent; what has arrived is still executed */
	OS_PEER_DEAD,	/* every request has ended, and the link is gone */
};

/* Work that the module itself must send, such as a recall. Controls go ahead of all flows. */
struct os_control {
	struct list_head link;
	/* Runs with the control off its list. Returns false to run again at the next transmit. */
	bool (*send)(struct os_peer *peer, struct os_control *control);
};

/* A wait that depends on a resolved key. revoked() is called if the key's slot is given up. */
struct os_key_waiter {
	struct list_head link;
	void (*revoked)(struct os_key_waiter *waiter, int status);
};

/* A sent record that awaits its reply. Replies come in the order of their records. */
struct os_reply_wait {
	/*
	 * Returns nonzero for a reply that breaks the wire protocol. If the peer goes
	 * down first, this is called with the cause as @status, and no @body.
	 */
	int (*answered)(struct os_peer *peer, const struct os_reply_wait *wait,
			int status, const void *body);
	void *owner;
	u64 cookie;
	u32 length;	/* of the body of a successful reply */
};

/*
 * Times something that the other module owes without its process's help, such as a
 * reply. Heartbeats alone must not let a peer keep requests or memory waiting.
 */
struct os_watchdog {
	u64 progress;
	unsigned long since;
	bool waiting;
};

#define OS_REPLY_WAITS		256
#define OS_MIN_IN_FLIGHT	SZ_256K
#define OS_MAX_IN_FLIGHT	SZ_4M

/* The state of frame.c. The 16-bit counts are running totals, which wrap. */
struct os_frames {
	void *open;			/* the frame being filled */
	u32 fill, last;			/* its length, and where its latest record starts */
	struct list_head requests;	/* requests with records in @open */
	u16 sent, acked;		/* frames sent; of those, credited by the other end */
	/* The link's work number for each recent frame, indexed by @sent as that frame left it. */
	u64 works[2 * OS_LINK_FRAMES];
	u16 done, done_advertised;	/* frames received; of those, credited */
	u16 notifications_sent, notifications_acked;
	u16 notifications_seen, notifications_advertised;	/* received; credited */
	bool gathering;			/* this transmit leaves @open open; see gather.h */
	bool heartbeat;			/* send a frame, even an empty one */
	bool starved;			/* the link had no buffer when a frame was last opened */
	bool rx_stopped;		/* a frame ended the connection: ignore the rest */

	struct os_reply_wait *waits;	/* a ring, from @answered to @asked */
	u32 asked, answered;
	u32 expected_bytes;		/* the size of all the replies that are awaited */

	void *replies;		/* our replies that wait for room in a frame */
	u32 replies_start, replies_end;

	struct os_watchdog credit_watchdog, reply_watchdog;
};

/* Statistics for netlink, kept beside members that the lock's holder writes anyway. */
struct os_totals {
	u64 bytes_out, bytes_in, operations, errors, frames_out, frames_in;
};

struct os_peer {
	/* See the top of this file. Taken with bottom halves off. */
	spinlock_t lock;
	enum os_peer_state state;
	/* Changing this takes both @lock and the admit mutex. */
	struct os_link *link;
	struct list_head flows;		/* those with something to send */
	struct list_head sent;		/* requests with work posted, in the order of that work */
	struct list_head controls;
	struct os_frames frames;
	struct os_totals totals;
	struct os_inbox *inbox;
	u64 bulk_mark;			/* the link's bytes_completed at the last tick */
	u64 bulk_last;			/* bytes completed in the interval before that tick */
	unsigned long last_rx, last_tx;	/* jiffies */
	struct os_watchdog work_watchdog;
	unsigned long interval;		/* between ticks */
	int cause;			/* why it is closing or down */
	int reported_errno;		/* the other end's close or exit, as told before any BYE */
	int refused_errno;		/* of a dial: why a listener refused it */
	int bye_errno;			/* the cause to send in BYE; zero once that is sent */
	struct os_linger linger;
	/* Progress for lingering, which the protocols count; see os_peer_rx_progress(). */
	u64 consumed;			/* our deliveries that the other process has taken */
	u64 rx_activity;		/* signs that it is taking deliveries, ours or others' */
	u32 parked_injects;		/* BYE waits until there are none */
	/* It connected when OS_MAX_LEFTOVERS was reached, so it gets no credit to deliver yet. */
	bool credits_withheld;
	bool held;			/* its home withholds notification credits */
	bool kicked;			/* see os_peer_kick(); set without the lock */
	bool known;			/* the user has its handle */
	bool admitted;			/* its HELLO was good */
	bool dialled;			/* a dial has returned its handle; under the admit mutex */
	/* A protocol has yet to save what the peer leaves behind, so a redial must look here. */
	bool draining;
	struct onesided_address address;	/* as events give it */
	bool link_started;		/* its link is started and not stopped */

	/* Constant once the peer is in the context's list. */
	struct os_context *ctx;
	u32 handle;
	u32 home;		/* its listener's handle if that is a home, or zero */
	u64 created_ns;
	u64 serial;		/* rises along the context's list */
	/* The accepting end of a dial to oneself, which has the dial's handle. */
	bool loopback;
	unsigned int deadline_ms;
	unsigned long timeout;	/* 3/4 of the deadline, to leave time to report */
	unsigned int nr_protos;	/* protocols whose peer_init() has succeeded */

	struct list_head all;
	struct irq_poll irq_poll;
	struct work_struct work, end_work;
	struct delayed_work tick;
	struct kref ref;
	struct rcu_head rcu;
};

/* An idle end sends a heartbeat every tick or two, so several fall within each timeout. */
static inline unsigned long os_tick_interval(unsigned int deadline_ms)
{
	return msecs_to_jiffies(min(deadline_ms / 10, OS_MAX_LINGER_MS / 4));
}

/* Whether any request, control or frame is waiting for the link. */
static inline bool os_peer_busy(const struct os_peer *peer)
{
	return !list_empty(&peer->sent) || !list_empty(&peer->flows) ||
	       !list_empty(&peer->controls) || peer->frames.starved;
}

/*
 * Heartbeats and recalls queue behind bulk data. So the bytes in flight are held to
 * what the link has lately moved in half a tick, within fixed bounds.
 */
static inline bool os_bulk_has_room(const struct os_peer *peer)
{
	const struct os_link *link = peer->link;
	u64 lately = max(peer->bulk_last, link->bytes_completed - peer->bulk_mark);

	return link->bytes_posted - link->bytes_completed <
	       clamp_t(u64, lately / 2, OS_MIN_IN_FLIGHT, OS_MAX_IN_FLIGHT);
}

static inline void os_peer_get(struct os_peer *peer)
{
	kref_get(&peer->ref);
}

/* Has a worker, which may sleep, run the protocols' peer_work(). */
static inline void os_peer_defer(struct os_peer *peer)
{
	lockdep_assert_held(&peer->lock);
	if (peer->state < OS_PEER_DYING)
		queue_work(peer->ctx->mem.owner->wq, &peer->work);
}

static inline void os_control_init(struct os_control *control,
				   bool (*send)(struct os_peer *peer,
						struct os_control *control))
{
	INIT_LIST_HEAD(&control->link);
	control->send = send;
}

static inline void os_control_queue(struct os_peer *peer, struct os_control *control)
{
	lockdep_assert_held(&peer->lock);
	if (list_empty(&control->link) && peer->state != OS_PEER_DEAD)
		list_add_tail(&control->link, &peer->controls);
}

/* Needs the admit mutex. The only way to remove the new peer is os_peer_fail(). */
struct os_peer *os_peer_add(struct os_context *ctx, u32 home, struct os_peer *loopback_of);

struct os_peer *os_peer_find(struct os_context *ctx, u32 handle);
/* For a handle that names no peer now: why that peer went down, or 0 if there never was one. */
int os_peer_past_errno(struct os_context *ctx, u32 handle);
/* Accepts ONESIDED_PEER_ANY, and the handle of any peer, whether it is live or has gone. */
int os_peer_check_handle(struct os_context *ctx, u32 handle);
/* Why a peer that is known to be down went down. */
int os_peer_cause(struct os_context *ctx, u32 handle);
void os_peer_put(struct os_peer *peer);

/* These need the peer's lock. */
/* Call at each tick. True once @waiting has lasted the peer's timeout with @progress unchanged. */
bool os_watchdog_expired(const struct os_peer *peer, struct os_watchdog *watchdog, bool waiting,
			 u64 progress);
/* A number that changes whenever the other process is seen to take a delivery or notification. */
u64 os_peer_rx_progress(const struct os_peer *peer);
void os_peer_set_state(struct os_peer *peer, enum os_peer_state state);
int os_peer_execute_bye(struct os_peer *peer, const struct os_record *record);
void os_peer_announce(struct os_peer *peer, enum onesided_kind kind);
void os_peer_fail_locked(struct os_peer *peer, int cause);
/* Sends a closing peer's BYE, if nothing else is left to deliver. */
void os_peer_try_bye(struct os_peer *peer);

void os_peer_fail(struct os_peer *peer, int cause);
/* Begins an orderly close of every peer. Each is sent @bye_errno. */
void os_peers_close(struct os_context *ctx, int bye_errno);
/* Disconnects the peers of a home that has stopped listening, and ends what waits on that home. */
void os_peers_leave_home(struct os_context *ctx, u32 home, int cause);
long os_peer_disconnect_ioctl(struct os_call *call);

#endif
