// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* Counters, waits and gates. Connecting is slow, so related cases share one pair of nodes. */
#include <pthread.h>
#include <sched.h>

#include "support/counting.h"
#include "support/message.h"
#include "support/pair.h"
#include "support/sync.h"

/* The counters' indices. */
enum {
	DONE,
	ARRIVED,
	GATE,
	SPARE
};

/* What the cases use of a node's memory, apart from its counters. */
#define DATA (2 * LARGE)

/* The keys to each node's counters. */
static uint64_t here_counters, there_counters;

static void allow_counting(void)
{
	node_allow_all(&there, NULL);
	here.peer_key = there.key;
	here_counters = counters_key(&here);
	there_counters = counters_key(&there);
}

/* A case must leave no entry behind, and the next finds zeros. */
static void wipe(void)
{
	struct node *nodes[] = { &here, &there };
	struct onesided_entry entry;

	post(&here, flush_op(here.peer));
	entry = next_entry(here.ring);
	CHECK_EQ(ONESIDED_OP_FLUSH, entry.kind);
	/* A quiet operation's failure lasts until here. */
	CHECK(!entry.status || entry.flags == ONESIDED_ENTRY_EARLIER);
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		CHECK_EQ(0, onesided_dequeue(nodes[i]->ring, &entry, 1));
		CHECK_EQ(0, onesided_dequeue(nodes[i]->events, &entry, 1));
		memset(nodes[i]->memory, 0, DATA);
		memset(counter_at(nodes[i], 0), 0, PAGE);
	}
}

#define RUN_CASES(...)                                           \
	do {                                                     \
		void (*const cases[])(void) = { __VA_ARGS__ };   \
                                                                 \
		allow_counting();                                \
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) { \
			cases[i]();                              \
			wipe();                                  \
		}                                                \
	} while (0)

/* Each returns once a counter of `here` shows it. */
static void raise_here(unsigned int index)
{
	run(&there, count_op(&there, here_counters, index), 0);
	settle(&there);
}

static void poison_here(unsigned int index)
{
	run(&there, flagged(count_op(&there, here_counters, index), ONESIDED_F_POISON), 0);
	settle(&there);
}

/* A flush covers neither waits nor gated work, so its entry comes first if they still wait. */
#define check_still_waiting() settle(&here)

static struct onesided_op watching(struct onesided_op op, uint32_t peer)
{
	op.peer = peer;
	return op;
}

static struct onesided_op allowing(struct onesided_op wait, uint64_t errors)
{
	wait.data = errors;
	return wait;
}

#define KINDS 8

/* Every way in which an operation reaches a peer's memory. */
static struct onesided_op op_of_kind(unsigned int kind)
{
	const struct onesided_op ops[KINDS] = {
		put_op(&here, 0, 0, SMALL),
		put_op(&here, 0, 0, LARGE),
		inline_op(&here, here.memory, 0, SMALL),
		unfetched(add_op(&here, 0, 1)),
		add_op(&here, 0, 1),
		array_op(add_op(&here, 0, 0), &here, 0, LARGE, 3 * PAGE),
		get_op(&here, 0, 0, SMALL),
		get_op(&here, 0, 0, LARGE),
	};

	return ops[kind];
}

static void mark_data(void)
{
	memset(here.memory, 1, DATA);
	memset(there.memory, 2, DATA);
}

static bool no_data_moved(void)
{
	settle(&here);
	return is_all(here.memory, DATA, 1) && is_all(there.memory, DATA, 2);
}

static void each_kind_counts_once_at_both_ends(void)
{
	for (unsigned int kind = 0; kind < KINDS; kind++) {
		struct onesided_op op = op_of_kind(kind);

		run(&here, counted_there(counted(op, &here, kind), there_counters, kind), 0);
		CHECK_COUNTER(&here, kind, 1, 0, 0);
		if (op.opcode == ONESIDED_OP_GET)
			run(&there, wait_op(&there, kind, 1), 0);
		else
			settle(&here);
		CHECK_COUNTER(&there, kind, 1, 0, 0);
	}
	settle(&here);
	for (unsigned int i = 0; i < COUNTERS; i++) {
		CHECK_COUNTER(&here, i, i < KINDS, 0, 0);
		CHECK_COUNTER(&there, i, i < KINDS, 0, 0);
	}
}

