// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=6.12-rxe,debug-rxe
/* A connection whose HELLO is missing, replayed or wrong does nothing, and no process hears of it. */
#include "support/rogue_fixture.h"

#define FLOOD 32

ROGUE_FIXTURE(door, )

/* Sends a first frame, and behind its @length bytes the records that would write to a key. */
static void check_shut_out(const void *first, size_t length)
{
	const struct os_record_key resolve = { HEAD(RESOLVE, sizeof(resolve), BOTH), keys[BOTH] };
	const struct forged put = { PUT(BOTH, 0) };
	uint8_t frame[2 * sizeof(union forgery)], *end = frame;
	int64_t start = now_ms();

	end = mempcpy(end, first, length);
	end = mempcpy(end, &resolve, sizeof(resolve));
	end = mempcpy(end, &put.record, put.length);
	rogue_send(&rogue, frame, end - frame);
	rogue_await_hang_up(&rogue);
	/* Silence would have ended it too, but later. */
	CHECK(now_ms() - start < DEADLINE_MS / 2);
	rogue_poll(&rogue);
	CHECK_EQ(0, rogue.received);
	CHECK(is_untouched());
	rogue_close(&rogue);
}

TEST_F(door, keeps_out_a_replay_of_a_whole_admission)
{
	const struct transcript recorded = rogue_join(&rogue, &node, DEADLINE_MS);
	const struct os_record_hello hello = hello_for(recorded, DEADLINE_MS);
	struct transcript replayed = recorded;

	FORGE(BARE(BYE, 8, OS_WIRE_CLOSED, 8));
	check_row_dropped("a goodbye", -ESHUTDOWN);
	rogue_close(&rogue);
	rogue_open(&rogue, &node);
	rogue_equip(&rogue);
	ASSERT_EQ(OS_WIRE_OK, rogue_greet(&rogue, greeting_for(recorded), &replayed));
	check_shut_out(&hello, sizeof(hello));
	check_unharmed();
}

/* Whoever replays a greeting is given the answer's proof, and has seen the others. */
TEST_F(door, keeps_out_a_hello_with_another_steps_proof)
{
	static const enum proof_label labels[] = { GREETING, CLAIM, ANSWER, LISTENER_HELLO };

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		struct transcript transcript = rogue_half_open(&rogue, &node);
		struct os_record_hello hello = hello_for(transcript, DEADLINE_MS);

		prove(hello.mac, labels[i], transcript);
		check_shut_out(&hello, sizeof(hello));
	}
	check_unharmed();
}

TEST_F(door, keeps_out_a_bad_hello_or_none)
{
	struct os_record_hello hello = hello_for(rogue_half_open(&rogue, &node), 199);

	check_shut_out(&hello, sizeof(hello));
	hello = hello_for(rogue_half_open(&rogue, &node), DEADLINE_MS);
	hello.head.length -= 8;
	check_shut_out(&hello, hello.head.length);
	rogue_half_open(&rogue, &node);
	check_shut_out("", 0);
	check_unharmed();
}

TEST_F(door, refuses_a_greeting_for_another_address)
{
	for (int field = 0; field < 3; field++) {
		struct transcript transcript = rogue_open(&rogue, &node);

		transcript.dialler_ip[3] ^= field == 0;
		transcript.listener_ip[3] ^= field == 1;
		transcript.listener_port ^= field == 2;
		EXPECT_EQ(OS_WIRE_BAD_SECRET,
			  rogue_greet(&rogue, greeting_for(transcript), &transcript));
		rogue_close(&rogue);
	}
	check_unharmed();
}

TEST_F(door, outlasts_a_flood_of_half_open_connections)
{
	static struct rogue flood[FLOOD];
	struct node newcomer;

	for (int i = 0; i < FLOOD; i++) {
		struct transcript transcript = rogue_open(&flood[i], &node);

		ASSERT_EQ(OS_WIRE_OK,
			  rogue_greet(&flood[i], greeting_for(transcript), &transcript));
	}
	EXPECT_TRUE(round_trip(&honest));
	node_open(&newcomer, .size = LARGE);
	node_connect(&newcomer, node.address);
	expect(node.events, ONESIDED_EVENT_PEER_UP, 0);
	for (int i = 0; i < FLOOD; i++) {
		rogue_await_hang_up(&flood[i]);
		rogue_close(&flood[i]);
	}
	EXPECT_TRUE(round_trip(&newcomer));
	check_unharmed();
	node_close(&newcomer);
}

TEST_HARNESS_MAIN
