/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef ONESIDED_LOOP_INTERNAL_H
#define ONESIDED_LOOP_INTERNAL_H

#include <onesided.h>
#include <stdbool.h>
#include <sys/types.h>

#include "../error_text.h"

/* Above every opcode and event. */
#define LOOP_KINDS 256
/* Receives kept posted for control messages. A power of two, as their counts wrap. */
#define CONTROL_BUFFERS 16
/* The queue_data that marks their entries. */
#define CONTROL_QUEUE 1

struct loop_function {
	onesided_callback run;
	void *arg;
};

/* The callback of a submitted operation. The module gets the slot's index as the user_data. */
struct loop_slot {
	struct loop_function function;
	uint64_t user_data;
	uint32_t next_free;
	bool busy;
};

struct onesided_loop {
	struct onesided_ring *ring;
	/* NULL once the loop is closed. */
	struct onesided_queue *queue;
	/* The ring is mapped only in this process, and not in its forked children. */
	pid_t creator;
	unsigned int depth, max_depth, event_entries;
	bool running, closed;
	/* During a callback: the rest of the batch of entries, whose callbacks have not run yet. */
	const struct onesided_entry *unreported, *unreported_end;

	/* Slot 0 is never busy: it ends the free list, and stands for injects. */
	struct loop_slot *slots;
	uint32_t slot_count, free_slot;
	/* The operations being submitted, with slots as their user_data. */
	unsigned char *copies;
	size_t copies_size;

	/* NULL until a control handler is set. */
	struct loop_control *control;
	struct loop_function handlers[LOOP_KINDS];
};

#pragma GCC visibility push(hidden)

/* Runs the function of any entry but a control message's. */
void onesided_loop_complete(struct onesided_loop *loop, struct onesided_entry *entry);
void onesided_loop_handle(const struct onesided_loop *loop, const struct onesided_entry *entry);

void onesided_control_complete(struct onesided_loop *loop, const struct onesided_entry *entry);
/* These two do nothing in a loop that takes no control messages. */
int onesided_control_post(struct onesided_loop *loop);
void onesided_control_close(struct onesided_loop *loop);

#pragma GCC visibility pop

static inline unsigned int loop_ring_entries(const struct onesided_loop *loop, unsigned int depth)
{
	return depth + CONTROL_BUFFERS + loop->event_entries;
}

#endif /* ONESIDED_LOOP_INTERNAL_H */
