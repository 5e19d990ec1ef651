// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: rdma=rxe,siw slow=debug-siw
/*
 * Operations that are started one at a time share frames, and leave whatever their process
 * does. Each test runs with onesided_submit(), and with onesided_post().
 */
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "support/frames.h"
#include "support/harness.h"
#include "support/message.h"

#define DEPTH 1024
#define WORD sizeof(uint64_t)
#define LONGEST_GATHER_US 10000
/* A peer's tick would send an open frame too, but with the longest deadline that takes 7.5 s. */
#define BEFORE_A_TICK_MS 4000
#define TAG 1

static struct node here, there;
static const volatile struct onesided_ring_header *header;
static const volatile struct onesided_sq *sq;
static bool posting;

static void set_bound(struct node *node, uint64_t us)
{
	MUST(onesided_set_option(node->ctx, ONESIDED_OPT_GATHER_US, us));
}

/* With the longest bound, even the debug kernel's calls are a burst. */
static void prepare_sender(struct node *node)
{
	header = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, onesided_ring_fd(node->ring), 0);
	sq = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, onesided_queue_fd(node->queue), 0);
	CHECK(header != MAP_FAILED && sq != MAP_FAILED);
	set_bound(node, LONGEST_GATHER_US);
}

static bool is_gathering(void)
{
	return header->flags & ONESIDED_RING_GATHERING;
}

static volatile uint64_t *word_of(const struct node *node, size_t index)
{
	return (volatile uint64_t *)node->memory + index;
}

static void start(struct node *node, struct onesided_op op)
{
	MUST(posting ? onesided_post(node->queue, &op) : onesided_submit(node->queue, &op, 1));
}

typedef void post_fn(struct node *node, uint64_t number);

/* Inline puts all travel in frames, so they land in order. */
static void post_put(struct node *node, uint64_t number)
{
	start(node, inline_op(node, &number, 0, WORD));
}

static void inject_put(struct node *node, uint64_t number)
{
	start(node, flagged(inline_op(node, &number, 0, WORD), ONESIDED_F_INJECT));
}

static void inject_message(struct node *node, uint64_t number)
{
	start(node, inject_op(node, TAG, &number, WORD));
}

/*
 * Starts operations from number 1 until one waits in a frame, or in the submission ring, and
 * returns its number. What is a burst depends on the clock, so no count of calls can promise that.
 */
static uint64_t post_until_gathering(struct node *node, post_fn *post_one)
{
	const uint32_t tail = sq->tail;
	uint64_t number = 0;

	do {
		CHECK(number < DEPTH);
		post_one(node, ++number);
	} while (posting ? sq->tail == tail : !is_gathering());
	return number;
}

/* Spins, and makes no call into the module. */
static void await_word(const struct node *node, uint64_t value)
{
	const int64_t since = now_ms();

	while (*word_of(node, 0) != value)
		CHECK(now_ms() - since < BEFORE_A_TICK_MS);
}

FIXTURE(burst){};

FIXTURE_VARIANT(burst)
{
	bool posting;
};

FIXTURE_VARIANT_ADD(burst, submitted){ false };
FIXTURE_VARIANT_ADD(burst, posted){ true };

FIXTURE_SETUP(burst)
{
	posting = variant->posting;
	node_open(&here, .depth = DEPTH, .deadline_ms = LONGEST_DEADLINE_MS);
	node_open(&there, .deadline_ms = LONGEST_DEADLINE_MS);
	node_join(&here, &there);
	prepare_sender(&here);
	run(&here, put_op(&here, 0, 0, NODE_SIZE), 0);
	settle(&here);
}

FIXTURE_TEARDOWN(burst)
{
	node_close(&here);
	node_close(&there);
}

TEST_F(burst, of_two_leaves_at_once)
{
	for (uint64_t number = 1; number < 100; number += 2) {
		post_put(&here, number);
		ASSERT_FALSE(is_gathering());
		post_put(&here, number + 1);
		ASSERT_FALSE(is_gathering());
		drain(here.ring, 2);
	}
}

TEST_F(burst, shares_frames)
{
	struct frame_counts frames = frames_now(&here);

	for (size_t i = 0; i < DEPTH; i++)
		start(&here, inline_op(&here, &i, i * WORD, WORD));
	drain(here.ring, DEPTH);
	settle(&here);
	EXPECT_LE(frames_since(&here, frames).out, DEPTH / 2);
	for (size_t i = 0; i < DEPTH; i++)
		ASSERT_EQ(i, *word_of(&there, i));
}

