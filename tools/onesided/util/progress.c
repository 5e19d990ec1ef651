// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The progress bar. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "clock.h"
#include "progress.h"
#include "size.h"

#define REDRAW_SECONDS 0.1
#define MAX_COLUMNS 80
#define ERASE_TO_END "\033[K"

static struct {
	bool shown;
	uint64_t done, total;
	double started, drawn;
} bar;

/* One less than the terminal has, because a full line would wrap. */
static int usable_columns(void)
{
	struct winsize window = { 0 };

	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	return (window.ws_col ? MIN(window.ws_col, MAX_COLUMNS) : MAX_COLUMNS) - 1;
}

static void draw(double now)
{
	char done[SIZE_TEXT_SIZE], rate[SIZE_TEXT_SIZE], figures[MAX_COLUMNS], marks[MAX_COLUMNS];
	const int columns = usable_columns();
	const double share = bar.total ? MIN((double)bar.done / (double)bar.total, 1) : 0;
	const int length =
		snprintf(figures, sizeof(figures), "%10s %10s/s", size_text((double)bar.done, done),
			 size_text(bar.done ? (double)bar.done / (now - bar.started) : 0, rate));
	const int width = columns - length - (int)strlen("100% [] ");

	memset(marks, '#', sizeof(marks));
	if (bar.total && width > 0)
		fprintf(stderr, "\r%3d%% [%-*.*s] %s" ERASE_TO_END, (int)(100 * share), width,
			(int)(width * share), marks, figures);
	else
		fprintf(stderr, "\r%.*s" ERASE_TO_END, columns, figures);
	bar.drawn = now;
}

void progress_start(uint64_t total, int data_fd)
{
	bar.shown = isatty(STDERR_FILENO) && !isatty(data_fd);
	bar.total = total;
	bar.started = clock_seconds();
}

void progress_add(uint64_t bytes)
{
	double now;

	if (!bar.shown)
		return;
	bar.done += bytes;
	now = clock_seconds();
	if (now - bar.drawn >= REDRAW_SECONDS)
		draw(now);
}

void progress_finish(void)
{
	if (!bar.shown)
		return;
	draw(clock_seconds());
	fputc('\n', stderr);
	bar.shown = false;
}

void progress_erase(void)
{
	if (bar.shown)
		fputs("\r" ERASE_TO_END, stderr);
	bar.shown = false;
}
