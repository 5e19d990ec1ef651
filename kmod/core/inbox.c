// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/slab.h>

#include "base/alloc.h"
#include "core/inbox.h"

void os_events_init(struct os_events *events)
{
	spin_lock_init(&events->lock);
	INIT_LIST_HEAD(&events->waiting);
}

void os_events_exit(struct os_events *events)
{
	struct os_inbox *inbox, *next;

	list_for_each_entry_safe(inbox, next, &events->waiting, link)
		kfree(inbox);
}

/* Writes the event to the ring, if there is room. Needs events->lock and the ring's lock. */
static bool deliver(struct os_inbox *inbox, const struct os_event *event)
{
	struct os_events *events = inbox->events;
	struct os_share *share = &events->share;
	struct os_ring *ring = events->ring;

	if (os_share_used(share) == share->size) {
		os_ring_reap(ring);
		if (os_share_used(share) == share->size)
			return false;
	}
	share->taken++;
	*os_ring_next(ring) = event->entry;
	os_ring_next(ring)->queue_data = inbox->home;
	os_ring_publish(ring, share, event->entry.peer, true);
	if (event->class == OS_EVENT_NOTIFICATION)
		WRITE_ONCE(inbox->notifications_done, inbox->notifications_done + 1);
	return true;
}

static void free_if_done(struct os_inbox *inbox)
{
	if (inbox->closed && !inbox->count) {
		inbox->events->leftovers -= inbox->leftover;
		inbox->events->unread_dials -= inbox->dialled;
		kfree(inbox);
	}
}

/* Inboxes take turns, so one peer's flood hides no other's events. */
static void drain(struct os_events *events)
{
	struct os_inbox *inbox;

	lockdep_assert_held(&events->ring->lock);
	while ((inbox = list_first_entry_or_null(&events->waiting, struct os_inbox, link))) {
		if (!deliver(inbox, &inbox->held[inbox->first]))
			break;
		if (inbox->held[inbox->first].class == OS_EVENT_HINT)
			inbox->holds_hint = false;
		inbox->first = (inbox->first + 1) % inbox->size;
		if (--inbox->count)
			list_move_tail(&inbox->link, &events->waiting);
		else
			list_del(&inbox->link);
		if (inbox->on_drain && !inbox->closed)
			inbox->on_drain(inbox->owner);
		free_if_done(inbox);
	}
	os_ring_set_backlog(events->ring, inbox);
}

void os_events_drain(struct os_events *events)
{
	spin_lock_bh(&events->lock);
	if (events->ring) {
		spin_lock(&events->ring->lock);
		drain(events);
		spin_unlock(&events->ring->lock);
	}
	spin_unlock_bh(&events->lock);
}

int os_events_attach(struct os_events *events, struct os_ring *ring, u32 size)
{
	const struct os_ring_reservation reservation = { ring, &events->share, size };
	struct os_ring_refusal refusal;
	int err;

	spin_lock_bh(&events->lock);
	err = events->ring ? -EBUSY : os_rings_reserve(&reservation, 1, &refusal);
	if (!err) {
		WRITE_ONCE(events->ring, ring);
		spin_lock(&ring->lock);
		drain(events);
		spin_unlock(&ring->lock);
	}
	spin_unlock_bh(&events->lock);
	return err;
}

void os_events_detach(struct os_events *events, struct os_ring *ring)
{
	spin_lock_bh(&events->lock);
	if (events->ring == ring) {
		spin_lock(&ring->lock);
		os_ring_leave(ring, &events->share);
		os_ring_set_backlog(ring, false);
		spin_unlock(&ring->lock);
		WRITE_ONCE(events->ring, NULL);
	}
	spin_unlock_bh(&events->lock);
}

struct os_inbox *os_inbox_open(struct os_events *events, u32 size,
			       void (*on_drain)(void *owner), void *owner)
{
	struct os_inbox *inbox;

	inbox = kzalloc(struct_size(inbox, held, size), OS_GFP);
	if (!inbox)
		return NULL;
	inbox->events = events;
	inbox->size = size;
	inbox->on_drain = on_drain;
	inbox->owner = owner;
	spin_lock_bh(&events->lock);
	events->inboxes += !!on_drain;
	spin_unlock_bh(&events->lock);
	return inbox;
}

void os_inbox_close(struct os_inbox *inbox)
{
	struct os_events *events = inbox->events;

	spin_lock_bh(&events->lock);
	inbox->closed = true;
	free_if_done(inbox);
	spin_unlock_bh(&events->lock);
}

/* Moves the held events to the smaller @copy, frees @inbox, and returns @copy. */
static struct os_inbox *move_into(struct os_inbox *copy, struct os_inbox *inbox)
{
	u32 i;

	*copy = *inbox;
	copy->first = 0;
	copy->size = inbox->count;
	for (i = 0; i < inbox->count; i++)
		copy->held[i] = inbox->held[(inbox->first + i) % inbox->size];
	list_replace(&inbox->link, &copy->link);
	kfree(inbox);
	return copy;
}

void os_inbox_retire(struct os_inbox *inbox, bool dialled, bool forget)
{
	/* Nothing more is posted, so the count can only fall. */
	const u32 count = READ_ONCE(inbox->count);
	struct os_inbox *copy = count ? kmalloc(struct_size(copy, held, count), OS_GFP) : NULL;
	struct os_events *events = inbox->events;

	spin_lock_bh(&events->lock);
	if (forget && inbox->count == 2 &&
	    inbox->held[inbox->first].entry.kind == ONESIDED_EVENT_PEER_UP) {
		list_del(&inbox->link);
		inbox->count = 0;
	}
	if (copy && inbox->count)
		inbox = move_into(copy, inbox);
	else
		kfree(copy);
	inbox->closed = true;
	inbox->leftover = true;
	inbox->dialled = dialled;
	events->inboxes--;
	events->leftovers++;
	events->unread_dials += dialled;
	free_if_done(inbox);
	spin_unlock_bh(&events->lock);
}

void os_inbox_discard(struct os_inbox *inbox)
{
	spin_lock_bh(&inbox->events->lock);
	if (inbox->count)
		list_del(&inbox->link);
	inbox->count = 0;
	spin_unlock_bh(&inbox->events->lock);
	os_inbox_close(inbox);
}

static void hold(struct os_inbox *inbox, const struct os_event *event)
{
	if (event->class == OS_EVENT_HINT) {
		if (inbox->holds_hint)
			return;
		inbox->holds_hint = true;
	}
	if (!inbox->count)
		list_add_tail(&inbox->link, &inbox->events->waiting);
	inbox->held[(inbox->first + inbox->count++) % inbox->size] = *event;
}

void os_inbox_post(struct os_inbox *inbox, const struct onesided_entry *entry,
		   enum os_event_class class)
{
	const struct os_event event = { *entry, class };
	struct os_events *events = inbox->events;
	struct os_ring *ring;

	spin_lock(&events->lock);
	ring = events->ring;
	if (ring) {
		spin_lock(&ring->lock);
		if (ring->backlog || !deliver(inbox, &event)) {
			hold(inbox, &event);
			drain(events);
			/*
			 * The reader may have emptied the ring, and tested the backlog
			 * flag just before it was set.
			 */
			os_ring_wake(ring);
		}
		spin_unlock(&ring->lock);
	} else if (class == OS_EVENT_NOTIFICATION) {
		/* With no event ring only notifications are kept, since credits bound them. */
		hold(inbox, &event);
	}
	spin_unlock(&events->lock);
}
