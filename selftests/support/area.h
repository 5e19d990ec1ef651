/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A region of the pair's second node, over memory that a test is going to change. */
#ifndef SUPPORT_AREA_H
#define SUPPORT_AREA_H

#include "pair.h"
#include "sync.h"

#define AREA (2 * LARGE)
#define BOTH (PROT_READ | PROT_WRITE)

/* The two nodes again, but with the area as one's memory, and as the other's aim. */
static struct node owner, user;

static inline uint64_t area_key(void)
{
	return node_key(&owner, 0, AREA, ALL_RIGHTS | ONESIDED_COUNT);
}

static inline void open_area(void *memory)
{
	owner = there;
	owner.memory = memory;
	owner.size = AREA;
	owner.region = node_register(&there, memory, AREA, 0);
	owner.key = area_key();
	user = here;
	user.peer_key = owner.key;
}

static inline void close_area(void)
{
	MUST(onesided_deregister(there.ctx, owner.region));
}

static inline void await_event(void)
{
	struct onesided_entry event = expect(there.events, ONESIDED_EVENT_STALE, -ESTALE);

	CHECK_EQ(owner.region, event.data);
	CHECK_EQ(0, event.peer);
}

/* What the process writes is what both ends send, and it sees what the peer puts. */
static inline void check_alive(void)
{
	static uint64_t seed;

	fill(owner.memory, AREA, ++seed);
	run(&owner, put_op(&owner, 0, AREA, AREA), 0);
	settle(&owner);
	CHECK(is_filled(here.memory + AREA, AREA, seed));
	run(&user, get_op(&user, 0, 0, AREA), 0);
	CHECK(is_filled(here.memory, AREA, seed));
	fill(here.memory, AREA, ++seed);
	run(&user, put_op(&user, 0, 0, AREA), 0);
	settle(&user);
	CHECK(is_filled(owner.memory, AREA, seed));
}

static inline void *private_area(void)
{
	return map_private(AREA);
}

static inline void map_over(void *memory, size_t length)
{
	CHECK(memory == mmap(memory, length, BOTH, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

/* Gives where the old pages can be seen now. */
static inline uint8_t *move_away(uint8_t *memory)
{
	void *to = map_private(AREA);

	CHECK(to == mremap(memory, AREA, AREA, MREMAP_MAYMOVE | MREMAP_FIXED, to));
	return to;
}

static inline void unmap(uint8_t *memory)
{
	CHECK(!munmap(memory, AREA));
}

#endif
