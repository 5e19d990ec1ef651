// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A section stays whole, however it is deferred or cancelled. */
#include "support/lockers.h"

#define MARK 0xa5

static struct onesided_op deferred(struct onesided_op op)
{
	return flagged(op, ONESIDED_F_DEFER);
}

TEST_F(lockers, a_lock_does_not_start_without_its_deferred_followers)
{
	struct onesided_op section[] = { lock_op(&a, 0), deferred(put_op(&a, 0, 0, SMALL)),
					 deferred(unlock_op(&a, 0)) };

	memset(a.memory, MARK, SMALL);
	run(&b, lock_op(&b, 0), 0);
	post_batch(&a, section, ARRAY_SIZE(section));
	MUST(onesided_commit(a.queue));
	EXPECT_TRUE(stays_empty(a.ring));
	EXPECT_TRUE(is_all(remote, SMALL, 0));

	run(&b, unlock_op(&b, 0), 0);
	drain(a.ring, ARRAY_SIZE(section));
	EXPECT_TRUE(is_all(remote, SMALL, MARK));
}

TEST_F(lockers, a_doomed_lock_dooms_what_joins_its_batch_later)
{
	memset(a.memory, MARK, SMALL);
	post(&a, tagged(deferred(lock_op(&a, 0)), 1));
	post(&a, deferred(lock_op(&a, 1)));
	MUST(onesided_cancel(a.queue, 1));
	post(&a, put_op(&a, 0, 0, SMALL));
	expect(a.ring, ONESIDED_OP_LOCK, -ECANCELED);
	expect(a.ring, ONESIDED_OP_LOCK, -ECANCELED);
	expect(a.ring, ONESIDED_OP_PUT, -ECANCELED);
	settle(&a);
	EXPECT_TRUE(is_all(remote, SMALL, 0));
}

/*
 * The cancel meets the puts while they flow, and reused requests stand in every
 * order. An unlock that slipped out would pass torn data on as sound.
 */
TEST_F(lockers, no_unlock_follows_a_put_that_was_cut_short)
{
	enum {
		PUTS = 24,
		OPS = PUTS + 2
	};
	struct onesided_entry entries[OPS];
	struct onesided_op section[OPS];
	unsigned int cuts = 0;

	for (size_t round = 0; round < 4 + scaled(24); round++) {
		bool cut = false, unlocked = false;

		section[0] = tagged(lock_op(&a, 0), 1);
		for (int i = 1; i <= PUTS; i++)
			section[i] = tagged(put_op(&a, 0, 0, a.size), 1);
		section[OPS - 1] = tagged(unlock_op(&a, 0), 1);
		ASSERT_EQ(OPS, onesided_submit(a.queue, section, OPS));
		expect(a.ring, ONESIDED_OP_LOCK, 0);
		onesided_cancel(a.queue, 1);
		ASSERT_EQ(OPS - 1, onesided_wait(a.ring, entries, OPS - 1, OPS - 1, patience_ms()));
		for (int i = 0; i < OPS - 1; i++) {
			if (entries[i].kind == ONESIDED_OP_PUT)
				cut |= entries[i].status == -ECANCELED;
			else
				unlocked = !entries[i].status;
		}
		ASSERT_FALSE(cut && unlocked);
		if (!unlocked)
			run(&a, unlock_op(&a, 0), 0);
		cuts += cut;
	}
	EXPECT_GT(cuts, 0);
}

TEST_HARNESS_MAIN
