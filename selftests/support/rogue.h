/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A peer on raw verbs that sends whatever a test gives it.
 * This is a header because the support archive must build without libibverbs.
 */
#ifndef SUPPORT_ROGUE_H
#define SUPPORT_ROGUE_H

#include <poll.h>
#include <rdma/rdma_cma.h>
#include <string.h>

#include "node.h"
#include "wire.h"

#define FRAME_SIZE 4096
#define RECORDS_MAX (FRAME_SIZE - sizeof(struct os_wire_frame))
#define ROGUE_SENDS 128
/* What a rogue writes, and what its buffer holds before it reads. */
#define ROGUE_BYTE 0xbd

struct rogue {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct {
		uint8_t in[OS_WIRE_FRAMES][FRAME_SIZE], out[ROGUE_SENDS][FRAME_SIZE], direct[SMALL];
	} *buffers;
	unsigned int posted, completed;
	/* The node's frames, and how many of them it is told of. */
	uint16_t received, credited;
	uint16_t sent;
	bool withholds_credits;
	/* Its handle at the node. */
	uint32_t peer;
	/* For each type of record: how many have come, and the last. */
	unsigned int count[OS_RECORD_TYPES];
	uint64_t last[OS_RECORD_TYPES][FRAME_SIZE / 8];
};

/* Where an RDMA operation finds a key's first byte. */
struct window {
	uint32_t token;
	uint64_t start;
};

#define HEAD(kind, size, word) \
	.head = { .type = OS_RECORD_##kind, .length = (size), .slot = (word) }

static inline enum rdma_cm_event_type rogue_next_event(struct rogue *rogue,
						       struct os_wire_answer *answer)
{
	enum rdma_cm_event_type type;
	struct pollfd wanted = { .fd = rogue->id->channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;

	CHECK_EQ(1, poll(&wanted, 1, patience_ms()));
	CHECK(!rdma_get_cm_event(rogue->id->channel, &event));
	type = event->event;
	if (answer) {
		size_t length = type == RDMA_CM_EVENT_ESTABLISHED ? sizeof(*answer) :
								    sizeof(answer->preamble);

		CHECK(event->param.conn.private_data_len >= length);
		memcpy(answer, event->param.conn.private_data, length);
	}
	rdma_ack_cm_event(event);
	return type;
}

static inline void rogue_await_hang_up(struct rogue *rogue)
{
	enum rdma_cm_event_type type = rogue_next_event(rogue, NULL);

	/* Frames can overtake the last step of rdma_cm's handshake, and until then it rejects. */
	if (type != RDMA_CM_EVENT_REJECTED)
		CHECK_EQ(RDMA_CM_EVENT_DISCONNECTED, type);
}

static inline int rogue_post_receive(struct rogue *rogue, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)rogue->buffers->in[index], FRAME_SIZE, rogue->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	return ibv_post_recv(rogue->id->qp, &wr, &bad);
}

/* Failed work is not reported: the node may rightly have hung up at any point. */
static inline void rogue_poll(struct rogue *rogue)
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

static inline void rogue_post(struct rogue *rogue, struct ibv_send_wr wr, void *bytes,
			      size_t length)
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

static inline void rogue_send_frame(struct rogue *rogue, struct os_wire_frame head,
				    const void *records, size_t length)
{
	uint8_t *frame = rogue->buffers->out[rogue->posted % ROGUE_SENDS];

	head.number = rogue->sent++;
	memcpy(frame, &head, sizeof(head));
	memcpy(frame + sizeof(head), records, length);
	rogue_post(rogue, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, frame,
		   sizeof(head) + length);
}

static inline void rogue_send(struct rogue *rogue, const void *records, size_t length)
{
	rogue_send_frame(rogue, (struct os_wire_frame){ rogue->credited }, records, length);
}

static inline void rogue_transfer(struct rogue *rogue, enum ibv_wr_opcode opcode,
				  struct window window, int64_t offset, size_t length)
{
	struct ibv_send_wr wr = { .opcode = opcode,
				  .wr.rdma = { window.start + offset, window.token } };

	rogue_post(rogue, wr, rogue->buffers->direct, length);
}

/* Sends records, and gives the next one of type @answer. */
static inline const void *rogue_ask(struct rogue *rogue, const void *records, size_t length,
				    int answer)
{
	const struct os_record *record = (void *)rogue->last[answer];
	unsigned int before = rogue->count[answer];

	rogue_send(rogue, records, length);
	EVENTUALLY((rogue_poll(rogue), rogue->count[answer] > before));
	CHECK_EQ(OS_WIRE_OK, record->status);
	return record;
}

/* Waits until @count records of @type have come in all, and gives the last. */
static inline const void *rogue_await(struct rogue *rogue, int type, unsigned int count)
{
	EVENTUALLY((rogue_poll(rogue), rogue->count[type] >= count));
	return rogue->last[type];
}

static inline void rogue_flush(struct rogue *rogue)
{
	struct os_record flush = { .type = OS_RECORD_FLUSH, .length = sizeof(flush) };

	rogue_ask(rogue, &flush, sizeof(flush), OS_RECORD_REPLY);
}

static inline struct os_wire_key rogue_resolve(struct rogue *rogue, uint32_t slot, uint64_t key)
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
static inline struct window rogue_map(struct rogue *rogue, uint32_t slot, uint64_t key)
{
	struct os_record_map map = { HEAD(MAP, sizeof(map), slot), .mr_slot = slot };
	struct os_wire_key description = rogue_resolve(rogue, slot, key);
	const struct os_record_mapped *mapped;

	CHECK(description.skew + description.length <= 1ULL << description.mr_shift);
	mapped = rogue_ask(rogue, &map, sizeof(map), OS_RECORD_MAPPED);
	return (struct window){ mapped->rkey, description.skew };
}

#endif
