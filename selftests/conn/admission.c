// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe,siw slow=debug-siw
/* Admission, against a stand-in that uses rdma_cm and knows no secret. */
#include <arpa/inet.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <sys/wait.h>

#include "support/harness.h"

/* From docs/internals/wire.md, so that a change to the wire shows here. */
#define WIRE_MAGIC 0x44495331
#define WIRE_VERSION 5
#define WIRE_BAD_VERSION 1
#define WIRE_BAD_SECRET 2
#define WIRE_FULL 4

struct greeting {
	uint32_t magic;
	uint16_t version, port_or_status;
	uint8_t nonce[16], mac[16], claim[16];
};

#define ANSWER_SIZE offsetof(struct greeting, claim)

static struct rdma_event_channel *channel;
static struct rdma_cm_id *door;
static struct node node;
/* The private data of the last event, and its other parameters. */
static struct greeting heard;
static struct rdma_conn_param terms;
/* How many reads the stand-in offers to serve, and to make. */
static uint8_t reads_in = 1, reads_out = 1;

static struct rdma_cm_id *await_event(enum rdma_cm_event_type type)
{
	struct pollfd wanted = { .fd = channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	size_t length;

	CHECK_EQ(1, poll(&wanted, 1, patience_ms()));
	CHECK(!rdma_get_cm_event(channel, &event));
	CHECK_EQ(type, event->event);
	terms = event->param.conn;
	length = terms.private_data_len;
	memset(&heard, 0, sizeof(heard));
	if (length)
		memcpy(&heard, event->param.conn.private_data,
		       length < sizeof(heard) ? length : sizeof(heard));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static struct rdma_cm_id *make_id(struct sockaddr_in *address, uint16_t port)
{
	struct rdma_cm_id *id;

	*address = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = inet_addr(guest_host(0, AF_INET)),
	};
	CHECK(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	return id;
}

static struct rdma_conn_param make_queue_pair(struct rdma_cm_id *id, const struct greeting *text,
					      size_t length)
{
	struct ibv_qp_init_attr attributes = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };

	CHECK(!rdma_create_qp(id, NULL, &attributes));
	return (struct rdma_conn_param){
		.private_data = text,
		.private_data_len = length,
		.responder_resources = reads_in,
		.initiator_depth = reads_out,
		.retry_count = 6,
	};
}

/* Has the stand-in listen, at node.address. */
static void open_door(void)
{
	struct sockaddr_in address;

	door = make_id(&address, 0);
	CHECK(!rdma_bind_addr(door, (struct sockaddr *)&address));
	CHECK(!rdma_listen(door, 1));
	snprintf(node.address, sizeof(node.address), "%s:%u", guest_host(0, AF_INET),
		 ntohs(rdma_get_src_port(door)));
}

/* Has the node dial the stand-in, whose greeting is then in @heard. */
static struct rdma_cm_id *take_call(void)
{
	open_door();
	node_dial(&node, node.address);
	return await_event(RDMA_CM_EVENT_CONNECT_REQUEST);
}

static void call_node(struct greeting greeting)
{
	struct onesided_address listening;
	struct rdma_conn_param parameters;
	struct sockaddr_in address;
	struct rdma_cm_id *id;

	MUST(onesided_address_parse(node.address, &listening));
	id = make_id(&address, listening.port);
	CHECK(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, patience_ms()));
	await_event(RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK(!rdma_resolve_route(id, patience_ms()));
	await_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
	parameters = make_queue_pair(id, &greeting, sizeof(greeting));
	CHECK(!rdma_connect(id, &parameters));
}

static void refuse_call(uint16_t status, int cause)
{
	struct greeting answer = { WIRE_MAGIC, WIRE_VERSION + (status == WIRE_BAD_VERSION),
				   status };

	CHECK(!rdma_reject(take_call(), &answer, ANSWER_SIZE));
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, cause);
}

FIXTURE(stand_in){};

FIXTURE_SETUP(stand_in)
{
	channel = rdma_create_event_channel();
	CHECK(channel);
	node_open(&node, .size = LARGE, .deadline_ms = short_deadline_ms());
}

FIXTURE_TEARDOWN(stand_in)
{
	node_close(&node);
}

TEST_F(stand_in, a_refusal_gives_its_cause)
{
	refuse_call(WIRE_BAD_VERSION, -EPROTONOSUPPORT);
	refuse_call(WIRE_FULL, -EUSERS);
	refuse_call(UINT16_MAX, -EPROTO);
	EXPECT_TRUE(stays_empty(node.events));
}

