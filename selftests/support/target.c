// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "target.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t fork_child(void)
{
	pid_t parent = getpid(), pid = fork();

	CHECK(pid >= 0);
	if (!pid && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(1);
	return pid;
}

int reap(pid_t pid)
{
	int status;

	CHECK_EQ(pid, waitpid(pid, &status, 0));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void serve(struct target *target, int socket)
{
	target_function *function;

	while (write(socket, "", 1) == 1 &&
	       read(socket, &function, sizeof(function)) == sizeof(function))
		function(target->node, target->argument);
}

static void await_child(struct target *target)
{
	char done;

	if (read(target->socket, &done, 1) != 1)
		FAIL("the target ended with %d", reap(target->pid));
}

void target_start_with(struct target *target, struct node_options options)
{
	int sockets[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	target->node = map_shared(sizeof(*target->node));
	target->argument = map_shared(PAGE + sizeof(struct target_mail));
	options.memory = map_shared(options.size ?: NODE_SIZE);
	target->pid = fork_child();
	if (!target->pid) {
		close(sockets[0]);
		node_open_with(target->node, options);
		node_listen(target->node);
		serve(target, sockets[1]);
		_exit(0);
	}
	close(sockets[1]);
	target->socket = sockets[0];
	await_child(target);
}

void target_begin(struct target *target, target_function *function, const char *argument)
{
	snprintf(target->argument, PAGE, "%s", argument ?: "");
	CHECK_EQ(sizeof(function), send(target->socket, &function, sizeof(function), MSG_NOSIGNAL));
}

void target_call(struct target *target, target_function *function, const char *argument)
{
	target_begin(target, function, argument);
	await_child(target);
}

void target_stop(struct target *target)
{
	int status;

	CHECK(!kill(target->pid, SIGSTOP));
	CHECK_EQ(target->pid, waitpid(target->pid, &status, WUNTRACED));
	CHECK(WIFSTOPPED(status));
}

void target_continue(struct target *target)
{
	CHECK(!kill(target->pid, SIGCONT));
}

void target_kill(struct target *target)
{
	CHECK(!kill(target->pid, SIGKILL));
	CHECK_EQ(-SIGKILL, reap(target->pid));
	close(target->socket);
}
