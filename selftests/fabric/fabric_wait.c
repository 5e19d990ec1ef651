// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest,debug-rxe slow=latest-rxe,debug-rxe
/* The provider's completion queues, counters and event queues, and threads that share them. */
#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support/fabric_ends.h"

static bool is_readable(struct fid *fid, int timeout_ms)
{
	struct pollfd watch = { .events = POLLIN };

	FI(fi_control(fid, FI_GETWAIT, &watch.fd));
	return poll(&watch, 1, timeout_ms) == 1;
}

static int trywait(struct fid *fid)
{
	return fi_trywait(a.fabric, &fid, 1);
}

/* As a program does it: the descriptor may also wake for what is no completion. */
static void sleep_until_ready(struct fid *fid)
{
	do
		CHECK(is_readable(fid, patience_ms()));
	while (!trywait(fid));
}

TEST_F(ends, each_format_fills_its_own_size)
{
	static const size_t sizes[] = {
		[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
	};

	for (int format = FI_CQ_FORMAT_CONTEXT; format <= FI_CQ_FORMAT_TAGGED; format++) {
		const size_t size = sizes[format];
		struct fi_cq_tagged_entry whole = { .flags =
							    FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA,
						    .len = 3,
						    .data = 4,
						    .tag = 5 };
		_Alignas(8) uint8_t entries[3 * sizeof(whole)];
		size_t count = 0;

		reopen_a(.format = format);
		whole.buf = a.memory;
		memset(entries, 0xa5, sizeof(entries));
		for (int i = 0; i < 2; i++) {
			FI(fi_tsenddata(b.ep, "abc", 3, NULL, 4, b.peer, 5, NULL));
			cq_drain(b.tx, 1);
			FI(trecv_with(&a, a.memory, 8, ANY, 5, CONTEXT(i), 0));
		}
		while (count < 2)
			count += FI(fi_cq_sread(a.rx, entries + count * size, 3 - count, NULL,
						patience_ms()));
		for (int i = 0; i < 2; i++) {
			whole.op_context = CONTEXT(i);
			EXPECT_EQ(0, memcmp(&whole, entries + i * size, size));
		}
		EXPECT_TRUE(is_all(entries + 2 * size, size, 0xa5));
	}
}

static void *sleep_on_queue(void *cq)
{
	struct fi_cq_tagged_entry entry;

	CHECK_EQ(-FI_EAGAIN, fi_cq_sread(cq, &entry, 1, NULL, -1));
	return NULL;
}

TEST_F(ends, a_blocking_read_ends_by_its_timeout_or_a_signal)
{
	const int64_t start = now_ms();
	pthread_t thread;

	EXPECT_TRUE(cq_stays_empty(a.rx));
	EXPECT_GE(now_ms() - start, QUIET_MS);
	CHECK(!pthread_create(&thread, NULL, sleep_on_queue, a.rx));
	EXPECT_TRUE(cq_stays_empty(a.tx));
	EXPECT_EQ(EBUSY, pthread_tryjoin_np(thread, NULL));
	FI(fi_cq_signal(a.rx));
	CHECK(!pthread_join(thread, NULL));
}

TEST_F(ends, the_descriptor_of_a_queue_wakes_for_an_entry)
{
	FI(trecv_with(&a, a.memory, LONG_MESSAGE, ANY, 1, CONTEXT(1), 0));
	EXPECT_EQ(0, trywait(&a.rx->fid));
	EXPECT_FALSE(is_readable(&a.rx->fid, QUIET_MS));
	FI(tsend_with(&b, b.memory, LONG_MESSAGE, 1, NULL, 0));
	sleep_until_ready(&a.rx->fid);
	/* Reading another queue must not take the wake-up away. */
	EXPECT_TRUE(cq_is_empty(a.tx));
	EXPECT_TRUE(is_readable(&a.rx->fid, 0));
	cq_expect(a.rx, 1, 0);
	EXPECT_EQ(0, trywait(&a.rx->fid));
	EXPECT_FALSE(is_readable(&a.rx->fid, 0));
}

TEST_F(ends, counters_count_their_own_kind_and_its_errors)
{
	static const uint64_t kinds[] = { FI_SEND, FI_RECV, FI_WRITE, FI_READ };
	struct fid_cntr *cntrs[4];

	reopen_a(.disabled = true, .selective = true);
	for (int i = 0; i < 4; i++)
		cntrs[i] = end_count(&a, kinds[i]);
	FI(fi_enable(a.ep));
	FI(fi_tinject(a.ep, NULL, 0, a.peer, 1));
	for (int i = 0; i < 2; i++) {
		FI(trecv_with(&a, NULL, 0, ANY, 1, NULL, 0));
		FI(fi_tinject(b.ep, NULL, 0, b.peer, 1));
	}
	FI(write_with(&a, a.memory, 8, 0, NULL, 0));
	FI(fi_inject_write(a.ep, "x", 1, a.peer, 0, a.peer_key));
	FI(fi_inject_atomic(a.ep, "x", 1, a.peer, 0, a.peer_key, FI_UINT8, FI_SUM));
	for (int i = 0; i < 3; i++)
		FI(fi_read(a.ep, a.memory + 8, 8, a.desc, a.peer, 0, a.peer_key, NULL));
	FI(fi_fetch_atomic(a.ep, "x", 1, NULL, a.memory + 16, NULL, a.peer, 0, a.peer_key, FI_UINT8,
			   FI_SUM, NULL));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, fi_cntr_wait(cntrs[i], i + 1, patience_ms()));
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(cntrs[0], 2, QUIET_MS));
	EXPECT_TRUE(cq_is_empty(a.tx) && cq_is_empty(a.rx));

	FI(fi_read(a.ep, a.memory, 8, a.desc, a.peer, 0, ~a.peer_key, CONTEXT(1)));
	EXPECT_EQ(-FI_EAVAIL, fi_cntr_wait(cntrs[3], 5, patience_ms()));
	cq_expect(a.tx, 1, FI_ENOKEY);
	end_close_endpoint(&a);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(i + 1, fi_cntr_read(cntrs[i]));
		EXPECT_EQ(i == 3, fi_cntr_readerr(cntrs[i]));
		FI(fi_close(&cntrs[i]->fid));
	}
}