TEST_F(burst, is_never_gathered_with_a_bound_of_zero)
{
	set_bound(&here, 0);
	for (uint64_t number = 1; number <= DEPTH; number++) {
		post_put(&here, number);
		ASSERT_FALSE(is_gathering());
	}
}

TEST_F(burst, leaves_while_its_process_computes)
{
	await_word(&there, post_until_gathering(&here, inject_put));
}

static void find_ring_empty(void)
{
	struct onesided_entry entry;

	CHECK_EQ(0, onesided_dequeue(here.ring, &entry, 1));
}

static void wait_briefly(void)
{
	struct onesided_entry entry;

	CHECK_EQ(-ETIME, onesided_wait(here.ring, &entry, 1, 1, 0));
}

static void commit(void)
{
	MUST(onesided_commit(here.queue));
}

static void help(void)
{
	MUST(onesided_help(here.ring));
}

static void poll_ring(void)
{
	CHECK(!ring_is_readable(here.ring));
}

static void arm(void)
{
	MUST(onesided_ring_arm(here.ring, eventfd(0, 0), 0));
}

TEST_F(burst, leaves_when_its_process_turns_to_the_ring)
{
	void (*const ways[])(
		void) = { find_ring_empty, wait_briefly, commit, help, poll_ring, arm };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t last;

		*word_of(&there, 0) = 0;
		last = post_until_gathering(&here, inject_put);
		ways[i]();
		EXPECT_FALSE(is_gathering());
		await_word(&there, last);
		settle(&here);
	}
}

TEST_F(burst, ends_once_if_its_peer_goes_down)
{
	uint64_t left = post_until_gathering(&here, post_put);
	struct onesided_entry entry;

	MUST(onesided_disconnect(there.ctx, there.peer));
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN);
	for (; left; left--) {
		entry = next_entry(here.ring);
		ASSERT_TRUE(!entry.status || entry.status == -ESHUTDOWN);
	}
	EXPECT_EQ(0, onesided_dequeue(here.ring, &entry, 1));
}

TEST_F(burst, is_delivered_by_a_disconnect)
{
	const uint64_t last = post_until_gathering(&here, inject_put);

	MUST(onesided_disconnect(here.ctx, here.peer));
	expect(there.events, ONESIDED_EVENT_PEER_DOWN, -ESHUTDOWN);
	EXPECT_EQ(last, *word_of(&there, 0));
}

TEST_F(burst, is_delivered_by_a_close)
{
	const uint64_t last = post_until_gathering(&here, inject_put);

	MUST(onesided_queue_destroy(here.queue));
	await_word(&there, last);
}

static void send_and_raise(struct node *node, const char *signal)
{
	prepare_sender(node);
	*word_of(node, 0) = post_until_gathering(node, inject_message);
	raise(atoi(signal));
}

static void survives(int signal)
{
	struct target sender;
	struct node receiver;
	int64_t since;
	char text[16];
	int status;

	target_start(&sender, .depth = DEPTH, .deadline_ms = LONGEST_DEADLINE_MS);
	node_open(&receiver, .deadline_ms = LONGEST_DEADLINE_MS);
	target_join(&sender, &receiver);
	snprintf(text, sizeof(text), "%d", signal);
	target_begin(&sender, send_and_raise, text);
	CHECK_EQ(sender.pid, waitpid(sender.pid, &status, WUNTRACED));
	CHECK_EQ(signal, WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));

	since = now_ms();
	EVENTUALLY(node_fdinfo(&receiver, "messages:") == (int64_t)*word_of(sender.node, 0));
	CHECK(now_ms() - since < BEFORE_A_TICK_MS);
	for (uint64_t number = 1, got; number <= *word_of(sender.node, 0); number++) {
		run(&receiver, from_any(recv_op(&receiver, TAG, &got, WORD)), 0);
		CHECK_EQ(number, got);
	}
	if (signal != SIGKILL)
		target_kill(&sender);
	node_close(&receiver);
}

TEST_F(burst, leaves_a_stopped_process)
{
	survives(SIGSTOP);
}

TEST_F(burst, leaves_a_killed_process)
{
	survives(SIGKILL);
}

TEST_HARNESS_MAIN
