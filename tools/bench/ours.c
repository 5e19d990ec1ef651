// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Our side of each row: libonesided. */
#include "ours.h"

#include "message.h"
#include "scale.h"
#include "session.h"

#define DEPTH 128
#define KEY_NAME "bench"
#define TAG 1
#define IDLE_RECEIVES 10000
#define IDLE_CHANNELS 10000
/* Only the smallest are injected, which leaves the rest to ONESIDED_OPT_EAGER_BYTES. */
#define INJECT_BYTES 64

/* This process's ends of two channels that run in opposite directions. */
struct duplex {
	struct onesided_channel *in;
	struct onesided_channel *out;
};

static struct {
	struct session session;
	uint32_t region;
	uint32_t peer;
	uint64_t peer_key;
	/* A target of messages has a receive posted between rounds too. */
	bool answering;
	struct onesided_channel_set *set;
	struct duplex duplex;
	uint64_t generation;
	struct onesided_counter counter;
	uint64_t peer_counter_key, counted;
} self;

static void run_batch(const struct onesided_op *ops, unsigned int op_count,
		      struct onesided_entry *entries, unsigned int count)
{
	session_run(&self.session, ops, op_count, entries, count);
}

/* Takes the entry of @op, and @events events. */
static void run(const struct onesided_op *op, unsigned int events)
{
	struct onesided_entry entries[1 + EVENTS];

	run_batch(op, 1, entries, 1 + events);
}

static void dial(const struct end *end)
{
	struct invitation invitation;

	message_receive(end->partners[0], &invitation, sizeof(invitation));
	must(onesided_connect(self.session.ctx, invitation.address, invitation.secret, &self.peer));
}

static void join(const struct end *end)
{
	if (end->role == TARGET)
		session_invite(&self.session, end);
	else
		dial(end);
	for (unsigned int i = 0; i < end->partner_count; i++)
		self.peer = session_await_peer(&self.session);
}

static void open_on(enum onesided_link link, const struct end *end)
{
	uint64_t key = 0;

	session_open(&self.session, link, DEPTH);
	must(onesided_register(self.session.ctx, end->memory, end->memory_length, 0, &self.region));
	must(onesided_key_create(self.session.ctx, self.region, 0, end->memory_length,
				 ONESIDED_READ | ONESIDED_WRITE | ONESIDED_ATOMIC | ONESIDED_LOCK,
				 &key));
	must(onesided_publish(self.session.ctx, key, KEY_NAME));
	join(end);
	must(onesided_lookup(self.session.ctx, self.peer, KEY_NAME, &self.peer_key, NULL));
}

static void ours_open(const struct end *end)
{
	open_on(ONESIDED_LINK_VERBS, end);
}

static void open_local(const struct end *end)
{
	open_on(ONESIDED_LINK_LOCAL, end);
}

static void open_packing(enum onesided_link link, const struct end *end, uint64_t bytes)
{
	open_on(link, end);
	must(onesided_set_option(self.session.ctx, ONESIDED_OPT_PACK_BYTES, bytes));
}

static void open_packed(const struct end *end)
{
	open_packing(ONESIDED_LINK_VERBS, end, ONESIDED_PACK_MAX);
}

static void open_direct(const struct end *end)
{
	open_packing(ONESIDED_LINK_VERBS, end, 0);
}

static void open_local_packed(const struct end *end)
{
	open_packing(ONESIDED_LINK_LOCAL, end, ONESIDED_PACK_MAX);
}

static void open_local_direct(const struct end *end)
{
	open_packing(ONESIDED_LINK_LOCAL, end, 0);
}

static void open_scaled(const struct end *end)
{
	ours_open(end);
	scale_open(&self.session, end, self.peer);
}

static void rouse_scaled(const struct end *end)
{
	scale_rouse(&self.session, end);
}

static void rest_scaled(const struct end *end)
{
	scale_rest(&self.session, end);
}

static void open_bare(const struct end *end)
{
	session_open(&self.session, ONESIDED_LINK_VERBS, DEPTH);
	join(end);
}

/* The answer to a stream can come before its injects have ended, and left the queue. */
static void open_deep(const struct end *end)
{
	session_open(&self.session, ONESIDED_LINK_VERBS, 16 * STREAM);
	join(end);
}

