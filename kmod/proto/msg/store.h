/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The store holds a context's messages from their arrival until their senders have been answered,
 * and accounts for them by source. Its lock guards everything in this file, and every receive
 * that has started. That lock nests inside a peer's, and is taken with bottom halves off.
 */
#ifndef OS_PROTO_MSG_STORE_H
#define OS_PROTO_MSG_STORE_H

#include "core/peer.h"
#include "proto/msg/departed.h"
#include "proto/msg/match.h"
#include "proto/msg/reserve.h"

struct os_store {
	spinlock_t lock;	/* see the top of this file */
	u64 memory;		/* bytes of its messages and reserves */
	u32 received;		/* messages ever received, discarded or withdrawn */
	struct os_context *ctx;
	struct os_departures departed;
	struct list_head undirected;	/* indexed receives that name no one peer */
	struct os_match match;
};

/* The receiver's state for one sender. It outlives the peer until its last message is freed. */
struct os_source {
	struct os_store *store;
	struct os_peer *peer;		/* NULL once it has gone, with @cause */
	int cause;
	u32 refs;
	struct os_credits cap;		/* the most that may be stored; constant */
	/* Totals against the limit: arrived, freed again, and the limit last sent. */
	struct os_credits seen, freed, advertised;
	struct os_reserve reserve;
	struct os_credits room_advertised;
	u32 received_at_credit;		/* os_store.received at the last CREDIT */
	bool owes_progress;		/* a CREDIT is due, as a sign of receiving */
	bool tight_advertised;
	bool withheld;			/* the sender gets no room; see os_peer.credits_withheld */
	bool starved;			/* the sender's WANT has not been answered */
	bool flooded;
	struct list_head receives;	/* indexed receives that name this peer */
	struct os_message *partial;	/* the message whose fragments are arriving */
	struct rb_root awaited;		/* messages whose sender waits, by id */
	struct list_head pulling;	/* messages with something left to ask for */
	struct list_head answering;	/* messages whose last TAKEN is yet to be sent */
	struct os_puller *puller;
	struct os_control control;	/* sends pulls, TAKENs and CREDITs; peer's lock */
	struct os_departed departed;
};

struct os_envelope {
	u64 data, length;
	u16 buffers;
};

enum os_message_state {
	OS_MESSAGE_PARTIAL,		/* its fragments are still arriving */
	OS_MESSAGE_STORED,		/* it waits for a receive, claimed or not */
	OS_MESSAGE_MATCHED,		/* it is being copied or pulled to a receive */
	OS_MESSAGE_ANSWERING,		/* only its last TAKEN is left to send */
};

struct os_message {
	struct os_source *source;
	struct os_unexpected unexpected;
	struct os_envelope envelope;
	struct rb_node awaited;
	u32 id;
	int status;
	u32 carried, filled;		/* bytes that come with it; how many have arrived */
	u8 state;			/* enum os_message_state */
	u8 flags;			/* OS_SEND_* */

	/* Once it is matched. */
	u16 buffer, taken;		/* the next buffer to pull; buffers reported in TAKEN */
	u8 pulls;			/* how many are under way */
	struct os_request *req, *dest;	/* the receive, and that buffer's part of it */
	u64 offset;
	struct list_head link;		/* in one of its source's lists */

	union {
		u8 small[OS_WIRE_ENVELOPE] __aligned(sizeof(u64));
		struct {
			struct os_rx_block *block;
			u32 start;
		};
	};
};

/* The message's carried bytes at @offset. Cuts *@length down to what is contiguous there. */
static inline void *os_message_bytes(const struct os_message *message, u32 offset, u32 *length)
{
	struct os_rx_block *block = message->block;

	if (message->carried <= sizeof(message->small))
		return (void *)message->small + offset;
	for (offset += message->start; offset >= OS_BLOCK_BYTES; offset -= OS_BLOCK_BYTES)
		block = block->next;
	*length = min(*length, OS_BLOCK_BYTES - offset);
	return block->bytes + offset;
}

static inline u64 os_message_size(const struct os_message *message, unsigned int buffer)
{
	u32 length = sizeof(__le64);

	if (message->envelope.buffers == 1)
		return message->envelope.length;
	return le64_to_cpup(os_message_bytes(message, buffer * length, &length));
}

static inline struct os_credits os_cost_of(const struct os_envelope *envelope, u8 flags)
{
	return os_message_cost(envelope->length, envelope->buffers, flags & OS_SEND_OFFER);
}

extern struct os_proto os_msg_proto;

static inline struct os_store *os_store_of(const struct os_context *ctx)
{
	return os_proto_state(&os_msg_proto, OS_IN_CONTEXT, ctx);
}

void os_store_init(struct os_context *ctx);
/* Frees the messages that nobody has received. */
void os_store_exit(struct os_context *ctx);
struct os_source *os_source_alloc(struct os_peer *peer);

/* These need the store's lock. */
void os_source_put(struct os_source *source);
/* Whether enough has been freed, or the reserve has changed enough, to send a CREDIT. */
bool os_source_owes_credit(const struct os_source *source);
/* Returns the room to put in a HELLO or CREDIT, and notes that it has been advertised. */
struct os_wire_credits os_source_advertise_room(struct os_source *source);
void os_source_refund(struct os_source *source, struct os_credits cost);

/* Returns NULL if the sender has overrun its room. */
struct os_message *os_message_alloc(struct os_source *source, u32 carried);
int os_message_append(struct os_message *message, const void *bytes, u32 length);
/* Indexes a message whose sender waits for TAKEN. Returns false if its id is in use. */
bool os_message_await(struct os_message *message);
void os_message_forget_sender(struct os_message *message);
struct os_message *os_message_find(struct os_source *source, u32 id);
/* For a message that matching no longer holds. Frees it, after a TAKEN if its sender waits. */
void os_message_finish(struct os_message *message, int status);
void os_message_free(struct os_message *message);

#endif
