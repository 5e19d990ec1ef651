// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "command.h"
#include "util/output.h"
#include "util/repeat.h"
#include "util/sample.h"
#include "util/size.h"

#define CLEAR_SCREEN "\033[H\033[J"
/* The heading, the count of what did not fit, and the cursor's line. */
#define SPARE_LINES 3
#define LABEL_SIZE (ONESIDED_ADDRESS_SIZE + PROCESS_NAME_SIZE)

enum {
	INTERVAL,
	COUNT
};

/* A process or a peer, with its rows in the newer sample. */
struct line {
	const struct row *first, *end;
	double rates[TOTALS];
};

struct table {
	struct sample before, now;
	/* How many lines the table has, and how many of them fit. */
	size_t lines, height;
};

static void add_rates(const struct table *table, const struct row *row, struct line *line)
{
	const struct row *old = sample_find(&table->before, row);

	for (int i = 0; i < TOTALS; i++) {
		/* A peer that the older sample lacks began at 0. */
		const uint64_t base = old && old->totals[i] <= row->totals[i] ? old->totals[i] : 0;

		line->rates[i] +=
			(double)(row->totals[i] - base) / (table->now.time - table->before.time);
	}
}

static int busiest_first(const void *a, const void *b)
{
	const struct line *left = a, *right = b;
	double lead = left->rates[BYTES_OUT] + left->rates[BYTES_IN] -
		      (right->rates[BYTES_OUT] + right->rates[BYTES_IN]);

	if (lead == 0)
		lead = left->rates[OPERATIONS] - right->rates[OPERATIONS];
	if (lead == 0)
		lead = (double)(right->first - left->first);
	return (lead < 0) - (lead > 0);
}

static void print_line(struct table *table, const struct line *line, const char *label)
{
	char out[SIZE_TEXT_SIZE], in[SIZE_TEXT_SIZE];

	if (table->lines++ < table->height)
		print("%10s %10s %10.1f %8.1f  %s\n", size_text(line->rates[BYTES_OUT], out),
		      size_text(line->rates[BYTES_IN], in), line->rates[OPERATIONS],
		      line->rates[ERRORS], label);
}

static struct line *new_lines(size_t most)
{
	struct line *lines = calloc(most + 1, sizeof(*lines));

	if (!lines)
		die("out of memory");
	return lines;
}

static void print_process(struct table *table, const struct line *process)
{
	struct line *peers = new_lines(process->end - process->first);
	char label[LABEL_SIZE];
	size_t count = 0;

	snprintf(label, sizeof(label), "pid %u %s", process->first->pid, process->first->process);
	print_line(table, process, label);
	for (const struct row *row = process->first; row < process->end; row++) {
		if (!row->is_peer)
			continue;
		peers[count].first = row;
		add_rates(table, row, &peers[count++]);
	}
	qsort(peers, count, sizeof(*peers), busiest_first);
	for (size_t i = 0; i < count; i++) {
		const struct row *row = peers[i].first;

		snprintf(label, sizeof(label), "  context %u peer %u at %s", row->context,
			 row->peer, row->address);
		print_line(table, &peers[i], label);
	}
	free(peers);
}

/* Every process outside this PID namespace has the id 0, so those go by context. */
static bool same_process(const struct row *a, const struct row *b)
{
	return a->pid == b->pid && (a->pid || a->context == b->context);
}

static void print_table(struct table *table)
{
	struct line *processes = new_lines(table->now.count);
	size_t count = 0;

	for (size_t i = 0; i < table->now.count; i++) {
		const struct row *row = &table->now.rows[i];

		if (!i || !same_process(row - 1, row))
			processes[count++].first = row;
		processes[count - 1].end = row + 1;
		add_rates(table, row, &processes[count - 1]);
	}
	qsort(processes, count, sizeof(*processes), busiest_first);

	table->lines = 0;
	print("%10s %10s %10s %8s  %s\n", "out/s", "in/s", "ops/s", "errors/s", "process or peer");
	for (size_t i = 0; i < count; i++)
		print_process(table, &processes[i]);
	if (table->lines > table->height)
		print("and %zu more\n", table->lines - table->height);
	free(processes);
}

static void redraw(struct table *table)
{
	struct winsize window = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	table->height =
		window.ws_row > SPARE_LINES ? (size_t)window.ws_row - SPARE_LINES : SIZE_MAX;
	print(CLEAR_SCREEN);
	print_table(table);
}

static void top(const struct arguments *arguments)
{
	const double interval = repeat_interval(arguments->options[INTERVAL]);
	const bool live = !arguments->options[COUNT] && isatty(STDOUT_FILENO);
	struct table table = { .height = SIZE_MAX };
	uint64_t left = repeat_count(arguments->options[COUNT]);
	struct netlink netlink;

	netlink_open(&netlink);
	sample_take(&table.now, &netlink);
	while (left--) {
		const struct sample spare = table.before;

		table.before = table.now;
		table.now = spare;
		poll(NULL, 0, (int)(interval * 1000));
		sample_take(&table.now, &netlink);
		if (live) {
			redraw(&table);
		} else {
			print_table(&table);
			print("\n");
		}
	}
	netlink_close(&netlink);
	free(table.before.rows);
	free(table.now.rows);
}

const struct command top_command = {
	.name = "top",
	.synopsis = "[--interval S] [--count N]",
	.summary = "Show live rates for each process and peer, the busiest first.",
	.details = "A put or a get is counted at the end that started it.\n\n"
		   "  --interval S  the seconds between tables; by default 1\n"
		   "  --count N     print N whole tables, one below another, and end\n",
	.options = { [INTERVAL] = "interval", [COUNT] = "count" },
	.run = top,
};