static void *sleep_on_counter(void *cntr)
{
	CHECK_EQ(0, fi_cntr_wait(cntr, 12, -1));
	return NULL;
}

TEST_F(ends, a_program_changes_a_counter_and_wakes_its_waiters)
{
	struct fid_cntr *cntr = end_count(&a, 0);
	pthread_t thread;

	EXPECT_FALSE(is_readable(&cntr->fid, 0));
	FI(fi_cntr_set(cntr, 10));
	sleep_until_ready(&cntr->fid);
	CHECK(!pthread_create(&thread, NULL, sleep_on_counter, cntr));
	EXPECT_TRUE(cq_stays_empty(a.tx));
	EXPECT_EQ(EBUSY, pthread_tryjoin_np(thread, NULL));
	FI(fi_cntr_add(cntr, 2));
	CHECK(!pthread_join(thread, NULL));
	FI(fi_cntr_seterr(cntr, 3));
	FI(fi_cntr_adderr(cntr, 4));
	EXPECT_EQ(7, fi_cntr_readerr(cntr));
	EXPECT_EQ(12, fi_cntr_read(cntr));
	FI(fi_close(&cntr->fid));
}

TEST_F(ends, an_event_queue_gives_back_what_was_written)
{
	struct fi_eq_attr attr = { .flags = FI_WRITE, .wait_obj = FI_WAIT_FD };
	struct fi_eq_entry in = { .data = 42 }, out;
	struct fid_eq *eq;
	uint32_t kind;

	FI(fi_eq_open(a.fabric, &attr, &eq, NULL));
	EXPECT_EQ(-FI_EAGAIN, fi_eq_sread(eq, &kind, &out, sizeof(out), QUIET_MS, 0));
	EXPECT_EQ(0, trywait(&eq->fid));
	EXPECT_EQ(sizeof(in), fi_eq_write(eq, FI_NOTIFY, &in, sizeof(in), 0));
	sleep_until_ready(&eq->fid);
	EXPECT_EQ(-FI_ETOOSMALL, fi_eq_read(eq, &kind, &out, 1, 0));
	EXPECT_EQ(sizeof(out), fi_eq_read(eq, &kind, &out, sizeof(out), FI_PEEK));
	EXPECT_EQ(sizeof(out), fi_eq_sread(eq, &kind, &out, sizeof(out), -1, 0));
	EXPECT_EQ(FI_NOTIFY, kind);
	EXPECT_EQ(42, out.data);
	EXPECT_FALSE(is_readable(&eq->fid, 0));
	FI(fi_close(&eq->fid));
}

#define THREADS 4
#define ROUNDS 100

static atomic_uint completions[THREADS * ROUNDS];

/* Whichever thread reads an entry counts it, for the round that is its context. */
static void *send_and_receive(void *first)
{
	for (uintptr_t i = (uintptr_t)first; i < (uintptr_t)first + ROUNDS; i++) {
		uint64_t *out = (uint64_t *)a.memory + i, *in = (uint64_t *)b.memory + i;

		*out = ~i;
		FI(trecv_with(&b, in, sizeof(*in), b.peer, i, CONTEXT(i), 0));
		FI(tsend_with(&a, out, sizeof(*out), i, CONTEXT(i), 0));
		completions[(uintptr_t)cq_next(a.tx).op_context]++;
		completions[(uintptr_t)cq_next(b.rx).op_context]++;
	}
	return NULL;
}

TEST_F(ends, threads_share_an_endpoint_and_its_queues)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, send_and_receive, CONTEXT(i * ROUNDS)));
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
	for (uint64_t i = 0; i < THREADS * ROUNDS; i++) {
		ASSERT_EQ(2, completions[i]);
		ASSERT_EQ(~i, ((uint64_t *)b.memory)[i]);
	}
}

TEST_F(ends, the_provider_starts_no_thread)
{
	struct dirent **tasks;

	EXPECT_TRUE(end_reaches(&a, &b, LONG_MESSAGE));
	/* Two are the dots. */
	EXPECT_EQ(2 + 1, scandir("/proc/self/task", &tasks, NULL, NULL));
}

FABRIC_MAIN
