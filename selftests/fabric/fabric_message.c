// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest,debug-rxe slow=latest-rxe,debug-rxe
/* The provider's messages, tagged or not. */
#include "support/fabric_ends.h"

/* Both sides of an inject, a frame, and the eager limit. */
static const size_t lengths[] = { 0, 1, 2048, 2049, 4096, 16 * KIB, 16 * KIB + 1, END_SIZE - 1 };

static void send_one(bool tagged, size_t length, void *desc)
{
	FI(tagged ? fi_tsend(a.ep, a.memory, length, desc, a.peer, UINT64_MAX, CONTEXT(1)) :
		    fi_send(a.ep, a.memory, length, desc, a.peer, CONTEXT(1)));
}

static void pass(size_t length, bool tagged, bool registered, bool early)
{
	const uint64_t kind = tagged ? FI_TAGGED : FI_MSG, seed = length + 2 * tagged + early;
	void *desc = registered ? b.desc : NULL;
	struct fi_cq_err_entry entry;

	fill(a.memory, length, seed);
	memset(b.memory, 0xa5, length + 1);
	if (early)
		send_one(tagged, length, registered ? a.desc : NULL);
	if (early && tagged)
		CHECK_EQ(length, end_await(&b, ANY, UINT64_MAX).len);
	FI(tagged ? fi_trecv(b.ep, b.memory, END_SIZE, desc, ANY, UINT64_MAX, 0, CONTEXT(2)) :
		    fi_recv(b.ep, b.memory, END_SIZE, desc, ANY, CONTEXT(2)));
	if (!early)
		send_one(tagged, length, registered ? a.desc : NULL);
	CHECK_EQ(kind | FI_SEND, cq_expect(a.tx, 1, 0).flags);
	entry = cq_expect(b.rx, 2, 0);
	CHECK_EQ(kind | FI_RECV, entry.flags);
	CHECK_EQ(length, entry.len);
	CHECK_EQ(tagged ? UINT64_MAX : 0, entry.tag);
	CHECK(is_filled(b.memory, length, seed) && b.memory[length] == 0xa5);
}

TEST_F(ends, every_size_arrives_in_every_way)
{
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		for (int way = 0; way < 8; way++)
			pass(lengths[i], way & 1, way & 2, way & 4);
}

