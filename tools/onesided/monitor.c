// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "command.h"
#include "util/netlink.h"
#include "util/output.h"
#include "util/repeat.h"

#define PART_SIZE 256

enum {
	COUNT
};

static const struct wording {
	/* What the handle names, if there is one. */
	const char *object;
	const char *verb;
} wordings[] = {
	[ONESIDED_GENL_OPENED] = { NULL, "opened" },
	[ONESIDED_GENL_CLOSED] = { NULL, "closed" },
	[ONESIDED_GENL_LISTENING] = { "listener", "listening" },
	[ONESIDED_GENL_UNLISTENED] = { "listener", "closed" },
	[ONESIDED_GENL_PEER_UP] = { "peer", "up" },
	[ONESIDED_GENL_PEER_DOWN] = { "peer", "down" },
	[ONESIDED_GENL_FLOOD] = { "peer", "has as many messages waiting as it may" },
};

static void print_stamped(const char *text)
{
	char time_of_day[sizeof("00:00:00")];
	struct timespec now;
	struct tm local;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(time_of_day, sizeof(time_of_day), "%T", localtime_r(&now.tv_sec, &local));
	print("%s.%03ld %s\n", time_of_day, now.tv_nsec / 1000000, text);
}

static void report(const struct record *record, void *state)
{
	const uint64_t event = record_number(record, ONESIDED_A_EVENT);
	const int cause = (int)record_number(record, ONESIDED_A_CAUSE);
	char name[QUOTED_SIZE], address[ONESIDED_ADDRESS_SIZE];
	char object[PART_SIZE] = "", why[PART_SIZE] = "", line[QUOTED_SIZE + 3 * PART_SIZE];
	uint64_t *left = state;

	/* A newer module may have more events. */
	if (!*left || record->command != ONESIDED_CMD_EVENT || event >= MNL_ARRAY_SIZE(wordings))
		return;
	if (wordings[event].object)
		snprintf(object, sizeof(object), "%s %" PRIu64 " at %s ", wordings[event].object,
			 record_number(record, ONESIDED_A_HANDLE),
			 attribute_address(record_find(record, ONESIDED_A_ADDRESS), address));
	if (cause)
		snprintf(why, sizeof(why), ": %s (%s)", onesided_status_text(-cause),
			 strerrorname_np(cause) ?: "?");
	snprintf(line, sizeof(line), "pid %" PRIu64 " %s context %" PRIu64 ": %s%s%s",
		 record_number(record, ONESIDED_A_PID),
		 attribute_quoted(record_find(record, ONESIDED_A_COMM), name),
		 record_number(record, ONESIDED_A_CONTEXT), object, wordings[event].verb, why);
	print_stamped(line);
	--*left;
}

static void monitor(const struct arguments *arguments)
{
	uint64_t left = repeat_count(arguments->options[COUNT]);
	struct netlink netlink;

	netlink_open(&netlink);
	netlink_subscribe(&netlink);
	print_stamped("listening for events");
	while (left)
		if (!netlink_events(&netlink, report, &left))
			print_stamped("events were lost: they came faster than they were read");
	netlink_close(&netlink);
}

const struct command monitor_command = {
	.name = "monitor",
	.synopsis = "[--count N]",
	.summary = "Print a line whenever a context, a listener or a peer comes or goes.",
	.details = "The first line says that it is listening; a script can wait for that.\n\n"
		   "  --count N  end after N events\n",
	.options = { [COUNT] = "count" },
	.run = monitor,
};
