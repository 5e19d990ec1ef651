// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: slow=debug-siw,debug-rxe
/* Atomics against a model in plain C. The target is stopped, unless its own threads take part. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support/harness.h"
#include "support/stream.h"
#include "support/sync.h"
#include "support/target.h"

/* Where things lie in the initiator's memory. */
#define OPERANDS 0
#define COMPARES (64 * KIB)
#define RESULTS (128 * KIB)
/* An array that starts here crosses a page in the target's. */
#define START (PAGE - 24)
#define GUARD 0xa5

static struct target target;
static struct node here;
static uint8_t *remote;
static uint64_t *words;
static uint64_t seed;

FIXTURE(stopped){};

FIXTURE_SETUP(stopped)
{
	target_start(&target, .no_events = true);
	target_call(&target, node_allow_all, NULL);
	target_stop(&target);
	remote = target.node->memory;
	words = (uint64_t *)remote;
	node_open(&here);
	node_reach(&here, target.node);
}

FIXTURE_TEARDOWN(stopped)
{
	node_close(&here);
	target_kill(&target);
}

/* The guests are little-endian. */
static uint64_t element(const uint8_t *array, size_t index, int type)
{
	uint64_t bits = 0;

	memcpy(&bits, array + index * type_size(type), type_size(type));
	return bits;
}

static void set_element(uint8_t *array, size_t index, int type, uint64_t bits)
{
	memcpy(array + index * type_size(type), &bits, type_size(type));
}

union real {
	uint64_t bits;
	double wide;
	float narrow;
};

static double to_real(int type, uint64_t bits)
{
	union real real = { bits };

	return type == ONESIDED_FLOAT ? real.narrow : real.wide;
}

/* A double has enough digits that rounding a float's sum or product twice is harmless. */
static uint64_t from_real(int type, double value)
{
	union real real = {};

	if (type == ONESIDED_FLOAT)
		real.narrow = value;
	else
		real.wide = value;
	return real.bits;
}

static uint64_t model_real(int atomic, int type, uint64_t old, uint64_t operand)
{
	double a = to_real(type, old), b = to_real(type, operand);
	bool less = a == b ? signbit(a) : a < b;

	if (atomic == ONESIDED_ADD || atomic == ONESIDED_PRODUCT)
		return from_real(type, atomic == ONESIDED_ADD ? a + b : a * b);
	if (isnan(a) || isnan(b))
		return isnan(a) ? operand : old;
	return less == (atomic == ONESIDED_MIN) ? old : operand;
}

static uint64_t model(int atomic, int type, uint64_t old, uint64_t operand, uint64_t compare)
{
	int unused = 64 - 8 * type_size(type);
	bool is_signed = (type - ONESIDED_U8) % 2;
	bool less =
		is_signed ? (int64_t)(old << unused) < (int64_t)(operand << unused) : old < operand;

	if (type >= ONESIDED_FLOAT && atomic < ONESIDED_SWAP)
		return model_real(atomic, type, old, operand);
	switch (atomic) {
	case ONESIDED_ADD:
		return (old + operand) << unused >> unused;
	case ONESIDED_AND:
		return old & operand;
	case ONESIDED_OR:
		return old | operand;
	case ONESIDED_XOR:
		return old ^ operand;
	case ONESIDED_MIN:
		return less ? old : operand;
	case ONESIDED_MAX:
		return less ? operand : old;
	case ONESIDED_PRODUCT:
		return (old * operand) << unused >> unused;
	case ONESIDED_SWAP:
		return operand;
	case ONESIDED_COMPARE_SWAP:
		return old == compare ? operand : old;
	}
	return old;
}

/* Random bits seldom give the edges, or two reals close enough for a sum to round. */
static uint64_t random_value(int type)
{
	static const double edges[] = { 0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 1e-40, 1e-310 };
	int unused = 64 - 8 * type_size(type);
	uint64_t bits = random_next(&seed), top = 1ULL << (63 - unused);

	if (bits % 3 == 0)
		return random_next(&seed) >> unused;
	if (type < ONESIDED_FLOAT)
		return ((bits % 3 == 1 ? top : 0) + random_below(&seed, 5) - 2) << unused >> unused;
	if (bits % 3 == 1)
		return from_real(type, edges[random_below(&seed, ARRAY_SIZE(edges))]);
	return from_real(type, (double)(int64_t)random_next(&seed) / 1e15);
}

