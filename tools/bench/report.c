// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table. tools/bench/run makes bench.tsv of its first six columns. */
#include "report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "fail.h"

#define WANTED_UNFAIRNESS 1.1

/* Cuts a release such as "6.12.43+deb12-amd64" down to "6.12". */
static void shorten_release(char *release)
{
	char *minor = strchr(release, '.');

	if (minor)
		minor[1 + strspn(minor + 1, "0123456789")] = '\0';
}

static void print_number(int width, int decimals, double value)
{
	if (isnan(value))
		printf(" %*s", width, "-");
	else
		printf(" %*.*f", width, decimals, value);
}

void report_header(void)
{
	printf("%-6s %-12s %10s %10s %-4s %6s %6s %-6s %7s %7s\n", "kernel", "row",
	       side_names[OURS], side_names[OTHER], "unit", "ratio", "wanted", "met", "ours~%",
	       "other~%");
}

/* A comment line, as it does not fit the columns. */
static void report_fairness(const struct row *row, const struct timing timings[SIDES])
{
	double ours = timings[OURS].unfairness;

	printf("# %s, most to fewest acquisitions per process:", row->name);
	for (enum side side = 0; side < SIDES; side++) {
		printf(" %s", side_names[side]);
		print_number(1, 3, timings[side].unfairness);
		putchar(',');
	}
	printf(" wanted %.1f", WANTED_UNFAIRNESS);
	if (!isnan(ours))
		printf(", met %s", ours <= WANTED_UNFAIRNESS ? "yes" : "no");
	putchar('\n');
}

void report_row(const struct row *row, const struct timing timings[SIDES])
{
	double ratio = timings[OURS].median / timings[OTHER].median;
	const char *met = "-";
	struct utsname host;
	double wanted;

	require(!uname(&host), "uname");
	shorten_release(host.release);
	wanted = row->wanted[strcmp(host.release, "6.1") ? LINUX_LATER : LINUX_6_1];
	if (timings[OURS].crowded || timings[OTHER].crowded)
		met = "busy";
	else if (wanted != REPORT && !isnan(ratio))
		met = ratio <= wanted ? "yes" : "no";

	/* In the rig's guests, a kernel goes by the rig's name for it. */
	printf("%-6s %-12s", getenv("GUEST_KERNEL") ?: host.release, row->name);
	for (enum side side = 0; side < SIDES; side++)
		print_number(10, 2, timings[side].median * 1e6);
	printf(" %-4s", "us");
	print_number(6, 3, ratio);
	print_number(6, 2, wanted == REPORT ? NAN : wanted);
	printf(" %-6s", met);
	for (enum side side = 0; side < SIDES; side++)
		print_number(7, 0, timings[side].spread * 100);
	putchar('\n');
	if (row->flags & CONTENDED)
		report_fairness(row, timings);
	require(!fflush(stdout), "stdout");
}
