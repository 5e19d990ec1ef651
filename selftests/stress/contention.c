// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest rdma=rxe slow=latest-rxe
/* One kind of work keeps going, and another must not suffer for it. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "support/harness.h"
#include "support/message.h"
#include "support/sync.h"

static struct node here, there;
static atomic_bool stopping;
static atomic_ulong rounds;

static pthread_t start(void *(*body)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, body, NULL));
	EVENTUALLY(rounds);
	return thread;
}

static void stop(pthread_t thread)
{
	stopping = true;
	CHECK(!pthread_join(thread, NULL));
}

/* As many as one record holds, since the races that may be lost are counted for each record. */
#define WORDS 1000
#define ADDS 200
/* A word's low byte counts the peer's adds, and the rest those of the target's own thread. */
#define OWN_ADD 256

static uint32_t own_adds[WORDS];

/* Stays on each word until the peer's add has got through, so that each add meets a race. */
static void *hammer(void *unused)
{
	uint32_t *words = (uint32_t *)there.memory;

	for (rounds = 1; rounds <= ADDS; rounds++) {
		const unsigned long round = rounds;

		for (int i = 0; i < WORDS; i++) {
			uint32_t count = 1;

			while (__atomic_fetch_add(words + i, OWN_ADD, __ATOMIC_RELAXED) % OWN_ADD <
			       round)
				count++;
			own_adds[i] += count;
		}
	}
	return NULL;
}

TEST(adds_beside_the_targets_own_lose_nothing)
{
	struct onesided_op op;
	pthread_t thread;

	node_open(&here);
	node_open(&there);
	node_allow_all(&there, NULL);
	node_listen(&there);
	node_reach(&here, &there);
	for (int i = 0; i < WORDS; i++)
		((uint32_t *)here.memory)[i] = 1;
	op = array_op(fetch_op(&here, ONESIDED_ADD, ONESIDED_U32, 0, 0), &here, 0, PAGE,
		      WORDS * sizeof(uint32_t));
	thread = start(hammer);
	for (int i = 0; i < ADDS; i++)
		run(&here, op, 0);
	stop(thread);
	for (int i = 0; i < WORDS; i++)
		ASSERT_EQ(ADDS + own_adds[i] * OWN_ADD, ((uint32_t *)there.memory)[i]);
}

#define IN_FLIGHT 8
#define LONG (2 * MIB)

/* From @there, out of memory that is not registered, and with never a pause. */
static void *stream_messages(void *unused)
{
	uint8_t *out = map_private(LONG), *in = map_private(LONG);
	struct node sender = there, receiver = here;

	for (struct node *node = &sender; node; node = node == &sender ? &receiver : NULL) {
		MUST(onesided_ring_create(node->ctx, IN_FLIGHT, 0, &node->ring));
		MUST(onesided_queue_create(node->ring, IN_FLIGHT, 0, &node->queue));
	}
	for (int posted = 0; !stopping; posted++) {
		if (posted >= IN_FLIGHT) {
			expect(receiver.ring, ONESIDED_OP_RECV, 0);
			expect(sender.ring, ONESIDED_OP_SEND, 0);
			rounds++;
		}
		post(&sender, send_op(&sender, 0, out, LONG));
		post(&receiver, recv_op(&receiver, 0, in, LONG));
	}
	return NULL;
}

TEST(long_messages_leave_the_memlock_limit_to_registrations)
{
	uint8_t *memory = map_private(2 * MIB);
	pthread_t thread;

	become_user(2 * NODE_SIZE + 3 * MIB);
	node_open(&here);
	node_open(&there);
	node_join(&here, &there);
	thread = start(stream_messages);
	while (rounds < 12)
		MUST(onesided_deregister(here.ctx, node_register(&here, memory, 2 * MIB, 0)));
	stop(thread);
}

#define BACKLOG 2048

/*
 * Messages that are only just long, from a region, and all posted beforehand, leave the
 * sender's worker no pause. One ring takes the receives' entries and the puts', so their
 * order tells how many messages passed while a put waited for its window.
 */
TEST(long_messages_do_not_starve_a_put_of_its_window)
{
	static struct onesided_op receives[BACKLOG];
	int received = 0, longest = 0;

	node_open(&here, .depth = 2 * BACKLOG);
	node_open(&there, .depth = BACKLOG);
	node_join(&here, &there);
	for (int i = 0; i < BACKLOG; i++) {
		post(&there,
		     in_region(send_op(&there, 0, there.memory + LARGE, EAGER + 1), &there));
		receives[i] = in_region(recv_op(&here, 0, here.memory + LARGE, EAGER + 1), &here);
	}
	post_all(&here, receives, BACKLOG);
	while (received < BACKLOG) {
		const struct onesided_op ops[] = {
			flush_op(here.peer),
			keyed(put_op(&here, 0, 0, LARGE), node_key(&there, 0, LARGE, READ_WRITE)),
		};
		struct onesided_entry entry;
		int since = received;

		post_all(&here, ops, ARRAY_SIZE(ops));
		do {
			entry = next_entry(here.ring);
			ASSERT_EQ(0, entry.status);
			received += entry.kind == ONESIDED_OP_RECV;
			if (entry.kind == ONESIDED_OP_FLUSH)
				since = received;
		} while (entry.kind != ONESIDED_OP_PUT);
		longest = MAX(longest, received - since);
	}
	EXPECT_LE(longest, 64);
}

TEST_HARNESS_MAIN