TEST_F(ends, tagged_and_untagged_never_match_and_vectors_have_one_buffer)
{
	const struct iovec out[2] = { { "tag", 4 }, { "msg", 4 } };
	const struct iovec in[2] = { { b.memory, 4 }, { b.memory + 4, 4 } };

	FI(fi_recvv(b.ep, &in[1], NULL, 1, ANY, CONTEXT(2)));
	FI(fi_trecvv(b.ep, &in[0], NULL, 1, ANY, 0, UINT64_MAX, CONTEXT(1)));
	FI(fi_tsendv(a.ep, &out[0], NULL, 1, a.peer, 0, NULL));
	cq_expect(b.rx, 1, 0);
	FI(fi_sendv(a.ep, &out[1], NULL, 1, a.peer, NULL));
	cq_expect(b.rx, 2, 0);
	EXPECT_EQ(0, memcmp(b.memory, "tag\0msg", 8));
	EXPECT_EQ(-FI_EINVAL, fi_sendv(a.ep, out, NULL, 2, a.peer, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_trecvv(b.ep, in, NULL, 2, ANY, 0, 0, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_send(a.ep, NULL, 0, NULL, a.peer + 1, NULL));
	EXPECT_EQ(-FI_EINVAL, fi_send(a.ep, NULL, 0, NULL, ANY, NULL));
	EXPECT_EQ(-FI_EBADFLAGS, trecv_with(&b, NULL, 0, ANY, 0, NULL, FI_MULTI_RECV));
	EXPECT_EQ(-FI_EINVAL, trecv_with(&b, NULL, 0, ANY, 0, NULL, FI_PEEK | FI_CLAIM));
}

static void expect_data(uint64_t data)
{
	const struct fi_cq_err_entry entry = cq_expect(b.rx, 0, 0);

	CHECK(entry.flags & FI_REMOTE_CQ_DATA);
	CHECK_EQ(data, entry.data);
}

TEST_F(ends, remote_data_comes_with_each_call_that_takes_it)
{
	for (int i = 0; i < 2; i++) {
		FI(fi_recv(b.ep, b.memory, END_SIZE, NULL, ANY, NULL));
		FI(fi_trecv(b.ep, b.memory, END_SIZE, NULL, ANY, 7, 0, NULL));
	}
	FI(fi_senddata(a.ep, a.memory, 8, NULL, 0, a.peer, NULL));
	expect_data(0);
	FI(fi_tsenddata(a.ep, a.memory, LONG_MESSAGE, NULL, UINT32_MAX, a.peer, 7, NULL));
	expect_data(UINT32_MAX);
	FI(fi_injectdata(a.ep, a.memory, 8, 3, a.peer));
	expect_data(3);
	FI(fi_tinjectdata(a.ep, NULL, 0, 4, a.peer, 7));
	expect_data(4);
}

TEST_F(ends, an_inject_frees_its_buffer_at_once)
{
	const size_t most = a.info->tx_attr->inject_size;

	fill(a.memory, most, 1);
	FI(fi_tinject(a.ep, a.memory, most, a.peer, 1));
	fill(a.memory, most, 2);
	FI(tsend_with(&a, a.memory, most, 2, CONTEXT(2), FI_INJECT));
	memset(a.memory, 0, most);
	for (int tag = 1; tag <= 2; tag++) {
		FI(trecv_with(&b, b.memory, most, ANY, tag, NULL, 0));
		cq_drain(b.rx, 1);
		EXPECT_TRUE(is_filled(b.memory, most, tag));
	}
	cq_expect(a.tx, 2, 0);
	EXPECT_TRUE(cq_stays_empty(a.tx));
	EXPECT_EQ(-FI_EMSGSIZE, fi_inject(a.ep, a.memory, most + 1, a.peer));
}

static void peek_claim_and_discard(size_t length)
{
	struct fi_context claim, other;

	fill(a.memory, length, length);
	for (int tag = 1; tag <= 3; tag++)
		FI(fi_tsenddata(a.ep, a.memory, length, NULL, 10 + tag, a.peer, tag, NULL));
	CHECK_EQ(13, end_await(&b, b.peer, 3).data);
	FI(trecv_with(&b, NULL, 0, ANY, 1, &claim, FI_PEEK | FI_CLAIM));
	CHECK_EQ(length, cq_expect(b.rx, &claim, 0).len);
	FI(trecv_with(&b, NULL, 0, ANY, 2, &other, FI_PEEK | FI_DISCARD));
	CHECK_EQ(2, cq_expect(b.rx, &other, 0).tag);
	FI(trecv_with(&b, NULL, 0, ANY, 3, &other, FI_PEEK | FI_CLAIM));
	cq_expect(b.rx, &other, 0);
	FI(trecv_with(&b, NULL, 0, ANY, 3, &other, FI_CLAIM | FI_DISCARD));
	cq_expect(b.rx, &other, 0);
	for (int tag = 1; tag <= 3; tag++) {
		FI(trecv_with(&b, NULL, 0, ANY, tag, &other, FI_PEEK));
		cq_expect(b.rx, &other, FI_ENOMSG);
	}
	FI(trecv_with(&b, b.memory, length, ANY, 1, &claim, FI_CLAIM));
	CHECK_EQ(11, cq_expect(b.rx, &claim, 0).data);
	CHECK(is_filled(b.memory, length, length));
	cq_drain(a.tx, 3);
}

TEST_F(ends, a_claimed_or_discarded_message_is_hidden_from_others)
{
	peek_claim_and_discard(100);
	peek_claim_and_discard(LONG_MESSAGE);
}

TEST_F(ends, cancel_takes_one_receive)
{
	for (int i = 1; i <= 2; i++)
		FI(trecv_with(&b, b.memory + i, 1, ANY, 5, CONTEXT(i), 0));
	FI(fi_cancel(&b.ep->fid, CONTEXT(1)));
	EXPECT_EQ(FI_TAGGED | FI_RECV, cq_expect(b.rx, 1, FI_ECANCELED).flags);
	FI(fi_tinject(a.ep, "x", 1, a.peer, 5));
	cq_expect(b.rx, 2, 0);
	EXPECT_EQ(0, memcmp(b.memory, "\0\0x", 3));
	FI(fi_cancel(&b.ep->fid, CONTEXT(2)));
	EXPECT_TRUE(cq_stays_empty(b.rx));
}

TEST_F(ends, truncation_keeps_what_fits_and_says_what_did_not)
{
	for (size_t length = 400; length <= LONG_MESSAGE; length *= 10) {
		struct fi_cq_err_entry entry;

		fill(a.memory, length, length);
		FI(trecv_with(&b, b.memory, length - 100, ANY, 9, CONTEXT(1), 0));
		FI(tsend_with(&a, a.memory, length, 9, CONTEXT(2), 0));
		entry = cq_expect(b.rx, 1, FI_ETRUNC);
		EXPECT_EQ(length - 100, entry.len);
		EXPECT_EQ(100, entry.olen);
		EXPECT_EQ(9, entry.tag);
		EXPECT_EQ(0, memcmp(a.memory, b.memory, entry.len));
		EXPECT_TRUE(is_all(b.memory + entry.len, 100, 0));
		cq_expect(a.tx, 2, 0);
	}
}

TEST_F(ends, selective_completion_reports_what_asks_and_what_fails)
{
	reopen_a(.selective = true);
	FI(tsend_with(&a, NULL, 0, 1, CONTEXT(1), 0));
	FI(tsend_with(&a, NULL, 0, 1, CONTEXT(2), FI_COMPLETION));
	cq_expect(a.tx, 2, 0);
	FI(trecv_with(&a, a.memory, 1, ANY, 1, CONTEXT(3), 0));
	FI(trecv_with(&a, NULL, 0, ANY, 1, CONTEXT(4), 0));
	FI(trecv_with(&a, a.memory + 1, 1, ANY, 1, CONTEXT(5), FI_COMPLETION));
	for (int i = 0; i < 2; i++)
		FI(fi_tinject(b.ep, "x", 1, b.peer, 1));
	cq_expect(a.rx, 4, FI_ETRUNC);
	FI(fi_tinject(b.ep, "y", 1, b.peer, 1));
	cq_expect(a.rx, 5, 0);
	EXPECT_TRUE(cq_stays_empty(a.tx) && cq_is_empty(a.rx));
	EXPECT_STREQ("xy", (char *)a.memory);
}

TEST_F(ends, sends_with_more_go_out_in_order_with_the_last)
{
	for (int i = 0; i < 8; i++)
		FI(trecv_with(&b, b.memory + i, 1, ANY, 1, NULL, i < 7 ? FI_MORE : 0));
	for (int i = 0; i < 8; i++)
		FI(tsend_with(&a, &"abcdefgh"[i], 1, 1, NULL, i < 7 ? FI_MORE : 0));
	cq_drain(b.rx, 8);
	EXPECT_STREQ("abcdefgh", (char *)b.memory);
	FI(tsend_with(&a, NULL, 0, 2, NULL, FI_MORE));
	cq_drain(a.tx, 9);
}

TEST_F(ends, only_match_complete_waits_for_a_receive)
{
	FI(tsend_with(&a, "x", 1, 1, CONTEXT(1), FI_MATCH_COMPLETE));
	FI(tsend_with(&a, "y", 1, 2, CONTEXT(2), FI_DELIVERY_COMPLETE));
	cq_expect(a.tx, 2, 0);
	FI(trecv_with(&b, b.memory, 1, ANY, 2, CONTEXT(3), 0));
	cq_expect(b.rx, 3, 0);
	EXPECT_EQ('y', b.memory[0]);
	EXPECT_TRUE(cq_stays_empty(a.tx));
	FI(trecv_with(&b, b.memory, 1, ANY, 1, NULL, 0));
	cq_expect(a.tx, 1, 0);
}

TEST_F(ends, a_fence_waits_for_a_long_send)
{
	FI(tsend_with(&a, a.memory, LONG_MESSAGE, 1, CONTEXT(1), 0));
	EXPECT_EQ(-FI_EAGAIN, tsend_with(&a, NULL, 0, 2, CONTEXT(2), FI_FENCE));
	FI(trecv_with(&b, b.memory, LONG_MESSAGE, ANY, 1, NULL, 0));
	cq_expect(a.tx, 1, 0);
	FI(tsend_with(&a, NULL, 0, 2, CONTEXT(2), FI_FENCE));
	cq_expect(a.tx, 2, 0);
}

TEST_F(ends, a_fence_waits_for_a_short_send_that_is_not_matched)
{
	FI(tsend_with(&a, "x", 1, 1, CONTEXT(1), FI_MATCH_COMPLETE));
	EXPECT_EQ(-FI_EAGAIN, tsend_with(&a, NULL, 0, 2, CONTEXT(2), FI_FENCE));
	FI(trecv_with(&b, b.memory, 1, ANY, 1, NULL, 0));
	cq_expect(a.tx, 1, 0);
	FI(tsend_with(&a, NULL, 0, 2, CONTEXT(2), FI_FENCE));
	cq_expect(a.tx, 2, 0);
}

TEST_F(ends, the_queue_grows_for_ten_thousand_receives)
{
	const uint32_t count = scaled(10000);
	uint32_t *words;

	reopen_a(.queue_size = 16);
	words = (uint32_t *)a.memory;
	for (uint32_t i = 0; i < count; i++)
		FI(fi_trecv(a.ep, &words[i], sizeof(i), a.desc, a.peer, i, 0, NULL));
	for (uint32_t i = count; i--;)
		EVENTUALLY(fi_tinject(b.ep, &i, sizeof(i), b.peer, i) != -FI_EAGAIN);
	cq_drain(a.rx, count);
	for (uint32_t i = 0; i < count; i++)
		ASSERT_EQ(i, words[i]);
}

/* A message or a receive of the model. Its number is its place in its list. */
struct item {
	fi_addr_t source;
	uint64_t tag, ignore;
	bool waiting;
};

#define STEPS 600

static bool matches(const struct item *receive, const struct item *message)
{
	return receive->waiting && message->waiting &&
	       (receive->source == ANY || receive->source == message->source) &&
	       !((receive->tag ^ message->tag) & ~receive->ignore);
}

/* Two low bits and the highest. */
static uint64_t random_bits(uint64_t *seed)
{
	return random_next(seed) & (3 | UINT64_C(1) << 63);
}

/* Each send is at the receiver before the next step, so the model knows the order. */
TEST_F(ends, matching_agrees_with_a_model)
{
	static struct item receives[STEPS], messages[STEPS];
	static uint32_t got[STEPS];
	const struct end *senders[] = { &a, &c };
	uint32_t nr_receives = 0, nr_messages = 0, matched = 0;
	uint64_t seed = random_seed();
	fi_addr_t sources[2] = { b.peer };

	end_open(&c, .beside = &a);
	end_join(&b, &c);
	sources[1] = b.peer;
	for (size_t step = 0; step < scaled(STEPS); step++) {
		const unsigned int who = random_below(&seed, 2);
		struct item item = { sources[who], random_bits(&seed), 0, true };
		uint32_t r = 0, m = 0;

		if (random_below(&seed, 2)) {
			m = nr_messages++;
			messages[m] = item;
			FI(tsend_with(senders[who], &m, sizeof(m), item.tag, NULL,
				      FI_DELIVERY_COMPLETE));
			cq_drain(senders[who]->tx, 1);
			while (r < nr_receives && !matches(&receives[r], &item))
				r++;
		} else {
			item.source = random_below(&seed, 2) ? ANY : item.source;
			item.ignore = random_bits(&seed) & random_bits(&seed);
			r = nr_receives++;
			receives[r] = item;
			FI(fi_trecv(b.ep, &got[r], sizeof(*got), NULL, item.source, item.tag,
				    item.ignore, &receives[r]));
			while (m < nr_messages && !matches(&item, &messages[m]))
				m++;
		}
		if (r == nr_receives || m == nr_messages)
			continue;
		ASSERT_EQ(messages[m].tag, cq_expect(b.rx, &receives[r], 0).tag);
		ASSERT_EQ(m, got[r]);
		receives[r].waiting = messages[m].waiting = false;
		matched++;
	}
	EXPECT_GT(matched, 0);
	EXPECT_TRUE(cq_stays_empty(b.rx));
}

FABRIC_MAIN
