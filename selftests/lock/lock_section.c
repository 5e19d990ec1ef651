// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw
/* A section stays whole, however it is deferred or cancelled. */
#include <pthread.h>
#include <stdatomic.h>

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

TEST_F(lockers, a_deferred_lock_takes_the_next_batch_whole_or_not_at_all)
{
	struct onesided_op rest[] = { put_op(&a, 0, 0, SMALL), put_op(&a, a.size, 0, SMALL) };

	post(&a, deferred(lock_op(&a, 0)));
	EXPECT_EQ(-ERANGE, onesided_submit(a.queue, rest, ARRAY_SIZE(rest)));
	EXPECT_TRUE(stays_empty(a.ring));
	post(&a, unlock_op(&a, 0));
	drain(a.ring, 2);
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
	/* On one host the copies take less than a time slice, and may all come before the cancel. */
	if (link_within_guest() == ONESIDED_LINK_VERBS)
		EXPECT_GT(cuts, 0);
}

/* Two puts of @value, in a section small enough to travel as one record. */
static void post_pair(struct node *node, const uint64_t *value)
{
	struct onesided_op section[] = { lock_op(node, 0), inline_op(node, value, 0, 8),
					 inline_op(node, value, PAGE, 8), unlock_op(node, 0) };

	post_batch(node, section, ARRAY_SIZE(section));
}

static uint64_t remote_word(size_t offset)
{
	return *(volatile uint64_t *)(remote + offset);
}

TEST_F(lockers, a_small_section_is_visible_and_has_a_token)
{
	struct onesided_entry entries[4];
	uint64_t token = 0;

	for (uint64_t value = 1; value <= 40; value++) {
		post_pair(value % 2 ? &a : &b, &value);
		take_batch(value % 2 ? &a : &b, entries, 4);
		for (int i = 0; i < 4; i++)
			ASSERT_EQ(0, entries[i].status);
		ASSERT_GT(entries[0].data, token);
		token = entries[0].data;
		ASSERT_EQ(value, remote_word(0));
		ASSERT_EQ(value, remote_word(PAGE));
	}
	EXPECT_GT(run(&c, try_op(&c, 0), 0).data, token);
}

/* The cancel may meet it on its way out, on its way back, or waiting in line. */
TEST_F(lockers, a_small_section_is_cancelled_whole_under_a_holder)
{
	struct onesided_entry entries[4];
	const uint64_t value = 1;

	run(&b, lock_op(&b, 0), 0);
	for (size_t round = 0; round < 20 + scaled(60); round++) {
		post_pair(&a, &value);
		onesided_cancel(a.queue, 0);
		take_batch(&a, entries, 4);
		for (int i = 0; i < 4; i++) {
			ASSERT_EQ(-ECANCELED, entries[i].status);
			ASSERT_EQ(0, entries[i].flags);
		}
	}
	run(&b, unlock_op(&b, 0), 0);
	run(&c, lock_op(&c, 0), 0);
	EXPECT_EQ(0, remote_word(0));
}

static atomic_bool stopping;

static void *write_pairs(void *node)
{
	struct onesided_entry entries[4];

	for (uint64_t value = 1; !stopping; value++) {
		post_pair(node, &value);
		take_batch(node, entries, 4);
		CHECK_EQ(0, entries[3].status);
	}
	return NULL;
}

TEST_F(lockers, small_sections_keep_out_of_a_held_lock)
{
	pthread_t threads[2];

	ASSERT_EQ(0, pthread_create(&threads[0], NULL, write_pairs, &a));
	ASSERT_EQ(0, pthread_create(&threads[1], NULL, write_pairs, &b));
	for (size_t round = 0; round < 4 + scaled(60); round++) {
		uint64_t seen;

		run(&c, lock_op(&c, 0), 0);
		seen = remote_word(0);
		run(&c, get_op(&c, 0, PAGE, 8), 0);
		ASSERT_EQ(seen, *(uint64_t *)c.memory);
		ASSERT_EQ(seen, remote_word(0));
		run(&c, unlock_op(&c, 0), 0);
		EVENTUALLY(remote_word(0) != seen);
	}
	stopping = true;
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

TEST_HARNESS_MAIN
