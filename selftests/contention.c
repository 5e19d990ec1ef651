// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest rdma=rxe slow=latest-rxe
/* One kind of work keeps going, and another must not suffer for it. */
#include <pthread.h>
#include <stdatomic.h>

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

#define WORDS 500

static void *hammer(void *unused)
{
	for (; !stopping; rounds++)
		for (int i = 0; i < WORDS; i++)
			__atomic_fetch_add((uint64_t *)there.memory + i, 1, __ATOMIC_RELAXED);
	return NULL;
}

TEST(adds_beside_the_targets_own_lose_nothing)
{
	const int adds = 200;
	pthread_t thread;

	node_open(&here);
	node_open(&there);
	node_allow_all(&there, NULL);
	node_listen(&there);
	node_reach(&here, &there);
	for (int i = 0; i < WORDS; i++)
		((uint64_t *)here.memory)[i] = 1;
	thread = start(hammer);
	for (int i = 0; i < adds; i++)
		run(&here, array_op(add_op(&here, 0, 0), &here, 0, PAGE, WORDS * sizeof(uint64_t)),
		    0);
	stop(thread);
	for (int i = 0; i < WORDS; i++)
		ASSERT_EQ(adds + rounds, ((uint64_t *)there.memory)[i]);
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

TEST(long_messages_do_not_starve_a_put_of_its_window)
{
	pthread_t thread;

	node_open(&here);
	node_open(&there);
	node_join(&here, &there);
	thread = start(stream_messages);
	for (int i = 0; i < 8; i++) {
		const unsigned long before = rounds;

		run(&here,
		    keyed(put_op(&here, 0, 0, LARGE), node_key(&there, 0, LARGE, READ_WRITE)), 0);
		EXPECT_LE(rounds - before, 2 * IN_FLIGHT);
	}
	stop(thread);
}

TEST_HARNESS_MAIN
