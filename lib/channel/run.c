// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starting, marking, polling and waiting on channels. */
#include <stdlib.h>

#include "channel.h"

int onesided_channel_failed(int status)
{
	status = channel_status(status);
	if (status == -EPIPE)
		return onesided_fail_fast(EPIPE, "the channel's other end has been destroyed");
	if (status == -ETIME)
		return onesided_fail_fast(ETIME, "the generation was not reached in time");
	if (status == -EINTR)
		return onesided_interrupted();
	return onesided_fail_fast(-status, onesided_status_text(status));
}

uint64_t onesided_channel_generation(struct onesided_channel *channel)
{
	while (channel->generation < channel->issued && is_done(channel, channel->generation + 1))
		channel->generation++;
	return channel->generation;
}

static int peer_status(const struct onesided_channel *channel)
{
	return onesided_counter_status(&channel->peer->cell->memory->liveness.down);
}

int onesided_channel_status(const struct onesided_channel *channel)
{
	const struct channel_block *block = block_of(channel);
	int status = 0;

	for (uint32_t slot = 0; !status && slot < channel->depth; slot++)
		status = onesided_counter_status(&block->done[slot]);
	if (!status)
		status = onesided_counter_status(&block->marks);
	return channel_status(status ? status : peer_status(channel));
}

static int build_start(struct onesided_channel *channel, struct onesided_op *op)
{
	const uint64_t generation = channel->issued + 1;
	const uint32_t slot = slot_of(channel, generation);
	const struct channel_block *block = block_of(channel);
	const int status = onesided_channel_status(channel);

	if (!channel->active)
		return onesided_fail_fast(EINVAL, "the channel's other end starts its transfers");
	if (status)
		return onesided_channel_failed(status);
	if (!onesided_channel_meet(channel))
		return onesided_fail_fast(ENOTCONN,
					  "no sender has attached yet; wait for generation 0");
	*op = (struct onesided_op){
		.opcode = channel->receiver ? ONESIDED_OP_GET : ONESIDED_OP_PUT,
		.flags = ONESIDED_F_QUIET,
		.peer = channel->peer->handle,
		.user_data = (uintptr_t)channel,
		.key = channel->far_data_key,
		.offset = slot * channel->far_stride,
		.length = channel->length,
		.local = channel->offset + slot * channel->stride,
		.region = channel->region,
		.target_counter_key = channel->far_block_key,
		.target_counter_offset = far_offset(channel, &block->done[slot]),
		.counter = cell_ref(channel->cell, &block->done[slot]),
		.gate = cell_ref(channel->cell, &block->marks),
		.gate_value = generation,
	};
	if (channel->shapes[0].block || channel->shapes[1].block) {
		op->flags |= ONESIDED_F_VECTOR;
		op->shapes = (uintptr_t)channel->shapes;
	}
	return 0;
}

static int build_mark(struct onesided_channel *channel, struct onesided_op *op)
{
	const struct onesided_counter *marks = &block_of(channel)->marks;

	if (channel->active)
		return onesided_fail_fast(EINVAL, "the channel's other end marks its slots");
	if (channel->issued - onesided_channel_generation(channel) >= channel->depth)
		return onesided_fail_fast(EALREADY,
					  "every slot is marked already; wait for a transfer");
	onesided_channel_meet(channel);
	*op = signal_op(channel, marks, cell_ref(channel->cell, marks));
	return 0;
}

static int make_room(struct onesided_channel_set *set, size_t count)
{
	struct onesided_op *ops;

	if (count <= set->ops_room)
		return 0;
	ops = reallocarray(set->ops, count, 2 * sizeof(*ops));
	if (!ops)
		return onesided_fail_fast(ENOMEM, "out of memory");
	set->ops = ops;
	set->ops_room = 2 * count;
	return 0;
}

/*
 * The operations of one onesided_channel_run(). The first @moves are marks and starts, and the rest
 * of the @count are waits.
 */
struct batch {
	struct onesided_channel_set *set;
	size_t moves, count;
	/*
	 * The error of a wait that is known to fail. The marks and starts are submitted all the
	 * same.
	 */
	int doomed;
};

static int check_steps(const struct onesided_channel_step *steps, unsigned int count)
{
	size_t most = 1;

	for (unsigned int i = 0; i < count; i++) {
		if (!steps[i].channel || steps[i].channel->set != steps[0].channel->set)
			return onesided_fail_fast(EINVAL, "every step needs a channel of one set");
		if (steps[i].action < ONESIDED_CHANNEL_START ||
		    steps[i].action > ONESIDED_CHANNEL_WAIT)
			return onesided_fail_fast(EINVAL, "a step has an unknown action");
		most += steps[i].action == ONESIDED_CHANNEL_WAIT ? steps[i].channel->depth : 1;
	}
	return make_room(steps[0].channel->set, most);
}

static int add_move(struct batch *batch, const struct onesided_channel_step *step)
{
	struct onesided_op *op = &batch->set->ops[batch->count];
	const int ret = step->action == ONESIDED_CHANNEL_START ? build_start(step->channel, op) :
								 build_mark(step->channel, op);

	if (ret)
		return ret;
	step->channel->issued++;
	batch->moves = ++batch->count;
	return 0;
}

/* Undoes the moves that were built but not accepted. */
static void take_back(const struct batch *batch, const struct onesided_channel_step *step,
		      size_t accepted)
{
	for (size_t move = 0; move < batch->moves; step++) {
		if (step->action != ONESIDED_CHANNEL_WAIT && move++ >= accepted)
			step->channel->issued--;
	}
}

