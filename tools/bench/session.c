// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calls of libonesided that end the benchmark if anything is amiss. */
#include "session.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "message.h"

void session_open(struct session *session, enum onesided_link link, unsigned int depth)
{
	/* The same-host link is never asked for: it must be chosen by itself. */
	require(!setenv("ONESIDED_LINK", link == ONESIDED_LINK_VERBS ? "verbs" : "any", 1),
		"setenv");
	session->link = link;
	must(onesided_open(&session->ctx));
	must(onesided_ring_create(session->ctx, depth + EVENTS, EVENTS, &session->ring));
	must(onesided_queue_create(session->ring, depth, 0, &session->queue));
}

void session_invite(const struct session *session, const struct end *end)
{
	struct invitation invitation = { 0 };
	struct onesided_address bound;
	char any_port[ONESIDED_ADDRESS_SIZE];
	char ip[INET_ADDRSTRLEN];

	inet_ntop(AF_INET, &end->address, ip, sizeof(ip));
	snprintf(any_port, sizeof(any_port), "%s:0", ip);
	must(onesided_secret_generate(invitation.secret));
	must(onesided_listen(session->ctx, any_port, invitation.secret, &bound, NULL));
	onesided_address_text(&bound, invitation.address);
	for (unsigned int i = 0; i < end->partner_count; i++)
		message_send(end->partners[i], &invitation, sizeof(invitation));
}

static void check_status(const struct onesided_entry *entry, int status)
{
	if (entry->status != status)
		fail("an entry of kind %u says: %s", entry->kind,
		     onesided_status_text(entry->status));
}

static struct onesided_entry take(const struct session *session, enum onesided_kind kind,
				  int status)
{
	struct onesided_entry entry;

	must(onesided_wait(session->ring, &entry, 1, 1, NO_TIMEOUT));
	check_status(&entry, status);
	if (entry.kind != kind)
		fail("got an entry of kind %u instead of %u", entry.kind, kind);
	return entry;
}

struct onesided_entry session_await(const struct session *session, enum onesided_kind kind)
{
	return take(session, kind, 0);
}

uint32_t session_await_peer(const struct session *session)
{
	struct onesided_entry entry = session_await(session, ONESIDED_EVENT_PEER_UP);

	if (entry.data != session->link)
		fail("a peer is not on the %s link",
		     session->link == ONESIDED_LINK_VERBS ? "verbs" : "same-host");
	return entry.peer;
}

void session_await_loss(const struct session *session, int cause)
{
	take(session, ONESIDED_EVENT_PEER_DOWN, cause);
}

void session_run(const struct session *session, const struct onesided_op *ops,
		 unsigned int op_count, struct onesided_entry *entries, unsigned int count)
{
	int taken;

	if (must(onesided_submit_and_wait(session->queue, ops, op_count, count, NO_TIMEOUT)) !=
	    (int)op_count)
		fail("part of a batch was refused");
	taken = must(onesided_dequeue(session->ring, entries, count));
	/* Stopping the process, as a debugger does, cuts a wait short. */
	if ((unsigned int)taken < count)
		taken += must(onesided_wait(session->ring, entries + taken, count - taken,
					    count - taken, NO_TIMEOUT));
	for (int i = 0; i < taken; i++)
		check_status(&entries[i], 0);
}
