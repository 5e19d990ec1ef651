// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <string.h>
#include <unistd.h>

#include "netlink.h"
#include "traffic.h"

struct tally {
	struct traffic traffic;
	/* Whether the last context in the dump is this process's. */
	bool ours;
};

static uint64_t number(const struct record *record, int attribute)
{
	return attribute_number(record_find(record, attribute));
}

static void count(const struct record *record, void *state)
{
	const struct nlattr *link = record_find(record, ONESIDED_A_LINK);
	struct tally *tally = state;
	uint64_t bytes;

	if (record->command == ONESIDED_CMD_CONTEXT)
		tally->ours = number(record, ONESIDED_A_PID) == (uint64_t)getpid();
	if (record->command != ONESIDED_CMD_PEER || !tally->ours || !link)
		return;
	bytes = number(record, ONESIDED_A_BYTES_OUT) + number(record, ONESIDED_A_BYTES_IN);
	if (!strcmp(mnl_attr_get_str(link), "verbs"))
		tally->traffic.verbs += bytes;
	else
		tally->traffic.local += bytes;
}

struct traffic traffic_read(void)
{
	struct tally tally = { 0 };
	struct netlink netlink;

	netlink_open(&netlink);
	netlink_dump(&netlink, count, &tally);
	netlink_close(&netlink);
	return tally.traffic;
}
