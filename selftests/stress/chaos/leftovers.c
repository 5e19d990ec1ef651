// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "leftovers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/check.h"

/* For half-empty slabs and idle kernel threads. A few dozen connections hold as much. */
#define SLACK ((int64_t)(4 * MIB))

/* The line is like "0: rxe0: pd 1 cq 1 qp 1 cm_id 0 mr 0". */
static int64_t device_objects(void)
{
	FILE *pipe = popen("rdma resource show", "re");
	char line[256], *at;
	int64_t sum = 0;

	CHECK(pipe && fgets(line, sizeof(line), pipe));
	CHECK(!pclose(pipe));
	at = strrchr(line, ':');
	CHECK(at);
	while ((at = strpbrk(at, "0123456789")))
		sum += strtoll(at, &at, 10);
	return sum;
}

struct census census_now(void)
{
	struct census now = { .device_objects = device_objects() };

	/* This also brings the counts of pins up to date. */
	now.memory = footprint_now();
	now.memory.total -= number_in("/proc/meminfo", "SReclaimable:") * (int64_t)KIB;
	now.pinned_pages = number_in("/proc/vmstat", "nr_foll_pin_acquired") -
			   number_in("/proc/vmstat", "nr_foll_pin_released");
	now.module_users = number_in("/sys/module/onesided/refcnt", "");
	return now;
}

/* KASAN holds on to what is freed. There the rig's scan for leaks takes this one's place. */
static int64_t growth(const struct census *start, const struct census *now)
{
	if (!strcmp(rig_variable("GUEST_KERNEL"), "debug"))
		return now->memory.vmalloc - start->memory.vmalloc;
	return now->memory.total - start->memory.total;
}

void check_no_leftovers(const struct census *start)
{
	int64_t since = now_ms();
	struct census now;
	bool back;

	/* An earlier program's last contexts may have been in the first count. */
	do {
		now = census_now();
		back = now.pinned_pages <= start->pinned_pages &&
		       now.module_users <= start->module_users &&
		       now.device_objects <= start->device_objects && growth(start, &now) <= SLACK;
	} while (!back && now_ms() - since < patience_ms());
	fprintf(stderr,
		"# left over: %jd pinned pages, %jd users of the module, %jd device objects, %jd KiB\n",
		(intmax_t)(now.pinned_pages - start->pinned_pages),
		(intmax_t)(now.module_users - start->module_users),
		(intmax_t)(now.device_objects - start->device_objects),
		(intmax_t)(growth(start, &now) / (int64_t)KIB));
	CHECK(back);
}
