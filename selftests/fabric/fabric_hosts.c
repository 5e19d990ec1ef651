// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: full guests=2 kernels=6.1,latest
/* The provider between two guests, whose link is cut. */
#include "support/fabric.h"
#include "support/guests.h"
#include "support/harness.h"

TEST(a_cut_link_fails_pending_work_within_the_chosen_deadline)
{
	/* Far enough below the default to show that the setting counts. */
	const int deadline_ms = 2 * short_deadline_ms();
	struct card card;
	struct end end;
	int64_t cut;

	/* Not in main(): libfabric keeps the device open, and on 6.1 its removal waits for that. */
	fabric_prepare();
	guests_meet();
	fabric_set_deadline(deadline_ms);
	end_open(&end);
	guests_swap(&end.card, &card, sizeof(card));
	end_aim(&end, &card);
	fill(end.memory, LONG_MESSAGE, this_guest());
	FI(trecv_with(&end, end.memory + LONG_MESSAGE, LONG_MESSAGE, end.peer, 1, NULL, 0));
	FI(tsend_with(&end, end.memory, LONG_MESSAGE, 1, NULL, 0));
	cq_drain(end.tx, 1);
	cq_drain(end.rx, 1);
	EXPECT_TRUE(is_filled(end.memory + LONG_MESSAGE, LONG_MESSAGE, !this_guest()));

	FI(trecv_with(&end, NULL, 0, end.peer, 2, CONTEXT(1), 0));
	FI(tsend_with(&end, end.memory, LONG_MESSAGE, 3, CONTEXT(2), 0));
	guests_step();
	link_cut();
	cut = now_ms();
	FI(fi_read(end.ep, end.memory + LONG_MESSAGE, 8, end.desc, end.peer, 0, end.peer_key,
		   CONTEXT(2)));
	cq_expect(end.rx, 1, FI_ETIMEDOUT);
	EXPECT_LE(now_ms() - cut, deadline_ms);
	cq_expect(end.tx, 2, FI_ETIMEDOUT);
	cq_expect(end.tx, 2, FI_ETIMEDOUT);
	shell("guest-barrier");
	link_mend();
	guests_step();
	end_close(&end);
}

int main(int argc, char **argv)
{
	link_take();
	guests_prepare();
	return test_harness_run(argc, argv);
}
