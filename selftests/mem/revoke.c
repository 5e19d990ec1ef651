// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-rxe,debug-siw quick=debug-none
/* Taking memory back: revoking and deregistering. */
#include "support/pair.h"
#include "support/stream.h"

#define RECLAIMED 0xee

TEST_F(pair, a_revoked_key_opens_nothing)
{
	uint64_t other = node_key(&there, 0, LARGE, READ_WRITE);

	ASSERT_TRUE(round_trip(&here));
	ASSERT_EQ(0, onesided_revoke(there.ctx, there.key));
	EXPECT_EQ(-ENOKEY, onesided_revoke(there.ctx, there.key));
	EXPECT_EQ(0, run(&here, put_op(&here, 0, 0, SMALL), -ENOKEY).flags);
	EXPECT_EQ(0, run(&here, get_op(&here, 0, 0, LARGE), -ENOKEY).flags);
	here.peer_key = other;
	EXPECT_TRUE(round_trip(&here));
}

TEST_F(pair, a_name_lasts_as_long_as_its_key)
{
	uint64_t next = node_key(&there, 0, 1, READ_WRITE);

	EXPECT_EQ(-EEXIST, onesided_publish(there.ctx, next, NODE_NAME));
	EXPECT_EQ(-EEXIST, onesided_publish(there.ctx, there.key, "alias"));
	MUST(onesided_revoke(there.ctx, there.key));
	run(&here, lookup_op(&here, NODE_NAME), -ENOENT);
	MUST(onesided_publish(there.ctx, next, NODE_NAME));
	EXPECT_EQ(next, run(&here, lookup_op(&here, NODE_NAME), 0).key);
}

TEST_F(pair, deregistering_takes_keys_and_names_along)
{
	ASSERT_TRUE(round_trip(&here));
	ASSERT_EQ(0, onesided_deregister(there.ctx, there.region));
	run(&here, put_op(&here, 0, 0, LARGE), -ENOKEY);
	run(&here, lookup_op(&here, NODE_NAME), -ENOENT);
	EXPECT_EQ(-ENOKEY, onesided_revoke(there.ctx, there.key));
	EXPECT_EQ(-ENOENT, onesided_deregister(there.ctx, there.region));
	EXPECT_EQ(-ENOENT, try_post(there.queue, put_op(&there, 0, 0, 1)));
}

TEST_F(pair, parked_work_checks_its_key_again)
{
	ASSERT_TRUE(round_trip(&here));
	post(&here, flagged(put_op(&here, 0, LARGE, LARGE), ONESIDED_F_DEFER));
	MUST(onesided_revoke(there.ctx, there.key));
	MUST(onesided_commit(here.queue));
	expect(here.ring, ONESIDED_OP_PUT, -ENOKEY);
	settle(&here);
	EXPECT_TRUE(is_all(there.memory + LARGE, LARGE, 0));
}

TEST_F(pair, a_revoke_settles_completed_puts)
{
	for (size_t i = 0; i < scaled(32); i++) {
		size_t length = i % 2 ? SMALL : LARGE;

		here.peer_key = node_key(&there, 0, length, READ_WRITE);
		fill(here.memory, length, i);
		run(&here, put_op(&here, 0, 0, length), 0);
		MUST(onesided_revoke(there.ctx, here.peer_key));
		ASSERT_TRUE(is_filled(there.memory, length, i));
	}
}

FIXTURE(traffic)
{
	struct stream stream;
};

