// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Blocking send and receive, and the library's hold on a split queue's rings. */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "support/harness.h"
#include "support/last_error.h"
#include "support/message.h"

#define THREADS 4
#define ROUNDS 20

static struct node a, b;

FIXTURE(joined){};

FIXTURE_SETUP(joined)
{
	node_open(&a);
	node_open(&b);
	node_join(&a, &b);
}

FIXTURE_TEARDOWN(joined)
{
	node_close(&a);
	node_close(&b);
}

static int send_from_a(uint64_t tag, size_t length, int timeout_ms)
{
	return onesided_send(a.ctx, a.peer, tag, a.memory, length, timeout_ms);
}

static int recv_at_b(uint64_t tag, size_t length, int timeout_ms)
{
	return onesided_recv(b.ctx, b.peer, tag, 0, b.memory, length, NULL, timeout_ms);
}

TEST_F(joined, entry_describes_the_message)
{
	struct onesided_entry entry;

	fill(a.memory, 100, 1);
	MUST(send_from_a(0x15, 100, -1));
	MUST(send_from_a(0x16, 100, -1));
	MUST(onesided_recv(b.ctx, ONESIDED_PEER_ANY, 0x10, 0xf, b.memory, 200, &entry, -1));
	CHECK(entry.peer == b.peer && entry.tag == 0x15 && entry.length == 100);
	CHECK(is_filled(b.memory, 100, 1));
	REFUSED(EOVERFLOW, onesided_recv(b.ctx, b.peer, 0x16, 0, b.memory, 10, &entry, -1),
		"*longer than the buffer*");
	CHECK_EQ(100, entry.length);
}

TEST_F(joined, receive_that_timed_out_takes_nothing)
{
	const int64_t began = now_ms();

	REFUSED(ETIME, recv_at_b(1, 8, QUIET_MS), "*not matched in time*");
	CHECK(now_ms() - began >= QUIET_MS);
	fill(a.memory, PULLED, 2);
	post(&a, send_op(&a, 1, a.memory, PULLED));
	await_message(&b, 1);
	CHECK(is_all(b.memory, 8, 0));
	/* It matches at once, and then the time is up while the bytes are on their way. */
	MUST(recv_at_b(1, PULLED, 0));
	CHECK(is_filled(b.memory, PULLED, 2));
}

TEST_F(joined, send_that_timed_out_is_withdrawn)
{
	const struct onesided_op sync = sync_op(&a, 1, "x", 1);

	CHECK_EQ(-ETIME, send_from_a(1, PULLED, QUIET_MS));
	CHECK_EQ(-ETIME, onesided_message(a.ctx, &sync, NULL, 0));
	CHECK_EQ(-ETIME, recv_at_b(1, PULLED, 0));
}

static void *claim_at_b(void *unused)
{
	await_message(&b, 1);
	run(&b, claim_op(&b, 1), 0);
	return NULL;
}

TEST_F(joined, send_that_timed_out_after_a_claim_says_so)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, claim_at_b, NULL));
	REFUSED(ECANCELED, send_from_a(1, PULLED, short_deadline_ms()),
		"*after the message was matched*");
	CHECK(!pthread_join(thread, NULL));
}

static void on_alarm(int number)
{
}

TEST_F(joined, signal_ends_only_a_receive)
{
	const struct itimerval often = { { 0, 10000 }, { 0, 10000 } };

	signal(SIGALRM, on_alarm);
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	REFUSED(EINTR, recv_at_b(1, 8, -1), "*signal*");
	CHECK_EQ(-ETIME, send_from_a(2, PULLED, QUIET_MS));
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
	fill(a.memory, 8, 3);
	MUST(send_from_a(1, 8, -1));
	MUST(recv_at_b(1, 8, patience_ms()));
	CHECK(is_filled(b.memory, 8, 3));
}

static void *disconnect_b(void *unused)
{
	await_message(&b, 1);
	MUST(onesided_disconnect(b.ctx, b.peer));
	return NULL;
}

TEST_F(joined, lost_peer_ends_the_wait)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, disconnect_b, NULL));
	REFUSED(ESHUTDOWN, send_from_a(1, PULLED, -1), "the peer disconnected");
	CHECK(!pthread_join(thread, NULL));
	CHECK_EQ(-ESHUTDOWN, onesided_recv(a.ctx, a.peer, 1, 0, a.memory, 8, NULL, -1));
}

/* Threads 2n and 2n + 1 are the two ends of tag n. */
static void *converse(void *arg)
{
	const uintptr_t tag = (uintptr_t)arg / 2;
	uint8_t bytes[PULLED];

	for (unsigned int i = 0; i < ROUNDS; i++) {
		const size_t length = i % 10 ? SMALL : PULLED;

		if ((uintptr_t)arg % 2) {
			fill(bytes, length, tag * ROUNDS + i);
			MUST(onesided_send(a.ctx, a.peer, tag, bytes, length, patience_ms()));
		} else {
			MUST(onesided_recv(b.ctx, b.peer, tag, 0, bytes, length, NULL,
					   patience_ms()));
			CHECK(is_filled(bytes, length, tag * ROUNDS + i));
		}
	}
	return NULL;
}

TEST_F(joined, threads_share_a_context)
{
	pthread_t threads[2 * THREADS];

	for (uintptr_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, converse, (void *)i));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
}

TEST_F(joined, bad_arguments)
{
	const struct onesided_op ops[] = { flush_op(a.peer), inject_op(&a, 1, "x", 1) };

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		REFUSED(EINVAL, onesided_message(a.ctx, &ops[i], NULL, -1),
			"*takes a message operation*");
	REFUSED(ENOENT, onesided_send(a.ctx, a.peer + 1000, 0, "", 0, -1), "*no such handle*");
	CHECK_EQ(-EFAULT, onesided_send(a.ctx, a.peer, 0, NULL, 8, -1));
}

TEST_F(joined, split_queue_holds_both_rings)
{
	struct onesided_ring *sends, *receives;
	struct onesided_queue *queue;

	MUST(onesided_ring_create(a.ctx, 2, 0, &sends));
	MUST(onesided_ring_create(a.ctx, 2, 0, &receives));
	REFUSED(EINVAL, onesided_queue_create_split(sends, 1, receives, 0, 0, &queue),
		"*depth for receives*");
	REFUSED(ENOBUFS, onesided_queue_create_split(sends, 1, receives, 3, 0, &queue),
		"*receive depth 3*");
	MUST(onesided_queue_create_split(sends, 1, receives, 1, 0, &queue));
	MUST(onesided_queue_resize_split(queue, 1, 2));
	MUST(onesided_queue_resize(queue, 2));
	for (int i = 0; i < 3; i++)
		CHECK_EQ(i < 2 ? 1 : -EAGAIN, try_post(queue, recv_op(&a, 1, a.memory, 8)));
	CHECK_EQ(-EBUSY, onesided_ring_destroy(sends));
	CHECK_EQ(-EBUSY, onesided_ring_destroy(receives));
	onesided_queue_destroy(queue);
	MUST(onesided_ring_destroy(sends));
	MUST(onesided_ring_destroy(receives));
}

TEST_HARNESS_MAIN
