// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=latest-rxe,debug-rxe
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
	const struct whole_hello hello = hello_for(recorded, DEADLINE_MS);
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

/* Without a limit, replaying one would keep a half-open connection for ever. */
TEST_F(door, follows_only_a_few_superseding_greetings)
{
	const struct transcript first = rogue_half_open(&rogue, &node);
	struct os_wire_greeting greeting = greeting_for(first);
	static struct rogue later[OS_WIRE_MOVES + 1];

	prove(greeting.mac, SUPERSEDING_GREETING, first);
	for (int i = 0; i <= OS_WIRE_MOVES; i++) {
		struct transcript transcript = first;

		rogue_open(&later[i], &node);
		rogue_equip(&later[i]);
		ASSERT_EQ(i < OS_WIRE_MOVES ? OS_WIRE_OK : OS_WIRE_CROSSED,
			  rogue_greet(&later[i], greeting, &transcript));
		/* The listener follows no further one until it has dropped the link before. */
		if (i < OS_WIRE_MOVES)
			rogue_await_hang_up(i ? &later[i - 1] : &rogue);
	}
}

static void route_without_mtu(struct rdma_cm_id *id)
{
	const struct rdma_ib_addr *ends = &id->route.addr.addr.ibaddr;
	struct ibv_path_data path = {
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = { .dgid = ends->dgid,
			  .sgid = ends->sgid,
			  .flowlabel_hoplimit = htonl(64),
			  .reversible_numpath = IBV_PATH_RECORD_REVERSIBLE,
			  .pkey = UINT16_MAX },
	};

	CHECK(!rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path, sizeof(path)));
}

/* rxe would take that for packets of any size, and overrun one. */
TEST_F(door, keeps_out_a_path_whose_mtu_is_zero)
{
	struct transcript transcript = rogue_open_by(&rogue, &node, route_without_mtu);

	EXPECT_EQ(OS_WIRE_BAD_MTU, rogue_greet(&rogue, greeting_for(transcript), &transcript));
	check_unharmed();
}

/* Whoever replays a greeting is given the answer's proof, and has seen the others. */
TEST_F(door, keeps_out_a_hello_with_another_steps_proof)
{
	static const enum proof_label labels[] = { GREETING, CLAIM, ANSWER, LISTENER_HELLO };

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		struct transcript transcript = rogue_half_open(&rogue, &node);
		struct whole_hello hello = hello_for(transcript, DEADLINE_MS);

		prove(hello.mac, labels[i], transcript);
		check_shut_out(&hello, sizeof(hello));
	}
	check_unharmed();
}

TEST_F(door, keeps_out_a_bad_hello_or_none)
{
	struct whole_hello hello = hello_for(rogue_half_open(&rogue, &node), 199);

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

/* Has the node dial a listener of the rogue's, which never answers. */
static struct os_wire_greeting overhear_a_dial(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	const char *host = guest_host(0, AF_INET);
	char text[ONESIDED_ADDRESS_SIZE];
	struct os_wire_greeting greeting;
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	uint32_t dial;

	address.sin_addr.s_addr = inet_addr(host);
	CHECK(channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_bind_addr(id, (struct sockaddr *)&address) && !rdma_listen(id, 1));
	snprintf(text, sizeof(text), "%s:%d", host, ntohs(rdma_get_src_port(id)));
	MUST(onesided_connect(node.ctx, text, SECRET, &dial));
	CHECK(!rdma_get_cm_event(channel, &event));
	CHECK_EQ(RDMA_CM_EVENT_CONNECT_REQUEST, event->event);
	memcpy(&greeting, event->param.conn.private_data, sizeof(greeting));
	rdma_ack_cm_event(event);
	return greeting;
}

/* The far end of a dial to oneself has no handle, and no close or disconnect reaches it. */
TEST_F(door, does_not_take_an_echo_of_its_nonce_for_itself)
{
	struct transcript transcript = rogue_open(&rogue, &node);

	rogue_equip(&rogue);
	memcpy(transcript.dial_nonce, overhear_a_dial().nonce, OS_NONCE_SIZE);
	ASSERT_EQ(OS_WIRE_OK, rogue_greet(&rogue, greeting_for(transcript), &transcript));
	rogue_say_hello(&rogue, &node, transcript, DEADLINE_MS);
	MUST(onesided_disconnect(node.ctx, rogue.peer));
	rogue_await(&rogue, OS_RECORD_BYE, 1);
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
