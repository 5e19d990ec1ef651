/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Two-sided messages. A short one is sent eagerly, with its bytes. A long one is only
 * offered, and the receiver pulls it once a receive has matched: a rendezvous.
 *
 *   sender     send.c        writes envelopes, within the receiver's credits
 *              offer.c       keeps the messages that wait to be taken
 *              rndv_send.c   answers each pull, with bytes or with an MR
 *   receiver   arrival.c     takes envelopes in, and returns credits
 *              store.c       keeps unexpected messages, in reserve.c's memory
 *              receive.c     matches them with receives, through match.c
 *              rndv_recv.c   pulls what was offered
 */
#ifndef OS_PROTO_MSG_MSG_H
#define OS_PROTO_MSG_MSG_H

#include "mem/user_buf.h"
#include "proto/counter/counter.h"
#include "proto/msg/store.h"

/* The longest rendezvous chunk, which is what one PULL asks for. */
#define OS_RNDV_CHUNK	SZ_512K
/* So that the sum of a message's buffers cannot overflow. */
#define OS_BUFFER_MAX	(S64_MAX / ONESIDED_BUFFERS_MAX)

/* The sender's flow control for one peer; see credit.h. */
struct os_outbox {
	struct os_credits sent, limit;
	struct os_credits taken, room;	/* room used and granted; see os_room_for() */
	u64 first_limit;	/* the envelope limit in the receiver's HELLO */
	u64 received;		/* envelopes of ours that the receiver has freed */
	bool tight;		/* the receiver may get no more bytes of room */
	bool wanting;		/* a WANT has been sent since the last CREDIT */
	/* The one message whose fragments are partly sent; its id, carried bytes and flags. */
	struct os_request *sending;
	u32 id, bytes;
	u8 flags;
};

/* Our messages that wait to be taken. */
struct os_offers {
	struct rb_root by_id;
	u32 last_id;
	struct os_offer *spare;
	struct list_head withdrawing;
	struct os_control withdraw;
};

/* The rendezvous chunks of our offers that the receiver has asked for. */
struct os_rndv_chunks {
	struct list_head all;		/* oldest first */
	struct rndv_chunk *slots[OS_WIRE_PULLS];
	/* PULLs that found no memory for a chunk, until the next tick. Unused if length is 0. */
	struct os_record_pull postponed[OS_WIRE_PULLS];
};

/* Under the peer's lock. */
struct os_msg_peer {
	struct os_outbox outbox;
	struct os_offers offers;
	struct os_rndv_chunks chunks;
	struct os_source *source;	/* cleared under the store's lock */
};

/* The private area of every operation on messages. */
struct os_msg_request {
	union {
		struct os_posted posted;
		struct os_mm_work mm_work;	/* copies a matched message out */
	};
	union {
		struct os_offer *offer;		/* while a send waits to be taken */
		struct os_message *message;	/* while a receive is being filled */
	};
	unsigned long pin_limit;		/* see os_user_buf_limit() */
	bool eager;		/* a send whose bytes may go before it is matched */
	bool is_posted;		/* a receive that waits for a message */
	bool truncated;
};

static inline struct os_msg_peer *os_msg_peer(const struct os_peer *peer)
{
	return os_proto_state(&os_msg_proto, OS_IN_PEER, peer);
}

static inline struct os_msg_request *os_msg_of(const struct os_request *req)
{
	return os_request_private(req, struct os_msg_request);
}

/* send.c */
extern const struct os_op_def os_send_def, os_send_sync_def;
int os_send_execute_credit(struct os_peer *peer, const struct os_record *record);
/* Checks the memory of a send or a receive, and the members that neither uses. */
int os_message_prepare(struct os_request *req);
/* The errno for the status in a PIECE or TAKEN, or -EPROTO. Needs the peer's lock. */
int os_message_status(struct os_peer *peer, __le32 wire);

/* offer.c; all but the first two need the peer's lock. */
void os_offers_init(struct os_peer *peer);
void os_offers_exit(struct os_peer *peer);
int os_offer_execute_taken(struct os_peer *peer, const struct os_record *record);
/* Makes sure that os_offer_make() will succeed, and gives the id to use. */
int os_offer_reserve(struct os_peer *peer, u32 *id);
void os_offer_make(struct os_peer *peer, struct os_request *head, u32 id);
/* The request for one buffer; -ECANCELED if the offer is withdrawn, -EPROTO if it lacks it. */
struct os_request *os_offer_buffer(struct os_peer *peer, u32 id, u16 buffer);
/* Whether the buffer is being withdrawn, or the receiver has finished with it. */
bool os_offer_is_over(const struct os_request *buffer);

/* rndv_send.c */
int os_rndv_execute_pull(struct os_peer *peer, const struct os_record *record);
int os_rndv_execute_pulled(struct os_peer *peer, const struct os_record *record);
int os_chunks_tick(struct os_peer *peer);
void os_chunks_work(struct os_peer *peer);
void os_chunks_exit(struct os_peer *peer);

/* arrival.c */
int os_arrival_execute_send(struct os_peer *peer, const struct os_record *record);
int os_arrival_execute_more(struct os_peer *peer, const struct os_record *record);
int os_arrival_execute_want(struct os_peer *peer, const struct os_record *record);
int os_arrival_execute_withdraw(struct os_peer *peer, const struct os_record *record);
int os_source_init(struct os_peer *peer);
void os_source_tick(struct os_peer *peer);
void os_source_kicked(struct os_peer *peer);
void os_source_work(struct os_peer *peer);
void os_source_exit(struct os_peer *peer);

/* receive.c; the functions need the store's lock. */
extern const struct os_op_def os_recv_def, os_probe_def, os_sizes_def;
/*
 * Delivers a message straight from its frame, without storing it. Returns false if no receive
 * matches, or if the bytes are too many to keep in the request for an unregistered buffer.
 */
bool os_receive_directly(struct os_store *store, const struct os_label *label,
			 const struct os_envelope *envelope, const void *bytes);
/* Gives the message to the oldest matching receive. Returns false if there is none. */
bool os_receive_message(struct os_message *message);
void os_receive_end(struct os_message *message, int status);
/* Fails the posted receives that name @peer, among @indexed and the masked receives. */
void os_receives_fail(struct os_store *store, struct list_head *indexed, u32 peer, int cause);

/* rndv_recv.c; all but the first two need the store's lock. */
int os_pull_execute_piece(struct os_peer *peer, const struct os_record *record);
struct os_puller *os_puller_alloc(struct os_source *source);
void os_pull_start(struct os_message *message);
void os_pull_fail(struct os_message *message, int status);
/* Needs the peer's lock too. Returns false if something waits for the link. */
bool os_pulls_run(struct os_source *source);
bool os_pulls_are_idle(const struct os_source *source);
/* The source's peer has just gone. */
void os_pulls_fail(struct os_source *source);
/* Needs the peer's lock too. Returns false while there is no room. */
bool os_pull_send_taken(struct os_peer *peer, u32 id, u16 buffers, int status);

#endif
