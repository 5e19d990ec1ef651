// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An adapter takes packets from memory as its wire has room. rxe pushes them into
 * its interface's queue, and a queue pair dies when that refuses one. So the links
 * of such a device share a budget of packets in flight.
 *
 * A link with nothing in flight may always send a little. So it waits only for its
 * own completions, and a link that has been cut can slow the others but not stop them.
 */
#include "link/verbs/verbs.h"

/*
 * An interface queues 1,000 packets by default. Those are this host's budget, the
 * answers to the other host's reads, and the little that each link may always send.
 */
#define BUDGET_PACKETS	384

struct os_verbs_budget {
	atomic_t packets;
	atomic_t senders;	/* links that have some of them */
};

/* By the device's index. Two devices that share one only send less than they might. */
static struct os_verbs_budget budgets[32];

void os_verbs_join_budget(struct os_verbs *verbs)
{
	const struct os_link *link = &verbs->link;

	/* Packets to the device's own address pass no queue. */
	if (verbs->limits.overruns_queue &&
	    memcmp(link->local.ip, link->remote.ip, sizeof(link->local.ip)))
		verbs->budget = &budgets[verbs->device->index % ARRAY_SIZE(budgets)];
}

u32 os_verbs_budget_room(const struct os_verbs *verbs)
{
	const struct os_verbs_budget *budget = verbs->budget;
	/* One share stays free for the next link that has something to send. */
	const int shares = max(atomic_read(&budget->senders) + !verbs->packets, 1) + 1;
	const int packets = min(BUDGET_PACKETS / shares - (int)verbs->packets,
				BUDGET_PACKETS - atomic_read(&budget->packets));
	const int bytes = packets * (int)verbs->link.packet_size;

	if (bytes >= OS_FRAME_SIZE)
		return bytes;
	return verbs->packets ? 0 : OS_FRAME_SIZE;
}

void os_verbs_spend(struct os_verbs *verbs, struct os_verbs_work *work, u32 bytes)
{
	work->packets = DIV_ROUND_UP(bytes, verbs->link.packet_size);
	if (!verbs->packets)
		atomic_inc(&verbs->budget->senders);
	verbs->packets += work->packets;
	atomic_add(work->packets, &verbs->budget->packets);
}

void os_verbs_refund(struct os_verbs *verbs, struct os_verbs_work *work)
{
	atomic_sub(work->packets, &verbs->budget->packets);
	verbs->packets -= work->packets;
	work->packets = 0;
	if (!verbs->packets)
		atomic_dec(&verbs->budget->senders);
}
