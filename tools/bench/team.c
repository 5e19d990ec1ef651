// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each end is a process that obeys orders. The parent opens no device and pins
 * no page, so neither side inherits anything from the other.
 */
#include "team.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"
#include "job.h"
#include "message.h"
#include "remote.h"

#define HANG_SECONDS 60
#define INCREMENTS 200
/* On a slow link, all of them at once could be taken for a hang. */
#define INCREMENTS_AT_ONCE 20
/* The only one, unless the row is contended. */
#define FIRST_INITIATOR 0

static unsigned int target(const struct team *team)
{
	return team->initiators;
}

static _Noreturn void blame(const struct team *team, unsigned int player, const char *what)
{
	fail("%s: %s-%s %s", team->part.row->name, side_names[team->part.side],
	     role_names[player == target(team) ? TARGET : INITIATOR], what);
}

static void spawn(struct team *team, unsigned int player, struct end *end, const char *via)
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
		if (via)
			remote_run(via, &team->part, end, sockets[1]);
		else
			player_run(&team->part, end, sockets[1]);
		exit(EXIT_SUCCESS);
	}
	close(sockets[1]);
	for (unsigned int i = 0; i < end->partner_count; i++)
		close(end->partners[i]);
	team->pids[player] = pid;
	team->sockets[player] = sockets[0];
}

static void give(const struct team *team, unsigned int player, enum step step, unsigned int count)
{
	struct order order = { step, team->rounds, count };

	message_send(team->sockets[player], &order, sizeof(order));
}

static double await(const struct team *team, unsigned int player)
{
	struct pollfd fds[RUNNERS + 1] = { 0 };
	double elapsed = 0;

	/* Only another end's death wakes us: its reply would disturb a timing. */
	for (unsigned int i = 0; i <= target(team); i++)
		fds[i].fd = team->sockets[i];
	fds[player].events = POLLIN;
	require(poll(fds, target(team) + 1, HANG_SECONDS * 1000) >= 0, "poll");
	for (unsigned int i = 0; i <= target(team); i++)
		if (fds[i].revents & POLLHUP)
			blame(team, i, "failed");
	if (!fds[player].revents)
		blame(team, player, "hung");
	message_receive(team->sockets[player], &elapsed, sizeof(elapsed));
	return elapsed;
}

static void complete(const struct team *team, unsigned int player, enum step step,
		     unsigned int count)
{
	give(team, player, step, count);
	await(team, player);
}

static void give_initiators(const struct team *team, enum step step, unsigned int count)
{
	for (unsigned int i = 0; i < team->initiators; i++)
		give(team, i, step, count);
}

static void await_initiators(const struct team *team)
{
	for (unsigned int i = 0; i < team->initiators; i++)
		await(team, i);
}

static void spawn_all(struct team *team, const struct hosts *hosts)
{
	struct end passive = { .role = TARGET, .address = hosts->address };

	for (unsigned int i = 0; i < team->initiators; i++) {
		struct end active = { .role = INITIATOR,
				      .address = hosts->address,
				      .partner_count = 1,
				      .race = team->race,
				      .runner = i };
		int sockets[ROLES];

		message_sockets(sockets);
		active.partners[0] = sockets[INITIATOR];
		passive.partners[passive.partner_count++] = sockets[TARGET];
		spawn(team, i, &active, NULL);
	}
	spawn(team, target(team), &passive, hosts->via);
}

void team_start(struct team *team, const struct row *row, enum side side, const struct hosts *hosts)
{
	*team = (struct team){ .part = { row, side, hosts->via ? NULL : rendezvous_create() },
			       .race = race_create(),
			       .initiators = row->flags & CONTENDED ? RUNNERS : 1 };
	if (row->sides[side].transport->job)
		team->mpirun = job_start(&team->part, team->sockets);
	else
		spawn_all(team, hosts);
	await_initiators(team);
	await(team, target(team));
}

void team_rouse(struct team *team, bool roused)
{
	enum step step = roused ? ROUSE : REST;

	if (roused == team->roused || !team->part.row->sides[team->part.side].transport->rouse)
		return;
	give(team, target(team), step, 0);
	complete(team, FIRST_INITIATOR, step, 0);
	await(team, target(team));
	team->roused = roused;
}

static double counted_round(const struct team *team, unsigned int count)
{
	enum row_flags flags = team->part.row->flags;
	double elapsed;

	if (flags & SLOTTED && count < SLOTS)
		count = SLOTS;
	if (flags & TO_INITIATOR)
		complete(team, target(team), FILL, 0);
	if (flags & (TO_TARGET | ADDS))
		complete(team, FIRST_INITIATOR, FILL, 0);
	if (flags & ADDS)
		complete(team, target(team), CLEAR, 0);

	if (flags & ANSWERED)
		give(team, target(team), WORK, count);
	give(team, FIRST_INITIATOR, WORK, count);
	elapsed = await(team, FIRST_INITIATOR);
	if (flags & ANSWERED)
		await(team, target(team));

	if (flags & TO_INITIATOR)
		complete(team, FIRST_INITIATOR, CHECK, 0);
	if (flags & TO_TARGET)
		complete(team, target(team), CHECK, 0);
	if (flags & ADDS) {
		complete(team, FIRST_INITIATOR, CHECK_SUM, count);
		complete(team, target(team), CHECK_SUM, count);
	}
	return elapsed / count;
}

static double contended_round(struct team *team)
{
	double seconds;

	give_initiators(team, FILL, 0);
	await_initiators(team);
	race_reset(team->race);
	give_initiators(team, CONTEND, 0);
	seconds = race_time(team->race, team->sections);
	await_initiators(team);
	complete(team, target(team), CHECK, 0);
	return seconds;
}

double team_round(struct team *team, unsigned int count)
{
	team->rounds++;
	if (team->part.row->flags & CONTENDED)
		return contended_round(team);
	return counted_round(team, count);
}

bool team_crowded(const struct team *team)
{
	return team->part.rendezvous &&
	       rendezvous_failures(team->part.rendezvous) > team->rounds / 4;
}

/* The timed sections only write, and would look the same under no lock at all. */
static void check_exclusion(const struct team *team)
{
	complete(team, target(team), CLEAR, 0);
	for (int done = 0; done < INCREMENTS; done += INCREMENTS_AT_ONCE) {
		give_initiators(team, INCREMENT, INCREMENTS_AT_ONCE);
		await_initiators(team);
	}
	complete(team, target(team), CHECK_COUNTER, INCREMENTS * team->initiators);
}

static void reap(const struct team *team, unsigned int player, pid_t pid)
{
	int status = 0;

	require(waitpid(pid, &status, 0) > 0, "waitpid");
	if (status)
		blame(team, player, "failed to close");
}

void team_stop(struct team *team)
{
	if (team->part.row->flags & CONTENDED)
		check_exclusion(team);
	team_rouse(team, false);
	for (unsigned int i = 0; i <= target(team); i++) {
		give(team, i, STOP, 0);
		if (!team->mpirun)
			reap(team, i, team->pids[i]);
		close(team->sockets[i]);
	}
	/* Ranks end together. */
	if (team->mpirun)
		reap(team, FIRST_INITIATOR, team->mpirun);
	race_destroy(team->race);
	if (team->part.rendezvous)
		rendezvous_destroy(team->part.rendezvous);
}
