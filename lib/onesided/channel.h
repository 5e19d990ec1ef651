/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Persistent channels: the same buffers, moved again and again. */
#ifndef ONESIDED_CHANNEL_H
#define ONESIDED_CHANNEL_H

#include <onesided/loop.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Channels
 *
 * A channel carries data one way, from the sender's slots to the receiver's. Its
 * transfers have the generations 1, 2, 3 and so on, and generation n uses slot
 * (n - 1) % depth at both ends. One end starts each transfer, which then waits in
 * the module until the other end is ready for it:
 *
 * - On a put channel the sender starts. The receiver's slots are ready at first,
 *   and it says ready again each time that it has read one.
 * - On a get channel the receiver starts. The sender says ready each time that it
 *   has filled a slot.
 *
 * When an end reaches generation n, the receiver may read that slot, and the
 * sender may write it again.
 *
 * Each end belongs to a set. One thread at a time may use a set and its channels;
 * a context may have many sets.
 */

struct onesided_channel_set;
struct onesided_channel;

#define ONESIDED_CHANNEL_DEPTH_MAX 8
/* For onesided_channel_create(): the receiver starts the transfers. */
#define ONESIDED_CHANNEL_GET (1U << 0)

/**
 * struct onesided_channel_buffer - the slots at one end of a channel
 * @region: the region that holds them
 * @depth: how many there are, up to %ONESIDED_CHANNEL_DEPTH_MAX; 0 means 1
 * @offset: where the first starts in the region
 * @length: the bytes of one transfer, which may be 0
 * @slot_stride: the bytes from one slot's start to the next; with 0, each starts
 *	where the one before ends
 * @shape: how a slot's bytes lie: all zero for one run, or strided. Not a list.
 *
 * The two ends must agree in @depth and @length, and in nothing else.
 */
struct onesided_channel_buffer {
	uint32_t region;
	uint32_t depth;
	uint64_t offset;
	uint64_t length;
	uint64_t slot_stride;
	struct onesided_shape shape;
};

/**
 * struct onesided_channel_handle - what a sender needs to attach
 * @words: plain data, to send or publish. It holds keys.
 */
struct onesided_channel_handle {
	uint64_t words[12];
};

/**
 * onesided_channel_set_create() - make a set for channels
 * @ctx: the context
 * @set: receives the set, or NULL on failure
 *
 * A set has two descriptors, and grows with its channels.
 *
 * Return: 0, or a negative errno: -EDQUOT at the memlock limit.
 */
int onesided_channel_set_create(struct onesided *ctx, struct onesided_channel_set **set);

/**
 * onesided_channel_set_destroy() - destroy a set's channels, and free it
 * @set: the set, or NULL
 *
 * Call it before onesided_close().
 */
void onesided_channel_set_destroy(struct onesided_channel_set *set);

/**
 * onesided_channel_create() - make the receiving end of a channel
 * @set: the set
 * @peer: the sender
 * @buffer: the slots that receive
 * @flags: %ONESIDED_CHANNEL_GET, or 0 for a put channel
 * @handle: receives the handle for the sender
 * @channel: receives the channel, or NULL on failure
 *
 * Return: 0, or a negative errno: -EINVAL for a wrong depth or shape, -ERANGE if
 * the slots leave the region, -EACCES if that is read-only, -ENOENT for an unknown
 * region or peer, -EDQUOT at a limit.
 */
int onesided_channel_create(struct onesided_channel_set *set, uint32_t peer,
			    const struct onesided_channel_buffer *buffer, unsigned int flags,
			    struct onesided_channel_handle *handle,
			    struct onesided_channel **channel);

/**
 * onesided_channel_attach() - make the sending end of a channel
 * @set: the set
 * @peer: the receiver
 * @buffer: the slots to send from
 * @handle: what onesided_channel_create() gave the receiver
 * @channel: receives the channel, or NULL on failure
 *
 * It waits for the receiver's module, and needs nothing of its process.
 *
 * Return: 0, or a negative errno: as for onesided_channel_create(); -EINVAL if
 * @handle is not one, or has another depth or length; -EBUSY if it has been
 * attached before; -EPIPE if the channel is gone; or the cause if @peer is down.
 */
int onesided_channel_attach(struct onesided_channel_set *set, uint32_t peer,
			    const struct onesided_channel_buffer *buffer,
			    const struct onesided_channel_handle *handle,
			    struct onesided_channel **channel);

/**
 * onesided_channel_destroy() - destroy the receiving end, or detach the sending end
 * @channel: the channel, or NULL
 *
 * It is safe at any moment, in the channel's callback too. Transfers that still
 * wait are dropped. On return nothing touches this end's slots any more, and no
 * callback of its will run. The other end gets -EPIPE.
 */
void onesided_channel_destroy(struct onesided_channel *channel);

/**
 * onesided_channel_start() - start the next transfer
 * @channel: the sender of a put channel, or the receiver of a get channel
 *
 * It never blocks. Leave the slot alone until this end reaches that generation.
 *
 * Return: 0, or a negative errno: -EINVAL at the other end, -ENOTCONN for a get
 * before the sender has attached, or the channel's status.
 */
