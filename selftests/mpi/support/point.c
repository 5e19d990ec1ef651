// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Point-to-point messages. Each rank sends to the next. */
#include <string.h>

#include "suite.h"

#define LARGE (256 * 1024 + 3)
#define GUARD 0x5a

/* One that goes with its envelope, and one that waits for its receive. */
static const int lengths[] = { 24, LARGE };

static MPI_Request start_send(int length, int tag)
{
	MPI_Request request;

	fill(outbox, length, rank + tag);
	MPI_Isend(outbox, length, MPI_BYTE, next, tag, WORLD, &request);
	return request;
}

static void expect_envelope(const MPI_Status *status, int length, int tag)
{
	int count;

	MPI_Get_count(status, MPI_BYTE, &count);
	EXPECT(count == length);
	EXPECT(status->MPI_SOURCE == previous);
	EXPECT(status->MPI_TAG == tag);
}

static size_t receive(int length, int tag)
{
	MPI_Status status;

	inbox[length] = GUARD;
	MPI_Recv(inbox, length + 1, MPI_BYTE, previous, tag, WORLD, &status);
	expect_envelope(&status, length, tag);
	EXPECT(holds(inbox, length, previous + tag) && inbox[length] == GUARD);
	return length;
}

static size_t pass_on(int length, int tag)
{
	MPI_Request request = start_send(length, tag);

	receive(length, tag);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	return length;
}

static size_t sizes(void)
{
	size_t bytes = 0;
	int tag = 0;

	for (int power = 1; power <= 65536; power *= 2)
		for (int length = power - 1; length <= power + 1; length++)
			bytes += pass_on(length, tag += RANKS_MAX);
	return bytes + pass_on((1 << 20) + 1, 1);
}

static size_t synchronous(void)
{
	for (size_t i = 0; i < COUNT(lengths); i++) {
		MPI_Request request;
		int done;

		fill(outbox, lengths[i], rank + 2);
		MPI_Issend(outbox, lengths[i], MPI_BYTE, next, 2, WORLD, &request);
		MPI_Probe(previous, 2, WORLD, MPI_STATUS_IGNORE);
		MPI_Barrier(WORLD);
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
		EXPECT(!done);
		MPI_Barrier(WORLD);
		receive(lengths[i], 2);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	/* The blocking form, as a relay. */
	if (rank)
		receive(LARGE, 2);
	MPI_Ssend(outbox, LARGE, MPI_BYTE, next, 2, WORLD);
	if (!rank)
		receive(LARGE, 2);
	return 2 * LARGE;
}

static size_t probe(void)
{
	for (size_t i = 0; i < COUNT(lengths); i++) {
		MPI_Request request = start_send(lengths[i], 3);
		MPI_Status status;
		int found;

		MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		expect_envelope(&status, lengths[i], 3);
		MPI_Iprobe(previous, 4, WORLD, &found, &status);
		EXPECT(!found);
		receive(lengths[i], 3);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	return LARGE;
}

static size_t matched_probe(void)
{
	for (size_t i = 0; i < COUNT(lengths); i++) {
		MPI_Request request = start_send(lengths[i], 5);
		MPI_Message message;
		MPI_Status status;
		int found;

		MPI_Mprobe(MPI_ANY_SOURCE, 5, WORLD, &message, &status);
		expect_envelope(&status, lengths[i], 5);
		MPI_Iprobe(previous, 5, WORLD, &found, &status);
		EXPECT(!found);
		MPI_Mrecv(inbox, lengths[i], MPI_BYTE, &message, &status);
		EXPECT(holds(inbox, lengths[i], previous + 5));
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Barrier(WORLD);
	}
	return LARGE;
}

static size_t cancel(void)
{
	uint8_t untouched = GUARD;
	MPI_Request request;
	MPI_Status status;
	int cancelled;

	MPI_Irecv(&untouched, 1, MPI_BYTE, previous, 6, WORLD, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, &status);
	MPI_Test_cancelled(&status, &cancelled);
	EXPECT(cancelled);
	MPI_Barrier(WORLD);
	pass_on(1000, 6);
	EXPECT(untouched == GUARD);
	return 1000;
}

static size_t truncation(void)
{
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	for (size_t i = 0; i < COUNT(lengths); i++) {
		MPI_Request request = start_send(lengths[i], 7);
		const int room = lengths[i] / 2;
		int error;

		inbox[room] = GUARD;
		error = MPI_Recv(inbox, room, MPI_BYTE, previous, 7, WORLD, MPI_STATUS_IGNORE);
		MPI_Error_class(error, &error);
		EXPECT(error == MPI_ERR_TRUNCATE);
		EXPECT(holds(inbox, room, previous + 7) && inbox[room] == GUARD);
		EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
	}
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
	return LARGE / 2;
}

/* More requests than the completion queue that Open MPI asks for. */
static size_t any_source(void)
{
	enum {
		EACH = 150
	};
	int values[EACH], seen[RANKS_MAX] = { 0 };
	MPI_Request requests[EACH];

	if (rank) {
		for (int i = 0; i < EACH; i++) {
			values[i] = rank * EACH + i;
			MPI_Isend(&values[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
		}
		MPI_Waitall(EACH, requests, MPI_STATUSES_IGNORE);
		return sizeof(values);
	}
	for (int i = 0; i < EACH * (ranks - 1); i++) {
		MPI_Status status;
		int value;

		MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		EXPECT(status.MPI_SOURCE > 0 && status.MPI_SOURCE < ranks);
		EXPECT(status.MPI_TAG == seen[status.MPI_SOURCE]++);
		EXPECT(value == status.MPI_SOURCE * EACH + status.MPI_TAG);
	}
	return 0;
}

static size_t strided(void)
{
	MPI_Datatype rows;

	MPI_Type_vector(64, 100, 256, MPI_BYTE, &rows);
	MPI_Type_commit(&rows);
	for (int row = 0; row < 64; row++)
		fill(outbox + row * 256, 100, rank * 64 + row);
	MPI_Sendrecv(outbox, 1, rows, next, 8, inbox, 6400, MPI_BYTE, previous, 8, WORLD,
		     MPI_STATUS_IGNORE);
	for (int row = 0; row < 64; row++)
		EXPECT(holds(inbox + row * 100, 100, previous * 64 + row));
	MPI_Type_free(&rows);
	return 6400;
}

static const struct test tests[] = {
	{ "sizes from 0 to 1 MiB", sizes },
	{ "a synchronous send waits for its receive", synchronous },
	{ "a probe leaves the message", probe },
	{ "a matched probe takes it", matched_probe },
	{ "a cancelled receive takes nothing", cancel },
	{ "a short buffer is an error, and is not overrun", truncation },
	{ "any source, in each sender's order", any_source },
	{ "a strided type", strided },
	{ 0 },
};

const struct group point_group = { .name = "point", .tests = tests };
