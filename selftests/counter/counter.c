// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw
/* What counts in a counter, at the initiator and at the target. */
#include "support/counter_cases.h"
#include "support/message.h"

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

TEST_HARNESS_MAIN
