/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Gathering lets operations that are submitted one at a time share frames. When calls follow
 * one another faster than a doorbell can be rung, or while earlier work is in flight, they
 * are a burst. Its first calls send at once. The later ones write their records as usual,
 * but leave the last frame open. That frame leaves when
 *
 *  - it is full;
 *  - anything else transmits to the peer, as the completion of earlier work does;
 *  - the process waits on the queue's ring, or finds it empty; or
 *  - the ring's timer expires, which needs nothing of the process.
 *
 * To its requests an open frame is only a slower link, so no protocol has to know of it.
 */
#ifndef OS_CORE_GATHER_H
#define OS_CORE_GATHER_H

#include <linux/hrtimer.h>

struct os_flow;
struct os_ring;
struct os_sq;

/* While this many peers have open frames for one ring, work for others is sent at once. */
#define OS_GATHER_PEERS	32

/* Of one ring. */
struct os_gather {
	/* Under the ring's lock, though the first two and @round are also read without it. */
	bool timing;			/* the timer is set; so it is if there are peers or an SQ */
	struct os_sq *invited;		/* see sq.h */
	u32 peers[OS_GATHER_PEERS];	/* the handles of those that may have a frame open */
	u32 count;
	u64 round;			/* rises when @peers is emptied */
	struct hrtimer timer;

	/* These are hints, with no lock. */
	u32 calls;			/* that have gathered since the timer was set */
	u64 last_call, doorbell_ns;	/* as in the burst of the latest of those */
	u64 period_ns;
	u32 backoff;			/* grows each time that the process leaves a frame open */
	u32 wary_bursts;		/* how many of the next bursts must be long to gather */
};

/* Of one flow, under its queue's mutex. Times are by local_clock(). */
struct os_burst {
	u64 calls;
	u32 prompt_calls;		/* how many of them send at once */
	/* When the last call ended. The ring's head and the two counts are as it found them. */
	u64 last_call;
	u32 head;
	u16 frames_received;
	unsigned long preemptions;
	u64 doorbell_ns;		/* what the last call that sent at once took to do so */
	u64 round;			/* the ring's, when the peer was last listed there */
};

static inline bool os_burst_gathers(const struct os_burst *burst)
{
	return burst->calls > burst->prompt_calls;
}

/* The burst has gone on through the SQ until now, for that many more operations. */
void os_burst_extend(struct os_burst *burst, u32 calls);

void os_gather_init(struct os_gather *gather);
void os_gather_exit(struct os_gather *gather);
/*
 * Transmits and arms for a call that has started work in @flow, and will not wait on @ring.
 * Needs the peer's lock, which it may drop for a moment.
 */
void os_gather_post(struct os_ring *ring, struct os_flow *flow);
/*
 * Sets the timer, if it is not set, for a burst in @flow or else one of receives. Returns false
 * if gathering is off. Needs the ring's lock.
 */
bool os_gather_set_timer(struct os_ring *ring, const struct os_flow *flow);
/* The process has turned to the ring, so the open frames leave now. Takes peers' locks. */
void os_gather_release(struct os_ring *ring);

#define os_gather_pending(ring)	unlikely(READ_ONCE((ring)->gather.timing))

#endif
