// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* Operations that a counter holds back, also when their peer stops or dies. */
#include "support/counter_cases.h"
#include "support/message.h"
#include "support/target.h"

static void a_gate_holds_each_kind_and_nothing_else(void)
{
	for (unsigned int kind = 0; kind < KINDS; kind++) {
		struct onesided_op op = gated(op_of_kind(kind), &here, GATE, kind + 1);

		mark_data();
		post(&here, op);
		run(&here, flagged(put_op(&here, 0, DATA, SMALL), ONESIDED_F_FENCE), 0);
		run(&here, lock_op(&here, 0), 0);
		run(&here, unlock_op(&here, 0), 0);
		CHECK(no_data_moved());
		raise_here(GATE);
		expect(here.ring, op.opcode, 0);
		CHECK(!no_data_moved());
	}
	run(&here, gated(put_op(&here, 0, 0, SMALL), &here, GATE, 1), 0);
}

/* Each fetch returns how many came before it. */
static void a_gate_opens_by_value_and_then_by_submission(void)
{
	static const uint64_t values[] = { 3, 1, 2, 1, 3, 2, 1 },
			      places[] = { 5, 0, 3, 1, 6, 4, 2 };
	struct onesided_entry entries[ARRAY_SIZE(values)];
	struct onesided_op ops[ARRAY_SIZE(values)];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = gated(add_op(&here, 0, 1), &here, GATE, values[i]);
	post_batch(&here, ops, ARRAY_SIZE(ops));
	raise_here(GATE);
	/* So that one count passes two values. */
	counter_at(&here, GATE)->value = 2;
	raise_here(GATE);
	take_batch(&here, entries, ARRAY_SIZE(ops));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		CHECK_EQ(0, entries[i].status);
		CHECK_EQ(places[i], entries[i].data);
	}
}

/* The swap passes on the get's last bytes, and would copy them into its frame at once. */
static void a_fence_follows_what_was_sent_when_the_gate_opened(void)
{
	struct onesided_op one = fetch_op(&here, ONESIDED_SWAP, ONESIDED_U8, LARGE, 0);
	struct onesided_op swap =
		flagged(unfetched(array_op(one, &here, LARGE - SMALL, 0, SMALL)), ONESIDED_F_FENCE);
	struct onesided_op get = get_op(&here, 0, 0, LARGE);
	struct onesided_op open = counted(put_op(&here, 0, 0, 0), &here, GATE);
	/* The second finds its gate open already. */
	struct onesided_op orders[][3] = { { gated(swap, &here, GATE, 1), get, open },
					   { open, get, gated(swap, &here, GATE, 1) } };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		memset(there.memory, i + 1, LARGE);
		post_all(&here, orders[i], 3);
		drain(here.ring, 3);
		settle(&here);
		CHECK(is_all(there.memory + LARGE, SMALL, i + 1));
	}
}

static void an_error_fails_what_is_gated(void)
{
	mark_data();
	for (unsigned int kind = 0; kind < KINDS; kind++) {
		struct onesided_op op = counted_there(op_of_kind(kind), there_counters, ARRIVED);

		post(&here, counted(gated(op, &here, GATE, 1), &here, DONE));
	}
	poison_here(GATE);
	for (unsigned int kind = 0; kind < KINDS; kind++) {
		struct onesided_entry entry = next_entry(here.ring);

		CHECK_EQ(-EPIPE, entry.status);
		CHECK_EQ(0, entry.flags);
	}
	run(&here, gated(put_op(&here, 0, 0, SMALL), &here, GATE, 1), -EPIPE);
	CHECK(no_data_moved());
	CHECK_COUNTER(&here, DONE, 0, KINDS, -EPIPE);
	CHECK_COUNTER(&there, ARRIVED, 0, 0, 0);
}

static void gated_work_checks_its_keys_when_it_starts(void)
{
	for (int revoked = 0; revoked < 2; revoked++) {
		uint64_t keys[] = { node_key(&there, 0, LARGE, READ_WRITE), counters_key(&there) };
		struct onesided_op op = keyed(put_op(&here, 0, 0, LARGE), keys[0]);

		op = counted_there(op, keys[1], ARRIVED);
		run(&here, op, 0);
		settle(&here);
		mark_data();
		post(&here, gated(op, &here, GATE, revoked + 1));
		MUST(onesided_revoke(there.ctx, keys[revoked]));
		raise_here(GATE);
		expect(here.ring, ONESIDED_OP_PUT, -ENOKEY);
		CHECK(no_data_moved());
		CHECK_COUNTER(&there, ARRIVED, revoked + 1, 0, 0);
	}
}

/* A wait and a put, both behind @gate. */
static void park_two(struct onesided_queue *queue, struct onesided_counter_ref gate,
		     struct onesided_counter_ref counter)
{
	struct onesided_op ops[] = { wait_op(&here, GATE, 1),
				     gated(put_op(&here, 0, 0, SMALL), &here, GATE, 1) };

	mark_data();
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		ops[i].gate = gate;
		ops[i].counter = counter;
		MUST(try_post(queue, tagged(ops[i], 1)));
	}
}

static void check_two_cancelled(void)
{
	for (int i = 0; i < 2; i++) {
		struct onesided_entry entry = next_entry(here.ring);

		CHECK_EQ(-ECANCELED, entry.status);
		CHECK_EQ(0, entry.flags);
	}
	raise_here(GATE);
	CHECK(no_data_moved());
}