static void other_operations_count_locally(void)
{
	const struct onesided_op ops[] = { flush_op(here.peer), lookup_op(&here, NODE_NAME),
					   lock_op(&here, 0), unlock_op(&here, 0) };

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		run(&here, counted(ops[i], &here, DONE), 0);
		CHECK_COUNTER(&here, DONE, i + 1, 0, 0);
	}
	run(&here, counted(lookup_op(&here, "nothing"), &here, DONE), -ENOENT);
	CHECK_COUNTER(&here, DONE, ARRAY_SIZE(ops), 1, -ENOENT);
}

static void messages_count(void)
{
	static const size_t lengths[] = { SMALL, FRAMES, PULLED };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		fill(here.memory, lengths[i], i);
		post(&there, quiet(recv_op(&there, i, there.memory, lengths[i]), &there, ARRIVED));
		run(&here, counted(send_op(&here, i, here.memory, lengths[i]), &here, DONE), 0);
		CHECK_COUNTER(&here, DONE, i + 1, 0, 0);
		run(&there, wait_op(&there, ARRIVED, i + 1), 0);
		CHECK(is_filled(there.memory, lengths[i], i));
	}
	post(&here, quiet(send_op(&here, 0, here.memory, SMALL), &here, DONE));
	run(&there, counted(recv_op(&there, 0, there.memory, 1), &there, ARRIVED), -EOVERFLOW);
	CHECK_COUNTER(&there, ARRIVED, ARRAY_SIZE(lengths), 1, -EOVERFLOW);
	run(&here, wait_op(&here, DONE, ARRAY_SIZE(lengths) + 1), 0);
}

/* With a depth of one, each submission needs the room that the last has left. */
static void quiet_work_leaves_only_its_count(void)
{
	MUST(onesided_queue_resize(here.queue, 1));
	for (unsigned int kind = 0; kind < KINDS; kind++) {
		post(&here, quiet(op_of_kind(kind), &here, DONE));
		EVENTUALLY(value_at(&here, DONE) == kind + 1);
		post(&here, quiet(keyed(op_of_kind(kind), 1), &here, DONE));
		EVENTUALLY(errors_at(&here, DONE) == kind + 1);
	}
	MUST(onesided_queue_resize(here.queue, NODE_DEPTH));
	CHECK_COUNTER(&here, DONE, KINDS, KINDS, -ENOKEY);
}

static void a_failure_counts_only_at_the_initiator(void)
{
	mark_data();
	for (unsigned int kind = 0; kind < KINDS; kind++) {
		struct onesided_op op = counted(op_of_kind(kind), &here, DONE);

		op = counted_there(op, there_counters, ARRIVED);
		run(&here, keyed(op, 1), -ENOKEY);
		CHECK_COUNTER(&here, DONE, 0, 2 * kind + 1, -ENOKEY);
		op.offset = there.size;
		run(&here, op, -ERANGE);
		CHECK_COUNTER(&here, DONE, 0, 2 * kind + 2, -ERANGE);
	}
	CHECK(no_data_moved());
	CHECK_COUNTER(&there, ARRIVED, 0, 0, 0);
}

