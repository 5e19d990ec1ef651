// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=6.12-rxe,debug-rxe,debug-siw quick=debug-none
/* Memory that changes under a region. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <malloc.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "support/counting.h"
#include "support/message.h"
#include "support/pair.h"
#include "support/stream.h"
#include "support/sync.h"

#define AREA (2 * LARGE)
#define HUGE_PAGE (2 * MIB)
#define BOTH (PROT_READ | PROT_WRITE)
#define RECLAIMED 0xee

/* The two nodes again, but with the area as one's memory, and as the other's aim. */
static struct node owner, user;
/* What is behind the area, if it is a file's. */
static int file;

static uint64_t area_key(void)
{
	return node_key(&owner, 0, AREA, ALL_RIGHTS | ONESIDED_COUNT);
}

static void open_area(void *memory)
{
	owner = there;
	owner.memory = memory;
	owner.size = AREA;
	owner.region = node_register(&there, memory, AREA, 0);
	owner.key = area_key();
	user = here;
	user.peer_key = owner.key;
}

static void close_area(void)
{
	MUST(onesided_deregister(there.ctx, owner.region));
}

static void await_event(void)
{
	struct onesided_entry event = expect(there.events, ONESIDED_EVENT_STALE, -ESTALE);

	CHECK_EQ(owner.region, event.data);
	CHECK_EQ(0, event.peer);
}

/* What the process writes is what both ends send, and it sees what the peer puts. */
static void check_alive(void)
{
	static uint64_t seed;

	fill(owner.memory, AREA, ++seed);
	run(&owner, put_op(&owner, 0, AREA, AREA), 0);
	settle(&owner);
	CHECK(is_filled(here.memory + AREA, AREA, seed));
	run(&user, get_op(&user, 0, 0, AREA), 0);
	CHECK(is_filled(here.memory, AREA, seed));
	fill(here.memory, AREA, ++seed);
	run(&user, put_op(&user, 0, 0, AREA), 0);
	settle(&user);
	CHECK(is_filled(owner.memory, AREA, seed));
}

static void *private_area(void)
{
	return map_private(AREA);
}

static void *file_area(void)
{
	void *memory;

	file = memfd_create("area", MFD_CLOEXEC);
	CHECK(!ftruncate(file, AREA));
	memory = mmap(NULL, AREA, BOTH, MAP_SHARED, file, 0);
	CHECK(memory != MAP_FAILED);
	return memory;
}

static void *heap_area(void)
{
	/* More than the heap has spare, so that it is a mapping of its own. */
	CHECK(mallopt(M_MMAP_THRESHOLD, MIB));
	return malloc(MIB);
}

/* The first bytes of a transparent huge page, where the kernel has one to give. */
static void *huge_area(void)
{
	uint8_t *memory = map_private(2 * HUGE_PAGE);

	memory += -(uintptr_t)memory % HUGE_PAGE;
	CHECK(!madvise(memory, HUGE_PAGE, MADV_HUGEPAGE));
	return memory;
}

