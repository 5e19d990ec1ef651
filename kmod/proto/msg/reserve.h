/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A reserve is memory that is set aside for one peer's messages. The peer is granted no more room
 * than the reserve holds, so an arriving message needs no allocation, and a sender waits while
 * the reserve cannot be refilled. A reserve starts small and grows with its peer's traffic.
 *
 * The bytes of messages of over 64 bytes lie end to end in a chain of 4 KiB blocks.
 */
#ifndef OS_PROTO_MSG_RESERVE_H
#define OS_PROTO_MSG_RESERVE_H

#include <linux/sizes.h>

#include "proto/msg/credit.h"

struct os_message;
struct os_source;

struct os_rx_block {
	/*
	 * The next spare block, or else the block that was filled after this one. A
	 * message that spans the two holds both, so it can always follow this pointer.
	 */
	struct os_rx_block *next;
	u32 users;		/* messages that have bytes in it */
	u8 bytes[SZ_4K - 16] __aligned(sizeof(u64));
};

#define OS_BLOCK_BYTES	((u32)sizeof_field(struct os_rx_block, bytes))

/* Under the store's lock. */
struct os_reserve {
	struct list_head envelopes;	/* spare messages */
	struct os_rx_block *blocks;	/* spare blocks */
	struct os_rx_block *open;	/* the block being filled, free from @fill on */
	u32 fill;
	u32 nr_envelopes, envelopes_wanted;
	u32 nr_blocks, blocks_wanted;
	u32 all_blocks;			/* spare or not */
	u32 blocks_needed;		/* for the sizes of an offer that waits */
	struct os_credits taken;	/* room used so far; see os_room_for() */
	bool tight;			/* the last refill got fewer blocks than wanted */
};

int os_reserves_init(void);
void os_reserves_exit(void);

/* These two sleep, and take the store's lock. */
int os_reserve_open(struct os_source *source);
void os_reserve_refill(struct os_source *source);

/* The rest need the store's lock. */
/* Frees the spares. Messages that are given back from now on are freed too. */
void os_reserve_close(struct os_source *source);
/* For a WANT: raises the target for blocks, or for envelopes if @bytes is zero. */
void os_reserve_want(struct os_reserve *reserve, u32 bytes, bool sizes);
/* For steady traffic: doubles the targets, up to a bound. Returns whether they grew. */
bool os_reserve_widen(struct os_reserve *reserve);
/* A message with room for @carried bytes, or NULL if the sender has overrun its room. */
struct os_message *os_reserve_take(struct os_source *source, u32 carried);
void os_reserve_give_back(struct os_message *message);

static inline u32 os_reserve_bytes(const struct os_reserve *reserve)
{
	return reserve->nr_blocks * OS_BLOCK_BYTES +
	       (reserve->open ? OS_BLOCK_BYTES - reserve->fill : 0);
}

/* The running totals up to which the peer may send. They never fall. */
static inline struct os_credits os_reserve_room(const struct os_reserve *reserve)
{
	return os_credits_sum(reserve->taken, (struct os_credits){
		reserve->nr_envelopes, os_reserve_bytes(reserve) });
}

static inline bool os_reserve_is_low(const struct os_reserve *reserve)
{
	return 2 * reserve->nr_envelopes <= reserve->envelopes_wanted ||
	       (reserve->blocks_wanted && 2 * reserve->nr_blocks <= reserve->blocks_wanted) ||
	       reserve->tight;
}

#endif
