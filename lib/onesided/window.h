/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A group's windows, and their epochs. */
#ifndef ONESIDED_WINDOW_H
#define ONESIDED_WINDOW_H

#include <onesided/group.h>

#ifdef __cplusplus
extern "C" {
#endif

struct onesided_window;

/* As the rank of a flush: every member. */
#define ONESIDED_RANK_ALL 0xffffffffU

/**
 * onesided_window_create() - open memory to a group; collective
 * @group: the group
 * @memory: the caller's part
 * @length: its length, which may be 0 and may differ between members
 * @window: receives the window, or NULL on failure
 *
 * Return: 0, or a negative errno. If one member cannot register its part, all
 * get its error.
 */
int onesided_window_create(struct onesided_group *group, void *memory, size_t length,
			   struct onesided_window **window);

/**
 * onesided_window_destroy() - free a window; collective
 * @window: the window, or NULL
 *
 * It flushes, waits for every member, and returns when nothing can touch the
 * memory. Exclusive locks still held are handed on as a dead holder's.
 *
 * Return: 0, or the error of the flush or the wait. The window is freed anyway.
 */
int onesided_window_destroy(struct onesided_window *window);

/**
 * onesided_window_length() - give the length of a member's part
 * @window: the window
 * @rank: the member
 *
 * Return: the length that it gave at creation, or 0 if there is no such rank.
 */
uint64_t onesided_window_length(const struct onesided_window *window, unsigned int rank);

/**
 * onesided_window_attach() - add memory to the caller's part of a window
 * @window: the window
 * @memory: where it starts
 * @length: its length
 * @key: receives the key that members put in their operations to reach it
 *
 * It is not collective: the caller passes the key on, for example by storing it
 * in the window. The window's epochs and locks cover the memory.
 *
 * Return: 0, or an error of onesided_register().
 */
int onesided_window_attach(struct onesided_window *window, void *memory, size_t length,
			   uint64_t *key);

/**
 * onesided_window_detach() - take attached memory out of a window
 * @window: the window
 * @key: the key from onesided_window_attach()
 *
 * It returns when nothing can touch the memory.
 *
 * Return: 0, or -ENOKEY if nothing is attached under @key.
 */
int onesided_window_detach(struct onesided_window *window, uint64_t key);

/**
 * onesided_window_submit_sized() - start an operation of a stated size
 * @window: the window
 * @rank: the target
 * @op: the operation
 * @op_size: its size
 * @old: as for onesided_window_submit()
 *
 * This is the symbol behind onesided_window_submit(), for bindings.
 *
 * Return: as for onesided_window_submit().
 */
int onesided_window_submit_sized(struct onesided_window *window, unsigned int rank,
				 const struct onesided_op *op, size_t op_size, uint64_t *old);

/**
 * onesided_window_submit() - start a put, get, atomic or fetch on a member
 * @window: the window, with an epoch open to @rank
 * @rank: the target, which may be the caller
 * @op: the operation. Its peer and user_data are ignored, and its key is 0 or
 *	that of attached memory. Its flags may be %ONESIDED_F_INLINE,
 *	%ONESIDED_F_NOTIFY and %ONESIDED_F_FENCE.
 * @old: unless NULL, receives the old value of a fetch without a result region.
 *	Like the local bytes, it is in use until a flush or the end of the epoch.
 *
 * It waits if 256 operations are unfinished, or 128 that notify. If the operation fails later, the
 * next call that flushes @rank gives its status.
 *
 * Return: 0, or a negative errno as from onesided_submit(); -EAGAIN for one that
 * notifies, if @rank has 65,536 of the caller's notifications yet to take.
 */
static inline int onesided_window_submit(struct onesided_window *window, unsigned int rank,
					 const struct onesided_op *op, uint64_t *old)
{
	return onesided_window_submit_sized(window, rank, op, sizeof(*op), old);
}

/**
 * onesided_window_flush() - wait until earlier operations are visible
 * @window: the window, with an epoch open to @rank
 * @rank: their target, or %ONESIDED_RANK_ALL
 *
 * Return: 0, or the status of an operation that failed since the last flush.
 */
int onesided_window_flush(struct onesided_window *window, unsigned int rank);

/**
 * onesided_window_flush_local() - wait until local buffers can be used again
 * @window: the window, with an epoch open to @rank
 * @rank: the operations' target, or %ONESIDED_RANK_ALL
 *
 * Gets and fetches have then delivered. Puts may not be visible yet.
 *
 * Return: as for onesided_window_flush().
 */
int onesided_window_flush_local(struct onesided_window *window, unsigned int rank);

/**
 * onesided_window_fence() - end one epoch and open the next; collective
 * @window: the window, with no lock, post or start open
 *
 * On return, every member's earlier operations are visible. The new epoch is
 * open to all members, and lapses if a lock, post or start comes before its
 * first operation.
 *
 * Return: 0, the cause if a member is gone, or as for onesided_window_flush().
 */
int onesided_window_fence(struct onesided_window *window);

/**
 * onesided_window_post() - expose the caller's part to some members
 * @window: the window
 * @ranks: the members, each of which must start an epoch to the caller
 * @count: how many there are, which may be 0
 *
 * It does not wait for them.
 *
 * Return: 0, or a negative errno: -EINVAL for a rank that is listed twice.
 */
int onesided_window_post(struct onesided_window *window, const unsigned int *ranks,
			 unsigned int count);

/**
 * onesided_window_start() - open an epoch to some members, once they have posted
 * @window: the window
 * @ranks: the members
 * @count: how many there are, which may be 0
 *
 * Return: 0, or a negative errno: -EINVAL for a rank that is listed twice, or
 * the cause if a member is gone.
 */
int onesided_window_start(struct onesided_window *window, const unsigned int *ranks,
			  unsigned int count);

/**
 * onesided_window_complete() - flush and end the epoch of a start
 * @window: the window
 *
 * Return: as for onesided_window_flush(). The epoch ends anyway.
 */
int onesided_window_complete(struct onesided_window *window);

/**
 * onesided_window_wait() - end a post, once its members have completed
 * @window: the window
 *
 * Return: 0, or the cause if a member is gone, which also ends the post.
 */
int onesided_window_wait(struct onesided_window *window);

/**
 * onesided_window_test() - end a post if its members have completed
 * @window: the window
 *
 * Return: 1 if they have, 0 if not yet, or an error of onesided_window_wait().
 */
int onesided_window_test(struct onesided_window *window);

#define ONESIDED_WINDOW_SHARED (1U << 16)

/**
 * onesided_window_lock() - lock a member's part, and open an epoch to it
 * @window: the window
 * @rank: the member, which may be the caller. Its process takes no part.
 * @flags: %ONESIDED_WINDOW_SHARED, or 0 for an exclusive lock
 * @timeout_ms: the longest wait; 0 only tries, and negative is no limit
 * @token: receives a number that rises with each grant, unless NULL
 *
 * Return: 0; -EOWNERDEAD if the lock is now HELD but an exclusive holder died
 * with it; or another negative errno: -EBUSY if it was only tried, -ETIME, or
 * the cause if the member is gone.
 */
int onesided_window_lock(struct onesided_window *window, unsigned int rank, unsigned int flags,
			 int timeout_ms, uint64_t *token);

/**
 * onesided_window_unlock() - flush, and release a member's lock
 * @window: the window
 * @rank: the member
 * @flags: %ONESIDED_F_CONSISTENT after repairing what a dead holder left, else 0
 *
 * Return: as for onesided_window_flush(). The epoch ends anyway.
 */
int onesided_window_unlock(struct onesided_window *window, unsigned int rank, unsigned int flags);

/**
 * onesided_window_lock_all() - take a shared lock on every member's part
 * @window: the window, with no lock or start open
 *
 * It goes in rank order. If it has to wait long while holding some, it releases
 * them and begins again, so it cannot deadlock against exclusive holders,
 * whatever their order.
 *
 * Return: 0; -EOWNERDEAD if all are now HELD but one had a dead holder; or the
 * cause if a member is gone, and then none is held.
 */
int onesided_window_lock_all(struct onesided_window *window);

/**
 * onesided_window_unlock_all() - flush, and release the locks of a lock-all
 * @window: the window
 *
 * Return: as for onesided_window_flush(). The epoch ends anyway.
 */
int onesided_window_unlock_all(struct onesided_window *window);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_WINDOW_H */
