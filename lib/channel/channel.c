// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making and destroying the ends of a channel. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "channel.h"

/* It changes with the layout of a handle or of a block. */
#define HANDLE_MAGIC 0x31686373U

struct handle {
	uint32_t magic;
	uint16_t flags, depth;
	uint64_t length;
	uint64_t block_key;
	struct channel_slots slots;
};

_Static_assert(sizeof(struct handle) == sizeof(struct onesided_channel_handle),
	       "a handle fills its words");

/* Finds how far a slot reaches from its start. */
static int measure_slot(const struct onesided_channel_buffer *buffer, uint64_t *extent)
{
	const struct onesided_shape *shape = &buffer->shape;
	uint64_t bytes = shape->block, reach;
	bool overflow = false;

	*extent = buffer->length;
	if (!memcmp(shape, &(struct onesided_shape){ 0 }, sizeof(*shape)))
		return 0;
	if (shape->pieces || shape->reserved || !shape->block)
		return onesided_fail_fast(EINVAL, "a slot's shape must be all zero, or strided");
	*extent = shape->block;
	for (int i = 0; i < 3; i++) {
		const uint64_t count = shape->count[i] ? shape->count[i] : 1;

		overflow |= __builtin_mul_overflow(bytes, count, &bytes);
		overflow |= __builtin_mul_overflow(shape->stride[i], count - 1, &reach);
		overflow |= __builtin_add_overflow(*extent, reach, extent);
	}
	if (overflow || bytes != buffer->length)
		return onesided_fail_fast(EINVAL, "a slot's shape must hold exactly its length");
	return 0;
}

/* The active end needs no key to its slots, but making one has the module check them. */
static int open_slots(struct onesided_channel *channel,
		      const struct onesided_channel_buffer *buffer)
{
	struct onesided *const ctx = channel->set->ctx;
	uint64_t extent, span, key;
	int ret = measure_slot(buffer, &extent);

	if (ret)
		return ret;
	channel->stride = buffer->slot_stride ? buffer->slot_stride : extent;
	if (channel->receiver && channel->depth > 1 && !buffer->shape.block &&
	    channel->stride < extent)
		return onesided_fail_fast(EINVAL, "the receiver's slots overlap");
	if (__builtin_mul_overflow(channel->stride, channel->depth - 1, &span) ||
	    __builtin_add_overflow(span, extent, &span))
		return onesided_fail_fast(ERANGE, "the slots do not lie within their region");
	ret = onesided_key_create(ctx, buffer->region, buffer->offset, span,
				  channel->receiver ? ONESIDED_WRITE : ONESIDED_READ, &key);
	if (ret)
		return ret;
	if (channel->active)
		return onesided_revoke(ctx, key);
	channel->data_key = key;
	return 0;
}

/* The marks that a put channel has from the start: all its slots are free. */
static uint64_t first_marks(const struct onesided_channel *channel)
{
	return channel->active != channel->receiver ? channel->depth : 0;
}

static int open_block(struct onesided_channel *channel)
{
	const uint32_t start = block_key_start(channel->active);
	const size_t end = channel->active ? sizeof(struct channel_block) :
					     offsetof(struct channel_block, marks);
	unsigned int rights = ONESIDED_COUNT;
	const int ret = onesided_cell_take(channel->set, &channel->cell);

	if (ret)
		return ret;
	block_of(channel)->marks.value = first_marks(channel);
	if (!channel->active)
		channel->issued = first_marks(channel);
	if (channel->receiver)
		rights |= ONESIDED_ATOMIC | (channel->active ? ONESIDED_WRITE : 0);
	return onesided_key_create(channel->set->ctx, channel->cell->where.region,
				   channel->cell->where.offset + start, end - start, rights,
				   &channel->block_key);
}

static int open_end(struct onesided_channel_set *set, uint32_t peer,
		    const struct onesided_channel_buffer *buffer, bool receiver, bool get,
		    struct onesided_channel **made)
{
	struct onesided_channel *channel;
	int ret;

