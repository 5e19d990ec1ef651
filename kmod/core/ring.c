// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/eventfd.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "core/context.h"
#include "core/ring.h"

struct storage {
	struct onesided_ring_header *header;
	struct os_share **owners;
	u32 mask;
};

size_t os_ring_map_length(u32 entries)
{
	return PAGE_ALIGN(sizeof(struct onesided_ring_header) +
			  roundup_pow_of_two(entries) *
			  sizeof(struct onesided_entry));
}

static void free_storage(const struct storage *storage)
{
	vfree(storage->header);
	kvfree(storage->owners);
}

static int alloc_storage(struct storage *storage, u32 entries)
{
	storage->mask = roundup_pow_of_two(entries) - 1;
	storage->header = os_vzalloc(os_ring_map_length(entries));
	storage->owners = kvcalloc(storage->mask + 1, sizeof(*storage->owners), OS_GFP);
	if (!storage->header || !storage->owners) {
		free_storage(storage);
		return -ENOMEM;
	}
	storage->header->mask = storage->mask;
	return 0;
}

static void swap_storage(struct os_ring *ring, struct storage *storage)
{
	struct onesided_ring_header *old = ring->header;

	/* Pairs with os_ring_user_head(). */
	smp_store_release(&ring->header, storage->header);
	storage->header = old;
	swap(ring->owners, storage->owners);
	swap(ring->mask, storage->mask);
}

struct os_ring *os_ring_alloc(struct os_context *ctx, u32 entries)
{
	struct storage storage;
	struct os_ring *ring;

	ring = kzalloc(sizeof(*ring), OS_GFP);
	if (!ring)
		return NULL;
	if (alloc_storage(&storage, entries)) {
		kfree(ring);
		return NULL;
	}
	swap_storage(ring, &storage);
	ring->entries = entries;
	spin_lock_init(&ring->lock);
	os_gather_init(&ring->gather);
	os_mm_queue_init(&ring->mm_queue);
	init_waitqueue_head(&ring->waiters);
	mutex_init(&ring->map_lock);
	kref_init(&ring->ref);
	ring->ctx = os_context_get(ctx);
	spin_lock_bh(&ctx->events.lock);
	list_add(&ring->link, &ctx->rings);
	spin_unlock_bh(&ctx->events.lock);
	return ring;
}

static void ring_free(struct kref *ref)
{
	struct os_ring *ring = container_of(ref, struct os_ring, ref);

	os_gather_exit(&ring->gather);
	spin_lock_bh(&ring->ctx->events.lock);
	list_del(&ring->link);
	spin_unlock_bh(&ring->ctx->events.lock);
	if (ring->eventfd)
		eventfd_ctx_put(ring->eventfd);
	vfree(ring->header);
	kvfree(ring->owners);
	os_context_put(ring->ctx);
	kfree(ring);
}

void os_ring_put(struct os_ring *ring)
{
	kref_put(&ring->ref, ring_free);
}

void os_rings_hang_up(struct os_context *ctx)
{
	struct os_ring *ring;

	spin_lock_bh(&ctx->events.lock);
	list_for_each_entry(ring, &ctx->rings, link)
		wake_up_interruptible_all(&ring->waiters);
	spin_unlock_bh(&ctx->events.lock);
}

int os_ring_mmap(struct os_ring *ring, struct vm_area_struct *vma)
{
	int err;

	mutex_lock(&ring->map_lock);
	err = os_map_to_user(vma, ring->header, os_ring_map_length(ring->entries));
	mutex_unlock(&ring->map_lock);
	return err;
}

/* The process can write anything as its head. Returns that if in [@head, @tail], or else @head. */
static u32 checked_head(const struct onesided_ring_header *header, u32 head, u32 tail)
{
	/* Pairs with the reader's release: it has copied those entries out. */
	u32 user_head = smp_load_acquire(&header->head);

	return user_head - head <= tail - head ? user_head : head;
}

/* Gives the room of the entries that the process has read back to their shares. */
void os_ring_reap(struct os_ring *ring)
{
	u32 end = checked_head(ring->header, ring->head, ring->tail), head;

	lockdep_assert_held(&ring->lock);
	for (head = ring->head; head != end; head++) {
		struct os_share *share = ring->owners[head & ring->mask];

		if (share)
			WRITE_ONCE(share->returned, share->returned + 1);
		else
			ring->reserved--;
	}
	ring->reaped += end - ring->head;
	/* Pairs with os_ring_peek(). */
	smp_store_release(&ring->head, end);
}

static int check_reservations(struct os_ring *ring, const struct os_ring_reservation *reservations,
			      unsigned int count, struct os_ring_refusal *refusal)
{
	os_ring_reap(ring);
	*refusal = (struct os_ring_refusal){ 0, ring->reserved, ring->entries };
	for (; count--; reservations++) {
		if (reservations->ring != ring)
			continue;
		if (reservations->size < os_share_used(reservations->share))
			return -ETOOMANYREFS;
		refusal->asked += reservations->size;
		refusal->used -= reservations->share->size;
	}
	return refusal->asked > refusal->allowed - refusal->used ? -ENOBUFS : 0;
}

static void grant_reservations(const struct os_ring_reservation *reservations, unsigned int count)
{
	for (; count--; reservations++) {
		reservations->ring->reserved += reservations->size - reservations->share->size;
		reservations->share->size = reservations->size;
	}
}