enum form {
	SCALAR,
	INLINE,
	ARRAY
};

enum fetching {
	NOT_FETCHING,
	TO_ENTRY,
	TO_REGION
};

struct trial {
	int atomic, type;
	enum form form;
	enum fetching fetching;
	size_t count;
};

static struct onesided_op trial_op(struct trial t)
{
	struct onesided_op op = fetch_op(&here, t.atomic, t.type, START, 0);
	bool compares = t.atomic == ONESIDED_COMPARE_SWAP;

	if (t.form == SCALAR) {
		op.data =
			t.atomic == ONESIDED_LOAD ? 0 : element(here.memory + OPERANDS, 0, t.type);
		op.compare = compares ? element(here.memory + COMPARES, 0, t.type) : 0;
	} else {
		op = array_op(op, &here, OPERANDS, RESULTS, t.count * type_size(t.type));
		op.compare = compares ? COMPARES : 0;
	}
	if (t.form == INLINE) {
		op.flags = ONESIDED_F_INLINE;
		op.region = 0;
		op.local += (uintptr_t)here.memory;
		op.compare += compares ? (uintptr_t)here.memory : 0;
	}
	op.result = t.fetching == TO_REGION ? RESULTS : 0;
	op.result_region = t.fetching == TO_REGION ? here.region : 0;
	return t.fetching ? op : unfetched(op);
}

static void check_element(struct trial t, size_t i, uint64_t old, uint64_t fetched)
{
	uint64_t operand = element(here.memory + OPERANDS, i, t.type);
	uint64_t compare = element(here.memory + COMPARES, i, t.type);
	uint64_t wanted = model(t.atomic, t.type, old, operand, compare);
	uint64_t seen = element(remote + START, i, t.type);

	/* The payload of a computed NaN is unspecified. */
	if (t.type >= ONESIDED_FLOAT && t.atomic < ONESIDED_SWAP &&
	    isnan(to_real(t.type, wanted)) && isnan(to_real(t.type, seen)))
		seen = wanted;
	if (seen != wanted || (t.fetching && fetched != old))
		FAIL("atomic %d, type %d, form %d, fetching %d, element %zu of %zu: "
		     "%#jx and %#jx gave %#jx, not %#jx; fetched %#jx",
		     t.atomic, t.type, t.form, t.fetching, i, t.count, (uintmax_t)old,
		     (uintmax_t)operand, (uintmax_t)seen, (uintmax_t)wanted, (uintmax_t)fetched);
}

static void try_once(struct trial t)
{
	static uint8_t before[COMPARES];
	size_t length = t.count * type_size(t.type);
	size_t returned = t.fetching == TO_REGION ? length : 0;
	struct onesided_entry entry;

	memset(remote + START - 8, GUARD, length + 16);
	memset(here.memory + RESULTS, GUARD, length + 8);
	for (size_t i = 0; i < t.count; i++) {
		uint64_t old = random_value(t.type);

		set_element(before, i, t.type, old);
		set_element(here.memory + OPERANDS, i, t.type, random_value(t.type));
		set_element(here.memory + COMPARES, i, t.type,
			    random_below(&seed, 2) ? old : random_value(t.type));
	}
	memcpy(remote + START, before, length);
	entry = run(&here, trial_op(t), 0);
	CHECK_EQ(START, entry.offset);
	CHECK_EQ(length, entry.length);
	if (!t.fetching)
		settle(&here);
	for (size_t i = 0; i < t.count; i++)
		check_element(t, i, element(before, i, t.type),
			      returned ? element(here.memory + RESULTS, i, t.type) : entry.data);
	CHECK(is_all(remote + START - 8, 8, GUARD));
	CHECK(is_all(remote + START + length, 8, GUARD));
	CHECK(is_all(here.memory + RESULTS + returned, 8, GUARD));
}

