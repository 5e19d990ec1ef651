/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "end.h"

enum side {
	OURS,
	OTHER,
	SIDES
};
enum kernel {
	LINUX_6_1,
	LINUX_LATER,
	KERNELS
};

enum row_flags {
	/* Whose inbox must hold the other's outbox after a round. */
	TO_TARGET = 1 << 0,
	TO_INITIATOR = 1 << 1,
	/* The target runs the work function too; otherwise it sleeps. */
	ANSWERED = 1 << 2,
	PING_PONG = TO_TARGET | TO_INITIATOR | ANSWERED,
	/*
	 * The work is a batch with a fetch-and-add for each word of a box. Each
	 * adds the outbox's first word to the first of the target's inbox, and
	 * leaves the old value in its own word of the initiator's inbox.
	 */
	ADDS = 1 << 3,
	/* RUNNERS initiators work at once, each for as long as race_lap() lets it. */
	CONTENDED = 1 << 4,
	/* One side has a link that cannot leave the host, or starts both of its ends here. */
	SAME_HOST = 1 << 5,
	/* It takes SLOTS operations to move a whole box. */
	SLOTTED = 1 << 6,
	EXCHANGE = TO_TARGET | TO_INITIATOR | ANSWERED | SLOTTED,
	/* A side keeps the host busy even while it sleeps, so it rests in the other's turns. */
	APART = 1 << 7,
	/* The target takes a whole stream, and then answers with no data. */
	STREAMED = TO_TARGET | ANSWERED,
};

struct contender {
	const struct transport *transport;
	work_fn *work;
};

/* As a wanted ratio: there is none. */
#define REPORT 0

struct box {
	size_t size;
	struct pieces pieces;
};

struct row {
	const char *name;
	struct box box;
	enum row_flags flags;
	struct contender sides[SIDES];
	/* The highest ratio of our time to the other's that is wanted. */
	double wanted[KERNELS];
};

struct table {
	/* They end with one that has no name. No two rows of any tables share a name. */
	const struct row *rows;
	/* The option that picks it, and what its sides are. The main table has neither. */
	const char *option;
	const char *legend;
};

enum table_id {
	MAIN_TABLE,
	EAGER_TABLE,
	PACK_TABLE,
	SIZE_TABLE,
	TABLES
};

extern const struct table tables[TABLES];
/* Returns NULL if there is none. */
const struct row *table_find(const struct table *table, const char *name);

#endif /* BENCH_ROWS_H */
