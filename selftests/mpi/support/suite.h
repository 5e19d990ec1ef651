/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef SUITE_H
#define SUITE_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WORLD MPI_COMM_WORLD
#define RANKS_MAX 8
#define BUFFER_SIZE (4 << 20)

/* A failure ends the job, since the other ranks would wait for this one. */
#define EXPECT(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

struct test {
	const char *name;
	/* Gives how many bytes, at least, crossed between this rank and others on its behalf. */
	size_t (*run)(void);
};

struct group {
	const char *name;
	/* Either may be NULL. Their traffic counts for no test. */
	void (*begin)(void);
	void (*end)(void);
	/* Ends with one that has no name. */
	const struct test *tests;
};

extern const struct group point_group, collective_group, window_group, progress_group;

/* The ranks form a ring. */
extern int rank, ranks, next, previous;
/* Of BUFFER_SIZE bytes each. */
extern uint8_t *outbox, *inbox;

_Noreturn void fail(const char *file, int line, const char *condition);
/* Each seed gives other bytes, and so does each place. */
void fill(uint8_t *bytes, size_t length, uint64_t seed);
bool holds(const uint8_t *bytes, size_t length, uint64_t seed);

#endif /* SUITE_H */