/* With a @length of zero, one element. */
static void try_all(enum form form, enum fetching fetching, size_t length)
{
	for (int type = ONESIDED_U8; type <= ONESIDED_DOUBLE; type++) {
		for (int atomic = ONESIDED_ADD; atomic <= ONESIDED_COMPARE_SWAP; atomic++) {
			if (type >= ONESIDED_FLOAT && atomic >= ONESIDED_AND &&
			    atomic <= ONESIDED_XOR)
				continue;
			if (atomic == ONESIDED_LOAD && (!fetching || form == INLINE))
				continue;
			try_once((struct trial){ atomic, type, form, fetching,
						 length / type_size(type) ?: 1 });
		}
	}
}

TEST_F(stopped, scalars_match_the_model)
{
	seed = random_seed();
	try_all(SCALAR, NOT_FETCHING, 0);
	try_all(SCALAR, TO_REGION, 0);
	for (size_t round = 0; round < scaled(4); round++)
		try_all(SCALAR, TO_ENTRY, 0);
}

TEST_F(stopped, inline_arrays_match_the_model)
{
	seed = random_seed();
	try_all(INLINE, NOT_FETCHING, 40);
	try_all(INLINE, TO_ENTRY, 0);
	try_all(INLINE, TO_REGION, ONESIDED_INLINE_MAX / 2);
	try_once((struct trial){ ONESIDED_ADD, ONESIDED_U8, INLINE, TO_REGION,
				 ONESIDED_INLINE_MAX });
}

TEST_F(stopped, arrays_match_the_model)
{
	seed = random_seed();
	try_all(ARRAY, NOT_FETCHING, 200);
	try_all(ARRAY, TO_REGION, scaled(PAGE + 200));
}

/* Also longer than the replies that a target will owe at once. */
TEST_F(stopped, arrays_may_span_many_frames)
{
	static const int atomics[] = { ONESIDED_ADD, ONESIDED_COMPARE_SWAP, ONESIDED_LOAD };

	seed = random_seed();
	for (size_t i = 0; i < ARRAY_SIZE(atomics); i++) {
		try_once((struct trial){ atomics[i], ONESIDED_U8, ARRAY, TO_REGION, 20001 });
		try_once((struct trial){ atomics[i], ONESIDED_DOUBLE, ARRAY, TO_REGION, 7001 });
		if (atomics[i] != ONESIDED_LOAD)
			try_once((struct trial){ atomics[i], ONESIDED_S32, ARRAY, NOT_FETCHING,
						 9001 });
	}
}

TEST_F(stopped, local_arrays_need_no_alignment)
{
	struct onesided_op op = fetch_op(&here, ONESIDED_SWAP, ONESIDED_U64, 0, 0);

	fill(remote, 2 * PAGE, 1);
	fill(here.memory + 3, 2 * PAGE, 2);
	run(&here, array_op(op, &here, 3, RESULTS + 5, 2 * PAGE), 0);
	EXPECT_TRUE(is_filled(remote, 2 * PAGE, 2));
	EXPECT_TRUE(is_filled(here.memory + RESULTS + 5, 2 * PAGE, 1));
}

static void fails_alone(struct onesided_op bad, int status)
{
	struct onesided_op ops[] = { add_op(&here, 0, 1), bad, add_op(&here, 0, 1) };
	struct onesided_entry entries[ARRAY_SIZE(ops)];

	words[0] = 0;
	post_batch(&here, ops, ARRAY_SIZE(ops));
	take_batch(&here, entries, ARRAY_SIZE(ops));
	CHECK_EQ(status, entries[1].status);
	CHECK_EQ(0, entries[1].flags);
	CHECK_EQ(0, entries[1].length);
	CHECK_EQ(0, entries[0].status | entries[2].status);
	CHECK_EQ(1, entries[2].data);
	CHECK(is_all(remote + 8, target.node->size - 8, 0));
}

