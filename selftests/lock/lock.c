// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw,latest-rxe
/*
 * Locks among living holders: order, giving up, sections and misuse. A connection
 * is slow to make on the debug kernel, so the cases of a test share theirs.
 */
#include <pthread.h>

#include "support/lockers.h"

#define PER_CONNECTION 4096
/* The harness's assertions need its metadata. */
#define CASE(name) static void name(struct __test_metadata *_metadata)

typedef void lock_case(struct __test_metadata *_metadata);

/* Locks belong to a region, so a new one has none. */
static void renew_region(struct node *node, const char *unused)
{
	MUST(onesided_deregister(node->ctx, node->region));
	memset(node->memory, 0, node->size);
	node->region = node_register(node, node->memory, node->size, 0);
	node_allow_all(node, NULL);
	MUST(onesided_publish(node->ctx, node->key, NODE_NAME));
}

/* Drops what the node holds or waits for, and the entries of that. */
static void renew_queue(struct node *node, uint64_t peer_key)
{
	onesided_queue_destroy(node->queue);
	MUST(onesided_ring_destroy(node->ring));
	*node = twin_of(node);
	node->peer_key = peer_key;
}

CASE(grants_come_in_the_order_asked)
{
	uint64_t first = run(&a, lock_op(&a, 0), 0).data, second, third;

	wait_in_line(&c, shared_op(&c, 0));
	wait_in_line(&b, lock_op(&b, 0));
	run(&a, unlock_op(&a, 0), 0);
	second = expect(c.ring, ONESIDED_OP_LOCK_SHARED, 0).data;
	/* It could share with the holder, but a writer was there first. */
	run(&a, flagged(shared_op(&a, 0), ONESIDED_F_TRY), -EBUSY);
	wait_in_line(&a, shared_op(&a, 0));
	EXPECT_TRUE(stays_empty(b.ring));
	run(&c, unlock_op(&c, 0), 0);
	third = expect(b.ring, ONESIDED_OP_LOCK, 0).data;
	EXPECT_TRUE(stays_empty(a.ring));
	run(&b, unlock_op(&b, 0), 0);
	EXPECT_LT(first, second);
	EXPECT_LT(second, third);
	EXPECT_LT(third, expect(a.ring, ONESIDED_OP_LOCK_SHARED, 0).data);
	EXPECT_TRUE(is_all(remote, NODE_SIZE, 0));
}

CASE(readers_are_granted_together_and_all_must_leave)
{
	run(&a, lock_op(&a, 0), 0);
	wait_in_line(&b, shared_op(&b, 0));
	wait_in_line(&c, shared_op(&c, 0));
	run(&a, unlock_op(&a, 0), 0);
	EXPECT_LT(expect(b.ring, ONESIDED_OP_LOCK_SHARED, 0).data,
		  expect(c.ring, ONESIDED_OP_LOCK_SHARED, 0).data);
	wait_in_line(&a, lock_op(&a, 0));
	run(&b, unlock_op(&b, 0), 0);
	EXPECT_TRUE(stays_empty(a.ring));
	run(&c, unlock_op(&c, 0), 0);
	expect(a.ring, ONESIDED_OP_LOCK, 0);
}

/* Each reader asks before the other leaves, so a lock that favoured readers would never be free. */
CASE(a_writer_gets_in_under_a_stream_of_readers)
{
	struct node *readers[] = { &a, &b };

	run(&a, shared_op(&a, 0), 0);
	for (int turn = 0; turn < 20; turn++) {
		struct node *leaving = readers[turn % 2], *coming = readers[!(turn % 2)];
		bool writes = turn % 4 == 3;

		if (writes)
			wait_in_line(&c, lock_op(&c, 0));
		post(coming, shared_op(coming, 0));
		if (writes) {
			run(coming, add_op(coming, 0, 0), 0);
			run(leaving, unlock_op(leaving, 0), 0);
			expect(c.ring, ONESIDED_OP_LOCK, 0);
			run(&c, unlock_op(&c, 0), 0);
		}
		expect(coming->ring, ONESIDED_OP_LOCK_SHARED, 0);
		if (!writes)
			run(leaving, unlock_op(leaving, 0), 0);
	}
}

