// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A language model's prefill server hands a request's cache to a decode server,
 * in one put between pages that are scattered at both ends. Each run of prefill
 * makes one request, and says how it is to end:
 *
 *	whole	it arrives
 *	cancel	decode gives it up once the first page has landed
 *	die	prefill is killed at that point
 */
#include <err.h>
#include <errno.h>
#include <onesided.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 4096
#define WORDS (PAGE / sizeof(uint64_t))
#define REQUEST_PAGES 4096
#define POOL_PAGES 5120

enum tag {
	REQUEST,
	GRANT,
	BEGUN,
	REPORT
};
enum fate {
	WHOLE,
	CANCEL,
	DIE,
	FATES
};

static struct pool {
	struct onesided_counter arrived;
	uint64_t pages[POOL_PAGES][WORDS] __attribute__((aligned(PAGE)));
} pool;

static struct grant {
	uint64_t key;
	uint64_t request;
	uint32_t pages[POOL_PAGES]; /* The request has the first REQUEST_PAGES. */
} grant;

static struct onesided *ctx;
static uint32_t region;

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", onesided_last_error());
}

/* A pool that has been in use for a while has its free pages in no order. */
static void shuffle(uint32_t pages[POOL_PAGES])
{
	for (uint32_t i = 0; i < POOL_PAGES; i++) {
		const uint32_t other = random() % (i + 1);

		pages[i] = pages[other];
		pages[other] = i;
	}
}

/* Stands for the model's output, and is never zero. */
static uint64_t cache_word(uint64_t page, uint64_t word)
{
	return grant.request << 32 | (page * WORDS + word);
}

static void prefill(const char *address, uint32_t fate)
{
	static struct onesided_piece from[REQUEST_PAGES], to[REQUEST_PAGES];
	static uint32_t pages[POOL_PAGES];
	const struct onesided_shape shapes[2] = {
		{ .pieces = (uintptr_t)from, .count = { REQUEST_PAGES } },
		{ .pieces = (uintptr_t)to, .count = { REQUEST_PAGES } },
	};
	struct onesided_op put = {
		.opcode = ONESIDED_OP_PUT,
		.flags = ONESIDED_F_VECTOR,
		.shapes = (uintptr_t)shapes,
		.length = (uint64_t)REQUEST_PAGES * PAGE,
		.region = region,
		.local = offsetof(struct pool, pages),
		.offset = offsetof(struct pool, pages),
		.target_counter_offset = offsetof(struct pool, arrived),
	};
	struct onesided_queue *queue;
	struct onesided_entry done;
	struct onesided_ring *ring;

	must(onesided_ring_create(ctx, 1, 0, &ring));
	must(onesided_queue_create(ring, 1, 0, &queue));
	must(onesided_connect(ctx, address, NULL, &put.peer));
	must(onesided_send(ctx, put.peer, REQUEST, &fate, sizeof(fate), -1));
	must(onesided_recv(ctx, put.peer, GRANT, 0, &grant, sizeof(grant), NULL, -1));

	shuffle(pages);
	for (unsigned int i = 0; i < REQUEST_PAGES; i++) {
		for (unsigned int word = 0; word < WORDS; word++)
			pool.pages[pages[i]][word] = cache_word(i, word);
		from[i] = (struct onesided_piece){ (uint64_t)pages[i] * PAGE, PAGE };
		to[i] = (struct onesided_piece){ (uint64_t)grant.pages[i] * PAGE, PAGE };
	}
	put.key = put.target_counter_key = grant.key;

	/* Prefill is never told of a cancellation, so it tries again with the old key. */
	for (int tries = 0; tries < 2; tries++) {
		must(onesided_submit(queue, &put, 1));
		if (fate == DIE) {
			must(onesided_recv(ctx, put.peer, BEGUN, 0, NULL, 0, NULL, -1));
			raise(SIGKILL);
		}
		must(onesided_wait(ring, &done, 1, 1, -1));
		if (!done.status) {
			printf("sent %d pages\n", REQUEST_PAGES);
			break;
		}
		printf("%s: %s\n", done.flags & ONESIDED_ENTRY_MAYBE ? "cut short" : "refused",
		       strerror(-done.status));
	}
	must(onesided_send(ctx, put.peer, REPORT, NULL, 0, -1));
}

