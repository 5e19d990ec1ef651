/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Messages, in six files. At the sender, send.c writes envelopes, offer.c keeps
 * those that wait to be taken, and loan.c lends out their pieces. At the
 * receiver, arrival.c takes envelopes in, receive.c gives them to receives, and
 * pull.c fetches what was only offered.
 */
#ifndef OS_PROTO_MSG_MSG_H
#define OS_PROTO_MSG_MSG_H

#include "mem/user_buf.h"
#include "proto/msg/store.h"
#include "proto/op.h"

/* The most that is pulled at once. */
#define OS_RNDV_CHUNK	SZ_512K
/* So that the sum of a message's buffers cannot overflow. */
#define OS_BUFFER_MAX	(S64_MAX / ONESIDED_BUFFERS_MAX)

/* send.c */
/* Checks the memory of a send or a receive, and the members that neither uses. */
int os_message_prepare(struct os_request *req);
/* What the other end says of a message, or -EPROTO. Needs the peer's lock. */
int os_message_status(struct os_peer *peer, __le32 wire);

/* offer.c; these need the peer's lock. */
/* Makes sure that os_offer_make() will succeed, and gives the id to use. */
int os_offer_reserve(struct os_peer *peer, u32 *id);
void os_offer_make(struct os_peer *peer, struct os_request *head, u32 id);
/* -ECANCELED if the offer has been withdrawn; -EPROTO if it lacks that buffer. */
struct os_request *os_offer_buffer(struct os_peer *peer, u32 id, u16 buffer);
/* Whether the receiver has been told, or has said, that it needs no more. */
bool os_offer_is_over(const struct os_request *buffer);

/* receive.c; these need the store's lock. */
/* Returns false if no receive is posted that can take these bytes as they are. */
bool os_receive_directly(struct os_store *store, const struct os_label *label,
			 const struct os_envelope *envelope, const void *bytes);
/* Returns false if no receive is posted for it. */
bool os_receive_message(struct os_message *message);
void os_receive_end(struct os_message *message, int status);
/* Those that name @peer, among @indexed and the masked ones. */
void os_receives_fail(struct os_store *store, struct list_head *indexed, u32 peer, int cause);

/* pull.c; all but the first need the store's lock. */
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
