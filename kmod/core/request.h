/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A request is an operation that has been accepted. It lasts from its submission
 * until its entry is written to the ring.
 *
 *                                         COMMITTED
 *                                           ^   |
 *           accepted             started    |   v    all sent               completed
 *   FREE --+--------> DEFERRED -----------> QUEUED ----------> IN_FLIGHT -------------> FREE
 *          |             |                  |   ^                  ^      and answered
 *          |             | joins no flow    v   | resumed          |
 *          |             +----------------> PARKED ----------------+
 *          |                                  ^        unparked
 *          +--------> ATTACHED ---------------+
 *
 * One that fails or is cancelled while DEFERRED or QUEUED goes straight to IN_FLIGHT,
 * where it waits only for what it has already sent. One that is ATTACHED, or has no
 * flow, goes to FREE from where it is.
 *
 * The queue's mutex guards a request while it is DEFERRED. After that it is the lock
 * of its flow's peer or, if it has no flow, a lock of its protocol's.
 */
#ifndef OS_CORE_REQUEST_H
#define OS_CORE_REQUEST_H

#include "core/proto.h"
#include "core/ring.h"
#include "mem/region.h"

enum os_request_state {
	OS_REQUEST_FREE,
	OS_REQUEST_DEFERRED,	/* on its queue's list */
	OS_REQUEST_QUEUED,	/* on a list of its flow, with something left to send */
	OS_REQUEST_COMMITTED,	/* still on that list, but sent; the target may hand it back */
	OS_REQUEST_IN_FLIGHT,	/* it ends when its work completes and nothing is pending */
	OS_REQUEST_PARKED,	/* its protocol holds it, for as long as that takes */
	OS_REQUEST_ATTACHED,	/* it is a later part of its head; see chain.h */
};

enum os_request_flag {
	OS_REQ_EFFECT = BIT(0),		/* something of it has left this host */
	OS_REQ_IN_FRAME = BIT(1),	/* its last work was a frame, so no read is under way */
	OS_REQ_WAS_PARKED = BIT(2),	/* it counts in os_flow.parked until it ends */
	OS_REQ_NO_SLOT = BIT(3),	/* it holds no room in the ring, and gets no entry */
	/* See chain.h. */
	OS_REQ_CHILD = BIT(4),
	OS_REQ_CHAINED = BIT(5),
	OS_REQ_DOOMED = BIT(6),		/* a request that it follows has failed */
	/* See barrier.h. */
	OS_REQ_BARRIER = BIT(7),
	OS_REQ_FENCED = BIT(8),		/* it has yet to wait for the work before it */
	OS_REQ_FAILING = BIT(9),	/* its failure has been passed to the barriers behind it */
	OS_REQ_REPORTS = BIT(10),	/* its status is that of an earlier request */
	/* For prepare() to set. */
	OS_REQ_UNORDERED = BIT(11),	/* it may be overtaken, so its step sets FENCED itself */
	OS_REQ_SEES_FAILURE = BIT(12),	/* at its fence, an earlier failure is left to its step */
	OS_REQ_POSTED = BIT(13),	/* it came through the SQ, with its bytes in copy.small */
};

/* With either of these, closing does not cancel an operation. */
#define OS_LINGER_FLAGS		(ONESIDED_F_INJECT | ONESIDED_F_LINGER)

#define OS_REQUEST_SMALL	64
#define OS_REQUEST_REGIONS	4
#define OS_REQUEST_PRIVATE	144

/* One pass of cancelling over a queue, and its results. */
struct os_cancel {
	const struct os_region *region;	/* that is being deregistered, or NULL */
	bool by_user;			/* the cancel ioctl, which must lose no data */
	u32 flags;			/* that ioctl's ONESIDED_CANCEL_* */
	unsigned int stopped, unstoppable;
};

/* Stops a parked request. Returns whether it will end with @status. */
typedef bool os_abort_fn(struct os_request *req, int status, u32 cancel_flags);

/* A queue's room in one ring, and the requests that have ended into that ring. */
struct os_lane {
	struct os_ring *ring;
	struct os_share share;
	u64 queue_data;
	void *owner;
	atomic_t scratch_charge;	/* the sum over its requests */
	/* Under the queue's mutex. */
	u32 nr_started;
	u32 last_handle;		/* a cache of one region */
	struct os_region *last_region;
	/* Under the ring's lock. */
	u32 nr_ended;
	bool lost_inject;		/* since the queue was shut */
	struct os_request *ended;	/* free requests, for the queue to take back */
	/* Set once nothing more can start, and called when the last request has ended. */
	void (*drained)(struct os_lane *lane);
};

struct os_request {
	struct onesided_op op;		/* the entry's results are written here too */
	/* Bytes copied from the process. Only @op and @small may be copied to or from it. */
	struct {
		u8 small[OS_REQUEST_SMALL];
		void *large;		/* ONESIDED_INLINE_MAX bytes, once they are needed */
		void *bytes;		/* @small, @large or the scratch */
	} copy;
	const struct os_op_def *def;
	os_step_fn *step;
	struct os_lane *lane;
	struct list_head link;		/* while it is DEFERRED, QUEUED or COMMITTED */
	struct list_head *list;		/* which list that is */
	struct list_head sent;		/* on os_peer.sent, until @work completes */
	union {
		u64 work;		/* the link's number for its latest work request */
		u64 earlier_inject;	/* while DEFERRED: os_flow.last_inject before it */
	};
	struct os_request *next_free;	/* also links a batch that is ending */
	/* See index.h. */
	struct {
		struct list_head link;
		struct os_index_nodes *nodes;
		bool old;
	} index;
	/* For its protocol. It is not cleared; see os_request_private(). */
	u64 private[OS_REQUEST_PRIVATE / sizeof(u64)];