static int wait_for_arrival(uint32_t peer, int timeout_ms)
{
	const struct onesided_counter_ref arrived = { region, offsetof(struct pool, arrived) };

	return onesided_counter_wait(ctx, arrived, 1, 0, peer, timeout_ms);
}

/* Only the demonstration needs this. A server learns of arrival from the counter. */
static int wait_for_first_page(uint32_t peer)
{
	const volatile uint64_t *first = pool.pages[grant.pages[0]];
	int status = -ETIME;

	while (!*first && status == -ETIME)
		status = wait_for_arrival(peer, 1);
	return status == -ETIME ? 0 : status;
}

/* Frees the pages by wiping them, and says how many held just what the request should. */
static unsigned int release_pages(void)
{
	unsigned int landed = 0;

	for (unsigned int i = 0; i < REQUEST_PAGES; i++) {
		uint64_t *page = pool.pages[grant.pages[i]];
		bool right = true;

		for (unsigned int word = 0; word < WORDS; word++) {
			right &= page[word] == cache_word(i, word);
			page[word] = 0;
		}
		landed += right;
	}
	return landed;
}

static unsigned int dirty_pages(void)
{
	static const uint64_t clean[WORDS];
	unsigned int dirty = 0;

	for (unsigned int i = 0; i < POOL_PAGES; i++)
		dirty += memcmp(pool.pages[i], clean, PAGE) != 0;
	return dirty;
}

static void serve(uint32_t peer, uint32_t fate)
{
	unsigned int landed;
	int status;

	/* One key a request opens both the pages and the counter, so one revoke closes both. */
	grant.request++;
	shuffle(grant.pages);
	pool.arrived = (struct onesided_counter){ 0 };
	must(onesided_key_create(ctx, region, 0, sizeof(pool), ONESIDED_WRITE | ONESIDED_COUNT,
				 &grant.key));

	status = onesided_send(ctx, peer, GRANT, &grant, sizeof(grant), -1);
	if (!status && fate != WHOLE)
		status = wait_for_first_page(peer);
	if (!status && fate == DIE)
		status = onesided_send(ctx, peer, BEGUN, NULL, 0, -1);
	if (!status)
		status = fate == CANCEL ? -ECANCELED : wait_for_arrival(peer, -1);

	/* However it ended, and whatever the sender does next, the pages are ours again. */
	must(onesided_revoke(ctx, grant.key));
	landed = release_pages();

	/* To show that, look at them once the sender has done all it will, or is dead. */
	onesided_recv(ctx, peer, REPORT, 0, NULL, 0, NULL, -1);
	printf("%s: %u of %d pages, counter %u, %u dirty after reuse\n",
	       status ? strerror(-status) : "Arrived", landed, REQUEST_PAGES,
	       (unsigned int)onesided_counter_value(&pool.arrived), dirty_pages());
}

static void decode(const char *address)
{
	char text[ONESIDED_ADDRESS_SIZE];
	struct onesided_address bound;

	must(onesided_listen(ctx, address, NULL, &bound, NULL));
	printf("listening on %s\n", onesided_address_text(&bound, text));
	for (;;) {
		struct onesided_entry from;
		uint32_t fate = FATES;

		if (onesided_recv(ctx, ONESIDED_PEER_ANY, REQUEST, 0, &fate, sizeof(fate), &from,
				  -1))
			warnx("%s", onesided_last_error());
		else if (fate < FATES)
			serve(from.peer, fate);
	}
}

int main(int argc, char **argv)
{
	static const char *const fates[FATES] = { "whole", "cancel", "die" };
	const bool decoding = argc == 3 && !strcmp(argv[1], "decode");
	uint32_t fate = argc == 4 && !strcmp(argv[1], "prefill") ? 0 : FATES;

	while (fate < FATES && strcmp(argv[3], fates[fate]) != 0)
		fate++;
	if (!decoding && fate == FATES)
		errx(1,
		     "usage: handoff decode ADDRESS, or handoff prefill ADDRESS whole|cancel|die");

	setlinebuf(stdout);
	srandom(decoding ? 1 : 2);
	must(onesided_open(&ctx));
	must(onesided_register(ctx, &pool, sizeof(pool), 0, &region));
	if (decoding)
		decode(argv[2]);
	else
		prefill(argv[2], fate);
	onesided_close(ctx);
}
