// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Rank 1 exits without a word, and rank 0 goes on sending to it and probing. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_SECONDS 10

int main(int argc, char **argv)
{
	int rank, found, error = 0, pid = getpid();

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	if (rank) {
		MPI_Ssend(&pid, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
		_exit(0);
	}
	MPI_Recv(&pid, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	while (!kill(pid, 0))
		usleep(1000);
	error = MPI_Send(&pid, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
	for (const time_t end = time(NULL) + PATIENCE_SECONDS; !error && time(NULL) < end;)
		error = MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
	puts(error ? "the survivor got an error" : "the survivor heard nothing");
	fflush(stdout);
	_exit(1);
}