static void map_over(void *memory, size_t length)
{
	CHECK(memory == mmap(memory, length, BOTH, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

/* Gives where the old pages can be seen now. */
static uint8_t *move_away(uint8_t *memory)
{
	void *to = map_private(AREA);

	CHECK(to == mremap(memory, AREA, AREA, MREMAP_MAYMOVE | MREMAP_FIXED, to));
	return to;
}

static void unmap(uint8_t *memory)
{
	CHECK(!munmap(memory, AREA));
}

static void unmap_first_page(uint8_t *memory)
{
	CHECK(!munmap(memory, PAGE));
}

static void move(uint8_t *memory)
{
	move_away(memory);
}

static void shrink(uint8_t *memory)
{
	CHECK(memory == mremap(memory, AREA, AREA - PAGE, 0));
}

static void drop_a_page(uint8_t *memory)
{
	CHECK(!madvise(memory + LARGE, PAGE, MADV_DONTNEED));
}

static void replace_a_page(uint8_t *memory)
{
	map_over(memory + LARGE, PAGE);
}

static void truncate_and_regrow(uint8_t *memory)
{
	CHECK(!ftruncate(file, AREA - PAGE));
	CHECK(!ftruncate(file, AREA));
}

static void truncate_all(uint8_t *memory)
{
	CHECK(!ftruncate(file, 0));
}

static void punch_a_hole(uint8_t *memory)
{
	CHECK(!fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, LARGE, PAGE));
}

static void write_a_private_copy(uint8_t *memory)
{
	CHECK(memory == mmap(memory, AREA, BOTH, MAP_PRIVATE | MAP_FIXED, file, 0));
	memory[LARGE]++;
}

static void free_and_allocate(uint8_t *memory)
{
	free(memory);
	CHECK(heap_area() == owner.memory);
}

static void protect(uint8_t *memory)
{
	CHECK(!mprotect(memory, AREA, PROT_READ));
	CHECK(!mprotect(memory + PAGE, PAGE, PROT_NONE));
	run(&owner, put_op(&owner, PAGE, 0, SMALL), 0);
	CHECK(!mprotect(memory, AREA, BOTH));
}

/* The comparison runs while the process itself could not read the page. */
static void drop_a_hidden_page(uint8_t *memory)
{
	CHECK(!mprotect(memory, AREA, PROT_NONE));
	drop_a_page(memory);
	run(&owner, put_op(&owner, 0, 0, SMALL), 0);
	CHECK(!mprotect(memory, AREA, BOTH));
}

static void fork_and_write(uint8_t *memory)
{
	pid_t child = fork_child();

	if (!child)
		pause();
	memset(memory, 1, AREA);
	CHECK(!kill(child, SIGKILL));
	CHECK_EQ(-SIGKILL, reap(child));
}

static void compact(uint8_t *memory)
{
	int fd = open("/proc/sys/vm/compact_memory", O_WRONLY | O_CLOEXEC);

	CHECK_EQ(1, write(fd, "1", 1));
	close(fd);
}

static void unmap_next_page(uint8_t *memory)
{
	CHECK(!munmap(memory + AREA, PAGE));
}

static void page_out(uint8_t *memory)
{
	CHECK(!madvise(memory, AREA, MADV_COLD));
	CHECK(!madvise(memory, AREA, MADV_PAGEOUT));
}

static void lock_and_unlock(uint8_t *memory)
{
	CHECK(!mlock(memory, AREA));
	CHECK(!munlock(memory, AREA));
}

static void map_the_same_file(uint8_t *memory)
{
	CHECK(memory == mmap(memory, AREA, BOTH, MAP_SHARED | MAP_FIXED, file, 0));
}

struct change {
	const char *name;
	void *(*make)(void);
	void (*apply)(uint8_t *memory);
};

/* clang-format off */
#define CHANGE(make, apply) { #apply " in " #make, make, apply }

static const struct change fatal[] = {
	CHANGE(private_area, unmap),
	CHANGE(private_area, unmap_first_page),
	CHANGE(private_area, move),
	CHANGE(private_area, shrink),
	CHANGE(private_area, drop_a_page),
	CHANGE(private_area, replace_a_page),
	CHANGE(huge_area, drop_a_page),
	CHANGE(file_area, unmap),
	CHANGE(file_area, truncate_all),
	CHANGE(file_area, truncate_and_regrow),
	CHANGE(file_area, punch_a_hole),
	CHANGE(file_area, write_a_private_copy),
	CHANGE(heap_area, free_and_allocate),
};

static const struct change harmless[] = {
	CHANGE(private_area, protect),
	CHANGE(private_area, fork_and_write),
	CHANGE(private_area, compact),
	CHANGE(private_area, page_out),
	CHANGE(private_area, lock_and_unlock),
	CHANGE(huge_area, protect),
	CHANGE(huge_area, unmap_next_page),
	CHANGE(huge_area, page_out),
	CHANGE(file_area, drop_a_page),
	CHANGE(file_area, drop_a_hidden_page),
	CHANGE(file_area, page_out),
	CHANGE(file_area, map_the_same_file),
};
/* clang-format on */

/* The peer has resolved the key, and has a window, by the time of the change. */
static void make_and_apply(const struct change *change)
{
	fprintf(stderr, "# %s\n", change->name);
	open_area(change->make());
	run(&user, get_op(&user, 0, 0, LARGE), 0);
	change->apply(owner.memory);
}

/* A second event of one region would be taken for the next one's. */
TEST_F(pair, each_fatal_change_raises_one_event)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		make_and_apply(&fatal[i]);
		await_event();
		run(&user, put_op(&user, 0, 0, LARGE), -ESTALE);
		ASSERT_EQ(-ESTALE, try_post(owner.queue, put_op(&owner, 0, 0, 1)));
	}
	EXPECT_TRUE(stays_empty(there.events));
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(pair, harmless_changes_leave_it_alive)
{
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++) {
		make_and_apply(&harmless[i]);
		check_alive();
	}
	EXPECT_TRUE(stays_empty(there.events));
}