/*
 * Adds a wait for @counter to reach @value, unless it has. If this end has @started the transfer,
 * the counter will show its outcome, so the peer's death need not end the wait.
 */
static void add_counter(struct batch *batch, const struct onesided_channel *channel,
			const struct onesided_counter *counter, uint64_t value, bool started)
{
	/* Read first, so that what arrived before a failure is seen below. */
	int status = onesided_counter_status(counter);

	if (!status && !started)
		status = peer_status(channel);
	if (onesided_counter_value(counter) >= value)
		return;
	if (status)
		batch->doomed = status;
	batch->set->ops[batch->count++] = (struct onesided_op){
		.opcode = ONESIDED_OP_WAIT,
		.peer = started ? ONESIDED_PEER_ANY : channel->peer->handle,
		.user_data = (uintptr_t)batch->set,
		.gate = cell_ref(channel->cell, counter),
		.gate_value = value,
	};
}

static int add_wait(struct batch *batch, struct onesided_channel *channel, uint64_t last)
{
	const uint64_t reached = onesided_channel_generation(channel);

	if (last > channel->issued) {
		const int status = onesided_channel_status(channel);

		if (!status)
			return onesided_fail_fast(
				EDEADLK, "this end has yet to start or mark that generation");
		batch->doomed = status;
		return 0;
	}
	if (!last && channel->receiver)
		add_counter(batch, channel, &block_of(channel)->attached, 1, false);
	/* Slots may complete out of turn. */
	for (uint64_t n = last; n > reached && last - n < channel->depth; n--)
		add_counter(batch, channel, done_of(channel, n), round_of(channel, n),
			    channel->active);
	return 0;
}

/*
 * Makes the waits quiet, counts them in one counter, and adds a wait for that. The caller is then
 * woken once: when all have succeeded, or at the first failure.
 */
static void join_waits(struct batch *batch)
{
	struct onesided_channel_set *set = batch->set;
	struct onesided_counter *joined = &set->counters->memory->counters.joined;
	const struct onesided_counter_ref where = cell_ref(set->counters, joined);

	*joined = (struct onesided_counter){ 0 };
	for (size_t i = batch->moves; i < batch->count; i++) {
		set->ops[i].flags = ONESIDED_F_QUIET;
		set->ops[i].counter = where;
	}
	set->ops[batch->count] = (struct onesided_op){
		.opcode = ONESIDED_OP_WAIT,
		.user_data = (uintptr_t)set,
		.gate = where,
		.gate_value = batch->count - batch->moves,
	};
	batch->count++;
}

static int submit(struct batch *batch, const struct onesided_channel_step *steps, int timeout_ms)
{
	struct onesided_channel_set *set = batch->set;
	const size_t waits = batch->count - batch->moves;
	const uint64_t deadline_ns = waits ? onesided_deadline(timeout_ms) : 0;
	struct onesided_entry entry;
	size_t accepted;
	int ret, status = 0;

	if (waits > 1)
		join_waits(batch);
	ret = onesided_set_submit(set, set->ops, batch->count, deadline_ns, &accepted);
	if (ret)
		take_back(batch, steps, accepted);
	else if (waits)
		status = onesided_set_await(set, deadline_ns, WAIT_ENDS_UNLESS_RESTART, &entry);
	if (waits > 1 && accepted > batch->moves)
		onesided_set_settle(set, set, set->counters,
				    &set->counters->memory->counters.joined,
				    ret ? accepted - batch->moves : waits);
	return status ? onesided_channel_failed(status) : ret;
}

int onesided_channel_run(const struct onesided_channel_step *steps, unsigned int count,
			 int timeout_ms)
{
	struct batch batch = { 0 };
	int ret;

	if (!count)
		return 0;
	ret = check_steps(steps, count);
	if (ret)
		return ret;
	batch.set = steps[0].channel->set;
	for (unsigned int i = 0; !ret && i < count; i++) {
		if (steps[i].action != ONESIDED_CHANNEL_WAIT)
			ret = add_move(&batch, &steps[i]);
	}
	for (unsigned int i = 0; !ret && i < count; i++) {
		if (steps[i].action == ONESIDED_CHANNEL_WAIT)
			ret = add_wait(&batch, steps[i].channel, steps[i].generation);
	}
	if (ret) {
		take_back(&batch, steps, 0);
		return ret;
	}

	if (!batch.doomed && !timeout_ms && batch.count > batch.moves)
		batch.doomed = -ETIME;
	if (batch.doomed)
		batch.count = batch.moves;
	ret = submit(&batch, steps, timeout_ms);
	return !ret && batch.doomed ? onesided_channel_failed(batch.doomed) : ret;
}

static int run_one(struct onesided_channel *channel, enum onesided_channel_action action,
		   uint64_t generation, int timeout_ms)
{
	const struct onesided_channel_step step = { channel, action, generation };

	return onesided_channel_run(&step, 1, timeout_ms);
}

int onesided_channel_start(struct onesided_channel *channel)
{
	return run_one(channel, ONESIDED_CHANNEL_START, 0, 0);
}

int onesided_channel_mark(struct onesided_channel *channel)
{
	return run_one(channel, ONESIDED_CHANNEL_MARK, 0, 0);
}

int onesided_channel_wait(struct onesided_channel *channel, uint64_t generation, int timeout_ms)
{
	return run_one(channel, ONESIDED_CHANNEL_WAIT, generation, timeout_ms);
}
