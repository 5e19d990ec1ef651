// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The baseline: libibverbs on a reliable connection, written for latency. It
 * polls, builds each request once, sends small data inline, and asks for no
 * completion that it does not need.
 */
#include "verbs.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <sched.h>

#include "fail.h"
#include "message.h"

#define DEPTH 128
#define INLINE_MAX 64
/* Only a completion frees the send queue's slots, so some are needed. */
#define SIGNAL_EVERY (DEPTH / 2)
#define RETRIES 6
/* Values of the lock, the first word of the target's memory, which starts as ones. */
#define UNLOCKED UINT64_MAX
#define LOCKED 0

struct remote_memory {
	uint64_t address;
	uint64_t rkey;
};

struct connection {
	/* Kept to the end: destroying it waits for its request to be answered. */
	struct rdma_cm_id *listener;
	struct rdma_cm_id *id;
};

static struct {
	struct connection connections[RUNNERS];
	unsigned int connection_count;
	/* The newest. Only a target that sleeps has others. */
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct remote_memory peer;
	uint32_t send_depth;
	uint64_t notifications_sent;
} self = { .send_depth = DEPTH };

static void must(int error, const char *what)
{
	if (error) {
		errno = error;
		require(false, what);
	}
}

static void post_send(struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad = NULL;

	must(ibv_post_send(self.id->qp, wr, &bad), "ibv_post_send");
}

/* An immediate uses up a receive, but needs no buffer. */
static void post_receive(void)
{
	struct ibv_recv_wr wr = { 0 };
	struct ibv_recv_wr *bad = NULL;

	must(ibv_post_recv(self.id->qp, &wr, &bad), "ibv_post_recv");
}

static void await_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int polled;

	do
		polled = ibv_poll_cq(cq, 1, &wc);
	while (!polled);
	if (polled < 0)
		fail("ibv_poll_cq failed");
	if (wc.status != IBV_WC_SUCCESS)
		fail("a completion says: %s", ibv_wc_status_str(wc.status));
}

/* Without an event channel, each call on the identifier waits for its result. */
static struct rdma_cm_id *create_id(void)
{
	struct rdma_cm_id *id = NULL;

	require(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
	return id;
}

/* Returns the listener. */
static struct rdma_cm_id *await_request(const struct end *end, int partner)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = end->address };
	struct rdma_cm_id *listener = create_id();

	require(!rdma_bind_addr(listener, (struct sockaddr *)&address), "rdma_bind_addr");
	require(!rdma_listen(listener, 1), "rdma_listen");
	address.sin_port = rdma_get_src_port(listener);
	message_send(partner, &address, sizeof(address));
	require(!rdma_get_request(listener, &self.id), "rdma_get_request");
	return listener;
}

static void resolve(int partner)
{
	const int timeout_ms = 10000;
	struct sockaddr_in address;

	message_receive(partner, &address, sizeof(address));
	self.id = create_id();
	require(!rdma_resolve_addr(self.id, NULL, (struct sockaddr *)&address, timeout_ms),
		"rdma_resolve_addr");
	require(!rdma_resolve_route(self.id, timeout_ms), "rdma_resolve_route");
}

/* librdmacm supplies the domain, and two completion queues that stay unarmed. */
static void create_queue_pair(void)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = self.send_depth,
			 .max_recv_wr = DEPTH,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = INLINE_MAX },
	};

	require(!rdma_create_qp(self.id, NULL, &attr), "rdma_create_qp");
	/* The initiator of a ping-pong replaces a receive before it uses one. */
	for (int i = 0; i < DEPTH - 1; i++)
		post_receive();
}

