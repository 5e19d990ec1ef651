// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each end is a process that obeys orders. The parent opens no device and pins
 * no page, so neither side inherits anything from the other.
 */
#include "pair.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../clock.h"
#include "fail.h"
#include "message.h"

#define HANG_SECONDS 60

enum step {
	FILL,
	WORK,
	CHECK,
	STOP
};

struct order {
	enum step step;
	unsigned int round;
	unsigned int count;
};

static const char *const role_names[ROLES] = { "initiator", "target" };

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
static void take_name(const struct pair *pair, enum role role)
{
	static char name[32];

	snprintf(name, sizeof(name), "%s-%s", side_names[pair->side], role_names[role]);
	program_invocation_short_name = name;
	prctl(PR_SET_NAME, name);
}

static double work(const struct contender *contender, const struct end *end, unsigned int count)
{
	/* Untimed, while caches refill and the parent goes to sleep. */
	unsigned int lead_in = count / 8;
	double start;
	double elapsed;

	if (end->role == TARGET) {
		contender->work(end, lead_in + count);
		return 0;
	}
	contender->work(end, lead_in);
	start = clock_seconds();
	contender->work(end, count);
	elapsed = clock_seconds() - start;
	if (contender->transport->settle)
		contender->transport->settle();
	return elapsed;
}

static void obey(const struct pair *pair, struct end *end, int parent)
{
	const struct contender *contender = &pair->row->sides[pair->side];
	double elapsed = 0;
	struct order order;

	end_allocate(end);
	contender->transport->open(end);
	for (;;) {
		message_send(parent, &elapsed, sizeof(elapsed));
		message_receive(parent, &order, sizeof(order));
		switch (order.step) {
		case FILL:
			end_fill_outbox(end, order.round);
			break;
		case WORK:
			if (pair->row->flags & ANSWERED)
				rendezvous_meet(pair->rendezvous, end->role);
			elapsed = work(contender, end, order.count);
			break;
		case CHECK:
			end_check_inbox(end, order.round);
			break;
		case STOP:
			contender->transport->close();
			return;
		}
	}
}

static void spawn(struct pair *pair, struct end end)
{
	int sockets[2];
	pid_t pid;

	message_sockets(sockets);
	require(!fflush(stdout), "stdout");
	pid = fork();
	require(pid >= 0, "fork");
	if (!pid) {
		/* An orphan might poll for ever. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(sockets[0]);
		take_name(pair, end.role);
		take_cpu(end.role);
		obey(pair, &end, sockets[1]);
		exit(EXIT_SUCCESS);
	}
	close(sockets[1]);
	close(end.partner);
	pair->pids[end.role] = pid;
	pair->sockets[end.role] = sockets[0];
}

static void give(const struct pair *pair, enum role role, enum step step, unsigned int count)
{
	struct order order = { step, pair->rounds, count };

	message_send(pair->sockets[role], &order, sizeof(order));
}

static double await(const struct pair *pair, enum role role)
{
	/* Only the other end's death wakes us: its reply would disturb a timing. */
	struct pollfd fds[ROLES] = { { .fd = pair->sockets[INITIATOR] },
				     { .fd = pair->sockets[TARGET] } };
	double elapsed = 0;

	fds[role].events = POLLIN;
	require(poll(fds, ROLES, HANG_SECONDS * 1000) >= 0, "poll");
	if ((fds[INITIATOR].revents | fds[TARGET].revents) & POLLHUP)
		fail("%s: %s failed", pair->row->name, side_names[pair->side]);
	if (!fds[role].revents)
		fail("%s: %s-%s hung for %d s", pair->row->name, side_names[pair->side],
		     role_names[role], HANG_SECONDS);
	message_receive(pair->sockets[role], &elapsed, sizeof(elapsed));
	return elapsed;
}

static void complete(const struct pair *pair, enum role role, enum step step)
{
	give(pair, role, step, 0);
	await(pair, role);
}

void pair_start(struct pair *pair, const struct row *row, enum side side, struct in_addr address)
{
	int partners[ROLES];

	*pair = (struct pair){ .row = row, .side = side, .rendezvous = rendezvous_create() };
	message_sockets(partners);
	for (enum role role = 0; role < ROLES; role++)
		spawn(pair, (struct end){ .role = role,
					  .address = address,
					  .partner = partners[role],
					  .size = row->size });
	await(pair, INITIATOR);
	await(pair, TARGET);
}

double pair_round(struct pair *pair, unsigned int count)
{
	enum row_flags flags = pair->row->flags;
	double elapsed;

	pair->rounds++;
	if (flags & TO_INITIATOR)
		complete(pair, TARGET, FILL);
	if (flags & TO_TARGET)
		complete(pair, INITIATOR, FILL);

	if (flags & ANSWERED)
		give(pair, TARGET, WORK, count);
	give(pair, INITIATOR, WORK, count);
	elapsed = await(pair, INITIATOR);
	if (flags & ANSWERED)
		await(pair, TARGET);

	if (flags & TO_INITIATOR)
		complete(pair, INITIATOR, CHECK);
	if (flags & TO_TARGET)
		complete(pair, TARGET, CHECK);
	return elapsed / count;
}

bool pair_crowded(const struct pair *pair)
{
	return rendezvous_failures(pair->rendezvous) > pair->rounds / 4;
}

void pair_stop(struct pair *pair)
{
	for (enum role role = 0; role < ROLES; role++) {
		int status = 0;

		give(pair, role, STOP, 0);
		require(waitpid(pair->pids[role], &status, 0) > 0, "waitpid");
		if (status)
			fail("%s: %s-%s failed to close", pair->row->name, side_names[pair->side],
			     role_names[role]);
		close(pair->sockets[role]);
	}
	rendezvous_destroy(pair->rendezvous);
}