static void what_waits_can_be_cancelled(void)
{
	park_two(here.queue, ref_to(&here, GATE), ref_to(&here, DONE));
	MUST(onesided_cancel(here.queue, 1));
	check_two_cancelled();
	CHECK_COUNTER(&here, DONE, 0, 2, -ECANCELED);
}

static struct onesided_counter_ref in_own_region(unsigned int index)
{
	return (struct onesided_counter_ref){
		.region = node_register(&here, counter_at(&here, index), COUNTER_SIZE, 0)
	};
}

static void deregistering_the_gate_cancels(void)
{
	struct onesided_counter_ref gate = in_own_region(GATE);

	park_two(here.queue, gate, ref_to(&here, DONE));
	MUST(onesided_deregister(here.ctx, gate.region));
	check_two_cancelled();
	CHECK_COUNTER(&here, DONE, 0, 2, -ECANCELED);
}

static void deregistering_the_counter_cancels(void)
{
	struct onesided_counter_ref counter = in_own_region(DONE);

	park_two(here.queue, ref_to(&here, GATE), counter);
	MUST(onesided_deregister(here.ctx, counter.region));
	memset(counter_at(&here, DONE), 0, COUNTER_SIZE);
	check_two_cancelled();
	CHECK_COUNTER(&here, DONE, 0, 0, 0);
}

static void closing_the_queue_cancels(void)
{
	struct onesided_queue *queue;

	MUST(onesided_ring_resize(here.ring, 2 * NODE_DEPTH, 0));
	MUST(onesided_queue_create(here.ring, 3, 0, &queue));
	park_two(queue, ref_to(&here, GATE), ref_to(&here, DONE));
	MUST(try_post(queue, quiet(wait_op(&here, GATE, 1), &here, DONE)));
	CHECK_EQ(-EAGAIN, try_post(queue, quiet(wait_op(&here, GATE, 1), &here, DONE)));
	onesided_queue_destroy(queue);
	CHECK_COUNTER(&here, DONE, 0, 3, -ECANCELED);
	check_two_cancelled();
}

TEST_F(pair, gates)
{
	RUN_CASES(a_gate_holds_each_kind_and_nothing_else,
		  a_gate_opens_by_value_and_then_by_submission,
		  a_fence_follows_what_was_sent_when_the_gate_opened, an_error_fails_what_is_gated,
		  gated_work_checks_its_keys_when_it_starts, what_waits_can_be_cancelled,
		  deregistering_the_gate_cancels, deregistering_the_counter_cancels,
		  closing_the_queue_cancels);
	/* Closing the context must end these too. */
	park_two(here.queue, ref_to(&here, SPARE), ref_to(&here, DONE));
}

static struct target target;

static struct onesided_op watching(struct onesided_op op, uint32_t peer)
{
	op.peer = peer;
	return op;
}

static void share_counters_key(struct node *node, const char *unused)
{
	*(uint64_t *)node->memory = counters_key(node);
}

static void a_stopped_process_counts_and_sends(void)
{
	struct onesided_op reply = keyed(put_op(target.node, 0, LARGE, LARGE), here.key);

	reply = gated(counted_there(reply, here_counters, ARRIVED), target.node, GATE, 1);
	target_post(&target, &reply, 1);
	target_stop(&target);
	/* After these no notification could pass. */
	for (int i = 0; i < NODE_EVENTS; i++)
		run(&here, notifying(put_op(&here, 0, 0, 0), i), 0);
	use_up_credits(&here);
	fill(here.memory, LARGE, 1);
	run(&here, counted_there(put_op(&here, 0, 0, LARGE), there_counters, GATE), 0);
	run(&here, wait_op(&here, ARRIVED, 1), 0);
	CHECK(is_filled(here.memory + LARGE, LARGE, 1));
	CHECK_COUNTER(target.node, GATE, 1, 0, 0);
}

static void a_death_ends_what_names_the_peer(void)
{
	struct onesided_op watch = watching(wait_op(&here, GATE, NEVER), here.peer);

	post(&here, tagged(wait_op(&here, GATE, 1), 1));
	post(&here, quiet(watch, &here, DONE));
	post(&here, quiet(gated(put_op(&here, 0, 0, SMALL), &here, GATE, 1), &here, DONE));
	post(&here, watch);
	target_kill(&target);
	expect(here.ring, ONESIDED_OP_WAIT, -ECONNRESET);
	EVENTUALLY(errors_at(&here, DONE) == 2);
	CHECK_COUNTER(&here, DONE, 0, 2, -ECONNRESET);

	run(&here, watch, -ECONNRESET);
	run(&here, gated(put_op(&here, 0, 0, SMALL), &here, GATE, 1), -ECONNRESET);
	run(&here, watching(wait_op(&here, ARRIVED, 1), here.peer), 0);
	post(&here, quiet(wait_op(&here, GATE, 0), &here, GATE));
	CHECK_EQ(1, expect(here.ring, ONESIDED_OP_WAIT, 0).user_data);
}

TEST(a_peer_that_stops_and_then_dies)
{
	target_start(&target);
	target_call(&target, share_counters_key, NULL);
	there_counters = *(uint64_t *)target.node->memory;
	node_open(&here);
	here_counters = counters_key(&here);
	target_join(&target, &here);
	a_stopped_process_counts_and_sends();
	a_death_ends_what_names_the_peer();
}

TEST_HARNESS_MAIN
