// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Each failure's text names its cause and its cure. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "support/harness.h"
#include "support/last_error.h"

#define NOBODY 65534

/* Each test is a process, so this ends with it. */
static void hide_devices(void)
{
	CHECK(!unshare(CLONE_NEWNS));
	CHECK(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(!mount("none", "/dev", "tmpfs", 0, NULL));
}

TEST(module_not_loaded)
{
	struct onesided *ctx;

	hide_devices();
	REFUSED(ENOENT, onesided_open(&ctx),
		"*/dev/onesided: the module is not loaded*modprobe onesided*");
	EXPECT_EQ(NULL, ctx);
}

TEST(no_permission)
{
	struct onesided *ctx;

	hide_devices();
	ASSERT_LE(0, creat(ONESIDED_DEVICE, 0660));
	ASSERT_TRUE(!setgid(NOBODY) && !setuid(NOBODY));
	REFUSED(EACCES, onesided_open(&ctx), "*no permission*usermod -aG rdma*");
}

TEST(ordinary_user)
{
	const struct rlimit limit = { 16 * PAGE, 16 * PAGE };
	struct node node;
	uint32_t region;

	ASSERT_TRUE(!setrlimit(RLIMIT_MEMLOCK, &limit) && !setuid(NOBODY));
	node_open(&node, .size = 4 * PAGE);
	REFUSED(EDQUOT, onesided_register(node.ctx, map_private(13 * PAGE), 13 * PAGE, 0, &region),
		"*RLIMIT_MEMLOCK) is 65536 bytes, with 16384 in use and 53248 asked for*ulimit -l*");
	REFUSED(EACCES, onesided_listen(node.ctx, ":80", SECRET, NULL, NULL),
		"*:80: the port is privileged*1024*");
	node_close(&node);
}

/* The loopback interface has no RDMA device, and the address is this guest's own. */
TEST(no_device_on_route)
{
	struct node node;
	uint64_t key;

	shell("ip address add 198.51.100.1/32 dev lo");
	node_open(&node);
	MUST(onesided_set_option(node.ctx, ONESIDED_OPT_LINK, ONESIDED_LINK_VERBS));
	node_dial(&node, "198.51.100.1");
	const int looked_up = onesided_lookup(node.ctx, node.peer, "x", &key, NULL);

	shell("ip address del 198.51.100.1/32 dev lo");
	REFUSED(ENODEV, looked_up, "*no RDMA device on the route*rdma link add*");
	node_close(&node);
}

TEST(refused_calls)
{
	struct onesided_queue *queue;
	struct onesided_entry entry;
	struct onesided_ring *ring;
	struct node node;
	uint32_t handle;

	node_open(&node);
	REFUSED(EINVAL, onesided_connect(node.ctx, ":9", SECRET, &handle),
		"*':9': it names no host*");
	REFUSED(EINVAL, onesided_publish(node.ctx, node.key, ""),
		"the name has 0 bytes and needs 1 to 255");
	REFUSED(EFAULT, onesided_register(node.ctx, "constant", 8, 0, &handle),
		"*ONESIDED_REGION_READ_ONLY");
	REFUSED(ENOENT, onesided_deregister(node.ctx, 999),
		"cannot deregister region 999: *no such handle");

	MUST(onesided_ring_create(node.ctx, 8, 0, &ring));
	MUST(onesided_queue_create(ring, 5, 0, &queue));
	REFUSED(ENOBUFS, onesided_queue_create(ring, 4, 0, &queue),
		"*is 8 entries, with 5 in use and 4 asked for; enlarge the ring");
	REFUSED(EBUSY, onesided_ring_destroy(ring), "*destroy them first");
	REFUSED(EINVAL, onesided_wait(ring, &entry, 2, 1, 0), "*more entries than the array holds");
	REFUSED(ETIME, onesided_wait(ring, &entry, 1, 1, 0), "no entry came in time");
	node_close(&node);
}

static void *fail_in_thread(void *unused)
{
	struct onesided_address address;

	CHECK(!strcmp("no error", onesided_last_error()));
	REFUSED(EINVAL, onesided_address_parse("[theirs", &address), "*theirs*");
	return NULL;
}

TEST(text_is_per_thread_and_outlives_success)
{
	struct onesided_address address;
	pthread_t thread;

	EXPECT_EQ(-EINVAL, onesided_address_parse("[mine", &address));
	ASSERT_EQ(0, pthread_create(&thread, NULL, fail_in_thread, NULL));
	pthread_join(thread, NULL);
	MUST(onesided_address_parse(":1", &address));
	EXPECT_TRUE(strstr(onesided_last_error(), "mine"));
}

TEST(status_texts)
{
	static const int statuses[] = {
		ENOKEY,	      ERANGE,	  EACCES,	ENOENT,	      ECANCELED,       ENOMEM,
		ESHUTDOWN,    ECONNRESET, ETIMEDOUT,	ECONNABORTED, ENETDOWN,	       EPROTO,
		EHOSTUNREACH, ENODEV,	  ECONNREFUSED, EKEYREJECTED, EPROTONOSUPPORT, EMSGSIZE,
		EUSERS,	      ENOTCONN,	  EFAULT,	EOVERFLOW,    ENOMSG,
	};

	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		EXPECT_STRNE(strerror(statuses[i]), onesided_status_text(-statuses[i]));
	EXPECT_STREQ("success", onesided_status_text(0));
	EXPECT_STREQ("the peer disconnected", onesided_status_text(ESHUTDOWN));
	EXPECT_STREQ(strerror(EIO), onesided_status_text(-EIO));
	EXPECT_STREQ("unknown status", onesided_status_text(INT32_MIN));
}

TEST_HARNESS_MAIN
