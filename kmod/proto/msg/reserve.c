// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "proto/msg/store.h"

/* What any peer gets, what steady traffic earns it, and what a sender that waits may ask for. */
#define FIRST_ENVELOPES		8U
#define STEADY_ENVELOPES	128U
#define MAX_ENVELOPES		1024U
#define STEADY_CHUNKS		16U
#define MAX_CHUNKS		64U
#define SIZES_CHUNKS		((u32)DIV_ROUND_UP(ONESIDED_BUFFERS_MAX * 8, OS_CHUNK_BYTES))
/* Until a peer has this many messages here, other peers' cannot keep its next one out. */
#define OWN_ENVELOPES		256

/* A flood is many of these, which kmalloc() would round up by half. */
static struct kmem_cache *message_cache;

int os_reserves_init(void)
{
	message_cache = kmem_cache_create_usercopy("onesided_message",
						   sizeof(struct os_message), 0,
						   SLAB_ACCOUNT,
						   offsetof(struct os_message, small),
						   OS_WIRE_ENVELOPE, NULL);
	return message_cache ? 0 : -ENOMEM;
}

void os_reserves_exit(void)
{
	kmem_cache_destroy(message_cache);
}

static void keep_envelope(struct os_reserve *reserve, struct os_message *message)
{
	list_add(&message->link, &reserve->envelopes);
	reserve->nr_envelopes++;
}

static struct os_message *take_envelope(struct os_reserve *reserve)
{
	struct os_message *message = list_first_entry(&reserve->envelopes, typeof(*message), link);

	list_del(&message->link);
	reserve->nr_envelopes--;
	return message;
}

static void free_envelope(struct os_store *store, struct os_message *message)
{
	store->memory -= sizeof(*message);
	kmem_cache_free(message_cache, message);
}

static void keep_chunk(struct os_reserve *reserve, struct os_chunk *chunk)
{
	chunk->next = reserve->chunks;
	reserve->chunks = chunk;
	reserve->nr_chunks++;
}

static struct os_chunk *take_chunk(struct os_reserve *reserve)
{
	struct os_chunk *chunk = reserve->chunks;

	reserve->chunks = chunk->next;
	reserve->nr_chunks--;
	chunk->users = 0;
	return chunk;
}

static void free_chunk(struct os_source *source, struct os_chunk *chunk)
{
	source->store->memory -= sizeof(*chunk);
	source->reserve.all_chunks--;
	kfree(chunk);
}

/* These two drop the store's lock while they allocate. */
static bool add_envelope(struct os_source *source)
{
	struct os_message *message;

	spin_unlock_bh(&source->store->lock);
	message = kmem_cache_alloc(message_cache, OS_GFP);
	spin_lock_bh(&source->store->lock);
	if (message) {
		source->store->memory += sizeof(*message);
		keep_envelope(&source->reserve, message);
	}
	return message;
}

static bool add_chunk(struct os_source *source)
{
	struct os_chunk *chunk;

	spin_unlock_bh(&source->store->lock);
	chunk = kmalloc(sizeof(*chunk), OS_GFP);
	spin_lock_bh(&source->store->lock);
	if (chunk) {
		source->store->memory += sizeof(*chunk);
		source->reserve.all_chunks++;
		keep_chunk(&source->reserve, chunk);
	}
	return chunk;
}

int os_reserve_open(struct os_source *source)
{
	struct os_reserve *reserve = &source->reserve;

	reserve->envelopes_wanted = FIRST_ENVELOPES;
	spin_lock_bh(&source->store->lock);
	while (reserve->nr_envelopes < FIRST_ENVELOPES && add_envelope(source))
		;
	spin_unlock_bh(&source->store->lock);
	return reserve->nr_envelopes == FIRST_ENVELOPES ? 0 : -ENOMEM;
}

static bool may_add_chunk(const struct os_source *source, u64 limit)
{
	const struct os_reserve *reserve = &source->reserve;
	const bool needed = reserve->nr_chunks < reserve->chunks_needed;

	if (needed && source->refs < OWN_ENVELOPES)
		return true;
	/* One small message keeps a whole chunk, so the cap on their bytes does not bound these. */
	return reserve->all_chunks < 2 * div_u64(source->cap.bytes, OS_CHUNK_BYTES) + MAX_CHUNKS &&
	       source->store->memory < limit / (needed ? 2 : 4);
}

/*
 * A cgroup that messages had filled would kill their receiver at its next page fault.
 * So data stops at a quarter of its limit, and goes on as offers; and those at half.
 */
