/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A rogue's way in, step by step. It knows the secret, and dials a node of this process. */
#ifndef SUPPORT_ROGUE_ADMISSION_H
#define SUPPORT_ROGUE_ADMISSION_H

#include <arpa/inet.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "blake2s.h"
#include "rogue.h"

enum proof_label {
	GREETING = 1,
	CLAIM,
	ANSWER,
	DIALLER_HELLO,
	LISTENER_HELLO,
	SUPERSEDING_GREETING
};

struct transcript {
	uint8_t label, dial_nonce[OS_NONCE_SIZE], dialler_ip[16], listener_ip[16];
	uint16_t listener_port, claimed_port;
	uint8_t accept_nonce[OS_NONCE_SIZE];
} __attribute__((packed));

static inline void prove(uint8_t *mac, enum proof_label label, struct transcript transcript)
{
	uint8_t key[32];

	transcript.label = label;
	blake2s(key, sizeof(key), NULL, 0, SECRET, strlen(SECRET));
	blake2s(mac, OS_MAC_SIZE, key, sizeof(key), &transcript,
		label <= CLAIM || label == SUPERSEDING_GREETING ?
			offsetof(struct transcript, accept_nonce) :
			sizeof(transcript));
}

static inline void check_proof(const uint8_t *mac, enum proof_label label,
			       struct transcript transcript)
{
	uint8_t expected[OS_MAC_SIZE];

	prove(expected, label, transcript);
	CHECK(!memcmp(expected, mac, sizeof(expected)));
}

static inline void find_route(struct rdma_cm_id *id)
{
	CHECK(!rdma_resolve_route(id, patience_ms()));
}

/* Makes a queue pair with no buffers yet, and begins a transcript with a new nonce. */
static inline struct transcript rogue_open_by(struct rogue *rogue, const struct node *node,
					      void (*route)(struct rdma_cm_id *id))
{
	struct ibv_qp_init_attr attributes = { .qp_type = IBV_QPT_RC,
					       .cap = { ROGUE_SENDS, OS_WIRE_FRAMES, 1, 1 } };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct onesided_address listening;
	struct transcript transcript = {};

	MUST(onesided_address_parse(node->address, &listening));
	address.sin_port = htons(listening.port);
	address.sin_addr.s_addr = inet_addr(guest_host(this_guest(), AF_INET));
	CHECK(channel);
	CHECK(!rdma_create_id(channel, &rogue->id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(rogue->id, NULL, (struct sockaddr *)&address, patience_ms()));
	CHECK_EQ(RDMA_CM_EVENT_ADDR_RESOLVED, rogue_next_event(rogue, NULL));
	route(rogue->id);
	CHECK_EQ(RDMA_CM_EVENT_ROUTE_RESOLVED, rogue_next_event(rogue, NULL));
	CHECK(!rdma_create_qp(rogue->id, NULL, &attributes));

	CHECK_EQ(OS_NONCE_SIZE, getrandom(transcript.dial_nonce, OS_NONCE_SIZE, 0));
	memcpy(transcript.dialler_ip, &rogue->id->route.addr.src_sin.sin_addr, 4);
	memcpy(transcript.listener_ip, &address.sin_addr, 4);
	transcript.listener_port = listening.port;
	return transcript;
}

static inline struct transcript rogue_open(struct rogue *rogue, const struct node *node)
{
	return rogue_open_by(rogue, node, find_route);
}

static inline void rogue_equip(struct rogue *rogue)
{
	rogue->buffers = map_private(sizeof(*rogue->buffers));
	memset(rogue->buffers->direct, ROGUE_BYTE, SMALL);
	/* On iWARP the answer to a read is a write by the peer. */
	rogue->mr = ibv_reg_mr(rogue->id->pd, rogue->buffers, sizeof(*rogue->buffers),
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	CHECK(rogue->mr);
	for (int i = 0; i < OS_WIRE_FRAMES; i++)
		CHECK(!rogue_post_receive(rogue, i));
}

static inline struct os_wire_greeting greeting_for(struct transcript transcript)
{
	struct os_wire_greeting greeting = { { OS_WIRE_MAGIC, OS_WIRE_VERSION } };

	memcpy(greeting.nonce, transcript.dial_nonce, OS_NONCE_SIZE);
	prove(greeting.mac, GREETING, transcript);
	return greeting;
}

/* Returns the status of the answer. If that is OK, the transcript is complete. */
static inline enum os_wire_status rogue_greet(struct rogue *rogue, struct os_wire_greeting greeting,
					      struct transcript *transcript)
{
	struct rdma_conn_param parameters = {
		.private_data = &greeting,
		.private_data_len = sizeof(greeting),
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	struct os_wire_answer answer = {};
	enum rdma_cm_event_type type;

	CHECK(!rdma_connect(rogue->id, &parameters));
	type = rogue_next_event(rogue, &answer);
	CHECK_EQ(answer.preamble.status ? RDMA_CM_EVENT_REJECTED : RDMA_CM_EVENT_ESTABLISHED, type);
	if (!answer.preamble.status) {
		memcpy(transcript->accept_nonce, answer.nonce, OS_NONCE_SIZE);
		check_proof(answer.mac, ANSWER, *transcript);
	}
	return answer.preamble.status;
}

static inline struct whole_hello hello_for(struct transcript transcript, int deadline_ms)
{
	struct whole_hello hello = { HEAD(HELLO, sizeof(hello), 0), .deadline_ms = deadline_ms,
				     .limit = { .envelopes = OS_WIRE_FRAMES },
				     .room = { .envelopes = OS_WIRE_FRAMES } };

	prove(hello.mac, DIALLER_HELLO, transcript);
	return hello;
}

/* Takes every step but the last. */
static inline struct transcript rogue_half_open(struct rogue *rogue, const struct node *node)
{
	struct transcript transcript = rogue_open(rogue, node);

	rogue_equip(rogue);
	CHECK_EQ(OS_WIRE_OK, rogue_greet(rogue, greeting_for(transcript), &transcript));
	return transcript;
}

/* The last step. */
static inline void rogue_say_hello(struct rogue *rogue, struct node *node,
				   struct transcript transcript, int deadline_ms)
{
	struct whole_hello hello = hello_for(transcript, deadline_ms);
	const struct whole_hello *theirs;

	theirs = rogue_ask(rogue, &hello, sizeof(hello), OS_RECORD_HELLO);
	check_proof(theirs->mac, LISTENER_HELLO, transcript);
	rogue->peer = expect(node->events, ONESIDED_EVENT_PEER_UP, 0).peer;
}

static inline struct transcript rogue_join(struct rogue *rogue, struct node *node, int deadline_ms)
{
	struct transcript transcript = rogue_half_open(rogue, node);

	rogue_say_hello(rogue, node, transcript, deadline_ms);
	return transcript;
}

/* It may be opened again afterwards. */
static inline void rogue_close(struct rogue *rogue)
{
	struct rdma_event_channel *channel = rogue->id->channel;

	rdma_disconnect(rogue->id);
	rdma_destroy_qp(rogue->id);
	if (rogue->mr) {
		CHECK(!ibv_dereg_mr(rogue->mr));
		munmap(rogue->buffers, sizeof(*rogue->buffers));
	}
	rdma_destroy_id(rogue->id);
	rdma_destroy_event_channel(channel);
	memset(rogue, 0, offsetof(struct rogue, last));
}

#endif
