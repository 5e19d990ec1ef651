/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the files of channels share.
 *
 * A transfer is a put or get that waits in the module behind a counter, its gate. The end that
 * submits transfers is called active here. The other end is passive: it marks a slot as ready by
 * adding one to the active end's gate. Each transfer then adds one to its slot's counter at both
 * ends, which is how they see it complete.
 */
#ifndef ONESIDED_CHANNEL_INTERNAL_H
#define ONESIDED_CHANNEL_INTERNAL_H

#include <onesided.h>
#include <stddef.h>
#include <sys/queue.h>

#include "../blocking.h"
#include "../error_text.h"

/* Where one end's slots are, as the other end needs to know it. */
struct channel_slots {
	uint64_t key;
	uint64_t stride;
	struct onesided_shape shape;
};

/*
 * An end's counters, in registered memory. The key that the peer gets leaves out the counter of
 * this end's own operations, so that the peer cannot falsify it: @marks at a passive end, and @done
 * at an active one.
 */
struct channel_block {
	/* Completed transfers, by slot, so that a later success cannot hide an earlier failure. */
	struct onesided_counter done[ONESIDED_CHANNEL_DEPTH_MAX];
	/* These three are used only at the receiver. The sender writes them when it attaches. */
	struct onesided_counter attached;
	uint64_t sender_key;
	struct channel_slots sender_slots;
	/* At the active end, the gate: marks received. At the passive end: marks sent. */
	struct onesided_counter marks;
};

/*
 * Shows a peer's death with no system call. A wait on @never, which nothing raises, can end only
 * when the peer goes down, and then counts that error in @down.
 */
struct channel_liveness {
	struct onesided_counter never, down;
};

struct set_counters {
	/*
	 * Counts the waits of one onesided_channel_run() as they end, so that it
	 * sleeps only once.
	 */
	struct onesided_counter joined;
	/* A quiet operation needs a counter. This one is for those whose result nobody reads. */
	struct onesided_counter ignored;
};

union channel_memory {
	struct channel_block block;
	struct channel_liveness liveness;
	struct set_counters counters;
};

/* A piece of a set's pinned memory. */
struct channel_cell {
	union channel_memory *memory;
	struct onesided_counter_ref where;
	SLIST_ENTRY(channel_cell) link;
};

struct channel_peer {
	uint32_t handle;
	unsigned int channels;
	struct channel_cell *cell;
	LIST_ENTRY(channel_peer) link;
};

struct onesided_channel_set {
	struct onesided *ctx;
	struct onesided_ring *ring;
	struct onesided_queue *queue;
	/* A signal handler has ended the wait of the last submission. */
	bool interrupted;
	unsigned int depth;
	struct channel_cell *counters;
	SLIST_HEAD(, channel_slab) slabs;
	SLIST_HEAD(, channel_cell) free_cells;
	LIST_HEAD(, channel_peer) peers;
	LIST_HEAD(, onesided_channel) channels;
	/* Where onesided_channel_run() builds its batch. */
	struct onesided_op *ops;
	size_t ops_room;
};

struct onesided_channel {
	struct onesided_channel_set *set;
	struct channel_peer *peer;
	struct channel_cell *cell;
	bool active, receiver;
	uint32_t region, depth;
	uint64_t offset, length, stride;
	/* This end's and the other's, as a vectored operation takes them. */
	struct onesided_shape shapes[2];
	uint64_t block_key, data_key;
	/* Zero until they are known. */
	uint64_t far_block_key, far_data_key, far_stride;
	/*
	 * The last generation that this end has started or marked; the last that it has seen
	 * complete.
	 */
	uint64_t issued, generation;
	struct channel_handler *handler;
	LIST_ENTRY(onesided_channel) link;
};

#pragma GCC visibility push(hidden)

/* The cell's memory is zero. */
int onesided_cell_take(struct onesided_channel_set *set, struct channel_cell **cell);
void onesided_cell_return(struct onesided_channel_set *set, struct channel_cell *cell);
int onesided_peer_ref(struct onesided_channel_set *set, uint32_t handle,
		      struct channel_peer **peer);