int onesided_channel_start(struct onesided_channel *channel);

/**
 * onesided_channel_mark() - let the other end's next transfer have its slot
 * @channel: the receiver of a put channel, or the sender of a get channel
 *
 * Slots are handed over in turn. It succeeds even if the other end has gone, so
 * that what has arrived can be read to the end.
 *
 * Return: 0, or a negative errno: -EINVAL at the other end, -EALREADY if that
 * slot's last transfer has not happened yet.
 */
int onesided_channel_mark(struct onesided_channel *channel);

/**
 * onesided_channel_resume() - let a channel's callback run once more
 * @channel: the channel
 *
 * The callback runs for the next generation, even if that was reached meanwhile.
 * Nothing happens if there is no callback, or if it is not paused.
 *
 * Return: 0, or a negative errno as for onesided_loop_submit().
 */
int onesided_channel_resume(struct onesided_channel *channel);

/**
 * onesided_channel_ready() - mark, and then resume
 * @channel: as for onesided_channel_mark()
 *
 * Return: as for those two.
 */
int onesided_channel_ready(struct onesided_channel *channel);

/**
 * onesided_channel_generation() - poll a channel, with no system call
 * @channel: either end
 *
 * Return: the generation up to which every transfer is complete at this end.
 */
uint64_t onesided_channel_generation(struct onesided_channel *channel);

/**
 * onesided_channel_status() - ask if a channel is broken, with no system call
 * @channel: either end
 *
 * Return: 0; or -EPIPE if the other end was destroyed, the cause if the peer is
 * down, or the error of a transfer that this end started.
 */
int onesided_channel_status(const struct onesided_channel *channel);

/**
 * onesided_channel_wait() - wait until a channel reaches a generation
 * @channel: either end
 * @generation: the generation; 0 waits until the sender has attached
 * @timeout_ms: the longest wait; negative for no limit. With 0 it only polls, and
 *	makes no system call.
 *
 * A signal handler without SA_RESTART ends the waits with -EINTR, as the timeout
 * does with -ETIME: the starts and marks have been made.
 *
 * Return: 0 if it was reached, whatever else has happened; or a negative errno:
 * -ETIME, the channel's status, or -EDEADLK if this end has yet to start that
 * transfer, or to mark its slot.
 */
int onesided_channel_wait(struct onesided_channel *channel, uint64_t generation, int timeout_ms);

/**
 * enum onesided_channel_action - what a step does
 * @ONESIDED_CHANNEL_START: as onesided_channel_start()
 * @ONESIDED_CHANNEL_MARK: as onesided_channel_mark()
 * @ONESIDED_CHANNEL_WAIT: as onesided_channel_wait()
 */
enum onesided_channel_action {
	ONESIDED_CHANNEL_START = 1,
	ONESIDED_CHANNEL_MARK,
	ONESIDED_CHANNEL_WAIT,
};

/**
 * struct onesided_channel_step - one part of onesided_channel_run()
 * @channel: the channel
 * @action: what to do with it
 * @generation: what a wait waits for; otherwise ignored
 */
struct onesided_channel_step {
	struct onesided_channel *channel;
	enum onesided_channel_action action;
	uint64_t generation;
};

/**
 * onesided_channel_run() - mark, start and wait on many channels in one system call
 * @steps: the steps, whose channels are all of one set
 * @count: how many there are
 * @timeout_ms: the longest wait; negative for no limit
 *
 * The marks and starts come first, in their order; if one of them is wrong, or
 * starts on a broken channel, none is made. Then it waits until every wait is
 * over, or one has failed. After -ETIME repeat only the waits.
 *
 * Return: 0, or a negative errno as for the single calls.
 */
int onesided_channel_run(const struct onesided_channel_step *steps, unsigned int count,
			 int timeout_ms);

/**
 * typedef onesided_channel_callback - what runs when a channel reaches a generation
 * @channel: the channel
 * @generation: the generation
 * @status: 0; or why it will not be reached: as for onesided_channel_status(), or
 *	-ECANCELED if the loop is being destroyed
 * @arg: what was given with the function
 */
typedef void (*onesided_channel_callback)(struct onesided_channel *channel, uint64_t generation,
					  int status, void *arg);

/**
 * onesided_channel_on() - give a channel its callback
 * @channel: either end
 * @loop: the loop that runs it, of the same context and thread as the channel. The
 *	channel takes one place of its depth, and cannot be resumed once it is gone.
 * @callback: runs for each generation in turn, from 1. After each it is paused
 *	until onesided_channel_resume() or onesided_channel_ready().
 * @arg: passed to @callback
 *
 * Return: 0, or a negative errno: -EBUSY if the channel has a callback, or as for
 * onesided_loop_submit().
 */
int onesided_channel_on(struct onesided_channel *channel, struct onesided_loop *loop,
			onesided_channel_callback callback, void *arg);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_CHANNEL_H */