static void a_bad_counter_key_moves_nothing(void)
{
	const uint64_t start = there.size - PAGE, revoked = counters_key(&there);
	const struct {
		uint64_t key;
		uint32_t offset;
		int status;
	} rows[] = {
		{ 1, 0, -ENOKEY },
		{ revoked, 0, -ENOKEY },
		{ there.key, start, -EACCES },
		{ there_counters, PAGE, -ERANGE },
		{ there_counters, UINT32_MAX - 15, -ERANGE },
		{ node_key(&there, start, COUNTER_SIZE - 1, ONESIDED_COUNT), 0, -ERANGE },
		{ there_counters, 8, -EINVAL },
		{ node_key(&there, start + 8, 2 * COUNTER_SIZE, ONESIDED_COUNT), 0, -EINVAL },
	};

	run(&here, count_op(&here, revoked, 0), 0);
	MUST(onesided_revoke(there.ctx, revoked));
	CHECK_COUNTER(&there, 0, 1, 0, 0);
	counter_at(&there, 0)->value = 0;
	mark_data();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		for (unsigned int kind = 0; kind < KINDS; kind++) {
			struct onesided_op op = op_of_kind(kind);

			op.target_counter_key = rows[i].key;
			op.target_counter_offset = rows[i].offset;
			CHECK_EQ(0, run(&here, op, rows[i].status).flags);
		}
	/* Nor does the right to count open the counters to anything else. */
	for (unsigned int kind = 0; kind < KINDS; kind++)
		if (op_of_kind(kind).length <= PAGE)
			run(&here, keyed(op_of_kind(kind), there_counters), -EACCES);
	CHECK(no_data_moved());
	CHECK(is_all(counter_at(&there, 0), PAGE, 0));
}

static void alignment_goes_by_the_address(void)
{
	uint64_t key = node_key(&there, there.size - PAGE + 8, 8 + COUNTER_SIZE, ONESIDED_COUNT);
	struct onesided_op op = counted(count_op(&here, key, 0), &here, 0);

	op.target_counter_offset = 8;
	op.counter.region = node_register(&here, &counter_at(&here, 0)->errors, 24, 0);
	op.counter.offset = 0;
	CHECK_EQ(-EINVAL, try_post(here.queue, op));
	op.counter.offset = 8;
	run(&here, op, 0);
	run(&here, count_op(&here, there_counters, COUNTERS - 1), 0);
	settle(&here);
	CHECK_COUNTER(&here, 1, 1, 0, 0);
	CHECK_COUNTER(&there, 1, 1, 0, 0);
	CHECK_COUNTER(&there, COUNTERS - 1, 1, 0, 0);
}

static void spin_until(const struct node *node, unsigned int index, uint64_t value)
{
	for (int64_t start = now_ms(); value_at(node, index) < value; sched_yield())
		CHECK(now_ms() - start < patience_ms());
}

/* Whoever sees a count takes the memory back at once, starting with the end. */
static void a_count_follows_all_the_data(void)
{
	for (size_t round = 1; round <= 2 + scaled(16); round++) {
		size_t length = round % 2 ? DATA : SMALL;
		struct onesided_op put = quiet(put_op(&here, 0, 0, length), &here, SPARE);
		struct onesided_op get = quiet(get_op(&here, 0, 0, length), &here, DONE);

		memset(here.memory, round, length);
		post(&here, counted_there(put, there_counters, ARRIVED));
		spin_until(&there, ARRIVED, 2 * round - 1);
		CHECK_EQ(round, there.memory[length - 1]);
		CHECK(is_all(there.memory, length, round));
		spin_until(&here, SPARE, round);

		memset(here.memory, 0, length);
		post(&here, counted_there(get, there_counters, ARRIVED));
		spin_until(&there, ARRIVED, 2 * round);
		there.memory[length - 1] = 0;
		spin_until(&here, DONE, round);
		CHECK(is_all(here.memory, length, round));
	}
}

static void a_count_precedes_its_notification(void)
{
	for (unsigned int i = 0; i < 4; i++) {
		size_t length = i % 2 ? LARGE : SMALL;
		struct onesided_op op = (i < 2 ? put_op : get_op)(&here, 0, 0, length);

		post(&here, counted_there(notifying(op, i), there_counters, ARRIVED));
		CHECK_EQ(i, next_entry(there.events).data);
		CHECK_COUNTER(&there, ARRIVED, i + 1, 0, 0);
		drain(here.ring, 1);
	}
}

