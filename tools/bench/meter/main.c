// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Prints the table of `make instructions`, in a guest whose rdtsc counts them.
 * Each row is counted before the meter is started and again after, and the two
 * must agree, which shows that the meter has taken out its own cost.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#include "../fail.h"
#include "pair.h"

#define TOTALS "/sys/kernel/debug/meter"
#define START "/sys/module/meter/parameters/start"
#define MAX_LINKS 2
#define WARM_UPS 64
#define SAMPLES 31
/* Enough to take in what happens only now and then, yet most samples miss the timer. */
#define REPEATS 16
#define STREAM_REPEATS 4
#define TOLERANCE_PERCENT 1
#define NOPS 1000
#define NOPS_SLACK 10

struct count {
	/* Without the meter's own. */
	int64_t all;
	int64_t driver, target;
};

struct row {
	const char *name, *link;
	void (*work)(struct pair *pair);
	struct pair *pair;
	unsigned int puts;
	bool has_driver;
	/* The meter would take the target's calls for the initiator's. */
	bool target_calls;
	struct count bare;
};

static const struct row link_rows[] = {
	{ .name = "put8", .work = pair_put, .puts = 1 },
	{ .name = "put8x64", .work = pair_put_batch, .puts = BATCH },
	{ .name = "putstream", .work = pair_put_stream, .puts = BATCH },
	{ .name = "tag8", .work = pair_message, .puts = 1, .target_calls = true },
	{ .name = "tagstream", .work = pair_message_stream, .puts = BATCH, .target_calls = true },
};

#define LINK_ROWS (sizeof(link_rows) / sizeof(*link_rows))

static int totals_fd;

static void require_counting_clock(void)
{
	for (int i = 0; i < SAMPLES; i++) {
		uint64_t start = __rdtsc();

		__asm__ volatile(".rept %c0; nop; .endr" : : "i"(NOPS));
		if (__rdtsc() - start - NOPS <= NOPS_SLACK && getenv("GUEST_KERNEL"))
			return;
	}
	fail("this is no guest whose rdtsc counts instructions; run `make instructions`");
}

static void load_meter(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	require(fd >= 0, path);
	require(!syscall(SYS_finit_module, fd, "", 0), "cannot load the meter");
	close(fd);
	totals_fd = open(TOTALS, O_RDONLY | O_CLOEXEC);
	require(totals_fd >= 0, TOTALS);
}

static void start_meter(void)
{
	int fd = open(START, O_WRONLY | O_CLOEXEC);

	require(fd >= 0 && write(fd, "1", 1) == 1, "cannot start the meter");
	close(fd);
}

/* Its `all` is the meter's own total, negated. */
static struct count read_totals(void)
{
	struct count totals = { 0 };
	char text[80] = "";
	char *next = text;

	require(pread(totals_fd, text, sizeof(text) - 1, 0) > 0, TOTALS);
	totals.driver = strtoll(next, &next, 10);
	totals.target = strtoll(next, &next, 10);
	totals.all = -strtoll(next, &next, 10);
	return totals;
}

static int repeats_of(const struct row *row)
{
	return row->work == pair_message_stream ? STREAM_REPEATS : REPEATS;
}

static struct count sample(const struct row *row)
{
	struct count before, after;
	uint64_t start, elapsed;

	if (row->pair)
		pair_refill(row->pair);
	/* Whatever else wants the one CPU should have it now. */
	sched_yield();
	before = read_totals();
	start = __rdtsc();
	for (int i = repeats_of(row); i; i--)
		row->work(row->pair);
	elapsed = __rdtsc() - start;
	after = read_totals();
	if (row->pair)
		pair_verify(row->pair, row->puts);
	return (struct count){ (int64_t)elapsed + after.all - before.all,
			       after.driver - before.driver, after.target - before.target };
}

static int by_all(const void *a, const void *b)
{
	const struct count *left = a, *right = b;

	return (left->all > right->all) - (left->all < right->all);
}

/* Resolves the key, and has the target's worker map the window. */
static void warm_up(const struct row *row)
{
	for (int i = 0; i < WARM_UPS; i++) {
		row->work(row->pair);
		sched_yield();
	}
}

static struct count measure(const struct row *row)
{
	struct count samples[SAMPLES];

	warm_up(row);
	for (int i = 0; i < SAMPLES; i++)
		samples[i] = sample(row);
	qsort(samples, SAMPLES, sizeof(*samples), by_all);
	return samples[SAMPLES / 2];
}

/* Returns whether the figures can be trusted. */
static bool report(const struct row *row, struct count count)
{
	double each = repeats_of(row) * (row->puts ? row->puts : 1);
	int64_t ours = count.all - count.driver;

	printf("%-9s %-6s %7.0f ", row->name, row->link, ours / each);
	if (row->has_driver && !row->target_calls)
		printf("%10.0f %7.0f", (ours - count.target) / each, count.target / each);
	else
		printf("%10s %7s", "-", "-");
	printf(" %7.0f %7.0f %10.0f\n", count.driver / each, count.all / each,
	       row->bare.all / each);
	fflush(stdout);

	if (llabs(count.all - row->bare.all) * 100 > row->bare.all * TOLERANCE_PERCENT)
		warnx("%s counts differently with the meter and without", row->name);
	/* A long sample takes in a timer's softirq, which counts as the driver's. */
	else if (row->has_driver != (count.driver * 100 > count.all * TOLERANCE_PERCENT))
		warnx("%s has %s instructions of a driver", row->name,
		      count.driver ? "some" : "no");
	else
		return true;
	return false;
}

static void call_getppid(struct pair *unused)
{
	(void)unused;
	getppid();
}

static enum onesided_link parse_link(const char *name)
{
	if (!strcmp(name, "verbs"))
		return ONESIDED_LINK_VERBS;
	if (!strcmp(name, "local"))
		return ONESIDED_LINK_LOCAL;
	fail("a link is verbs or local, not '%s'", name);
}

int main(int argc, char **argv)
{
	static struct pair pairs[MAX_LINKS];
	struct row rows[1 + LINK_ROWS * MAX_LINKS] = {
		{ .name = "getppid", .link = "-", .work = call_getppid }
	};
	int links = argc - 2, count = 1;
	bool sound = true;

	if (links < 1 || links > MAX_LINKS)
		fail("usage: instructions METER.ko verbs|local [verbs|local]");
	require_counting_clock();
	for (int i = 0; i < links; i++) {
		const char *name = argv[2 + i];
		enum onesided_link link = parse_link(name);

		pair_open(&pairs[i], link);
		for (size_t j = 0; j < LINK_ROWS; j++, count++) {
			rows[count] = link_rows[j];
			rows[count].link = name;
			rows[count].pair = &pairs[i];
			rows[count].has_driver = link == ONESIDED_LINK_VERBS;
		}
	}

	/* Before both counts, since the mere loading of a module can shift them. */
	load_meter(argv[1]);
	/* A first batch changes what a lone put costs from then on. */
	for (int i = 0; i < count; i++)
		warm_up(&rows[i]);
	for (int i = 0; i < count; i++)
		rows[i].bare = measure(&rows[i]);
	start_meter();
	printf("%-9s %-6s %7s %10s %7s %7s %7s %10s\n", "row", "link", "ours", "initiator",
	       "target", "driver", "all", "unmetered");
	for (int i = 0; i < count; i++)
		sound &= report(&rows[i], measure(&rows[i]));
	puts("\nInstructions for each put, message or call. See docs/reference/performance.md.");

	for (int i = 0; i < links; i++)
		pair_close(&pairs[i]);
	return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
