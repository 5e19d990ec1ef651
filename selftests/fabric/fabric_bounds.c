// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=latest rdma=none
/* The provider when one end outruns the other. */
#include <pthread.h>

#include "support/fabric_ends.h"
#include "support/footprint.h"

/* From docs/reference/limits.md. */
#define ENVELOPES 65536
#define STORED (4 * MIB)
#define INJECT_SIZE (2 * KIB)
#define QUEUE_SIZE 1024

/* Takes what has completed, which must all be successes. */
static size_t reap_all(struct fid_cq *cq)
{
	struct fi_cq_tagged_entry entries[64];
	size_t total = 0;
	ssize_t count;

	while ((count = fi_cq_read(cq, entries, ARRAY_SIZE(entries))) != -FI_EAGAIN)
		total += FI(count);
	return total;
}

#define UNTIL_ACCEPTED(call, meanwhile)                                    \
	for (int64_t since = now_ms(), ret; (ret = (call)); (meanwhile)) { \
		CHECK_EQ(-FI_EAGAIN, ret);                                 \
		CHECK(now_ms() - since < patience_ms());                   \
	}

static void inject_all(size_t count, size_t length, uint64_t tag)
{
	while (count--)
		UNTIL_ACCEPTED(fi_tinject(a.ep, a.memory, length, a.peer, tag), reap_all(a.tx));
}

static void receive_all(size_t count, size_t length, uint64_t tag)
{
	while (count--) {
		FI(trecv_with(&b, b.memory, length, ANY, tag, NULL, 0));
		cq_drain(b.rx, 1);
	}
}

TEST_F(ends, a_fence_does_not_pass_an_inject)
{
	inject_all(ENVELOPES, 0, 1);
	inject_all(1, 0, 2);
	FI(write_with(&a, "x", 1, 0, CONTEXT(1), FI_FENCE | FI_DELIVERY_COMPLETE));
	EXPECT_TRUE(cq_stays_empty(a.tx));
	EXPECT_EQ(0, *b.memory);
	receive_all(1, 0, 1);
	cq_expect(a.tx, 1, 0);
	FI(trecv_with(&b, NULL, 0, ANY, 2, CONTEXT(2), FI_PEEK));
	cq_expect(b.rx, 2, 0);
}

TEST_F(ends, a_bad_write_does_not_fail_the_next)
{
	FI(write_with(&a, "x", 1, END_SIZE, CONTEXT(1), FI_MORE));
	FI(write_with(&a, "y", 1, 0, CONTEXT(2), FI_DELIVERY_COMPLETE));
	cq_expect(a.tx, 1, FI_EACCES);
	cq_expect(a.tx, 2, 0);
}

TEST_F(ends, a_fence_is_cancelled_until_a_failure_has_been_read)
{
	FI(write_with(&a, "x", 1, END_SIZE, CONTEXT(1), 0));
	EVENTUALLY(fi_cq_read(a.tx, NULL, 0) == -FI_EAVAIL);
	FI(write_with(&a, "y", 1, 0, CONTEXT(2), FI_FENCE));
	cq_expect(a.tx, 1, FI_EACCES);
	cq_expect(a.tx, 2, FI_ECANCELED);
	FI(write_with(&a, "y", 1, 0, CONTEXT(3), FI_FENCE));
	cq_expect(a.tx, 3, 0);
}

TEST_F(ends, a_peers_writes_wait_while_the_completion_queue_is_full)
{
	size_t posted = 0;
	int64_t last = now_ms();

	/* The target makes progress, by another queue. */
	while (now_ms() - last < 10 * (int64_t)QUIET_MS) {
		const ssize_t ret =
			fi_inject_writedata(a.ep, NULL, 0, posted, a.peer, 0, a.peer_key);

		reap_all(b.tx);
		if (ret == -FI_EAGAIN)
			continue;
		FI(ret);
		last = now_ms();
		ASSERT_LT(++posted, 16 * QUEUE_SIZE);
	}
	FI(trecv_with(&b, NULL, 0, ANY, 1, CONTEXT(1), 0));
	end_open(&c);
	end_aim(&c, &b.card);
	FI(tsend_with(&c, NULL, 0, 1, CONTEXT(1), FI_MATCH_COMPLETE));
	cq_expect(c.tx, 1, 0);
	for (size_t taken = 0; taken < posted;) {
		const struct fi_cq_err_entry entry = cq_next(b.rx);

		if (entry.flags & FI_REMOTE_WRITE)
			ASSERT_EQ(taken++, entry.data);
	}
}