CASE(tokens_rise_across_idle_times)
{
	uint64_t last = 0;

	for (int i = 0; i < 10; i++) {
		struct node *node = i % 3 ? &a : &b;
		uint64_t token = run(node, i % 2 ? shared_op(node, 0) : lock_op(node, 0), 0).data;

		ASSERT_LT(last, token);
		last = token;
		run(node, unlock_op(node, 0), 0);
	}
}

CASE(a_try_does_not_wait)
{
	run(&a, try_op(&a, 0), 0);
	run(&b, try_op(&b, 0), -EBUSY);
	run(&b, flagged(shared_op(&b, 0), ONESIDED_F_TRY), -EBUSY);
	run(&b, try_op(&b, 1), 0);
	run(&a, unlock_op(&a, 0), 0);
	run(&c, flagged(shared_op(&c, 0), ONESIDED_F_TRY), 0);
	run(&b, flagged(shared_op(&b, 0), ONESIDED_F_TRY), 0);
	run(&a, try_op(&a, 0), -EBUSY);
}

static struct onesided_op within(struct onesided_op op, int64_t ms)
{
	op.timeout_ns = ms * 1000000;
	return op;
}

CASE(a_wait_ends_at_its_timeout)
{
	int64_t start = now_ms();

	run(&a, lock_op(&a, 0), 0);
	run(&b, within(lock_op(&b, 0), 100), -ETIME);
	EXPECT_GE(now_ms() - start, 100);
	EXPECT_LE(now_ms() - start, short_deadline_ms());
	run(&b, unlock_op(&b, 0), -EPERM);
	wait_in_line(&c, within(lock_op(&c, 0), patience_ms()));
	run(&a, unlock_op(&a, 0), 0);
	expect(c.ring, ONESIDED_OP_LOCK, 0);
}

CASE(a_cancelled_writer_lets_the_readers_behind_it_in)
{
	run(&a, shared_op(&a, 0), 0);
	wait_in_line(&b, tagged(lock_op(&b, 0), 7));
	wait_in_line(&c, shared_op(&c, 0));
	ASSERT_EQ(0, onesided_cancel(b.queue, 7));
	EXPECT_EQ(0, expect(b.ring, ONESIDED_OP_LOCK, -ECANCELED).flags);
	expect(c.ring, ONESIDED_OP_LOCK_SHARED, 0);
	run(&b, unlock_op(&b, 0), -EPERM);
}

static pthread_barrier_t start_line;
/* How much later than the unlock the cancel comes, or earlier if it is negative. */
static int lag_us;

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void start_after(int us)
{
	pthread_barrier_wait(&start_line);
	for (int64_t start = now_us(); now_us() - start < us;)
		sched_yield();
}

/* A thread, because on one host the grant can arrive before the unlock's submission returns. */
static void *unlock_in_the_race(void *unused)
{
	start_after(-lag_us);
	run(&a, unlock_op(&a, 0), 0);
	return NULL;
}

CASE(a_cancel_that_races_with_the_grant_has_one_outcome)
{
	size_t rounds = 16 + scaled(80), cancelled = 0;
	int step_us = 4000;

	ASSERT_EQ(0, pthread_barrier_init(&start_line, NULL, 2));
	for (size_t round = 0; round < rounds; round++) {
		pthread_t thread;
		int result;

		run(&a, lock_op(&a, 0), 0);
		wait_in_line(&b, tagged(lock_op(&b, 0), 7));
		ASSERT_EQ(0, pthread_create(&thread, NULL, unlock_in_the_race, NULL));
		start_after(lag_us);
		result = onesided_cancel(b.queue, 7);
		ASSERT_TRUE(!result || result == -EALREADY || result == -ENOENT);
		expect(b.ring, ONESIDED_OP_LOCK, result ? 0 : -ECANCELED);
		ASSERT_EQ(0, pthread_join(thread, NULL));
		if (result)
			run(&a, try_op(&a, 0), -EBUSY);
		run(&b, unlock_op(&b, 0), result ? 0 : -EPERM);
		cancelled += !result;
		/* The loser gets a head start, so the two stay close at any speed. */
		lag_us += result ? -step_us : step_us;
		step_us = 20 + step_us * 2 / 3;
	}
	run(&c, lock_op(&c, 0), 0);
	TH_LOG("%zu of %zu were cancelled", cancelled, rounds);
	EXPECT_NE(0, cancelled);
	EXPECT_NE(rounds, cancelled);
}

