// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "injection.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define SLAB "/sys/kernel/debug/failslab/"
#define PAGES "/sys/kernel/debug/fail_page_alloc/"
#define COPIES "/sys/kernel/debug/fail_usercopy/"
#define CACHE(name) "/sys/kernel/slab/" name "/failslab"
/* The kernel counts down from this. */
#define BUDGET 1000000000

static int nth_fd, chance_fd, budget_fd;
static unsigned int percent;

static int must_open(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		FAIL("cannot open %s: %m", path);
	return fd;
}

static bool put_number(int fd, long value)
{
	char text[24];

	return write(fd, text, snprintf(text, sizeof(text), "%ld", value)) > 0;
}

static void set(const char *path, long value)
{
	int fd = must_open(path);

	CHECK(put_number(fd, value));
	close(fd);
}

/* A worker may have exited, and a cache that was merged refuses. */
static void set_all(const char *pattern, long value)
{
	unsigned int done = 0;
	glob_t paths;

	CHECK(!glob(pattern, GLOB_NOSORT, NULL, &paths));
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		int fd = open(paths.gl_pathv[i], O_WRONLY | O_CLOEXEC);

		done += fd >= 0 && put_number(fd, value);
		close(fd);
	}
	globfree(&paths);
	CHECK(done);
}

/* Never kmemleak's own, which would give up the search for leaks. */
static void choose_caches(bool all)
{
	set_all(CACHE("*"), all);
	set_all(CACHE("kmalloc-cg-*"), 1);
	set_all(CACHE("onesided_*"), 1);
	set(CACHE("radix_tree_node"), 1);
	set_all(CACHE("kmemleak_*"), 0);
	set(SLAB "cache-filter", 1);
	set(SLAB "verbose", 0);
}

void faults_choose_own(void)
{
	choose_caches(true);
	set(SLAB "ignore-gfp-wait", 0);
	set(PAGES "ignore-gfp-wait", 0);
	set(PAGES "ignore-gfp-highmem", 0);
	set(PAGES "min-order", 0);
	set(PAGES "verbose", 0);
	set(COPIES "verbose", 0);
	nth_fd = must_open("/proc/thread-self/fail-nth");
}

void fault_arm(unsigned int nth)
{
	CHECK(put_number(nth_fd, nth));
}

/* A fault that is still due may strike these very calls. */
bool fault_disarm(void)
{
	char left[24];
	bool struck = pread(nth_fd, left, sizeof(left), 0) > 0 && left[0] == '0';

	CHECK(put_number(nth_fd, 0) || errno == EFAULT);
	return struck;
}

/* Later workers inherit the mark from kthreadd. */
static void mark_workers(void)
{
	glob_t names;

	set("/proc/2/make-it-fail", 1);
	CHECK(!glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &names));
	for (size_t i = 0; i < names.gl_pathc; i++) {
		const char *path = names.gl_pathv[i];
		int fd = open(path, O_RDONLY | O_CLOEXEC);
		char text[64] = "";
		bool is_worker = read(fd, text, sizeof(text) - 1) > 0 && strstr(text, "kworker/");

		close(fd);
		if (!is_worker)
			continue;
		snprintf(text, sizeof(text), "%.*smake-it-fail",
			 (int)(strlen(path) - strlen("comm")), path);
		fd = open(text, O_WRONLY | O_CLOEXEC);
		CHECK(put_number(fd, 1) || access(text, F_OK));
		close(fd);
	}
	globfree(&names);
}

/*
 * Each driver has a place where it does not survive a failure. rxe breaks the queue pair through
 * which rdma_cm talks, and nothing connects again. siw, while accepting, frees its listener.
 */
static void spare_the_drivers_weak_spot(void)
{
	shell("set -- $(grep -A1 ' %s$' /proc/kallsyms | cut -d' ' -f1) && "
	      "echo 0x$1 >" SLAB "reject-start && echo 0x$2 >" SLAB "reject-end",
	      strcmp(rig_variable("GUEST_RDMA"), "siw") ? "rxe_requester" : "siw_cm_work_handler");
}

void faults_choose_storm(struct storm storm)
{
	choose_caches(storm.everywhere);
	if (storm.everywhere)
		spare_the_drivers_weak_spot();
	if (storm.place == STORM_WORKERS)
		mark_workers();
	/* No softirq passes the filter of tasks. */
	set(SLAB "task-filter", storm.place == STORM_WORKERS);
	set(SLAB "ignore-gfp-wait", storm.place == STORM_ATOMIC);
	set(SLAB "interval", storm.interval);
	set(SLAB "times", BUDGET);
	percent = storm.percent;
	chance_fd = must_open(SLAB "probability");
	budget_fd = must_open(SLAB "times");
}

void storm_start(void)
{
	CHECK(put_number(chance_fd, percent));
}

void storm_stop(void)
{
	CHECK(put_number(chance_fd, 0));
}

long storm_faults(void)
{
	char text[24] = "";

	CHECK(read(budget_fd, text, sizeof(text) - 1) > 0);
	return BUDGET - strtol(text, NULL, 10);
}

/* The marks on caches and workers mean nothing without these. */
void faults_end(void)
{
	set(SLAB "probability", 0);
	set(SLAB "interval", 1);
	set(SLAB "reject-start", 0);
	set(SLAB "reject-end", 0);
	set(SLAB "task-filter", 0);
	set(SLAB "cache-filter", 0);
	set(SLAB "ignore-gfp-wait", 1);
	set(PAGES "ignore-gfp-wait", 1);
	set(PAGES "ignore-gfp-highmem", 1);
	set(PAGES "min-order", 1);
}
