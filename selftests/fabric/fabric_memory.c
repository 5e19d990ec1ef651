// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest,debug-rxe slow=latest-rxe,debug-rxe
/* The provider's RMA and atomics. */
#include "support/fabric_ends.h"

#define HALF (END_SIZE / 2)

static void there_and_back(size_t length, void *desc, uint64_t seed)
{
	fill(a.memory, length, seed);
	b.memory[3 + length] = 0xa5;
	FI(fi_write(a.ep, a.memory, length, desc, a.peer, 3, a.peer_key, CONTEXT(1)));
	CHECK_EQ(FI_RMA | FI_WRITE, cq_expect(a.tx, 1, 0).flags);
	CHECK(is_filled(b.memory + 3, length, seed) && b.memory[3 + length] == 0xa5);
	FI(fi_read(a.ep, a.memory + HALF, length, desc, a.peer, 3, a.peer_key, CONTEXT(2)));
	CHECK_EQ(FI_RMA | FI_READ, cq_expect(a.tx, 2, 0).flags);
	CHECK(is_filled(a.memory + HALF, length, seed));
}

TEST_F(ends, rma_works_with_any_descriptor_or_none)
{
	static const size_t lengths[] = { 0, 1, 2048, 2049, HALF };
	struct fid_mr *elsewhere, *closed;
	void *descs[5] = { NULL, CONTEXT(0xdeadbeef) };
	uint64_t seed = 0;

	reopen_a(.tx_flags = FI_DELIVERY_COMPLETE);
	elsewhere = end_register(&a, b.memory, PAGE, FABRIC_ACCESS);
	closed = end_register(&a, a.memory, END_SIZE, FABRIC_ACCESS);
	descs[2] = a.desc;
	descs[3] = fi_mr_desc(elsewhere);
	descs[4] = fi_mr_desc(closed);
	FI(fi_close(&closed->fid));
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		for (size_t d = 0; d < ARRAY_SIZE(descs); d++)
			there_and_back(lengths[i], descs[d], ++seed);
	FI(fi_close(&elsewhere->fid));
}

static void refused(uint64_t key, uint64_t offset, int error)
{
	a.peer_key = key;
	FI(write_with(&a, "12345678", 8, offset, CONTEXT(1), FI_DELIVERY_COMPLETE));
	cq_expect(a.tx, 1, error);
	FI(fi_fetch_atomic(a.ep, &(uint64_t){ 1 }, 1, NULL, a.memory, NULL, a.peer, offset, key,
			   FI_UINT64, FI_SUM, CONTEXT(2)));
	cq_expect(a.tx, 2, error);
}

TEST_F(ends, a_bad_key_range_or_right_fails_that_operation_alone)
{
	struct fid_mr *readable = end_register(&b, b.memory, PAGE, FI_REMOTE_READ);
	const uint64_t key = fi_mr_key(readable);

	refused(~b.card.key, 0, FI_ENOKEY);
	refused(b.card.key, END_SIZE, FI_EACCES);
	refused(key, 0, FI_EACCES);
	FI(fi_read(a.ep, a.memory, 8, a.desc, a.peer, 0, key, CONTEXT(3)));
	cq_expect(a.tx, 3, 0);
	FI(fi_close(&readable->fid));
	FI(fi_read(a.ep, a.memory, 8, a.desc, a.peer, 0, key, CONTEXT(4)));
	cq_expect(a.tx, 4, FI_ENOKEY);
	EXPECT_TRUE(is_all(b.memory, END_SIZE, 0));
	EXPECT_TRUE(end_reaches(&a, &b, 8));
}

TEST_F(ends, a_write_with_data_is_announced_once_it_has_landed)
{
	struct fi_cq_err_entry entry;

	fill(a.memory, HALF, 1);
	FI(fi_writedata(a.ep, a.memory, HALF, a.desc, UINT32_MAX, a.peer, 0, a.peer_key, NULL));
	entry = cq_expect(b.rx, 0, 0);
	EXPECT_EQ(FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, entry.flags);
	EXPECT_EQ(UINT32_MAX, entry.data);
	EXPECT_TRUE(is_filled(b.memory, HALF, 1));
	FI(fi_inject_writedata(a.ep, "abc", 4, 5, a.peer, 0, a.peer_key));
	EXPECT_EQ(5, cq_expect(b.rx, 0, 0).data);
	EXPECT_STREQ("abc", (char *)b.memory);
}