#define SECTION 5

static void post_section(struct node *node, struct onesided_op lock)
{
	struct onesided_op ops[SECTION] = {
		lock,
		put_op(node, 0, LARGE, LARGE),
		put_op(node, 0, PAGE, SMALL),
		add_op(node, 0, 1),
		unlock_op(node, lock.offset),
	};

	memset(node->memory, 1, LARGE);
	post_batch(node, ops, SECTION);
}

static void check_section(struct node *node, int status)
{
	struct onesided_entry entries[SECTION];

	take_batch(node, entries, SECTION);
	CHECK_EQ(status, entries[0].status);
	for (int i = 1; i < SECTION; i++) {
		CHECK_EQ(status ? -ECANCELED : 0, entries[i].status);
		CHECK_EQ(0, entries[i].flags);
	}
	if (status)
		settle(node);
	CHECK(is_all(remote + LARGE, LARGE, !status));
	CHECK(is_all(remote + PAGE, SMALL, !status));
	CHECK_EQ(!status, remote[0]);
}

CASE(a_section_runs_only_under_its_lock)
{
	run(&a, lock_op(&a, 0), 0);
	post_section(&b, lock_op(&b, 0));
	EXPECT_TRUE(stays_empty(b.ring));
	EXPECT_TRUE(is_all(remote, NODE_SIZE, 0));
	run(&a, unlock_op(&a, 0), 0);
	check_section(&b, 0);
	run(&a, try_op(&a, 0), 0);
}

CASE(a_section_is_cancelled_when_its_lock_fails)
{
	run(&a, lock_op(&a, 0), 0);
	post_section(&b, try_op(&b, 0));
	check_section(&b, -EBUSY);
	post_section(&b, within(lock_op(&b, 0), 20));
	check_section(&b, -ETIME);
	post_section(&b, keyed(lock_op(&b, 0), ~b.peer_key));
	check_section(&b, -ENOKEY);
	post_section(&b, lock_op(&b, 0));
	MUST(onesided_cancel(b.queue, 0));
	check_section(&b, -ECANCELED);
	post_section(&a, lock_op(&a, 0));
	check_section(&a, -EDEADLK);
	run(&a, unlock_op(&a, 0), 0);
}

CASE(a_batch_refused_part_way_is_taken_back)
{
	struct onesided_op ops[] = {
		add_op(&a, 0, 1), lock_op(&a, 0),   add_op(&a, 0, 10),
		{ .opcode = 0 },  unlock_op(&a, 0),
	};

	ASSERT_EQ(1, onesided_submit(a.queue, ops, ARRAY_SIZE(ops)));
	expect(a.ring, ONESIDED_OP_FETCH, 0);
	ASSERT_EQ(-EOPNOTSUPP, onesided_submit(a.queue, ops + 1, ARRAY_SIZE(ops) - 1));
	ops[3] = add_op(&a, 0, 10);
	MUST(onesided_queue_resize(a.queue, 3));
	ASSERT_EQ(-EAGAIN, onesided_submit(a.queue, ops + 1, 4));
	settle(&a);
	EXPECT_EQ(1, remote[0]);
	run(&b, try_op(&b, 0), 0);
	/* The room has come back too. */
	ops[1] = lock_op(&a, 1);
	ASSERT_EQ(3, onesided_submit(a.queue, ops + 1, 3));
	drain(a.ring, 3);
}

CASE(an_unlock_flushes)
{
	for (int round = 1; round < 5; round++) {
		run(&a, lock_op(&a, 0), 0);
		wait_in_line(&b, lock_op(&b, 0));
		memset(a.memory, round, a.size);
		post(&a, put_op(&a, 0, 0, a.size));
		post(&a, unlock_op(&a, 0));
		expect(b.ring, ONESIDED_OP_LOCK, 0);
		ASSERT_EQ(round, remote[NODE_SIZE - 1]);
		ASSERT_TRUE(is_all(remote, NODE_SIZE, round));
		drain(a.ring, 2);
		run(&b, unlock_op(&b, 0), 0);
	}
}

#define COUNTERS 4

