// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "crowds.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "footprint.h"
#include "sync.h"

/* What each peer or thread has of the memory: too much to be packed. */
#define SHARE (2 * PAGE)
/* Deep enough for a thread's memory to stand out from the noise. */
#define THREAD_DEPTH 4096
#define THREAD_ROUNDS 16
#define THREAD_BATCH 16

static struct node here, there;
static int64_t lap_start;

static void lap(unsigned int count, const char *what)
{
	int64_t ms = now_ms() - lap_start;

	fprintf(stderr, "# %u %s: %jd ms, %.1f us each\n", count, what, (intmax_t)ms,
		1000.0 * (double)ms / count);
	lap_start = now_ms();
}

static int64_t weigh(struct footprint start, unsigned int count, const char *what)
{
	struct footprint used = footprint_since(start);

	fprintf(stderr, "# %u %s: %jd bytes each, of which slab %jd and vmalloc %jd\n", count, what,
		(intmax_t)(used.total / count), (intmax_t)(used.slab / count),
		(intmax_t)(used.vmalloc / count));
	lap_start = now_ms();
	return used.total;
}

/* A crowded guest must not be taken for a dead one. */
static void open_both(size_t size)
{
	node_open(&here, .size = size, .deadline_ms = 60000);
	node_open(&there, .size = size, .deadline_ms = 60000);
	node_listen(&there);
}

static void close_both(void)
{
	node_close(&here);
	node_close(&there);
}

static void work_with_each(struct node *from, struct node *to, const uint32_t *peers,
			   unsigned int count, uint64_t seed)
{
	struct onesided_entry event;

	for (unsigned int i = 0; i < count; i++) {
		uint8_t *share = from->memory + i * SHARE;

		from->peer = peers[i];
		/* A window costs by its size, so one key to all would make the job quadratic. */
		from->peer_key = node_key(to, i * SHARE, SHARE, READ_WRITE);
		fill(share, SHARE, seed + i);
		run(from, notifying(put_op(from, i * SHARE, 0, SHARE), i), 0);
		event = expect(to->events, ONESIDED_EVENT_PUT, 0);
		CHECK_EQ(i, event.data);
		CHECK(is_filled(to->memory + i * SHARE, SHARE, seed + i));
		memset(share, 0, SHARE);
		run(from, get_op(from, i * SHARE, 0, SHARE), 0);
		CHECK(is_filled(share, SHARE, seed + i));
	}
}

int64_t crowd_of_peers(unsigned int count)
{
	uint32_t dialled[MANY_PEERS], accepted[MANY_PEERS];
	/* Both ends of each connection are in this kernel. */
	unsigned int ends = 2 * count;
	struct footprint start;
	int64_t used;

	CHECK(count <= MANY_PEERS);
	open_both(count * SHARE);
	/* The first peer pays for what the kernel sets up once. */
	node_join(&here, &there);
	start = footprint_now();
	lap_start = now_ms();
	for (unsigned int i = 0; i < count; i++) {
		node_join(&here, &there);
		dialled[i] = here.peer;
		accepted[i] = there.peer;
	}
	lap(count, "peers connected");
	CHECK(weigh(start, ends, "idle ends") <= ends * IDLE_PEER_MAX);

	work_with_each(&here, &there, dialled, count, 1000);
	work_with_each(&there, &here, accepted, count, 2000);
	lap(count, "peers worked with");
	used = weigh(start, ends, "ends that have worked");
	close_both();
	lap(count, "peers closed");
	return used;
}

/* Word i goes through key i, in batches. */
static void put_through_each(const uint64_t *keys, unsigned int count, int status)
{
	struct onesided_op ops[NODE_DEPTH];

	for (unsigned int done = 0, batch; done < count; done += batch) {
		for (batch = 0; batch < NODE_DEPTH && done + batch < count; batch++)
			ops[batch] = keyed(put_op(&here, (done + batch) * sizeof(uint64_t), 0,
						  sizeof(uint64_t)),
					   keys[done + batch]);
		post_batch(&here, ops, batch);
		for (unsigned int i = 0; i < batch; i++)
			expect(here.ring, ONESIDED_OP_PUT, status);
	}
	settle(&here);
}

