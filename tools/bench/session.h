/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include <onesided.h>

#include "end.h"
#include "fail.h"

/* Room for a stream of notifications. */
#define EVENTS (2 * STREAM)
/* A deadline would cost a clock read for each wait. A hang is seen from outside. */
#define NO_TIMEOUT (-1)

/* A context, with what every row needs in it. */
struct session {
	struct onesided *ctx;
	struct onesided_ring *ring;
	struct onesided_queue *queue;
	/* What all of its peers must be on. */
	enum onesided_link link;
};

struct invitation {
	char address[ONESIDED_ADDRESS_SIZE];
	char secret[ONESIDED_SECRET_SIZE];
};

static inline int must(int result)
{
	if (result < 0)
		fail("%s", onesided_last_error());
	return result;
}

void session_open(struct session *session, enum onesided_link link, unsigned int depth);
/* Listens, and tells each of @end's partners where. */
void session_invite(const struct session *session, const struct end *end);
/* Takes the next entry, which must be a success of this kind. */
struct onesided_entry session_await(const struct session *session, enum onesided_kind kind);
uint32_t session_await_peer(const struct session *session);
/* Takes the next entry, which must say that a peer went down for @cause. */
void session_await_loss(const struct session *session, int cause);
/* One system call: submits @op_count operations, and takes @count entries. */
void session_run(const struct session *session, const struct onesided_op *ops,
		 unsigned int op_count, struct onesided_entry *entries, unsigned int count);

#endif /* BENCH_SESSION_H */
