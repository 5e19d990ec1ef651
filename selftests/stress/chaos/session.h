/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Each end of a connection lends the other a lane, and works on the one that it is lent. */
#ifndef CHAOS_SESSION_H
#define CHAOS_SESSION_H

#include "worker.h"

#define POISON 0xa5
#define FIELD (64 * KIB)
#define NOTICES 4
#define NOTICE (6 * KIB)
#define LETTERS 3
#define LETTER (20 * KIB)
#define EAGER_BYTES (8 * KIB)
#define STEPS 128

enum tag {
	TAG_OFFER = 1,
	TAG_LETTER
};

struct lane_memory {
	struct onesided_counter arrivals;
	uint64_t tally;
	/* The notifications that the owner has checked, whose places may be used again. */
	uint64_t seen;
	uint8_t notices[NOTICES][NOTICE];
	uint8_t field[FIELD];
};

struct lane {
	/* The same pages twice, so that they can be watched after the region has lost them. */
	struct lane_memory *memory, *registered;
	uint32_t region;
	uint64_t key, seed;
	/* When its pages were replaced, or zero. */
	int64_t stale_since;
	bool stale_told;
};

/* Lends a lane, and says how the one before it ended. */
struct offer {
	uint64_t serial, key, seed;
	uint64_t last_tally;
	int32_t last_status, lender;
};

/* What the lane that this end was lent must hold. */
struct model {
	uint64_t key, seed;
	uint64_t arrivals, notices, seen;
	/* After every add that was submitted, that succeeded, and that may have had an effect. */
	uint64_t tally, tally_least, tally_most;
	/* The status that showed the lane to be withdrawn, and when. */
	int lost;
	int64_t lost_since;
	uint8_t field[FIELD];
};

/* One region. What no operation is using of the byte arrays holds POISON. */
struct scratch {
	struct onesided_counter counter;
	struct offer offer;
	uint8_t work[FIELD];
	uint8_t out[LETTERS][LETTER], in[LETTERS][LETTER];
};

struct session;

struct step {
	enum deed deed;
	/* The local memory that the operation reads, or with @sink writes. */
	uint8_t *bytes;
	size_t length;
	bool sink;
	/* Called for its entry, whatever the status, before @bytes are poisoned again. */
	void (*check)(struct session *session, const struct step *step,
		      const struct onesided_entry *entry);
	uint64_t value, operand;
	struct onesided_shape shapes[2];
	bool ended;
	int status;
	uint64_t data;
};

struct job {
	struct onesided_op ops[STEPS];
	struct step steps[STEPS];
	unsigned int count, pending;
	uint32_t serial;
	int64_t since;
	bool failed;
	/* Called after the last entry. */
	void (*judge)(struct session *session, const struct job *job);
};

/* A session has one job of each under way. Those from LISTENING on may wait for ever. */
enum strand {
	WORKING,
	SENDING,
	LISTENING,
	RECEIVING,
	STRANDS
};

struct session {
	uint32_t peer;
	int slot;
	/* The other worker, which its first offer names; until then -1. */
	int other;
	enum route route;
	struct job jobs[STRANDS];
	int64_t rest_until;

	struct scratch *scratch;
	uint32_t region;
	/* What must arrive in the same place of scratch->work. */
	uint8_t expected[FIELD];

	struct lane lane, withdrawn;
	uint64_t offers_made, offers_taken;
	bool offer_waits;
	struct model model;

	uint64_t commons_key, lock_token;
	bool record_whole;
	/* A region that was made stale under gets, until its event has come. */
	void *sink;
	uint32_t sink_region;
	int64_t sink_since;

	uint32_t letters_sent, letters_received;

	/* When something happened that only the end of the connection can explain, and what. */
	int64_t doomed_since;
	int omen;
	int cause;
	bool disconnected, down;
};

#define FAIL_IN(session, format, ...)                                                  \
	FAIL("worker %d, with worker %d (%s): " format, self.number, (session)->other, \
	     route_names[(session)->route], ##__VA_ARGS__)

/* session.c */
struct session *session_open(int slot, const struct onesided_entry *up);
void session_close(struct session *session);
/* Starts whatever can be started. Returns false when the session is over. */
bool session_advance(struct session *session);
/* Fails if something is overdue that was so at @now, when the ring was empty. */
void session_watch(const struct session *session, int64_t now);
void session_explain(struct session *session, int status);
void session_doom(struct session *session, int omen);
void session_down(struct session *session, int cause);
bool session_is_sound(const struct session *session);
bool is_cause(int status);

/* job.c */
#define INJECTED UINT64_MAX
#define JOB_SLOT(user_data) ((uint8_t)((user_data) >> 16))
struct job *job_begin(struct session *session, enum strand strand);
struct step *job_add(struct job *job, enum deed deed, struct onesided_op op);
/* Gives the last operation local memory in the scratch region. */
void job_use(struct session *session, struct job *job, uint8_t *bytes, size_t length, bool sink);
void job_submit(struct session *session, struct job *job);
void job_end(struct session *session, const struct onesided_entry *entry);

/* lane.c */
void lane_lend(struct session *session);
void lane_revoke(struct session *session);
void lane_make_stale(struct session *session);
void lane_advance(struct session *session);
void lane_notified(struct session *session, const struct onesided_entry *event);
void lanes_close(struct session *session);

/* work.c */
void work_listen(struct session *session);
void work_take_offer(struct session *session);
void work_start(struct session *session);

/* commons.c */
void commons_open(void);
void commons_look_up(struct session *session);
void commons_lock(struct session *session);
void commons_get_into_stale(struct session *session);
void commons_drop_sink(struct session *session);

/* talk.c */
void talk_send(struct session *session);
void talk_receive(struct session *session);

#endif