int os_rings_reserve(const struct os_ring_reservation *reservations, unsigned int count,
		     struct os_ring_refusal *refusal)
{
	struct os_ring *first = min(reservations[0].ring, reservations[count - 1].ring);
	struct os_ring *second = max(reservations[0].ring, reservations[count - 1].ring);
	int err;

	spin_lock_bh(&first->lock);
	err = check_reservations(first, reservations, count, refusal);
	if (second != first) {
		spin_lock_nested(&second->lock, SINGLE_DEPTH_NESTING);
		err = err ?: check_reservations(second, reservations, count, refusal);
		if (!err)
			grant_reservations(reservations, count);
		spin_unlock(&second->lock);
	} else if (!err) {
		grant_reservations(reservations, count);
	}
	spin_unlock_bh(&first->lock);
	return err;
}

/* The share's unread entries stay, and keep their room until they are read. */
void os_ring_leave(struct os_ring *ring, struct os_share *share)
{
	u32 i;

	os_ring_reap(ring);
	ring->reserved -= share->size;
	for (i = ring->head; i != ring->tail; i++) {
		if (ring->owners[i & ring->mask] == share) {
			ring->owners[i & ring->mask] = NULL;
			ring->reserved++;
		}
	}
	*share = (struct os_share){};
}

static int move_contents(struct os_ring *ring, struct storage *storage,
			 u32 entries, struct os_share *share, u32 share_size)
{
	u32 reserved, i;

	os_ring_reap(ring);
	reserved = ring->reserved + (share ? share_size - share->size : 0);
	if (reserved > entries || (share && share_size < os_share_used(share)))
		return -ETOOMANYREFS;

	for (i = ring->head; i != ring->tail; i++) {
		storage->header->entries[i & storage->mask] = ring->header->entries[i & ring->mask];
		storage->owners[i & storage->mask] = ring->owners[i & ring->mask];
	}
	storage->header->head = ring->head;
	storage->header->tail = ring->tail;
	swap_storage(ring, storage);
	os_ring_show_flags(ring);
	ring->entries = entries;
	ring->reserved = reserved;
	if (share)
		share->size = share_size;
	return 0;
}

int os_ring_resize(struct os_ring *ring, u32 entries, struct os_share *share, u32 share_size)
{
	struct storage storage;
	int err;

	err = alloc_storage(&storage, entries);
	if (err)
		return err;
	mutex_lock(&ring->map_lock);
	spin_lock_bh(&ring->lock);
	err = move_contents(ring, &storage, entries, share, share_size);
	spin_unlock_bh(&ring->lock);
	mutex_unlock(&ring->map_lock);
	if (!err)
		synchronize_rcu();
	free_storage(&storage);
	return err;
}

/* Whether at least @entries are unread, and one of those is an entry that wakes. */
static bool has_entries(const struct os_ring *ring, u32 head, u32 tail, u32 entries)
{
	return tail - head >= entries && READ_ONCE(ring->waking) - 1 - head < tail - head;
}

bool os_ring_peek(struct os_ring *ring, u32 entries)
{
	/* Pairs with os_ring_reap(), so that @head is never ahead of @tail. */
	u32 head = smp_load_acquire(&ring->head);
	/* Pairs with os_ring_publish(). */
	u32 tail = smp_load_acquire(&ring->tail);
	u32 user_head = os_ring_user_head(ring);

	/* The reader may have taken an entry that @tail does not show yet. */
	return user_head - head <= tail - head && has_entries(ring, user_head, tail, entries);
}

static bool ready_locked(const struct os_ring *ring, u32 entries)
{
	return has_entries(ring, checked_head(ring->header, ring->head, ring->tail),
			   ring->tail, entries);
}

bool os_ring_ready(struct os_ring *ring, u32 entries)
{
	bool ready;

	spin_lock_bh(&ring->lock);
	ready = ready_locked(ring, entries);
	spin_unlock_bh(&ring->lock);
	return ready;
}

void os_ring_wake(struct os_ring *ring)
{
	lockdep_assert_held(&ring->lock);
	wake_up_interruptible_poll(&ring->waiters, EPOLLIN | EPOLLRDNORM);
	if (ring->eventfd) {
		eventfd_signal(ring->eventfd);
		eventfd_ctx_put(ring->eventfd);
		ring->eventfd = NULL;
	}
}

int os_ring_arm(struct os_ring *ring, int fd)
{
	struct eventfd_ctx *eventfd = eventfd_ctx_fdget(fd);

	if (IS_ERR(eventfd))
		return PTR_ERR(eventfd);
	spin_lock_bh(&ring->lock);
	if (!ring->eventfd) {
		swap(ring->eventfd, eventfd);
		if (ring->backlog || ready_locked(ring, 1))
			os_ring_wake(ring);
	}
	spin_unlock_bh(&ring->lock);
	if (!eventfd)
		return 0;
	eventfd_ctx_put(eventfd);
	return -EALREADY;
}

void os_ring_show_flags(struct os_ring *ring)
{
	lockdep_assert_held(&ring->lock);
	WRITE_ONCE(ring->header->flags, (ring->backlog ? ONESIDED_RING_BACKLOG : 0) |
					(ring->gather.timing ? ONESIDED_RING_GATHERING : 0));
}

void os_ring_set_backlog(struct os_ring *ring, bool backlog)
{
	WRITE_ONCE(ring->backlog, backlog);
	os_ring_show_flags(ring);
}
