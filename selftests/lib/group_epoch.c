// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Each style of epoch on groups of several sizes, and the rules between them. */
#include "support/members.h"

#define ROUNDS 5
#define COUNTER 8
#define SUM 9

static uint64_t fetched;
static uint32_t fetched_region;

static uint64_t get_word(unsigned int from, unsigned int index)
{
	const struct onesided_op op = { .opcode = ONESIDED_OP_GET,
					.offset = index * WORD,
					.length = WORD,
					.region = fetched_region };

	if (!op.region) {
		MUST(onesided_register(onesided_group_context(group), &fetched, WORD, 0,
				       &fetched_region));
		return get_word(from, index);
	}
	MUST(onesided_window_submit(window, from, &op, NULL));
	MUST(onesided_window_flush_local(window, from));
	return fetched;
}

static void barriers(void)
{
	for (unsigned int round = 1; round <= ROUNDS; round++) {
		board[0]++;
		MUST(onesided_group_barrier(group));
		CHECK(board[0] >= round * size);
	}
}

static void fences(void)
{
	for (unsigned int round = 1; round <= ROUNDS; round++) {
		MUST(onesided_window_fence(window));
		for (unsigned int to = 0; to < size; to++)
			MUST(put_word(to, rank, 100 * round + rank));
		MUST(onesided_window_fence(window));
		for (unsigned int from = 0; from < size; from++)
			CHECK_EQ(100 * round + from, words[from]);
	}
}

static void posts(void)
{
	const unsigned int left = (rank + size - 1) % size, right = (rank + 1) % size;

	for (unsigned int round = 1; round <= ROUNDS; round++) {
		/* A put that did not wait for the post would be lost here. */
		words[0] = 0;
		MUST(onesided_window_post(window, &left, 1));
		MUST(onesided_window_start(window, &right, 1));
		MUST(put_word(right, 0, 100 * round + rank));
		MUST(onesided_window_complete(window));
		if (round % 2)
			MUST(onesided_window_wait(window));
		else
			EVENTUALLY(MUST(onesided_window_test(window)));
		CHECK_EQ(100 * round + left, words[0]);
	}
}

static void locks(void)
{
	uint64_t token, last = 0;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		MUST(onesided_window_lock(window, 0, 0, -1, &token));
		CHECK(!round || token > last);
		last = token;
		MUST(put_word(0, COUNTER, get_word(0, COUNTER) + 1));
		MUST(onesided_window_unlock(window, 0, 0));
	}
	MUST(onesided_group_barrier(group));
	CHECK_EQ(rank ? 0 : ROUNDS * size, words[COUNTER]);
}

static void lock_alls(void)
{
	struct onesided_op add = { .opcode = ONESIDED_OP_ATOMIC,
				   .atomic = ONESIDED_ADD,
				   .type = ONESIDED_U64,
				   .offset = SUM * WORD,
				   .length = WORD,
				   .data = 1 };
	uint64_t old = 0;

	MUST(onesided_window_lock_all(window));
	/* More than a window keeps in flight. */
	for (unsigned int i = 0; i < 312; i++)
		MUST(onesided_window_submit(window, i % size, &add, NULL));
	MUST(onesided_window_flush(window, ONESIDED_RANK_ALL));
	MUST(onesided_group_barrier(group));
	add.opcode = ONESIDED_OP_FETCH;
	add.data = 0;
	MUST(onesided_window_submit(window, (rank + 1) % size, &add, &old));
	MUST(onesided_window_unlock_all(window));
	CHECK_EQ(312, old);
}

static void every_style(void)
{
	join();
	barriers();
	fences();
	posts();
	locks();
	lock_alls();
	leave();
}

