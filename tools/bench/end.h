/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_END_H
#define BENCH_END_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#include "race.h"

/* The most operations that an end submits at once. */
#define BATCH_MAX 64
/* The operations of a stream, each of which is posted by a call of its own. */
#define STREAM 64
/* The most pieces of a scattered row. */
#define PIECES_MAX 1024
/* An exchange is double buffered: its iterations move each half of a box in turn. */
#define SLOTS 2

enum role {
	INITIATOR,
	TARGET,
	ROLES
};

/* A scattered row cuts a box into equal cells, moves a piece of each, and leaves the rest alone. */
struct pieces {
	/* A power of two, or zero if the whole box moves. */
	unsigned int count;
	/* A multiple of 8, and at most half a cell. */
	size_t bytes;
};

/*
 * One process's half of a connection. Its memory is an outbox followed by an
 * inbox, and data always moves from one end's outbox to the other's inbox.
 */
struct end {
	enum role role;
	/* Of the host that this end is on. */
	struct in_addr address;
	/* A socket to each other end, for what they must agree on to connect. */
	int partners[RUNNERS];
	/* One, except at a target that initiators contend for. */
	unsigned int partner_count;
	/* For an initiator that contends. */
	struct race *race;
	unsigned int runner;
	/* The bytes in each box, a multiple of 8. */
	size_t size;
	struct pieces pieces;
	uint8_t *memory;
	size_t memory_length;
	size_t inbox_offset;
};

/* The timed code: does a row's work @count times, one after another. */
typedef void work_fn(const struct end *end, unsigned int count);

struct job;

/* A process is only ever one end, so a transport keeps its state in statics. */
struct transport {
	/* If set, it is the only member: the ends are MPI ranks. See job.h. */
	const struct job *job;
	void (*open)(const struct end *end);
	/* Optional: returns once what this end has written is visible. */
	void (*settle)(void);
	/* Optional too. */
	void (*close)(void);
	/* For contended rows: adds one to the target's inbox by lock, read, write, unlock. */
	work_fn *increment;
	/* For rows timed apart: both ends start, and stop, what would slow the other side too. */
	void (*rouse)(const struct end *end);
	void (*rest)(const struct end *end);
};

static inline uint64_t *end_outbox(const struct end *end)
{
	return (uint64_t *)end->memory;
}

static inline uint64_t *end_inbox(const struct end *end)
{
	return (uint64_t *)(end->memory + end->inbox_offset);
}

static inline size_t end_words(const struct end *end)
{
	return end->size / sizeof(uint64_t);
}

/* A stream of messages cuts a box into equal parts, and moves them in order. */
static inline size_t end_stream_bytes(const struct end *end)
{
	return end->size / STREAM;
}

/* Where a piece lies, in both boxes. */
size_t end_piece_offset(const struct end *end, unsigned int piece);

void end_allocate(struct end *end);
void end_fill_outbox(const struct end *end, unsigned int round);
void end_check_inbox(const struct end *end, unsigned int round);
/* After @batches of fetch-and-adds, as ADDS in rows.h describes them. */
void end_check_sum(const struct end *end, unsigned int round, unsigned int batches);
void end_check_counter(const struct end *end, unsigned int increments);

#endif /* BENCH_END_H */
