// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A large message from the first rank to the last, which must arrive while neither calls MPI. They
 * keep in step through a socket of their own, and the evidence is the receiver's buffer.
 */
#include <arpa/inet.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "suite.h"

/* Only a failure takes this long. */
#define PATIENCE_SECONDS 120

static int side_channel = -1;

static void begin(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct sockaddr *const generic = (struct sockaddr *)&address;
	const int own = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t length = sizeof(address);

	EXPECT(own >= 0);
	if (!rank) {
		const char *host = getenv("FIRST_RANK_ADDRESS");

		EXPECT(host && inet_pton(AF_INET, host, &address.sin_addr) == 1);
		EXPECT(!bind(own, generic, length) && !listen(own, 1));
		EXPECT(!getsockname(own, generic, &length));
	}
	MPI_Bcast(&address, sizeof(address), MPI_BYTE, 0, WORLD);
	if (!rank) {
		side_channel = accept(own, NULL, NULL);
		EXPECT(side_channel >= 0);
		close(own);
	} else {
		side_channel = own;
		EXPECT(rank != ranks - 1 || !connect(own, generic, length));
	}
}

static void end(void)
{
	close(side_channel);
}

static void meet(void)
{
	char token = 0;

	EXPECT(write(side_channel, &token, 1) == 1);
	EXPECT(read(side_channel, &token, 1) == 1);
}

static void watch_inbox(uint64_t seed)
{
	const time_t limit = time(NULL) + PATIENCE_SECONDS;

	while (!holds(inbox, BUFFER_SIZE, seed)) {
		EXPECT(time(NULL) < limit);
		sched_yield();
	}
}

/* The rank that starts first is outside MPI for the whole of the transfer. */
static size_t transfer(int first, uint64_t seed)
{
	const int receiver = ranks - 1;
	MPI_Request request;

	if (rank && rank != receiver)
		return 0;
	if (rank)
		memset(inbox, 0, BUFFER_SIZE);
	else
		fill(outbox, BUFFER_SIZE, seed);

	if (rank != first)
		meet();
	if (rank)
		MPI_Irecv(inbox, BUFFER_SIZE, MPI_BYTE, 0, 9, WORLD, &request);
	else
		MPI_Isend(outbox, BUFFER_SIZE, MPI_BYTE, receiver, 9, WORLD, &request);
	if (rank == first)
		meet();

	if (rank)
		watch_inbox(seed);
	meet();
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	return rank ? BUFFER_SIZE : 0;
}

static size_t send_first(void)
{
	return transfer(0, 900);
}

static size_t receive_first(void)
{
	return transfer(ranks - 1, 901);
}

static const struct test tests[] = {
	{ "4 MiB arrive with no MPI call, the send first", send_first },
	{ "4 MiB arrive with no MPI call, the receive first", receive_first },
	{ 0 },
};

const struct group progress_group = { "progress", begin, end, tests };
