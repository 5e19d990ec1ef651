/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A request is an accepted operation, from its submission to its entry. */
#ifndef OS_CORE_REQUEST_H
#define OS_CORE_REQUEST_H

#include "core/ring.h"
#include "mem/region.h"
#include "proto/counter/table.h"
#include "proto/msg/match.h"

struct os_flow;
struct os_lock_handle;
struct os_message;
struct os_offer;
struct os_peer;
struct os_request;

/* What a step says, besides a negative errno that fails the request. */
enum os_step {
	OS_STEP_DONE,	/* nothing is left to send */
	OS_STEP_WAIT,	/* nothing could be sent; try after the next event */
	OS_STEP_MORE,	/* a piece was sent; let the other flows have a turn */
	OS_STEP_MOVED,	/* it has gone to another of its flow's lists */
};

/* One sweep of cancelling, and how it went. */
struct os_cancel {
	const struct os_region *region;	/* that is being deregistered, or NULL */
	bool gentle;			/* a receive keeps a message that it has */
	bool unmatched;			/* and a send goes on if it has a receive */
	unsigned int stopped, unstoppable;
};

struct os_op_type {
	u16 flags;	/* those that it takes, beyond the common ones */
	bool extended;	/* it checks the members from @atomic on itself */
	bool leads;	/* what follows in its batch fails if it does */
	bool reads;	/* its bytes come from the peer */
	bool counts;	/* a put, get or atomic: it takes a gate and a counter at the target */
	bool flushes;	/* it reports an earlier failure, and is not cancelled by one */
	bool waits;	/* it takes a gate alone */
	bool sends;	/* it is a message: in order with others, and not for a flush */
	bool receives;	/* it goes in the queue's lane for receives */
	/* Checks the operation, and takes what it needs from the process. */
	int (*prepare)(struct os_context *ctx, struct os_request *req);
	/* Runs under the peer's lock, when all earlier requests have been sent. */
	int (*step)(struct os_peer *peer, struct os_request *req);
	/* Optional; under the peer's lock, just before the entry is written. */
	void (*end)(struct os_request *req);
	/* In place of those two, for one that joins no flow. Both may sleep. */
	void (*start)(struct os_context *ctx, struct os_request *req);
	void (*cancel)(struct os_context *ctx, struct os_request *req,
		       struct os_cancel *cancel);
};

/* A queue's claim on one ring, and the requests that it is not using. */
struct os_lane {
	struct os_ring *ring;
	struct os_share share;
	u64 queue_data;
	void *owner;
	atomic_t copied;	/* the sum of its requests' */
	/* Under the queue's mutex. */
	u32 nr_started;
	u32 last_handle;
	struct os_region *last_region;
	/* Under the ring's lock. */
	u32 nr_ended;
	bool lost_inject;	/* since the queue was shut */
	struct os_request *ended;
	/* Set once nothing more starts, and called after the last has ended. */
	void (*drained)(struct os_lane *lane);
};

/* With either, closing does not cancel it. */
#define OS_LINGER_FLAGS		(ONESIDED_F_INJECT | ONESIDED_F_LINGER)

#define OS_REQUEST_SMALL	64
#define OS_REQUEST_REGIONS	4

/*
 * The queue's mutex guards a request until it is started. From then on it is the
 * peer's lock, and it ends when it is on no list and expects no reply; or, for a
 * receive or a wait, the lock of the store or of the counters.
 */
struct os_request {
	struct onesided_op op;		/* results are written here too */
	u8 small[OS_REQUEST_SMALL];	/* the last that is copied to or from a process */
	const struct os_op_type *type;
	int (*step)(struct os_peer *peer, struct os_request *req);
	/* The step that follows its gate, and the check of its target's counter. */
	int (*data_step)(struct os_peer *peer, struct os_request *req);
	struct list_head link;		/* in a list of its flow, or its queue's */
	struct list_head *list;		/* which one */
	struct os_request *next;	/* while it is ending, or not in use */
	struct list_head sent;		/* in the peer's, until @work completes */
	u64 work;
	struct list_head barrier;	/* in its flow's, if it is one */
	struct os_lane *lane;
	/* These three belong to the queue's files. */
	bool indexed;
	struct os_index_nodes *index_nodes;
	struct list_head all;
	void *bytes;			/* copied from the process: @small or @large */
	void *large;			/* ONESIDED_INLINE_MAX bytes, once needed */
	u64 extent;			/* of a put or get at the target, from its offset */
	unsigned long pin_limit;	/* see os_user_buf_limit() */
	union {
		struct os_posted posted;
		struct os_mm_work mm_work;
		struct os_waiter waiter;
	};

