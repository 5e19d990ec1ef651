// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "proto/msg/store.h"

/* A reserve's sizes: at first, under steady traffic, and at most, for a sender that sends WANT. */
#define FIRST_ENVELOPES		8U
#define STEADY_ENVELOPES	128U
#define MAX_ENVELOPES		1024U
#define STEADY_BLOCKS		16U
#define MAX_BLOCKS		64U
#define SIZES_BLOCKS		((u32)DIV_ROUND_UP(ONESIDED_BUFFERS_MAX * 8, OS_BLOCK_BYTES))
/* Until a peer has this many messages here, other peers' use of memory cannot block it. */
#define OWN_ENVELOPES		256

/* A flood stores very many messages, and kmalloc() would round each up by half. */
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

static void keep_block(struct os_reserve *reserve, struct os_rx_block *block)
{
	block->next = reserve->blocks;
	reserve->blocks = block;
	reserve->nr_blocks++;
}

static struct os_rx_block *take_block(struct os_reserve *reserve)
{
	struct os_rx_block *block = reserve->blocks;

	reserve->blocks = block->next;
	reserve->nr_blocks--;
	block->users = 0;
	return block;
}

static void free_block(struct os_source *source, struct os_rx_block *block)
{
	source->store->memory -= sizeof(*block);
	source->reserve.all_blocks--;
	kfree(block);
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

static bool add_block(struct os_source *source)
{
	struct os_rx_block *block;

	spin_unlock_bh(&source->store->lock);
	block = kmalloc(sizeof(*block), OS_GFP);
	spin_lock_bh(&source->store->lock);
	if (block) {
		source->store->memory += sizeof(*block);
		source->reserve.all_blocks++;
		keep_block(&source->reserve, block);
	}
	return block;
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

static bool may_add_block(const struct os_source *source, u64 limit)
{
	const struct os_reserve *reserve = &source->reserve;
	const bool needed = reserve->nr_blocks < reserve->blocks_needed;

	if (needed && source->refs < OWN_ENVELOPES)
		return true;
	/* One small message can keep a whole block, so the byte limit does not bound the blocks. */
	return reserve->all_blocks < 2 * div_u64(source->cap.bytes, OS_BLOCK_BYTES) + MAX_BLOCKS &&
	       source->store->memory < limit / (needed ? 2 : 4);
}

/*
 * If messages filled the cgroup, their receiver would be OOM-killed at its next page
 * fault. So blocks for data stop at a quarter of the cgroup's limit, after which
 * senders make offers. The memory for offers stops at half.
 */
void os_reserve_refill(struct os_source *source)
{
	const u64 limit = os_memory_limit(&source->peer->ctx->mem);
	struct os_reserve *reserve = &source->reserve;
	struct os_store *store = source->store;

	spin_lock_bh(&store->lock);
	while (reserve->nr_envelopes < reserve->envelopes_wanted &&
	       (store->memory < limit / 2 ||
		source->refs + reserve->nr_envelopes < OWN_ENVELOPES) && add_envelope(source))
		;
	while (reserve->nr_blocks < reserve->blocks_wanted && may_add_block(source, limit) &&
	       add_block(source))
		;
	reserve->tight = reserve->nr_blocks < reserve->blocks_wanted;
	if (reserve->nr_blocks >= reserve->blocks_needed)
		reserve->blocks_needed = 0;
	spin_unlock_bh(&store->lock);
}

void os_reserve_close(struct os_source *source)
{
	struct os_reserve *reserve = &source->reserve;

	reserve->envelopes_wanted = 0;
	reserve->blocks_wanted = 0;
	reserve->open = NULL;
	while (reserve->nr_envelopes)
		free_envelope(source->store, take_envelope(reserve));
	while (reserve->nr_blocks)
		free_block(source, take_block(reserve));
}

void os_reserve_want(struct os_reserve *reserve, u32 bytes, bool sizes)
{
	const u32 blocks = DIV_ROUND_UP(bytes, OS_BLOCK_BYTES);

	if (blocks)
		reserve->blocks_wanted = min(2 * max(reserve->blocks_wanted, blocks), MAX_BLOCKS);
	else
		reserve->envelopes_wanted = min(4 * reserve->envelopes_wanted, MAX_ENVELOPES);
	reserve->blocks_needed = sizes ? min(blocks, SIZES_BLOCKS) : 0;
}

bool os_reserve_widen(struct os_reserve *reserve)
{
	const u32 before = reserve->envelopes_wanted + reserve->blocks_wanted;

	if (reserve->envelopes_wanted < STEADY_ENVELOPES)
		reserve->envelopes_wanted *= 2;
	if (reserve->blocks_wanted < STEADY_BLOCKS)
		reserve->blocks_wanted *= 2;
	return reserve->envelopes_wanted + reserve->blocks_wanted != before;
}

static void take_bytes(struct os_reserve *reserve, struct os_message *message, u32 bytes)
{
	if (!reserve->open || reserve->fill == OS_BLOCK_BYTES) {
		reserve->open = take_block(reserve);
		reserve->fill = 0;
	}
	message->block = reserve->open;
	message->start = reserve->fill;
	reserve->open->users++;
	for (reserve->fill += bytes; reserve->fill > OS_BLOCK_BYTES;
	     reserve->fill -= OS_BLOCK_BYTES) {
		struct os_rx_block *next = take_block(reserve);

		next->users++;
		reserve->open->next = next;
		reserve->open = next;
	}
}

struct os_message *os_reserve_take(struct os_source *source, u32 carried)
{
	const struct os_credits room = os_room_for(carried);
	struct os_reserve *reserve = &source->reserve;
	struct os_message *message;

	if (!reserve->nr_envelopes || room.bytes > os_reserve_bytes(reserve))
		return NULL;
	reserve->taken = os_credits_sum(reserve->taken, room);
	message = take_envelope(reserve);
	memset(message, 0, sizeof(*message));
	message->source = source;
	message->carried = carried;
	if (room.bytes)
		take_bytes(reserve, message, room.bytes);
	return message;
}

static void put_block(struct os_source *source, struct os_rx_block *block)
{
	struct os_reserve *reserve = &source->reserve;

	if (--block->users)
		return;
	/* The open block's free end has been granted as room, so that block is always kept. */
	if (block == reserve->open) {
		reserve->open = NULL;
		keep_block(reserve, block);
	} else if (reserve->nr_blocks < reserve->blocks_wanted) {
		keep_block(reserve, block);
	} else {
		free_block(source, block);
	}
}

void os_reserve_give_back(struct os_message *message)
{
	const u32 bytes = os_room_for(message->carried).bytes;
	struct os_source *source = message->source;
	struct os_reserve *reserve = &source->reserve;
	struct os_rx_block *block = message->block, *next;
	u32 at;

	for (at = 0; bytes && at < message->start + bytes; at += OS_BLOCK_BYTES, block = next) {
		next = block->next;
		put_block(source, block);
	}
	if (reserve->nr_envelopes < reserve->envelopes_wanted)
		keep_envelope(reserve, message);
	else
		free_envelope(source->store, message);
}
