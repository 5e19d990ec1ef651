// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The MPI rows. Both sides run this program, and only mpirun knows the
 * provider. Between rounds a rank sleeps on its socket, outside MPI.
 */
#include <limits.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "../fail.h"
#include "../message.h"
#include "../player.h"

#define TAG 1

enum argument {
	SIDE = 1,
	PATTERN,
	SIZE,
	DIRECTORY,
	RENDEZVOUS,
	ARGUMENTS
};

/* MPI's default is to end the job on an error, so no result needs a check. */
static void rank_open(const struct end *end)
{
	int rank = -1;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank != (int)end->role)
		fail("mpirun made this rank %d", rank);
}

static void rank_close(void)
{
	MPI_Finalize();
}

static void ping_pong(const struct end *end, unsigned int count)
{
	int other = end->role == TARGET ? INITIATOR : TARGET;
	int size = (int)end->size;

	while (count--) {
		if (end->role == INITIATOR)
			MPI_Send(end_outbox(end), size, MPI_BYTE, other, TAG, MPI_COMM_WORLD);
		MPI_Recv(end_inbox(end), size, MPI_BYTE, other, TAG, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		if (end->role == TARGET)
			MPI_Send(end_outbox(end), size, MPI_BYTE, other, TAG, MPI_COMM_WORLD);
	}
}

static void stream(const struct end *end, unsigned int count)
{
	const int size = (int)end_stream_bytes(end);
	MPI_Request requests[STREAM];

	while (count--) {
		for (size_t i = 0; i < STREAM; i++)
			if (end->role == INITIATOR)
				MPI_Isend((char *)end_outbox(end) + i * size, size, MPI_BYTE,
					  TARGET, TAG, MPI_COMM_WORLD, &requests[i]);
			else
				MPI_Irecv((char *)end_inbox(end) + i * size, size, MPI_BYTE,
					  INITIATOR, TAG, MPI_COMM_WORLD, &requests[i]);
		MPI_Waitall(STREAM, requests, MPI_STATUSES_IGNORE);
		if (end->role == INITIATOR)
			MPI_Recv(NULL, 0, MPI_BYTE, TARGET, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		else
			MPI_Send(NULL, 0, MPI_BYTE, INITIATOR, TAG, MPI_COMM_WORLD);
	}
}

static _Noreturn void fail_usage(void)
{
	fail("only compare runs this program: try 'compare mpi8'");
}

static int parse_name(const char *text, const char *const *names, int count)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(text, names[i]))
			return i;
	fail_usage();
}

/* The role is the rank, and is needed before MPI_Init(). */
static enum role find_role(void)
{
	static const char *const ranks[ROLES] = { "0", "1" };

	return parse_name(getenv("OMPI_COMM_WORLD_RANK") ?: "", ranks, ROLES);
}

static size_t parse_size(const char *text)
{
	char *rest = NULL;
	unsigned long size = strtoul(text, &rest, 10);

	if (*rest || !size || size > INT_MAX || size % sizeof(uint64_t))
		fail_usage();
	return size;
}

int main(int argc, char **argv)
{
	static const struct transport mpi = { .open = rank_open, .close = rank_close };
	static const char *const patterns[] = { "ping-pong", "stream" };
	struct row row = { 0 };
	struct part part = { .row = &row };
	struct end end = { 0 };

	setlinebuf(stderr);
	if (argc != ARGUMENTS)
		fail_usage();
	/* An orphan might poll for ever. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	part.side = parse_name(argv[SIDE], side_names, SIDES);
	end.role = find_role();
	row.box.size = parse_size(argv[SIZE]);
	row.flags = parse_name(argv[PATTERN], patterns, 2) ? STREAMED : PING_PONG;
	row.sides[part.side] =
		(struct contender){ &mpi, row.flags == STREAMED ? stream : ping_pong };
	part.rendezvous = rendezvous_open(argv[RENDEZVOUS]);
	player_run(&part, &end, message_call(argv[DIRECTORY], role_names[end.role]));
	return EXIT_SUCCESS;
}
