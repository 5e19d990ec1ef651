/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef SAMPLE_H
#define SAMPLE_H

#include "netlink.h"

/* A process's name has at most 15 bytes, each of which may be escaped. */
#define PROCESS_NAME_SIZE 64

enum total {
	BYTES_OUT,
	BYTES_IN,
	OPERATIONS,
	ERRORS,
	TOTALS
};

/* A peer, or a context, whose totals are 0. */
struct row {
	uint32_t pid, context, peer;
	bool is_peer;
	char process[PROCESS_NAME_SIZE];
	char address[ONESIDED_ADDRESS_SIZE];
	uint64_t totals[TOTALS];
};

/* The rows are in order of process, context and peer. Zeroed, it is empty. */
struct sample {
	struct row *rows;
	size_t count, room;
	double time;
};

/* Replaces what the sample held. */
void sample_take(struct sample *sample, struct netlink *netlink);
/* The same peer or context in another sample, or NULL. */
const struct row *sample_find(const struct sample *sample, const struct row *row);

#endif /* SAMPLE_H */