TEST_F(ends, a_fenced_send_follows_writes_and_atomics)
{
	for (uint8_t round = 1; round <= 8; round++) {
		fill(a.memory, HALF, round);
		FI(trecv_with(&b, NULL, 0, ANY, 1, NULL, 0));
		FI(fi_write(a.ep, a.memory, HALF, a.desc, a.peer, 0, a.peer_key, NULL));
		FI(fi_inject_write(a.ep, &round, 1, a.peer, HALF, a.peer_key));
		FI(fi_inject_atomic(a.ep, "\1", 1, a.peer, HALF + 1, a.peer_key, FI_UINT8, FI_SUM));
		FI(tsend_with(&a, NULL, 0, 1, NULL, FI_FENCE));
		cq_drain(b.rx, 1);
		ASSERT_TRUE(is_filled(b.memory, HALF, round));
		ASSERT_TRUE(is_all(b.memory + HALF, 2, round));
		cq_drain(a.tx, 2);
	}
}

/* A waiting receive makes the room odd, so that a write fits without its flush. */
TEST_F(ends, delivery_complete_holds_when_the_queue_fills)
{
	const size_t count = 100, length = 2 * KIB;
	size_t posted = 0;

	reopen_a(.queue_size = 4);
	FI(trecv_with(&a, NULL, 0, ANY, 1, NULL, 0));
	fill(a.memory, END_SIZE, 1);
	for (size_t done = 0; done < count; done++) {
		size_t at;

		for (; posted < count; posted++) {
			const ssize_t ret =
				write_with(&a, a.memory + posted * length, length, posted * length,
					   CONTEXT(posted * length), FI_DELIVERY_COMPLETE);

			if (ret == -FI_EAGAIN)
				break;
			FI(ret);
		}
		at = (uintptr_t)cq_next(a.tx).op_context;
		ASSERT_EQ(0, memcmp(a.memory + at, b.memory + at, length));
	}
	EXPECT_EQ(0, memcmp(a.memory, b.memory, count * length));
	EXPECT_TRUE(cq_stays_empty(a.tx));
}

enum form {
	PLAIN,
	FETCH,
	COMPARE
};

static const size_t sizes[] = {
	[FI_INT8] = 1,	 [FI_UINT8] = 1, [FI_INT16] = 2,  [FI_UINT16] = 2, [FI_INT32] = 4,
	[FI_UINT32] = 4, [FI_INT64] = 8, [FI_UINT64] = 8, [FI_FLOAT] = 4,  [FI_DOUBLE] = 8,
};

/* A long double holds every value of every type exactly. */
static long double value_of(enum fi_datatype type, uint64_t bits)
{
	const union {
		uint64_t bits;
		float f;
		double d;
	} as = { bits };
	const int spare = 64 - 8 * sizes[type];

	if (type >= FI_FLOAT)
		return type == FI_FLOAT ? as.f : as.d;
	if (type == FI_INT8 || type == FI_INT16 || type == FI_INT32 || type == FI_INT64)
		return (int64_t)(bits << spare) >> spare;
	return bits;
}

static uint64_t bits_of(enum fi_datatype type, double value)
{
	uint64_t bits = 0;

	if (type == FI_FLOAT)
		memcpy(&bits, &(float){ value }, sizeof(float));
	else
		memcpy(&bits, &value, sizeof(value));
	return bits;
}

static uint64_t model(enum fi_datatype type, enum fi_op op, uint64_t old, uint64_t operand,
		      uint64_t compare)
{
	const long double x = value_of(type, old), y = value_of(type, operand);

	switch (op) {
	case FI_MIN:
		return y < x ? operand : old;
	case FI_MAX:
		return y > x ? operand : old;
	case FI_SUM:
		return type >= FI_FLOAT ? bits_of(type, x + y) : old + operand;
	case FI_PROD:
		return type >= FI_FLOAT ? bits_of(type, x * y) : old * operand;
	case FI_BOR:
		return old | operand;
	case FI_BAND:
		return old & operand;
	case FI_BXOR:
		return old ^ operand;
	case FI_ATOMIC_READ:
		return old;
	case FI_ATOMIC_WRITE:
		return operand;
	case FI_CSWAP:
		return old == compare ? operand : old;
	default:
		FAIL("operation %d is claimed, but has no model", op);
	}
}

