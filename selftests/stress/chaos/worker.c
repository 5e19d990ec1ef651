// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "session.h"

#define FIRST_PORT 7100
/* Far more than there are workers: a connection can be replaced before it is seen to be dead. */
#define SESSIONS 64
#define DEPTH 2048
#define EVENTS 64
#define RETRY_MS 100

struct worker self;

static struct session *sessions[SESSIONS];
static struct {
	uint32_t peer;
	int64_t not_before;
} dials[EVERYONE];
static uint32_t listener;
static int64_t listen_not_before;

/* The last of each guest keeps to the device, and listens at an address that goes with it. */
static bool insists_on_verbs(void)
{
	return self.number % WORKERS == WORKERS - 1;
}

static void open_context(void)
{
	MUST(onesided_open(&self.ctx));
	MUST(onesided_set_option(self.ctx, ONESIDED_OPT_LINK,
				 insists_on_verbs() ? ONESIDED_LINK_VERBS : ONESIDED_LINK_ANY));
	MUST(onesided_set_option(self.ctx, ONESIDED_OPT_DEADLINE_MS, short_deadline_ms()));
	MUST(onesided_set_option(self.ctx, ONESIDED_OPT_EAGER_BYTES, EAGER_BYTES));
	/* Or the debug kernel's calls would seldom be a burst. */
	MUST(onesided_set_option(self.ctx, ONESIDED_OPT_GATHER_US, 10000));
	MUST(onesided_ring_create(self.ctx, DEPTH + EVENTS, EVENTS, &self.ring));
	MUST(onesided_queue_create(self.ring, DEPTH, 0, &self.queue));
	commons_open();
}

static const char *address_of(int number, bool wildcard)
{
	static char address[ONESIDED_ADDRESS_SIZE];

	snprintf(address, sizeof(address), "%s:%d",
		 wildcard ? "0.0.0.0" : guest_host(number / WORKERS, AF_INET), FIRST_PORT + number);
	return address;
}

/* The device may be away, and a killed predecessor gives up the port only after it has gone. */
static void keep_listening(int64_t now)
{
	int status;

	if (listener || now < listen_not_before)
		return;
	status = onesided_listen(self.ctx, address_of(self.number, !insists_on_verbs()), SECRET,
				 NULL, &listener);
	if (status != -EADDRINUSE && status != -ENODEV)
		MUST(status);
	listen_not_before = now + RETRY_MS;
}

/* One of each pair dials, in such a way that every worker both dials and accepts. */
static void keep_dialling(int64_t now)
{
	for (int other = 0; other < EVERYONE; other++)
		if (other != self.number && (other > self.number) == (other + self.number) % 2 &&
		    !dials[other].peer && now >= dials[other].not_before)
			MUST(onesided_connect(self.ctx, address_of(other, false), SECRET,
					      &dials[other].peer));
}

static struct session *session_of(uint32_t peer)
{
	for (int slot = 0; slot < SESSIONS; slot++)
		if (sessions[slot] && sessions[slot]->peer == peer && !sessions[slot]->down)
			return sessions[slot];
	return NULL;
}

static void peer_up(const struct onesided_entry *event)
{
	int slot = 0;

	CHECK(!session_of(event->peer));
	while (sessions[slot])
		CHECK(++slot < SESSIONS);
	sessions[slot] = session_open(slot, event);
}

static void peer_down(const struct onesided_entry *event)
{
	struct session *session = session_of(event->peer);
	int status = event->status;
	bool dialled = false;

	for (int other = 0; other < EVERYONE; other++) {
		if (dials[other].peer != event->peer)
			continue;
		dials[other].peer = 0;
		dials[other].not_before = session ? 0 : now_ms() + RETRY_MS;
		dialled = true;
	}
	if (session)
		session_down(session, status);
	else if (!dialled)
		FAIL("peer %u went down with %d, and was not up", event->peer, status);
	else if (!is_cause(status) && status != -ECONNREFUSED && status != -EHOSTUNREACH &&
		 status != -ENODEV)
		FAIL("nothing explains that a dial ended with %d", status);
}

static void region_stale(uint32_t region)
{
	for (int slot = 0; slot < SESSIONS; slot++) {
		struct session *session = sessions[slot];

		if (session && session->sink && session->sink_region == region) {
			commons_drop_sink(session);
			return;
		}
		if (session && session->lane.region == region && session->lane.stale_since &&
		    !session->lane.stale_told) {
			session->lane.stale_told = true;
			return;
		}
	}
	FAIL("region %u was called stale twice, or for no reason", region);
}

