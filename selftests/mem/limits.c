// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe
/* What is charged to whom, and refusals that name their limit. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "support/harness.h"
#include "support/target.h"

#define ALLOWED (64 * PAGE)

static struct onesided_limit limit;
static struct node node;

static int try_pin(void *memory, size_t length)
{
	struct onesided_cmd_register cmd = {
		.size = sizeof(cmd),
		.address = (uintptr_t)memory,
		.length = length,
	};
	int result = try_ioctl(onesided_fd(node.ctx), ONESIDED_IOC_REGISTER, &cmd);

	limit = cmd.out_limit;
	return result;
}

static void check_limit(int id, uint64_t asked, uint64_t used, uint64_t allowed)
{
	CHECK_EQ(id, limit.id);
	CHECK_EQ(asked, limit.asked);
	CHECK_EQ(used, limit.used);
	CHECK_EQ(allowed, limit.allowed);
}

TEST(pins_count_in_whole_pages_against_memlock)
{
	uint8_t *memory = map_private(ALLOWED);

	become_user(ALLOWED);
	node_open(&node, .size = 40 * PAGE);
	ASSERT_EQ(-EDQUOT, try_pin(memory + 1, 24 * PAGE));
	check_limit(ONESIDED_LIMIT_MEMLOCK, 25 * PAGE, 40 * PAGE, ALLOWED);
	EXPECT_EQ(0, try_pin(memory, 24 * PAGE));
	EXPECT_EQ(-EDQUOT, try_pin(memory, 1));
	EXPECT_EQ(0, try_pin(memory, 0));
	MUST(onesided_deregister(node.ctx, node.region));
	EXPECT_EQ(0, try_pin(memory, 40 * PAGE));
}

TEST(failing_and_closing_give_the_charge_back)
{
	uint8_t *memory = map_private(ALLOWED);

	become_user(ALLOWED);
	node_open(&node, .size = ALLOWED);
	node_close(&node);
	node_open(&node, .size = PAGE);
	ASSERT_EQ(0, mprotect(memory + ALLOWED - PAGE, PAGE, PROT_NONE));
	EXPECT_EQ(-EFAULT, try_pin(memory + PAGE, ALLOWED - PAGE));
	EXPECT_EQ(0, try_pin(memory, ALLOWED - PAGE));
}

TEST(fork_does_not_multiply_the_limit)
{
	uint8_t *memory = map_private(ALLOWED);
	struct target target;

	become_user(ALLOWED);
	target_start(&target, .size = 40 * PAGE);
	node_open(&node, .size = PAGE);
	ASSERT_EQ(-EDQUOT, try_pin(memory, 40 * PAGE));
	check_limit(ONESIDED_LIMIT_MEMLOCK, 40 * PAGE, 41 * PAGE, ALLOWED);
	target_kill(&target);
	EVENTUALLY(!try_pin(memory, 40 * PAGE));
}

TEST(contexts_do_not_multiply_the_limit)
{
	uint8_t *memory = map_private(PAGE);
	struct node others[3];

	become_user(ALLOWED);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		node_open(&others[i], .size = ALLOWED / 4);
	node_open(&node, .size = ALLOWED / 4);
	ASSERT_EQ(-EDQUOT, try_pin(memory, 1));
	check_limit(ONESIDED_LIMIT_MEMLOCK, PAGE, ALLOWED, ALLOWED);
	node_close(&others[0]);
	EXPECT_EQ(0, try_pin(memory, 1));
}

/* Or unmapping would be a way to pin without end. */
TEST(a_stale_region_counts_until_it_is_deregistered)
{
	uint8_t *memory = map_private(ALLOWED);

	become_user(ALLOWED);
	node_open(&node, .size = ALLOWED);
	ASSERT_EQ(0, munmap(node.memory, node.size));
	expect(node.events, ONESIDED_EVENT_STALE, -ESTALE);
	EXPECT_EQ(-EDQUOT, try_pin(memory, 1));
	MUST(onesided_deregister(node.ctx, node.region));
	EXPECT_EQ(0, try_pin(memory, ALLOWED));
}

TEST(root_is_exempt)
{
	struct rlimit nothing = {};

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &nothing));
	node_open(&node);
	EXPECT_EQ(0, try_pin(node.memory, node.size));
}

TEST(an_ordinary_user_can_do_all_but_take_a_low_port)
{
	char address[ONESIDED_ADDRESS_SIZE];
	struct node other;

	become_user(ALLOWED);
	node_open(&node, .size = LARGE);
	node_open(&other, .size = LARGE);
	node_join(&node, &other);
	EXPECT_TRUE(round_trip(&node));
	snprintf(address, sizeof(address), "%s:1023", guest_host(0, AF_INET));
	EXPECT_EQ(-EACCES, onesided_listen(node.ctx, address, SECRET, NULL, NULL));
}

TEST(listeners_are_limited)
{
	struct onesided_cmd_endpoint cmd = {
		.size = sizeof(cmd),
		.address.family = AF_INET,
		.secret = (uintptr_t)SECRET,
		.secret_length = strlen(SECRET),
	};

	if (scaled(1024) < 1024 && !strcmp(rig_variable("GUEST_RDMA"), "siw"))
		SKIP(return,
			   "each iWARP listener allocates its backlog, which takes minutes under KASAN");
	node_open(&node);
	for (int i = 0; i < 1024; i++)
		node_listen(&node);
	ASSERT_EQ(-EDQUOT, try_ioctl(onesided_fd(node.ctx), ONESIDED_IOC_LISTEN, &cmd));
	limit = cmd.out_limit;
	check_limit(ONESIDED_LIMIT_LISTENERS, 1, 1024, 1024);
	MUST(onesided_unlisten(node.ctx, node.listener));
	EXPECT_EQ(0, try_ioctl(onesided_fd(node.ctx), ONESIDED_IOC_LISTEN, &cmd));
}

#define REFUSALS 24

/* Takes the records that have come since the last call. */
static int log_lines(int log)
{
	char record[8192];
	int lines = 0;

	while (read(log, record, sizeof(record)) > 0)
		lines++;
	CHECK_EQ(EAGAIN, errno);
	return lines;
}

/* Other parts of the kernel may say something meanwhile, but not once a round. */
TEST(refusals_do_not_fill_the_kernel_log)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct node other;
	uint32_t handle;

	ASSERT_EQ(0, lseek(log, 0, SEEK_END));
	become_user(ALLOWED);
	node_open(&node, .size = LARGE);
	node_open(&other, .size = LARGE);
	node_join(&node, &other);
	for (int round = 0; round < REFUSALS; round++) {
		ASSERT_EQ(-EDQUOT, try_pin(node.memory, 1024 * MIB));
		ASSERT_EQ(-EFAULT, try_pin(NULL, PAGE));
		ASSERT_EQ(-EADDRINUSE,
			  onesided_listen(node.ctx, other.address, SECRET, NULL, NULL));
		run(&node, keyed(put_op(&node, 0, 0, LARGE), round), -ENOKEY);
		MUST(onesided_connect(node.ctx, other.address, SECRET " is not this", &handle));
		expect(node.events, ONESIDED_EVENT_PEER_DOWN, -EKEYREJECTED);
	}
	EXPECT_LT(log_lines(log), REFUSALS);
}

TEST_HARNESS_MAIN
