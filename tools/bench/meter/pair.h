/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef METER_PAIR_H
#define METER_PAIR_H

#include <onesided.h>

#define BATCH 64

/* Two connected contexts of this process. The target makes calls only for messages. */
struct pair {
	struct onesided *initiator, *target;
	struct onesided_ring *ring, *target_ring;
	struct onesided_queue *queue, *target_queue;
	unsigned char *source, *destination;
	/* Scattered puts, then a flush. */
	struct onesided_op batch[BATCH + 1];
	struct onesided_op put;
	struct onesided_entry entries[BATCH + 1];
};

void pair_open(struct pair *pair, enum onesided_link link);
void pair_close(struct pair *pair);

/* The work that is counted. It leaves the entries to pair_verify(). */
void pair_put(struct pair *pair);
void pair_put_batch(struct pair *pair);
void pair_put_stream(struct pair *pair);
void pair_message(struct pair *pair);
void pair_message_stream(struct pair *pair);

/* Gives the next puts bytes that the target does not have. */
void pair_refill(struct pair *pair);
/* Fails unless the latest work succeeded, and its @puts words have arrived. */
void pair_verify(struct pair *pair, unsigned int puts);

#endif /* METER_PAIR_H */
