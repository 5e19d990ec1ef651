// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=latest-none,debug-rxe slow=debug-rxe
/* Injects that are still waiting when their sender closes. */
#include <pthread.h>

#include "support/harness.h"
#include "support/message.h"

#define INJECTS 24
#define LENGTH 100

static struct node sender, receiver;

static void inject_past_the_store(void)
{
	node_open(&sender, .deadline_ms = short_deadline_ms());
	node_open(&receiver, .deadline_ms = short_deadline_ms());
	MUST(onesided_set_option(receiver.ctx, ONESIDED_OPT_MAX_STORED, INJECTS / 2 * LENGTH));
	node_join(&sender, &receiver);
	for (int i = 0; i < INJECTS; i++) {
		fill(sender.memory, LENGTH, i);
		post(&sender, inject_op(&sender, 0, sender.memory, LENGTH));
	}
}

/* Either half alone takes longer than a close waits for a receiver that takes nothing. */
static void *receive_slowly(void *unused)
{
	for (int i = 0; i < INJECTS; i++) {
		usleep(1000 * short_deadline_ms() / 10);
		run(&receiver, recv_op(&receiver, 0, receiver.memory, LENGTH), 0);
		CHECK(is_filled(receiver.memory, LENGTH, i));
	}
	return NULL;
}

static int close_queue(void)
{
	return onesided_queue_destroy(sender.queue);
}

static int close_context(void)
{
	return onesided_close(sender.ctx);
}

static int drop_descriptor(void)
{
	return close(onesided_queue_fd(sender.queue));
}

static void reaches_slow_receiver(int (*close_it)(void))
{
	pthread_t thread;

	inject_past_the_store();
	CHECK(!pthread_create(&thread, NULL, receive_slowly, NULL));
	CHECK_EQ(0, close_it());
	CHECK(!pthread_join(thread, NULL));
}

TEST(a_queues_close_waits_for_a_slow_receiver)
{
	reaches_slow_receiver(close_queue);
}

TEST(a_contexts_close_waits_for_a_slow_receiver)
{
	reaches_slow_receiver(close_context);
}

TEST(they_outlast_their_queues_descriptor)
{
	reaches_slow_receiver(drop_descriptor);
}

TEST(they_outlast_their_process)
{
	struct target dying;
	struct onesided_op ops[INJECTS];

	target_start(&dying, .deadline_ms = short_deadline_ms());
	node_open(&receiver, .deadline_ms = short_deadline_ms());
	MUST(onesided_set_option(receiver.ctx, ONESIDED_OPT_MAX_STORED, INJECTS / 2 * LENGTH));
	target_join(&dying, &receiver);
	for (int i = 0; i < INJECTS; i++) {
		uint8_t *bytes = dying.node->memory + (size_t)i * LENGTH;

		fill(bytes, LENGTH, i);
		ops[i] = inject_op(dying.node, 0, bytes, LENGTH);
	}
	target_post(&dying, ops, INJECTS);
	target_kill(&dying);
	receive_slowly(NULL);
	expect(receiver.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);
}

static void close_node(struct node *node, const char *argument)
{
	onesided_close(node->ctx);
}

TEST(a_process_that_is_killed_while_it_closes_goes_down)
{
	struct onesided_entry entry;
	struct onesided_op op;
	struct target dying;
	bool killed = false;
	uint32_t its_peer;
	int64_t start;

	target_start(&dying, .deadline_ms = short_deadline_ms());
	node_open(&receiver, .deadline_ms = short_deadline_ms());
	MUST(onesided_set_option(receiver.ctx, ONESIDED_OPT_MAX_STORED, 0));
	target_join(&dying, &receiver);
	its_peer = receiver.peer;
	node_open(&sender, .deadline_ms = short_deadline_ms());
	node_join(&sender, &receiver);
	op = inject_op(dying.node, 1, dying.node->memory, LENGTH);
	target_post(&dying, &op, 1);
	target_begin(&dying, close_node, NULL);

	/* The receiver is busy with others, so the close waits until the kill. */
	for (start = now_ms(); !MUST(onesided_dequeue(receiver.events, &entry, 1));) {
		ASSERT_TRUE(message_passes(&sender, &receiver, LENGTH));
		if (!killed && now_ms() - start > short_deadline_ms()) {
			target_kill(&dying);
			killed = true;
		}
		ASSERT_LE(now_ms() - start, 3 * short_deadline_ms());
	}
	EXPECT_TRUE(killed);
	EXPECT_EQ(ONESIDED_EVENT_PEER_DOWN, entry.kind);
	EXPECT_EQ(its_peer, entry.peer);
}

TEST(a_loss_is_reported_within_the_deadline)
{
	int (*const closes[])(void) = { close_queue, close_context };

	for (size_t i = 0; i < ARRAY_SIZE(closes); i++) {
		int64_t start;

		inject_past_the_store();
		await_message(&receiver, 0);
		start = now_ms();
		EXPECT_EQ(-ECOMM, closes[i]());
		EXPECT_LE(now_ms() - start, 2 * short_deadline_ms());
	}
}

TEST_HARNESS_MAIN
