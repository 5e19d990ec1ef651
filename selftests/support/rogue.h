/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A peer on raw verbs that knows the secret, and sends whatever a test gives it.
 * This is a header because the support archive must build without libibverbs.
 * The guests are little-endian, like the wire, so nothing is swapped.
 */
#ifndef SUPPORT_ROGUE_H
#define SUPPORT_ROGUE_H

#include <arpa/inet.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <string.h>
#include <sys/random.h>

#include "blake2s.h"
#include "node.h"

typedef uint8_t u8;
#include "../../kmod/peer/wire.h"

#define FRAME_SIZE 4096
#define RECORDS_MAX (FRAME_SIZE - sizeof(struct os_wire_frame))
#define ROGUE_SENDS 128
/* What a rogue writes, and what its buffer holds before it reads. */
#define ROGUE_BYTE 0xbd

enum proof_label {
	GREETING = 1,
	CLAIM,
	ANSWER,
	DIALLER_HELLO,
	LISTENER_HELLO
};

struct transcript {
	uint8_t label, dial_nonce[OS_NONCE_SIZE], dialler_ip[16], listener_ip[16];
	uint16_t listener_port, claimed_port;
	uint8_t accept_nonce[OS_NONCE_SIZE];
} __attribute__((packed));

struct rogue {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct {
		uint8_t in[OS_WIRE_FRAMES][FRAME_SIZE], out[ROGUE_SENDS][FRAME_SIZE], direct[SMALL];
	} * buffers;
	unsigned int posted, completed;
	/* The node's frames, and how many of them it is told of. */
	uint16_t received, credited;
	bool withholds_credits;
	/* For each type of record: how many have come, and the last. */
	unsigned int count[OS_RECORD_TYPES];
	uint64_t last[OS_RECORD_TYPES][FRAME_SIZE / 8];
	/* Its handle at the node. */
	uint32_t peer;
};

/* Where an RDMA operation finds a key's first byte. */
struct window {
	uint32_t token;
	uint64_t start;
};

#define HEAD(kind, size, word) \
	.head = { .type = OS_RECORD_##kind, .length = (size), .slot = (word) }

static enum rdma_cm_event_type rogue_next_event(struct rogue *rogue, struct os_wire_answer *answer)
{
	enum rdma_cm_event_type type;
	struct pollfd wanted = { .fd = rogue->id->channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;

	CHECK_EQ(1, poll(&wanted, 1, patience_ms()));
	CHECK(!rdma_get_cm_event(rogue->id->channel, &event));
	type = event->event;
	if (answer && type == RDMA_CM_EVENT_ESTABLISHED) {
		CHECK(event->param.conn.private_data_len >= sizeof(*answer));
		memcpy(answer, event->param.conn.private_data, sizeof(*answer));
	}
	rdma_ack_cm_event(event);
	return type;
}

static void rogue_await_hang_up(struct rogue *rogue)
{
	enum rdma_cm_event_type type = rogue_next_event(rogue, NULL);

	/* Frames can overtake the last step of rdma_cm's handshake, and until then it rejects. */
	if (type != RDMA_CM_EVENT_REJECTED)
		CHECK_EQ(RDMA_CM_EVENT_DISCONNECTED, type);
}

static int rogue_post_receive(struct rogue *rogue, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)rogue->buffers->in[index], FRAME_SIZE, rogue->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	return ibv_post_recv(rogue->id->qp, &wr, &bad);
}

/* Failed work is not reported: the node may rightly have hung up at any point. */
static void rogue_poll(struct rogue *rogue)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(rogue->id->send_cq, 1, &wc) == 1)
		rogue->completed++;
	while (ibv_poll_cq(rogue->id->recv_cq, 1, &wc) == 1) {
		if (wc.status != IBV_WC_SUCCESS)
			continue;
		for (size_t at = sizeof(struct os_wire_frame); at < wc.byte_len;) {
			const struct os_record *record = (void *)&rogue->buffers->in[wc.wr_id][at];

			CHECK(record->type < OS_RECORD_TYPES);
			CHECK(record->length >= sizeof(*record));
			CHECK(record->length <= wc.byte_len - at);
			rogue->count[record->type]++;
			memcpy(rogue->last[record->type], record, record->length);
			at += (record->length + OS_RECORD_ALIGN - 1) & -OS_RECORD_ALIGN;
		}
		rogue->received++;
		rogue_post_receive(rogue, wc.wr_id);
	}
	if (!rogue->withholds_credits)
		rogue->credited = rogue->received;
}

