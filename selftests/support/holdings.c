// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "holdings.h"

#include <errno.h>
#include <fcntl.h>
#include <onesided.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

#define MEMLOCK (64 * MIB)
#define DESCRIPTORS 16

static int64_t first_pinned;
static uint64_t first_free;
static uid_t user;

void write_as_root(const char *path, const char *text)
{
	int fd;

	CHECK(!seteuid(0));
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		FAIL("cannot write %s to %s: %m", text, path);
	close(fd);
	CHECK(!seteuid(user));
}

/* By anybody in the guest. */
static int64_t pages_pinned(void)
{
	FILE *file;
	char name[64];
	int64_t pinned = 0;
	intmax_t value;
	int found = 0;

	/* Each CPU keeps a share of the counts to itself until then. */
	write_as_root("/proc/sys/vm/stat_refresh", "1");
	file = fopen("/proc/vmstat", "re");
	CHECK(file);
	while (found < 2 && fscanf(file, "%63s %jd", name, &value) == 2) {
		if (strncmp(name, "nr_foll_pin_", strlen("nr_foll_pin_")))
			continue;
		pinned += strstr(name, "acquired") ? value : -value;
		found++;
	}
	fclose(file);
	CHECK_EQ(2, found);
	return pinned;
}

void holdings_start(void)
{
	struct rlimit memlock = { MEMLOCK, MEMLOCK };

	user = 100000 + getpid();
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &memlock));
	CHECK(!setresuid(user, user, 0));
	first_pinned = pages_pinned();
	first_free = free_descriptors();
}

int64_t bytes_charged(int context_fd)
{
	struct onesided_cmd_register too_much = { .size = sizeof(too_much), .length = 2 * MEMLOCK };

	CHECK_EQ(-EDQUOT, try_ioctl(context_fd, ONESIDED_IOC_REGISTER, &too_much));
	return (int64_t)too_much.out_limit.used;
}

uint64_t free_descriptors(void)
{
	int copies[DESCRIPTORS];
	uint64_t set = 0;

	for (int i = 0; i < DESCRIPTORS; i++) {
		copies[i] = dup(STDERR_FILENO);
		CHECK(copies[i] >= 0 && copies[i] < 64);
		set |= 1ULL << copies[i];
	}
	for (int i = 0; i < DESCRIPTORS; i++)
		close(copies[i]);
	return set;
}

void check_all_returned(void)
{
	struct onesided *ctx;

	CHECK_EQ(first_free, free_descriptors());
	MUST(onesided_open(&ctx));
	EVENTUALLY(!bytes_charged(onesided_fd(ctx)));
	onesided_close(ctx);
	/* Fewer, if an earlier test's context was still ending. */
	EVENTUALLY(pages_pinned() <= first_pinned);
}
