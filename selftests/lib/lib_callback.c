// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* A loop runs each operation's callback once, and handlers for events and control messages. */
#include <poll.h>

#include "support/counting.h"
#include "support/harness.h"
#include "support/last_error.h"
#include "support/message.h"

#define DEPTH 512
#define MANY 300

struct log {
	unsigned int count;
	struct onesided_entry entries[MANY];
};

/* Node a has the loop, and its events. */
static struct node a, b;
static struct onesided_loop *loop;
static struct log first, second;
static unsigned int allocations;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	allocations++;
	return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	allocations++;
	return __libc_realloc(memory, size);
}

static void record(const struct onesided_entry *entry, void *arg)
{
	struct log *const log = arg;

	CHECK(log->count < MANY);
	log->entries[log->count++] = *entry;
}

static int start(struct onesided_op op, onesided_callback callback, void *arg)
{
	return onesided_loop_submit(loop, &op, 1, callback, arg);
}

static void run_until(const struct log *log, unsigned int count)
{
	while (log->count < count)
		CHECK(MUST(onesided_loop_progress(loop, patience_ms())));
	CHECK_EQ(count, log->count);
}

static void remake_loop(unsigned int depth)
{
	MUST(onesided_loop_destroy(loop));
	MUST(onesided_loop_create(a.ctx, depth, 0, &loop));
}

FIXTURE(looped){};

FIXTURE_SETUP(looped)
{
	node_open(&a, .no_events = true);
	node_open(&b);
	/* So that small control messages can overtake larger ones, which must be fetched. */
	MUST(onesided_set_option(a.ctx, ONESIDED_OPT_MAX_STORED, 0));
	MUST(onesided_loop_create(a.ctx, DEPTH, 8, &loop));
	MUST(onesided_loop_on(loop, ONESIDED_EVENT_PEER_UP, record, &first));
	node_listen(&a);
	node_connect(&b, a.address);
	run_until(&first, 1);
	first.count = 0;
	a.peer = first.entries[0].peer;
	a.peer_key = b.key;
}

FIXTURE_TEARDOWN(looped)
{
	MUST(onesided_loop_destroy(loop));
	node_close(&a);
	node_close(&b);
}

TEST_F(looped, each_operation_has_its_callback)
{
	struct pollfd ready = { .fd = onesided_loop_fd(loop), .events = POLLIN };

	fill(a.memory, LARGE, 1);
	CHECK_EQ(1, start(tagged(put_op(&a, 0, 0, LARGE), UINT64_MAX), record, &first));
	CHECK_EQ(1, start(tagged(keyed(get_op(&a, LARGE, 0, 8), ~b.key), 7), record, &second));
	CHECK_EQ(1, poll(&ready, 1, patience_ms()));
	CHECK_EQ(0, first.count + second.count);
	run_until(&first, 1);
	run_until(&second, 1);
	CHECK(!first.entries[0].status && first.entries[0].user_data == UINT64_MAX);
	CHECK(second.entries[0].status == -ENOKEY && second.entries[0].user_data == 7);

	MUST(onesided_loop_on(loop, ONESIDED_OP_FLUSH, record, &first));
	MUST(start(tagged(flush_op(a.peer), 9), NULL, NULL));
	run_until(&first, 2);
	CHECK_EQ(9, first.entries[1].user_data);
	CHECK(is_filled(b.memory, LARGE, 1));
}

TEST_F(looped, injects)
{
	const struct onesided_op inject = flagged(inline_op(&a, "x", 0, 1), ONESIDED_F_INJECT);

	MUST(onesided_loop_on(loop, ONESIDED_OP_PUT, record, &second));
	MUST(start(inject, NULL, NULL));
	MUST(start(tagged(inject, 5), record, &first));
	MUST(start(tagged(keyed(inject, ~b.key), 1), NULL, NULL));
	run_until(&first, 1);
	run_until(&second, 1);
	CHECK_EQ(0, onesided_loop_progress(loop, QUIET_MS));
	CHECK(!first.entries[0].status && first.entries[0].user_data == 5);
	CHECK(second.entries[0].status == -ENOKEY && !second.entries[0].user_data);
}

