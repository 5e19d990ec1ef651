// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw quick=debug-none
/* Processes that are stopped, killed, replaced, or in a hurry to exit. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "support/harness.h"
#include "support/stream.h"
#include "support/target.h"

#define INJECTS 48

static struct target target;
static struct node here;

FIXTURE(child){};

FIXTURE_SETUP(child)
{
	target_start(&target);
	node_open(&here);
	node_connect(&here, target.node->address);
}

FIXTURE_TEARDOWN(child)
{
	node_close(&here);
}

static void accept_parent(struct node *node, const char *argument)
{
	node_accept(node);
	node->peer_key = run(node, lookup_op(node, NODE_NAME), 0).key;
}

static void put_for_ever(struct node *node, const char *argument)
{
	struct stream stream;

	memset(node->memory, 1, node->size);
	stream_start(&stream, node, put_op(node, 0, 0, node->size));
	FAIL("the stream ended with %d", stream_join(&stream));
}

/* Gives how long it took. */
static int64_t await_peer_down(int cause)
{
	int64_t start = now_ms();

	CHECK_EQ(here.peer, expect(here.events, ONESIDED_EVENT_PEER_DOWN, cause).peer);
	return now_ms() - start;
}

TEST(a_stopped_target_serves_and_is_not_dead)
{
	target_start(&target, .deadline_ms = short_deadline_ms());
	target_stop(&target);
	node_open(&here, .deadline_ms = short_deadline_ms());
	node_connect(&here, target.node->address);
	fill(here.memory, here.size, 1);
	run(&here, notifying(put_op(&here, 0, 0, here.size), 1), 0);
	settle(&here);
	EXPECT_TRUE(is_filled(target.node->memory, here.size, 1));
	usleep(1500 * short_deadline_ms());
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(child, a_stopped_initiator_does_not_hold_up_a_revoke)
{
	target_call(&target, accept_parent, NULL);
	target_begin(&target, put_for_ever, NULL);
	EVENTUALLY(*(volatile uint8_t *)here.memory);
	target_stop(&target);
	MUST(onesided_revoke(here.ctx, here.key));
	EXPECT_TRUE(stays_empty(here.events));
	EXPECT_TRUE(round_trip(&here));
}

#define FLOOD (NODE_EVENTS + NOTIFY_CREDITS + scaled(2000))

static void take_flood(struct node *node, const char *argument)
{
	for (size_t i = 0; i < FLOOD; i++)
		CHECK_EQ(i, expect(node->events, ONESIDED_EVENT_PUT, 0).data);
	CHECK(stays_empty(node->events));
}

TEST_F(child, a_stopped_receiver_loses_no_notification)
{
	struct onesided_queue *queue;
	struct onesided_ring *ring;
	struct onesided_entry entry;
	size_t completed = 0;

	target_call(&target, accept_parent, NULL);
	target_stop(&target);
	MUST(onesided_ring_create(here.ctx, FLOOD, 0, &ring));
	MUST(onesided_queue_create(ring, FLOOD, 0, &queue));
	for (size_t i = 0; i < FLOOD; i++)
		MUST(try_post(queue, notifying(put_op(&here, LARGE, LARGE, 8), i)));

	EXPECT_TRUE(round_trip(&here));
	run(&here, get_op(&here, 0, 0, SMALL), 0);
	while (onesided_dequeue(ring, &entry, 1) == 1) {
		ASSERT_EQ(0, entry.status);
		completed++;
	}
	EXPECT_LE(completed, NODE_EVENTS + NOTIFY_CREDITS);

	target_continue(&target);
	target_call(&target, take_flood, NULL);
	drain(ring, FLOOD - completed);
}

static void kill_under(struct onesided_op op)
{
	struct stream stream;

	stream_start(&stream, &here, op);
	target_kill(&target);
	CHECK(await_peer_down(-ECONNRESET) <= DEFAULT_DEADLINE_MS);
	CHECK_EQ(-ECONNRESET, stream_join(&stream));
}

TEST_F(child, killed_under_puts)
{
	kill_under(put_op(&here, 0, 0, here.size));
	EXPECT_EQ(0, run(&here, put_op(&here, 0, 0, 1), -ECONNRESET).flags);
}

TEST_F(child, killed_under_gets)
{
	memset(target.node->memory, 1, here.size);
	kill_under(get_op(&here, 0, 0, here.size));
	memset(here.memory, 0, here.size);
	EXPECT_TRUE(stays_empty(here.events));
	EXPECT_TRUE(is_all(here.memory, here.size, 0));
}

TEST_F(child, killed_while_it_puts)
{
	target_call(&target, accept_parent, NULL);
	target_begin(&target, put_for_ever, NULL);
	EVENTUALLY(*(volatile uint8_t *)here.memory);
	target_kill(&target);
	EXPECT_LE(await_peer_down(-ECONNRESET), DEFAULT_DEADLINE_MS);
	memset(here.memory, 0, here.size);
	EXPECT_TRUE(stays_empty(here.events));
	EXPECT_TRUE(is_all(here.memory, here.size, 0));
}

TEST_F(child, other_peers_carry_on)
{
	struct stream stream;
	struct node other;
	uint32_t doomed = here.peer;

	node_open(&other);
	node_join(&here, &other);
	stream_start(&stream, &here, put_op(&here, LARGE, LARGE, PAGE));
	target_kill(&target);
	EXPECT_EQ(doomed, expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET).peer);
	EXPECT_TRUE(round_trip(&here));
	EXPECT_EQ(0, stream_stop(&stream));
}

