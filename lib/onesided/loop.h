/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Callbacks for operations, and handlers for events and control messages. */
#ifndef ONESIDED_LOOP_H
#define ONESIDED_LOOP_H

#include <onesided/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Loops
 *
 * A loop is a ring and a queue whose entries run functions. They run only inside
 * onesided_loop_progress() and onesided_loop_destroy(), one at a time, and may
 * call anything but those two on their own loop and onesided_close(). One thread
 * at a time may use a loop; a context may have many.
 */

struct onesided_loop;

#define ONESIDED_LOOP_DEPTH_MAX 524288
/* Control messages travel in this space, with their type as the tag. */
#define ONESIDED_SPACE_CONTROL 0xff00
#define ONESIDED_CONTROL_TYPES 256
#define ONESIDED_CONTROL_MAX ONESIDED_INLINE_MAX

/**
 * typedef onesided_callback - what runs for an operation's end, or for an event
 * @entry: the entry, valid until the function returns
 * @arg: what was given with the function
 */
typedef void (*onesided_callback)(const struct onesided_entry *entry, void *arg);

/**
 * typedef onesided_control_handler - what runs for a control message
 * @entry: its peer, its length, and its type as the tag
 * @bytes: its contents, aligned for any type and valid until the function returns
 * @arg: what was given with the function
 */
typedef void (*onesided_control_handler)(const struct onesided_entry *entry, const void *bytes,
					 void *arg);

/**
 * onesided_loop_create() - make a loop
 * @ctx: the context
 * @max_depth: how many operations may be unfinished, 1 to
 *	%ONESIDED_LOOP_DEPTH_MAX. The loop starts small, and grows to this on demand.
 * @event_entries: room for notifications and peer events, which makes the loop
 *	the context's event ring; or 0
 * @loop: receives the loop, or NULL on failure
 *
 * Return: 0, or a negative errno: -EBUSY if the context has an event ring
 * already, -EINVAL for a size out of range.
 */
int onesided_loop_create(struct onesided *ctx, unsigned int max_depth, unsigned int event_entries,
			 struct onesided_loop **loop);

/**
 * onesided_loop_destroy() - end a loop's operations, and free it
 * @loop: the loop, or NULL
 *
 * It cancels as onesided_queue_destroy() does, and then runs every callback that
 * has not run. What those submit is refused with -EBADFD. Call it before
 * onesided_close().
 *
 * Return: 0, or -EDEADLK from one of the loop's own functions.
 */
int onesided_loop_destroy(struct onesided_loop *loop);

/**
 * onesided_loop_fd() - give a loop's descriptor, for poll and epoll
 * @loop: the loop
 *
 * Return: a descriptor that is readable while onesided_loop_progress() has an
 * entry that wakes, and that the caller must not close.
 */
int onesided_loop_fd(const struct onesided_loop *loop);

/**
 * onesided_loop_progress() - wait for entries, and run their functions
 * @loop: the loop
 * @timeout_ms: the longest wait for the first; negative for no limit
 *
 * It takes up to 64 entries, all before the first function runs, so it returns
 * even if each callback submits more.
 *
 * Return: how many entries it took, which is 0 if the time ran out, or a negative
 * errno: -EINTR after a signal, -EDEADLK from one of the loop's own functions.
 */
int onesided_loop_progress(struct onesided_loop *loop, int timeout_ms);

/**
 * onesided_loop_submit_sized() - start operations of a stated size on a loop
 * @loop: the loop
 * @ops: the operations
 * @op_size: the size of each
 * @count: how many there are
 * @callback: as for onesided_loop_submit()
 * @arg: passed to @callback
 *
 * This is the symbol behind onesided_loop_submit(), for bindings.
 *
 * Return: as for onesided_loop_submit().
 */
int onesided_loop_submit_sized(struct onesided_loop *loop, const struct onesided_op *ops,
			       size_t op_size, unsigned int count, onesided_callback callback,
			       void *arg);

/**
 * onesided_loop_submit() - start operations, with a function for their ends
 * @loop: the loop
 * @ops: the operations, which are copied
 * @count: how many there are; 0 starts the deferred ones
 * @callback: runs once for each entry, which has its operation's user_data: so
 *	for each buffer of a send, and once for a receive. If it is NULL, the
 *	entries go to the handler of their kind.
 * @arg: passed to @callback
 *
 * An inject with a callback becomes a plain inline operation, so that it has an
 * entry, and destroying the loop can cancel it. One without stays an inject: it
 * cannot be cancelled, and the entry of its failure has user_data 0.
 *
 * A full queue grows, inside a callback too. At the loop's @max_depth the answer
 * is -EAGAIN, but the place of an operation is free before its callback runs.
 *
 * Return: as for onesided_submit(). No function runs for a refused operation.
 */
static inline int onesided_loop_submit(struct onesided_loop *loop, const struct onesided_op *ops,
				       unsigned int count, onesided_callback callback, void *arg)
{
	return onesided_loop_submit_sized(loop, ops, sizeof(*ops), count, callback, arg);
}

/**
 * onesided_loop_cancel() - cancel operations of a loop
 * @loop: the loop
 * @user_data: that of the operations to cancel
 *
 * Their callbacks still run. It takes time in proportion to the loop's depth.
 *
 * Return: as for onesided_cancel().
 */
int onesided_loop_cancel(struct onesided_loop *loop, uint64_t user_data);

/**
 * onesided_loop_on() - set the handler for a kind of entry
 * @loop: the loop
 * @kind: an event, such as %ONESIDED_EVENT_PUT; or an opcode, for operations
 *	that were submitted with no callback
 * @handler: replaces the earlier one. With NULL, as at first, such entries are
 *	dropped.
 * @arg: passed to @handler
 *
 * Return: 0, or -EINVAL for a kind out of range, or for an event if the loop has
 * no event entries.
 */
int onesided_loop_on(struct onesided_loop *loop, enum onesided_kind kind, onesided_callback handler,
		     void *arg);

/**
 * onesided_loop_on_control() - set the handler for a type of control message
 * @loop: the loop
 * @type: below %ONESIDED_CONTROL_TYPES
 * @handler: replaces the earlier one, or NULL for none
 * @arg: passed to @handler
 *
 * Control messages wait in the module until the first such call. From then on
 * this loop takes those of every type, so only one loop of a context should make
 * it. Handlers run in the order in which each loop sent, whatever the types. The
 * entry of a message that has no handler, or that failed on its way, goes to the
 * handler of %ONESIDED_OP_RECV.
 *
 * Return: 0, or a negative errno: -EINVAL for a type out of range.
 */
int onesided_loop_on_control(struct onesided_loop *loop, unsigned int type,
			     onesided_control_handler handler, void *arg);

/**
 * onesided_loop_send_control() - send a control message
 * @loop: the loop
 * @peer: the peer's handle
 * @type: below %ONESIDED_CONTROL_TYPES
 * @bytes: the contents, which are copied
 * @length: their length, 0 to %ONESIDED_CONTROL_MAX
 * @callback: runs when the message has left or failed; or NULL, as for
 *	onesided_loop_submit()
 * @arg: passed to @callback
 *
 * Return: 0, or a negative errno: -EINVAL for a type out of range, or as for
 * onesided_loop_submit().
 */
int onesided_loop_send_control(struct onesided_loop *loop, uint32_t peer, unsigned int type,
			       const void *bytes, size_t length, onesided_callback callback,
			       void *arg);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_LOOP_H */
