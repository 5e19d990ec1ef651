// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* Messages from and to memory that is not registered, as an ordinary user. */
#include <sys/resource.h>

#include "support/harness.h"
#include "support/message.h"

#define ALLOWED (8 * MIB)
#define NODE_BYTES (64 * KIB)
#define LONG (300 * KIB)
#define NOWHERE ((uint8_t *)0x10)

static struct node here, there;
static const size_t lengths[] = { SMALL, FRAMES, LONG };
static const uint8_t constant[LONG] = { 1, 2, 3, [FRAMES - 1] = 4, [LONG - 1] = 5 };

FIXTURE(user){};

FIXTURE_VARIANT(user)
{
	rlim_t memlock;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(user, pinning) { ALLOWED };
FIXTURE_VARIANT_ADD(user, with_no_memlock) { 0 };
/* clang-format on */

static void set_memlock(rlim_t bytes)
{
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, ALLOWED }));
}

static void join_as_user(void)
{
	become_user(ALLOWED);
	node_open(&here, .size = NODE_BYTES);
	node_open(&there, .size = NODE_BYTES);
	node_join(&here, &there);
}

static void close_both(void)
{
	node_close(&here);
	node_close(&there);
}

FIXTURE_SETUP(user)
{
	join_as_user();
	set_memlock(variant->memlock);
}

FIXTURE_TEARDOWN(user)
{
	close_both();
}

static void pass(const void *from, void *to, size_t length)
{
	post(&here, send_op(&here, 0, from, length));
	CHECK_EQ(length, run(&there, recv_op(&there, 0, to, length), 0).length);
	expect(here.ring, ONESIDED_OP_SEND, 0);
	CHECK(!memcmp(from, to, length));
}

static uint8_t *map_file(int fd, int protection, int flags)
{
	uint8_t *memory = mmap(NULL, LONG, protection, flags, fd, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static bool file_is_filled(int fd, size_t length, uint64_t seed)
{
	static uint8_t bytes[LONG];

	CHECK_EQ(length, pread(fd, bytes, length, 0));
	return is_filled(bytes, length, seed);
}

/* Each mapping is fresh, so the module has to fault its pages in. */
static void through_a_file(size_t length)
{
	uint8_t *plain = map_private(LONG);
	int fd = fileno(tmpfile());

	CHECK(!ftruncate(fd, LONG));
	fill(plain, length, 1);
	pass(plain, map_file(fd, PROT_READ | PROT_WRITE, MAP_SHARED), length);
	CHECK(file_is_filled(fd, length, 1));
	fill(plain, length, 2);
	pass(plain, map_file(fd, PROT_READ | PROT_WRITE, MAP_PRIVATE), length);
	CHECK(file_is_filled(fd, length, 1));
	pass(map_file(fd, PROT_READ, MAP_SHARED), plain, length);
	pass(map_file(fd, PROT_READ, MAP_PRIVATE), map_private(LONG), length);
	CHECK(is_filled(plain, length, 1));
}

static void between_stacks(size_t length)
{
	uint8_t from[LONG + 1], to[LONG + 2];

	fill(from, length + 1, 3);
	pass(from + 1, to + 2, length);
}

/* Until it is written, a page of the child's is the parent's too. */
static void to_a_page_shared_by_fork(size_t length)
{
	uint8_t *to = map_private(LONG);
	int line[2];
	pid_t child;

	memset(to, UNTOUCHED, length);
	CHECK(!pipe(line));
	child = fork_child();
	if (!child)
		_exit(read(line[0], &child, 1) != 1 || !is_all(to, length, UNTOUCHED));
	pass(constant, to, length);
	CHECK_EQ(1, write(line[1], "", 1));
	CHECK_EQ(0, reap(child));
}

TEST_F(user, any_kind_of_memory_will_do)
{
	size_t several_windows = scaled(3 * MIB) + 1;
	uint8_t *big = map_private(2 * several_windows);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		pass(constant, map_private(LONG), lengths[i]);
		through_a_file(lengths[i]);
		between_stacks(lengths[i]);
	}
	to_a_page_shared_by_fork(LONG);
	fill(big, several_windows, 4);
	pass(big, big + several_windows, several_windows);
}

/* @length bytes, of which only the first @good allow more than @protection. */
static uint8_t *spoilt(size_t length, size_t good, int protection)
{
	uint8_t *edge = (uint8_t *)map_private(2 * LONG) + LONG;

	CHECK(!mprotect(edge, length - good, protection));
	return edge - good;
}

static void bad_source(const uint8_t *from, size_t length)
{
	if (length <= EAGER) {
		CHECK_EQ(-EFAULT, try_post(here.queue, send_op(&here, 1, from, length)));
		return;
	}
	post(&here, send_op(&here, 1, from, length));
	run(&there, recv_op(&there, 1, map_private(length), length), -EFAULT);
	expect(here.ring, ONESIDED_OP_SEND, -EFAULT);
}

static void bad_destination(uint8_t *to, size_t length, bool posted_first)
{
	if (posted_first)
		post(&there, recv_op(&there, 1, to, length));
	post(&here, send_op(&here, 1, constant, length));
	if (!posted_first) {
		await_message(&there, 1);
		post(&there, recv_op(&there, 1, to, length));
	}
	CHECK_EQ(0, expect(there.ring, ONESIDED_OP_RECV, -EFAULT).length);
	expect(here.ring, ONESIDED_OP_SEND, length <= EAGER ? 0 : -EFAULT);
}

static void bad_middle_buffer(void)
{
	struct onesided_op ops[3];

	chain_copies(ops, send_op(&here, 1, constant, PAGE), 3);
	ops[1].local = (uintptr_t)NOWHERE;
	post_all(&here, ops, 3);
	chain_copies(ops, recv_op(&there, 1, there.memory, PAGE), 3);
	post_all(&there, ops, 3);
	expect(there.ring, ONESIDED_OP_RECV, -EFAULT);
	for (int i = 0; i < 3; i++) {
		struct onesided_entry entry = next_entry(here.ring);

		CHECK(entry.status == -EFAULT || (!entry.status && !entry.user_data));
	}
}

TEST_F(user, a_bad_address_fails_that_message_alone)
{
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t length = lengths[i];

		bad_source(NOWHERE, length);
		bad_source(spoilt(length, length / 2, PROT_NONE), length);
		bad_source(spoilt(length, length - 1, PROT_NONE), length);
		bad_destination(NOWHERE, length, true);
		bad_destination(spoilt(length, length / 2, PROT_NONE), length, false);
		bad_destination(spoilt(length, length - 1, PROT_READ), length, true);
		pass(constant, map_private(LONG), length);
	}
	bad_middle_buffer();
	/* What a message does not reach may be bad. */
	post(&there, recv_op(&there, 1, spoilt(LONG, PULLED, PROT_NONE), LONG));
	run(&here, send_op(&here, 1, constant, PULLED), 0);
	expect(there.ring, ONESIDED_OP_RECV, 0);
	catch_up(&here, &there);
	run(&there, probe_op(&there, 1), -ENOMSG);
}