TEST_F(child, a_killed_listeners_port_is_free_at_once)
{
	struct node heir;

	node_open(&heir);
	target_kill(&target);
	ASSERT_EQ(0, onesided_listen(heir.ctx, target.node->address, SECRET, NULL, NULL));
	await_peer_down(-ECONNRESET);
	node_connect(&here, target.node->address);
	EXPECT_EQ(heir.key, here.peer_key);
}

static void wait_for_ever(struct node *node, const char *argument)
{
	struct onesided_entry entry;

	onesided_wait(node->ring, &entry, 1, 1, -1);
	FAIL("the wait ended");
}

TEST_F(child, killed_in_a_wait)
{
	target_begin(&target, wait_for_ever, NULL);
	EXPECT_TRUE(stays_empty(here.events));
	target_kill(&target);
	EXPECT_LE(await_peer_down(-ECONNRESET), DEFAULT_DEADLINE_MS);
}

static void fork_heir(struct node *node, const char *argument)
{
	pid_t heir = fork();

	CHECK(heir >= 0);
	if (!heir) {
		sleep(TEST_TIMEOUT_DEFAULT);
		_exit(0);
	}
	memcpy(node->memory, &heir, sizeof(heir));
}

TEST_F(child, a_context_ends_although_a_child_holds_it)
{
	int64_t waited;
	pid_t heir;

	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	target_call(&target, fork_heir, NULL);
	memcpy(&heir, target.node->memory, sizeof(heir));
	target_kill(&target);
	waited = await_peer_down(-ECONNRESET);
	ASSERT_EQ(0, kill(heir, SIGKILL));
	EXPECT_EQ(-SIGKILL, reap(heir));
	EXPECT_LE(waited, DEFAULT_DEADLINE_MS);
}

static void exec_with_descriptor(struct node *node, const char *argument)
{
	CHECK(!fcntl(onesided_fd(node->ctx), F_SETFD, 0));
	execlp("sleep", "sleep", "1000", NULL);
	FAIL("cannot run sleep");
}

TEST_F(child, a_context_ends_at_exec)
{
	target_begin(&target, exec_with_descriptor, NULL);
	EXPECT_LE(await_peer_down(-ECONNRESET), DEFAULT_DEADLINE_MS);
	target_kill(&target);
}

