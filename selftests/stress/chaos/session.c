// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct session *session_open(int slot, const struct onesided_entry *up)
{
	struct session *session = calloc(1, sizeof(*session));

	CHECK(session);
	session->slot = slot;
	session->peer = up->peer;
	session->other = -1;
	session->route = up->data == ONESIDED_LINK_LOCAL ? SAME_HOST : WIRE;
	return session;
}

static void furnish(struct session *session)
{
	session->scratch = map_private(sizeof(struct scratch));
	memset(session->scratch, POISON, sizeof(struct scratch));
	MUST(onesided_register(self.ctx, session->scratch, sizeof(struct scratch), 0,
			       &session->region));
	lane_lend(session);
}

static bool is_busy(const struct session *session)
{
	for (int strand = 0; strand < STRANDS; strand++)
		if (session->jobs[strand].pending)
			return true;
	return false;
}

void session_close(struct session *session)
{
	struct scratch *scratch = session->scratch;

	if (is_busy(session))
		FAIL_IN(session, "an operation outlived its context");
	if (scratch) {
		if (!is_all(scratch->work, sizeof(scratch->work), POISON) ||
		    !is_all(scratch->out, sizeof(scratch->out), POISON) ||
		    !is_all(scratch->in, sizeof(scratch->in), POISON))
			FAIL_IN(session, "local memory was written after its operation had ended");
		lanes_close(session);
		if (!self.closing)
			MUST(onesided_deregister(self.ctx, session->region));
		munmap(scratch, sizeof(*scratch));
	}
	free(session);
}

bool session_is_sound(const struct session *session)
{
	return session->commons_key && !session->doomed_since;
}

/* Peers in one guest would otherwise leave the wire no time. */
static bool is_rested(struct session *session)
{
	int64_t now = now_ms();

	if (now < session->rest_until)
		return false;
	if (session->route != WIRE)
		session->rest_until = now + short_deadline_ms() / 40;
	return true;
}

static void keep_working(struct session *session)
{
	if (session->offer_waits)
		work_take_offer(session);
	if (session->other < 0 || session->model.lost)
		return;
	if (!session->commons_key) {
		commons_look_up(session);
	} else if (is_rested(session)) {
		work_start(session);
		if (!session->jobs[SENDING].pending && !below(6))
			talk_send(session);
	}
}

bool session_advance(struct session *session)
{
	if (session->down)
		return is_busy(session) || session->sink ||
		       (session->lane.stale_since && !session->lane.stale_told);
	if (session->doomed_since)
		return true;
	if (!session->scratch)
		furnish(session);
	lane_advance(session);
	if (!session->jobs[WORKING].pending)
		keep_working(session);
	if (!session->jobs[LISTENING].pending && !session->offer_waits)
		work_listen(session);
	if (!session->jobs[RECEIVING].pending && session->other >= 0)
		talk_receive(session);
	return true;
}

static bool is_overdue(int64_t since, int64_t now)
{
	return since > 0 && now - since > stall_ms();
}

static void fail_pending(const struct session *session, const struct job *job)
{
	unsigned int i = 0;

	while (job->steps[i].ended)
		i++;
	FAIL_IN(session,
		"%u of %u operations never ended, first opcode %d with flags %#x; cause %d",
		job->pending, job->count, job->ops[i].opcode, job->ops[i].flags, session->cause);
}

void session_watch(const struct session *session, int64_t now)
{
	for (int strand = 0; strand < STRANDS; strand++) {
		const struct job *job = &session->jobs[strand];

		if (job->pending &&
		    is_overdue(strand < LISTENING ? job->since : session->doomed_since, now))
			fail_pending(session, job);
	}
	if ((!session->lane.stale_told && is_overdue(session->lane.stale_since, now)) ||
	    (session->sink && is_overdue(session->sink_since, now)))
		FAIL_IN(session, "a stale region had no event");
	if (!session->down && is_overdue(session->doomed_since, now))
		FAIL_IN(session, "status %d came, but the peer did not go down", session->omen);
	if (!session->doomed_since && is_overdue(session->model.lost_since, now))
		FAIL_IN(session, "status %d came from a lane that is still lent",
			session->model.lost);
}

void session_doom(struct session *session, int omen)
{
	if (session->doomed_since)
		return;
	session->doomed_since = now_ms();
	session->omen = omen;
}

bool is_cause(int status)
{
	return status == -ESHUTDOWN || status == -ECONNRESET || status == -ETIMEDOUT ||
	       status == -ECONNABORTED || status == -ENETDOWN;
}

/* The event and every operation must name the same one. */
static void note_cause(struct session *session, int cause)
{
	if (!is_cause(cause) || (cause == -ENETDOWN && session->route == SAME_HOST) ||
	    (cause == -ECONNABORTED && !session->disconnected && !self.closing))
		FAIL_IN(session, "nothing explains status %d", cause);
	/* A message can fail on the other end's account just before this one disconnects. */
	if (session->cause && session->cause != cause && cause != -ECONNABORTED && !self.closing)
		FAIL_IN(session, "the peer went down with both %d and %d", session->cause, cause);
	session->cause = cause;
	session_doom(session, cause);
}

void session_explain(struct session *session, int status)
{
	switch (status) {
	case -ENOKEY:
	case -ESTALE:
		/* The next offer must own up to it. */
		if (session->model.lost != -ESTALE)
			session->model.lost = status;
		session->model.lost_since = now_ms();
		break;
	case -ECANCELED:
		/* Nothing is cancelled here but by one of the two ends going. */
		session_doom(session, status);
		break;
	default:
		note_cause(session, status);
	}
}

void session_down(struct session *session, int cause)
{
	note_cause(session, cause);
	session->down = true;
	bump(&self.board->counts.causes[-cause]);
}