/* The idle receives differ from the timed one only in their tags and buffer. */
static void open_cluttered(const struct end *end)
{
	static uint64_t unused;
	struct onesided_op op = { .opcode = ONESIDED_OP_RECV,
				  .length = sizeof(unused),
				  .local = (uintptr_t)&unused };

	session_open(&self.session, ONESIDED_LINK_VERBS, DEPTH + IDLE_RECEIVES);
	join(end);
	op.peer = self.peer;
	for (op.tag = TAG + 1; op.tag <= TAG + IDLE_RECEIVES; op.tag++)
		must(onesided_submit(self.session.queue, &op, 1));
}

static void open_pulled(const struct end *end)
{
	ours_open(end);
	must(onesided_set_option(self.session.ctx, ONESIDED_OPT_EAGER_BYTES, 0));
}

static void open_eager(const struct end *end)
{
	ours_open(end);
	must(onesided_set_option(self.session.ctx, ONESIDED_OPT_EAGER_BYTES, ONESIDED_EAGER_MAX));
}

static void open_counted(const struct end *end)
{
	uint32_t region = 0;
	uint64_t key = 0;

	ours_open(end);
	must(onesided_register(self.session.ctx, &self.counter, sizeof(self.counter), 0, &region));
	must(onesided_key_create(self.session.ctx, region, 0, sizeof(self.counter), ONESIDED_COUNT,
				 &key));
	message_send(end->partners[0], &key, sizeof(key));
	message_receive(end->partners[0], &self.peer_counter_key, sizeof(key));
}

static void open_ungathered(const struct end *end)
{
	open_counted(end);
	must(onesided_set_option(self.session.ctx, ONESIDED_OPT_GATHER_US, 0));
}

/* The slots to send from are at @buffer, and those that receive @inbox_offset after it. */
static struct duplex open_duplex(const struct end *end, struct onesided_channel_buffer buffer,
				 size_t inbox_offset)
{
	struct onesided_channel_buffer inbox = buffer;
	struct onesided_channel_handle handle;
	struct duplex duplex;

	inbox.offset += inbox_offset;
	must(onesided_channel_create(self.set, self.peer, &inbox, 0, &handle, &duplex.in));
	message_send(end->partners[0], &handle, sizeof(handle));
	message_receive(end->partners[0], &handle, sizeof(handle));
	must(onesided_channel_attach(self.set, self.peer, &buffer, &handle, &duplex.out));
	return duplex;
}

static void open_channels(const struct end *end)
{
	struct onesided_channel_buffer buffer = { .depth = SLOTS, .length = end->size / SLOTS };

	open_bare(end);
	must(onesided_register(self.session.ctx, end->memory, end->memory_length, 0,
			       &buffer.region));
	must(onesided_channel_set_create(self.session.ctx, &self.set));
	self.duplex = open_duplex(end, buffer, end->inbox_offset);
}

static void open_idle_channels(const struct end *end)
{
	static uint64_t words[IDLE_CHANNELS];
	struct onesided_channel_buffer buffer = { .length = sizeof(*words) };

	open_channels(end);
	must(onesided_register(self.session.ctx, words, sizeof(words), 0, &buffer.region));
	for (; buffer.offset < sizeof(words); buffer.offset += 2 * sizeof(*words))
		open_duplex(end, buffer, sizeof(*words));
}

static void ours_settle(void)
{
	struct onesided_op flush = { .opcode = ONESIDED_OP_FLUSH, .peer = self.peer };

	run(&flush, 0);
}

static void ours_close(void)
{
	onesided_close(self.session.ctx);
}

static void close_channels(void)
{
	onesided_channel_set_destroy(self.set);
	ours_close();
}

static struct onesided_op transfer(const struct end *end, enum onesided_kind opcode)
{
	bool inward = opcode == ONESIDED_OP_GET;

	return (struct onesided_op){
		.opcode = opcode,
		.peer = self.peer,
		.key = self.peer_key,
		.offset = inward ? 0 : end->inbox_offset,
		.length = end->size,
		.local = inward ? end->inbox_offset : 0,
		.region = self.region,
	};
}

void ours_put(const struct end *end, unsigned int count)
{
	struct onesided_op op = transfer(end, ONESIDED_OP_PUT);

	while (count--)
		run(&op, 0);
}

