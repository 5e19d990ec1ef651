// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Forming a group, and what becomes of it when a member goes. */
#include "support/members.h"

static int try_join(unsigned int as_rank, unsigned int of_size)
{
	return onesided_group_join(address_of(0), as_rank, of_size, &options, &group);
}

static int try_list(unsigned int of_size)
{
	const char *addresses[MEMBERS_MAX];

	for (unsigned int i = 0; i < of_size; i++)
		addresses[i] = address_of(i);
	return onesided_group_create(addresses, rank, of_size, &options, &group);
}

static void greet_all(void)
{
	MUST(onesided_window_fence(window));
	for (unsigned int to = 0; to < size; to++)
		MUST(put_word(to, rank, 100 * to + rank + 1));
	MUST(onesided_window_fence(window));
	for (unsigned int from = 0; from < size; from++)
		CHECK_EQ(100 * rank + from + 1, words[from]);
}

static void list_in_reverse(void)
{
	/* Not a wait for anything: it makes the dials come before the listeners. */
	usleep((size - rank) * 30000);
	MUST(try_list(size));
	MUST(onesided_window_create(group, words, sizeof(words), &window));
	greet_all();
	leave();
}

TEST(from_a_list)
{
	run_members(1, list_in_reverse, -1);
	run_members(4, list_in_reverse, -1);
}

static void late_host(void)
{
	if (!rank)
		usleep(200000);
	join();
	greet_all();
	leave();
}

TEST(by_one_address)
{
	run_members(3, late_host, -1);
}

TEST(bad_ranks_and_missing_members)
{
	options.timeout_ms = QUIET_MS;
	REFUSED(EINVAL, try_join(2, 2), "there is no rank 2 in a group of 2");
	REFUSED(EINVAL, try_join(0, 0), "a group has 1 to *");
	REFUSED(EINVAL, try_join(0, ONESIDED_GROUP_MAX + 1), "a group has 1 to *");
	REFUSED(ETIME, try_join(0, 2), "rank 1 did not come in time*");
	REFUSED(ETIME, try_join(1, 2), "rank 0 did not come in time*");
	CHECK(!group);
}

static void same_rank(void)
{
	REFUSED(EEXIST, try_join(!!rank, 3), "two members claim rank 1*");
}

static void other_size(void)
{
	REFUSED(EINVAL, try_join(rank, 2 + rank), "*disagree on the group's size*3*");
}

static void other_list(void)
{
	REFUSED(EINVAL, try_list(2 + rank), "*disagree on the group's size*3*");
}

TEST(disagreement)
{
	run_members(3, same_rank, -1);
	run_members(2, other_size, -1);
	run_members(2, other_list, -1);
}

static void bad_part(void)
{
	struct onesided_window *second;

	join();
	REFUSED(EFAULT, onesided_window_create(group, rank ? NULL : words, WORD, &second),
		rank ? "cannot register*" : "rank 1 cannot make its part*");
	MUST(onesided_window_create(group, words, rank * WORD, &second));
	CHECK_EQ(0, onesided_window_length(second, 0));
	CHECK_EQ(WORD, onesided_window_length(second, 1));
	greet_all();
	MUST(onesided_window_destroy(second));
	leave();
}

TEST(a_window_fails_for_all)
{
	run_members(2, bad_part, -1);
}

static void one_leaves(void)
{
	join();
	MUST(onesided_group_barrier(group));
	if (rank != 1) {
		REFUSED(ESHUTDOWN, onesided_group_barrier(group), "rank 1 is gone*");
		CHECK_EQ(-ESHUTDOWN, onesided_group_status(group, 1));
	}
	onesided_group_destroy(group);
}

TEST(a_member_leaves)
{
	run_members(2, one_leaves, -1);
}

static void survive(void)
{
	const unsigned int everyone = size, host = 0, neighbour = 1;
	struct onesided_window *second;
	int64_t since;

	join();
	board[0]++;
	EVENTUALLY(board[0] == everyone);
	if (!rank)
		raise(SIGKILL);
	since = now_ms();
	/* Each survivor meets the death in another call. */
	if (rank == 1) {
		REFUSED(ECONNRESET, onesided_window_start(window, &host, 1), "rank 0 is gone*");
	} else if (rank == 2) {
		MUST(onesided_window_post(window, &neighbour, 1));
		REFUSED(ECONNRESET, onesided_window_wait(window), "rank 0 is gone*");
	}
	REFUSED(ECONNRESET, onesided_window_fence(window), "rank 0 is gone*");
	CHECK(now_ms() - since < DEFAULT_DEADLINE_MS);
	CHECK_EQ(-ECONNRESET, onesided_group_barrier(group));
	CHECK_EQ(-ECONNRESET, onesided_window_create(group, NULL, 0, &second));
	CHECK_EQ(-ECONNRESET, onesided_group_status(group, 0));
	CHECK_EQ(0, onesided_group_status(group, rank));
	CHECK_EQ(-ECONNRESET, onesided_window_destroy(window));
	onesided_group_destroy(group);

	rank--;
	size--;
	join();
	greet_all();
	leave();
}

TEST(survivors_form_a_new_group)
{
	run_members(4, survive, 0);
}

TEST_HARNESS_MAIN
