// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The operations whose instructions are counted, and the connection that carries them. */
#include "pair.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "../fail.h"

#define PUT_BYTES 8
/* No two puts touch, and they cover several pages. */
#define STRIDE 1024
#define MEMORY_BYTES ((size_t)BATCH * STRIDE)
#define DEPTH 128
#define EVENTS 16
#define KEY_NAME "meter"
/* A deadline would cost a clock read. The rig notices a hang. */
#define NO_TIMEOUT (-1)

static int must(int result)
{
	if (result < 0)
		fail("%s", onesided_last_error());
	return result;
}

static unsigned char *new_region(struct onesided *ctx, uint32_t *region)
{
	void *memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	require(memory != MAP_FAILED, "mmap");
	must(onesided_register(ctx, memory, MEMORY_BYTES, 0, region));
	return memory;
}

static uint32_t join(struct pair *pair)
{
	const char *addresses = getenv("GUEST_ADDRS");
	char address[ONESIDED_ADDRESS_SIZE];
	char secret[ONESIDED_SECRET_SIZE];
	struct onesided_address bound;
	uint32_t peer;

	if (!addresses)
		fail("GUEST_ADDRS is not set; run `make instructions`");
	snprintf(address, sizeof(address), "%.*s:0", (int)strcspn(addresses, " "), addresses);
	must(onesided_secret_generate(secret));
	must(onesided_listen(pair->target, address, secret, &bound, NULL));
	onesided_address_text(&bound, address);
	must(onesided_connect(pair->initiator, address, secret, &peer));
	/* Its event must not pass for the entry of a put. */
	must(onesided_wait(pair->ring, pair->entries, 1, 1, NO_TIMEOUT));
	return peer;
}

void pair_open(struct pair *pair, enum onesided_link link)
{
	struct onesided_op put = { .opcode = ONESIDED_OP_PUT, .length = PUT_BYTES };
	uint32_t region;
	uint64_t key;

	require(!setenv("ONESIDED_LINK", link == ONESIDED_LINK_VERBS ? "verbs" : "any", 1),
		"setenv");
	must(onesided_open(&pair->target));
	pair->destination = new_region(pair->target, &region);
	must(onesided_key_create(pair->target, region, 0, MEMORY_BYTES, ONESIDED_WRITE, &key));
	must(onesided_publish(pair->target, key, KEY_NAME));

	must(onesided_ring_create(pair->target, DEPTH, 0, &pair->target_ring));
	must(onesided_queue_create(pair->target_ring, DEPTH, 0, &pair->target_queue));

	must(onesided_open(&pair->initiator));
	must(onesided_ring_create(pair->initiator, DEPTH + EVENTS, EVENTS, &pair->ring));
	must(onesided_queue_create(pair->ring, DEPTH, 0, &pair->queue));
	pair->source = new_region(pair->initiator, &put.region);
	put.peer = join(pair);
	must(onesided_lookup(pair->initiator, put.peer, KEY_NAME, &key, NULL));
	put.key = key;

	pair->put = put;
	put.flags = ONESIDED_F_NO_WAKE;
	for (unsigned int i = 0; i < BATCH; i++) {
		put.local = i * STRIDE;
		put.offset = i * STRIDE;
		pair->batch[i] = put;
	}
	pair->batch[BATCH] = (struct onesided_op){ .opcode = ONESIDED_OP_FLUSH, .peer = put.peer };
}

void pair_close(struct pair *pair)
{
	onesided_close(pair->initiator);
	onesided_close(pair->target);
	munmap(pair->source, MEMORY_BYTES);
	munmap(pair->destination, MEMORY_BYTES);
}

static inline void run(struct pair *pair, const struct onesided_op *ops, int count)
{
	if (onesided_submit_and_wait(pair->queue, ops, count, count, NO_TIMEOUT) != count ||
	    onesided_dequeue(pair->ring, pair->entries, count) != count)
		fail("an operation was refused or has no entry: %s", onesided_last_error());
}

void pair_put(struct pair *pair)
{
	run(pair, &pair->put, 1);
}

void pair_put_batch(struct pair *pair)
{
	run(pair, pair->batch, BATCH + 1);
}

void pair_put_stream(struct pair *pair)
{
	for (unsigned int i = 0; i < BATCH; i++)
		must(onesided_post(pair->queue, &pair->batch[i]));
	must(onesided_submit_and_wait(pair->queue, &pair->batch[BATCH], 1, BATCH + 1, NO_TIMEOUT));
	if (onesided_dequeue(pair->ring, pair->entries, BATCH + 1) != BATCH + 1)
		fail("a put has no entry");
}

/* Neither end's memory is named by its region. */
static void pass_messages(struct pair *pair, unsigned int count)
{
	struct onesided_op op = { .opcode = ONESIDED_OP_RECV, .length = PUT_BYTES };

	for (size_t i = 0; i < count; i++) {
		op.local = (uintptr_t)(pair->destination + i * STRIDE);
		must(onesided_post(pair->target_queue, &op));
	}
	/* On finding its ring empty, each end has the module take what it has posted. */
	must(onesided_dequeue(pair->target_ring, pair->entries, 1));
	op.opcode = ONESIDED_OP_SEND;
	op.flags = ONESIDED_F_INLINE | ONESIDED_F_INJECT;
	op.peer = pair->put.peer;
	for (size_t i = 0; i < count; i++) {
		op.local = (uintptr_t)(pair->source + i * STRIDE);
		must(onesided_post(pair->queue, &op));
	}
	must(onesided_dequeue(pair->ring, pair->entries, 1));
	must(onesided_wait(pair->target_ring, pair->entries, count, count, NO_TIMEOUT));
}

void pair_message(struct pair *pair)
{
	pass_messages(pair, 1);
}

void pair_message_stream(struct pair *pair)
{
	pass_messages(pair, BATCH);
}

void pair_refill(struct pair *pair)
{
	static uint64_t serial;

	/* This leaves the copying of messages to our thread, as to one that is waiting already. */
	must(onesided_help(pair->target_ring));
	for (unsigned int i = 0; i < BATCH; i++) {
		serial++;
		memcpy(pair->source + i * STRIDE, &serial, PUT_BYTES);
	}
}

void pair_verify(struct pair *pair, unsigned int puts)
{
	for (unsigned int i = 0; i <= BATCH; i++)
		if (pair->entries[i].status)
			fail("%s", onesided_status_text(pair->entries[i].status));
	run(pair, &pair->batch[BATCH], 1);
	for (unsigned int i = 0; i < puts; i++)
		if (memcmp(pair->source + i * STRIDE, pair->destination + i * STRIDE, PUT_BYTES) !=
		    0)
			fail("word %u did not arrive", i);
}
