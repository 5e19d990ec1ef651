/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Blocking send and receive. */
#ifndef ONESIDED_MESSAGE_H
#define ONESIDED_MESSAGE_H

#include <onesided/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Blocking messages
 *
 * These calls need no ring or queue of the caller's, and any number of threads
 * may be in them at once. Their messages are ordinary ones: the other end may
 * use a queue or a loop. However a call ends, its buffer is free on return.
 *
 * When the time is up the operation is cancelled, and the call waits for the
 * outcome. So it can take longer than its timeout, and may still succeed.
 */

/**
 * onesided_send() - send a message in space 0, and wait until its buffer is free
 * @ctx: the context
 * @peer: the peer's handle; it may still be connecting
 * @tag: the message's tag
 * @bytes: the message, which need not be registered
 * @length: its length, which may be 0
 * @timeout_ms: the longest wait; negative for no limit
 *
 * A message longer than %ONESIDED_OPT_EAGER_BYTES waits for its receive. A signal
 * handler without SA_RESTART ends the call, unless a receive has the message.
 *
 * Return: 0, or a negative errno: -ETIME or -EINTR if it gave up and no receive got
 * the message; -ECANCELED if either end gave up after it was matched or claimed,
 * and then the receive's status says whether it arrived; -EFAULT for a bad
 * address; or the cause if the peer is down.
 */
int onesided_send(struct onesided *ctx, uint32_t peer, uint64_t tag, const void *bytes,
		  size_t length, int timeout_ms);

/**
 * onesided_recv() - wait for a message in space 0
 * @ctx: the context
 * @peer: the sender's handle, or %ONESIDED_PEER_ANY
 * @tag: the tag to match
 * @ignore: the bits of @tag that need not match
 * @bytes: receives the message, and need not be registered
 * @length: the room there
 * @entry: unless NULL, receives the message's peer, tag, data and length
 * @timeout_ms: the longest wait for a match; 0 takes only a message that is here
 *	already, and negative is no limit
 *
 * Once a message has matched, neither the timeout nor a signal handler ends the
 * call. A receive from any peer outlives them all, so give it a timeout.
 *
 * Return: 0, or a negative errno: -ETIME or -EINTR, which take no message;
 * -EOVERFLOW if only the message's start fitted, and then @entry has its whole
 * length; -EFAULT for a bad address; or the cause if the sender is down.
 */
int onesided_recv(struct onesided *ctx, uint32_t peer, uint64_t tag, uint64_t ignore, void *bytes,
		  size_t length, struct onesided_entry *entry, int timeout_ms);

/**
 * onesided_message_sized() - run a message operation of a stated size
 * @ctx: the context
 * @op: the operation
 * @op_size: its size
 * @entry: as for onesided_message()
 * @timeout_ms: as for onesided_message()
 *
 * This is the symbol behind onesided_message(), for bindings.
 *
 * Return: as for onesided_message().
 */
int onesided_message_sized(struct onesided *ctx, const struct onesided_op *op, size_t op_size,
			   struct onesided_entry *entry, int timeout_ms);

/**
 * onesided_message() - run any message operation, and wait for its end
 * @ctx: the context
 * @op: a send, synchronous send, receive, probe, claim, discard or sizes. Its
 *	only flag may be %ONESIDED_F_INLINE.
 * @entry: unless NULL, receives the operation's entry, or zeros if it was refused
 * @timeout_ms: the longest wait; negative for no limit
 *
 * It is the general form of onesided_send() and onesided_recv(), for regions,
 * spaces, data and claims. A probe or claim does not wait for a message to come.
 *
 * Return: as for those two, or -EINVAL for another opcode or flag.
 */
static inline int onesided_message(struct onesided *ctx, const struct onesided_op *op,
				   struct onesided_entry *entry, int timeout_ms)
{
	return onesided_message_sized(ctx, op, sizeof(*op), entry, timeout_ms);
}

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_MESSAGE_H */