	if (buffer->depth > ONESIDED_CHANNEL_DEPTH_MAX)
		return onesided_fail(EINVAL, "a channel has at most %d slots, not %" PRIu32,
				     ONESIDED_CHANNEL_DEPTH_MAX, buffer->depth);
	channel = malloc(sizeof(*channel));
	if (!channel)
		return onesided_fail_fast(ENOMEM, "out of memory");
	*channel = (struct onesided_channel){
		.set = set,
		.active = receiver == get,
		.receiver = receiver,
		.region = buffer->region,
		.depth = buffer->depth ? buffer->depth : 1,
		.offset = buffer->offset,
		.length = buffer->length,
		.shapes[0] = buffer->shape,
	};
	LIST_INSERT_HEAD(&set->channels, channel, link);
	ret = open_slots(channel, buffer);
	if (!ret)
		ret = onesided_peer_ref(set, peer, &channel->peer);
	if (!ret)
		ret = open_block(channel);
	if (ret)
		onesided_channel_destroy(channel);
	else
		*made = channel;
	return ret;
}

static struct channel_slots own_slots(const struct onesided_channel *channel)
{
	return (struct channel_slots){ channel->data_key, channel->stride, channel->shapes[0] };
}

static void aim(struct onesided_channel *channel, const struct channel_slots *slots)
{
	channel->far_data_key = slots->key;
	channel->far_stride = slots->stride;
	channel->shapes[1] = slots->shape;
	/*
	 * The shape comes from the peer, and the module would read a list of pieces at this
	 * address.
	 */
	channel->shapes[1].pieces = 0;
}

int onesided_channel_create(struct onesided_channel_set *set, uint32_t peer,
			    const struct onesided_channel_buffer *buffer, unsigned int flags,
			    struct onesided_channel_handle *handle,
			    struct onesided_channel **channel)
{
	struct handle contents = { .magic = HANDLE_MAGIC, .flags = (uint16_t)flags };
	int ret;

	*channel = NULL;
	if (flags & ~ONESIDED_CHANNEL_GET)
		return onesided_refused(EOPNOTSUPP, NULL, "cannot make the channel");
	ret = open_end(set, peer, buffer, true, flags & ONESIDED_CHANNEL_GET, channel);
	if (!*channel)
		return ret;
	contents.depth = (uint16_t)(*channel)->depth;
	contents.length = buffer->length;
	contents.block_key = (*channel)->block_key;
	contents.slots = own_slots(*channel);
	memcpy(handle, &contents, sizeof(contents));
	return 0;
}

/* Tells the receiver of a get channel where to get from. */
static int describe_slots(struct onesided_channel *channel)
{
	const struct channel_block *block = block_of(channel);
	const struct channel_slots slots = own_slots(channel);
	const struct onesided_op put = {
		.opcode = ONESIDED_OP_PUT,
		.flags = ONESIDED_F_INLINE,
		.peer = channel->peer->handle,
		.key = channel->far_block_key,
		.offset = far_offset(channel, &block->sender_slots),
		.length = sizeof(slots),
		.local = (uintptr_t)&slots,
		.target_counter_key = channel->far_block_key,
		.target_counter_offset = far_offset(channel, &block->attached),
	};
	const struct onesided_op flush = { .opcode = ONESIDED_OP_FLUSH, .peer = put.peer };
	struct onesided_entry entry;
	int ret = onesided_set_call(channel->set, put, &entry);

	if (ret)
		return ret;
	ret = onesided_set_call(channel->set, flush, &entry);
	/* A flush also reports earlier failures on the set's queue. Those are another channel's. */
	return entry.flags & ONESIDED_ENTRY_EARLIER ? 0 : ret;
}

/* Swaps this end's key into the receiver's block, unless another sender has attached first. */
static int introduce(struct onesided_channel *channel, uint64_t far_block_key)
{
	const struct channel_block *block = block_of(channel);
	struct onesided_op swap = {
		.opcode = ONESIDED_OP_FETCH,
		.atomic = ONESIDED_COMPARE_SWAP,
		.type = ONESIDED_U64,
		.peer = channel->peer->handle,
		.key = far_block_key,
		.offset = far_offset(channel, &block->sender_key),
		.length = sizeof(block->sender_key),
		.data = channel->block_key,
	};
	struct onesided_entry entry = { 0 };
	int ret;

	if (channel->active) {
		swap.target_counter_key = far_block_key;
		swap.target_counter_offset = far_offset(channel, &block->attached);
	}
	ret = onesided_set_call(channel->set, swap, &entry);
	if (ret)
		return onesided_channel_failed(ret);
	if (entry.data)
		return onesided_fail_fast(EBUSY, "a sender has attached to that channel before");
	/*
	 * Set only now: a sender that was refused must not poison the channel when it
	 * is destroyed.
	 */
	channel->far_block_key = far_block_key;
	ret = channel->active ? 0 : describe_slots(channel);
	return ret ? onesided_channel_failed(ret) : 0;
}

