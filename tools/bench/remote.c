// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A target on another host. A relay on each host carries the messages of its
 * sockets over one stream, such as ssh's, so no other code knows where it is.
 * The relays sleep while anything is timed.
 */
#include "remote.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"
#include "message.h"

#define GREETING "compare " ONESIDED_VERSION
/* The socket to the parent comes first, and those to the initiators after it. */
#define PARENT 0
#define SOCKETS_MAX (1 + RUNNERS)

struct request {
	char greeting[32];
	char row[32];
	uint32_t side;
	uint32_t partner_count;
};

/* An empty one says that the target has ended well. */
struct parcel {
	struct {
		uint32_t socket;
		uint32_t length;
	} head;
	char message[1024];
};

struct relay {
	int in;
	int out;
	int sockets[SOCKETS_MAX];
	unsigned int socket_count;
};

static _Noreturn void fail_stream(void)
{
	fail("lost the other host; --via must run the same 'compare --serve' there, and print nothing else");
}

static void read_stream(int stream, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t length = read(stream, (char *)bytes + done, size - done);

		if (length <= 0)
			fail_stream();
		done += length;
	}
}

static void write_stream(int stream, const void *bytes, size_t size)
{
	if (write(stream, bytes, size) != (ssize_t)size)
		fail_stream();
}

/* Returns false at the last parcel. */
static bool deliver(const struct relay *relay)
{
	struct parcel parcel;

	read_stream(relay->in, &parcel.head, sizeof(parcel.head));
	if (parcel.head.socket >= relay->socket_count ||
	    parcel.head.length > sizeof(parcel.message))
		fail_stream();
	if (!parcel.head.length)
		return false;
	read_stream(relay->in, parcel.message, parcel.head.length);
	message_send(relay->sockets[parcel.head.socket], parcel.message, parcel.head.length);
	return true;
}

/* Returns false if the socket has closed. */
static bool collect(const struct relay *relay, unsigned int socket)
{
	struct parcel parcel = { .head.socket = socket };
	ssize_t length =
		recv(relay->sockets[socket], parcel.message, sizeof(parcel.message), MSG_TRUNC);

	if (length <= 0)
		return false;
	if ((size_t)length > sizeof(parcel.message))
		fail("a message of %zd bytes is too long to relay", length);
	parcel.head.length = length;
	write_stream(relay->out, &parcel, sizeof(parcel.head) + length);
	return true;
}

/* Until the last parcel comes, or the first socket closes. */
static void carry(const struct relay *relay)
{
	unsigned int count = relay->socket_count;
	struct pollfd fds[SOCKETS_MAX + 1] = { 0 };

	for (unsigned int i = 0; i <= count; i++)
		fds[i] = (struct pollfd){ .fd = i < count ? relay->sockets[i] : relay->in,
					  .events = POLLIN };
	while (fds[PARENT].fd >= 0) {
		require(poll(fds, count + 1, -1) > 0, "poll");
		for (unsigned int i = 0; i < count; i++)
			if (fds[i].revents && !collect(relay, i))
				fds[i].fd = -1;
		if (fds[count].revents && !deliver(relay))
			return;
	}
}

static pid_t fork_child(void)
{
	pid_t pid;

	/* A server that started us may ignore it, and the child's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	require(pid >= 0, "fork");
	if (pid)
		signal(SIGPIPE, SIG_IGN);
	else
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

static void reap(pid_t pid, const char *what)
{
	int status = 0;

	require(waitpid(pid, &status, 0) > 0, "waitpid");
	if (status)
		fail("%s failed", what);
}

void remote_run(const char *via, const struct part *part, const struct end *end, int parent)
{
	struct request request = { GREETING, "", part->side, end->partner_count };
	struct relay relay = { .sockets[PARENT] = parent, .socket_count = 1 + end->partner_count };
	int stream[2];
	pid_t pid;

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream), "socketpair");
	pid = fork_child();
	if (!pid) {
		require(dup2(stream[1], STDIN_FILENO) >= 0 && dup2(stream[1], STDOUT_FILENO) >= 0,
			"dup2");
		execl("/bin/sh", "sh", "-c", via, NULL);
		require(false, "/bin/sh");
	}
	close(stream[1]);
	relay.in = stream[0];
	relay.out = stream[0];
	memcpy(&relay.sockets[1], end->partners, sizeof(end->partners));
	snprintf(request.row, sizeof(request.row), "%s", part->row->name);
	write_stream(relay.out, &request, sizeof(request));
	carry(&relay);
	shutdown(relay.out, SHUT_WR);
	reap(pid, "the command of --via");
}

static struct part read_request(struct request *request)
{
	read_stream(STDIN_FILENO, request, sizeof(*request));
	if (memcmp(request->greeting, GREETING, sizeof(GREETING)) != 0 ||
	    !memchr(request->row, '\0', sizeof(request->row)) || request->side >= SIDES ||
	    !request->partner_count || request->partner_count > RUNNERS)
		fail("--serve takes its input from --via of " GREETING);
	for (enum table_id table = 0; table < TABLES; table++) {
		const struct row *row = table_find(&tables[table], request->row);

		if (row && !(row->flags & SAME_HOST))
			return (struct part){ row, request->side, NULL };
	}
	fail("this host cannot serve a row '%s'", request->row);
}

void remote_serve(struct in_addr address)
{
	struct request request;
	struct part part = read_request(&request);
	struct end end = { .role = TARGET,
			   .address = address,
			   .partner_count = request.partner_count };
	struct relay relay = { .in = STDIN_FILENO,
			       .out = STDOUT_FILENO,
			       .socket_count = 1 + end.partner_count };
	struct parcel last = { 0 };
	int theirs[SOCKETS_MAX] = { 0 };
	pid_t pid;

	for (unsigned int i = 0; i < relay.socket_count; i++) {
		int pair[2];

		message_sockets(pair);
		relay.sockets[i] = pair[0];
		theirs[i] = pair[1];
	}
	pid = fork_child();
	if (!pid) {
		/* What a library prints must stay out of the stream. */
		require(dup2(STDERR_FILENO, STDOUT_FILENO) >= 0, "dup2");
		memcpy(end.partners, &theirs[1], sizeof(end.partners));
		player_run(&part, &end, theirs[PARENT]);
		exit(EXIT_SUCCESS);
	}
	close(theirs[PARENT]);
	carry(&relay);
	reap(pid, "the target");
	write_stream(relay.out, &last, sizeof(last.head));
}