static void rogue_post(struct rogue *rogue, struct ibv_send_wr wr, void *bytes, size_t length)
{
	struct ibv_sge sge = { (uintptr_t)bytes, length, rogue->mr->lkey };
	struct ibv_send_wr *bad;

	CHECK(rogue->posted - rogue->completed < ROGUE_SENDS - 1);
	wr.sg_list = &sge;
	wr.num_sge = 1;
	wr.send_flags = IBV_SEND_SIGNALED;
	if (!ibv_post_send(rogue->id->qp, &wr, &bad))
		rogue->posted++;
}

static void rogue_send_frame(struct rogue *rogue, struct os_wire_frame head, const void *records,
			     size_t length)
{
	uint8_t *frame = rogue->buffers->out[rogue->posted % ROGUE_SENDS];

	memcpy(frame, &head, sizeof(head));
	memcpy(frame + sizeof(head), records, length);
	rogue_post(rogue, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, frame,
		   sizeof(head) + length);
}

static void rogue_send(struct rogue *rogue, const void *records, size_t length)
{
	rogue_send_frame(rogue, (struct os_wire_frame){ rogue->credited }, records, length);
}

static void rogue_transfer(struct rogue *rogue, enum ibv_wr_opcode opcode, struct window window,
			   int64_t offset, size_t length)
{
	struct ibv_send_wr wr = { .opcode = opcode,
				  .wr.rdma = { window.start + offset, window.token } };

	rogue_post(rogue, wr, rogue->buffers->direct, length);
}

/* Sends records, and gives the next one of type @answer. */
static const void *rogue_ask(struct rogue *rogue, const void *records, size_t length,
			     enum os_record_type answer)
{
	const struct os_record *record = (void *)rogue->last[answer];
	unsigned int before = rogue->count[answer];

	rogue_send(rogue, records, length);
	EVENTUALLY((rogue_poll(rogue), rogue->count[answer] > before));
	CHECK_EQ(OS_WIRE_OK, record->status);
	return record;
}

static void rogue_flush(struct rogue *rogue)
{
	struct os_record flush = { .type = OS_RECORD_FLUSH, .length = sizeof(flush) };

	rogue_ask(rogue, &flush, sizeof(flush), OS_RECORD_REPLY);
}

static struct os_wire_key rogue_resolve(struct rogue *rogue, uint32_t slot, uint64_t key)
{
	struct os_record_key resolve = { HEAD(RESOLVE, sizeof(resolve), slot), .key = key };
	const struct os_record_reply *reply;
	struct os_wire_key description;

	reply = rogue_ask(rogue, &resolve, sizeof(resolve), OS_RECORD_REPLY);
	memcpy(&description, reply->body, sizeof(description));
	CHECK_EQ(key, description.key);
	return description;
}

/* Resolves a key that fits in one window, and maps that. */
static struct window rogue_map(struct rogue *rogue, uint32_t slot, uint64_t key)
{
	struct os_record_map map = { HEAD(MAP, sizeof(map), slot), .window_slot = slot };
	struct os_wire_key description = rogue_resolve(rogue, slot, key);
	const struct os_record_mapped *mapped;

	CHECK(description.skew + description.length <= 1ULL << description.window_shift);
	mapped = rogue_ask(rogue, &map, sizeof(map), OS_RECORD_MAPPED);
	return (struct window){ mapped->token, description.skew };
}

static void prove(uint8_t *mac, enum proof_label label, struct transcript transcript)
{
	uint8_t key[32];

	transcript.label = label;
	blake2s(key, sizeof(key), NULL, 0, SECRET, strlen(SECRET));
	blake2s(mac, OS_MAC_SIZE, key, sizeof(key), &transcript,
		label <= CLAIM ? offsetof(struct transcript, accept_nonce) : sizeof(transcript));
}

