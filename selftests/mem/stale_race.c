// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=latest-rxe,debug-rxe,debug-siw quick=debug-none
/* Memory that changes while its region is being registered, used and deregistered. */
#include <pthread.h>

#include "support/area.h"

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
