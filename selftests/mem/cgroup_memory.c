// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=latest-rxe,debug-rxe,debug-siw
/* The module's memory counts against the opener's cgroup, whoever causes it. */
#include <fcntl.h>

#include "support/cgroup.h"
#include "support/harness.h"
#include "support/message.h"

/* The cgroup's count runs ahead by a batch of 64 pages for each CPU. */
#define SLACK (sysconf(_SC_NPROCESSORS_ONLN) * 64 * (int64_t)PAGE)
#define RING_BYTES ((int64_t)(8 * MIB))

/* The target opened its context in the cgroup, and the node outside. */
static struct target target;
static struct node node;

static int64_t charged(void)
{
	return cgroup_get("memory.current", "");
}

static int64_t peak(void)
{
	return cgroup_get("memory.peak", "");
}

/* Gives the limit. */
static int64_t allow_more(size_t bytes)
{
	int64_t limit = peak() + (int64_t)bytes;

	cgroup_set("memory.max", "%jd", (intmax_t)limit);
	return limit;
}

FIXTURE(cgroup){};

FIXTURE_SETUP(cgroup)
{
	cgroup_create("memory");
	cgroup_enter();
	target_start(&target);
	cgroup_leave();
	node_open(&node);
}

FIXTURE_TEARDOWN(cgroup)
{
	target_kill(&target);
	node_close(&node);
	cgroup_remove();
}

static void grow_ring(struct node *inside, const char *argument)
{
	MUST(onesided_ring_resize(inside->ring, RING_BYTES / sizeof(struct onesided_entry), 0));
}

static void shrink_ring(struct node *inside, const char *argument)
{
	MUST(onesided_ring_resize(inside->ring, NODE_DEPTH, 0));
}

TEST_F(cgroup, pays_for_rings)
{
	int64_t before = charged();

	target_call(&target, grow_ring, NULL);
	EXPECT_GE(charged() - before, RING_BYTES - SLACK);
	target_call(&target, shrink_ring, NULL);
	EVENTUALLY(charged() - before < RING_BYTES / 2);
}

TEST_F(cgroup, pays_for_the_peers_that_it_admits)
{
	int64_t before = charged();

	target_stop(&target);
	for (int i = 0; i < 16; i++)
		node_connect(&node, target.node->address);
	EXPECT_GT(charged() - before, SLACK);
}

/* Opens contexts with a ring of 1 MiB each, until it is refused, or a page fault kills it. */
static void hoard(volatile int64_t *bytes)
{
	int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	struct onesided_ring *ring;
	struct onesided *ctx;
	int error = 0;

	CHECK_EQ(4, write(score, "1000", 4));
	cgroup_enter();
	become_user(0);
	while (!error && *bytes < 4 * RING_BYTES) {
		error = onesided_open(&ctx) ?:
				onesided_ring_create(ctx, MIB / sizeof(struct onesided_entry), 0,
						     &ring);
		*bytes += error ? 0 : (int64_t)MIB;
	}
	CHECK_EQ(-ENOMEM, error);
}

TEST_F(cgroup, contexts_and_children_share_the_limit)
{
	int64_t limit = allow_more(2 * RING_BYTES), *hoarded = map_shared(sizeof(*hoarded));
	pid_t child;
	int end;

	target_call(&target, grow_ring, NULL);
	child = fork_child();
	if (!child) {
		hoard(hoarded);
		_exit(0);
	}
	end = reap(child);
	EXPECT_TRUE(!end || end == -SIGKILL);
	EXPECT_GT(*hoarded, 0);
	EXPECT_LE(*hoarded, RING_BYTES);
	EXPECT_LE(peak(), limit + SLACK);
}

TEST_F(cgroup, accepts_by_a_stopped_process)
{
	int64_t limit = allow_more(MIB);
	struct onesided_entry event;
	struct node first = node;
	int dials = 0;

	target_stop(&target);
	node_connect(&first, target.node->address);
	do {
		ASSERT_LT(dials++, 64);
		node_dial(&node, target.node->address);
		event = next_entry(node.events);
	} while (event.kind == ONESIDED_EVENT_PEER_UP);
	EXPECT_LE(peak(), limit + SLACK);
	/* The dialler is refused, and the listener is not killed for its sake. */
	EXPECT_EQ(-ENOMEM, event.status);
	EXPECT_EQ(0, cgroup_get("memory.events", "oom_kill "));
	run(&first, flush_op(first.peer), 0);
}

/* The debug kernel pads every allocation, so that a connection takes twice as much. */
static bool connections_are_padded(void)
{
	return slowness() > 1 && link_within_guest() == ONESIDED_LINK_VERBS;
}

