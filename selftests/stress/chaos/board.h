/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef CHAOS_BOARD_H
#define CHAOS_BOARD_H

#include <stdbool.h>
#include <stdint.h>

/* Of one guest, and of both. A worker's number counts through both. */
#define WORKERS 3
#define EVERYONE (2 * WORKERS)

enum fault {
	/* A worker does these to itself, when told to. */
	REVOKE,
	STALE_TARGET,
	STALE_SINK,
	DISCONNECT,
	CLOSE,
	ORDERS,

	KILL = ORDERS,
	STOP,
	LOSS,
	DELAY,
	REORDER,
	CUT,
	DEVICE,
	FAULTS
};

enum deed {
	PUT,
	GET,
	VECTOR,
	NOTIFY,
	ATOMIC,
	LOCK,
	COUNTED,
	GATED,
	FLUSH,
	LOOKUP,
	EAGER,
	PULLED,
	RECEIVE,
	DEEDS
};

enum route {
	SAME_HOST,
	LOOPBACK,
	WIRE,
	ROUTES
};

#define ERRNOS 134

struct counts {
	uint64_t faults[FAULTS];
	uint64_t succeeded[DEEDS][ROUTES], failed[DEEDS];
	/* By errno: operations, and connections that had been up. */
	uint64_t statuses[ERRNOS], causes[ERRNOS];
};

/* One for each of a guest's workers, and its successors. */
struct board {
	struct counts counts;
	/* Batches that wholly succeeded, by their target. */
	uint64_t batches[EVERYONE];
	/* An order is open while this is ahead of the count of that fault. */
	uint64_t ordered[ORDERS];
};

/* Each word has one writer, and is read by another process. */
static inline void bump(uint64_t *count)
{
	__atomic_store_n(count, *count + 1, __ATOMIC_RELAXED);
}

static inline uint64_t peek(const uint64_t *count)
{
	return __atomic_load_n(count, __ATOMIC_RELAXED);
}

extern const char *const fault_names[FAULTS], *const deed_names[DEEDS], *const route_names[ROUTES];

void counts_add(struct counts *sum, const struct counts *more);
uint64_t counts_faults(const struct counts *counts);
uint64_t counts_on_route(const struct counts *counts, enum route route);
uint64_t counts_succeeded(const struct counts *counts);
void counts_print(const struct counts *counts);

#endif