TEST_F(looped, events)
{
	MUST(onesided_loop_on(loop, ONESIDED_EVENT_PUT, record, &first));
	MUST(onesided_loop_on(loop, ONESIDED_EVENT_PEER_DOWN, record, &second));
	/* This one has no handler. */
	run(&b, notifying(get_op(&b, 0, 0, 8), 99), 0);
	for (int i = 0; i < 20; i++)
		run(&b, notifying(put_op(&b, 0, 0, 8), i), 0);
	MUST(onesided_disconnect(b.ctx, b.peer));
	run_until(&second, 1);
	CHECK_EQ(-ESHUTDOWN, second.entries[0].status);
	CHECK_EQ(20, first.count);
	for (int i = 0; i < 20; i++)
		CHECK_EQ(i, first.entries[i].data);
}

static void fan_out(const struct onesided_entry *entry, void *arg)
{
	for (int i = 0; i < MANY; i++)
		MUST(start(
			tagged(flagged(flush_op(a.peer), i + 1 < MANY ? ONESIDED_F_DEFER : 0), i),
			record, arg));
}

TEST_F(looped, grows_inside_a_callback)
{
	const char *const error = onesided_last_error();
	bool seen[MANY] = { false };

	MUST(start(flush_op(a.peer), fan_out, &first));
	run_until(&first, MANY);
	for (int i = 0; i < MANY; i++)
		seen[first.entries[i].user_data] = !first.entries[i].status;
	CHECK(is_all(seen, MANY, true));
	CHECK_EQ(0, onesided_loop_progress(loop, 0));
	CHECK(error == onesided_last_error());
}

static void again(const struct onesided_entry *entry, void *arg)
{
	record(entry, arg);
	if (first.count == MANY)
		return;
	CHECK_EQ(1, start(flush_op(a.peer), again, arg));
	REFUSED(EAGAIN, start(flush_op(a.peer), record, &second), "the loop is full*");
}

TEST_F(looped, full_loop_has_room_for_a_successor_and_allocates_nothing)
{
	remake_loop(1);
	allocations = 0;
	MUST(start(flush_op(a.peer), again, &first));
	CHECK(allocations);
	allocations = 0;
	run_until(&first, MANY);
	CHECK_EQ(0, allocations);
	CHECK_EQ(0, second.count);
}

TEST_F(looped, refused_operations_run_nothing)
{
	const struct onesided_op ops[] = { flush_op(a.peer), flush_op(a.peer + 1000),
					   flush_op(a.peer) };

	CHECK_EQ(1, onesided_loop_submit(loop, ops, 3, record, &first));
	CHECK_EQ(-ENOENT, onesided_loop_submit(loop, ops + 1, 2, record, &first));
	MUST(onesided_loop_destroy(loop));
	loop = NULL;
	CHECK_EQ(1, first.count);
}

TEST_F(looped, several_buffers)
{
	enum {
		BUFFERS = 100,
		EACH = 100
	};
	struct onesided_op ops[BUFFERS];
	struct onesided_loop *other;

	fill(a.memory, BUFFERS * EACH, 2);
	for (int i = 0; i < BUFFERS; i++)
		ops[i] = in_region(send_op(&a, 3, a.memory + i * EACH, EACH), &a);
	chain(ops, BUFFERS);
	CHECK_EQ(BUFFERS, onesided_loop_submit(loop, ops, BUFFERS, record, &first));

	for (int i = 0; i < BUFFERS; i++)
		ops[i] = in_region(recv_op(&b, 3, b.memory + i * EACH, EACH), &b);
	chain(ops, BUFFERS);
	ops[0].user_data = 77;
	MUST(onesided_loop_create(b.ctx, BUFFERS, 0, &other));
	CHECK_EQ(BUFFERS, onesided_loop_submit(other, ops, BUFFERS, record, &second));
	CHECK_EQ(1, onesided_loop_progress(other, patience_ms()));
	MUST(onesided_loop_destroy(other));
	CHECK_EQ(1, second.count);
	CHECK(!second.entries[0].status && second.entries[0].user_data == 77);
	CHECK(is_filled(b.memory, BUFFERS * EACH, 2));
	run_until(&first, BUFFERS);
	for (int i = 0; i < BUFFERS; i++)
		CHECK(!first.entries[i].status && first.entries[i].user_data == i);
}