void ours_get(const struct end *end, unsigned int count)
{
	struct onesided_op op = transfer(end, ONESIDED_OP_GET);

	while (count--)
		run(&op, 0);
}

void ours_scatter(const struct end *end, unsigned int count)
{
	static struct onesided_piece pieces[PIECES_MAX];
	struct onesided_shape list = { .pieces = (uintptr_t)pieces,
				       .count = { end->pieces.count } };
	struct onesided_shape shapes[] = { list, list };
	struct onesided_op ops[] = { transfer(end, ONESIDED_OP_PUT),
				     { .opcode = ONESIDED_OP_FLUSH, .peer = self.peer } };
	struct onesided_entry entries[2];

	/* Once, since a round may hold only a few operations. */
	if (!pieces[0].length)
		for (unsigned int i = 0; i < end->pieces.count; i++)
			pieces[i] = (struct onesided_piece){ end_piece_offset(end, i),
							     end->pieces.bytes };
	ops[0].flags = ONESIDED_F_VECTOR | ONESIDED_F_NO_WAKE;
	ops[0].length = end->pieces.count * end->pieces.bytes;
	ops[0].shapes = (uintptr_t)shapes;
	while (count--)
		run_batch(ops, 2, entries, 2);
}

/* A put that has completed may still be in a frame, so a flush ends a batch of those. */
static unsigned int list_pieces(const struct end *end, enum onesided_kind opcode,
				struct onesided_op *ops)
{
	unsigned int length = end->pieces.count;

	for (unsigned int i = 0; i < length; i++) {
		size_t offset = end_piece_offset(end, i);

		ops[i] = transfer(end, opcode);
		ops[i].flags = ONESIDED_F_NO_WAKE;
		ops[i].offset += offset;
		ops[i].local += offset;
		ops[i].length = end->pieces.bytes;
	}
	if (opcode == ONESIDED_OP_PUT)
		ops[length++] =
			(struct onesided_op){ .opcode = ONESIDED_OP_FLUSH, .peer = self.peer };
	ops[length - 1].flags = 0;
	return length;
}

static void repeat_batch(const struct end *end, enum onesided_kind opcode, unsigned int count)
{
	static struct onesided_op ops[BATCH_MAX + 1];
	static unsigned int length;
	struct onesided_entry entries[BATCH_MAX + 1];

	/* Once, as the other side builds its chain. */
	if (!length)
		length = list_pieces(end, opcode, ops);
	while (count--)
		run_batch(ops, length, entries, length);
}

void ours_put_batch(const struct end *end, unsigned int count)
{
	repeat_batch(end, ONESIDED_OP_PUT, count);
}

void ours_get_batch(const struct end *end, unsigned int count)
{
	repeat_batch(end, ONESIDED_OP_GET, count);
}

void ours_notify(const struct end *end, unsigned int count)
{
	struct onesided_op op = transfer(end, ONESIDED_OP_PUT);

	op.flags = ONESIDED_F_NOTIFY;
	if (end->role == TARGET)
		session_await(&self.session, ONESIDED_EVENT_PUT);
	/* Each put but the target's last is answered by a notification. */
	while (count--)
		run(&op, count || end->role == INITIATOR);
}

void ours_add(const struct end *end, unsigned int count)
{
	struct onesided_entry entries[BATCH_MAX];
	struct onesided_op ops[BATCH_MAX];
	unsigned int batch = end_words(end);
	uint64_t *fetched = end_inbox(end);

	for (unsigned int i = 0; i < batch; i++)
		ops[i] = (struct onesided_op){
			.opcode = ONESIDED_OP_FETCH,
			.flags = i + 1 < batch ? ONESIDED_F_NO_WAKE : 0,
			.peer = self.peer,
			.user_data = i,
			.key = self.peer_key,
			.offset = end->inbox_offset,
			.length = sizeof(uint64_t),
			.atomic = ONESIDED_ADD,
			.type = ONESIDED_U64,
			.data = end_outbox(end)[0],
		};
	while (count--) {
		run_batch(ops, batch, entries, batch);
		for (unsigned int i = 0; i < batch; i++)
			fetched[entries[i].user_data] = entries[i].data;
	}
}

/* The lock is named by the first byte of the target's memory. */
static struct onesided_op lock_op(enum onesided_kind opcode)
{
	return (struct onesided_op){ .opcode = opcode, .peer = self.peer, .key = self.peer_key };
}

