// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The context's process, which gives the peers something to answer, and checks its entries. */
#include "core/queue.h"
#include "core/submit.h"
#include "world.h"

#define DEPTH (2 * BUFFERS)
#define EVENTS 4
/* Without an entry it could not tell when a buffer is its own again. */
#define UNUSED_FLAGS (ONESIDED_F_INJECT | ONESIDED_F_QUIET | ONESIDED_F_MORE)

static struct os_ring *ring;
static struct os_queue *queue;
/* For each buffer. The user data of an operation is its buffer's number. */
static unsigned int entries_due[BUFFERS];

void process_open(struct os_context *ctx)
{
	struct os_call call = { .cmd.queue.depth = DEPTH };

	ring = os_ring_alloc(ctx, DEPTH + EVENTS);
	REQUIRE(!os_events_attach(&ctx->events, ring, EVENTS));
	queue = os_queue_create(&call, ring, NULL);
	REQUIRE(!IS_ERR(queue));
}

static struct onesided_op make_op(u32 peer, const struct order *order, unsigned int buffer)
{
	struct onesided_op op = {
		.opcode = order->opcode,
		.flags = order->flags & ~UNUSED_FLAGS,
		.peer = order->options & ANY_PEER ? ONESIDED_PEER_ANY : peer,
		.user_data = buffer,
		.key = order->key,
		.offset = order->offset,
		.length = min(order->length, BUFFER_MAX),
		.atomic = order->atomic,
		.type = order->type,
		.data = order->data,
	};

	if (op.length)
		op.local = (uintptr_t)buffer_lend(buffer, op.length);
	if (order->options & REGISTERED) {
		op.region = BUFFER_REGION(buffer);
		op.local = BUFFER_START;
	}
	if (op.opcode == ONESIDED_OP_FETCH) {
		op.result_region = op.region;
		op.result = op.region ? op.local : 0;
	}
	if (op.opcode != ONESIDED_OP_FETCH && op.opcode != ONESIDED_OP_ATOMIC)
		op.compare = order->compare;
	else if (op.atomic == ONESIDED_COMPARE_SWAP)
		op.compare = op.local;
	if (order->options & COUNTED_THERE)
		op.target_counter_key = order->key;
	return op;
}

void process_submit(u32 peer, const struct order *order)
{
	struct onesided_op ops[2];
	struct onesided_cmd_submit cmd = { sizeof(cmd), sizeof(*ops), (uintptr_t)ops, 1 };
	struct onesided_shape shapes[2];
	unsigned int buffer = 0;
	long accepted;

	while (entries_due[buffer])
		if (++buffer == BUFFERS)
			return;
	ops[0] = make_op(peer, order, buffer);
	if (order->options & GATED) {
		ops[0].gate.region = KEY_ALL;
		ops[0].gate.offset = KEY_START + FIRST_COUNTER;
		ops[0].gate_value = 1;
	}
	if (ops[0].flags & ONESIDED_F_VECTOR) {
		/* Two blocks at each end, which have a gap at the target. */
		shapes[0] = (struct onesided_shape){ .count = { 2, 1, 1 },
						     .block = ops[0].length / 2,
						     .stride = { ops[0].length / 2 } };
		shapes[1] = shapes[0];
		shapes[1].stride[0] += 8;
		ops[0].shapes = (uintptr_t)shapes;
	}
	if (order->options & TWO_BUFFERS) {
		ops[1] = (struct onesided_op){ .opcode = ops[0].opcode,
					       .user_data = buffer,
					       .length = ops[0].length / 2,
					       .region = ops[0].region };
		ops[0].length -= ops[1].length;
		ops[1].local = ops[0].local + ops[0].length;
		ops[0].flags |= ONESIDED_F_MORE;
		cmd.count++;
	}

	accepted = os_submit(queue, (uintptr_t)&cmd);
	if (accepted <= 0)
		buffer_guard(buffer);
	else
		entries_due[buffer] = order->opcode == ONESIDED_OP_RECV ? 1 : accepted;
}

void process_cancel(unsigned int buffer)
{
	os_queue_cancel_ioctl(&(struct os_call){ queue, .cmd.cancel.user_data = buffer });
}

static void take_entry(const struct onesided_entry *entry)
{
	REQUIRE(entry->status <= 0 && entry->status >= -MAX_ERRNO);
	if (entry->kind < OS_MAX_OPCODES) {
		REQUIRE(entry->user_data < BUFFERS && entries_due[entry->user_data]);
		if (!--entries_due[entry->user_data])
			buffer_guard(entry->user_data);
	} else if (entry->kind == ONESIDED_EVENT_PUT || entry->kind == ONESIDED_EVENT_GET) {
		/* A process indexes its memory by these. */
		REQUIRE(entry->key == KEY_ALL ||
			entry->key == (entry->kind == ONESIDED_EVENT_PUT ? KEY_WRITE : KEY_READ));
		REQUIRE(entry->offset <= KEY_SIZE && entry->length <= KEY_SIZE - entry->offset);
	}
}

void process_read_ring(void)
{
	struct onesided_ring_header *header = ring->header;

	while (header->head != header->tail) {
		REQUIRE(header->tail - header->head <= ring->entries);
		take_entry(&header->entries[header->head++ & header->mask]);
		os_events_drain(&ring->ctx->events);
	}
}

void process_close(void)
{
	os_mm_work_run(ring, 0);
	os_queue_release(queue);
	os_mm_work_run(ring, 0);
	cancel_delayed_work_sync(&ring->mm_queue.work);
	run_work();
	process_read_ring();
	for (unsigned int buffer = 0; buffer < BUFFERS; buffer++)
		REQUIRE(!entries_due[buffer]);
	os_events_detach(&ring->ctx->events, ring);
	os_ring_put(ring);
}