static void always_fails_alone(struct onesided_op bad, int status)
{
	memset(here.memory, 1, 2 * PAGE);
	fails_alone(bad, status);
	fails_alone(unfetched(bad), status);
	fails_alone(array_op(bad, &here, OPERANDS, RESULTS, 2 * PAGE), status);
}

/* The argument is the key's offset and rights. */
static void make_key(struct node *node, const char *argument)
{
	char *rest;
	uint64_t offset = strtoul(argument, &rest, 0);

	node->key = node_key(node, offset, LARGE, strtoul(rest, NULL, 0));
}

static uint64_t remote_key(unsigned int offset, unsigned int rights)
{
	char text[32];

	snprintf(text, sizeof(text), "%u %u", offset, rights);
	target_continue(&target);
	target_call(&target, make_key, text);
	target_stop(&target);
	return target.node->key;
}

TEST_F(stopped, a_misaligned_element_fails_alone)
{
	uint64_t skewed = remote_key(12, ONESIDED_ATOMIC);

	for (int type = ONESIDED_U16; type <= ONESIDED_DOUBLE; type++)
		always_fails_alone(fetch_op(&here, ONESIDED_SWAP, type, 8 + type_size(type) / 2, 1),
				   -EINVAL);
	/* It is the address that counts, not the offset. */
	always_fails_alone(keyed(add_op(&here, 0, 1), skewed), -EINVAL);
	run(&here, keyed(add_op(&here, 4, 7), skewed), 0);
	EXPECT_EQ(7, words[2]);
}

TEST_F(stopped, a_bad_key_range_or_right_fails_alone)
{
	uint64_t lacking = remote_key(8, ALL_RIGHTS & ~ONESIDED_ATOMIC);

	always_fails_alone(keyed(add_op(&here, 8, 1), lacking), -EACCES);
	fails_alone(keyed(fetch_op(&here, ONESIDED_LOAD, ONESIDED_U8, 0, 0), lacking), -EACCES);
	always_fails_alone(keyed(add_op(&here, 8, 1), ~lacking), -ENOKEY);
	always_fails_alone(add_op(&here, NODE_SIZE, 1), -ERANGE);
	always_fails_alone(add_op(&here, -8ULL, 1), -ERANGE);
	fails_alone(array_op(add_op(&here, NODE_SIZE - PAGE, 0), &here, 0, RESULTS, PAGE + 8),
		    -ERANGE);
}

/* Sums and products do not commute, so any other order gives other old values. */
TEST_F(stopped, atomics_of_a_queue_keep_their_order)
{
	struct onesided_op ops[NODE_DEPTH];
	struct onesided_entry entries[NODE_DEPTH];
	uint64_t value = 0;

	*(uint64_t *)here.memory = 5;
	for (int i = 0; i < NODE_DEPTH; i++) {
		ops[i] = fetch_op(&here, i % 2 ? ONESIDED_PRODUCT : ONESIDED_ADD, ONESIDED_U64, 0,
				  5);
		if (i % 7 == 0)
			ops[i] = unfetched(array_op(ops[i], &here, 0, 0, 3 * PAGE));
		else if (i % 5 == 0)
			ops[i] = unfetched(ops[i]);
	}
	post_batch(&here, ops, NODE_DEPTH);
	take_batch(&here, entries, NODE_DEPTH);
	for (int i = 0; i < NODE_DEPTH; i++) {
		ASSERT_EQ(0, entries[i].status);
		if (ops[i].opcode == ONESIDED_OP_FETCH)
			ASSERT_EQ(value, entries[i].data);
		value = i % 2 ? value * 5 : value + 5;
	}
	settle(&here);
	EXPECT_EQ(value, words[0]);
}

