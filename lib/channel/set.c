// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the channels of a set share: a queue, registered memory, and each peer's liveness. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "channel.h"

#define FIRST_DEPTH 64
#define SLAB_BYTES 32768
#define SLAB_ALIGNMENT 4096
#define SLAB_CELLS (SLAB_BYTES / sizeof(union channel_memory))

struct channel_slab {
	union channel_memory *memory;
	uint32_t region;
	SLIST_ENTRY(channel_slab) link;
	struct channel_cell cells[SLAB_CELLS];
};

static int add_slab(struct onesided_channel_set *set)
{
	struct channel_slab *slab = malloc(sizeof(*slab));
	union channel_memory *memory = aligned_alloc(SLAB_ALIGNMENT, SLAB_BYTES);
	int ret = -ENOMEM;

	if (slab && memory)
		ret = onesided_register(set->ctx, memset(memory, 0, SLAB_BYTES), SLAB_BYTES, 0,
					&slab->region);
	else
		onesided_fail_fast(ENOMEM, "out of memory");
	if (ret) {
		free(memory);
		free(slab);
		return ret;
	}
	slab->memory = memory;
	for (uint32_t i = 0; i < SLAB_CELLS; i++) {
		slab->cells[i] = (struct channel_cell){
			.memory = &memory[i],
			.where = { slab->region, i * (uint32_t)sizeof(*memory) },
		};
		SLIST_INSERT_HEAD(&set->free_cells, &slab->cells[i], link);
	}
	SLIST_INSERT_HEAD(&set->slabs, slab, link);
	return 0;
}

int onesided_cell_take(struct onesided_channel_set *set, struct channel_cell **cell)
{
	const int ret = SLIST_EMPTY(&set->free_cells) ? add_slab(set) : 0;

	if (ret)
		return ret;
	*cell = SLIST_FIRST(&set->free_cells);
	SLIST_REMOVE_HEAD(&set->free_cells, link);
	return 0;
}

void onesided_cell_return(struct onesided_channel_set *set, struct channel_cell *cell)
{
	memset(cell->memory, 0, sizeof(*cell->memory));
	SLIST_INSERT_HEAD(&set->free_cells, cell, link);
}

static int grow(struct onesided_channel_set *set)
{
	int ret;

	if (set->depth == ONESIDED_RING_MAX)
		return onesided_fail_fast(EAGAIN, "too many of the set's transfers are unfinished");
	ret = onesided_ring_resize(set->ring, 2 * set->depth, 0);
	if (!ret)
		ret = onesided_queue_resize(set->queue, 2 * set->depth);
	if (!ret)
		set->depth *= 2;
	return ret;
}

int onesided_set_submit(struct onesided_channel_set *set, const struct onesided_op *ops,
			size_t count, uint64_t deadline_ns, size_t *accepted)
{
	*accepted = 0;
	/*
	 * Twice the batch, so that it fits in one submission while the last one is
	 * still running.
	 */
	while (set->depth < 2 * count && set->depth < ONESIDED_RING_MAX) {
		const int ret = grow(set);

		if (ret)
			return ret;
	}
	while (*accepted < count) {
		const size_t left = count - *accepted;
		struct onesided_cmd_submit cmd = {
			.size = sizeof(cmd),
			.op_size = sizeof(*ops),
			.ops = (uintptr_t)(ops + *accepted),
			.count = left < ONESIDED_RING_MAX ? (uint32_t)left : ONESIDED_RING_MAX,
			.wait_entries = deadline_ns && left <= ONESIDED_RING_MAX,
			.deadline_ns = deadline_ns,
			.flags = ONESIDED_SUBMIT_RESTARTABLE,
		};
		int ret = onesided_submit_call(set->queue, &cmd, &set->interrupted);

		if (ret >= 0) {
			*accepted += (size_t)ret;
			continue;
		}
		if (errno != EAGAIN)
			return onesided_refused(errno, NULL, "cannot use the channel");
		ret = grow(set);
		if (ret)
			return ret;
	}
	return 0;
}

int onesided_set_await(struct onesided_channel_set *set, uint64_t deadline_ns,
		       enum on_signal on_signal, struct onesided_entry *entry)
{
	struct awaited op = {
		.queue = set->queue,
		.ring = set->ring,
		.user_data = (uintptr_t)set,
		.deadline_ns = deadline_ns,
		.on_signal = on_signal,
		.interrupted = set->interrupted,
	};
	const int gave_up = onesided_await_or_cancel(&op, entry);

	if (gave_up < 0)
		return gave_up;
	return gave_up && entry->status == -ECANCELED ? -gave_up : entry->status;
}

int onesided_set_call(struct onesided_channel_set *set, struct onesided_op op,
		      struct onesided_entry *entry)
{
	size_t accepted;
	int ret;