static bool all_the_rest_can_be_pinned(void)
{
	static uint8_t *rest;
	uint32_t region;

	rest = rest ?: map_repeating(ALLOWED, MIB / 4);
	if (onesided_register(there.ctx, rest, ALLOWED - 2 * NODE_BYTES, 0, &region))
		return false;
	MUST(onesided_deregister(there.ctx, region));
	return true;
}

TEST(a_posted_receive_pins_nothing)
{
	uint8_t *to = map_private(LONG), resident[LONG / PAGE];

	join_as_user();
	post(&there, recv_op(&there, 0, to, LONG));
	EXPECT_TRUE(stays_empty(there.ring));
	ASSERT_EQ(0, mincore(to, LONG, resident));
	EXPECT_TRUE(is_all(resident, sizeof(resident), 0));
	EXPECT_TRUE(all_the_rest_can_be_pinned());

	/* Each message must find the pages that are there now. */
	for (int round = 0; round < 2; round++) {
		ASSERT_EQ(to, mmap(to, LONG, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
		if (round)
			post(&there, recv_op(&there, 0, to, LONG));
		run(&here, send_op(&here, 0, constant, LONG), 0);
		expect(there.ring, ONESIDED_OP_RECV, 0);
		EXPECT_EQ(0, memcmp(constant, to, LONG));
	}
	EVENTUALLY(all_the_rest_can_be_pinned());
	close_both();
}

TEST(a_stopped_process_receives_and_sends)
{
	size_t length = scaled(64 * MIB), back = length / 8;
	uint8_t *mine = map_private(length), *theirs = map_shared(length + SMALL);
	struct onesided_op ops[2];
	struct target target;

	become_user(ALLOWED);
	target_start(&target, .size = PAGE);
	node_open(&here, .size = PAGE);
	target_join(&target, &here);
	ops[0] = recv_op(target.node, 1, theirs, length);
	ops[1] = recv_op(target.node, 2, theirs + length, SMALL);
	target_post(&target, ops, 2);
	target_stop(&target);
	fill(mine, length, 1);
	run(&here, send_op(&here, 1, mine, length), 0);
	run(&here, send_op(&here, 2, mine, SMALL), 0);
	EVENTUALLY(!memcmp(mine, theirs + length, SMALL) && !memcmp(mine, theirs, length));
	target_continue(&target);
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(0, target_next_entry(&target).status);

	ops[0] = send_op(target.node, 3, theirs + back, back);
	target_post(&target, ops, 1);
	target_stop(&target);
	run(&here, recv_op(&here, 3, mine, back), 0);
	EXPECT_EQ(0, memcmp(mine, theirs + back, back));
	target_continue(&target);
	EXPECT_EQ(back, target_next_entry(&target).length);
	target_kill(&target);
	node_close(&here);
}

TEST_HARNESS_MAIN
