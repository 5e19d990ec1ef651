// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=latest-rxe,debug-rxe,debug-siw quick=debug-none
/* What becomes of a stale region's work, keys and event. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/syscall.h>

#include "support/changes.h"
#include "support/counting.h"
#include "support/message.h"
#include "support/stream.h"
#include "support/sync.h"

#define RECLAIMED 0xee

static void check_every_remote_use_fails(uint64_t key)
{
	struct node aimed = user;

	aimed.peer_key = key;

	const struct onesided_op ops[] = {
		put_op(&aimed, 0, 0, SMALL), put_op(&aimed, 0, 0, LARGE),
		get_op(&aimed, 0, 0, SMALL), get_op(&aimed, 0, 0, LARGE),
		add_op(&aimed, 0, 1),	     unfetched(add_op(&aimed, 0, 1)),
		lock_op(&aimed, 0),	     shared_op(&aimed, 0),
		count_op(&aimed, key, 0),    notifying(put_op(&aimed, 0, 0, SMALL), 1),
	};

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		CHECK_EQ(0, run(&aimed, ops[i], -ESTALE).flags);
}

TEST_F(pair, remote_use_fails_alone)
{
	uint64_t unresolved;
	struct node late;
	uint8_t *old;

	open_area(private_area());
	unresolved = area_key();
	check_alive();
	old = move_away(owner.memory);
	await_event();
	memset(old, RECLAIMED, AREA);
	check_every_remote_use_fails(owner.key);
	check_every_remote_use_fails(unresolved);
	EXPECT_TRUE(round_trip(&here));
	EXPECT_TRUE(stays_empty(here.events));

	node_open(&late);
	node_join(&late, &there);
	run(&late, keyed(put_op(&late, 0, 0, LARGE), owner.key), -ESTALE);
	EXPECT_TRUE(round_trip(&late));
	EXPECT_TRUE(is_all(old, AREA, RECLAIMED));
}

TEST_F(pair, a_waiter_for_a_lock_fails_and_its_holder_can_unlock)
{
	struct node waiter;

	open_area(private_area());
	waiter = user;
	MUST(onesided_ring_create(here.ctx, NODE_DEPTH, 0, &waiter.ring));
	MUST(onesided_queue_create(waiter.ring, NODE_DEPTH, 0, &waiter.queue));
	run(&user, lock_op(&user, 0), 0);
	wait_in_line(&waiter, lock_op(&waiter, 0));
	unmap(owner.memory);
	await_event();
	expect(waiter.ring, ONESIDED_OP_LOCK, -ESTALE);
	run(&user, unlock_op(&user, 0), 0);
}

TEST_F(pair, traffic_has_stopped_by_the_event)
{
	for (int round = 0; round < 4; round++) {
		size_t length = round % 2 ? SMALL : LARGE;
		struct stream stream;
		uint8_t *old;

		open_area(private_area());
		if (round < 2)
			stream_start(&stream, &user, put_op(&user, 0, 0, length));
		else
			stream_start(&stream, &owner, get_op(&owner, 0, 0, length));
		old = move_away(owner.memory);
		await_event();
		memset(old, RECLAIMED, AREA);
		ASSERT_EQ(-ESTALE, stream_join(&stream));
		settle(&here);
		ASSERT_TRUE(is_all(old, AREA, RECLAIMED));
	}
}

/* For an owner whose event the test cannot see. Until it fails so, a put must succeed. */
static bool put_fails_with(struct node *node, int cause)
{
	int status;

	post(node, put_op(node, 0, 0, LARGE));
	status = next_entry(node->ring).status;
	CHECK(!status || status == cause);
	return status;
}

static struct {
	struct node node;
	void *page;
	int faults;
	pthread_t thread;
} jam;

static void *submit_and_fault(void *unused)
{
	run(&jam.node, inline_op(&jam.node, jam.page, 0, 1), 0);
	return NULL;
}

/*
 * A submission that faults keeps its queue. The check of a stale region must visit
 * that queue, and later checks wait behind it. The area is left as that region.
 */
static void hold_up_checks(void)
{
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };

	jam.node = there;
	MUST(onesided_ring_create(there.ctx, 1, 0, &jam.node.ring));
	MUST(onesided_queue_create(jam.node.ring, 1, 0, &jam.node.queue));
	jam.page = map_private(PAGE);
	jam.faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	range.range = (struct uffdio_range){ (uintptr_t)jam.page, PAGE };
	CHECK_EQ(0, try_ioctl(jam.faults, UFFDIO_API, &api));
	CHECK_EQ(0, try_ioctl(jam.faults, UFFDIO_REGISTER, &range));
	CHECK(!pthread_create(&jam.thread, NULL, submit_and_fault, NULL));
	CHECK_EQ(1, poll(&(struct pollfd){ jam.faults, POLLIN }, 1, patience_ms()));
	make_and_apply(&fatal[0]);
}