	/* From here on, all is zero at each submission. */
	struct os_flow *flow;
	union {
		struct {
			struct os_region *region, *result_region;
			struct os_region *counter_region, *gate_region;
		};
		struct os_region *regions[OS_REQUEST_REGIONS];
	};
	union {
		struct os_lock_handle *handle;		/* while a lock waits for its grant */
		struct os_offer *offer;		/* while a send waits to be taken */
		struct os_message *message;	/* while a receive is being filled */
	};
	/* While it is parked; returns whether it will end with @status. */
	bool (*abort)(struct os_request *req, int status);
	/* A message's later buffers are on no list, and end with their head. */
	struct os_request *head, *next_buffer;
	void *scratch;		/* freed when it ends */
	u32 copied;		/* bytes of a message in @scratch */
	u64 done;		/* bytes that have been sent in pieces */
	/* One with no flow ends when it has started, and its children have ended. */
	struct os_request *parent;
	atomic_t children;
	u64 fence, fence_read;	/* its flow's @issued and @last_read when it came to settle */
	u64 ordinal;		/* its place in its flow, from 1 */
	u32 batch;		/* shared by those that were started together */
	u32 replies;
	int status, abort_status;
	int inherited;		/* a barrier's: the status of a failure before it */
	u16 buffers;		/* for the entry */
	bool live;		/* accepted and not ended */
	bool started;
	bool effect;		/* something of it has left this host */
	bool in_frame;		/* it has been in a frame, so it has nothing left to read */
	/* It has been sent, but the target may hand it back; an abort waits for that. */
	bool committed;
	bool doomed;		/* a lock before it in its batch has failed */
	bool fenced;		/* it still waits for earlier work */
	bool parked;		/* it is counted as such in its flow */
	bool eager;		/* a send whose bytes may go before it is matched */
	bool waiting;		/* a receive that is posted, or it is at its gate */
	bool is_barrier, failing;	/* see failure.h */
	bool reports_earlier;	/* its status is @inherited */
	bool unless_matched;	/* the abort under way spares an offer that has a receive */
	bool truncated;
	bool returned;		/* its place in the queue is free already */
	bool counted;
	u8 region_refs;		/* a bit for each of @regions whose deregistration waits */
};

/* Plain stores, since a string instruction takes longer than these to start. */
static inline void os_request_reset(struct os_request *req)
{
	unsigned long *word = (void *)req + offsetof(struct os_request, flow);

#pragma GCC unroll 32
	for (; word < (unsigned long *)(req + 1); word++)
		WRITE_ONCE(*word, 0);
}

static inline void os_request_push(struct os_request **stack,
				   struct os_request *req)
{
	req->next = *stack;
	*stack = req;
}

/* The part of the local buffer that has not been sent or asked for. */
static inline struct os_span os_request_rest(const struct os_request *req)
{
	return os_region_span(req->region, req->op.local + req->done,
			      req->op.length - req->done);
}

int os_requests_init(void);
void os_requests_exit(void);
struct os_request *os_request_alloc(void);
void os_request_free(struct os_request *req);

void os_request_free_scratch(struct os_request *req);

/* Copies the operation's length from each of @count addresses to its @bytes. */
int os_request_copy_in(struct os_request *req, const u64 *addresses,
		       unsigned int count);
struct os_region *os_lane_find_region(struct os_lane *lane, u32 handle);

/* Sets @out, one of the request's, if it has @length bytes there. */
static inline int os_request_use_region(struct os_request *req, struct os_region **out,
					u32 handle, u64 offset, u64 length, bool write)
{
	struct os_lane *lane = req->lane;
	struct os_region *region;

	if (!handle)
		return length ? -ENOENT : 0;
	region = handle == lane->last_handle ? lane->last_region :
					       os_lane_find_region(lane, handle);
	if (!region)
		return -ENOENT;
	if (!os_range_fits(offset, length, region->length))
		return -ERANGE;
	if (write && region->read_only)
		return -EACCES;
	*out = region;
	return unlikely(READ_ONCE(region->suspect)) ? os_region_verify(region) : 0;
}

/* Its first place among the request's, or -ENOENT. */
int os_request_region_index(const struct os_request *req, const struct os_region *region);
/* Under the request's lock. It gives the use back whenever it ends. */
void os_request_hold_region(struct os_request *req,
			    const struct os_region *region);
/* What @status becomes for a request that was caught using a stale region. */
int os_request_blame(const struct os_request *req, int status);
/* For an ending request with a counter: returns where to count it, once. */
u64 os_request_take_counter(struct os_request *req);
/* Needs bottom halves off. The request may be reused at once. */
void os_request_end(struct os_request *req);
/* The same for a chain of them, in order, sharing turns at each ring's lock. */
void os_requests_end(struct os_request *first);
/* For a request that nobody else can reach, with bottom halves on. */
void os_request_end_now(struct os_request *req, int status);
/* Drops one of the counts that keep @parent from ending. */
void os_request_put_parent(struct os_request *parent);

#endif