int onesided_channel_attach(struct onesided_channel_set *set, uint32_t peer,
			    const struct onesided_channel_buffer *buffer,
			    const struct onesided_channel_handle *handle,
			    struct onesided_channel **attached)
{
	struct onesided_channel *channel = NULL;
	struct handle contents;
	int ret;

	*attached = NULL;
	memcpy(&contents, handle, sizeof(contents));
	if (contents.magic != HANDLE_MAGIC || (contents.flags & ~ONESIDED_CHANNEL_GET))
		return onesided_fail_fast(EINVAL, "that is not the handle of a channel");
	if (contents.depth != (buffer->depth ? buffer->depth : 1) ||
	    contents.length != buffer->length)
		return onesided_fail(EINVAL,
				     "the receiver has depth %u and length %" PRIu64
				     "; give the sender the same",
				     contents.depth, contents.length);
	ret = open_end(set, peer, buffer, false, contents.flags & ONESIDED_CHANNEL_GET, &channel);
	if (!channel)
		return ret;
	aim(channel, &contents.slots);
	ret = introduce(channel, contents.block_key);
	if (ret)
		onesided_channel_destroy(channel);
	else
		*attached = channel;
	return ret;
}

bool onesided_channel_meet(struct onesided_channel *channel)
{
	const struct channel_block *block = block_of(channel);

	if (channel->far_block_key)
		return true;
	if (!onesided_counter_value(&block->attached))
		return false;
	aim(channel, &block->sender_slots);
	channel->far_block_key = block->sender_key;
	return true;
}

/* Returns when the module has done with this end's own operations. */
static void settle(struct onesided_channel *channel)
{
	const struct channel_block *block = block_of(channel);
	const uint64_t last = channel->issued;

	if (!channel->active) {
		onesided_set_settle(channel->set, NULL, channel->cell, &block->marks, last);
		return;
	}
	for (uint64_t n = last; n && last - n < channel->depth; n--)
		onesided_set_settle(channel->set, channel, channel->cell, done_of(channel, n),
				    round_of(channel, n));
}

/* Poisons whatever the other end may wait on: an active end's gate, or a passive end's slots. */
static void say_goodbye(struct onesided_channel *channel)
{
	const struct channel_block *block = block_of(channel);
	const struct channel_cell *counters = channel->set->counters;
	const uint32_t count = channel->active ? channel->depth : 1;
	struct onesided_op ops[ONESIDED_CHANNEL_DEPTH_MAX];
	size_t accepted;

	for (uint32_t i = 0; i < count; i++) {
		ops[i] = signal_op(channel, channel->active ? &block->done[i] : &block->marks,
				   cell_ref(counters, &counters->memory->counters.ignored));
		ops[i].flags |= ONESIDED_F_POISON;
	}
	onesided_set_submit(channel->set, ops, count, 0, &accepted);
}

static void revoke_key(const struct onesided_channel *channel, uint64_t key)
{
	struct onesided_cmd_key_revoke cmd = { .size = sizeof(cmd), .key = key };

	/*
	 * The key is gone already if the user has deregistered its region. That is no error
	 * here, but onesided_revoke() would overwrite the error text.
	 */
	if (key)
		ioctl(onesided_fd(channel->set->ctx), ONESIDED_IOC_KEY_REVOKE, &cmd);
}

void onesided_channel_destroy(struct onesided_channel *channel)
{
	if (!channel)
		return;
	onesided_channel_drop_handler(channel);
	if (channel->cell) {
		settle(channel);
		revoke_key(channel, channel->block_key);
		/*
		 * After the revoke no sender can attach, so this is the last value of
		 * sender_key.
		 */
		if (channel->receiver)
			channel->far_block_key = block_of(channel)->sender_key;
	}
	revoke_key(channel, channel->data_key);
	if (channel->cell) {
		if (channel->far_block_key)
			say_goodbye(channel);
		onesided_cell_return(channel->set, channel->cell);
	}
	if (channel->peer)
		onesided_peer_unref(channel->set, channel->peer);
	LIST_REMOVE(channel, link);
	free(channel);
}
