// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <string.h>

#include "session.h"

struct job *job_begin(struct session *session, enum strand strand)
{
	static uint32_t serial;
	struct job *job = &session->jobs[strand];

	job->count = 0;
	job->serial = ++serial;
	job->failed = false;
	job->judge = NULL;
	return job;
}

struct step *job_add(struct job *job, enum deed deed, struct onesided_op op)
{
	CHECK(job->count < STEPS);
	job->ops[job->count] = op;
	job->steps[job->count] = (struct step){ .deed = deed };
	return &job->steps[job->count++];
}

void job_use(struct session *session, struct job *job, uint8_t *bytes, size_t length, bool sink)
{
	struct onesided_op *op = &job->ops[job->count - 1];
	struct step *step = &job->steps[job->count - 1];

	if (!is_all(bytes, length, POISON))
		FAIL_IN(session, "local memory was written after its operation had ended");
	step->bytes = bytes;
	step->length = op->length = length;
	step->sink = sink;
	op->region = session->region;
	op->local = bytes - (uint8_t *)session->scratch;
}

void job_submit(struct session *session, struct job *job)
{
	uint64_t name =
		(uint64_t)job->serial << 32 | session->slot << 16 | (job - session->jobs) << 8;

	for (unsigned int i = 0; i < job->count; i++) {
		job->ops[i].peer = session->peer;
		job->ops[i].user_data = name | i;
	}
	job->pending = job->count;
	job->since = now_ms();
	CHECK_EQ(job->count, MUST(onesided_submit(self.queue, job->ops, job->count)));
}

static void count(const struct session *session, const struct step *step, bool failed)
{
	struct counts *counts = &self.board->counts;

	bump(failed ? &counts->failed[step->deed] : &counts->succeeded[step->deed][session->route]);
	if (step->status)
		bump(&counts->statuses[-step->status]);
}

static void check_failure(struct session *session, const struct step *step,
			  const struct onesided_entry *entry)
{
	if (entry->length)
		FAIL_IN(session, "a failed %s has a length", deed_names[step->deed]);
	if (step->sink && !(entry->flags & ONESIDED_ENTRY_MAYBE) &&
	    !is_all(step->bytes, step->length, POISON))
		FAIL_IN(session, "a %s failed with %d and no effect, but wrote",
			deed_names[step->deed], entry->status);
}

static bool stopped_at_fence(const struct job *job, unsigned int index)
{
	return job->steps[index].status == -ECANCELED && job->ops[index].flags & ONESIDED_F_FENCE;
}

/* An earlier failure explains those, and its entry may have come after theirs. */
static void explain_fences(struct session *session, const struct job *job)
{
	unsigned int first = 0;

	while (first < job->count && !job->steps[first].status)
		first++;
	if (first < job->count && stopped_at_fence(job, first))
		session_explain(session, -ECANCELED);
}

void job_end(struct session *session, const struct onesided_entry *entry)
{
	uint8_t strand = entry->user_data >> 8, index = entry->user_data;
	struct job *job = &session->jobs[strand % STRANDS];
	struct step *step = &job->steps[index % STEPS];
	bool failed = entry->status != 0;

	if (strand >= STRANDS || entry->user_data >> 32 != job->serial || index >= job->count ||
	    step->ended)
		FAIL_IN(session, "an operation of kind %d ended twice, or never began",
			entry->kind);
	CHECK_EQ(job->ops[index].opcode, entry->kind);
	CHECK(entry->status <= 0 && entry->status > -ERRNOS);
	step->ended = true;
	step->status = entry->status;
	step->data = entry->data;

	if (entry->status == -EOWNERDEAD)
		failed = entry->kind != ONESIDED_OP_LOCK && entry->kind != ONESIDED_OP_LOCK_SHARED;
	if (failed) {
		job->failed = true;
		check_failure(session, step, entry);
		/* The sink is what is stale then, and not the peer's lane. */
		if (!stopped_at_fence(job, index) &&
		    (entry->status != -ESTALE || !session->sink_region ||
		     job->ops[index].region != session->sink_region))
			session_explain(session, entry->status);
	}
	if (step->check)
		step->check(session, step, entry);
	/* A late read now carries wrong bytes, and a late write shows. */
	if (step->bytes)
		memset(step->bytes, POISON, step->length);
	count(session, step, failed);

	if (--job->pending)
		return;
	explain_fences(session, job);
	if (job->judge)
		job->judge(session, job);
	if (strand == WORKING && !job->failed)
		bump(&self.board->batches[session->other]);
}
