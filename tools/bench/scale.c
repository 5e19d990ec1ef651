// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What surrounds the put of the row "scale": the target's keys, and the initiator's peers. */
#include "scale.h"

#include <errno.h>

#include "message.h"

/* The timed put has one more of each. */
#define IDLE_PEERS 255
#define IDLE_KEYS 99999
/* Nearly all that a connection can hold, and a multiple of BATCH_MAX. */
#define RESOLVED_KEYS 16000
#define RESOLVED_EVERY (IDLE_KEYS / RESOLVED_KEYS)

/* The target's process holds the far end of each idle peer, in a context of its own. */
static struct session far_ends[IDLE_PEERS];
static struct invitation invitations[IDLE_PEERS];
static uint32_t idle_peers[IDLE_PEERS];

/* Each key has a region of its own: one word, which holds the key. */
static void offer_keys(const struct session *session, const struct end *end)
{
	static uint64_t words[IDLE_KEYS];
	uint64_t keys[BATCH_MAX];

	for (size_t i = 0; i < IDLE_KEYS; i++) {
		uint32_t region = 0;

		must(onesided_register(session->ctx, &words[i], sizeof(*words), 0, &region));
		must(onesided_key_create(session->ctx, region, 0, sizeof(*words),
					 ONESIDED_READ | ONESIDED_WRITE, &words[i]));
	}
	for (size_t sent = 0; sent < RESOLVED_KEYS; sent += BATCH_MAX) {
		for (size_t i = 0; i < BATCH_MAX; i++)
			keys[i] = words[(sent + i) * RESOLVED_EVERY];
		message_send(end->partners[0], keys, sizeof(keys));
	}
}

static void resolve_keys(const struct session *session, const struct end *end, uint32_t peer)
{
	static uint64_t words[BATCH_MAX];
	struct onesided_entry entries[BATCH_MAX];
	struct onesided_op ops[BATCH_MAX];
	uint64_t keys[BATCH_MAX];
	uint32_t region = 0;

	must(onesided_register(session->ctx, words, sizeof(words), 0, &region));
	for (size_t done = 0; done < RESOLVED_KEYS; done += BATCH_MAX) {
		message_receive(end->partners[0], keys, sizeof(keys));
		for (size_t i = 0; i < BATCH_MAX; i++)
			ops[i] = (struct onesided_op){ .opcode = ONESIDED_OP_GET,
						       .peer = peer,
						       .key = keys[i],
						       .length = sizeof(*words),
						       .local = i * sizeof(*words),
						       .region = region };
		session_run(session, ops, BATCH_MAX, entries, BATCH_MAX);
		for (size_t i = 0; i < BATCH_MAX; i++)
			if (words[i] != keys[i])
				fail("idle key %zu opened the wrong word", done + i);
	}
}

void scale_open(const struct session *session, const struct end *end, uint32_t peer)
{
	if (end->role == TARGET) {
		offer_keys(session, end);
		for (size_t i = 0; i < IDLE_PEERS; i++) {
			session_open(&far_ends[i], session->link, 1);
			session_invite(&far_ends[i], end);
		}
		return;
	}
	resolve_keys(session, end, peer);
	for (size_t i = 0; i < IDLE_PEERS; i++)
		message_receive(end->partners[0], &invitations[i], sizeof(*invitations));
}

/* One at a time, which spreads their heartbeats as a real job's are. */
void scale_rouse(const struct session *session, const struct end *end)
{
	for (size_t i = 0; i < IDLE_PEERS; i++) {
		if (end->role == INITIATOR)
			must(onesided_connect(session->ctx, invitations[i].address,
					      invitations[i].secret, &idle_peers[i]));
		session_await_peer(end->role == INITIATOR ? session : &far_ends[i]);
	}
}

/* The causes show that every peer was alive until now. */
void scale_rest(const struct session *session, const struct end *end)
{
	if (end->role == TARGET) {
		for (size_t i = 0; i < IDLE_PEERS; i++)
			session_await_loss(&far_ends[i], -ESHUTDOWN);
		return;
	}
	for (size_t i = 0; i < IDLE_PEERS; i++)
		must(onesided_disconnect(session->ctx, idle_peers[i]));
	for (size_t i = 0; i < IDLE_PEERS; i++)
		session_await_loss(session, -ECONNABORTED);
}
