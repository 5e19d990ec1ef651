/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Events on their way to the event ring. Each source of events, such as a peer, has an
 * inbox in which they wait while the ring is full. The inbox has room for all that its
 * source can have outstanding, so no event is dropped for lack of room.
 */
#ifndef OS_CORE_INBOX_H
#define OS_CORE_INBOX_H

#include "core/ring.h"

struct os_events {
	/* Guards this and every inbox. Outside the ring's lock, inside a peer's. */
	spinlock_t lock;
	struct os_ring *ring;
	struct os_share share;
	struct list_head waiting;	/* inboxes that hold something */
	unsigned int inboxes;		/* how many belong to peers that have not ended */
	/* Inboxes of ended peers that still hold events; how many of those peers were dialled. */
	unsigned int leftovers, unread_dials;
};

enum os_event_class {
	OS_EVENT_PLAIN,		/* dropped if the context has no event ring */
	OS_EVENT_NOTIFICATION,	/* always kept; its peer gets a credit back when it is delivered */
	OS_EVENT_HINT,		/* like a plain one, but an inbox holds only one at a time */
};

struct os_event {
	struct onesided_entry entry;
	enum os_event_class class;
};

struct os_inbox {
	struct os_events *events;
	struct list_head link;
	/* Only in a peer's inbox. Called under both locks when a held event moves to the ring. */
	void (*on_drain)(void *owner);
	void *owner;
	u32 home;			/* each entry's queue_data; set before the first post */
	u32 size, first, count;
	u16 notifications_done;		/* how many have reached the ring */
	bool closed;
	bool leftover, dialled;		/* which counts of os_events include it, once closed */
	bool holds_hint;
	struct os_event held[];
};

void os_events_init(struct os_events *events);
/* Frees what is left in closed inboxes. */
void os_events_exit(struct os_events *events);
int os_events_attach(struct os_events *events, struct os_ring *ring, u32 size);
void os_events_detach(struct os_events *events, struct os_ring *ring);
/* Moves held events into the room that the reader has made. */
void os_events_drain(struct os_events *events);

struct os_inbox *os_inbox_open(struct os_events *events, u32 size,
			       void (*on_drain)(void *owner), void *owner);
/* Closes an inbox. The events that it holds are still delivered, and then it is freed. */
void os_inbox_close(struct os_inbox *inbox);
/*
 * Closes a peer's inbox, and shrinks it to the events that it holds. With @forget,
 * those are dropped if they are just an undelivered PEER_UP and PEER_DOWN. May sleep.
 */
void os_inbox_retire(struct os_inbox *inbox, bool dialled, bool forget);
/* Closes an inbox, and drops the events that it holds. */
void os_inbox_discard(struct os_inbox *inbox);
/* Needs bottom halves off. The caller keeps within the inbox's size. */
void os_inbox_post(struct os_inbox *inbox, const struct onesided_entry *entry,
		   enum os_event_class class);

#endif