FIXTURE_VARIANT(traffic)
{
	int opcode;
	size_t length;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(traffic, small_puts) { ONESIDED_OP_PUT, SMALL };
FIXTURE_VARIANT_ADD(traffic, large_puts) { ONESIDED_OP_PUT, 2 * LARGE };
FIXTURE_VARIANT_ADD(traffic, small_gets) { ONESIDED_OP_GET, SMALL };
FIXTURE_VARIANT_ADD(traffic, large_gets) { ONESIDED_OP_GET, 2 * LARGE };
/* clang-format on */

FIXTURE_SETUP(traffic)
{
	pair_setup(_metadata, NULL, NULL);
}

FIXTURE_TEARDOWN(traffic)
{
	pair_teardown(_metadata, NULL, NULL);
}

/* On regions of their own, so that each round can take them away. */
static void start_traffic(struct stream *stream, int opcode, size_t length)
{
	struct onesided_op op;

	memset(here.memory, 1, length);
	memset(there.memory, 1, length);
	here.region = node_register(&here, here.memory, length, 0);
	there.region = node_register(&there, there.memory, length, 0);
	here.peer_key = node_key(&there, 0, length, READ_WRITE);
	op = put_op(&here, 0, 0, length);
	op.opcode = opcode;
	stream_start(stream, &here, op);
}

/* A late write would spoil the mark, and a late read would carry it over. */
static int reclaim(struct stream *stream, struct node *owner, struct node *other)
{
	size_t length = stream->op.length;
	int status;

	memset(owner->memory, RECLAIMED, length);
	status = stream_join(stream);
	settle(&here);
	CHECK(is_all(owner->memory, length, RECLAIMED));
	CHECK(is_all(other->memory, length, 1));
	return status;
}

#define ROUNDS (1 + scaled(4))

TEST_F(traffic, stops_at_a_revoke)
{
	for (size_t round = 0; round < ROUNDS; round++) {
		start_traffic(&self->stream, variant->opcode, variant->length);
		MUST(onesided_revoke(there.ctx, here.peer_key));
		ASSERT_EQ(-ENOKEY, reclaim(&self->stream, &there, &here));
	}
}

TEST_F(traffic, stops_when_the_target_deregisters)
{
	for (size_t round = 0; round < ROUNDS; round++) {
		start_traffic(&self->stream, variant->opcode, variant->length);
		MUST(onesided_deregister(there.ctx, there.region));
		ASSERT_EQ(-ENOKEY, reclaim(&self->stream, &there, &here));
	}
}

TEST_F(traffic, stops_when_the_initiator_deregisters)
{
	for (size_t round = 0; round < ROUNDS; round++) {
		int status;

		start_traffic(&self->stream, variant->opcode, variant->length);
		MUST(onesided_deregister(here.ctx, here.region));
		status = reclaim(&self->stream, &here, &there);
		/* If all in flight got through, the next is refused instead. */
		ASSERT_EQ(self->stream.status ? -ECANCELED : -ENOENT, status);
	}
}

TEST_F(traffic, stops_when_the_target_closes)
{
	start_traffic(&self->stream, variant->opcode, variant->length);
	onesided_close(there.ctx);
	there.ctx = NULL;
	memset(there.memory, RECLAIMED, variant->length);
	EXPECT_EQ(-ESHUTDOWN, stream_join(&self->stream));
	EXPECT_TRUE(is_all(there.memory, variant->length, RECLAIMED));
	EXPECT_TRUE(is_all(here.memory, variant->length, 1));
}

TEST_F(pair, a_revoke_reaches_every_peer_and_spares_other_keys)
{
	uint64_t spared = node_key(&there, LARGE, LARGE, READ_WRITE);
	struct stream first, second, bystander;
	struct node third;

	node_open(&third);
	node_join(&third, &there);
	stream_start(&first, &here, put_op(&here, 0, 0, PAGE));
	stream_start(&second, &third, put_op(&third, 0, 0, PAGE));
	stream_start(&bystander, &here, keyed(put_op(&here, 0, 0, PAGE), spared));
	MUST(onesided_revoke(there.ctx, there.key));
	memset(there.memory, RECLAIMED, PAGE);
	EXPECT_EQ(-ENOKEY, stream_join(&first));
	EXPECT_EQ(-ENOKEY, stream_join(&second));
	EXPECT_EQ(0, stream_stop(&bystander));
	EXPECT_TRUE(is_all(there.memory, PAGE, RECLAIMED));
}

TEST_HARNESS_MAIN
