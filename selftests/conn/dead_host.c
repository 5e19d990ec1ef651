// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: guests=2 alone kernels=6.1,latest
/* The second guest loses its power while the first is putting to it. */
#include <sys/socket.h>

#include "support/guests.h"
#include "support/harness.h"
#include "support/stream.h"

TEST(a_dead_host_is_reported_within_the_default_deadline)
{
	struct node busy, idle;
	struct stream stream;
	int64_t last_heard;

	guests_meet();
	node_open(&busy);
	node_open(&idle);
	guests_join(&busy, AF_INET);
	guests_join(&idle, AF_INET);
	if (this_guest() == 1) {
		guests_step();
		shell("guest-die");
	}
	stream_start(&stream, &busy, put_op(&busy, 0, 0, LARGE));
	guests_step();

	/* Only the host knows the moment of death: it is when gets stop. */
	do {
		last_heard = now_ms();
		post(&busy, get_op(&busy, LARGE, LARGE, 1));
	} while (!next_entry(busy.ring).status);
	expect(busy.events, ONESIDED_EVENT_PEER_DOWN, -ETIMEDOUT);
	expect(idle.events, ONESIDED_EVENT_PEER_DOWN, -ETIMEDOUT);
	EXPECT_LE(now_ms() - last_heard, DEFAULT_DEADLINE_MS);
	EXPECT_EQ(-ETIMEDOUT, stream_join(&stream));
}

int main(int argc, char **argv)
{
	guests_prepare();
	return test_harness_run(argc, argv);
}
