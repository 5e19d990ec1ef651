// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe
/* What is charged to whom, and refusals that name their limit. */
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "support/harness.h"
#include "support/target.h"

#define ALLOWED (64 * PAGE)
#define CGROUP "/sys/fs/cgroup/onesided-selftest"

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

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	CHECK(file);
	CHECK(fputs(text, file) >= 0);
	CHECK(!fclose(file));
}

static int64_t charged(void)
{
	FILE *file = fopen(CGROUP "/memory.current", "r");
	char text[32];

	CHECK(file);
	CHECK(fgets(text, sizeof(text), file));
	fclose(file);
	return strtoll(text, NULL, 10);
}

/* A target that opened its context in a cgroup, which the test is outside. */
FIXTURE(cgroup)
{
	struct target target;
};

FIXTURE_SETUP(cgroup)
{
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	CHECK(!mkdir(CGROUP, 0755) || errno == EEXIST);
	write_file(CGROUP "/cgroup.procs", "0");
	target_start(&self->target);
	write_file("/sys/fs/cgroup/cgroup.procs", "0");
}

FIXTURE_TEARDOWN(cgroup)
{
	target_kill(&self->target);
	EVENTUALLY(!rmdir(CGROUP));
}

/* The cgroup's count runs ahead by a batch of 64 pages for each CPU. */
#define SLACK (sysconf(_SC_NPROCESSORS_ONLN) * 64 * (int64_t)PAGE)
#define RING_BYTES ((int64_t)(8 * MIB))

static void grow_ring(struct node *target, const char *argument)
{
	MUST(onesided_ring_resize(target->ring, RING_BYTES / sizeof(struct onesided_entry), 0));
}

static void shrink_ring(struct node *target, const char *argument)
{
	MUST(onesided_ring_resize(target->ring, NODE_DEPTH, 0));
}

TEST_F(cgroup, pays_for_rings)
{
	int64_t before = charged();

	target_call(&self->target, grow_ring, NULL);
	EXPECT_GE(charged() - before, RING_BYTES - SLACK);
	target_call(&self->target, shrink_ring, NULL);
	EVENTUALLY(charged() - before < RING_BYTES / 2);
}

TEST_F(cgroup, pays_for_the_peers_that_it_admits)
{
	int64_t before = charged();

	target_stop(&self->target);
	node_open(&node);
	for (int i = 0; i < 16; i++)
		node_connect(&node, self->target.node->address);
	EXPECT_GT(charged() - before, SLACK);
}

TEST_HARNESS_MAIN