static void poison_counts_an_error(void)
{
	raise_here(GATE);
	poison_here(GATE);
	poison_here(GATE);
	CHECK_COUNTER(&here, GATE, 1, 2, -EPIPE);
}

TEST_F(pair, counting)
{
	RUN_CASES(each_kind_counts_once_at_both_ends, other_operations_count_locally,
		  messages_count, quiet_work_leaves_only_its_count,
		  a_failure_counts_only_at_the_initiator, a_bad_counter_key_moves_nothing,
		  alignment_goes_by_the_address, a_count_follows_all_the_data,
		  a_count_precedes_its_notification, poison_counts_an_error);
}

static void a_wait_ends_at_its_value(void)
{
	CHECK_EQ(0, run(&here, wait_op(&here, GATE, 0), 0).data);
	post(&here, wait_op(&here, GATE, 2));
	raise_here(GATE);
	raise_here(SPARE);
	check_still_waiting();
	CHECK(!ring_is_readable(here.ring));
	raise_here(GATE);
	EVENTUALLY(ring_is_readable(here.ring));
	CHECK_EQ(2, expect(here.ring, ONESIDED_OP_WAIT, 0).data);
	CHECK_EQ(2, run(&here, wait_op(&here, GATE, 1), 0).data);
}

static void a_wait_ends_at_one_error_too_many(void)
{
	post(&here, allowing(wait_op(&here, GATE, 1), 1));
	poison_here(GATE);
	check_still_waiting();
	run(&here, wait_op(&here, GATE, 1), -EPIPE);
	post(&here, quiet(keyed(put_op(&here, 0, 0, SMALL), 1), &here, GATE));
	expect(here.ring, ONESIDED_OP_WAIT, -ENOKEY);
	raise_here(GATE);
	run(&here, wait_op(&here, GATE, 1), 0);
}

/* The wait that allows the error must not hide the one behind it. */
static void an_error_finds_every_wait_that_it_ends(void)
{
	post(&here, tagged(allowing(wait_op(&here, GATE, 1), 1), 1));
	post(&here, tagged(wait_op(&here, GATE, 2), 2));
	poison_here(GATE);
	CHECK_EQ(2, expect(here.ring, ONESIDED_OP_WAIT, -EPIPE).user_data);
	raise_here(GATE);
	CHECK_EQ(1, expect(here.ring, ONESIDED_OP_WAIT, 0).user_data);
}

/* Long enough that a module which recursed would run out of stack. */
static void waits_form_chains(void)
{
	const unsigned int last = COUNTERS - 1;
	struct onesided_queue *queue;
	struct onesided_ring *ring;

	MUST(onesided_ring_create(here.ctx, COUNTERS, 0, &ring));
	MUST(onesided_queue_create(ring, COUNTERS, 0, &queue));
	for (uint64_t value = 1; value <= 2; value++) {
		struct onesided_op ops[COUNTERS];

		for (unsigned int i = 0; i < last; i++)
			ops[i] = quiet(wait_op(&here, i, value), &here, i + 1);
		CHECK_EQ(last, onesided_submit(queue, ops, last));
		post(&here, wait_op(&here, last, value));
		(value == 1 ? raise_here : poison_here)(0);
		expect(here.ring, ONESIDED_OP_WAIT, value == 1 ? 0 : -EPIPE);
	}
	for (unsigned int i = 0; i <= last; i++)
		CHECK_COUNTER(&here, i, 1, 1, -EPIPE);
	onesided_queue_destroy(queue);
}

static void a_counter_is_the_same_through_any_region(void)
{
	struct onesided_op wait = wait_op(&here, GATE, 1);

	wait.gate.region = node_register(&here, counter_at(&here, GATE), COUNTER_SIZE, 0);
	wait.gate.offset = 0;
	post(&here, wait);
	raise_here(GATE);
	expect(here.ring, ONESIDED_OP_WAIT, 0);
}

