// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Windows. These tests send no message but a barrier's empty ones, so the bytes that the module
 * counts during them are the window's own.
 */
#include <stdlib.h>

#include "suite.h"

#define LENGTH (128 * 1024 + 5)
#define TERMS 512
#define ROUNDS 10
#define AT(member) offsetof(struct exposed, member)

struct exposed {
	int64_t sums[TERMS], tickets, issued[RANKS_MAX * ROUNDS], swapped, guarded;
	int32_t bits[TERMS];
	double reals[TERMS];
	uint8_t bytes[LENGTH];
};

static struct exposed *own;
static MPI_Win window;

/* Not MPI_Win_allocate(), whose memory osc/rdma shares between the ranks of a host. */
static void begin(void)
{
	own = calloc(1, sizeof(*own));
	EXPECT(own);
	MPI_Win_create(own, sizeof(*own), 1, MPI_INFO_NULL, WORLD, &window);
}

static void end(void)
{
	MPI_Win_free(&window);
	free(own);
}

static void put_to_next(uint64_t seed)
{
	fill(outbox, LENGTH, seed + rank);
	MPI_Put(outbox, LENGTH, MPI_BYTE, next, AT(bytes), LENGTH, MPI_BYTE, window);
}

static void get_from_next(void)
{
	MPI_Get(inbox, LENGTH, MPI_BYTE, next, AT(bytes), LENGTH, MPI_BYTE, window);
}

/* After this, a rank may read what all have done to its part in epochs that they have closed. */
static void settle(void)
{
	MPI_Barrier(WORLD);
	MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
	MPI_Win_unlock(rank, window);
}

static size_t fence(void)
{
	MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
	put_to_next(600);
	MPI_Win_fence(0, window);
	EXPECT(holds(own->bytes, LENGTH, 600 + previous));
	get_from_next();
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	EXPECT(holds(inbox, LENGTH, 600 + rank));
	return 2 * LENGTH;
}

static size_t lock(void)
{
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
	put_to_next(700);
	MPI_Win_flush(next, window);
	get_from_next();
	MPI_Win_unlock(next, window);
	EXPECT(holds(inbox, LENGTH, 700 + rank));
	settle();
	EXPECT(holds(own->bytes, LENGTH, 700 + previous));
	return 2 * LENGTH;
}

static size_t exclusion(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		int64_t value;

		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
		MPI_Get(&value, 1, MPI_INT64_T, 0, AT(guarded), 1, MPI_INT64_T, window);
		MPI_Win_flush(0, window);
		value++;
		MPI_Put(&value, 1, MPI_INT64_T, 0, AT(guarded), 1, MPI_INT64_T, window);
		MPI_Win_unlock(0, window);
	}
	settle();
	EXPECT(own->guarded == (rank ? 0 : ranks * ROUNDS));
	return rank ? ROUNDS * 16 : 0;
}

static size_t post_start_complete_wait(void)
{
	MPI_Group all, origin, target;

	MPI_Comm_group(WORLD, &all);
	MPI_Group_incl(all, 1, &previous, &origin);
	MPI_Group_incl(all, 1, &next, &target);
	MPI_Win_post(origin, 0, window);
	MPI_Win_start(target, 0, window);
	put_to_next(800);
	MPI_Win_complete(window);
	MPI_Win_wait(window);
	EXPECT(holds(own->bytes, LENGTH, 800 + previous));
	MPI_Group_free(&target);
	MPI_Group_free(&origin);
	MPI_Group_free(&all);
	return LENGTH;
}

/* Long arrays: on up to 32 integers, btl/ofi aborts at anything but a sum or a swap. */
static size_t accumulate(void)
{
	int64_t terms[TERMS];
	double reals[TERMS];
	int32_t bits[TERMS];

	for (int i = 0; i < TERMS; i++) {
		terms[i] = (int64_t)(rank + 1) * i;
		reals[i] = (rank + i) % ranks + 0.5;
		bits[i] = 1 << (rank + i % 16);
	}
	MPI_Win_lock_all(0, window);
	for (int to = 0; to < ranks; to++) {
		MPI_Accumulate(terms, TERMS, MPI_INT64_T, to, AT(sums), TERMS, MPI_INT64_T, MPI_SUM,
			       window);
		MPI_Accumulate(reals, TERMS, MPI_DOUBLE, to, AT(reals), TERMS, MPI_DOUBLE, MPI_MAX,
			       window);
		MPI_Accumulate(bits, TERMS, MPI_INT32_T, to, AT(bits), TERMS, MPI_INT32_T, MPI_BXOR,
			       window);
	}
	MPI_Win_unlock_all(window);
	settle();
	for (int i = 0; i < TERMS; i++) {
		EXPECT(own->sums[i] == (int64_t)i * ranks * (ranks + 1) / 2);
		EXPECT(own->reals[i] == ranks - 0.5);
		EXPECT(own->bits[i] == ((1 << ranks) - 1) << i % 16);
	}
	return (ranks - 1) * (sizeof(terms) + sizeof(reals) + sizeof(bits));
}

static size_t fetch_and_op(void)
{
	static const int64_t one = 1;

	MPI_Win_lock_all(0, window);
	for (int i = 0; i < ROUNDS; i++) {
		int64_t ticket = -1;

		MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, AT(tickets), MPI_SUM, window);
		MPI_Win_flush(0, window);
		EXPECT(ticket >= 0 && ticket < ranks * ROUNDS);
		MPI_Accumulate(&one, 1, MPI_INT64_T, 0, AT(issued) + ticket * 8, 1, MPI_INT64_T,
			       MPI_SUM, window);
	}
	MPI_Win_unlock_all(window);
	settle();
	for (int i = 0; !rank && i < ranks * ROUNDS; i++)
		EXPECT(own->issued[i] == 1);
	return rank ? ROUNDS * 16 : 0;
}

/*
 * The first guess is wrong. A later swap that fails has seen another's success, so the loop is
 * bounded. Rank 0 stays out: within one host, osc/rdma crashes at a swap in a rank's own part.
 */
static size_t compare_and_swap(void)
{
	int64_t guess = -5;

	MPI_Win_lock_all(0, window);
	for (int won = 0; rank && won < ROUNDS;) {
		int64_t raised = guess + 1, found = -1;

		MPI_Compare_and_swap(&raised, &guess, &found, MPI_INT64_T, 0, AT(swapped), window);
		MPI_Win_flush(0, window);
		EXPECT(found >= guess);
		won += found == guess;
		guess = found == guess ? raised : found;
	}
	MPI_Win_unlock_all(window);
	settle();
	EXPECT(own->swapped == (rank ? 0 : (ranks - 1) * ROUNDS));
	return rank ? ROUNDS * 8 : 0;
}

static const struct test tests[] = {
	{ "put and get between fences", fence },
	{ "put, flush and get under a lock", lock },
	{ "an exclusive lock loses no update", exclusion },
	{ "post, start, complete and wait", post_start_complete_wait },
	{ "accumulate from all to all", accumulate },
	{ "fetch-and-op gives each ticket once", fetch_and_op },
	{ "compare-and-swap has one winner for each value", compare_and_swap },
	{ 0 },
};

const struct group window_group = { "window", begin, end, tests };
