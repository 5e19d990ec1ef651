// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The life of one end's process. */
#include "player.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "../onesided/util/clock.h"
#include "fail.h"
#include "message.h"

const char *const side_names[SIDES] = { "ours", "other" };
const char *const role_names[ROLES] = { "initiator", "target" };

/* Two pollers that woke on one CPU would measure the scheduler's time slice. */
static void take_cpu(enum role role)
{
	cpu_set_t cpus;
	int skip = (int)role;

	require(!sched_getaffinity(0, sizeof(cpus), &cpus), "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &cpus) || skip--)
			continue;
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		require(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
		return;
	}
}

/* For error messages and profiles. */
static void take_name(enum side side, enum role role)
{
	static char name[32];

	snprintf(name, sizeof(name), "%s-%s", side_names[side], role_names[role]);
	program_invocation_short_name = name;
	prctl(PR_SET_NAME, name);
}

/* Untimed, while caches refill and the parent goes to sleep. */
static unsigned int lead_in(unsigned int count)
{
	return count / 8;
}

static double work(const struct contender *contender, const struct end *end, unsigned int count)
{
	double start;
	double elapsed;

	if (end->role == TARGET) {
		contender->work(end, lead_in(count) + count);
		return 0;
	}
	contender->work(end, lead_in(count));
	start = clock_seconds();
	contender->work(end, count);
	elapsed = clock_seconds() - start;
	if (contender->transport->settle)
		contender->transport->settle();
	return elapsed;
}

/* An order takes longer to reach another host, and the clock must not run meanwhile. */
static void meet(const struct part *part, const struct end *end)
{
	char ready = 0;

	if (part->rendezvous)
		rendezvous_meet(part->rendezvous, end->role);
	else if (end->role == TARGET)
		message_send(end->partners[0], &ready, sizeof(ready));
	else
		message_receive(end->partners[0], &ready, sizeof(ready));
}

static double obey(const struct part *part, const struct end *end, const struct order *order)
{
	const struct contender *contender = &part->row->sides[part->side];

	switch (order->step) {
	case FILL:
		end_fill_outbox(end, order->round);
		break;
	case CLEAR:
		end_inbox(end)[0] = 0;
		break;
	case WORK:
		if (part->row->flags & ANSWERED)
			meet(part, end);
		return work(contender, end, order->count);
	case CONTEND:
		contender->work(end, UINT_MAX);
		break;
	case INCREMENT:
		contender->transport->increment(end, order->count);
		break;
	case CHECK:
		end_check_inbox(end, order->round);
		break;
	case CHECK_SUM:
		end_check_sum(end, order->round, lead_in(order->count) + order->count);
		break;
	case CHECK_COUNTER:
		end_check_counter(end, order->count);
		break;
	case ROUSE:
		contender->transport->rouse(end);
		break;
	case REST:
		contender->transport->rest(end);
		break;
	case STOP:
		if (contender->transport->close)
			contender->transport->close();
		break;
	}
	return 0;
}

void player_run(const struct part *part, struct end *end, int parent)
{
	struct order order;
	double elapsed = 0;

	take_name(part->side, end->role);
	/* Contenders outnumber the CPUs, and sharing those is part of their work. */
	if (!(part->row->flags & CONTENDED))
		take_cpu(end->role);
	end->size = part->row->box.size;
	end->pieces = part->row->box.pieces;
	end_allocate(end);
	part->row->sides[part->side].transport->open(end);
	do {
		message_send(parent, &elapsed, sizeof(elapsed));
		message_receive(parent, &order, sizeof(order));
		elapsed = obey(part, end, &order);
	} while (order.step != STOP);
}
