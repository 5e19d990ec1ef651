// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* Completion rings: reserved room, the shared header, and resizing. */
#include "support/pair.h"

static struct onesided_ring *ring;
static struct onesided_queue *queue;

static void make_ring(unsigned int entries, unsigned int depth)
{
	MUST(onesided_ring_create(here.ctx, entries, 0, &ring));
	MUST(onesided_queue_create(ring, depth, 0, &queue));
}

static int try_put(uint64_t tag)
{
	return try_post(queue, tagged(put_op(&here, 0, 0, 8), tag));
}

static void await_entries(struct onesided_ring *in, unsigned int count)
{
	struct onesided_cmd_wait wait = {
		.size = sizeof(wait),
		.entries = count,
		.deadline_ns = (now_ms() + patience_ms()) * 1000000,
	};

	CHECK_EQ(0, try_ioctl(onesided_ring_fd(in), ONESIDED_IOC_RING_WAIT, &wait));
}

/* One by one, so that an empty ring ends up holding the tags in order. */
static void leave_entries(uint64_t first, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		MUST(try_put(first + i));
		await_entries(ring, i + 1);
	}
}

static bool holds_exactly(uint64_t first, int count)
{
	struct onesided_entry entries[64];

	CHECK_EQ(count, onesided_dequeue(ring, entries, 64));
	for (int i = 0; i < count; i++)
		if (entries[i].user_data != first + i)
			return false;
	return true;
}

static volatile struct onesided_ring_header *map_header(void)
{
	void *header =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, onesided_ring_fd(ring), 0);

	CHECK(header != MAP_FAILED);
	return header;
}

TEST_F(pair, queues_reserve_their_room)
{
	struct onesided_queue *second, *third;

	make_ring(10, 6);
	EXPECT_EQ(-ENOBUFS, onesided_queue_create(ring, 5, 0, &second));
	ASSERT_EQ(0, onesided_queue_create(ring, 4, 0, &second));
	EXPECT_EQ(-ENOBUFS, onesided_queue_create(ring, 1, 0, &third));
	onesided_queue_destroy(second);
	EXPECT_EQ(0, onesided_queue_create(ring, 4, 0, &third));
}

TEST(events_reserve_their_room)
{
	struct onesided_cmd_queue create = { .size = sizeof(create), .depth = 7 };

	node_open(&here, .no_events = true);
	MUST(onesided_ring_create(here.ctx, 10, 4, &ring));
	create.ring_fd = onesided_ring_fd(ring);
	ASSERT_EQ(-ENOBUFS, try_ioctl(onesided_fd(here.ctx), ONESIDED_IOC_QUEUE_CREATE, &create));
	EXPECT_EQ(ONESIDED_LIMIT_RING_ROOM, create.out_limit.id);
	EXPECT_EQ(7, create.out_limit.asked);
	EXPECT_EQ(4, create.out_limit.used);
	EXPECT_EQ(10, create.out_limit.allowed);
	EXPECT_EQ(0, onesided_queue_create(ring, 6, 0, &queue));
}

TEST_F(pair, room_comes_back_at_dequeue)
{
	struct onesided_entry entry;

	make_ring(16, 3);
	leave_entries(0, 3);
	EXPECT_EQ(-EAGAIN, try_put(3));
	ASSERT_EQ(1, onesided_dequeue(ring, &entry, 1));
	EXPECT_EQ(1, try_put(3));
	EXPECT_EQ(-EAGAIN, try_put(4));
	await_entries(ring, 3);
	EXPECT_TRUE(holds_exactly(1, 3));
}

TEST_F(pair, a_closed_queues_entries_keep_their_room)
{
	make_ring(4, 4);
	leave_entries(0, 3);
	onesided_queue_destroy(queue);
	EXPECT_EQ(-ENOBUFS, onesided_queue_create(ring, 2, 0, &queue));
	EXPECT_TRUE(holds_exactly(0, 3));
	EXPECT_EQ(0, onesided_queue_create(ring, 4, 0, &queue));
}

TEST_F(pair, queues_share_a_ring_but_not_their_room)
{
	struct onesided_op op = put_op(&here, 0, 0, 8);
	struct onesided_queue *other;

	make_ring(3, 2);
	MUST(onesided_queue_create(ring, 1, 77, &other));
	leave_entries(0, 2);
	ASSERT_EQ(1, try_post(other, op));
	await_entries(ring, 3);
	EXPECT_EQ(0, next_entry(ring).queue_data);
	EXPECT_EQ(0, next_entry(ring).queue_data);
	EXPECT_EQ(-EAGAIN, try_post(other, op));
	EXPECT_EQ(77, next_entry(ring).queue_data);
	EXPECT_EQ(1, try_post(other, op));
}

TEST_F(pair, odd_capacities_wrap)
{
	for (unsigned int size = 1; size <= 7; size += 2) {
		make_ring(size, size);
		for (uint64_t tag = 0; tag < 20; tag += size) {
			leave_entries(tag, size);
			ASSERT_TRUE(holds_exactly(tag, size));
		}
	}
}

TEST_F(pair, entries_come_and_go_with_no_system_call)
{
	volatile struct onesided_ring_header *header;

	make_ring(4, 1);
	header = map_header();
	for (uint32_t n = 0; n < 10; n++) {
		ASSERT_EQ(1, try_put(100 + n));
		EVENTUALLY(__atomic_load_n(&header->tail, __ATOMIC_ACQUIRE) == n + 1);
		ASSERT_EQ(100 + n, header->entries[n & header->mask].user_data);
		__atomic_store_n(&header->head, n + 1, __ATOMIC_RELEASE);
	}
}

