// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Closing a context in a forked child harms neither process. */
#include <sys/mman.h>

#include "support/harness.h"
#include "support/target.h"

static void *first_ring_mapping(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	void *start = NULL;
	char line[512];

	CHECK(maps);
	while (!start && fgets(line, sizeof(line), maps))
		if (strstr(line, " rw-s ") && strstr(line, "onesided"))
			sscanf(line, "%p", &start);
	fclose(maps);
	CHECK(start);
	return start;
}

TEST(close_in_child)
{
	struct node node;
	char *place;
	pid_t child;

	node_open(&node);
	place = first_ring_mapping();
	child = fork_child();
	if (!child) {
		CHECK(place == mmap(place, PAGE, PROT_READ,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
		onesided_close(node.ctx);
		_exit(*place);
	}
	EXPECT_EQ(0, reap(child));
	node_key(&node, 0, PAGE, ONESIDED_READ);
	node_close(&node);
}

TEST_HARNESS_MAIN
