// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "footprint.h"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

/* Two readings this close show that nothing is being freed any more. */
#define STEADY ((int64_t)(64 * KIB))

static char text[64 * KIB];

static void load(const char *path)
{
	FILE *file = fopen(path, "re");

	CHECK(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	CHECK(feof(file));
	fclose(file);
}

static int64_t sum_of(const char *label)
{
	const char *at = strstr(text, label);
	int64_t sum = 0;

	CHECK(at);
	for (; at; at = strstr(at + 1, label))
		sum += strtoll(at + strlen(label), NULL, 10);
	return sum;
}

static struct footprint reading(void)
{
	int refresh = open("/proc/sys/vm/stat_refresh", O_WRONLY | O_CLOEXEC);
	struct footprint now;

	/* A grace period of RCU, and then each CPU's share of the counts. */
	CHECK(!syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0));
	CHECK_EQ(1, write(refresh, "1", 1));
	close(refresh);

	load("/proc/meminfo");
	now.slab = sum_of("\nSlab:") * (int64_t)KIB;
	now.vmalloc = sum_of("\nVmallocUsed:") * (int64_t)KIB;
	now.total = (sum_of("MemTotal:") - sum_of("\nMemFree:") - sum_of("\nBuffers:") -
		     sum_of("\nCached:") - sum_of("\nAnonPages:")) *
		    (int64_t)KIB;
	/* Free pages on a CPU's own list are not in MemFree. */
	load("/proc/zoneinfo");
	now.total -= sum_of(" count:") * (int64_t)PAGE;
	return now;
}

static bool is_steady(struct footprint *last)
{
	int64_t before = last->total;

	*last = reading();
	return llabs(last->total - before) <= STEADY;
}

struct footprint footprint_now(void)
{
	struct footprint now = reading();

	EVENTUALLY(is_steady(&now));
	return now;
}

struct footprint footprint_since(struct footprint start)
{
	struct footprint now = footprint_now();

	return (struct footprint){ now.total - start.total, now.slab - start.slab,
				   now.vmalloc - start.vmalloc };
}