void onesided_peer_unref(struct onesided_channel_set *set, struct channel_peer *peer);

/*
 * Submits all of @ops, or fails and says how many it did. Only the last may have an entry,
 * and then onesided_set_await() must follow, with the same deadline.
 */
int onesided_set_submit(struct onesided_channel_set *set, const struct onesided_op *ops,
			size_t count, uint64_t deadline_ns, size_t *accepted);
/*
 * Waits for the entry of that last operation, whose user_data must be the set's address. Gives its
 * status, or -ETIME or -EINTR after cancelling it.
 */
int onesided_set_await(struct onesided_channel_set *set, uint64_t deadline_ns,
		       enum on_signal on_signal, struct onesided_entry *entry);
/* Runs one operation to its end, and gives its status. */
int onesided_set_call(struct onesided_channel_set *set, struct onesided_op op,
		      struct onesided_entry *entry);
/*
 * Cancels the operations whose user_data is @owner, unless that is NULL. Then waits until
 * @counter's successes and errors add up to @total.
 */
void onesided_set_settle(struct onesided_channel_set *set, const void *owner,
			 const struct channel_cell *cell, const struct onesided_counter *counter,
			 uint64_t total);

/* Learns the sender's keys and slots, once it has attached. Gives false until then. */
bool onesided_channel_meet(struct onesided_channel *channel);
/* Sets the last error for a transfer's status, and gives that as users see it. */
int onesided_channel_failed(int status);
void onesided_channel_drop_handler(struct onesided_channel *channel);

#pragma GCC visibility pop

static inline struct onesided_counter_ref cell_ref(const struct channel_cell *cell,
						   const void *member)
{
	struct onesided_counter_ref ref = cell->where;

	ref.offset += (uint32_t)((const char *)member - (const char *)cell->memory);
	return ref;
}

static inline struct channel_block *block_of(const struct onesided_channel *channel)
{
	return &channel->cell->memory->block;
}

/* Where the key to an end's block starts. */
static inline uint32_t block_key_start(bool active)
{
	return active ? offsetof(struct channel_block, attached) : 0;
}

/* The offset, within the other end's key, of the member that is at @member in this end's block. */
static inline uint32_t far_offset(const struct onesided_channel *channel, const void *member)
{
	return (uint32_t)((const char *)member - (const char *)block_of(channel)) -
	       block_key_start(!channel->active);
}

static inline uint32_t slot_of(const struct onesided_channel *channel, uint64_t generation)
{
	return (uint32_t)((generation - 1) % channel->depth);
}

static inline struct onesided_counter *done_of(const struct onesided_channel *channel,
					       uint64_t generation)
{
	return &block_of(channel)->done[slot_of(channel, generation)];
}

/* What its slot's counter shows once a generation is complete. */
static inline uint64_t round_of(const struct onesided_channel *channel, uint64_t generation)
{
	return (generation - 1) / channel->depth + 1;
}

static inline bool is_done(const struct onesided_channel *channel, uint64_t generation)
{
	return onesided_counter_value(done_of(channel, generation)) >=
	       round_of(channel, generation);
}

/* The other end revokes its keys when it is destroyed, so a missing key is reported as that. */
static inline int channel_status(int status)
{
	return status == -ENOKEY ? -EPIPE : status;
}

/*
 * An empty put that adds one to a counter at the other end. @theirs names it, by the same member of
 * this end's block. The put's own completion is counted in @ours.
 */
static inline struct onesided_op signal_op(const struct onesided_channel *channel,
					   const struct onesided_counter *theirs,
					   struct onesided_counter_ref ours)
{
	return (struct onesided_op){
		.opcode = ONESIDED_OP_PUT,
		.flags = ONESIDED_F_INLINE | ONESIDED_F_INJECT | ONESIDED_F_QUIET,
		.peer = channel->peer->handle,
		.target_counter_key = channel->far_block_key,
		.target_counter_offset = far_offset(channel, theirs),
		.counter = ours,
	};
}

#endif /* ONESIDED_CHANNEL_INTERNAL_H */