#define EVERY_STYLE_ON(count)                        \
	TEST(every_style_on_##count)                 \
	{                                            \
		run_members(count, every_style, -1); \
	}

EVERY_STYLE_ON(1)
EVERY_STYLE_ON(2)
EVERY_STYLE_ON(3)
EVERY_STYLE_ON(8)

#define WRONG(call) REFUSED(EILSEQ, call, "*")

static void mix(void)
{
	const unsigned int twice[] = { 0, 0 };

	join();
	WRONG(put_word(0, 0, 1));
	WRONG(onesided_window_flush(window, 0));
	WRONG(onesided_window_flush_local(window, ONESIDED_RANK_ALL));
	WRONG(onesided_window_unlock(window, 0, 0));
	WRONG(onesided_window_complete(window));
	WRONG(onesided_window_wait(window));
	WRONG(onesided_window_test(window));
	WRONG(onesided_window_start(window, &rank, 1));
	REFUSED(EINVAL, onesided_window_post(window, twice, 2), "rank 0 is listed twice");
	REFUSED(EINVAL, put_word(1, 0, 1), "there is no rank 1*");

	MUST(onesided_window_fence(window));
	MUST(put_word(0, WORDS, 1));
	WRONG(onesided_window_lock(window, 0, 0, -1, NULL));
	WRONG(onesided_window_post(window, &rank, 1));
	REFUSED(ERANGE, onesided_window_fence(window), "an operation on rank 0 failed*");

	MUST(onesided_window_post(window, &rank, 1));
	WRONG(onesided_window_post(window, &rank, 1));
	WRONG(onesided_window_fence(window));
	MUST(onesided_window_start(window, &rank, 1));
	WRONG(onesided_window_lock_all(window));
	WRONG(onesided_window_wait(window));
	CHECK_EQ(0, onesided_window_test(window));
	MUST(onesided_window_complete(window));
	MUST(onesided_window_wait(window));

	MUST(onesided_window_lock(window, 0, ONESIDED_WINDOW_SHARED, 0, NULL));
	WRONG(onesided_window_lock(window, 0, 0, -1, NULL));
	WRONG(onesided_window_fence(window));
	WRONG(onesided_window_unlock_all(window));
	MUST(onesided_window_unlock(window, 0, 0));

	MUST(onesided_window_lock_all(window));
	WRONG(onesided_window_lock(window, 0, 0, -1, NULL));
	WRONG(onesided_window_unlock(window, 0, 0));
	MUST(onesided_window_unlock_all(window));
	leave();
}

TEST(wrong_mixes)
{
	run_members(1, mix, -1);
}

static void attach(void)
{
	const uint64_t value = 7 + rank;
	struct onesided_op op = notifying(word_put(0, &value), 42);
	struct onesided_entry entry;
	uint64_t extra = 0, key;

	join();
	MUST(onesided_window_attach(window, &extra, WORD, &key));
	words[0] = key;
	MUST(onesided_window_fence(window));
	op.key = get_word(!rank, 0);
	MUST(onesided_window_submit(window, !rank, &op, NULL));
	MUST(onesided_window_fence(window));
	CHECK_EQ(7 + !rank, extra);
	CHECK_EQ(!rank, onesided_group_notification(group, &entry, patience_ms()));
	CHECK_EQ(42, entry.data);
	CHECK_EQ(-ETIME, onesided_group_notification(group, &entry, 0));

	MUST(onesided_window_detach(window, key));
	CHECK_EQ(-ENOKEY, onesided_window_detach(window, key));
	extra = 0;
	MUST(onesided_window_fence(window));
	MUST(onesided_window_submit(window, !rank, &op, NULL));
	CHECK_EQ(-ENOKEY, onesided_window_fence(window));
	CHECK_EQ(0, extra);
	leave();
}

TEST(attach_notify_detach)
{
	run_members(2, attach, -1);
}

/* Rank 1 goes against rank order, for the very lock that the lock-all has taken. */
static void cross(void)
{
	int tried;

	join();
	if (rank)
		MUST(onesided_window_lock(window, 1, 0, -1, NULL));
	MUST(onesided_group_barrier(group));
	if (rank) {
		EVENTUALLY((tried = onesided_window_lock(window, 0, 0, 0, NULL)) ||
			   MUST(onesided_window_unlock(window, 0, 0)));
		CHECK_EQ(-EBUSY, tried);
		MUST(onesided_window_lock(window, 0, 0, -1, NULL));
		for (unsigned int to = 0; to < size; to++) {
			MUST(put_word(to, 0, 5));
			MUST(onesided_window_unlock(window, to, 0));
		}
	} else {
		MUST(onesided_window_lock_all(window));
		CHECK_EQ(5, get_word(0, 0));
		CHECK_EQ(5, get_word(1, 0));
		MUST(onesided_window_unlock_all(window));
	}
	leave();
}

TEST(lock_all_gives_way)
{
	run_members(2, cross, -1);
}

TEST_HARNESS_MAIN
