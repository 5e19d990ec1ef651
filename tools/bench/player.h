/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef BENCH_PLAYER_H
#define BENCH_PLAYER_H

#include "rendezvous.h"
#include "rows.h"

enum step {
	FILL,
	CLEAR,
	WORK,
	CONTEND,
	INCREMENT,
	CHECK,
	CHECK_SUM,
	CHECK_COUNTER,
	ROUSE,
	REST,
	STOP
};

struct order {
	enum step step;
	unsigned int round;
	unsigned int count;
};

/* What the processes of one side have in common. */
struct part {
	const struct row *row;
	enum side side;
	/* NULL if the ends are on two hosts. */
	struct rendezvous *rendezvous;
};

extern const char *const side_names[SIDES];
extern const char *const role_names[ROLES];

/*
 * Makes this process @end, with the row's box, and obeys orders from the socket
 * @parent until STOP. It sends a double when ready and after each order: for
 * WORK, the seconds taken.
 */
void player_run(const struct part *part, struct end *end, int parent);

#endif /* BENCH_PLAYER_H */