static void take_event(const struct onesided_entry *event)
{
	switch (event->kind) {
	case ONESIDED_EVENT_PEER_UP:
		peer_up(event);
		break;
	case ONESIDED_EVENT_PEER_DOWN:
		peer_down(event);
		break;
	case ONESIDED_EVENT_PUT:
		CHECK(session_of(event->peer));
		lane_notified(session_of(event->peer), event);
		break;
	case ONESIDED_EVENT_STALE:
		region_stale(event->data);
		break;
	case ONESIDED_EVENT_LISTENER_DOWN:
		CHECK(insists_on_verbs());
		CHECK_EQ(listener, event->data);
		listener = 0;
		break;
	default:
		FAIL("nothing explains an event of kind %d", event->kind);
	}
}

static bool lost_at_close;

static void take_entry(const struct onesided_entry *entry)
{
	unsigned int slot = JOB_SLOT(entry->user_data);

	if (entry->kind >= ONESIDED_EVENT_PEER_UP) {
		if (!self.closing)
			take_event(entry);
	} else if (entry->user_data == INJECTED) {
		if (!is_cause(entry->status) && entry->status != -ECANCELED)
			FAIL("an inject had an entry with status %d", entry->status);
		lost_at_close |= self.closing;
	} else if (slot < SESSIONS && sessions[slot]) {
		job_end(sessions[slot], entry);
	} else {
		FAIL("an operation of kind %d ended twice, or never began", entry->kind);
	}
}

/* Returns when the ring was empty, so nothing that had ended before the call is still pending. */
static void take_entries(void)
{
	struct onesided_entry entries[64];
	int count;

	while ((count = MUST(onesided_dequeue(self.ring, entries, 64))))
		for (int i = 0; i < count; i++)
			take_entry(&entries[i]);
}

static void await_entry(void)
{
	struct onesided_entry entry;
	int count = onesided_wait(self.ring, &entry, 1, 1, short_deadline_ms() / 50);

	if (count != -ETIME && count != -EINTR && MUST(count))
		take_entry(&entry);
}

/* With work under way, all of which must have ended when the call returns. */
static __attribute__((noreturn)) void close_and_exit(void)
{
	struct onesided_cmd_close command = { .size = sizeof(command) };
	int result;

	self.closing = true;
	result = try_ioctl(onesided_fd(self.ctx), ONESIDED_IOC_CLOSE, &command);
	take_entries();
	CHECK(!result || (result == -ECOMM && lost_at_close));
	for (int slot = 0; slot < SESSIONS; slot++)
		if (sessions[slot])
			session_close(sessions[slot]);
	_exit(0);
}

static bool can_suffer(const struct session *session, enum fault fault)
{
	if (!session || !session_is_sound(session))
		return false;
	if (fault == STALE_SINK)
		return !session->sink && !session->jobs[WORKING].pending;
	return !session->lane.stale_since;
}

static struct session *pick_victim(enum fault fault)
{
	struct session *victim = NULL;
	int fit = 0;

	for (int slot = 0; slot < SESSIONS; slot++)
		if (can_suffer(sessions[slot], fault) && !below(++fit))
			victim = sessions[slot];
	return victim;
}

static void obey(enum fault fault)
{
	struct session *victim = pick_victim(fault);
	int status;

	if (!victim && fault != CLOSE)
		return;
	bump(&self.board->counts.faults[fault]);
	switch (fault) {
	case REVOKE:
		lane_revoke(victim);
		break;
	case STALE_TARGET:
		lane_make_stale(victim);
		break;
	case STALE_SINK:
		commons_get_into_stale(victim);
		break;
	case DISCONNECT:
		victim->disconnected = true;
		session_doom(victim, -ECONNABORTED);
		/* It may have gone by itself, with its event still in the ring. */
		status = onesided_disconnect(self.ctx, victim->peer);
		if (status != -ENOENT)
			MUST(status);
		break;
	default:
		close_and_exit();
	}
}

static void obey_if_ordered(enum fault fault)
{
	if (peek(&self.board->ordered[fault]) > self.board->counts.faults[fault])
		obey(fault);
}

static void advance_sessions(int64_t now)
{
	for (int slot = 0; slot < SESSIONS; slot++) {
		if (!sessions[slot])
			continue;
		session_watch(sessions[slot], now);
		if (!session_advance(sessions[slot])) {
			session_close(sessions[slot]);
			sessions[slot] = NULL;
		}
	}
}

void worker_run(int number, struct board *board, uint64_t seed)
{
	self = (struct worker){ .number = number, .board = board, .random = seed };
	open_context();
	for (;;) {
		int64_t now = now_ms();

		take_entries();
		keep_listening(now);
		keep_dialling(now);
		/* This needs a session between two batches; the others do most harm during one. */
		obey_if_ordered(STALE_SINK);
		advance_sessions(now);
		for (int fault = 0; fault < ORDERS; fault++)
			obey_if_ordered(fault);
		await_entry();
	}
}
