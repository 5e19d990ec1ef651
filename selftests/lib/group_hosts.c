// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: guests=2 kernels=6.1,latest
/* A group that spans two hosts, and a link that is cut under it. */
#include "support/guests.h"
#include "support/members.h"

static int family;

/* Ranks 1 and 2 are on different hosts, and learn of each other from rank 0. */
static void across(void)
{
	char address[ONESIDED_ADDRESS_SIZE];

	rank = 2 * rank + this_guest();
	size = 4;
	snprintf(address, sizeof(address), "%s:7440", guest_host(0, family));
	MUST(onesided_group_join(address, rank, size, &options, &group));
	MUST(onesided_window_create(group, words, sizeof(words), &window));
	MUST(onesided_window_fence(window));
	MUST(put_word((rank + 1) % size, 0, 1 + (rank + 1) % size));
	MUST(onesided_window_fence(window));
	CHECK_EQ(1 + rank, words[0]);
	leave();
}

TEST(over_ipv6)
{
	guests_meet();
	family = AF_INET6;
	run_members(2, across, -1);
	guests_step();
}

TEST(cut_and_formed_again)
{
	int64_t since;

	guests_meet();
	rank = this_guest();
	size = 2;
	options.deadline_ms = short_deadline_ms();
	join();
	guests_step();
	link_cut();
	since = now_ms();
	CHECK(onesided_window_fence(window) < 0);
	CHECK(now_ms() - since <= short_deadline_ms());
	CHECK(onesided_group_status(group, !rank) < 0);
	onesided_group_destroy(group);
	link_mend();
	guests_step();

	options.deadline_ms = 0;
	family = AF_INET;
	run_members(2, across, -1);
	guests_step();
}

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
