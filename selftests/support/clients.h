/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Clients that come to a target which makes no calls, leave something, and go. */
#ifndef SUPPORT_CLIENTS_H
#define SUPPORT_CLIENTS_H

#include "message.h"

#define CLIENTS_AT_ONCE 16

/* Each leaves a notification and a message with its number. @client has no event ring. */
static inline void come_and_go(struct node *client, const struct node *target, uint64_t first,
			       unsigned int count)
{
	uint32_t peers[CLIENTS_AT_ONCE];

	client->peer_key = target->key;
	for (unsigned int done = 0; done < count; done += CLIENTS_AT_ONCE) {
		for (unsigned int i = 0; i < CLIENTS_AT_ONCE; i++) {
			node_dial(client, target->address);
			peers[i] = client->peer;
			post(client, notifying(put_op(client, 0, 0, 0), first + done + i));
			post(client, send_op(client, first + done + i, NULL, 0));
		}
		drain(client->ring, 2 * CLIENTS_AT_ONCE);
		for (unsigned int i = 0; i < CLIENTS_AT_ONCE; i++)
			MUST(onesided_disconnect(client->ctx, peers[i]));
	}
}

/* Takes what clients up to that number have left, until each has gone. */
static inline void take_leftovers(struct node *target, unsigned int count)
{
	unsigned int notified = 0, gone = 0;

	for (uint64_t number = 0; number < count; number++)
		run(target, from_any(recv_op(target, number, NULL, 0)), 0);
	while (gone < count) {
		const struct onesided_entry event = next_entry(target->events);

		notified += event.kind == ONESIDED_EVENT_PUT && event.data < count;
		gone += event.kind == ONESIDED_EVENT_PEER_DOWN;
	}
	CHECK_EQ(count, notified);
}

#endif
