// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * suite GROUP...: an ordinary MPI program. For each test that passes, rank 0 prints
 * "passed PAYLOAD LOCAL VERBS NAME": the bytes that had to move, and those that the module counted
 * meanwhile on each link.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "suite.h"
#include "traffic.h"

int rank, ranks, next, previous;
uint8_t *outbox, *inbox;

void fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: rank %d expected %s\n", file, line, rank, condition);
	MPI_Abort(WORLD, 1);
	abort();
}

static uint64_t word_at(size_t offset, uint64_t seed)
{
	const uint64_t word = (offset + (seed << 32) + 1) * UINT64_C(0x9e3779b97f4a7c15);

	return word ^ word >> 32;
}

void fill(uint8_t *bytes, size_t length, uint64_t seed)
{
	size_t at = 0;

	for (; at + 8 <= length; at += 8)
		memcpy(bytes + at, &(uint64_t){ word_at(at, seed) }, 8);
	memcpy(bytes + at, &(uint64_t){ word_at(at, seed) }, length - at);
}

bool holds(const uint8_t *bytes, size_t length, uint64_t seed)
{
	size_t at = 0;

	for (uint64_t word; at + 8 <= length; at += 8) {
		memcpy(&word, bytes + at, 8);
		if (word != word_at(at, seed))
			return false;
	}
	return !memcmp(bytes + at, &(uint64_t){ word_at(at, seed) }, length - at);
}

/* A barrier's messages are empty, so these keep all other bytes out of a test's count. */
static struct traffic traffic_at_rest(void)
{
	struct traffic traffic;

	MPI_Barrier(WORLD);
	traffic = traffic_read();
	MPI_Barrier(WORLD);
	return traffic;
}

static void run_test(const struct group *group, const struct test *test)
{
	const struct traffic before = traffic_at_rest();
	const size_t payload = test->run();
	const struct traffic after = traffic_at_rest();
	const uint64_t own[] = { payload, after.local - before.local, after.verbs - before.verbs };
	uint64_t sum[COUNT(own)];

	MPI_Reduce(own, sum, COUNT(own), MPI_UINT64_T, MPI_SUM, 0, WORLD);
	if (!rank)
		printf("passed %" PRIu64 " %" PRIu64 " %" PRIu64 " %s: %s\n", sum[0], sum[1],
		       sum[2], group->name, test->name);
	fflush(stdout);
}

static void run_group(const char *name)
{
	static const struct group *const groups[] = { &point_group, &collective_group,
						      &window_group, &progress_group };
	const struct group *group = NULL;

	for (size_t i = 0; i < COUNT(groups); i++)
		if (!strcmp(groups[i]->name, name))
			group = groups[i];
	EXPECT(group);
	if (group->begin)
		group->begin();
	for (const struct test *test = group->tests; test->name; test++)
		run_test(group, test);
	if (group->end)
		group->end();
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	EXPECT(argc > 1 && ranks >= 2 && ranks <= RANKS_MAX);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;
	outbox = malloc(BUFFER_SIZE);
	inbox = malloc(BUFFER_SIZE);
	EXPECT(outbox && inbox);

	for (int i = 1; i < argc; i++)
		run_group(argv[i]);
	return MPI_Finalize();
}