int64_t crowd_of_keys(unsigned int count)
{
	uint32_t *regions = calloc(count, sizeof(*regions));
	uint64_t *keys = calloc(count, sizeof(*keys));
	size_t word = sizeof(uint64_t), size = count * word;
	struct footprint start;
	int64_t used;

	CHECK(regions && keys);
	open_both(size);
	node_join(&here, &there);
	fill(here.memory, size, 1);
	start = footprint_now();
	lap_start = now_ms();
	for (unsigned int i = 0; i < count; i++) {
		regions[i] = node_register(&there, there.memory + i * word, word, 0);
		MUST(onesided_key_create(there.ctx, regions[i], 0, word, READ_WRITE, &keys[i]));
	}
	lap(count, "regions and keys made");
	weigh(start, count, "unused regions and keys");
	put_through_each(keys, count, 0);
	lap(count, "keys used");
	CHECK(is_filled(there.memory, size, 1));
	used = weigh(start, count, "used regions and keys");

	for (unsigned int i = 0; i < count; i++)
		MUST(onesided_revoke(there.ctx, keys[i]));
	lap(count, "keys revoked");
	/* The last are those that the peer still knew. */
	fill(here.memory, size, 2);
	put_through_each(keys + count - count / 100, count / 100, -ENOKEY);
	CHECK(is_filled(there.memory, size, 1));
	lap_start = now_ms();
	for (unsigned int i = 0; i < count; i++)
		MUST(onesided_deregister(there.ctx, regions[i]));
	lap(count, "regions deregistered");
	close_both();
	free(regions);
	free(keys);
	return used;
}

struct worker {
	pthread_t thread;
	unsigned int index;
	struct node node;
};

static pthread_barrier_t meeting;

/* The memory starts with a count that all threads add to, and then has their shares. */
static void exchange(struct node *node, size_t at, uint64_t seed)
{
	struct onesided_op ops[THREAD_BATCH + 2];
	size_t piece = SHARE / THREAD_BATCH;

	fill(node->memory + at, SHARE, seed);
	for (size_t i = 0; i < THREAD_BATCH; i++)
		ops[i] = put_op(node, at + i * piece, at + i * piece, piece);
	ops[THREAD_BATCH] = add_op(node, 0, 1);
	ops[THREAD_BATCH + 1] = flush_op(node->peer);
	post_batch(node, ops, THREAD_BATCH + 2);
	drain(node->ring, THREAD_BATCH + 2);
	CHECK(is_filled(there.memory + at, SHARE, seed));
	memset(node->memory + at, 0, SHARE);
	run(node, get_op(node, at, at, SHARE), 0);
	CHECK(is_filled(node->memory + at, SHARE, seed));
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct node *node = &worker->node;

	MUST(onesided_ring_create(node->ctx, THREAD_DEPTH, 0, &node->ring));
	MUST(onesided_queue_create(node->ring, THREAD_DEPTH, worker->index, &node->queue));
	pthread_barrier_wait(&meeting);
	for (unsigned int round = 0; round < THREAD_ROUNDS; round++)
		exchange(node, (1 + worker->index) * SHARE, worker->index * THREAD_ROUNDS + round);
	/* It stays while it is weighed. */
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return NULL;
}

int64_t crowd_of_threads(unsigned int count)
{
	struct worker workers[MANY_THREADS];
	struct footprint start;
	int64_t used;

	CHECK(count <= MANY_THREADS);
	open_both((1 + count) * SHARE);
	node_allow_all(&there, NULL);
	node_reach(&here, &there);
	CHECK(!pthread_barrier_init(&meeting, NULL, count + 1));
	start = footprint_now();
	lap_start = now_ms();
	for (unsigned int i = 0; i < count; i++) {
		workers[i] = (struct worker){ .index = i, .node = here };
		CHECK(!pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	}
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	lap(count, "threads started and done");
	CHECK_EQ((int64_t)count * THREAD_ROUNDS, *(int64_t *)there.memory);
	used = weigh(start, count, "threads");
	pthread_barrier_wait(&meeting);
	for (unsigned int i = 0; i < count; i++)
		CHECK(!pthread_join(workers[i].thread, NULL));
	pthread_barrier_destroy(&meeting);
	close_both();
	return used;
}