/* On a connection that is not even up yet, so nothing can have left. */
static void inject(struct node *node, const char *address)
{
	struct onesided_op ops[INJECTS];
	uint64_t words[INJECTS];

	node_dial(node, address);
	memcpy(&node->peer_key, node->memory, sizeof(node->peer_key));
	fill(words, sizeof(words), 1);
	for (size_t i = 0; i < INJECTS; i++) {
		ops[i] = inline_op(node, &words[i], 8 * i, 8);
		ops[i] = flagged(notifying(ops[i], i), ONESIDED_F_INJECT);
	}
	CHECK_EQ(INJECTS, onesided_submit(node->queue, ops, INJECTS));
}

static void inject_and_close(struct node *node, const char *address)
{
	inject(node, address);
	node_close(node);
	_exit(0);
}

static void inject_and_exit(struct node *node, const char *address)
{
	inject(node, address);
	_exit(0);
}

/* The events are taken only when their sender has gone. */
static void receive_injects(target_function *sender, int cause)
{
	target_start(&target);
	node_open(&here);
	node_listen(&here);
	memcpy(target.node->memory, &here.key, sizeof(here.key));
	target_begin(&target, sender, here.address);
	CHECK_EQ(0, reap(target.pid));
	node_accept(&here);
	for (size_t i = 0; i < INJECTS; i++)
		CHECK_EQ(i, expect(here.events, ONESIDED_EVENT_PUT, 0).data);
	await_peer_down(cause);
}

TEST(injects_are_delivered_before_a_close)
{
	receive_injects(inject_and_close, -ESHUTDOWN);
	EXPECT_TRUE(is_filled(here.memory, 8 * INJECTS, 1));
}

TEST(injects_are_delivered_after_an_exit)
{
	receive_injects(inject_and_exit, -ECONNRESET);
	EXPECT_TRUE(is_filled(here.memory, 8 * INJECTS, 1));
}

static void notify_parent(struct node *node, const char *argument)
{
	use_up_credits(node);
}

TEST_F(child, completed_notifications_outlive_their_sender)
{
	MUST(onesided_ring_resize(here.events, 2, 2));
	target_call(&target, accept_parent, NULL);
	target_call(&target, notify_parent, NULL);
	target_kill(&target);
	EVENTUALLY(try_post(here.queue, flush_op(here.peer)) == 1 &&
		   next_entry(here.ring).status == -ECONNRESET);
	for (int i = 0; i < NOTIFY_CREDITS; i++)
		ASSERT_EQ(i, expect(here.events, ONESIDED_EVENT_PUT, 0).data);
	await_peer_down(-ECONNRESET);
}

TEST(a_close_gives_up_on_injects_at_the_deadline)
{
	struct onesided_op op;
	int64_t start;

	target_start(&target, .no_events = true);
	node_open(&here, .deadline_ms = short_deadline_ms());
	node_connect(&here, target.node->address);
	use_up_credits(&here);
	op = notifying(inline_op(&here, "x", 0, 1), 0);
	post(&here, flagged(op, ONESIDED_F_INJECT));
	start = now_ms();
	node_close(&here);
	EXPECT_LE(now_ms() - start, 2 * short_deadline_ms());
	EXPECT_EQ('x', target.node->memory[0]);
}

#define TICKS 50
#define MAPPINGS 2000

static volatile sig_atomic_t ticks;

static void count_tick(int number)
{
	if (++ticks == TICKS)
		setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

static void start_ticks(void)
{
	ticks = 0;
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL));
}

/* Each locks every mapping, which the kernel gives up for any signal. */
TEST(a_profilers_signals_fail_neither_an_open_nor_a_registration)
{
	uint8_t *memory = map_private(MAPPINGS * PAGE);

	for (size_t i = 1; i < MAPPINGS; i += 2) {
		memory[i * PAGE] = 1;
		ASSERT_EQ(0, mprotect(memory + i * PAGE, PAGE, PROT_READ));
	}
	ASSERT_EQ(0, sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_tick }, NULL));
	start_ticks();
	MUST(onesided_open(&here.ctx));
	start_ticks();
	EXPECT_NE(0, node_register(&here, memory, PAGE, 0));
}

TEST_HARNESS_MAIN
