// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A window's memory and keys. */
#include <stdlib.h>
#include <string.h>

#include "group.h"

#define DATA_RIGHTS (ONESIDED_READ | ONESIDED_WRITE | ONESIDED_ATOMIC)

static int register_with_key(struct onesided *ctx, void *memory, size_t length, unsigned int rights,
			     uint32_t *region, uint64_t *key)
{
	int ret = onesided_register(ctx, memory, length, 0, region);

	if (!ret) {
		ret = onesided_key_create(ctx, *region, 0, length, rights, key);
		if (ret)
			onesided_deregister(ctx, *region);
	}
	if (ret)
		*region = 0;
	return ret;
}

static int make_room(struct onesided_group *group)
{
	const struct onesided_window *window;
	unsigned int windows = 0;
	int ret;

	for (window = LIST_FIRST(&group->windows); window; window = LIST_NEXT(window, link))
		windows++;
	if (windows <= group->window_room)
		return 0;
	ret = onesided_ring_resize(group->ring, GROUP_EVENTS + GROUP_DEPTH + windows * WINDOW_DEPTH,
				   GROUP_EVENTS);
	if (!ret)
		group->window_room = windows;
	return ret;
}

static int set_up(struct onesided_window *window, void *memory, struct share *mine)
{
	struct onesided_group *group = window->group;
	int ret = make_room(group);

	for (unsigned int i = 0; i < WINDOW_DEPTH; i++)
		window->slots[i].next_free = i + 1;
	if (!ret)
		ret = onesided_queue_create(group->ring, WINDOW_DEPTH, window->number,
					    &window->queue);
	if (!ret)
		ret = register_with_key(group->ctx, memory, mine->length, DATA_RIGHTS,
					&window->region, &mine->key);
	if (!ret)
		ret = register_with_key(group->ctx, &window->lock_byte, 1, ONESIDED_LOCK,
					&window->lock_region, &mine->lock_key);
	return ret;
}

void onesided_window_free(struct onesided_window *window)
{
	struct attachment *attached, *next;

	for (attached = LIST_FIRST(&window->attachments); attached; attached = next) {
		next = LIST_NEXT(attached, link);
		free(attached);
	}
	free(window);
}

static void dismantle(struct onesided_window *window)
{
	struct onesided *ctx = window->group->ctx;
	const struct attachment *attached;

	LIST_REMOVE(window, link);
	onesided_queue_destroy(window->queue);
	for (attached = LIST_FIRST(&window->attachments); attached;
	     attached = LIST_NEXT(attached, link))
		onesided_deregister(ctx, attached->region);
	if (window->region)
		onesided_deregister(ctx, window->region);
	if (window->lock_region)
		onesided_deregister(ctx, window->lock_region);
	onesided_window_free(window);
}

static int take_shares(struct onesided_window *window, int turn)
{
	const struct onesided_group *group = window->group;

	for (unsigned int rank = 0; rank < group->size; rank++) {
		const struct share *share = &group->mailbox[rank].shares[turn];
		const int error = (int)-share->status;

		if (error)
			return onesided_fail(error,
					     "rank %u cannot make its part of the window: %s", rank,
					     strerror(error));
		window->parts[rank].share = *share;
	}
	return 0;
}

int onesided_window_create(struct onesided_group *group, void *memory, size_t length,
			   struct onesided_window **result)
{
	struct onesided_window *window =
		calloc(1, sizeof(*window) + group->size * sizeof(*window->parts));
	struct share mine = { .length = length, .status = -ENOMEM };
	int ret;

	*result = NULL;
	/* A member that fails still takes part, so that all fail and stay in step. */
	group->window_count++;
	if (!window) {
		onesided_exchange(group, &mine);
		return onesided_fail_fast(ENOMEM, "there is no memory for a window");
	}
	window->group = group;
	window->number = group->window_count;
	/*
	 * Listed before the exchange: a faster member's post may arrive while this one is still in
	 * it.
	 */
	LIST_INSERT_HEAD(&group->windows, window, link);
	mine.status = set_up(window, memory, &mine);
	ret = onesided_exchange(group, &mine);
	if (ret >= 0)
		ret = mine.status ? (int)mine.status : take_shares(window, ret);
	if (ret)
		dismantle(window);
	else
		*result = window;
	return ret;
}

int onesided_window_destroy(struct onesided_window *window)
{
	int flushed, met;

	if (!window)
		return 0;
	flushed = onesided_window_settle(window, ONESIDED_RANK_ALL, SETTLE_NOTIFICATIONS);
	/* This gives up its locks, whose waiters could not reach the barrier. */
	onesided_queue_destroy(window->queue);
	window->queue = NULL;
	met = onesided_meet(window->group, NULL, NULL, WAIT_GOES_ON);
	dismantle(window);
	return met ? met : flushed;
}

uint64_t onesided_window_length(const struct onesided_window *window, unsigned int rank)
{
	return rank < window->group->size ? window->parts[rank].share.length : 0;
}

int onesided_window_attach(struct onesided_window *window, void *memory, size_t length,
			   uint64_t *key)
{
	struct attachment *attached = calloc(1, sizeof(*attached));
	int ret;

	if (!attached)
		return onesided_fail_fast(ENOMEM, "there is no memory for an attachment");
	ret = register_with_key(window->group->ctx, memory, length, DATA_RIGHTS, &attached->region,
				&attached->key);
	if (ret) {
		free(attached);
		return ret;
	}
	LIST_INSERT_HEAD(&window->attachments, attached, link);
	*key = attached->key;
	return 0;
}

int onesided_window_detach(struct onesided_window *window, uint64_t key)
{
	struct attachment *attached = LIST_FIRST(&window->attachments);
	int ret;

	while (attached && attached->key != key)
		attached = LIST_NEXT(attached, link);
	if (!attached)
		return onesided_fail_fast(ENOKEY, "nothing is attached to the window by that key");
	ret = onesided_deregister(window->group->ctx, attached->region);
	if (ret)
		return ret;
	LIST_REMOVE(attached, link);
	free(attached);
	return 0;
}