	/* From here on, everything is zero at each submission. */
	struct os_flow *flow;
	u64 ordinal;			/* its place in its flow, from 1 */
	union {
		struct os_region *region;	/* op.region */
		struct os_region *regions[OS_REQUEST_REGIONS];
	};
	/* See chain.h. */
	struct {
		struct os_request *head, *prev, *next;
		atomic_t pending;
	} chain;
	/* See barrier.h. */
	struct {
		struct list_head link;
		u64 issued, last_read;	/* its flow's, when it began to wait for them */
		int inherited;		/* the status of a failure before it */
	} barrier;
	os_abort_fn *abort;		/* while it is PARKED in a flow */
	/* Optional. Runs with bottom halves off, once its status is final. */
	void (*before_entry)(struct os_request *req);
	void *scratch;			/* freed when it ends */
	u32 scratch_charge;		/* how much of that its lane should count */
	u32 pending;			/* replies, and whatever else it must outlast */
	u64 done;			/* bytes that have been sent in pieces */
	int status;
	int abort_status;		/* of an abort while COMMITTED, or of a late refusal */
	u16 buffers;			/* for the entry */
	u16 flags;			/* enum os_request_flag */
	u8 state;			/* enum os_request_state; also read with no lock */
	u8 region_refs;			/* a bit for each of @regions on which it holds a use */
};

/* The private area as a @type. It belongs to the protocol of the request's opcode. */
#define os_request_private(req, type) \
	((type *)(req)->private + BUILD_BUG_ON_ZERO(sizeof(type) > OS_REQUEST_PRIVATE))

static inline struct os_request *os_request_of(const void *private)
{
	return (void *)private - offsetof(struct os_request, private);
}

static inline void os_request_set_state(struct os_request *req, enum os_request_state state)
{
	WRITE_ONCE(req->state, state);
}

static inline void os_request_set_effect(struct os_request *req, bool effect)
{
	req->flags = (req->flags & ~OS_REQ_EFFECT) | (effect ? OS_REQ_EFFECT : 0);
}

/* Once this is false, the request no longer touches its regions. */
static inline bool os_request_is_live(const struct os_request *req)
{
	/* Pairs with the store at the end of a request. */
	return smp_load_acquire(&req->state) != OS_REQUEST_FREE;
}

static inline void os_request_push(struct os_request **stack, struct os_request *req)
{
	req->next_free = *stack;
	*stack = req;
}

/* The part of the local buffer that has not been sent or asked for. */
static inline struct os_span os_request_rest(const struct os_request *req)
{
	return os_region_span(req->region, req->op.local + req->done, req->op.length - req->done);
}

int os_requests_init(void);
void os_requests_exit(void);
struct os_request *os_request_alloc(void);
void os_request_free(struct os_request *req);
void os_request_free_scratch(struct os_request *req);

/* Copies op.length bytes from each of @count user addresses to copy.bytes. */
int os_request_copy_in(struct os_request *req, const u64 *addresses, unsigned int count);
/* A process that is closing reads no entries, so the close reports this. Needs the ring's lock. */
void os_lane_lose_inject(struct os_lane *lane);
struct os_region *os_lane_find_region(struct os_lane *lane, u32 handle);
int os_request_verify_region(struct os_region *region);

/* For prepare(): checks a range of a region, and keeps the region in regions[@slot]. */
static inline int os_request_use_region(struct os_request *req, unsigned int slot,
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
	req->regions[slot] = region;
	return unlikely(READ_ONCE(region->suspect)) ? os_request_verify_region(region) : 0;
}

/* The first slot that has @region, or -ENOENT. */
int os_request_region_slot(const struct os_request *req, const struct os_region *region);
/* Makes the region's deregistration wait for the request's end. Needs the request's lock. */
void os_request_hold_region(struct os_request *req, const struct os_region *region);
/* Turns @status into -ESTALE if the request was caught using a region that went stale. */
int os_request_check_stale(const struct os_request *req, int status);
/* If the ending request will get no entry, gives its room in the ring back now. */
void os_request_return_slot(struct os_request *req);

/*
 * Writes the entries of a list through @next_free, taking each ring's lock once for a run
 * of them. Needs bottom halves off. Each request may be reused at once.
 */
void os_requests_end(struct os_request *first);

static inline void os_request_end(struct os_request *req)
{
	req->next_free = NULL;
	os_requests_end(req);
}

/* The same for a request that nobody else can reach, with bottom halves on. */
void os_request_end_now(struct os_request *req, int status);
/* Drops one count of chain.pending, and ends @parent if that was the last. */
void os_request_put_parent(struct os_request *parent);

#endif
