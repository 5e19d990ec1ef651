/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fixture of the rogue tests: a node with three keys, an honest peer, and a rogue. */
#ifndef SUPPORT_ROGUE_FIXTURE_H
#define SUPPORT_ROGUE_FIXTURE_H

#include "harness.h"
#include "rogue_admission.h"
#include "rogue_records.h"
#include "sync.h"

/* Neither end is on a page boundary, so a check by pages would let bytes through. */
#define KEY_START (2 * LARGE + 100)
#define KEY_SIZE (2 * PAGE)
/* The first offset in the keys at which a 64-bit element is aligned. */
#define ALIGNED 4
/* And those of their first and last whole counters. */
#define FIRST_COUNTER 12
#define LAST_COUNTER (KEY_SIZE - 32 + FIRST_COUNTER)
#define GUARD 0x5a

/* The last quarter of it is all the time there is for dropping a connection. */
#define DEADLINE_MS (2 * short_deadline_ms())
#define BEAT_MS (DEADLINE_MS / 40)

static struct node node, honest;
static struct rogue rogue;
static uint64_t keys[EMPTY];

/* A new connection, in place of any earlier one. */
static inline void admit_rogue(void)
{
	if (rogue.id)
		rogue_close(&rogue);
	/* A smaller deadline in the HELLO makes the node check its clocks more often. */
	rogue_join(&rogue, &node, DEADLINE_MS / 4);
	for (int slot = 0; slot < EMPTY; slot++)
		rogue_resolve(&rogue, slot, keys[slot]);
}

static inline void open_nodes(int deadline_ms)
{
	static const unsigned int rights[] = { ALL_RIGHTS | ONESIDED_COUNT, ONESIDED_READ,
					       ONESIDED_WRITE };

	node_open(&node, .deadline_ms = deadline_ms);
	memset(node.memory, GUARD, node.size);
	node_open(&honest, .size = LARGE);
	node_join(&honest, &node);
	for (int slot = 0; slot < EMPTY; slot++)
		keys[slot] = node_key(&node, KEY_START, KEY_SIZE, rights[slot]);
}

static inline void close_nodes(void)
{
	/* Or the node would wait for it to answer the farewell. */
	if (rogue.id)
		rogue_close(&rogue);
	node_close(&honest);
	node_close(&node);
}

#define ROGUE_FIXTURE(name, then)        \
	FIXTURE(name){};                 \
	FIXTURE_SETUP(name)              \
	{                                \
		open_nodes(DEADLINE_MS); \
		then;                    \
	}                                \
	FIXTURE_TEARDOWN(name)           \
	{                                \
		close_nodes();           \
	}

static inline bool is_untouched(void)
{
	/* The honest peer uses only the first LARGE. */
	return is_all(node.memory + LARGE, node.size - LARGE, GUARD) &&
	       (!rogue.buffers || is_all(rogue.buffers->direct, SMALL, ROGUE_BYTE));
}

static inline void check_unharmed(void)
{
	CHECK(round_trip(&honest));
	CHECK(stays_empty(node.events));
	CHECK(stays_empty(honest.events));
	CHECK(is_untouched());
}

/* For each row of a table, whose test ends with check_unharmed(). */
static inline void check_row_dropped(const char *name, int cause)
{
	struct onesided_entry event;

	do
		event = next_entry(node.events);
	while (event.kind == ONESIDED_EVENT_FLOOD);
	if (event.kind != ONESIDED_EVENT_PEER_DOWN || event.peer != rogue.peer ||
	    event.status != cause)
		FAIL("%s: event %d of peer %u has status %d", name, event.kind, event.peer,
		     event.status);
	rogue_await_hang_up(&rogue);
	rogue_poll(&rogue);
	if (!is_untouched())
		FAIL("%s: memory has changed", name);
}

static inline void check_dropped(int cause)
{
	check_row_dropped("the rogue", cause);
	check_unharmed();
}

static inline void forge(struct forged forged)
{
	rogue_send(&rogue, &forged.record, forged.length);
}

#define FORGE(...) forge((struct forged){ __VA_ARGS__ })

static inline void beat(void)
{
	usleep(1000 * BEAT_MS);
	rogue_poll(&rogue);
	rogue_send(&rogue, "", 0);
}

/* Keeps the connection alive until the node's next entry, which must come by the deadline. */
static inline struct onesided_entry beat_until_entry(void)
{
	struct onesided_entry entry;
	int64_t start = now_ms();

	while (!MUST(onesided_dequeue(node.ring, &entry, 1))) {
		CHECK(now_ms() - start <= DEADLINE_MS);
		beat();
	}
	return entry;
}

#endif