static void another_context_counts_but_wakes_nobody(void)
{
	struct onesided_op add = wait_op(&there, SPARE, 0);

	add.counter.region = node_register(&there, counter_at(&here, GATE), COUNTER_SIZE, 0);
	post(&here, wait_op(&here, GATE, 1));
	run(&there, add, 0);
	check_still_waiting();
	raise_here(GATE);
	CHECK_EQ(2, expect(here.ring, ONESIDED_OP_WAIT, 0).data);
}

static void a_scribble_wakes_nobody_but_is_counted_on(void)
{
	post(&here, wait_op(&here, GATE, 1ULL << 40));
	counter_at(&here, GATE)->value = 1ULL << 40;
	check_still_waiting();
	raise_here(GATE);
	CHECK_EQ((1ULL << 40) + 1, expect(here.ring, ONESIDED_OP_WAIT, 0).data);

	counter_at(&here, GATE)->value = UINT64_MAX;
	raise_here(GATE);
	CHECK_COUNTER(&here, GATE, 0, 0, 0);
}

static void a_scribbled_status_is_still_a_failure(void)
{
	static const int32_t statuses[] = { 0, 1, INT32_MAX, INT32_MIN, -4096 };

	mark_data();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(statuses); i++) {
		struct onesided_op put = gated(put_op(&here, 0, 0, SMALL), &here, GATE, 1);
		int status;

		*counter_at(&here, GATE) = (struct onesided_counter){ 0, 1, statuses[i / 2] };
		post(&here, i % 2 ? put : wait_op(&here, GATE, 1));
		status = next_entry(here.ring).status;
		CHECK(status < 0 && status > -4096);
	}
	CHECK(no_data_moved());
}

#define ADDERS 3

static pthread_barrier_t round_starts;
static size_t race_rounds;

/* The first adder counts locally, and the others from the peer. */
static void *add_each_round(void *is_remote)
{
	struct node node = is_remote ? there : here;
	struct onesided_op op = is_remote ? count_op(&there, here_counters, GATE) :
					    counted(wait_op(&here, SPARE, 0), &here, GATE);

	MUST(onesided_ring_create(node.ctx, 1, 0, &node.ring));
	MUST(onesided_queue_create(node.ring, 1, 0, &node.queue));
	for (size_t round = 0; round < race_rounds; round++) {
		pthread_barrier_wait(&round_starts);
		run(&node, op, 0);
	}
	return NULL;
}

/* Nothing is added after a round's last count, so nothing would make up for a lost wake-up. */
static void no_wake_up_is_lost(void)
{
	pthread_t adders[ADDERS];

	race_rounds = scaled(200);
	MUST(onesided_set_option(here.ctx, ONESIDED_OPT_SPIN_US, 0));
	CHECK(!pthread_barrier_init(&round_starts, NULL, ADDERS + 1));
	for (size_t i = 0; i < ADDERS; i++)
		CHECK(!pthread_create(&adders[i], NULL, add_each_round, i ? &there : NULL));
	for (size_t round = 1; round <= race_rounds; round++) {
		pthread_barrier_wait(&round_starts);
		/* Every other wait is made just as the last count arrives. */
		if (round % 2)
			spin_until(&here, GATE, round * ADDERS - 1);
		CHECK_EQ(round * ADDERS, run(&here, wait_op(&here, GATE, round * ADDERS), 0).data);
	}
	for (size_t i = 0; i < ADDERS; i++)
		CHECK(!pthread_join(adders[i], NULL));
}

TEST_F(pair, waiting)
{
	RUN_CASES(a_wait_ends_at_its_value, a_wait_ends_at_one_error_too_many,
		  an_error_finds_every_wait_that_it_ends, waits_form_chains,
		  a_counter_is_the_same_through_any_region, another_context_counts_but_wakes_nobody,
		  a_scribble_wakes_nobody_but_is_counted_on, a_scribbled_status_is_still_a_failure,
		  no_wake_up_is_lost);
}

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