TEST_F(stand_in, ping_names_another_wire_version)
{
	const struct greeting answer = { WIRE_MAGIC, WIRE_VERSION + 1, WIRE_BAD_VERSION };
	char command[128], said[256];
	FILE *ping;

	open_door();
	snprintf(command, sizeof(command), "onesided ping %s 2>&1", node.address);
	ping = popen(command, "r");
	ASSERT_NE(NULL, ping);
	CHECK(!rdma_reject(await_event(RDMA_CM_EVENT_CONNECT_REQUEST), &answer, ANSWER_SIZE));
	ASSERT_NE(NULL, fgets(said, sizeof(said), ping));
	EXPECT_NE(NULL, strstr(said, "another version of the wire protocol"));
	EXPECT_EQ(W_EXITCODE(1, 0), pclose(ping));
}

TEST_F(stand_in, an_unanswered_dial_ends_by_the_deadline)
{
	int64_t start;

	take_call();
	start = now_ms();
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ETIMEDOUT);
	EXPECT_LE(now_ms() - start, short_deadline_ms());
}

TEST_F(stand_in, a_listener_must_prove_the_secret_too)
{
	struct rdma_cm_id *id = take_call();
	struct greeting echo = heard;
	struct rdma_conn_param parameters = make_queue_pair(id, &echo, ANSWER_SIZE);

	ASSERT_EQ(0, rdma_accept(id, &parameters));
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -EKEYREJECTED);
}

TEST_F(stand_in, another_kind_of_server_is_no_listener)
{
	struct rdma_cm_id *id = take_call();
	struct rdma_conn_param parameters = make_queue_pair(id, NULL, 0);

	ASSERT_EQ(0, rdma_accept(id, &parameters));
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ECONNREFUSED);
}

TEST_F(stand_in, a_bad_greeting_is_told_why)
{
	node_listen(&node);
	call_node((struct greeting){ WIRE_MAGIC, WIRE_VERSION + 1 });
	await_event(RDMA_CM_EVENT_REJECTED);
	EXPECT_EQ(WIRE_BAD_VERSION, heard.port_or_status);
	call_node((struct greeting){ WIRE_MAGIC, WIRE_VERSION });
	await_event(RDMA_CM_EVENT_REJECTED);
	EXPECT_EQ(WIRE_BAD_SECRET, heard.port_or_status);
	EXPECT_TRUE(stays_empty(node.events));
}

static void replay_a_greeting(void)
{
	struct rdma_cm_id *call = take_call();
	struct greeting recorded = heard;

	CHECK_EQ(WIRE_MAGIC, recorded.magic);
	CHECK(!rdma_reject(call, NULL, 0));
	expect(node.events, ONESIDED_EVENT_PEER_DOWN, -ECONNREFUSED);
	rdma_destroy_id(call);
	rdma_destroy_id(door);
	/* A greeting is good only for the address that it was sent to. */
	MUST(onesided_listen(node.ctx, node.address, SECRET, NULL, NULL));
	call_node(recorded);
	await_event(RDMA_CM_EVENT_ESTABLISHED);
}

TEST_F(stand_in, a_recorded_greeting_admits_nobody)
{
	replay_a_greeting();
	/* It cannot take the third step, so the half-open connection expires. */
	await_event(RDMA_CM_EVENT_DISCONNECTED);
	EXPECT_TRUE(stays_empty(node.events));
}

#define SKIP_ON_IWARP()                                                             \
	do {                                                                        \
		if (!strcmp(rig_variable("GUEST_RDMA"), "siw"))                     \
			SKIP(return, "iWARP drivers settle the depths themselves"); \
	} while (0)

TEST_F(stand_in, a_dialler_cannot_leave_the_listener_without_reads)
{
	SKIP_ON_IWARP();
	reads_in = reads_out = 0;
	replay_a_greeting();
	EXPECT_EQ(1, terms.responder_resources);
	EXPECT_EQ(1, terms.initiator_depth);
}

TEST_F(stand_in, a_listener_must_keep_to_the_reads_offered)
{
	static const uint8_t depths[][2] = { { 0, 1 }, { 1, 0 }, { 17, 1 }, { 1, 17 } };

	SKIP_ON_IWARP();
	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		struct rdma_cm_id *id = take_call();
		struct rdma_conn_param parameters;

		reads_in = depths[i][0];
		reads_out = depths[i][1];
		parameters = make_queue_pair(id, NULL, 0);
		ASSERT_EQ(0, rdma_accept(id, &parameters));
		expect(node.events, ONESIDED_EVENT_PEER_DOWN, -EPROTO);
		/* Its last events are of no interest. */
		channel = rdma_create_event_channel();
		ASSERT_NE(NULL, channel);
	}
}

TEST_HARNESS_MAIN