	op.user_data = (uintptr_t)set;
	ret = onesided_set_submit(set, &op, 1, ONESIDED_FOREVER, &accepted);
	return ret ? ret : onesided_set_await(set, ONESIDED_FOREVER, WAIT_GOES_ON, entry);
}

void onesided_set_settle(struct onesided_channel_set *set, const void *owner,
			 const struct channel_cell *cell, const struct onesided_counter *counter,
			 uint64_t total)
{
	for (;;) {
		const uint32_t errors = onesided_counter_errors(counter);
		const struct onesided_op wait = {
			.opcode = ONESIDED_OP_WAIT,
			.data = errors,
			.gate = cell_ref(cell, counter),
			.gate_value = total - errors,
		};
		struct onesided_entry entry;
		int ret;

		if (onesided_counter_value(counter) + errors >= total)
			return;
		if (owner) {
			onesided_try_cancel(set->queue, (uintptr_t)owner, 0);
			owner = NULL;
			continue;
		}
		ret = onesided_set_call(set, wait, &entry);
		/* A forked child, or the owner of a closed context, has nothing to wait for. */
		if (ret == -EPERM || ret == -EBADFD)
			return;
		/* The module has no room for the wait, so poll the counter instead. */
		if (ret == -ENOMEM || ret == -EDQUOT)
			poll(NULL, 0, 1);
	}
}

static int monitor_peer(struct onesided_channel_set *set, const struct channel_peer *peer)
{
	const struct channel_liveness *liveness = &peer->cell->memory->liveness;
	const struct onesided_op wait = {
		.opcode = ONESIDED_OP_WAIT,
		.flags = ONESIDED_F_QUIET,
		.peer = peer->handle,
		.user_data = (uintptr_t)peer,
		.counter = cell_ref(peer->cell, &liveness->down),
		.gate = cell_ref(peer->cell, &liveness->never),
		.gate_value = 1,
	};
	size_t accepted;

	return onesided_set_submit(set, &wait, 1, 0, &accepted);
}

int onesided_peer_ref(struct onesided_channel_set *set, uint32_t handle, struct channel_peer **held)
{
	struct channel_peer *peer;
	int ret;

	if (handle == ONESIDED_PEER_ANY)
		return onesided_fail_fast(ENOENT, "a channel needs the handle of one peer");
	for (peer = LIST_FIRST(&set->peers); peer; peer = LIST_NEXT(peer, link)) {
		if (peer->handle == handle) {
			peer->channels++;
			*held = peer;
			return 0;
		}
	}

	peer = malloc(sizeof(*peer));
	if (!peer)
		return onesided_fail_fast(ENOMEM, "out of memory");
	*peer = (struct channel_peer){ .handle = handle, .channels = 1 };
	ret = onesided_cell_take(set, &peer->cell);
	if (!ret)
		ret = monitor_peer(set, peer);
	if (ret) {
		if (peer->cell)
			onesided_cell_return(set, peer->cell);
		free(peer);
		return ret;
	}
	LIST_INSERT_HEAD(&set->peers, peer, link);
	*held = peer;
	return 0;
}

void onesided_peer_unref(struct onesided_channel_set *set, struct channel_peer *peer)
{
	if (--peer->channels)
		return;
	onesided_set_settle(set, peer, peer->cell, &peer->cell->memory->liveness.down, 1);
	onesided_cell_return(set, peer->cell);
	LIST_REMOVE(peer, link);
	free(peer);
}

int onesided_channel_set_create(struct onesided *ctx, struct onesided_channel_set **made)
{
	struct onesided_channel_set *set = malloc(sizeof(*set));
	int ret;

	*made = NULL;
	if (!set)
		return onesided_fail_fast(ENOMEM, "out of memory");
	*set = (struct onesided_channel_set){ .ctx = ctx, .depth = FIRST_DEPTH };
	ret = onesided_ring_create(ctx, set->depth, 0, &set->ring);
	if (!ret)
		ret = onesided_queue_create(set->ring, set->depth, 0, &set->queue);
	if (!ret)
		ret = onesided_cell_take(set, &set->counters);
	if (ret)
		onesided_channel_set_destroy(set);
	else
		*made = set;
	return ret;
}

void onesided_channel_set_destroy(struct onesided_channel_set *set)
{
	struct channel_slab *slab;

	if (!set)
		return;
	while (!LIST_EMPTY(&set->channels))
		onesided_channel_destroy(LIST_FIRST(&set->channels));
	/* First, to deliver the puts that tell the other ends. Deregistering would cancel them. */
	onesided_queue_destroy(set->queue);
	onesided_ring_destroy(set->ring);
	while ((slab = SLIST_FIRST(&set->slabs))) {
		SLIST_REMOVE_HEAD(&set->slabs, link);
		onesided_deregister(set->ctx, slab->region);
		free(slab->memory);
		free(slab);
	}
	free(set->ops);
	free(set);
}