TEST_F(pair, a_false_head_frees_no_room)
{
	static const uint32_t lies[] = { 0, 7, 1U << 31, UINT32_MAX };
	volatile struct onesided_ring_header *header;

	make_ring(4, 4);
	header = map_header();
	leave_entries(0, 2);
	ASSERT_TRUE(holds_exactly(0, 2));
	leave_entries(2, 4);
	for (size_t i = 0; i < ARRAY_SIZE(lies); i++) {
		header->head = lies[i];
		EXPECT_EQ(-EAGAIN, try_put(9));
	}
	header->head = 2;
	EXPECT_TRUE(holds_exactly(2, 4));
	EXPECT_EQ(1, try_put(6));
}

TEST_F(pair, the_kernel_ignores_a_scribbled_header)
{
	volatile struct onesided_ring_header *header;
	struct onesided_entry entry;
	uint32_t mask;

	make_ring(4, 4);
	header = map_header();
	mask = header->mask;
	memset((void *)header, 0x7f, PAGE);
	header->head = 0;
	EXPECT_EQ(-EBADMSG, onesided_dequeue(ring, &entry, 1));
	leave_entries(0, 4);
	EXPECT_EQ(4, header->tail);
	header->mask = mask;
	EXPECT_TRUE(holds_exactly(0, 4));
}

TEST_F(pair, a_ring_grows_and_shrinks_with_its_contents)
{
	make_ring(8, 8);
	/* So that the contents straddle the end of the memory. */
	leave_entries(0, 6);
	ASSERT_TRUE(holds_exactly(0, 6));
	leave_entries(6, 5);
	ASSERT_EQ(0, onesided_ring_resize(ring, 1000, 0));
	ASSERT_EQ(0, onesided_queue_resize(queue, 40));
	EXPECT_TRUE(holds_exactly(6, 5));

	leave_entries(11, 40);
	EXPECT_EQ(-EAGAIN, try_put(0));
	drain(ring, 37);
	ASSERT_EQ(0, onesided_queue_resize(queue, 3));
	ASSERT_EQ(0, onesided_ring_resize(ring, 3, 0));
	EXPECT_EQ(-EAGAIN, try_put(0));
	EXPECT_TRUE(holds_exactly(48, 3));
	leave_entries(51, 3);
	EXPECT_TRUE(holds_exactly(51, 3));
}

TEST_F(pair, a_refused_resize_changes_nothing)
{
	make_ring(8, 6);
	leave_entries(0, 4);
	EXPECT_EQ(-ETOOMANYREFS, onesided_ring_resize(ring, 5, 0));
	EXPECT_EQ(-ETOOMANYREFS, onesided_queue_resize(queue, 3));
	EXPECT_EQ(-ENOBUFS, onesided_queue_resize(queue, 9));
	EXPECT_TRUE(holds_exactly(0, 4));
	leave_entries(4, 6);
	EXPECT_EQ(-EAGAIN, try_put(0));
	onesided_queue_destroy(queue);
	EXPECT_EQ(-ETOOMANYREFS, onesided_ring_resize(ring, 5, 0));
	EXPECT_TRUE(holds_exactly(4, 6));
}

TEST_F(pair, resizing_under_traffic_loses_nothing)
{
	make_ring(16, 16);
	for (size_t round = 0; round < scaled(64); round++) {
		unsigned int seen = 0;

		for (int i = 0; i < 16; i++)
			MUST(try_post(queue, tagged(get_op(&here, 0, 0, PAGE), i)));
		MUST(onesided_ring_resize(ring, round % 2 ? 16 : 300, 0));
		for (int i = 0; i < 16; i++)
			seen |= 1U << expect(ring, ONESIDED_OP_GET, 0).user_data;
		ASSERT_EQ(0xffff, seen);
	}
}

static void notify_there(uint64_t first, uint64_t count)
{
	for (uint64_t i = first; i < first + count; i++)
		run(&here, notifying(put_op(&here, 0, 0, 0), i), 0);
	settle(&here);
}

TEST_F(pair, room_for_events_is_resized_too)
{
	struct onesided_entry events[16];

	MUST(onesided_ring_resize(there.events, 4, 4));
	notify_there(0, 10);
	EXPECT_EQ(-ETOOMANYREFS, onesided_ring_resize(there.events, 3, 3));
	EXPECT_EQ(-EINVAL, onesided_ring_resize(there.events, 16, 0));
	MUST(onesided_ring_resize(there.events, 16, 16));
	ASSERT_EQ(10, onesided_wait(there.events, events, 10, 16, patience_ms()));
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(i, events[i].data);
}

TEST_F(pair, waiting_events_leave_the_queues_their_room)
{
	volatile struct onesided_ring_header *header;

	ring = there.events;
	MUST(onesided_ring_resize(ring, 3, 2));
	MUST(onesided_queue_create(ring, 1, 0, &queue));
	header = map_header();
	notify_there(0, 5);
	EXPECT_EQ(2, header->tail - header->head);
	EXPECT_EQ(ONESIDED_RING_BACKLOG, header->flags);

	MUST(try_post(queue, flush_op(there.peer)));
	await_entries(ring, 3);
	drain(ring, 2);
	expect(ring, ONESIDED_OP_FLUSH, 0);
	for (int i = 2; i < 5; i++)
		EXPECT_EQ(i, expect(ring, ONESIDED_EVENT_PUT, 0).data);
	EXPECT_EQ(0, header->flags);
}

TEST(notifications_wait_for_an_event_ring)
{
	node_open(&here);
	node_open(&there, .no_events = true);
	node_join(&here, &there);
	notify_there(0, 3);
	MUST(onesided_ring_create(there.ctx, 2, 2, &ring));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(i, expect(ring, ONESIDED_EVENT_PUT, 0).data);
}

TEST_HARNESS_MAIN