#define SENDERS 12
#define EACH ((int)scaled(256))

static void receive_all(struct node *inside, const char *argument)
{
	for (int i = 0; i < SENDERS * EACH; i++) {
		const struct onesided_op op = recv_op(inside, i % EACH, inside->memory, EAGER);

		run(inside, from_any(op), 0);
		CHECK(is_filled(inside->memory, EAGER, i % EACH % 8));
	}
}

/* Twice as much as the cgroup may have, and within what each peer may store. */
TEST_F(cgroup, every_message_reaches_a_process_that_is_short_of_memory)
{
	const size_t for_peers = (connections_are_padded() ? 10 : 4) * MIB;
	const int64_t limit = allow_more(for_peers + SENDERS * EACH * EAGER / 2);
	struct onesided_entry entry;
	struct node sender;
	int sent = 0;

	node_open(&sender, .depth = SENDERS * EACH + 1);
	for (size_t i = 0; i < 8; i++)
		fill(sender.memory + i * EAGER, EAGER, i);
	target_stop(&target);
	for (int peer = 0; peer < SENDERS; peer++) {
		node_dial(&sender, target.node->address);
		expect(sender.events, ONESIDED_EVENT_PEER_UP, 0);
		for (int i = 0; i < EACH; i++)
			post(&sender,
			     in_region(send_op(&sender, i, sender.memory + i % 8 * EAGER, EAGER),
				       &sender));
		/* It ends when every message is at the target, or the peer has gone. */
		post(&sender,
		     flagged(flush_op(sender.peer), ONESIDED_F_FENCE | ONESIDED_F_ARRIVED));
		do {
			entry = next_entry(sender.ring);
			ASSERT_EQ(0, entry.status);
			sent += entry.kind == ONESIDED_OP_SEND;
		} while (entry.kind != ONESIDED_OP_FLUSH);
	}
	target_continue(&target);
	target_call(&target, receive_all, NULL);
	drain(sender.ring, SENDERS * EACH - sent);
	EXPECT_LE(peak(), limit + SLACK);
	EXPECT_EQ(0, cgroup_get("memory.events", "oom_kill "));
}

static void receive_one(struct node *inside, const char *argument)
{
	run(inside, from_any(recv_op(inside, 1, inside->memory, PAGE)), 0);
}

#define BUFFERS 16

static void receive_buffers(struct node *inside, const char *argument)
{
	struct onesided_op buffers[BUFFERS];

	chain_copies(buffers, from_any(recv_op(inside, 1, inside->memory, 8)), BUFFERS);
	post_all(inside, buffers, BUFFERS);
	expect(inside->ring, ONESIDED_OP_RECV, 0);
}

TEST_F(cgroup, a_flood_does_not_keep_another_peers_buffers_out)
{
	struct onesided_op buffers[BUFFERS];
	struct onesided_entry entry;
	struct node other;

	if (connections_are_padded())
		SKIP(return, "a limit that a flood reaches in time leaves no room for two peers");
	allow_more(2 * MIB);
	node_connect(&node, target.node->address);
	do {
		post(&node, send_op(&node, 0, NULL, 0));
	} while (onesided_wait(node.ring, &entry, 1, 1, short_deadline_ms()) == 1);

	node_open(&other);
	node_connect(&other, target.node->address);
	chain_copies(buffers, send_op(&other, 1, other.memory, 8), BUFFERS);
	post_all(&other, buffers, BUFFERS);
	target_call(&target, receive_buffers, NULL);
	drain(other.ring, BUFFERS);
}

#define ROUNDS 1000

static void store_little(struct node *inside, const char *argument)
{
	MUST(onesided_set_option(inside->ctx, ONESIDED_OPT_MAX_STORED, 128 * KIB));
}

static void receive_rounds(struct node *inside, const char *argument)
{
	for (int i = 0; i < ROUNDS; i++)
		receive_one(inside, NULL);
}

TEST_F(cgroup, small_messages_between_large_ones_keep_bounded_memory)
{
	int64_t before;

	target_call(&target, store_little, NULL);
	node_open(&node, .depth = ROUNDS + 1);
	node_connect(&node, target.node->address);
	before = charged();
	target_begin(&target, receive_rounds, NULL);
	for (int i = 0; i < ROUNDS; i++) {
		post(&node, inject_op(&node, 0, node.memory, 72));
		run(&node, send_op(&node, 1, node.memory, PAGE), 0);
	}
	EXPECT_LE(charged() - before, (int64_t)(ROUNDS * PAGE / 2) + SLACK);
}

TEST_HARNESS_MAIN
