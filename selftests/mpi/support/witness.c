// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Preloaded into a program that is not ours, to read its statistics while they still exist. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>

#include "traffic.h"

__attribute__((visibility("default"))) int MPI_Finalize(void)
{
	const struct traffic own = traffic_read();
	uint64_t sum[2];
	int rank;

	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	PMPI_Reduce((uint64_t[]){ own.local, own.verbs }, sum, 2, MPI_UINT64_T, MPI_SUM, 0,
		    MPI_COMM_WORLD);
	if (!rank)
		printf("\ntraffic %" PRIu64 " %" PRIu64 "\n", sum[0], sum[1]);
	return PMPI_Finalize();
}