static void share_memory(const struct end *end, int partner)
{
	struct remote_memory mine = { .address = (uintptr_t)end->memory };

	/* All connections on a device get the same domain, so one region serves. */
	if (!self.mr)
		self.mr = ibv_reg_mr(self.id->pd, end->memory, end->memory_length,
				     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
					     IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
	require(self.mr, "ibv_reg_mr");
	mine.rkey = self.mr->rkey;
	message_send(partner, &mine, sizeof(mine));
	message_receive(partner, &self.peer, sizeof(self.peer));
}

static void add_connection(const struct end *end, int partner)
{
	struct connection *connection = &self.connections[self.connection_count++];
	struct rdma_conn_param param = {
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
		.retry_count = RETRIES,
		.rnr_retry_count = RETRIES,
	};

	if (end->role == TARGET) {
		connection->listener = await_request(end, partner);
		create_queue_pair();
		require(!rdma_accept(self.id, &param), "rdma_accept");
	} else {
		resolve(partner);
		create_queue_pair();
		require(!rdma_connect(self.id, &param), "rdma_connect");
	}
	connection->id = self.id;
	share_memory(end, partner);
}

static void verbs_open(const struct end *end)
{
	for (unsigned int i = 0; i < end->partner_count; i++)
		add_connection(end, end->partners[i]);
}

static void open_deep(const struct end *end)
{
	self.send_depth = PIECES_MAX;
	verbs_open(end);
}

static void verbs_close(void)
{
	for (unsigned int i = 0; i < self.connection_count; i++)
		rdma_destroy_qp(self.connections[i].id);
	ibv_dereg_mr(self.mr);
	for (unsigned int i = 0; i < self.connection_count; i++) {
		rdma_destroy_id(self.connections[i].id);
		if (self.connections[i].listener)
			rdma_destroy_id(self.connections[i].listener);
	}
}

/* The request points to @sge, which this fills in. */
static struct ibv_send_wr transfer(const struct end *end, enum ibv_wr_opcode opcode,
				   struct ibv_sge *sge)
{
	bool inward = opcode == IBV_WR_RDMA_READ;
	struct ibv_send_wr wr = {
		.sg_list = sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.rdma = { self.peer.address, (uint32_t)self.peer.rkey },
	};

	*sge = (struct ibv_sge){ (uintptr_t)end->memory, (uint32_t)end->size, self.mr->lkey };
	if (inward)
		sge->addr += end->inbox_offset;
	else
		wr.wr.rdma.remote_addr += end->inbox_offset;
	if (!inward && end->size <= INLINE_MAX)
		wr.send_flags = IBV_SEND_INLINE;
	return wr;
}

/* The last request of the chain at @wr must be its only signalled one. */
static void run(struct ibv_send_wr *wr)
{
	post_send(wr);
	await_completion(self.id->send_cq);
}

static void repeat(const struct end *end, enum ibv_wr_opcode opcode, unsigned int count)
{
	struct ibv_sge sge;
	struct ibv_send_wr wr = transfer(end, opcode, &sge);

	wr.send_flags |= IBV_SEND_SIGNALED;
	while (count--)
		run(&wr);
}

void verbs_write(const struct end *end, unsigned int count)
{
	repeat(end, IBV_WR_RDMA_WRITE, count);
}

void verbs_read(const struct end *end, unsigned int count)
{
	repeat(end, IBV_WR_RDMA_READ, count);
}

static void chain_pieces(const struct end *end, enum ibv_wr_opcode opcode, struct ibv_send_wr *wrs,
			 struct ibv_sge *sges)
{
	struct end piece = *end;

	piece.size = end->pieces.bytes;
	for (unsigned int i = 0; i < end->pieces.count; i++) {
		size_t offset = end_piece_offset(end, i);

		wrs[i] = transfer(&piece, opcode, &sges[i]);
		wrs[i].wr.rdma.remote_addr += offset;
		sges[i].addr += offset;
		if (i + 1 < end->pieces.count)
			wrs[i].next = &wrs[i + 1];
		else
			wrs[i].send_flags |= IBV_SEND_SIGNALED;
	}
}

static void repeat_chain(const struct end *end, enum ibv_wr_opcode opcode, unsigned int count)
{
	static struct ibv_send_wr wrs[PIECES_MAX];
	static struct ibv_sge sges[PIECES_MAX];

	/* Once, since a round may hold only one chain. */
	if (!wrs[0].next)
		chain_pieces(end, opcode, wrs, sges);
	while (count--)
		run(wrs);
}

/* rxe acknowledges a write once it is in memory, so no read need follow the chain. */
void verbs_scatter(const struct end *end, unsigned int count)
{
	repeat_chain(end, IBV_WR_RDMA_WRITE, count);
}

void verbs_gather(const struct end *end, unsigned int count)
{
	repeat_chain(end, IBV_WR_RDMA_READ, count);
}

/* A completion is taken half a period after its request, so none is waited for. */
static void post_notification(struct ibv_send_wr *wr)
{
	uint64_t phase = self.notifications_sent++ % SIGNAL_EVERY;

	if (phase)
		wr->send_flags &= ~IBV_SEND_SIGNALED;
	else
		wr->send_flags |= IBV_SEND_SIGNALED;
	post_send(wr);
	if (phase == SIGNAL_EVERY / 2)
		await_completion(self.id->send_cq);
}

void verbs_notify(const struct end *end, unsigned int count)
{
	struct ibv_sge sge;
	struct ibv_send_wr wr = transfer(end, IBV_WR_RDMA_WRITE_WITH_IMM, &sge);

	while (count--) {
		if (end->role == TARGET)
			await_completion(self.id->recv_cq);
		post_notification(&wr);
		/* Replaced while the other end is busy; the queue has spares. */
		post_receive();
		if (end->role == INITIATOR)
			await_completion(self.id->recv_cq);
	}
}

/* Posts a write for each piece by a call of its own, and signals only the last. */
static void post_stream(const struct end *end, enum ibv_wr_opcode opcode)
{
	static struct ibv_send_wr wrs[STREAM];
	static struct ibv_sge sges[STREAM];

	if (!wrs[0].sg_list) {
		chain_pieces(end, opcode, wrs, sges);
		for (unsigned int i = 0; i < STREAM; i++)
			wrs[i].next = NULL;
	}
	for (unsigned int i = 0; i < STREAM; i++)
		post_send(&wrs[i]);
	await_completion(self.id->send_cq);
}

void verbs_write_stream(const struct end *end, unsigned int count)
{
	while (count--)
		post_stream(end, IBV_WR_RDMA_WRITE);
}

/* The target answers each stream with an immediate that has no data. */
void verbs_notify_stream(const struct end *end, unsigned int count)
{
	struct ibv_sge sge;
	struct ibv_send_wr answer = transfer(end, IBV_WR_RDMA_WRITE_WITH_IMM, &sge);

	answer.num_sge = 0;
	while (count--) {
		if (end->role == INITIATOR)
			post_stream(end, IBV_WR_RDMA_WRITE_WITH_IMM);
		for (unsigned int i = 0; i < (end->role == TARGET ? STREAM : 1); i++) {
			await_completion(self.id->recv_cq);
			post_receive();
		}
		if (end->role == TARGET)
			post_notification(&answer);
	}
}

/* On the target's word at @offset. The old value comes to @result, by way of @sge. */
static struct ibv_send_wr atomic(enum ibv_wr_opcode opcode, size_t offset, uint64_t *result,
				 struct ibv_sge *sge)
{
	*sge = (struct ibv_sge){ (uintptr_t)result, sizeof(*result), self.mr->lkey };
	return (struct ibv_send_wr){
		.sg_list = sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.atomic = { .remote_addr = self.peer.address + offset,
			       .rkey = (uint32_t)self.peer.rkey },
	};
}

void verbs_add(const struct end *end, unsigned int count)
{
	struct ibv_send_wr wrs[BATCH_MAX];
	struct ibv_sge sges[BATCH_MAX];
	size_t batch = end_words(end);

	for (size_t i = 0; i < batch; i++) {
		wrs[i] = atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, end->inbox_offset, &end_inbox(end)[i],
				&sges[i]);
		wrs[i].wr.atomic.compare_add = end_outbox(end)[0];
		if (i + 1 < batch)
			wrs[i].next = &wrs[i + 1];
		else
			wrs[i].send_flags = IBV_SEND_SIGNALED;
	}
	while (count--)
		run(wrs);
}

