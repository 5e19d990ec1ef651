// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Channels whose other end is in a process that is stopped, and then killed. */
#include <pthread.h>

#include "support/channels.h"
#include "support/target.h"

/* The other end is a child process, with the handle in its memory after the slots. */
#define HANDLE_AT (NODE_SIZE - sizeof(handle))
#define FAR_LENGTH (64 * KIB)

static struct target child;
static struct end own;

FIXTURE(apart){};

FIXTURE_SETUP(apart)
{
	target_start(&child);
	open_end(&own);
	node_connect(&own.node, child.node->address);
}

FIXTURE_TEARDOWN(apart)
{
	close_end(&own);
}

static void adopt(struct node *node)
{
	node_accept(node);
	own.node = *node;
	MUST(onesided_channel_set_create(node->ctx, &own.set));
}

static void child_creates(struct node *node, const char *unused)
{
	adopt(node);
	MUST(create(&own, slots(0, FAR_LENGTH, 2), PUT));
	memcpy(node->memory + HANDLE_AT, &handle, sizeof(handle));
}

static void child_attaches(struct node *node, const char *kind)
{
	adopt(node);
	memcpy(&handle, node->memory + HANDLE_AT, sizeof(handle));
	MUST(attach(&own, slots(0, FAR_LENGTH, 1)));
	if (!strcmp(kind, "get"))
		MUST(onesided_channel_mark(tx));
	else
		for (int i = 0; i < 100; i++)
			MUST(onesided_channel_start(tx));
}

static void child_has_two(struct node *node, const char *unused)
{
	await(rx, 2);
}

static void receive_from_child(unsigned int flags)
{
	MUST(create(&own, slots(0, FAR_LENGTH, 1), flags));
	memcpy(child.node->memory + HANDLE_AT, &handle, sizeof(handle));
	fill(child.node->memory, FAR_LENGTH, 1);
	target_call(&child, child_attaches, flags == GET ? "get" : "put");
	target_stop(&child);
}

static void *kill_later(void *unused)
{
	pause_briefly();
	target_kill(&child);
	return NULL;
}

TEST_F(apart, stopped_receiver_is_attached_to_and_filled_and_its_death_wakes)
{
	pthread_t thread;

	target_call(&child, child_creates, NULL);
	target_stop(&child);
	memcpy(&handle, child.node->memory + HANDLE_AT, sizeof(handle));
	MUST(attach(&own, slots(0, FAR_LENGTH, 2)));
	fill(own.node.memory, 2 * FAR_LENGTH, 1);
	for (int i = 0; i < 3; i++)
		MUST(onesided_channel_start(tx));
	await(tx, 2);
	settle(&own.node);
	CHECK(is_filled(child.node->memory, 2 * FAR_LENGTH, 1));
	target_continue(&child);
	target_call(&child, child_has_two, NULL);

	CHECK(!pthread_create(&thread, NULL, kill_later, NULL));
	CHECK_EQ(-ECONNRESET, onesided_channel_wait(tx, 3, patience_ms()));
	CHECK(!pthread_join(thread, NULL));
}

TEST_F(apart, stopped_sender_puts_on_ready_and_is_killed_in_mid_transfer)
{
	int ret;

	receive_from_child(PUT);
	for (uint64_t n = 1; n <= 3; n++) {
		await(rx, n);
		CHECK(is_filled(own.node.memory, FAR_LENGTH, n));
		fill(child.node->memory, FAR_LENGTH, n + 1);
		MUST(onesided_channel_ready(rx));
	}
	target_kill(&child);
	for (uint64_t n = 4; !(ret = onesided_channel_wait(rx, n, patience_ms())); n++) {
		CHECK(is_filled(own.node.memory, FAR_LENGTH, 4));
		memset(own.node.memory, 0, FAR_LENGTH);
		MUST(onesided_channel_ready(rx));
	}
	CHECK_EQ(-ECONNRESET, ret);
}

TEST_F(apart, stopped_sender_is_got_from_and_a_poller_sees_it_die)
{
	receive_from_child(GET);
	MUST(onesided_channel_start(rx));
	await(rx, 1);
	CHECK(is_filled(own.node.memory, FAR_LENGTH, 1));
	CHECK_EQ(0, onesided_channel_status(rx));
	target_kill(&child);
	system_calls = 0;
	EVENTUALLY(onesided_channel_status(rx) == -ECONNRESET);
	CHECK_EQ(0, system_calls);
}

TEST_HARNESS_MAIN