static void count_under_lock(size_t rounds)
{
	struct onesided_entry entries[2];
	struct node node;

	node_open(&node, .size = PAGE);
	node_reach(&node, owner.node);
	while (rounds--) {
		struct onesided_op enter[] = { lock_op(&node, 0), get_op(&node, 0, 0, 8) };
		struct onesided_op leave[] = { put_op(&node, 0, 0, 8), unlock_op(&node, 0) };

		post_batch(&node, enter, 2);
		take_batch(&node, entries, 2);
		CHECK_EQ(0, entries[0].status | entries[1].status);
		++*(uint64_t *)node.memory;
		post_batch(&node, leave, 2);
		drain(node.ring, 2);
	}
	_exit(0);
}

CASE(a_counter_guarded_only_by_the_lock_is_exact)
{
	size_t rounds = scaled(100);
	size_t count = 1 + scaled(COUNTERS - 1);
	pid_t counters[COUNTERS];

	for (size_t i = 0; i < count; i++) {
		counters[i] = fork_child();
		if (!counters[i])
			count_under_lock(rounds);
	}
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, reap(counters[i]));
	EXPECT_EQ(count * rounds, *(uint64_t *)remote);
}

CASE(misuse_fails_alone)
{
	run(&a, unlock_op(&a, 0), -EPERM);
	run(&a, lock_op(&a, NODE_SIZE), -ERANGE);
	run(&a, shared_op(&a, 0), 0);
	run(&a, shared_op(&a, 0), -EDEADLK);
	run(&a, lock_op(&a, 0), -EDEADLK);
	run(&a, unlock_op(&a, 1), -EPERM);
	run(&b, unlock_op(&b, 0), -EPERM);
	wait_in_line(&b, tagged(lock_op(&b, 0), 1));
	run(&b, lock_op(&b, 0), -EDEADLK);
	run(&a, unlock_op(&a, 0), 0);
	EXPECT_EQ(1, expect(b.ring, ONESIDED_OP_LOCK, 0).user_data);
	run(&a, unlock_op(&a, 0), -EPERM);
	run(&a, lock_op(&a, NODE_SIZE - 1), 0);
}

CASE(two_queues_of_a_context_contend_like_strangers)
{
	struct node twin = twin_of(&a);

	run(&a, lock_op(&a, 0), 0);
	run(&twin, try_op(&twin, 0), -EBUSY);
	run(&twin, unlock_op(&twin, 0), -EPERM);
	wait_in_line(&twin, lock_op(&twin, 0));
	run(&a, unlock_op(&a, 0), 0);
	expect(twin.ring, ONESIDED_OP_LOCK, 0);
	run(&twin, unlock_op(&twin, 0), 0);
}

CASE(a_connection_has_only_so_many_locks)
{
	/* The count cannot be scaled, and takes the debug kernel over a minute. */
	if (scaled(PER_CONNECTION) < PER_CONNECTION)
		return;
	for (int i = 0; i < PER_CONNECTION; i += NODE_DEPTH) {
		for (int j = 0; j < NODE_DEPTH; j++)
			post(&a, flagged(lock_op(&a, i + j), ONESIDED_F_DEFER));
		MUST(onesided_commit(a.queue));
		drain(a.ring, NODE_DEPTH);
	}
	run(&a, lock_op(&a, PER_CONNECTION), -ENOLCK);
	run(&b, lock_op(&b, PER_CONNECTION + 1), 0);
	run(&a, unlock_op(&a, 5), 0);
	run(&a, lock_op(&a, PER_CONNECTION), 0);
}

static void run_cases(struct __test_metadata *_metadata, lock_case *const *cases, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i) {
			target_continue(&owner);
			target_call(&owner, renew_region, NULL);
			target_stop(&owner);
			renew_queue(&a, owner.node->key);
			renew_queue(&b, owner.node->key);
			renew_queue(&c, owner.node->key);
		}
		cases[i](_metadata);
	}
}

TEST_F(lockers, order_and_giving_up)
{
	lock_case *const cases[] = {
		grants_come_in_the_order_asked,
		readers_are_granted_together_and_all_must_leave,
		a_writer_gets_in_under_a_stream_of_readers,
		tokens_rise_across_idle_times,
		a_try_does_not_wait,
		a_wait_ends_at_its_timeout,
		a_cancelled_writer_lets_the_readers_behind_it_in,
		a_cancel_that_races_with_the_grant_has_one_outcome,
	};

	run_cases(_metadata, cases, ARRAY_SIZE(cases));
}

