// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The options of commands that go on until they are stopped. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "output.h"
#include "repeat.h"

#define SHORTEST_INTERVAL 0.01
#define LONGEST_INTERVAL 3600

uint64_t repeat_count(const char *text)
{
	uint64_t count;
	char *end;

	if (!text)
		return UINT64_MAX;
	errno = 0;
	count = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || !count)
		die("--count '%s' is not a whole number above 0", text);
	return count;
}

double repeat_interval(const char *text)
{
	char *end = "";
	const double seconds = text ? strtod(text, &end) : 1;

	if (*end || !(seconds >= SHORTEST_INTERVAL && seconds <= LONGEST_INTERVAL))
		die("--interval '%s' is not a number of seconds from %g to %d", text,
		    SHORTEST_INTERVAL, LONGEST_INTERVAL);
	return seconds;
}