/* The requests of a critical section. They point into it, so it must not move. */
struct section {
	struct ibv_send_wr acquire, write, release;
	struct ibv_sge acquire_sge, write_sge, release_sge;
};

static struct ibv_send_wr swap_lock(const struct end *end, uint64_t from, uint64_t to,
				    struct ibv_sge *sge)
{
	struct ibv_send_wr wr = atomic(IBV_WR_ATOMIC_CMP_AND_SWP, 0, end_inbox(end), sge);

	wr.wr.atomic.compare_add = from;
	wr.wr.atomic.swap = to;
	wr.send_flags = IBV_SEND_SIGNALED;
	return wr;
}

/*
 * A connection executes an atomic after the writes before it, so the release is
 * chained to the data. It cannot be a plain write: a device's atomics need only
 * be atomic against each other, and on Linux 6.1's rxe such a release gets lost.
 */
static void prepare_section(const struct end *end, struct section *section)
{
	section->acquire = swap_lock(end, UNLOCKED, LOCKED, &section->acquire_sge);
	section->write = transfer(end, IBV_WR_RDMA_WRITE, &section->write_sge);
	section->write.next = &section->release;
	section->release = swap_lock(end, LOCKED, UNLOCKED, &section->release_sge);
}

static void acquire(const struct end *end, struct section *section)
{
	for (;;) {
		run(&section->acquire);
		if (end_inbox(end)[0] == UNLOCKED)
			return;
		sched_yield();
	}
}

void verbs_lock(const struct end *end, unsigned int count)
{
	struct section section;

	prepare_section(end, &section);
	while (count-- && race_lap(end->race, end->runner)) {
		acquire(end, &section);
		run(&section.write);
	}
}

static void verbs_increment(const struct end *end, unsigned int count)
{
	struct ibv_sge sge;
	struct ibv_send_wr read = transfer(end, IBV_WR_RDMA_READ, &sge);
	struct section section;

	read.wr.rdma.remote_addr += end->inbox_offset;
	read.send_flags = IBV_SEND_SIGNALED;
	prepare_section(end, &section);
	while (count--) {
		acquire(end, &section);
		run(&read);
		end_outbox(end)[0] = end_inbox(end)[0] + 1;
		run(&section.write);
	}
}

const struct transport verbs = { .open = verbs_open,
				 .close = verbs_close,
				 .increment = verbs_increment };
const struct transport verbs_deep = { .open = open_deep, .close = verbs_close };