TEST_F(pair, the_check_does_not_refill_a_hole)
{
	struct stat status;

	open_area(file_area());
	punch_a_hole(owner.memory);
	await_event();
	ASSERT_EQ(0, fstat(file, &status));
	EXPECT_EQ(AREA - PAGE, status.st_blocks * S_BLKSIZE);
}

TEST_F(pair, only_regions_that_have_the_page_go_stale)
{
	uint8_t *memory = map_private(2 * AREA + PAGE);
	uint32_t before = node_register(&there, memory, AREA + 1, 0);
	uint32_t after = node_register(&there, memory + AREA + PAGE - 1, 2, 0);
	uint64_t first, second;

	node_register(&there, memory + AREA, 0, 0);
	node_register(&there, memory, AREA, 0);
	open_area(memory + AREA + PAGE);
	ASSERT_EQ(0, munmap(memory + AREA, PAGE));
	first = expect(there.events, ONESIDED_EVENT_STALE, -ESTALE).data;
	second = expect(there.events, ONESIDED_EVENT_STALE, -ESTALE).data;
	EXPECT_TRUE((first == before && second == after) || (first == after && second == before));
	check_alive();
	EXPECT_TRUE(stays_empty(there.events));
}

/* Later kernels copy such a page when it is pinned, and earlier ones when it is written. */
TEST_F(pair, a_read_only_region_never_misses_a_copy_on_write)
{
	uint8_t *shared = file_area();
	uint8_t *memories[] = {
		mmap(NULL, AREA, PROT_READ, MAP_PRIVATE, file, 0),
		mmap(NULL, AREA, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		mmap(NULL, AREA, BOTH, MAP_PRIVATE, file, 0),
	};

	memset(shared, 1, AREA);
	owner = there;
	for (size_t i = 0; i < ARRAY_SIZE(memories); i++) {
		bool was_writable = i == 2;
		int result;

		owner.region = node_register(&there, memories[i], AREA, ONESIDED_REGION_READ_ONLY);
		ASSERT_EQ(0, mprotect(memories[i], AREA, BOTH));
		fill(memories[i], SMALL, i);
		result = try_post(owner.queue, put_op(&owner, 0, 0, SMALL));
		if (result == -ESTALE && !was_writable) {
			await_event();
			continue;
		}
		ASSERT_EQ(1, result);
		expect(owner.ring, ONESIDED_OP_PUT, 0);
		settle(&owner);
		EXPECT_TRUE(is_filled(here.memory, SMALL, i));
	}
	EXPECT_TRUE(stays_empty(there.events));
}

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

/* For an owner whose event the test cannot see. */
static bool put_is_stale(struct node *node)
{
	int status;

	post(node, put_op(node, 0, 0, LARGE));
	status = next_entry(node->ring).status;
	CHECK(!status || status == -ESTALE);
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
	EVENTUALLY(put_is_stale(&user));
	running = begin_closing_area();
	make_and_apply(&fatal[0]);
	queued = begin_closing_area();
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
	EVENTUALLY(put_is_stale(&user));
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
	EVENTUALLY(put_is_stale(&here));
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

#define ARENA_PAGES 8
#define RACE_ROUNDS scaled(160)

static struct {
	uint8_t *arena;
	uint64_t seed;
	pthread_barrier_t barrier;
	size_t changed;
} race;

static void dawdle(uint64_t *seed)
{
	for (uint64_t calls = random_below(seed, 64); calls; calls--)
		getppid();
}

/* One change between each two meetings, after which the arena is whole again. */
static void *change_pages(void *unused)
{
	for (size_t turn = 0; turn < 2 * RACE_ROUNDS; turn++) {
		uint64_t how = random_below(&race.seed, 3);
		uint8_t *page;

		pthread_barrier_wait(&race.barrier);
		race.changed = random_below(&race.seed, ARENA_PAGES);
		page = race.arena + race.changed * PAGE;
		dawdle(&race.seed);
		if (how == 1)
			CHECK(!munmap(page, PAGE));
		if (how == 2)
			CHECK(!madvise(page, PAGE, MADV_DONTNEED));
		else
			map_over(page, PAGE);
		pthread_barrier_wait(&race.barrier);
	}
	return NULL;
}

/* Gives the status, be it a refusal or an entry's. */
static int put_whole_region(void)
{
	int result = try_post(owner.queue, put_op(&owner, 0, 0, owner.size));

	result = result < 0 ? result : next_entry(owner.ring).status;
	CHECK(!result || result == -ESTALE);
	return result;
}

/* With nothing changing any more: it is stale, or else it is what the process sees. */
static bool is_stale_or_true(uint64_t pattern)
{
	fill(owner.memory, owner.size, pattern);
	if (put_whole_region())
		return true;
	settle(&owner);
	CHECK(is_filled(here.memory, owner.size, pattern));
	return false;
}

/* Returns whether the region came out stale. */
static bool race_once(uint64_t *seed)
{
	size_t first = random_below(seed, ARENA_PAGES / 2), pages = ARENA_PAGES / 2;
	bool stale = false, announced;
	struct onesided_entry event;
	int refusal, early = 0;

	owner.memory = race.arena + first * PAGE;
	owner.size = pages * PAGE;
	pthread_barrier_wait(&race.barrier);
	dawdle(seed);
	refusal = onesided_register(owner.ctx, owner.memory, owner.size, 0, &owner.region);
	if (!refusal)
		early = put_whole_region();
	pthread_barrier_wait(&race.barrier);

	CHECK(!refusal || refusal == -EFAULT);
	if (!refusal)
		stale = is_stale_or_true(random_next(seed));
	CHECK(stale || !early);
	if (refusal || stale)
		CHECK(race.changed >= first && race.changed < first + pages);
	announced = random_below(seed, 2) && stale;
	if (announced)
		await_event();

	pthread_barrier_wait(&race.barrier);
	dawdle(seed);
	if (!refusal)
		close_area();
	if (!refusal && !announced && onesided_dequeue(there.events, &event, 1))
		CHECK(event.kind == ONESIDED_EVENT_STALE && event.data == owner.region);
	pthread_barrier_wait(&race.barrier);
	CHECK_EQ(0, onesided_dequeue(there.events, &event, 1));
	return stale;
}

TEST_F(pair, changes_race_with_registering_submitting_and_deregistering)
{
	size_t stale = 0;
	pthread_t thread;
	uint64_t seed;

	setenv("ONESIDED_TEST_SEED", "1", false);
	seed = random_seed();
	race.seed = random_next(&seed);
	race.arena = map_private(ARENA_PAGES * PAGE);
	owner = there;
	ASSERT_EQ(0, pthread_barrier_init(&race.barrier, NULL, 2));
	ASSERT_EQ(0, pthread_create(&thread, NULL, change_pages, NULL));
	for (size_t round = 0; round < RACE_ROUNDS; round++)
		stale += race_once(&seed);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	TH_LOG("%zu of %zu regions went stale", stale, RACE_ROUNDS);
	EXPECT_TRUE(stays_empty(there.events));
}

TEST_HARNESS_MAIN
