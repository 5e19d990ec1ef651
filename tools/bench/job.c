// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Starts one side of a row under mpirun. That closes every descriptor, so the
 * ranks call back, at sockets in a private directory.
 */
#include "job.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fail.h"
#include "message.h"

#define START_SECONDS 120

struct job {
	/* What Open MPI sends with. The provider counts only for the PML "cm". */
	const char *pml, *btl, *provider;
	const char *link;
};

#define JOB(...)                           \
	{                                  \
		.job = &(const struct job) \
		{                          \
			__VA_ARGS__        \
		}                          \
	}

const struct transport job_ours = JOB("cm", "self", "onesided", "verbs");
const struct transport job_rxm = JOB("cm", "self", "verbs;ofi_rxm", "verbs");
const struct transport job_local = JOB("cm", "self", "onesided", "any");
const struct transport job_shared = JOB("ob1", "self,vader", "none", "any");

/* It is beside this program, which thus needs no MPI for its other rows. */
static char *find_rank_program(void)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *path = NULL;

	require(self, "/proc/self/exe");
	*strrchr(self, '/') = '\0';
	require(asprintf(&path, "%s/rank", self) > 0, "asprintf");
	free(self);
	if (access(path, X_OK))
		fail("the MPI rows need %s; 'make bench-programs' builds it", path);
	return path;
}

static _Noreturn void become_mpirun(const struct part *part, const char *program,
				    const char *directory)
{
	const struct job *job = part->row->sides[part->side].transport->job;
	const char *pattern = part->row->flags & TO_INITIATOR ? "ping-pong" : "stream";
	const char *side = side_names[part->side];
	char size[24];
	char memory[64];

	/* Unlike SIGKILL, this lets it end the ranks. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* What MPI prints must stay out of the table. */
	require(dup2(STDERR_FILENO, STDOUT_FILENO) >= 0, "dup2");
	require(!setenv("ONESIDED_LINK", job->link, 1), "setenv");
	/* As in fabric.c. */
	require(!setenv("FI_UNIVERSE_SIZE", "4", 0), "setenv");
	/* Loading hwloc's plugins takes an emulated CPU seconds. */
	require(!setenv("HWLOC_PLUGINS_PATH", directory, 0), "setenv");
	snprintf(size, sizeof(size), "%zu", part->row->box.size);
	snprintf(memory, sizeof(memory), "/proc/%d/fd/%d", getppid(),
		 rendezvous_file(part->rendezvous));
	/* The ranks make no window, so they get the one kind that every Open MPI has. */
	/* clang-format off */
	execlp("mpirun", "mpirun", "--allow-run-as-root", "--oversubscribe",
	       "--stdin", "none", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "0",
	       "--mca", "pml", job->pml, "--mca", "mtl", "ofi", "--mca", "btl", job->btl,
	       "--mca", "osc", "sm", "--mca", "mtl_ofi_provider_include", job->provider,
	       "-n", "2", program, side, pattern, size, directory, memory, NULL);
	/* clang-format on */
	err(EXIT_FAILURE, "mpirun");
}

/* Returns -1 if mpirun ends first, or takes too long. */
static int await_rank(int listener, int mpirun)
{
	struct pollfd fds[] = { { .fd = listener, .events = POLLIN },
				{ .fd = mpirun, .events = POLLIN } };

	require(poll(fds, 2, START_SECONDS * 1000) >= 0, "poll");
	return fds[0].revents ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
}

pid_t job_start(const struct part *part, int sockets[ROLES])
{
	const char *temporary = getenv("TMPDIR");
	char *program = find_rank_program();
	char directory[PATH_MAX];
	int listeners[ROLES];
	int mpirun;
	pid_t pid;

	snprintf(directory, sizeof(directory), "%s/compare.XXXXXX", temporary ? temporary : "/tmp");
	require(mkdtemp(directory), directory);
	for (enum role role = 0; role < ROLES; role++)
		listeners[role] = message_listen(directory, role_names[role]);
	require(!fflush(stdout), "stdout");
	pid = fork();
	require(pid >= 0, "fork");
	if (!pid)
		become_mpirun(part, program, directory);
	free(program);
	mpirun = (int)syscall(SYS_pidfd_open, pid, 0);
	require(mpirun >= 0, "pidfd_open");
	for (enum role role = 0; role < ROLES; role++) {
		sockets[role] = await_rank(listeners[role], mpirun);
		message_unlisten(listeners[role], directory, role_names[role]);
	}
	close(mpirun);
	require(!rmdir(directory), directory);
	if (sockets[INITIATOR] < 0 || sockets[TARGET] < 0)
		fail("%s: mpirun did not start %s ranks", part->row->name, side_names[part->side]);
	return pid;
}