void ours_lock(const struct end *end, unsigned int count)
{
	struct onesided_op ops[] = { lock_op(ONESIDED_OP_LOCK), transfer(end, ONESIDED_OP_PUT),
				     lock_op(ONESIDED_OP_UNLOCK) };
	struct onesided_entry entries[3];

	ops[0].flags = ONESIDED_F_NO_WAKE;
	ops[1].flags = ONESIDED_F_NO_WAKE;
	while (count-- && race_lap(end->race, end->runner))
		run_batch(ops, 3, entries, 3);
}

static void ours_increment(const struct end *end, unsigned int count)
{
	struct onesided_op enter[] = { lock_op(ONESIDED_OP_LOCK), transfer(end, ONESIDED_OP_GET) };
	struct onesided_op leave[] = { transfer(end, ONESIDED_OP_PUT),
				       lock_op(ONESIDED_OP_UNLOCK) };
	struct onesided_entry entries[2];

	enter[1].offset = end->inbox_offset;
	while (count--) {
		run_batch(enter, 2, entries, 2);
		end_outbox(end)[0] = end_inbox(end)[0] + 1;
		run_batch(leave, 2, entries, 2);
	}
}

static struct onesided_op message_op(const struct end *end, enum onesided_kind opcode,
				     uint32_t region)
{
	size_t offset = opcode == ONESIDED_OP_RECV ? end->inbox_offset : 0;

	return (struct onesided_op){
		.opcode = opcode,
		.peer = self.peer,
		.tag = TAG,
		.length = end->size,
		.local = region ? offset : (uintptr_t)(end->memory + offset),
		.region = region,
	};
}

static void ping_pong(const struct end *end, unsigned int count, uint32_t region)
{
	struct onesided_op ops[] = { message_op(end, ONESIDED_OP_RECV, region),
				     message_op(end, ONESIDED_OP_SEND, region) };
	bool inject = !region && end->size <= INJECT_BYTES;
	unsigned int send_entries = inject ? 0 : 1;
	struct onesided_entry entries[2];

	if (inject)
		ops[1].flags = ONESIDED_F_INLINE | ONESIDED_F_INJECT;
	if (end->role == TARGET) {
		if (!self.answering)
			must(onesided_submit(self.session.queue, &ops[0], 1));
		self.answering = true;
		session_await(&self.session, ONESIDED_OP_RECV);
	}
	/* The target's last receive is for the next round. */
	while (count--)
		run_batch(ops, 2, entries, send_entries + (count || end->role == INITIATOR));
}

void ours_tagged(const struct end *end, unsigned int count)
{
	ping_pong(end, count, 0);
}

void ours_tagged_registered(const struct end *end, unsigned int count)
{
	ping_pong(end, count, self.region);
}

/* The mark goes out before the waits, and frees the slot of the previous iteration, if any. */
void ours_exchange(const struct end *end, unsigned int count)
{
	(void)end;
	while (count--) {
		uint64_t generation = ++self.generation;
		struct onesided_channel_step steps[] = {
			{ self.duplex.out, ONESIDED_CHANNEL_START, 0 },
			{ self.duplex.out, ONESIDED_CHANNEL_WAIT, generation },
			{ self.duplex.in, ONESIDED_CHANNEL_WAIT, generation },
			{ self.duplex.in, ONESIDED_CHANNEL_MARK, 0 },
		};

		must(onesided_channel_run(steps, generation > 1 ? 4 : 3, NO_TIMEOUT));
	}
}

static void post(const struct onesided_op *op)
{
	must(onesided_post(self.session.queue, op));
}

/* Posts the operations one at a time, and takes @count entries with the last. */
static void run_stream(const struct onesided_op *ops, unsigned int length, unsigned int count)
{
	struct onesided_entry entries[STREAM + 1];

	while (--length)
		post(ops++);
	run_batch(ops, 1, entries, count);
}

void ours_put_stream(const struct end *end, unsigned int count)
{
	static struct onesided_op ops[STREAM + 1];

	if (!ops[0].opcode)
		list_pieces(end, ONESIDED_OP_PUT, ops);
	while (count--)
		run_stream(ops, STREAM + 1, STREAM + 1);
}