static void check_proof(const uint8_t *mac, enum proof_label label, struct transcript transcript)
{
	uint8_t expected[OS_MAC_SIZE];

	prove(expected, label, transcript);
	CHECK(!memcmp(expected, mac, sizeof(expected)));
}

static void rogue_open(struct rogue *rogue, struct sockaddr_in *address)
{
	struct ibv_qp_init_attr attributes = { .qp_type = IBV_QPT_RC,
					       .cap = { ROGUE_SENDS, OS_WIRE_FRAMES, 1, 1 } };
	struct rdma_event_channel *channel = rdma_create_event_channel();

	CHECK(channel);
	CHECK(!rdma_create_id(channel, &rogue->id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(rogue->id, NULL, (struct sockaddr *)address, patience_ms()));
	CHECK_EQ(RDMA_CM_EVENT_ADDR_RESOLVED, rogue_next_event(rogue, NULL));
	CHECK(!rdma_resolve_route(rogue->id, patience_ms()));
	CHECK_EQ(RDMA_CM_EVENT_ROUTE_RESOLVED, rogue_next_event(rogue, NULL));
	CHECK(!rdma_create_qp(rogue->id, NULL, &attributes));

	rogue->buffers = map_private(sizeof(*rogue->buffers));
	memset(rogue->buffers->direct, ROGUE_BYTE, SMALL);
	/* On iWARP the answer to a read is a write by the peer. */
	rogue->mr = ibv_reg_mr(rogue->id->pd, rogue->buffers, sizeof(*rogue->buffers),
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	CHECK(rogue->mr);
	for (int i = 0; i < OS_WIRE_FRAMES; i++)
		CHECK(!rogue_post_receive(rogue, i));
}

/* Goes through admission at a node of this process, as the rules say. */
static void rogue_join(struct rogue *rogue, struct node *node, int deadline_ms)
{
	struct os_record_hello hello = { HEAD(HELLO, sizeof(hello), 0), .deadline_ms = deadline_ms,
					 .limit = { .envelopes = OS_WIRE_FRAMES } };
	struct os_wire_greeting greeting = { { OS_WIRE_MAGIC, OS_WIRE_VERSION } };
	struct rdma_conn_param parameters = {
		.private_data = &greeting,
		.private_data_len = sizeof(greeting),
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	struct sockaddr_in address = { .sin_family = AF_INET };
	const struct os_record_hello *theirs;
	struct onesided_address listening;
	struct transcript transcript = {};
	struct os_wire_answer answer;

	MUST(onesided_address_parse(node->address, &listening));
	address.sin_port = htons(listening.port);
	address.sin_addr.s_addr = inet_addr(guest_host(this_guest(), AF_INET));
	rogue_open(rogue, &address);

	CHECK_EQ(OS_NONCE_SIZE, getrandom(greeting.nonce, OS_NONCE_SIZE, 0));
	memcpy(transcript.dial_nonce, greeting.nonce, OS_NONCE_SIZE);
	memcpy(transcript.dialler_ip, &rogue->id->route.addr.src_sin.sin_addr, 4);
	memcpy(transcript.listener_ip, &address.sin_addr, 4);
	transcript.listener_port = listening.port;
	prove(greeting.mac, GREETING, transcript);
	CHECK(!rdma_connect(rogue->id, &parameters));
	CHECK_EQ(RDMA_CM_EVENT_ESTABLISHED, rogue_next_event(rogue, &answer));
	memcpy(transcript.accept_nonce, answer.nonce, OS_NONCE_SIZE);
	check_proof(answer.mac, ANSWER, transcript);

	prove(hello.mac, DIALLER_HELLO, transcript);
	theirs = rogue_ask(rogue, &hello, sizeof(hello), OS_RECORD_HELLO);
	check_proof(theirs->mac, LISTENER_HELLO, transcript);
	rogue->peer = expect(node->events, ONESIDED_EVENT_PEER_UP, 0).peer;
}

#endif