TEST_F(stopped, a_flush_or_fence_covers_atomics)
{
	struct onesided_op add = unfetched(array_op(add_op(&here, 0, 0), &here, 0, 0, LARGE));
	uint64_t one = 1;
	struct onesided_op inject = inline_op(&here, &one, LARGE, 8);

	inject = flagged(inject, ONESIDED_F_INJECT);
	inject.opcode = ONESIDED_OP_ATOMIC;
	inject.atomic = ONESIDED_ADD;
	inject.type = ONESIDED_U64;
	memset(here.memory, 1, LARGE);
	for (int round = 1; round < 9; round += 2) {
		run(&here, add, 0);
		post(&here, inject);
		settle(&here);
		ASSERT_EQ(round / 2 + 1, words[LARGE / 8]);
		ASSERT_TRUE(is_all(remote, LARGE, round));
		post(&here, add);
		post(&here, flagged(get_op(&here, RESULTS, 0, LARGE), ONESIDED_F_FENCE));
		drain(here.ring, 2);
		ASSERT_TRUE(is_all(here.memory + RESULTS, LARGE, round + 1));
	}
}

TEST_F(stopped, a_result_region_can_be_deregistered_in_flight)
{
	struct onesided_op op = array_op(add_op(&here, 0, 0), &here, 0, 0, 2 * PAGE);
	struct stream stream;
	int status;

	memset(remote, GUARD, op.length);
	for (size_t round = 0; round < 1 + scaled(4); round++) {
		op.result_region = node_register(&here, here.memory + RESULTS, op.length, 0);
		stream_start(&stream, &here, op);
		MUST(onesided_deregister(here.ctx, op.result_region));
		ASSERT_TRUE(is_all(here.memory + RESULTS, op.length, GUARD));
		memset(here.memory + RESULTS, 0, op.length);
		status = stream_join(&stream);
		ASSERT_TRUE(status == -ECANCELED || status == -ENOENT);
		/* Its reply follows any that were still on their way. */
		run(&here, add_op(&here, 0, 0), 0);
		ASSERT_TRUE(is_all(here.memory + RESULTS, op.length, 0));
	}
}

#define ADDERS 8
#define BATCH 32
/* In the target's memory. */
enum {
	SUM,
	OWN_ADDS = 64,
	ENOUGH
};

static void *add_by_cpu(void *memory)
{
	_Atomic uint64_t *shared = memory;
	uint64_t count = 0;

	for (; !shared[ENOUGH]; sched_yield())
		for (int i = 0; i < 1000; i++, count++)
			shared[SUM]++;
	shared[OWN_ADDS] += count;
	return NULL;
}

static void add_in_two_threads(struct node *node, const char *unused)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, add_by_cpu, node->memory));
	add_by_cpu(node->memory);
	CHECK(!pthread_join(thread, NULL));
	_exit(0);
}

static void add_remotely(size_t rounds)
{
	struct onesided_op ops[BATCH];
	struct node node;

	node_open(&node, .size = PAGE);
	node_reach(&node, target.node);
	for (int i = 0; i < BATCH; i++)
		ops[i] = i % 2 ? add_op(&node, 0, 3) : unfetched(add_op(&node, 0, 3));
	while (rounds--) {
		post_batch(&node, ops, BATCH);
		drain(node.ring, BATCH);
	}
	settle(&node);
	_exit(0);
}

TEST(peers_and_the_targets_threads_give_the_exact_sum)
{
	size_t rounds = scaled(40);
	pid_t adders[ADDERS];

	target_start(&target, .no_events = true);
	target_call(&target, node_allow_all, NULL);
	words = (uint64_t *)target.node->memory;
	target_begin(&target, add_in_two_threads, NULL);
	for (int i = 0; i < ADDERS; i++) {
		adders[i] = fork_child();
		if (!adders[i])
			add_remotely(rounds);
	}
	for (int i = 0; i < ADDERS; i++)
		ASSERT_EQ(0, reap(adders[i]));
	words[ENOUGH] = 1;
	ASSERT_EQ(0, reap(target.pid));
	EXPECT_NE(0, words[OWN_ADDS]);
	EXPECT_EQ(words[OWN_ADDS] + ADDERS * rounds * BATCH * 3, words[SUM]);
}

TEST_HARNESS_MAIN