void os_reserve_refill(struct os_source *source)
{
	const u64 limit = os_memory_limit(source->peer->ctx);
	struct os_reserve *reserve = &source->reserve;
	struct os_store *store = source->store;

	spin_lock_bh(&store->lock);
	while (reserve->nr_envelopes < reserve->envelopes_wanted &&
	       (store->memory < limit / 2 ||
		source->refs + reserve->nr_envelopes < OWN_ENVELOPES) && add_envelope(source))
		;
	while (reserve->nr_chunks < reserve->chunks_wanted && may_add_chunk(source, limit) &&
	       add_chunk(source))
		;
	reserve->tight = reserve->nr_chunks < reserve->chunks_wanted;
	if (reserve->nr_chunks >= reserve->chunks_needed)
		reserve->chunks_needed = 0;
	spin_unlock_bh(&store->lock);
}

void os_reserve_close(struct os_source *source)
{
	struct os_reserve *reserve = &source->reserve;

	reserve->envelopes_wanted = 0;
	reserve->chunks_wanted = 0;
	reserve->open = NULL;
	while (reserve->nr_envelopes)
		free_envelope(source->store, take_envelope(reserve));
	while (reserve->nr_chunks)
		free_chunk(source, take_chunk(reserve));
}

void os_reserve_want(struct os_reserve *reserve, u32 bytes, bool sizes)
{
	const u32 chunks = DIV_ROUND_UP(bytes, OS_CHUNK_BYTES);

	if (chunks)
		reserve->chunks_wanted = min(2 * max(reserve->chunks_wanted, chunks), MAX_CHUNKS);
	else
		reserve->envelopes_wanted = min(4 * reserve->envelopes_wanted, MAX_ENVELOPES);
	reserve->chunks_needed = sizes ? min(chunks, SIZES_CHUNKS) : 0;
}

bool os_reserve_widen(struct os_reserve *reserve)
{
	const u32 before = reserve->envelopes_wanted + reserve->chunks_wanted;

	if (reserve->envelopes_wanted < STEADY_ENVELOPES)
		reserve->envelopes_wanted *= 2;
	if (reserve->chunks_wanted < STEADY_CHUNKS)
		reserve->chunks_wanted *= 2;
	return reserve->envelopes_wanted + reserve->chunks_wanted != before;
}

static void take_bytes(struct os_reserve *reserve, struct os_message *message, u32 bytes)
{
	if (!reserve->open || reserve->fill == OS_CHUNK_BYTES) {
		reserve->open = take_chunk(reserve);
		reserve->fill = 0;
	}
	message->chunk = reserve->open;
	message->start = reserve->fill;
	reserve->open->users++;
	for (reserve->fill += bytes; reserve->fill > OS_CHUNK_BYTES;
	     reserve->fill -= OS_CHUNK_BYTES) {
		struct os_chunk *next = take_chunk(reserve);

		next->users++;
		reserve->open->next = next;
		reserve->open = next;
	}
}

struct os_message *os_reserve_take(struct os_source *source, u32 carried)
{
	const struct os_allowance room = os_room_for(carried);
	struct os_reserve *reserve = &source->reserve;
	struct os_message *message;

	if (!reserve->nr_envelopes || room.bytes > os_reserve_bytes(reserve))
		return NULL;
	reserve->taken = os_allowance_sum(reserve->taken, room);
	message = take_envelope(reserve);
	memset(message, 0, sizeof(*message));
	message->source = source;
	message->carried = carried;
	if (room.bytes)
		take_bytes(reserve, message, room.bytes);
	return message;
}

static void put_chunk(struct os_source *source, struct os_chunk *chunk)
{
	struct os_reserve *reserve = &source->reserve;

	if (--chunk->users)
		return;
	/* The free end of the open one has been promised, so that is kept in any case. */
	if (chunk == reserve->open) {
		reserve->open = NULL;
		keep_chunk(reserve, chunk);
	} else if (reserve->nr_chunks < reserve->chunks_wanted) {
		keep_chunk(reserve, chunk);
	} else {
		free_chunk(source, chunk);
	}
}

void os_reserve_give_back(struct os_message *message)
{
	const u32 bytes = os_room_for(message->carried).bytes;
	struct os_source *source = message->source;
	struct os_reserve *reserve = &source->reserve;
	struct os_chunk *chunk = message->chunk, *next;
	u32 at;

	for (at = 0; bytes && at < message->start + bytes; at += OS_CHUNK_BYTES, chunk = next) {
		next = chunk->next;
		put_chunk(source, chunk);
	}
	if (reserve->nr_envelopes < reserve->envelopes_wanted)
		keep_envelope(reserve, message);
	else
		free_envelope(source->store, message);
}