static void resume_checks(void)
{
	close(jam.faults);
	CHECK(!pthread_join(jam.thread, NULL));
}

static struct onesided_op local_use(unsigned int which)
{
	struct onesided_op fetch = array_op(add_op(&there, 0, 0), &there, 0, 0, 8);
	struct onesided_op inject = inline_op(&there, "x", 0, 1);

	fetch.result_region = owner.region;

	const struct onesided_op ops[] = {
		put_op(&owner, 0, 0, 1),
		get_op(&owner, 0, 0, LARGE),
		unfetched(array_op(add_op(&owner, 0, 0), &owner, 0, 0, 8)),
		fetch,
		in_region(send_op(&owner, 2, owner.memory, SMALL), &owner),
		in_region(recv_op(&owner, 2, owner.memory, SMALL), &owner),
		counted(inject, &owner, 0),
		gated(inject, &owner, 0, 1),
		wait_op(&owner, 0, 1),
	};

	return ops[which % ARRAY_SIZE(ops)];
}

TEST_F(pair, a_submission_checks_for_itself)
{
	hold_up_checks();
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		make_and_apply(&fatal[i]);
		ASSERT_EQ(-ESTALE, try_post(owner.queue, local_use(i)));
	}
	EXPECT_FALSE(ring_is_readable(there.events));
	resume_checks();
	for (size_t i = 0; i < 1 + ARRAY_SIZE(fatal); i++)
		expect(there.events, ONESIDED_EVENT_STALE, -ESTALE);
	EXPECT_TRUE(stays_empty(there.events));
	EXPECT_FALSE(ring_is_readable(there.ring));
}

static void *deregister(void *region)
{
	MUST(onesided_deregister(there.ctx, (uintptr_t)region));
	return NULL;
}

static pthread_t begin_closing_area(void)
{
	pthread_t thread;
	uint64_t key;

	CHECK(!pthread_create(&thread, NULL, deregister, (void *)(uintptr_t)owner.region));
	EVENTUALLY(onesided_key_create(there.ctx, owner.region, 0, 1, ONESIDED_READ, &key) ==
		   -ENOENT);
	return thread;
}

TEST_F(pair, deregistering_meets_a_running_and_a_queued_check)
{
	pthread_t running, queued;

	hold_up_checks();
	EVENTUALLY(put_fails_with(&user, -ESTALE));
	running = begin_closing_area();
	make_and_apply(&fatal[0]);
	queued = begin_closing_area();
	/* Deregistering calls the queued check off before it recalls the key. */
	EVENTUALLY(put_fails_with(&user, -ENOKEY));
	resume_checks();
	ASSERT_EQ(0, pthread_join(running, NULL));
	ASSERT_EQ(0, pthread_join(queued, NULL));
	run(&user, put_op(&user, 0, 0, LARGE), -ENOKEY);
	EXPECT_TRUE(stays_empty(there.events));
}

TEST_F(pair, pending_work_ends_with_estale)
{
	open_area(private_area());

	const struct onesided_op recv = in_region(recv_op(&owner, 1, owner.memory, SMALL), &owner);
	const struct onesided_op plain = recv_op(&there, 1, there.memory, SMALL);
	struct onesided_op ops[] = {
		recv,
		counted(plain, &owner, 1),
		wait_op(&owner, 0, 1),
		gated(put_op(&there, 0, 0, SMALL), &owner, 0, 1),
		in_region(send_op(&owner, 2, owner.memory, PULLED), &owner),
		flagged(put_op(&owner, 0, 0, SMALL), ONESIDED_F_DEFER),
		flagged(recv, ONESIDED_F_DEFER),
	};
	struct onesided_op buffers[] = { in_region(plain, &there), recv };
	struct onesided_entry entries[ARRAY_SIZE(ops)];

	post(&there, recv_op(&there, 3, there.memory, SMALL));
	post_batch(&owner, ops, ARRAY_SIZE(ops));
	await_message(&here, 2);
	unmap(owner.memory);
	await_event();
	take_batch(&owner, entries, ARRAY_SIZE(ops));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		EXPECT_EQ(-ESTALE, entries[i].status);
	run(&here, probe_op(&here, 2), -ENOMSG);
	run(&here, send_op(&here, 3, "x", 1), 0);
	expect(there.ring, ONESIDED_OP_RECV, 0);

	open_area(private_area());
	buffers[1].region = owner.region;
	chain(buffers, ARRAY_SIZE(buffers));
	post_all(&there, buffers, ARRAY_SIZE(buffers));
	unmap(owner.memory);
	await_event();
	expect(there.ring, ONESIDED_OP_RECV, -ESTALE);
}

