// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=latest-rxe,debug-rxe,debug-siw quick=debug-none
/* Which changes to its memory make a region stale, and which leave it alive. */
#include <sys/stat.h>

#include "support/changes.h"
#include "support/hugetlb.h"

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

/* Linux 6.1 faults such pages in even when it is told not to. */
TEST_F(pair, the_check_does_not_refill_a_hole_in_hugetlbfs)
{
	struct stat status;
	uint8_t *memory;

	allow_hugetlb_pages(2);
	file = memfd_create("area", MFD_CLOEXEC | MFD_HUGETLB);
	ASSERT_EQ(0, ftruncate(file, HUGE_PAGE));
	memory = mmap(NULL, HUGE_PAGE, BOTH, MAP_SHARED, file, 0);
	ASSERT_NE(MAP_FAILED, memory);
	open_area(memory);
	ASSERT_EQ(0, fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, HUGE_PAGE));
	await_event();
	allow_hugetlb_pages(0);
	ASSERT_EQ(0, fstat(file, &status));
	EXPECT_EQ(0, status.st_blocks);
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

TEST_HARNESS_MAIN
