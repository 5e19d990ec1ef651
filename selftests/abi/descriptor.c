// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=latest-rxe,debug-rxe,debug-siw
/* Descriptors that reach another process, by fork, exec or a socket, give it nothing. */
#include <sys/prctl.h>
#include <sys/socket.h>

#include "support/pair.h"
#include "support/stream.h"
#include "support/target.h"

struct descriptors {
	int context, ring, queue;
};

union parcel {
	struct cmsghdr head;
	char bytes[CMSG_SPACE(sizeof(struct descriptors))];
};

/* Made before the fork, so both sides have it. */
static int sockets[2];

static struct descriptors descriptors_of(const struct node *node)
{
	return (struct descriptors){ onesided_fd(node->ctx), onesided_ring_fd(node->ring),
				     onesided_queue_fd(node->queue) };
}

static void check_useless(struct descriptors fds)
{
	struct onesided_cmd_register reg = { .size = sizeof(reg) };
	struct onesided_cmd_submit submit = { .size = sizeof(submit) };
	struct onesided_cmd_close shut = { .size = sizeof(shut) };
	struct onesided_cmd_wait wait = { .size = sizeof(wait) };

	CHECK_EQ(-EPERM, try_ioctl(fds.context, ONESIDED_IOC_REGISTER, &reg));
	CHECK_EQ(-EPERM, try_ioctl(fds.context, ONESIDED_IOC_CLOSE, &shut));
	CHECK_EQ(-EPERM, try_ioctl(fds.ring, ONESIDED_IOC_RING_WAIT, &wait));
	CHECK_EQ(-EPERM, try_ioctl(fds.queue, ONESIDED_IOC_SUBMIT, &submit));
	CHECK_EQ(-EPERM, try_ioctl(fds.queue, ONESIDED_IOC_QUEUE_CLOSE, &shut));
	CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fds.ring, 0) == MAP_FAILED);
	CHECK_EQ(EPERM, errno);
}

static void signal_on(int socket)
{
	CHECK_EQ(1, write(socket, "", 1));
}

static void await_signal_on(int socket)
{
	char byte;

	CHECK_EQ(1, read(socket, &byte, 1));
}

TEST_F(pair, a_child_has_its_own_copy_of_a_region)
{
	pid_t child;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	memset(there.memory, 1, LARGE);
	child = fork_child();
	if (!child) {
		await_signal_on(sockets[1]);
		CHECK(is_all(there.memory, LARGE, 1));
		memset(there.memory, 2, LARGE);
		CHECK(!munmap(there.memory, there.size));
		_exit(0);
	}
	ASSERT_TRUE(round_trip(&here));
	signal_on(sockets[0]);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(0, memcmp(here.memory, there.memory, LARGE));
	EXPECT_TRUE(round_trip(&there));
	EXPECT_TRUE(stays_empty(there.events));
}

/* Its child shares the address space until the exec. */
TEST_F(pair, system_inherits_nothing_and_disturbs_nothing)
{
	struct descriptors fds = descriptors_of(&here);
	struct stream stream;

	stream_start(&stream, &here, put_op(&here, LARGE, LARGE, PAGE));
	shell("cd /proc/self/fd && test -e 2 -a ! -e %d -a ! -e %d -a ! -e %d", fds.context,
	      fds.ring, fds.queue);
	EXPECT_EQ(0, stream_stop(&stream));
	EXPECT_TRUE(round_trip(&here));
	EXPECT_EQ(0, memcmp(here.memory, there.memory, LARGE));
	EXPECT_TRUE(stays_empty(here.events));
}

static void pass_descriptors(struct node *node, const char *argument)
{
	struct descriptors fds = descriptors_of(node);
	union parcel parcel = { .head = { CMSG_LEN(sizeof(fds)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &parcel, .msg_controllen = sizeof(parcel) };

	memcpy(CMSG_DATA(&parcel.head), &fds, sizeof(fds));
	CHECK_EQ(0, sendmsg(sockets[1], &message, 0));
}

static struct descriptors take_descriptors(struct target *target)
{
	union parcel parcel;
	struct msghdr message = { .msg_control = &parcel, .msg_controllen = sizeof(parcel) };
	struct descriptors fds;

	target_call(target, pass_descriptors, NULL);
	CHECK_EQ(0, recvmsg(sockets[0], &message, 0));
	CHECK_EQ(sizeof(parcel), message.msg_controllen);
	memcpy(&fds, CMSG_DATA(&parcel.head), sizeof(fds));
	return fds;
}

static void use_queue(struct node *node, const char *argument)
{
	node_accept(node);
	settle(node);
}

TEST(passed_descriptors_neither_work_nor_keep_the_context)
{
	struct descriptors fds;
	struct target target;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	target_start(&target);
	node_open(&here);
	node_connect(&here, target.node->address);
	fds = take_descriptors(&target);
	check_useless(fds);
	ASSERT_EQ(0, close(fds.context) | close(fds.ring) | close(fds.queue));
	target_call(&target, use_queue, NULL);
	EXPECT_TRUE(round_trip(&here));

	fds = take_descriptors(&target);
	target_kill(&target);
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);
	check_useless(fds);
}

#define ALLOWED (2 * NODE_SIZE)

/* The heir can pin as much as its parent did only when the parent's pins are gone. */
static void leave_an_heir(struct node *node, const char *argument)
{
	struct node heir;
	uint32_t region;
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (pid)
		_exit(0);
	alarm(TEST_TIMEOUT_DEFAULT);
	await_signal_on(sockets[1]);
	check_useless(descriptors_of(node));
	node_open(&heir, .size = PAGE);
	EVENTUALLY(!onesided_register(heir.ctx, node->memory, node->size, 0, &region));
	MUST(onesided_listen(heir.ctx, node->address, SECRET, NULL, NULL));
	_exit(0);
}

TEST(a_child_that_outlives_its_parent_starts_afresh)
{
	struct target target;
	int status;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	become_user(ALLOWED);
	target_start(&target);
	node_open(&here, .size = PAGE);
	node_connect(&here, target.node->address);
	target_begin(&target, leave_an_heir, NULL);
	ASSERT_EQ(0, reap(target.pid));
	expect(here.events, ONESIDED_EVENT_PEER_DOWN, -ECONNRESET);
	signal_on(sockets[0]);
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
