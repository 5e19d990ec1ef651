/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For tests of counters. Connecting is slow, so related cases share one pair of nodes. */
#ifndef SUPPORT_COUNTER_CASES_H
#define SUPPORT_COUNTER_CASES_H

#include <sched.h>

#include "counting.h"
#include "pair.h"
#include "sync.h"

/* The counters' indices. */
enum {
	DONE,
	ARRIVED,
	GATE,
	SPARE
};

/* What the cases use of a node's memory, apart from its counters. */
#define DATA (2 * LARGE)

/* The keys to each node's counters. */
static uint64_t here_counters, there_counters;

static inline void allow_counting(void)
{
	node_allow_all(&there, NULL);
	here.peer_key = there.key;
	here_counters = counters_key(&here);
	there_counters = counters_key(&there);
}

/* A case must leave no entry behind, and the next finds zeros. */
static inline void wipe(void)
{
	struct node *nodes[] = { &here, &there };
	struct onesided_entry entry;

	post(&here, flush_op(here.peer));
	entry = next_entry(here.ring);
	CHECK_EQ(ONESIDED_OP_FLUSH, entry.kind);
	/* A quiet operation's failure lasts until here. */
	CHECK(!entry.status || entry.flags == ONESIDED_ENTRY_EARLIER);
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		CHECK_EQ(0, onesided_dequeue(nodes[i]->ring, &entry, 1));
		CHECK_EQ(0, onesided_dequeue(nodes[i]->events, &entry, 1));
		memset(nodes[i]->memory, 0, DATA);
		memset(counter_at(nodes[i], 0), 0, PAGE);
	}
}

#define RUN_CASES(...)                                           \
	do {                                                     \
		void (*const cases[])(void) = { __VA_ARGS__ };   \
                                                                 \
		allow_counting();                                \
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) { \
			cases[i]();                              \
			wipe();                                  \
		}                                                \
	} while (0)

/* Each returns once a counter of `here` shows it. */
static inline void raise_here(unsigned int index)
{
	run(&there, count_op(&there, here_counters, index), 0);
	settle(&there);
}

static inline void poison_here(unsigned int index)
{
	run(&there, flagged(count_op(&there, here_counters, index), ONESIDED_F_POISON), 0);
	settle(&there);
}

/* A flush covers neither waits nor gated work, so its entry comes first if they still wait. */
#define check_still_waiting() settle(&here)

#define KINDS 8

/* Every way in which an operation reaches a peer's memory. */
static inline struct onesided_op op_of_kind(unsigned int kind)
{
	const struct onesided_op ops[KINDS] = {
		put_op(&here, 0, 0, SMALL),
		put_op(&here, 0, 0, LARGE),
		inline_op(&here, here.memory, 0, SMALL),
		unfetched(add_op(&here, 0, 1)),
		add_op(&here, 0, 1),
		array_op(add_op(&here, 0, 0), &here, 0, LARGE, 3 * PAGE),
		get_op(&here, 0, 0, SMALL),
		get_op(&here, 0, 0, LARGE),
	};

	return ops[kind];
}

static inline void mark_data(void)
{
	memset(here.memory, 1, DATA);
	memset(there.memory, 2, DATA);
}

static inline bool no_data_moved(void)
{
	settle(&here);
	return is_all(here.memory, DATA, 1) && is_all(there.memory, DATA, 2);
}

static inline void spin_until(const struct node *node, unsigned int index, uint64_t value)
{
	for (int64_t start = now_ms(); value_at(node, index) < value; sched_yield())
		CHECK(now_ms() - start < patience_ms());
}

#endif
