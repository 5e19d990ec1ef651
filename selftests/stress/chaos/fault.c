// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fault.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wiring.h"
#include "worker.h"

static struct {
	pid_t pid;
	bool killed;
	int64_t stopped_until;
} workers[WORKERS];

static struct board *boards;
static struct counts own;
static uint64_t dice, worker_seeds;
static int64_t impaired_until, removed_until;
static pid_t remover;

static void spawn(int index)
{
	uint64_t seed = random_next(&worker_seeds);
	pid_t director = getpid(), pid = fork();

	CHECK(pid >= 0);
	if (!pid) {
		CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == director);
		/* They never idle, and the director must not queue behind them. */
		CHECK(!setpriority(PRIO_PROCESS, 0, 10));
		worker_run(this_guest() * WORKERS + index, &boards[index], seed);
	}
	workers[index].pid = pid;
	workers[index].killed = false;
	workers[index].stopped_until = 0;
}

const struct board *workers_start(uint64_t seed)
{
	dice = random_next(&seed);
	worker_seeds = random_next(&seed);
	boards = map_shared(WORKERS * sizeof(*boards));
	for (int index = 0; index < WORKERS; index++)
		spawn(index);
	return boards;
}

static bool has_ended(int index)
{
	int status;
	pid_t pid = waitpid(workers[index].pid, &status, WNOHANG);

	CHECK(pid >= 0);
	if (pid && status && !(workers[index].killed && status == SIGKILL))
		FAIL("worker %d failed, with wait status %#x", this_guest() * WORKERS + index,
		     status);
	return pid;
}

void workers_end(void)
{
	for (int index = 0; index < WORKERS; index++)
		bump(&boards[index].ordered[CLOSE]);
	for (int index = 0; index < WORKERS; index++)
		EVENTUALLY(has_ended(index));
}

/* Mostly too short to be noticed; but one in @odds, and a kind's first, outlasts the deadline. */
static int64_t end_of(enum fault fault, uint64_t odds)
{
	int64_t deadline = short_deadline_ms();
	int64_t brief = deadline / 50 + (int64_t)random_below(&dice, deadline / 5);
	bool lasting = odds && (!random_below(&dice, odds) || !own.faults[fault]);

	return now_ms() + (lasting ? deadline : brief);
}

static bool impair(enum fault fault)
{
	static const struct impairment settings[FAULTS] = {
		[LOSS] = { .loss_percent = 3 },
		[DELAY] = { .delay_ms = 15 },
		[REORDER] = { .delay_ms = 3, .reorder_percent = 20 },
		[CUT] = { .loss_percent = 100 },
	};

	if (impaired_until)
		return false;
	wiring_impair(settings[fault]);
	impaired_until = end_of(fault, 3);
	return true;
}

/* It waits for a dial that siw has begun, which waits for a cut link, which we must mend. */
static void begin_removal(void)
{
	remover = fork();
	CHECK(remover >= 0);
	if (!remover) {
		wiring_remove_device();
		_exit(0);
	}
}

static bool is_removing(void)
{
	int status = 0;

	if (remover && waitpid(remover, &status, WNOHANG))
		remover = 0;
	CHECK(!status);
	return remover;
}

static bool start(enum fault fault, int index)
{
	switch (fault) {
	case KILL:
		if (workers[index].killed)
			return false;
		CHECK(!kill(workers[index].pid, SIGKILL));
		workers[index].killed = true;
		return true;
	case STOP:
		if (workers[index].killed || workers[index].stopped_until)
			return false;
		CHECK(!kill(workers[index].pid, SIGSTOP));
		workers[index].stopped_until = end_of(fault, 8);
		return true;
	case DEVICE:
		if (removed_until)
			return false;
		begin_removal();
		removed_until = end_of(fault, 0);
		return true;
	default:
		return impair(fault);
	}
}

bool fault_start(enum fault fault)
{
	int index = (int)random_below(&dice, WORKERS);

	/* The worker counts it, once it has a connection to do it to. */
	if (fault < ORDERS) {
		bump(&boards[index].ordered[fault]);
		return true;
	}
	if (!start(fault, index))
		return false;
	own.faults[fault]++;
	return true;
}

static bool is_up(int64_t *until)
{
	if (!*until || now_ms() < *until)
		return false;
	*until = 0;
	return true;
}

static bool tend_worker(int index)
{
	bool ordered = false;

	for (int fault = 0; fault < ORDERS; fault++)
		ordered |= boards[index].ordered[fault] > peek(&boards[index].counts.faults[fault]);
	if (has_ended(index))
		spawn(index);
	if (is_up(&workers[index].stopped_until))
		CHECK(!kill(workers[index].pid, SIGCONT));
	return ordered || workers[index].killed || workers[index].stopped_until;
}

bool faults_tend(void)
{
	bool lasting = false;

	if (is_up(&impaired_until))
		wiring_impair((struct impairment){});
	if (!is_removing() && is_up(&removed_until))
		wiring_add_device();
	for (int index = 0; index < WORKERS; index++)
		lasting |= tend_worker(index);
	return lasting || impaired_until || removed_until;
}

struct counts faults_counts(void)
{
	struct counts sum = own;

	for (int index = 0; index < WORKERS; index++)
		counts_add(&sum, &boards[index].counts);
	return sum;
}
