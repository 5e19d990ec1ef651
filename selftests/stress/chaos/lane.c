// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "session.h"

#define SIZE sizeof(struct lane_memory)
#define RIGHTS (READ_WRITE | ONESIDED_ATOMIC | ONESIDED_COUNT)
#define WITHDRAWN 0xdd

static void lend(struct session *session, int last_status, uint64_t last_tally)
{
	struct lane *lane = &session->lane;
	struct offer offer;

	*lane = (struct lane){ .memory = map_shared(SIZE), .seed = random_next(&self.random) };
	lane->registered = mremap(lane->memory, 0, SIZE, MREMAP_MAYMOVE);
	CHECK(lane->registered != MAP_FAILED);
	fill(lane->memory->field, FIELD, lane->seed);
	MUST(onesided_register(self.ctx, lane->registered, SIZE, 0, &lane->region));
	MUST(onesided_key_create(self.ctx, lane->region, 0, SIZE, RIGHTS, &lane->key));

	offer = (struct offer){
		.serial = ++session->offers_made,
		.key = lane->key,
		.seed = lane->seed,
		.last_tally = last_tally,
		.last_status = last_status,
		.lender = self.number,
	};
	MUST(try_post(self.queue, (struct onesided_op){
					  .opcode = ONESIDED_OP_SEND,
					  .flags = ONESIDED_F_INLINE | ONESIDED_F_INJECT,
					  .peer = session->peer,
					  .user_data = INJECTED,
					  .tag = TAG_OFFER,
					  .local = (uintptr_t)&offer,
					  .length = sizeof(offer),
				  }));
}

void lane_lend(struct session *session)
{
	lend(session, 0, 0);
}

static void release(struct lane *lane)
{
	if (!self.closing)
		MUST(onesided_deregister(self.ctx, lane->region));
	munmap(lane->registered, SIZE);
	munmap(lane->memory, SIZE);
}

static void release_withdrawn(struct session *session)
{
	if (!session->withdrawn.memory)
		return;
	if (!is_all(session->withdrawn.memory, SIZE, WITHDRAWN))
		FAIL_IN(session, "a lane was written after it was %s",
			session->withdrawn.stale_since ? "told to be stale" : "revoked");
	release(&session->withdrawn);
}

/* The old lane is kept and spoilt, so that a late read or write of it shows. */
static void replace(struct session *session, int status)
{
	uint64_t tally = peek(&session->lane.memory->tally);

	memset(session->lane.memory, WITHDRAWN, SIZE);
	release_withdrawn(session);
	session->withdrawn = session->lane;
	lend(session, status, tally);
}

void lane_revoke(struct session *session)
{
	MUST(onesided_revoke(self.ctx, session->lane.key));
	replace(session, -ENOKEY);
}

void lane_make_stale(struct session *session)
{
	uint8_t *page = (uint8_t *)session->lane.registered + below(SIZE / PAGE) * PAGE;

	CHECK(mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		   0) == page);
	session->lane.stale_since = now_ms();
}

void lane_advance(struct session *session)
{
	if (session->lane.stale_told)
		replace(session, -ESTALE);
}

void lane_notified(struct session *session, const struct onesided_entry *event)
{
	struct lane *lane = &session->lane;
	uint64_t number = event->data;
	const uint8_t *notice;

	/* Notifications outlive their key. */
	if (event->key != lane->key || lane->stale_since)
		return;
	notice = lane->memory->notices[number % NOTICES];
	if (number != lane->memory->seen)
		FAIL_IN(session, "notification %ju came in place of %ju", (uintmax_t)number,
			(uintmax_t)lane->memory->seen);
	CHECK_EQ(notice - (const uint8_t *)lane->memory, event->offset);
	CHECK(event->length && event->length <= NOTICE);
	if (!is_filled(notice, event->length, lane->seed + number + event->length))
		FAIL_IN(session, "a notification came without its %ju bytes",
			(uintmax_t)event->length);
	__atomic_store_n(&lane->memory->seen, number + 1, __ATOMIC_RELEASE);
}

void lanes_close(struct session *session)
{
	release_withdrawn(session);
	release(&session->lane);
}
