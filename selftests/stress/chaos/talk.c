// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Numbered messages. A letter's 64 bits hold its number and length, and are its bytes' seed. */
#include <errno.h>

#include "session.h"

static void perhaps_unregistered(struct job *job)
{
	struct onesided_op *op = &job->ops[job->count - 1];

	if (below(2))
		return;
	op->region = 0;
	op->local = (uintptr_t)job->steps[job->count - 1].bytes;
}

void talk_send(struct session *session)
{
	struct job *job = job_begin(session, SENDING);

	for (uint64_t i = 0, count = 1 + below(LETTERS); i < count; i++) {
		static const size_t longest[] = { SMALL, EAGER_BYTES, LETTER };
		size_t length = 1 + below(longest[below(3)]);
		struct onesided_op send = {
			.opcode = below(4) ? ONESIDED_OP_SEND : ONESIDED_OP_SEND_SYNC,
			.tag = TAG_LETTER,
			.data = (uint64_t)++session->letters_sent << 32 | length,
		};

		job_add(job, length > EAGER_BYTES ? PULLED : EAGER, send);
		job_use(session, job, session->scratch->out[i], length, false);
		fill(session->scratch->out[i], length, send.data);
		perhaps_unregistered(job);
	}
	job_submit(session, job);
}

static void letter_came(struct session *session, const struct step *step,
			const struct onesided_entry *entry)
{
	size_t length = (uint32_t)entry->data;

	if (entry->status)
		return;
	CHECK_EQ(session->peer, entry->peer);
	CHECK_EQ(length, entry->length);
	if (!is_filled(step->bytes, length, entry->data) ||
	    !is_all(step->bytes + length, LETTER - length, POISON))
		FAIL_IN(session, "a message of %zu bytes is wrong", length);
}

static void judge_order(struct session *session, const struct job *job)
{
	for (unsigned int i = 0; i < job->count; i++) {
		uint32_t number = job->steps[i].data >> 32;

		if (job->steps[i].status)
			continue;
		if (number <= session->letters_received)
			FAIL_IN(session, "message %u came after %u", number,
				session->letters_received);
		/* Only a sender that is going withdraws one. */
		if (number != session->letters_received + 1)
			session_doom(session, -ENOMSG);
		session->letters_received = number;
	}
}

void talk_receive(struct session *session)
{
	struct job *job = job_begin(session, RECEIVING);
	struct onesided_op receive = { .opcode = ONESIDED_OP_RECV, .tag = TAG_LETTER };

	for (int i = 0; i < LETTERS; i++) {
		job_add(job, RECEIVE, receive)->check = letter_came;
		job_use(session, job, session->scratch->in[i], LETTER, true);
		perhaps_unregistered(job);
	}
	job->judge = judge_order;
	job_submit(session, job);
}