TEST_F(lockers, sections_and_misuse)
{
	lock_case *const cases[] = {
		a_section_runs_only_under_its_lock,
		a_section_is_cancelled_when_its_lock_fails,
		a_batch_refused_part_way_is_taken_back,
		an_unlock_flushes,
		a_counter_guarded_only_by_the_lock_is_exact,
		misuse_fails_alone,
		two_queues_of_a_context_contend_like_strangers,
		a_connection_has_only_so_many_locks,
	};

	run_cases(_metadata, cases, ARRAY_SIZE(cases));
}

/* Here c owns the memory, so that the test can make and revoke its keys. */
FIXTURE(owned){};

FIXTURE_SETUP(owned)
{
	node_open(&c, .no_events = true);
	node_allow_all(&c, NULL);
	node_listen(&c);
	node_open(&a);
	node_reach(&a, &c);
	node_open(&b);
	node_reach(&b, &c);
}

FIXTURE_TEARDOWN(owned)
{
	close_lockers();
}

CASE(the_owner_locks_through_a_peer_to_itself)
{
	node_reach(&c, &c);
	run(&c, lock_op(&c, 0), 0);
	wait_in_line(&a, lock_op(&a, 0));
	run(&c, unlock_op(&c, 0), 0);
	expect(a.ring, ONESIDED_OP_LOCK, 0);
	run(&c, try_op(&c, 0), -EBUSY);
}

CASE(two_keys_over_one_byte_are_one_lock)
{
	b.peer_key = node_key(&c, 100, 2, ONESIDED_LOCK);
	run(&a, lock_op(&a, 101), 0);
	run(&b, try_op(&b, 1), -EBUSY);
	run(&b, try_op(&b, 0), 0);
	run(&a, try_op(&a, 100), -EBUSY);
	run(&a, try_op(&a, 0), 0);
}

CASE(a_lock_needs_its_right)
{
	uint64_t lacking = node_key(&c, 0, 1, ALL_RIGHTS & ~ONESIDED_LOCK);

	run(&a, keyed(lock_op(&a, 0), lacking), -EACCES);
	run(&a, keyed(shared_op(&a, 0), lacking), -EACCES);
	run(&a, try_op(&a, 0), 0);
}

CASE(a_revoke_ends_the_waiters_and_leaves_the_holder)
{
	struct node other = twin_of(&b);

	other.peer_key = node_key(&c, 0, 8, ALL_RIGHTS);
	run(&a, lock_op(&a, 0), 0);
	wait_in_line(&b, lock_op(&b, 0));
	wait_in_line(&other, lock_op(&other, 0));
	MUST(onesided_revoke(c.ctx, c.key));
	expect(b.ring, ONESIDED_OP_LOCK, -ENOKEY);
	EXPECT_TRUE(stays_empty(other.ring));
	run(&a, unlock_op(&a, 0), 0);
	expect(other.ring, ONESIDED_OP_LOCK, 0);
	run(&a, lock_op(&a, 0), -ENOKEY);
}

CASE(a_region_can_be_deregistered_under_its_locks)
{
	run(&a, lock_op(&a, 0), 0);
	wait_in_line(&b, lock_op(&b, 0));
	MUST(onesided_deregister(c.ctx, c.region));
	expect(b.ring, ONESIDED_OP_LOCK, -ENOKEY);
	run(&a, unlock_op(&a, 0), 0);
}

TEST_F(owned, keys_and_regions)
{
	lock_case *const cases[] = {
		the_owner_locks_through_a_peer_to_itself,
		two_keys_over_one_byte_are_one_lock,
		a_lock_needs_its_right,
		a_revoke_ends_the_waiters_and_leaves_the_holder,
		a_region_can_be_deregistered_under_its_locks,
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (i) {
			renew_region(&c, NULL);
			renew_queue(&a, c.key);
			renew_queue(&b, c.key);
		}
		cases[i](_metadata);
	}
}

TEST_HARNESS_MAIN
