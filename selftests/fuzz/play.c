// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libFuzzer's entry point: plays one script against a new context. */
#include <stdlib.h>

#include "core/queue.h"
#include "abi/protos.h"
#include "world.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *script, size_t size);

static struct os_listener listener;
static struct end ends[ENDS];
/* For the seeds, which test little unless the module takes every step of them. */
static bool must_be_lawful;

static bool reads_ring;

static struct record {
	const u8 *bytes;
	size_t length;
} last;

/* For each end, the frame that ADD_RECORD fills. */
static struct draft {
	u8 bytes[OS_FRAME_SIZE] __aligned(OS_RECORD_ALIGN);
	size_t length;
} drafts[ENDS];

static void add_record(struct draft *draft, const void *bytes, size_t length)
{
	struct os_record *record = (void *)(draft->bytes + draft->length);
	size_t size = ALIGN(length, OS_RECORD_ALIGN);

	if (!length || size > OS_FRAME_SIZE - draft->length)
		return;
	memset(record, 0, size);
	memcpy(record, bytes, length);
	record->length += length;
	draft->length += size;
}

/* Whatever the frame holds, it costs no other peer its connection. */
static void send_frame(struct end *end, const void *frame, size_t length)
{
	struct os_peer *before[ENDS];

	for (int i = 0; i < ENDS; i++)
		before[i] = end_peer(&ends[i]);
	end_send(end, frame, min(length, OS_FRAME_SIZE));
	for (int i = 0; i < ENDS; i++)
		REQUIRE(end_peer(&ends[i]) == before[i] || &ends[i] == end);
	if (must_be_lawful && length > sizeof(struct os_wire_frame))
		REQUIRE(end->link || ((u8 *)frame)[sizeof(struct os_wire_frame)] == OS_RECORD_BYE);
}

static void send_record(unsigned int end, const void *bytes, size_t length)
{
	add_record(&drafts[end], bytes, length);
	send_frame(&ends[end], drafts[end].bytes, drafts[end].length);
	drafts[end].length = sizeof(struct os_wire_frame);
}

static void admit(unsigned int end)
{
	const struct os_wire_greeting greeting = { { OS_WIRE_MAGIC, OS_WIRE_VERSION },
						   .nonce = { end + 1 },
						   .mac = { OS_PROOF_GREETING } };
	const struct whole_hello hello = { { OS_RECORD_HELLO },
					   { OS_PROOF_DIALLER_HELLO },
					   DEADLINE_MS,
					   .limit = { 4, 6000 },
					   .room = { 4, 6000 } };

	end_greet(&ends[end], &listener, &greeting, sizeof(greeting));
	send_record(end, &hello, sizeof(hello));
	REQUIRE(end_peer(&ends[end])->state == OS_PEER_UP);
}

static void settle(void)
{
	run_work();
	if (reads_ring)
		process_read_ring();
	run_work();
	memory_check();
	for (int i = 0; i < ENDS; i++)
		end_check(&ends[i]);
}

static void pass_time(unsigned int steps)
{
	while (steps--) {
		jiffies += TIME_STEP_MS;
		run_work();
	}
}

static void play(struct step step, const u8 *bytes, size_t length)
{
	unsigned int index = step.end % ENDS, number = length ? bytes[0] : 0;
	struct end *end = &ends[index];
	u32 handle = end->link ? end_peer(end)->handle : index + 1;
	struct order order = {};

	switch (step.action % ACTIONS) {
	case ADD_RECORD:
		return add_record(&drafts[index], bytes, length);
	case SEND_RECORD:
		last = (struct record){ bytes, length };
		return send_record(index, bytes, length);
	case SEND_FRAME:
		return send_frame(end, bytes, length);
	case GREET:
		return end_greet(end, &listener, bytes, length);
	case BREAK_LINK:
		return end_break(end);
	case STALL_LINK:
		end->stalled = !end->stalled;
		end->room = number;
		return end_wake(end);
	case WITHHOLD_CREDITS:
		end->withholds_credits = !end->withholds_credits;
		return;
	case LEAVE_RING:
		reads_ring = !reads_ring;
		return;
	case REPEAT:
		while (number-- && last.length && end->link)
			send_record(index, last.bytes, last.length);
		return;
	case SUBMIT:
		memcpy(&order, bytes, min(length, sizeof(order)));
		return process_submit(handle, &order);
	case DISCONNECT:
		os_peer_disconnect_ioctl(
			&(struct os_call){ listener.ctx, .cmd.handle.handle = handle });
		return;
	case CANCEL:
		return process_cancel(number);
	case REVOKE:
		return memory_revoke(listener.ctx, number);
	case PASS_TIME:
		return pass_time(number);
	case FAIL_ALLOCATION:
		failure_countdown = number;
	}
}

static void begin(void)
{
	jiffies = -DEADLINE_MS / 2;
	failure_countdown = 0;
	reads_ring = true;
	last.length = 0;
	listener = (struct os_listener){ context_open(), .open = true };
	memory_open(listener.ctx);
	process_open(listener.ctx);
	for (int i = 0; i < ENDS; i++) {
		drafts[i].length = sizeof(struct os_wire_frame);
		ends[i] = (struct end){};
	}
	for (int i = 0; i < ENDS - 1; i++)
		admit(i);
	settle();
}

static void finish(void)
{
	listener.ctx->bye_errno = -ESHUTDOWN;
	listener.ctx->closed = 1;
	os_queues_shut(listener.ctx);
	os_peers_close(listener.ctx, listener.ctx->bye_errno);
	settle();
	for (int i = 0; i < ENDS; i++)
		end_break(&ends[i]);
	process_close();
	memory_close(listener.ctx);
	context_free(listener.ctx);
	REQUIRE(!live_allocations);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	must_be_lawful = getenv("FUZZ_LAWFUL");
	REQUIRE(!os_requests_init() && !os_protos_register());
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *script, size_t size)
{
	const u8 *end = script + size, *at = next_mark(script, end);

	begin();
	while (at < end) {
		const u8 *step = at + STEP_MARK_SIZE;

		at = next_mark(step, end);
		if (at - step >= sizeof(struct step))
			play(*(const struct step *)step, step + sizeof(struct step),
			     at - step - sizeof(struct step));
		settle();
	}
	finish();
	return 0;
}
