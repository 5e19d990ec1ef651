// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Collectives, each at two sizes, between which Open MPI changes its algorithms. */
#include "suite.h"

#define SMALL 8
#define LARGE (64 * 1024)

static size_t broadcast(void)
{
	for (int root = 0; root < ranks; root++) {
		const int length = root % 2 ? SMALL : LARGE;

		if (rank == root)
			fill(inbox, length, 100 + root);
		MPI_Bcast(inbox, length, MPI_BYTE, root, WORLD);
		EXPECT(holds(inbox, length, 100 + root));
	}
	return rank ? LARGE : 0;
}

/* Rank r gives (r + 1) * (i + 1) at place i; these are the sums over the first @summed ranks. */
static void expect_sums(int count, int first, int summed)
{
	const int64_t *sums = (const int64_t *)inbox;

	for (int i = 0; i < count; i++)
		EXPECT(sums[i] == (int64_t)(first + i + 1) * summed * (summed + 1) / 2);
}

static size_t reductions(void)
{
	int64_t *terms = (int64_t *)outbox;

	for (int i = 0; i < ranks * LARGE / 8; i++)
		terms[i] = (int64_t)(rank + 1) * (i + 1);
	for (int count = 1; count <= LARGE / 8; count *= LARGE / 8) {
		MPI_Reduce(terms, inbox, count, MPI_INT64_T, MPI_SUM, ranks - 1, WORLD);
		if (rank == ranks - 1)
			expect_sums(count, 0, ranks);
		MPI_Reduce_scatter_block(terms, inbox, count, MPI_INT64_T, MPI_SUM, WORLD);
		expect_sums(count, rank * count, ranks);
		MPI_Allreduce(terms, inbox, count, MPI_INT64_T, MPI_SUM, WORLD);
		expect_sums(count, 0, ranks);
		MPI_Scan(terms, inbox, count, MPI_INT64_T, MPI_SUM, WORLD);
		expect_sums(count, 0, rank + 1);
	}
	return 2 * LARGE;
}

static size_t gathers(void)
{
	for (int length = SMALL; length <= LARGE; length *= LARGE / SMALL) {
		fill(outbox, length, 200 + rank);
		MPI_Allgather(outbox, length, MPI_BYTE, inbox, length, MPI_BYTE, WORLD);
		for (int from = 0; from < ranks; from++)
			EXPECT(holds(inbox + from * length, length, 200 + from));

		fill(outbox, length, 300 + rank);
		MPI_Gather(outbox, length, MPI_BYTE, inbox, length, MPI_BYTE, 1, WORLD);
		fill(outbox, length, 0);
		MPI_Scatter(inbox, length, MPI_BYTE, outbox, length, MPI_BYTE, 1, WORLD);
		EXPECT(holds(outbox, length, 300 + rank));
	}
	return (size_t)(ranks - 1) * LARGE;
}

static size_t all_to_all(void)
{
	for (int length = SMALL; length <= LARGE; length *= LARGE / SMALL) {
		for (int to = 0; to < ranks; to++)
			fill(outbox + to * length, length, 400 + rank * ranks + to);
		MPI_Alltoall(outbox, length, MPI_BYTE, inbox, length, MPI_BYTE, WORLD);
		for (int from = 0; from < ranks; from++)
			EXPECT(holds(inbox + from * length, length, 400 + from * ranks + rank));
	}
	return (size_t)(ranks - 1) * LARGE;
}

/* Half of the ranks start them in the other order, so only the communicator tells them apart. */
static size_t two_communicators(void)
{
	MPI_Comm comms[2] = { WORLD };
	MPI_Request requests[2];

	MPI_Comm_dup(WORLD, &comms[1]);
	for (int turn = 0; turn < 2; turn++) {
		const int i = (turn + rank) % 2;

		fill(inbox + i * LARGE, LARGE, rank ? 0 : 500 + i);
		MPI_Ibcast(inbox + i * LARGE, LARGE, MPI_BYTE, 0, comms[i], &requests[i]);
	}
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	EXPECT(holds(inbox, LARGE, 500) && holds(inbox + LARGE, LARGE, 501));
	MPI_Comm_free(&comms[1]);
	return rank ? 2 * LARGE : 0;
}

static const struct test tests[] = {
	{ "broadcast from each root", broadcast },
	{ "reduce, reduce-scatter, allreduce and scan", reductions },
	{ "allgather, gather and scatter", gathers },
	{ "all to all", all_to_all },
	{ "nonblocking, on two communicators at once", two_communicators },
	{ 0 },
};

const struct group collective_group = { .name = "collective", .tests = tests };
