// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each worker publishes one region, which all its peers read and write under one lock. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "session.h"

#define NAME "commons"
#define RIGHTS (READ_WRITE | ONESIDED_ATOMIC | ONESIDED_LOCK)
#define SINK_GETS 4

/* Whole if the bytes are those of the seed. */
struct record {
	uint64_t seed;
	uint8_t bytes[1784];
};

struct commons {
	/* Not zero while a writer is in the middle of its section. */
	uint64_t inside;
	struct record record;
	uint8_t ballast[16 * KIB];
};

#define AT(member) offsetof(struct commons, member)

static void write_record(struct record *record)
{
	record->seed = random_next(&self.random);
	fill(record->bytes, sizeof(record->bytes), record->seed);
}

void commons_open(void)
{
	struct commons *commons = map_private(sizeof(*commons));
	uint32_t region;
	uint64_t key;

	write_record(&commons->record);
	MUST(onesided_register(self.ctx, commons, sizeof(*commons), 0, &region));
	MUST(onesided_key_create(self.ctx, region, 0, sizeof(*commons), RIGHTS, &key));
	MUST(onesided_publish(self.ctx, key, NAME));
}

/* The commons are withdrawn only with their context, so no new lane can explain a failure. */
static void judge_failures(struct session *session, const struct job *job)
{
	for (unsigned int i = 0; i < job->count; i++)
		if (job->steps[i].status == -ENOKEY)
			session_doom(session, -ENOKEY);
}

static void key_came(struct session *session, const struct step *step,
		     const struct onesided_entry *entry)
{
	if (entry->status)
		return;
	CHECK_EQ(sizeof(struct commons), entry->length);
	CHECK_EQ(RIGHTS, entry->data);
	session->commons_key = entry->key;
}

void commons_look_up(struct session *session)
{
	struct job *job = job_begin(session, WORKING);
	struct onesided_op lookup = { .opcode = ONESIDED_OP_LOOKUP,
				      .local = (uintptr_t)NAME,
				      .length = strlen(NAME) };

	job_add(job, LOOKUP, lookup)->check = key_came;
	job_submit(session, job);
}

static struct onesided_op commons_op(const struct session *session, int opcode, uint64_t offset)
{
	return (struct onesided_op){ .opcode = opcode,
				     .key = session->commons_key,
				     .offset = offset };
}

static void add_inside(struct session *session, struct job *job, int atomic, uint64_t value,
		       unsigned int flags)
{
	struct onesided_op op = commons_op(session, ONESIDED_OP_FETCH, AT(inside));

	op.atomic = atomic;
	op.type = ONESIDED_U64;
	op.length = sizeof(uint64_t);
	op.data = value;
	job_add(job, ATOMIC, flagged(op, flags));
}

static void record_came(struct session *session, const struct step *step,
			const struct onesided_entry *entry)
{
	const struct record *record = (const void *)step->bytes;

	session->record_whole = is_filled(record->bytes, sizeof(record->bytes), record->seed);
}

static void add_read(struct session *session, struct job *job)
{
	job_add(job, GET, commons_op(session, ONESIDED_OP_GET, AT(record)))->check = record_came;
	job_use(session, job, session->scratch->work + PAGE, sizeof(struct record), true);
}

/* In two puts, so that a death or an intruder can come between them. */
static void add_write(struct session *session, struct job *job, size_t from, unsigned int flags)
{
	const size_t cuts[] = { from, sizeof(struct record) / 2, AT(ballast) };
	struct commons *image = (void *)session->scratch->work;

	for (int i = 0; i < 2; i++) {
		job_add(job, PUT, flagged(commons_op(session, ONESIDED_OP_PUT, cuts[i]), flags));
		job_use(session, job, (uint8_t *)image + cuts[i], cuts[i + 1] - cuts[i], false);
	}
	if (from == AT(inside))
		image->inside = 0;
	write_record(&image->record);
}

static void judge_section(struct session *session, const struct job *job)
{
	const struct step *lock = &job->steps[0], *inside = &job->steps[1], *read = &job->steps[2];

	judge_failures(session, job);
	if (lock->status && lock->status != -EOWNERDEAD)
		return;
	if (lock->data <= session->lock_token)
		FAIL_IN(session, "a lock's token did not rise");
	session->lock_token = lock->data;
	/* A dead holder may have left anything, and a section of puts has seen nothing. */
	if (lock->status || inside->deed != ATOMIC)
		return;
	if (!inside->status && inside->data)
		FAIL_IN(session, "the lock was granted with a writer inside");
	if (!read->status && !session->record_whole)
		FAIL_IN(session, "the record was torn under its lock");
}

void commons_lock(struct session *session)
{
	enum {
		READER,
		WRITER,
		ONE_TRIP
	} role = below(3);
	struct job *job = job_begin(session, WORKING);

	job_add(job, LOCK,
		commons_op(session, role == READER ? ONESIDED_OP_LOCK_SHARED : ONESIDED_OP_LOCK,
			   0));
	switch (role) {
	case READER:
		add_inside(session, job, ONESIDED_LOAD, 0, 0);
		add_read(session, job);
		break;
	case WRITER:
		add_inside(session, job, ONESIDED_SWAP, 1, 0);
		add_read(session, job);
		add_write(session, job, AT(record), ONESIDED_F_FENCE);
		add_inside(session, job, ONESIDED_SWAP, 0, ONESIDED_F_FENCE);
		break;
	case ONE_TRIP:
		add_write(session, job, AT(inside), 0);
		break;
	}
	job_add(job, LOCK,
		flagged(commons_op(session, ONESIDED_OP_UNLOCK, 0),
			role == READER ? 0 : ONESIDED_F_CONSISTENT));
	job->judge = judge_section;
	job_submit(session, job);
}

#define BALLAST sizeof(((struct commons *)NULL)->ballast)

void commons_get_into_stale(struct session *session)
{
	struct job *job = job_begin(session, WORKING);
	struct onesided_op get = commons_op(session, ONESIDED_OP_GET, AT(ballast));

	session->sink = map_private(SINK_GETS * BALLAST);
	MUST(onesided_register(self.ctx, session->sink, SINK_GETS * BALLAST, 0,
			       &session->sink_region));
	get.peer = session->peer;
	get.region = session->sink_region;
	for (int i = 0; i < SINK_GETS; i++) {
		get.local = i * BALLAST;
		get.length = i % 2 ? SMALL : BALLAST;
		job_add(job, GET, get);
	}
	job->judge = judge_failures;
	job_submit(session, job);

	CHECK(!madvise(session->sink, SINK_GETS * BALLAST, MADV_DONTNEED));
	session->sink_since = now_ms();
	CHECK_EQ(-ESTALE, try_post(self.queue, get));
}

void commons_drop_sink(struct session *session)
{
	MUST(onesided_deregister(self.ctx, session->sink_region));
	munmap(session->sink, SINK_GETS * BALLAST);
	session->sink = NULL;
}
