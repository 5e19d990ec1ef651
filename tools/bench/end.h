/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_END_H
#define BENCH_END_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#include "race.h"

/* The most operations that an end submits at once. */
#define BATCH_MAX 64
/* A scattered row moves one piece from each cell of a box, and leaves the rest alone. */
#define PIECES 1024
#define PIECE_BYTES 64UL
#define CELL_BYTES 256UL
/* An exchange is double buffered: its iterations move each half of a box in turn. */
#define SLOTS 2

enum role {
	INITIATOR,
	TARGET,
	ROLES
};

/*
 * One process's half of a connection. Its memory is an outbox followed by an
 * inbox, and data always moves from one end's outbox to the other's inbox.
 */
struct end {
	enum role role;
	/* Of this host: both ends use it. */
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
	uint8_t *memory;
	size_t memory_length;
	size_t inbox_offset;
};

/* The timed code: does a row's work @count times, one after another. */
typedef void work_fn(const struct end *end, unsigned int count);

/* A process is only ever one end, so a transport keeps its state in statics. */
struct transport {
	void (*open)(const struct end *end);
	/* Optional: returns once what this end has written is visible. */
	void (*settle)(void);
	void (*close)(void);
	/* For contended rows: adds one to the target's inbox by lock, read, write, unlock. */
	work_fn *increment;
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

/* Where a piece lies, in both boxes. */
size_t end_piece_offset(unsigned int piece);

void end_allocate(struct end *end);
void end_fill_outbox(const struct end *end, unsigned int round);
void end_check_inbox(const struct end *end, unsigned int round);
void end_check_pieces(const struct end *end, unsigned int round);
/* After @batches of fetch-and-adds, as ADDS in rows.h describes them. */
void end_check_sum(const struct end *end, unsigned int round, unsigned int batches);
void end_check_counter(const struct end *end, unsigned int increments);

#endif /* BENCH_END_H */
