/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Queues, and submitting operations to them. */
#ifndef ONESIDED_QUEUE_H
#define ONESIDED_QUEUE_H

#include <onesided/ring.h>

#ifdef __cplusplus
extern "C" {
#endif

struct onesided_queue;

/**
 * onesided_queue_create() - make a queue for operations
 * @ring: the ring that gets its entries
 * @depth: how many operations may be accepted and not yet taken from @ring
 * @queue_data: comes back in each of its entries
 * @queue: receives the queue, or NULL on failure
 *
 * It reserves @depth entries of @ring, which therefore cannot overflow.
 *
 * Return: 0, or a negative errno: -ENOBUFS if the ring has too little room
 * left.
 */
int onesided_queue_create(struct onesided_ring *ring, unsigned int depth, uint64_t queue_data,
			  struct onesided_queue **queue);

/**
 * onesided_queue_create_split() - make a queue whose receives have their own room
 * @ring: the ring that gets the entries of everything but receives
 * @depth: how many of those may be accepted and not yet taken; it may be 0
 * @recv_ring: the ring for receives, probes, claims, discards and sizes, which
 *	may be @ring
 * @recv_depth: how many of those may be accepted and not yet taken, at least 1
 * @queue_data: comes back in each of its entries
 * @queue: receives the queue, or NULL on failure
 *
 * Posted receives then never keep a send out, nor the reverse.
 * onesided_submit_and_wait() waits on @ring.
 *
 * Return: 0, or a negative errno: -ENOBUFS if a ring has too little room left,
 * -EINVAL without @recv_ring or @recv_depth.
 */
int onesided_queue_create_split(struct onesided_ring *ring, unsigned int depth,
				struct onesided_ring *recv_ring, unsigned int recv_depth,
				uint64_t queue_data, struct onesided_queue **queue);

/**
 * onesided_queue_destroy() - close a queue and free it
 * @queue: the queue, or NULL
 *
 * It cancels unfinished operations, except injects, and returns when all have
 * ended. Their entries stay in the ring.
 *
 * Return: as for onesided_close().
 */
int onesided_queue_destroy(struct onesided_queue *queue);

/**
 * onesided_queue_resize() - change a queue's depth
 * @queue: the queue
 * @depth: the new depth. A split queue keeps its depth for receives.
 *
 * Return: 0, or a negative errno: -ENOBUFS if the ring has too little room
 * left, -ETOOMANYREFS if the queue holds more.
 */
int onesided_queue_resize(struct onesided_queue *queue, unsigned int depth);

/**
 * onesided_queue_resize_split() - change both depths of a split queue, or neither
 * @queue: a queue from onesided_queue_create_split()
 * @depth: the new depth for everything but receives
 * @recv_depth: the new depth for receives, at least 1
 *
 * Return: as for onesided_queue_resize(), or -EINVAL if that would split a queue
 * or join one.
 */
int onesided_queue_resize_split(struct onesided_queue *queue, unsigned int depth,
				unsigned int recv_depth);

/**
 * onesided_queue_fd() - give a queue's descriptor
 * @queue: the queue
 *
 * Return: a descriptor for the ioctls of <linux/onesided.h>, which the caller
 * must not close.
 */
int onesided_queue_fd(const struct onesided_queue *queue);

/**
 * onesided_commit() - start a queue's deferred operations
 * @queue: the queue
 *
 * Those that are waiting to share a frame leave at once too.
 *
 * Return: 0, or a negative errno.
 */
int onesided_commit(struct onesided_queue *queue);

/**
 * onesided_cancel() - cancel operations
 * @queue: the queue
 * @user_data: that of the operations to cancel
 *
 * Each still ends with an entry.
 *
 * Return: 0 if at least one will end with -ECANCELED, -EALREADY if those that
 * match will end by themselves, or -ENOENT if none matches.
 */
int onesided_cancel(struct onesided_queue *queue, uint64_t user_data);

/**
 * onesided_submit_sized() - submit operations of a stated size
 * @queue: the queue
 * @ops: the operations, which are copied
 * @op_size: the size of each
 * @count: how many there are
 * @wait_entries: how many entries the ring should hold, or 0 for no wait
 * @timeout_ms: the longest wait; negative for no limit
 *
 * This is the symbol behind onesided_submit() and onesided_submit_and_wait(),
 * for bindings. The size lets a program outlive the growth of &struct
 * onesided_op.
 *
 * Return: as for onesided_submit_and_wait().
 */
int onesided_submit_sized(struct onesided_queue *queue, const struct onesided_op *ops,
			  size_t op_size, unsigned int count, unsigned int wait_entries,
			  int timeout_ms);

/**
 * onesided_submit() - start operations
 * @queue: the queue
 * @ops: the operations, which are copied
 * @count: how many there are
 *
 * They are accepted in order, up to the first that is refused. An accepted one
 * ends with exactly one entry in the queue's ring, unless it is an inject that
 * succeeds. A refused one gives none; submit it again to learn why.
 *
 * A lone call sends at once. In a burst of calls, the later operations share
 * frames, and may wait for that for up to %ONESIDED_OPT_GATHER_US.
 *
 * Return: how many were accepted or, if the first was refused, a negative
 * errno: -EAGAIN if the queue is full, -ENOENT for an unknown peer or region,
 * -ERANGE if the local range leaves its region, -EMSGSIZE for too much inline
 * data or too many buffers in a message.
 */
static inline int onesided_submit(struct onesided_queue *queue, const struct onesided_op *ops,
				  unsigned int count)
{
	return onesided_submit_sized(queue, ops, sizeof(*ops), count, 0, 0);
}

/**
 * onesided_submit_and_wait() - start operations and wait, in one system call
 * @queue: the queue
 * @ops: the operations, which are copied
 * @count: how many there are
 * @wait_entries: how many entries the ring should hold, or 0 for no wait
 * @timeout_ms: the longest wait; negative for no limit
 *
 * It waits only if all were accepted, and takes no entries: follow it with
 * onesided_wait(), which makes no system call if they are there.
 *
 * Return: as for onesided_submit(), however the wait ended. If @count is 0, the
 * wait's -ETIME or -EINTR.
 */
static inline int onesided_submit_and_wait(struct onesided_queue *queue,
					   const struct onesided_op *ops, unsigned int count,
					   unsigned int wait_entries, int timeout_ms)
{
	return onesided_submit_sized(queue, ops, sizeof(*ops), count, wait_entries, timeout_ms);
}

/**
 * onesided_post_sized() - post an operation of a stated size
 * @queue: the queue
 * @op: the operation, which is copied
 * @op_size: its size
 *
 * This is the symbol behind onesided_post(), for bindings.
 *
 * Return: as for onesided_post().
 */
int onesided_post_sized(struct onesided_queue *queue, const struct onesided_op *op, size_t op_size);

/**
 * onesided_post() - start one operation, in a burst with no system call
 * @queue: the queue, on which no other thread may post or submit meanwhile
 * @op: the operation, which is copied
 *
 * It is onesided_submit() for one operation, but for this. In a burst of small
 * operations that are alike, the later ones go into the queue's submission
 * ring. The module takes them when the queue is next called, when the process
 * waits on their ring or finds it empty, or else within %ONESIDED_OPT_GATHER_US.
 * Until then, a receive on another queue can take a posted receive's message.
 * If it would have refused one, that gets a failed entry instead. The bytes of
 * an inline operation or a short send are read as by memcpy(), so a bad address
 * can give SIGSEGV. So can a call in a forked child, which has no ring mapped.
 *
 * Return: 0, or a negative errno as for onesided_submit().
 */
static inline int onesided_post(struct onesided_queue *queue, const struct onesided_op *op)
{
	return onesided_post_sized(queue, op, sizeof(*op));
}

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_QUEUE_H */
