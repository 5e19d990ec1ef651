/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the files of groups, windows and epochs share. */
#ifndef ONESIDED_GROUP_INTERNAL_H
#define ONESIDED_GROUP_INTERNAL_H

#include <onesided.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "../blocking.h"
#include "../error_text.h"

#define GROUP_EVENTS 256
#define GROUP_DEPTH 256
#define WINDOW_DEPTH 256
/*
 * How many of a window's operations may notify. Those can wait for the target process to take
 * notifications, so the other slots are kept for operations that never do.
 */
#define WINDOW_NOTIFYING (WINDOW_DEPTH / 2)
/*
 * Flow control: a member may have this many notifications outstanding at another, which returns the
 * credit in steps of NOTIFICATIONS_PER_SIGNAL.
 */
#define GROUP_NOTIFICATIONS 65536
#define NOTIFICATIONS_PER_SIGNAL 1024

/*
 * Members talk by signals: notifying puts to a member's mailbox, which is a region that each
 * publishes. The notification's 64 bits hold the type, the sender's rank and an argument.
 */
enum signal_type {
	SIGNAL_HELLO = 1, /* the sender's size, and its port */
	SIGNAL_REFUSE, /* an errno, and the rank or size at fault */
	SIGNAL_ROSTER,
	SIGNAL_BARRIER,
	SIGNAL_SHARE,
	SIGNAL_BROKEN, /* an errno, and the rank that died of it */
	SIGNAL_GOODBYE, /* how many collective calls the sender finished */
	SIGNAL_POST, /* the window's number */
	SIGNAL_COMPLETE, /* likewise */
	SIGNAL_TAKEN, /* how many more notifications the sender has taken */
};

#define SIGNAL_TYPE_SHIFT 56
#define SIGNAL_RANK_SHIFT 32
#define SIGNAL_PAIR(high, low) ((uint32_t)(high) << 16 | (uint32_t)(low))

/* What a member tells the others of its part of a window. */
struct share {
	uint64_t key, lock_key, length;
	int64_t status;
};

/* A mailbox has a slot for each rank, with that rank's address and what it last shared. */
struct mailbox_slot {
	struct onesided_address address;
	/* Two, because a member can be one exchange ahead of its reader. */
	struct share shares[2];
};

struct member {
	uint32_t peer;
	uint64_t mailbox_key;
	int status;
	bool left;
	uint32_t finished;
	/* Signals that have come and that no call has used yet. */
	unsigned int barriers, shares;
	/*
	 * Notifications sent to this member, for which it has not returned the credit; and
	 * notifications taken from it, for which the credit is still owed.
	 */
	unsigned int untaken, unreported;
};

struct notification {
	struct onesided_entry entry;
	unsigned int rank;
	STAILQ_ENTRY(notification) link;
};

struct onesided_group {
	struct onesided *ctx;
	struct onesided_ring *ring;
	struct onesided_queue *queue;
	/* A forked child that destroys its copy of the group must send nothing. */
	pid_t creator;
	unsigned int rank, size;
	struct mailbox_slot *mailbox;
	uint64_t mailbox_key;
	/* NULL once the group is formed. */
	struct forming *forming;
	/* The deadline for forming the group. After that it is ONESIDED_FOREVER. */
	uint64_t until;
	/*
	 * The negative errno of the first member to die. Every collective call then
	 * fails with it.
	 */
	int broken;
	unsigned int broken_rank, departures;
	bool told_broken;
	uint32_t finished, exchanges;
	/*
	 * After a barrier has returned -EINTR: the group or window that called it, and the distance
	 * of the round that it was waiting in.
	 */
	const void *barrier_caller;
	unsigned int barrier_distance;
	/* The window whose fence has yet to start its barrier. */
	struct onesided_window *unsettled;
	unsigned int window_count, window_room;
	LIST_HEAD(, onesided_window) windows;
	STAILQ_HEAD(, notification) notifications;
	struct member members[];
};

/* One member, as a window sees it. */
struct part {
	struct share share;
	unsigned int unfinished;
	/* How many of the unfinished operations notify. The target process can hold those up. */
	unsigned int notifying;
	/* The first failure that no flush has reported. */
	int status;
	bool unflushed;
	/* Something that notifies has been submitted since the last flush. */
	bool unflushed_notifying;
	bool locked, started, posted;
	/* Signals that have come and that no call has used yet. */
	int posts, completes;
};