static uint64_t element(const uint8_t *array, size_t size, size_t index)
{
	uint64_t bits = 0;

	memcpy(&bits, array + index * size, size);
	return bits;
}

/* Sums and products of these reals are exact. */
static void randomize(uint8_t *array, enum fi_datatype type, size_t count, uint64_t *seed)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t bits = random_next(seed);

		if (type >= FI_FLOAT)
			bits = bits_of(type, (double)(bits % 1024) - 511.5);
		memcpy(array + i * sizes[type], &bits, sizes[type]);
	}
}

static uint8_t operands[PAGE], compares[PAGE], results[PAGE];

static ssize_t post_atomic(enum form form, enum fi_datatype type, enum fi_op op, size_t count)
{
	if (form == PLAIN)
		return fi_atomic(a.ep, operands, count, NULL, a.peer, 0, a.peer_key, type, op,
				 NULL);
	if (form == FETCH)
		return fi_fetch_atomic(a.ep, operands, count, NULL, results, NULL, a.peer, 0,
				       a.peer_key, type, op, NULL);
	return fi_compare_atomic(a.ep, operands, count, NULL, compares, NULL, results, NULL, a.peer,
				 0, a.peer_key, type, op, NULL);
}

static void check_atomic(enum form form, enum fi_datatype type, enum fi_op op, size_t count,
			 uint64_t *seed)
{
	const size_t size = sizes[type];
	uint8_t old[PAGE];

	randomize(old, type, count + 1, seed);
	randomize(operands, type, count, seed);
	memcpy(b.memory, old, (count + 1) * size);
	for (size_t i = 0; i < count * size; i++)
		compares[i] = old[i] ^ (i % (2 * size) == size);
	FI(post_atomic(form, type, op, count));
	CHECK_EQ(FI_ATOMIC | (form == PLAIN ? FI_WRITE : FI_READ), cq_expect(a.tx, 0, 0).flags);
	for (size_t i = 0; i < count; i++) {
		const uint64_t bits = model(type, op, element(old, size, i),
					    element(operands, size, i), element(compares, size, i));

		if (memcmp(&bits, b.memory + i * size, size))
			FAIL("form %d, type %d, operation %d: element %zu", form, type, op, i);
	}
	CHECK_EQ(element(old, size, count), element(b.memory, size, count));
	CHECK(form == PLAIN || !memcmp(results, old, count * size));
}

static bool check_claim(enum form form, enum fi_datatype type, enum fi_op op, uint64_t *seed)
{
	static const uint64_t flags[] = { 0, FI_FETCH_ATOMIC, FI_COMPARE_ATOMIC };
	struct fi_atomic_attr attr;
	size_t most;
	const int ret = form == PLAIN ? fi_atomicvalid(a.ep, type, op, &most) :
			form == FETCH ? fi_fetch_atomicvalid(a.ep, type, op, &most) :
					fi_compare_atomicvalid(a.ep, type, op, &most);

	CHECK_EQ(ret, fi_query_atomic(a.domain, type, op, &attr, flags[form]));
	if (ret) {
		CHECK_EQ(-FI_EOPNOTSUPP, post_atomic(form, type, op, 1));
		return false;
	}
	CHECK(type < ARRAY_SIZE(sizes) && attr.size == sizes[type] && attr.count == most);
	check_atomic(form, type, op, 1, seed);
	check_atomic(form, type, op, most, seed);
	CHECK_EQ(-FI_EMSGSIZE, post_atomic(form, type, op, most + 1));
	return true;
}

TEST_F(ends, every_claimed_atomic_agrees_with_a_model)
{
	uint64_t seed = random_seed();
	int claimed = 0;

	reopen_a(.tx_flags = FI_DELIVERY_COMPLETE);
	for (int type = 0; type < FI_DATATYPE_LAST; type++)
		for (int op = 0; op < FI_ATOMIC_OP_LAST; op++)
			for (int form = PLAIN; form <= COMPARE; form++)
				claimed += check_claim(form, type, op, &seed);
	/* Eight integers and two reals, by what each form has for them. */
	EXPECT_EQ(8 * (8 + 9 + 1) + 2 * (5 + 6), claimed);
}

FABRIC_MAIN
