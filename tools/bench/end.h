/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_END_H
#define BENCH_END_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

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
	/* A socket to the other end, for what they must agree on to connect. */
	int partner;
	/* The bytes in each box, a multiple of 8. */
	size_t size;
	uint8_t *memory;
	size_t memory_length;
	size_t inbox_offset;
};

/* A process is only ever one end, so a transport keeps its state in statics. */
struct transport {
	void (*open)(const struct end *end);
	/* Optional: returns once what this end has written is visible. */
	void (*settle)(void);
	void (*close)(void);
};

/* The timed code: does a row's work @count times, one after another. */
typedef void work_fn(const struct end *end, unsigned int count);

void end_allocate(struct end *end);
void end_fill_outbox(const struct end *end, unsigned int round);
void end_check_inbox(const struct end *end, unsigned int round);

#endif /* BENCH_END_H */