/* The target answers each stream with a notification that has no data. */
void ours_notify_stream(const struct end *end, unsigned int count)
{
	static struct onesided_op ops[STREAM + 1];
	struct onesided_op answer = transfer(end, ONESIDED_OP_PUT);
	struct onesided_entry entries[STREAM + 1];

	if (!ops[0].opcode) {
		list_pieces(end, ONESIDED_OP_PUT, ops);
		for (unsigned int i = 0; i < STREAM; i++)
			ops[i].flags |= ONESIDED_F_NOTIFY;
		/* The answer may come before the last entry, which must then wake us. */
		ops[STREAM - 1].flags = ONESIDED_F_NOTIFY;
	}
	answer.flags = ONESIDED_F_NOTIFY;
	answer.length = 0;
	if (end->role == TARGET)
		run_batch(NULL, 0, entries, STREAM);
	while (count--)
		if (end->role == INITIATOR)
			run_stream(ops, STREAM, STREAM + 1);
		else
			run_batch(&answer, 1, entries, count ? STREAM + 1 : 1);
}

/* The target posts its receives one at a time too, and answers with an empty message. */
void ours_tagged_stream(const struct end *end, unsigned int count)
{
	const bool sends = end->role == INITIATOR;
	struct onesided_op send = message_op(end, ONESIDED_OP_SEND, 0);
	struct onesided_op receive = message_op(end, ONESIDED_OP_RECV, 0);
	struct onesided_op *part = sends ? &send : &receive, *answer = sends ? &receive : &send;
	const uint64_t start = part->local;
	struct onesided_entry entries[STREAM];

	send.flags = ONESIDED_F_INLINE | ONESIDED_F_INJECT;
	part->length = end_stream_bytes(end);
	answer->length = 0;
	while (count--) {
		for (part->local = start; part->local < start + end->size;
		     part->local += part->length)
			post(part);
		if (sends) {
			run_batch(answer, 1, entries, 1);
		} else {
			run_batch(NULL, 0, entries, STREAM);
			post(answer);
		}
	}
}

/* Each half of the box is an inject that counts at the target, which spins with no call. */
void ours_pair(const struct end *end, unsigned int count)
{
	struct onesided_op halves[2];

	for (size_t i = 0; i < 2; i++) {
		halves[i] = transfer(end, ONESIDED_OP_PUT);
		halves[i].flags = ONESIDED_F_INLINE | ONESIDED_F_INJECT;
		halves[i].length /= 2;
		halves[i].offset += i * halves[i].length;
		halves[i].local = (uintptr_t)end->memory + i * halves[i].length;
		halves[i].region = 0;
		halves[i].target_counter_key = self.peer_counter_key;
	}
	while (count--) {
		self.counted += 2;
		while (end->role == TARGET && onesided_counter_value(&self.counter) < self.counted)
			;
		post(&halves[0]);
		post(&halves[1]);
		while (onesided_counter_value(&self.counter) < self.counted)
			;
	}
}

#define ONE_SIDED(opener) .open = (opener), .settle = ours_settle, .close = ours_close

const struct transport ours = { ONE_SIDED(ours_open), .increment = ours_increment };
const struct transport ours_scaled = { ONE_SIDED(open_scaled), .rouse = rouse_scaled,
				       .rest = rest_scaled };
const struct transport ours_counted = { ONE_SIDED(open_counted) };
const struct transport ours_ungathered = { ONE_SIDED(open_ungathered) };
const struct transport ours_packed = { ONE_SIDED(open_packed) };
const struct transport ours_direct = { ONE_SIDED(open_direct) };
const struct transport ours_local = { ONE_SIDED(open_local) };
const struct transport ours_local_packed = { ONE_SIDED(open_local_packed) };
const struct transport ours_local_direct = { ONE_SIDED(open_local_direct) };
const struct transport ours_bare = { .open = open_bare, .close = ours_close };
const struct transport ours_deep = { .open = open_deep, .close = ours_close };
const struct transport ours_cluttered = { .open = open_cluttered, .close = ours_close };
const struct transport ours_pulled = { .open = open_pulled, .close = ours_close };
const struct transport ours_eager = { .open = open_eager, .close = ours_close };
const struct transport ours_channels = { .open = open_channels, .close = close_channels };
const struct transport ours_idle_channels = { .open = open_idle_channels, .close = close_channels };