TEST_F(ends, a_sender_that_outruns_its_receiver_waits_and_reaches_others)
{
	const struct footprint start = footprint_now();
	size_t posted = 0;
	ssize_t ret;

	while (!(ret = tsend_with(&a, a.memory, 8 * KIB, 1, NULL, 0)))
		ASSERT_LT(++posted, 20000);
	EXPECT_EQ(-FI_EAGAIN, ret);
	EXPECT_LT(footprint_since(start).total, 80 * (int64_t)MIB);
	reap_all(a.tx);

	end_open(&c);
	end_aim(&a, &c.card);
	FI(trecv_with(&c, NULL, 0, ANY, 1, CONTEXT(1), 0));
	FI(fi_tinject(a.ep, NULL, 0, a.peer, 1));
	cq_expect(c.rx, 1, 0);
}

TEST_F(ends, injects_that_wait_for_one_peer_keep_no_other_message_back)
{
	const fi_addr_t stalled = a.peer;
	size_t posted = 0;

	inject_all(STORED / INJECT_SIZE, INJECT_SIZE, 1);
	for (int64_t last = now_ms(); now_ms() - last < 4 * (int64_t)QUIET_MS;)
		if (!fi_tinject(a.ep, a.memory, INJECT_SIZE, stalled, 1)) {
			last = now_ms();
			ASSERT_LT(++posted, 16 * QUEUE_SIZE);
		}
	end_open(&c);
	end_join(&a, &c);
	EXPECT_TRUE(end_reaches(&a, &c, 8));
	EXPECT_TRUE(end_reaches(&c, &a, 8));
	receive_all(STORED / INJECT_SIZE + posted, INJECT_SIZE, 1);
}

TEST_F(ends, two_ends_post_200000_sends_before_any_receive)
{
	const size_t count = 200000;
	struct end *const ends[] = { &a, &b };
	size_t sent[2] = {};

	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < count; i++)
			UNTIL_ACCEPTED(tsend_with(ends[side], ends[side]->memory, 8, 1, NULL, 0),
				       sent[side] += reap_all(ends[side]->tx));
	for (int side = 0; side < 2; side++) {
		struct end *end = ends[side];

		for (size_t i = 0; i < count; i += 100) {
			for (int j = 0; j < 100; j++)
				FI(fi_trecv(end->ep, end->memory + PAGE, 8, end->desc, ANY, 1, 0,
					    NULL));
			cq_drain(end->rx, 100);
		}
	}
	for (int side = 0; side < 2; side++)
		cq_drain(ends[side]->tx, count - sent[side]);
}

#define PAST_THE_STORE (STORED / INJECT_SIZE + 100)

static void *receive_later(void *unused)
{
	usleep(1000 * 4 * QUIET_MS);
	receive_all(PAST_THE_STORE, INJECT_SIZE, 1);
	return NULL;
}

TEST_F(ends, a_close_delivers_counted_injects)
{
	struct fid_cntr *cntr;
	pthread_t thread;

	reopen_a(.disabled = true);
	cntr = end_count(&a, FI_SEND);
	FI(fi_enable(a.ep));
	inject_all(PAST_THE_STORE, INJECT_SIZE, 1);
	ASSERT_EQ(0, pthread_create(&thread, NULL, receive_later, NULL));
	end_close_endpoint(&a);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	FI(fi_close(&cntr->fid));
}

TEST_F(ends, a_close_reports_a_lost_inject)
{
	fabric_set_deadline(short_deadline_ms());
	reopen_a();
	inject_all(PAST_THE_STORE, INJECT_SIZE, 1);
	EXPECT_EQ(-FI_EIO, fi_close(&a.ep->fid));
	a.ep = NULL;
}

FABRIC_MAIN
