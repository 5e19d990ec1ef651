// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: rdma=none timeout=600
/* Counts that one user could drive high enough to stall the machine. */
#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "support/message.h"
#include "support/pair.h"
#include "support/sync.h"
#include "support/target.h"

#define MAX_CONTEXTS 4096
#define MAX_QUEUES 16384
#define MAX_MONITORS 64
/* Enough that work in its square outlasts the test's time. */
#define MANY scaled(131072)
#define SUBORDINATE_ID 200000

static void allow_descriptors(rlim_t count)
{
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, count }));
}

static int try_open(void)
{
	int fd = open(ONESIDED_DEVICE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static void post_copies(struct node *node, struct onesided_op op, size_t count)
{
	struct onesided_op *ops = map_private(count * sizeof(op));

	for (size_t i = 0; i < count; i++)
		ops[i] = op;
	CHECK_EQ(count, onesided_submit(node->queue, ops, count));
	munmap(ops, count * sizeof(op));
}

static void expect_many(struct node *node, size_t count, int kind, int status)
{
	while (count--)
		expect(node->ring, kind, status);
}

static void fill_the_contexts_and_change_id(void)
{
	int fd = -1;

	become_user(MIB);
	for (int i = 0; i < MAX_CONTEXTS; i++)
		fd = MUST(try_open());
	CHECK_EQ(-EMFILE, try_open());
	CHECK(!unshare(CLONE_NEWUSER));
	raise(SIGSTOP);
	CHECK(!setresuid(0, 0, 0));
	CHECK_EQ(-EMFILE, try_open());
	close(fd);
	EVENTUALLY(try_open() >= 0);
}

TEST(contexts_are_limited_whatever_id_their_user_takes)
{
	pid_t child;
	int status;

	if (!strcmp(rig_variable("GUEST_KERNEL"), "debug"))
		SKIP(return, "each context's workqueues are lock classes, too many for lockdep");
	allow_descriptors(2 * MAX_CONTEXTS);
	child = fork_child();
	if (!child) {
		fill_the_contexts_and_change_id();
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	shell("echo 0 %d 1 >/proc/%d/uid_map", SUBORDINATE_ID, child);
	ASSERT_EQ(0, kill(child, SIGCONT));
	EXPECT_EQ(0, reap(child));
}

TEST(queues_are_limited)
{
	struct onesided_queue *queue, *extra;
	struct onesided_ring *ring;
	struct onesided *ctx;

	allow_descriptors(2 * MAX_QUEUES);
	MUST(onesided_open(&ctx));
	MUST(onesided_ring_create(ctx, 2 * MAX_QUEUES, 0, &ring));
	for (int i = 0; i < MAX_QUEUES; i++)
		MUST(onesided_queue_create(ring, 1, 0, &queue));
	ASSERT_EQ(-EDQUOT, onesided_queue_create(ring, 1, 0, &extra));
	EXPECT_NE(NULL, strstr(onesided_last_error(), "is 16384 queues"));
	onesided_queue_destroy(queue);
	EVENTUALLY(!onesided_queue_create(ring, 1, 0, &extra));
}

/* Whether it came to listen. It dies with the test. */
static bool start_monitor(pid_t *pid)
{
	int ends[2];
	char byte;

	CHECK(!pipe2(ends, O_CLOEXEC));
	*pid = fork_child();
	if (!*pid) {
		dup2(ends[1], STDOUT_FILENO);
		execlp("onesided", "onesided", "monitor", NULL);
		_exit(127);
	}
	close(ends[1]);
	return read(ends[0], &byte, 1) == 1;
}

TEST(monitors_are_limited)
{
	pid_t last, extra;

	for (int i = 0; i < MAX_MONITORS; i++)
		ASSERT_TRUE(start_monitor(&last));
	ASSERT_FALSE(start_monitor(&extra));
	EXPECT_EQ(1, reap(extra));
	ASSERT_EQ(0, kill(last, SIGKILL));
	ASSERT_EQ(-SIGKILL, reap(last));
	EXPECT_TRUE(start_monitor(&last));
}

TEST(cancelling_deferred_locks_takes_no_search)
{
	struct onesided_op lock, put;

	node_open(&here, .depth = 2 * MANY + 1);
	node_open(&there);
	node_join(&here, &there);
	lock = flagged(tagged(lock_op(&here, 0), 1), ONESIDED_F_DEFER);
	put = flagged(put_op(&here, 0, 0, 1), ONESIDED_F_DEFER);
	post_copies(&here, lock, MANY);
	post_copies(&here, flagged(probe_op(&here, 0), ONESIDED_F_DEFER), MANY);
	post(&here, put);
	MUST(onesided_cancel(here.queue, 1));
	expect_many(&here, MANY, ONESIDED_OP_LOCK, -ECANCELED);

	/* What followed the last lock must not run without it. */
	MUST(onesided_commit(here.queue));
	expect(here.ring, ONESIDED_OP_PUT, -ECANCELED);
	expect_many(&here, MANY, ONESIDED_OP_PROBE, -ENOMSG);
}

TEST_F(pair, closing_a_queue_withdraws_all_its_offers)
{
	struct node sender = here;

	MUST(onesided_ring_create(here.ctx, MANY, 0, &sender.ring));
	MUST(onesided_queue_create(sender.ring, MANY, 0, &sender.queue));
	post_copies(&sender, sync_op(&sender, 1, "", 0), MANY / 4);
	post(&sender, sync_op(&sender, 2, "", 0));
	await_message(&there, 2);
	onesided_queue_destroy(sender.queue);
	run(&there, probe_op(&there, 1), -ENOMSG);
	run(&there, probe_op(&there, 2), -ENOMSG);
}

/* The ring becomes readable once the first probe has ended. */
static void search_for_hours(int started)
{
	struct onesided_op probe;

	node_open(&here, .depth = 2 * MANY);
	node_open(&there, .depth = MANY);
	node_join(&here, &there);
	post_copies(&there, send_op(&there, 0, "", 0), MANY / 2);
	expect_many(&there, MANY / 2, ONESIDED_OP_SEND, 0);
	probe = probe_op(&here, 4);
	probe.ignore = 3;
	MUST(onesided_ring_arm(here.ring, started, 0));
	post_copies(&here, probe, 2 * MANY);
}

TEST(a_batch_of_searches_can_be_killed)
{
	int started = eventfd(0, EFD_CLOEXEC);
	pid_t child = fork_child();
	eventfd_t count;

	if (!child) {
		search_for_hours(started);
		_exit(0);
	}
	ASSERT_EQ(0, eventfd_read(started, &count));
	ASSERT_EQ(0, kill(child, SIGKILL));
	EXPECT_EQ(-SIGKILL, reap(child));
}

TEST_HARNESS_MAIN