/* An unfinished operation; its user_data is the index. */
struct slot {
	uint64_t *data;
	/* NULL leaves a failure to the next flush. */
	int *status;
	unsigned int rank, next_free;
	bool notifies;
};

struct attachment {
	uint32_t region;
	uint64_t key;
	LIST_ENTRY(attachment) link;
};

/*
 * What a wait for operations waits for: their local buffers are free; their data is at the target;
 * or their notifications are too. Only the last can depend on the target process.
 */
enum settle {
	SETTLE_BUFFERS,
	SETTLE_DATA,
	SETTLE_NOTIFICATIONS
};

enum access_epoch {
	ACCESS_NONE,
	/* After a fence, until the first operation: any other epoch may still begin. */
	ACCESS_FENCE_IDLE,
	ACCESS_FENCE,
	ACCESS_START,
	ACCESS_LOCK,
	ACCESS_LOCK_ALL,
};

struct onesided_window {
	struct onesided_group *group;
	struct onesided_queue *queue;
	uint32_t number;
	LIST_ENTRY(onesided_window) link;
	LIST_HEAD(, attachment) attachments;
	uint32_t region, lock_region;
	/* A lock is named by a byte of a region, and the window's own memory may be empty. */
	char lock_byte;
	enum access_epoch access;
	bool exposed;
	unsigned int locks, free_slot, notifying;
	struct slot slots[WINDOW_DEPTH];
	struct part parts[];
};

#pragma GCC visibility push(hidden)

int onesided_check_rank(const struct onesided_group *group, unsigned int rank);
/* Handles the entries that are there, or the first to come. Gives their number. */
int onesided_progress(struct onesided_group *group, int timeout_ms, enum on_signal on_signal);
int onesided_drain(struct onesided_group *group);
/* Sends a signal. With a @length, it also writes @bytes at @offset in the member's mailbox. */
int onesided_send_signal(struct onesided_group *group, const struct member *to,
			 enum signal_type type, uint32_t argument, const void *bytes, size_t offset,
			 size_t length);
int onesided_signal(struct onesided_group *group, unsigned int rank, enum signal_type type,
		    uint32_t argument);
/* Gives the group's first death as an error, and makes sure that all hear of it. */
int onesided_check_broken(struct onesided_group *group);
int onesided_member_gone(const struct onesided_group *group, unsigned int rank);
/* Waits once for the group's ring, or fails if a collective call can no longer finish. */
int onesided_collective_step(struct onesided_group *group, enum on_signal on_signal);
/*
 * A barrier, which first waits for the operations of @fenced, unless that is NULL. After -EINTR, a
 * call with the same @caller resumes it. A call with another first finishes the interrupted
 * barrier, and then runs its own.
 */
int onesided_meet(struct onesided_group *group, const void *caller, struct onesided_window *fenced,
		  enum on_signal on_signal);
/* An all-gather. Each member's share is then in its mailbox slot, at the index returned. */
int onesided_exchange(struct onesided_group *group, const struct share *mine);

void onesided_forming_event(struct onesided_group *group, const struct onesided_entry *entry);
int onesided_forming_check(struct onesided_group *group);

void onesided_window_entry(struct onesided_window *window, const struct onesided_entry *entry);
/*
 * Submits @op to a rank, filling in its peer and user_data. When it completes, its entry's data and
 * status are stored through the pointers that are not NULL.
 */
int onesided_window_issue(struct onesided_window *window, unsigned int rank, struct onesided_op *op,
			  uint64_t *data, int *status);
/* Waits for the operations to a rank, or to all. */
int onesided_window_await(struct onesided_window *window, unsigned int rank, enum settle how,
			  enum on_signal on_signal);
/* The same, but no signal ends it, and it returns and clears the operations' failure. */
int onesided_window_settle(struct onesided_window *window, unsigned int rank, enum settle how);
/* Frees only the library's memory. */
void onesided_window_free(struct onesided_window *window);
int onesided_wrong_epoch(const struct onesided_window *window, const char *action);

#pragma GCC visibility pop

static inline bool onesided_no_access(const struct onesided_window *window)
{
	return window->access == ACCESS_NONE || window->access == ACCESS_FENCE_IDLE;
}

#endif /* ONESIDED_GROUP_INTERNAL_H */