TEST_F(looped, cancel)
{
	for (int i = 0; i < 3; i++)
		MUST(start(tagged(recv_op(&a, i, a.memory, 8), i ? 1 : 2), record, &first));
	REFUSED(ENOENT, onesided_loop_cancel(loop, 3), "*no unfinished operation*");
	MUST(onesided_loop_cancel(loop, 1));
	run_until(&first, 2);
	for (int i = 0; i < 2; i++)
		CHECK(first.entries[i].status == -ECANCELED && first.entries[i].user_data == 1);
	run(&b, send_op(&b, 0, "kept", 4), 0);
	run_until(&first, 3);
	CHECK(!first.entries[2].status && first.entries[2].user_data == 2);
}

static void too_late(const struct onesided_entry *entry, void *arg)
{
	CHECK_EQ(-ECANCELED, entry->status);
	record(entry, arg);
	REFUSED(EBADFD, start(flush_op(a.peer), record, arg), "*being destroyed*");
	REFUSED(EDEADLK, onesided_loop_progress(loop, 0), "*its own loop*");
	REFUSED(EDEADLK, onesided_loop_destroy(loop), "*its own loop*");
}

TEST_F(looped, destroying_runs_what_is_left)
{
	MUST(onesided_loop_on(loop, ONESIDED_OP_RECV, record, &second));
	MUST(onesided_loop_on_control(loop, 0, NULL, NULL));
	for (int i = 0; i < MANY; i++)
		MUST(start(recv_op(&a, i, a.memory, 8), too_late, &first));
	MUST(onesided_loop_destroy(loop));
	loop = NULL;
	CHECK_EQ(MANY, first.count);
	CHECK_EQ(0, second.count);
}

static size_t control_length(unsigned int number)
{
	return number % 3 ? number % 64 : ONESIDED_CONTROL_MAX;
}

/* The argument is the type that it was set for. */
static void in_turn(const struct onesided_entry *entry, const void *bytes, void *arg)
{
	CHECK_EQ((uintptr_t)arg, entry->tag);
	CHECK_EQ(first.count % 2 * 255, entry->tag);
	CHECK_EQ(a.peer, entry->peer);
	CHECK_EQ(control_length(first.count), entry->length);
	CHECK(is_filled(bytes, entry->length, first.count));
	record(entry, &first);
}

TEST_F(looped, control_messages_keep_their_order)
{
	struct onesided_loop *sender;

	MUST(onesided_loop_create(b.ctx, DEPTH, 0, &sender));
	for (unsigned int i = 0; i < 100; i++) {
		fill(b.memory, control_length(i), i);
		MUST(onesided_loop_send_control(sender, b.peer, i % 2 * 255, b.memory,
						control_length(i), NULL, NULL));
	}
	MUST(onesided_loop_send_control(sender, b.peer, 7, NULL, 0, NULL, NULL));
	/* Neither the loop without handlers nor an ordinary receive takes them. */
	MUST(start(ignoring(recv_op(&a, 0, a.memory, 8), UINT64_MAX), NULL, NULL));
	CHECK_EQ(0, onesided_loop_progress(loop, QUIET_MS));

	MUST(onesided_loop_on(loop, ONESIDED_OP_RECV, record, &second));
	MUST(onesided_loop_on_control(loop, 0, in_turn, (void *)0));
	MUST(onesided_loop_on_control(loop, 255, in_turn, (void *)255));
	run_until(&second, 1);
	CHECK_EQ(7, second.entries[0].tag);
	CHECK_EQ(100, first.count);
	MUST(onesided_loop_destroy(sender));
}

static void answer(const struct onesided_entry *entry, const void *bytes, void *arg)
{
	MUST(onesided_loop_send_control(loop, entry->peer, 2, bytes, entry->length, record, arg));
}

