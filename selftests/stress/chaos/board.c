// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "board.h"

#include <stdio.h>
#include <string.h>

const char *const fault_names[FAULTS] = {
	[REVOKE] = "revoke",
	[STALE_TARGET] = "stale target",
	[STALE_SINK] = "stale sink",
	[DISCONNECT] = "disconnect",
	[CLOSE] = "close",
	[KILL] = "kill",
	[STOP] = "stop",
	[LOSS] = "loss",
	[DELAY] = "delay",
	[REORDER] = "reorder",
	[CUT] = "cut",
	[DEVICE] = "device",
};

const char *const deed_names[DEEDS] = {
	[PUT] = "put",
	[GET] = "get",
	[VECTOR] = "vector",
	[NOTIFY] = "notification",
	[ATOMIC] = "atomic",
	[LOCK] = "lock, unlock",
	[COUNTED] = "counted put",
	[GATED] = "gate, wait",
	[FLUSH] = "flush",
	[LOOKUP] = "lookup",
	[EAGER] = "eager send",
	[PULLED] = "pulled send",
	[RECEIVE] = "receive",
};

const char *const route_names[ROUTES] = { "same-host", "loopback", "wire" };

static void add(uint64_t *sum, const uint64_t *more, int count)
{
	for (int i = 0; i < count; i++)
		sum[i] += peek(&more[i]);
}

void counts_add(struct counts *sum, const struct counts *more)
{
	add(sum->faults, more->faults, FAULTS);
	for (int deed = 0; deed < DEEDS; deed++)
		add(sum->succeeded[deed], more->succeeded[deed], ROUTES);
	add(sum->failed, more->failed, DEEDS);
	add(sum->statuses, more->statuses, ERRNOS);
	add(sum->causes, more->causes, ERRNOS);
}

uint64_t counts_faults(const struct counts *counts)
{
	uint64_t sum = 0;

	for (int fault = 0; fault < FAULTS; fault++)
		sum += counts->faults[fault];
	return sum;
}

uint64_t counts_on_route(const struct counts *counts, enum route route)
{
	uint64_t sum = 0;

	for (int deed = 0; deed < DEEDS; deed++)
		sum += counts->succeeded[deed][route];
	return sum;
}

uint64_t counts_succeeded(const struct counts *counts)
{
	return counts_on_route(counts, SAME_HOST) + counts_on_route(counts, LOOPBACK) +
	       counts_on_route(counts, WIRE);
}

static void print_errnos(const char *title, const uint64_t *counts)
{
	printf("# %s:", title);
	for (int error = 1; error < ERRNOS; error++)
		if (counts[error])
			printf(" %s %ju", strerrorname_np(error), (uintmax_t)counts[error]);
	printf("\n");
}

void counts_print(const struct counts *counts)
{
	printf("# %ju faults", (uintmax_t)counts_faults(counts));
	for (int fault = 0; fault < FAULTS; fault++)
		printf("%s %s %ju", fault ? "," : ":", fault_names[fault],
		       (uintmax_t)counts->faults[fault]);
	printf("\n# %ju operations succeeded\n# %-12s", (uintmax_t)counts_succeeded(counts), "");
	for (int route = 0; route < ROUTES; route++)
		printf(" %9s", route_names[route]);
	printf(" %9s\n", "failed");
	for (int deed = 0; deed < DEEDS; deed++) {
		printf("# %-12s", deed_names[deed]);
		for (int route = 0; route < ROUTES; route++)
			printf(" %9ju", (uintmax_t)counts->succeeded[deed][route]);
		printf(" %9ju\n", (uintmax_t)counts->failed[deed]);
	}
	print_errnos("operations ended with", counts->statuses);
	print_errnos("connections ended with", counts->causes);
	fflush(stdout);
}