TEST_F(pair, a_waits_counter_gives_the_same_cause_as_its_entry)
{
	open_area(private_area());
	post(&there, counted(wait_op(&owner, 0, 1), &there, 0));
	unmap(owner.memory);
	await_event();
	expect(there.ring, ONESIDED_OP_WAIT, -ESTALE);
	CHECK_COUNTER(&there, 0, 0, 1, -ESTALE);
}

TEST_F(pair, a_stale_region_can_only_be_taken_apart)
{
	uint64_t spare, key;

	open_area(private_area());
	spare = area_key();
	MUST(onesided_publish(there.ctx, owner.key, "area"));
	check_alive();
	map_over(owner.memory, AREA);
	await_event();
	EXPECT_EQ(-ESTALE, onesided_key_create(there.ctx, owner.region, 0, 1, ONESIDED_READ, &key));
	EXPECT_EQ(-ESTALE, onesided_publish(there.ctx, spare, "spare"));
	EXPECT_EQ(owner.key, run(&here, lookup_op(&here, "area"), 0).key);
	EXPECT_EQ(0, onesided_revoke(there.ctx, spare));
	run(&here, keyed(put_op(&here, 0, 0, 1), spare), -ENOKEY);
	map_over(owner.memory, AREA);
	close_area();
	run(&here, lookup_op(&here, "area"), -ENOENT);

	open_area(owner.memory);
	EXPECT_EQ(0, onesided_publish(there.ctx, owner.key, "area"));
	check_alive();
	EXPECT_TRUE(stays_empty(there.events));
}

TEST(it_needs_no_event_ring)
{
	node_open(&here);
	node_open(&there, .no_events = true);
	node_join(&here, &there);
	make_and_apply(&fatal[0]);
	EVENTUALLY(put_fails_with(&user, -ESTALE));
	close_area();
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(pair, the_event_waits_for_room_unless_its_region_goes)
{
	uint32_t filler;

	MUST(onesided_ring_resize(there.events, 1, 1));
	make_and_apply(&fatal[0]);
	filler = owner.region;
	EVENTUALLY(ring_is_readable(there.events));
	for (int kept = 0; kept < 2; kept++) {
		make_and_apply(&fatal[0]);
		/* Time for the event to be raised, which nothing shows. */
		EXPECT_TRUE(stays_empty(there.ring));
		if (!kept)
			close_area();
	}
	EXPECT_EQ(filler, expect(there.events, ONESIDED_EVENT_STALE, -ESTALE).data);
	await_event();
	EXPECT_TRUE(stays_empty(there.events));
}

static void take_event(struct node *node, const char *argument)
{
	node_accept(node);
	CHECK_EQ(node->region, expect(node->events, ONESIDED_EVENT_STALE, -ESTALE).data);
}

TEST(a_stopped_owner_recalls_its_keys)
{
	struct target target;

	target_start(&target);
	target_stop(&target);
	node_open(&here);
	node_connect(&here, target.node->address);
	ASSERT_TRUE(round_trip(&here));
	ASSERT_EQ(0, madvise(target.node->memory, PAGE, MADV_REMOVE));
	EVENTUALLY(put_fails_with(&here, -ESTALE));
	target_continue(&target);
	target_call(&target, take_event, NULL);
}

TEST(a_stopped_peer_does_not_hold_up_the_event)
{
	struct onesided_op put;
	struct target target;

	target_start(&target);
	node_open(&there);
	target_join(&target, &there);
	open_area(private_area());
	put = keyed(put_op(target.node, 0, 0, LARGE), owner.key);
	target_post(&target, &put, 1);
	ASSERT_EQ(0, target_next_entry(&target).status);
	target_stop(&target);
	unmap(owner.memory);
	await_event();
	EXPECT_TRUE(round_trip(&there));
	target_continue(&target);
	target_post(&target, &put, 1);
	EXPECT_EQ(-ESTALE, target_next_entry(&target).status);
}

TEST_HARNESS_MAIN