TEST_F(looped, a_handler_answers)
{
	MUST(onesided_loop_on_control(loop, 1, answer, &first));
	run(&b, in_space(send_op(&b, 1, "ping", 5), ONESIDED_SPACE_CONTROL), 0);
	run_until(&first, 1);
	CHECK_EQ(0, first.entries[0].status);
	run(&b, in_space(recv_op(&b, 2, b.memory, 5), ONESIDED_SPACE_CONTROL), 0);
	EXPECT_STREQ("ping", (char *)b.memory);
}

TEST_F(looped, bad_arguments)
{
	const struct onesided_op op = flush_op(a.peer);
	struct onesided_loop *other;

	REFUSED(EINVAL, onesided_loop_create(a.ctx, 0, 0, &other), "*depth 0*");
	REFUSED(EINVAL, onesided_loop_create(a.ctx, ONESIDED_LOOP_DEPTH_MAX + 1, 0, &other),
		"*depth 524289*");
	REFUSED(EINVAL, onesided_loop_create(a.ctx, 1, UINT32_MAX, &other), "*event entries*");
	REFUSED(EBUSY, onesided_loop_create(a.ctx, 1, 1, &other), "*event ring already*");
	CHECK(!other);
	REFUSED(EINVAL, onesided_loop_on(loop, 256, record, NULL), "256 is not a kind*");
	REFUSED(EINVAL, onesided_loop_on_control(loop, 256, NULL, NULL), "*type 256*");
	REFUSED(EINVAL, onesided_loop_send_control(loop, a.peer, 256, "", 0, NULL, NULL),
		"*type 256*");
	REFUSED(EMSGSIZE,
		onesided_loop_send_control(loop, a.peer, 0, a.memory, ONESIDED_CONTROL_MAX + 1,
					   NULL, NULL),
		"*inline data*");
	REFUSED(EINVAL, onesided_loop_submit_sized(loop, &op, 0, 1, NULL, NULL),
		"0 is not the size*");
	remake_loop(1);
	REFUSED(EINVAL, onesided_loop_on(loop, ONESIDED_EVENT_PUT, record, NULL), "*no events*");
}

TEST_F(looped, quiet_operations_keep_no_memory_and_can_be_cancelled)
{
	const struct onesided_op put = quiet(put_op(&a, 0, 0, SMALL), &a, 0);
	unsigned int before;

	MUST(start(put, NULL, NULL));
	before = allocations;
	for (uint64_t done = 1; done < MANY; done++) {
		EVENTUALLY(value_at(&a, 0) == done);
		MUST(start(put, NULL, NULL));
	}
	EXPECT_EQ(before, allocations);

	MUST(start(tagged(quiet(wait_op(&a, 1, NEVER), &a, 2), 1), NULL, NULL));
	MUST(onesided_loop_cancel(loop, 1));
	CHECK_COUNTER(&a, 2, 0, 1, -ECANCELED);
}

static void start_fenced(const struct onesided_entry *entry, void *arg)
{
	MUST(start(flagged(put_op(&a, 0, 0, SMALL), ONESIDED_F_FENCE), record, arg));
}

TEST_F(looped, a_fence_is_cancelled_until_a_failure_has_had_its_callback)
{
	MUST(start(put_op(&a, 0, 0, SMALL), start_fenced, &first));
	MUST(start(quiet(flush_op(a.peer), &a, 0), NULL, NULL));
	EVENTUALLY(value_at(&a, 0));
	MUST(start(put_op(&a, 0, NODE_SIZE, SMALL), start_fenced, &second));
	MUST(start(quiet(flush_op(a.peer), &a, 1), NULL, NULL));
	EVENTUALLY(errors_at(&a, 1));
	run_until(&first, 1);
	run_until(&second, 1);
	EXPECT_EQ(-ECANCELED, first.entries[0].status);

	start_fenced(NULL, &second);
	run_until(&second, 2);
	EXPECT_EQ(0, second.entries[1].status);
}

TEST_HARNESS_MAIN
