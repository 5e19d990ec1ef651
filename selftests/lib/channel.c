// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/* Channels whose two ends are in one process. */
#include <math.h>
#include <pthread.h>

#include "support/channels.h"
#include "support/last_error.h"

#define START(channel) { channel, ONESIDED_CHANNEL_START, 0 }
#define MARK(channel) { channel, ONESIDED_CHANNEL_MARK, 0 }
#define WAIT(channel, generation) { channel, ONESIDED_CHANNEL_WAIT, generation }
#define RUN(steps, timeout_ms) onesided_channel_run(steps, ARRAY_SIZE(steps), timeout_ms)

/* Moves what the sender's memory holds, through a put channel of one slot. */
static void transfer(uint64_t generation, size_t length)
{
	if (generation > 1)
		MUST(onesided_channel_ready(rx));
	CHECK_EQ(-ETIME, onesided_channel_wait(rx, generation, 0));
	MUST(onesided_channel_start(tx));
	await(rx, generation);
	CHECK(!memcmp(to.node.memory, from.node.memory, length));
	await(tx, generation);
	CHECK_EQ(generation, onesided_channel_generation(rx));
}

/* The next six are the faults of finding arrivals by a sentinel in the buffer's last word. */

TEST_F(ends, data_that_changes_nothing_is_noticed)
{
	static const size_t lengths[] = { 0, 1, 8, 9, PAGE };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		join(slots(0, lengths[i], 1), PUT);
		memset(from.node.memory, 0xff, lengths[i]);
		memset(to.node.memory, 0xff, lengths[i]);
		transfer(1, lengths[i]);
		transfer(2, lengths[i]);
	}
}

TEST_F(ends, no_value_is_taken_for_an_arrival)
{
	static const double values[] = { NAN, 0.0, -0.0, -NAN, INFINITY };

	join(slots(0, sizeof(double), 1), PUT);
	memcpy(to.node.memory, values, sizeof(double));
	CHECK_EQ(-ETIME, onesided_channel_wait(rx, 1, QUIET_MS));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		memcpy(from.node.memory, &values[i], sizeof(double));
		transfer(i + 1, sizeof(double));
	}
}

TEST_F(ends, arrival_follows_every_byte)
{
	/* Its blocks are written across the slot, so the slot's last byte is far from the last. */
	const struct onesided_shape across = { .block = 2 * KIB,
					       .count = { 8, 8 },
					       .stride = { 16 * KIB, 2 * KIB } };
	struct onesided_channel_buffer buffer = slots(0, 128 * KIB, 1);

	MUST(create(&to, buffer, PUT));
	buffer.shape = across;
	MUST(attach(&from, buffer));
	for (uint64_t n = 1; n <= 10; n++) {
		const int64_t began = now_ms();

		memset(from.node.memory, (int)n, buffer.length);
		MUST(onesided_channel_start(tx));
		while (onesided_channel_generation(rx) < n)
			CHECK(now_ms() - began < patience_ms());
		CHECK_EQ(n, to.node.memory[buffer.length - 1]);
		CHECK(is_all(to.node.memory, buffer.length, n));
		MUST(onesided_channel_ready(rx));
		await(tx, n);
	}
}

TEST_F(ends, ready_spoils_no_data_and_loses_no_early_put)
{
	join(slots(0, SMALL, 1), PUT);
	fill(from.node.memory, SMALL, 1);
	transfer(1, SMALL);
	MUST(onesided_channel_ready(rx));
	CHECK(is_filled(to.node.memory, SMALL, 1));
	MUST(onesided_channel_start(tx));
	await(tx, 2);

	fill(from.node.memory, SMALL, 3);
	MUST(onesided_channel_start(tx));
	await(rx, 2);
	MUST(onesided_channel_ready(rx));
	await(rx, 3);
	CHECK(is_filled(to.node.memory, SMALL, 3));
}

struct seen {
	unsigned int calls;
	uint64_t generation;
	int status;
};

static void note(struct onesided_channel *channel, uint64_t generation, int status, void *arg)
{
	struct seen *seen = arg;

	*seen = (struct seen){ seen->calls + 1, generation, status };
}

static int64_t thread_cpu_ms(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static int lowest_free_fd(void)
{
	const int fd = dup(1);

	close(fd);
	return fd;
}

TEST(idle_channels_cost_nothing_and_the_receiver_sleeps)
{
	const size_t idle = scaled(10000), armed = scaled(500);
	struct seen busy = { 0 }, others = { 0 };
	struct onesided_loop *loop;
	int64_t cpu_ms;
	int fd;

	/* Half the usual limit, as only the receiving ends are here. */
	become_user(4 * MIB);
	open_both();
	MUST(onesided_loop_create(to.node.ctx, armed + 1, 0, &loop));
	fd = lowest_free_fd();
	for (size_t i = 0; i < idle; i++) {
		MUST(create(&to, slots(PAGE, SMALL, 1), PUT));
		if (i < armed)
			MUST(onesided_channel_on(rx, loop, note, &others));
	}
	join(slots(0, SMALL, 1), PUT);
	CHECK_EQ(fd, lowest_free_fd());

	cpu_ms = thread_cpu_ms();
	CHECK_EQ(-ETIME, onesided_channel_wait(rx, 1, 4 * QUIET_MS));
	CHECK(thread_cpu_ms() - cpu_ms < 2 * (int64_t)QUIET_MS);

	MUST(onesided_channel_on(rx, loop, note, &busy));
	MUST(onesided_channel_start(tx));
	system_calls = 0;
	CHECK_EQ(1, onesided_loop_progress(loop, patience_ms()));
	CHECK(system_calls <= 1);
	CHECK(busy.calls == 1 && !busy.status && !others.calls);
	MUST(onesided_loop_destroy(loop));
	CHECK(others.calls == armed && others.status == -ECANCELED);
}

TEST_F(ends, second_put_waits_for_ready)
{
	static const size_t lengths[] = { SMALL, LARGE };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		join(slots(0, lengths[i], 1), PUT);
		fill(from.node.memory, lengths[i], 1);
		transfer(1, lengths[i]);
		fill(from.node.memory, lengths[i], 2);
		MUST(onesided_channel_start(tx));
		REFUSED(ETIME, onesided_channel_wait(tx, 2, QUIET_MS), "*not reached in time*");
		CHECK(is_filled(to.node.memory, lengths[i], 1));
		CHECK_EQ(1, onesided_channel_generation(rx));
		MUST(onesided_channel_ready(rx));
		await(rx, 2);
		CHECK(is_filled(to.node.memory, lengths[i], 2));
	}
}

TEST_F(ends, two_slots_take_two_puts_and_hold_the_third)
{
	struct onesided_channel_buffer spaced = slots(0, PAGE, 2);

	MUST(create(&to, spaced, PUT));
	spaced.slot_stride = 3 * PAGE;
	MUST(attach(&from, spaced));
	fill(from.node.memory, PAGE, 1);
	fill(from.node.memory + 3 * PAGE, PAGE, 2);
	MUST(onesided_channel_start(tx));
	MUST(onesided_channel_start(tx));
	await(tx, 2);
	fill(from.node.memory, PAGE, 3);
	MUST(onesided_channel_start(tx));
	CHECK_EQ(-ETIME, onesided_channel_wait(tx, 3, QUIET_MS));
	await(rx, 2);
	CHECK(is_filled(to.node.memory, PAGE, 1));
	MUST(onesided_channel_ready(rx));
	await(rx, 3);
	CHECK(is_filled(to.node.memory, PAGE, 3) && is_filled(to.node.memory + PAGE, PAGE, 2));
	CHECK(is_all(to.node.memory + 2 * PAGE, PAGE, 0));
}

TEST_F(ends, get_waits_until_the_sender_is_ready)
{
	MUST(create(&to, slots(0, PAGE, 2), GET));
	REFUSED(ENOTCONN, onesided_channel_start(rx), "*generation 0*");
	CHECK_EQ(-ETIME, onesided_channel_wait(rx, 0, 1));
	MUST(attach(&from, slots(PAGE, PAGE, 2)));
	CHECK_EQ(0, onesided_channel_wait(rx, 0, 0));
	for (uint64_t n = 1; n <= 5; n++) {
		const size_t slot = (n - 1) % 2 * PAGE;

		MUST(onesided_channel_start(rx));
		CHECK_EQ(-ETIME, onesided_channel_wait(rx, n, QUIET_MS / 5));
		fill(from.node.memory + PAGE + slot, PAGE, n);
		MUST(onesided_channel_ready(tx));
		await(tx, n);
		memset(from.node.memory + PAGE + slot, 0, PAGE);
		await(rx, n);
		CHECK(is_filled(to.node.memory + slot, PAGE, n));
	}
}

TEST_F(ends, columns_go_either_way)
{
	enum {
		ROWS = 50,
		WIDE = 7,
		NARROW = 3
	};
	uint64_t(*wide)[WIDE] = (void *)from.node.memory,
	(*narrow)[NARROW] = (void *)to.node.memory;

	for (unsigned int flags = PUT; flags <= GET; flags++) {
		struct onesided_channel_buffer column = slots(8, ROWS * sizeof(uint64_t), 2);

		fill(wide, ROWS * sizeof(*wide), flags + 1);
		column.slot_stride = 8;
		column.shape = (struct onesided_shape){ .block = 8, .count = { ROWS } };
		column.shape.stride[0] = sizeof(*narrow);
		MUST(create(&to, column, flags));
		column.slot_stride = 24;
		column.shape.stride[0] = sizeof(*wide);
		MUST(attach(&from, column));
		for (int i = 0; i < 2; i++) {
			MUST(onesided_channel_start(flags == GET ? rx : tx));
			if (flags == GET)
				MUST(onesided_channel_mark(tx));
		}
		await(rx, 2);
		await(tx, 2);
		for (int row = 0; row < ROWS; row++)
			CHECK(!narrow[row][0] && narrow[row][1] == wide[row][1] &&
			      narrow[row][2] == wide[row][4]);
	}
}

TEST_F(ends, many_channels_take_one_system_call)
{
	enum {
		MANY = 100
	};
	struct onesided_channel_step sends[2 * MANY], waits[MANY], marks[MANY];

	for (size_t i = 0; i < MANY; i++) {
		join(slots(i * SMALL, SMALL, 1), PUT);
		sends[i] = (struct onesided_channel_step)START(tx);
		sends[MANY + i] = (struct onesided_channel_step)WAIT(tx, 0);
		waits[i] = (struct onesided_channel_step)WAIT(rx, 0);
		marks[i] = (struct onesided_channel_step)MARK(rx);
	}
	for (uint64_t n = 1; n <= 3; n++) {
		for (size_t i = 0; i < MANY; i++)
			sends[MANY + i].generation = waits[i].generation = n;
		fill(from.node.memory, (size_t)MANY * SMALL, n);
		CHECK_EQ(-ETIME, RUN(waits, 1));
		system_calls = 0;
		MUST(RUN(sends, patience_ms()));
		/* In the first round the set's queue grows. */
		CHECK(n == 1 || system_calls == 1);
		MUST(RUN(waits, patience_ms()));
		CHECK(is_filled(to.node.memory, (size_t)MANY * SMALL, n));
		MUST(RUN(marks, 0));
	}
}

#define EXCHANGES 100

struct player {
	struct onesided_channel *in, *out;
};

static void *exchange(void *arg)
{
	const struct player *player = arg;

	for (uint64_t n = 1; n <= EXCHANGES; n++) {
		const struct onesided_channel_step steps[] = { MARK(player->in), START(player->out),
							       WAIT(player->in, n) };

		system_calls = 0;
		MUST(onesided_channel_run(steps + (n == 1), 3 - (n == 1), patience_ms()));
		CHECK_EQ(1, system_calls);
	}
	await(player->out, EXCHANGES);
	return NULL;
}

TEST_F(ends, exchange_takes_one_system_call)
{
	struct player a, b;
	pthread_t thread;

	join(slots(0, PAGE, 1), PUT);
	a.out = tx;
	b.in = rx;
	MUST(create(&from, slots(PAGE, PAGE, 1), PUT));
	MUST(attach(&to, slots(PAGE, PAGE, 1)));
	a.in = rx;
	b.out = tx;
	CHECK(!pthread_create(&thread, NULL, exchange, &b));
	exchange(&a);
	CHECK(!pthread_join(thread, NULL));
	system_calls = 0;
	CHECK(onesided_channel_generation(a.in) == EXCHANGES && !onesided_channel_status(a.in));
	CHECK_EQ(0, system_calls);
}

static void destroy_own(struct onesided_channel *channel, uint64_t generation, int status,
			void *arg)
{
	note(channel, generation, status, arg);
	onesided_channel_destroy(channel);
}

TEST_F(ends, arrival_between_mark_and_resume_is_kept)
{
	struct onesided_loop *loop;
	struct seen seen = { 0 };

	MUST(onesided_loop_create(to.node.ctx, 8, 0, &loop));
	join(slots(0, SMALL, 1), PUT);
	MUST(onesided_channel_on(rx, loop, note, &seen));
	CHECK_EQ(-EBUSY, onesided_channel_on(rx, loop, note, &seen));
	for (int i = 0; i < 3; i++)
		MUST(onesided_channel_start(tx));
	CHECK_EQ(1, onesided_loop_progress(loop, patience_ms()));
	MUST(onesided_channel_mark(rx));
	await(rx, 2);
	CHECK_EQ(0, onesided_loop_progress(loop, 0));
	MUST(onesided_channel_resume(rx));
	MUST(onesided_channel_resume(rx));
	CHECK_EQ(1, onesided_loop_progress(loop, patience_ms()));
	CHECK(seen.calls == 2 && seen.generation == 2 && !seen.status);
	MUST(onesided_channel_ready(rx));
	CHECK_EQ(1, onesided_loop_progress(loop, patience_ms()));
	MUST(onesided_channel_ready(rx));
	onesided_channel_destroy(tx);
	CHECK_EQ(1, onesided_loop_progress(loop, patience_ms()));
	CHECK(seen.calls == 4 && seen.generation == 4 && seen.status == -EPIPE);
	onesided_loop_destroy(loop);
}

TEST_F(ends, destroyed_channel_runs_no_callback)
{
	struct onesided_loop *loop;
	struct seen seen = { 0 };

	MUST(onesided_loop_create(to.node.ctx, 8, 0, &loop));
	for (int arrived = 0; arrived < 2; arrived++) {
		join(slots(0, SMALL, 1), PUT);
		MUST(onesided_channel_on(rx, loop, note, &seen));
		if (arrived)
			transfer(1, SMALL);
		onesided_channel_destroy(rx);
		CHECK_EQ(1, onesided_loop_progress(loop, patience_ms()));
	}
	CHECK_EQ(0, seen.calls);
	join(slots(0, SMALL, 1), PUT);
	MUST(onesided_channel_on(rx, loop, destroy_own, &seen));
	MUST(onesided_channel_start(tx));
	CHECK_EQ(1, onesided_loop_progress(loop, patience_ms()));
	onesided_loop_destroy(loop);
	CHECK_EQ(1, seen.calls);
	EVENTUALLY(onesided_channel_status(tx) == -EPIPE);
}

TEST_F(ends, detach_leaves_what_arrived_and_drops_what_waits)
{
	join(slots(0, SMALL, 2), PUT);
	for (int i = 0; i < 3; i++)
		MUST(onesided_channel_start(tx));
	await(tx, 2);
	onesided_channel_destroy(tx);
	EVENTUALLY(onesided_channel_status(rx) == -EPIPE);
	MUST(onesided_channel_ready(rx));
	await(rx, 2);
	REFUSED(EPIPE, onesided_channel_wait(rx, 3, patience_ms()), "*other end*destroyed*");
}

static void *destroy_later(void *channel)
{
	pause_briefly();
	onesided_channel_destroy(channel);
	return NULL;
}

TEST_F(ends, one_broken_channel_wakes_a_wait_for_several)
{
	struct onesided_channel_step waits[2];
	pthread_t thread;

	for (int i = 0; i < 2; i++) {
		join(slots(0, SMALL, 1), PUT);
		waits[i] = (struct onesided_channel_step)WAIT(rx, 1);
	}
	CHECK(!pthread_create(&thread, NULL, destroy_later, tx));
	CHECK_EQ(-EPIPE, RUN(waits, patience_ms()));
	CHECK(!pthread_join(thread, NULL));
	CHECK_EQ(0, onesided_channel_status(waits[0].channel));
}

TEST_F(ends, either_end_can_go_in_mid_transfer)
{
	const size_t length = NODE_SIZE / 2;

	for (unsigned int round = 0; round < 8; round++) {
		const unsigned int flags = round & 1 ? GET : PUT;
		const bool receiver_goes = round & 2;
		struct onesided_channel *stays;
		uint64_t reached;

		join(slots(0, length, 2), flags);
		memset(from.node.memory, 1, NODE_SIZE);
		for (int i = 0; i < 3; i++) {
			if (flags == GET && i < 2)
				MUST(onesided_channel_mark(tx));
			MUST(onesided_channel_start(flags == GET ? rx : tx));
		}
		if (round & 4)
			await(rx, 1);
		onesided_channel_destroy(receiver_goes ? rx : tx);
		memset(receiver_goes ? to.node.memory : from.node.memory, 2, NODE_SIZE);
		stays = receiver_goes ? tx : rx;
		EVENTUALLY(onesided_channel_status(stays) == -EPIPE);
		CHECK_EQ(-EPIPE, onesided_channel_wait(stays, 3, patience_ms()));
		reached = onesided_channel_generation(stays);
		onesided_channel_destroy(stays);
		settle(&from.node);
		if (receiver_goes)
			CHECK(is_all(to.node.memory, NODE_SIZE, 2));
		else
			CHECK(is_all(to.node.memory, reached * length, 1));
		memset(to.node.memory, 0, NODE_SIZE);
	}
}

TEST_F(ends, handle_attaches_once_and_only_while_its_channel_lasts)
{
	struct onesided_channel *first;

	join(slots(0, SMALL, 1), PUT);
	first = tx;
	REFUSED(EBUSY, attach(&from, slots(0, SMALL, 1)), "*attached*before*");
	CHECK(!tx);
	tx = first;
	transfer(1, SMALL);
	CHECK_EQ(0, onesided_channel_status(rx));
	onesided_channel_destroy(rx);
	CHECK_EQ(-EPIPE, attach(&from, slots(0, SMALL, 1)));
	EVENTUALLY(onesided_channel_status(tx = first) == -EPIPE);
	CHECK_EQ(-EPIPE, onesided_channel_start(tx));
}

TEST_F(ends, wrong_buffers_are_refused)
{
	struct onesided_channel_buffer odd = slots(0, SMALL, 2);

	REFUSED(EINVAL, attach(&from, odd), "*not the handle*");
	REFUSED(EINVAL, create(&to, slots(0, 1, ONESIDED_CHANNEL_DEPTH_MAX + 1), PUT), "*slots*");
	CHECK_EQ(-EOPNOTSUPP, create(&to, odd, 2));
	CHECK_EQ(-ERANGE, create(&to, slots(1, NODE_SIZE / 2, 2), GET));
	CHECK_EQ(-ERANGE, create(&to, slots(0, UINT64_MAX / 2 + 1, 2), PUT));
	odd.slot_stride = SMALL - 1;
	REFUSED(EINVAL, create(&to, odd, PUT), "*overlap*");
	odd.shape.block = 8;
	REFUSED(EINVAL, create(&to, odd, PUT), "*exactly its length*");
	odd.shape.pieces = 8;
	REFUSED(EINVAL, create(&to, odd, PUT), "*strided*");
	MUST(create(&to, slots(0, SMALL, 2), PUT));
	REFUSED(EINVAL, attach(&from, slots(0, SMALL, 1)), "*depth 2 and length 64*");
	CHECK_EQ(-EINVAL, attach(&from, slots(0, SMALL + 1, 2)));
	CHECK_EQ(-ERANGE, attach(&from, slots(NODE_SIZE - SMALL, SMALL, 2)));
	from.node.peer += 1000;
	CHECK_EQ(-ENOENT, attach(&from, slots(0, SMALL, 2)));
}

TEST_F(ends, wrong_steps_change_nothing)
{
	join(slots(0, SMALL, 1), PUT);
	const struct onesided_channel_step two_sets[] = { START(tx), WAIT(rx, 1) };
	const struct onesided_channel_step wrong_end[] = { START(tx), MARK(tx) };
	const struct onesided_channel_step too_far[] = { START(tx), WAIT(tx, 2) };
	const struct onesided_channel_step unknown[] = { START(tx), { tx } };

	REFUSED(EINVAL, RUN(two_sets, 0), "*one set*");
	REFUSED(EINVAL, RUN(wrong_end, 0), "*other end marks*");
	REFUSED(EDEADLK, RUN(too_far, -1), "*yet to start*");
	REFUSED(EINVAL, RUN(unknown, 0), "*unknown action*");
	REFUSED(EINVAL, onesided_channel_start(rx), "*other end starts*");
	REFUSED(EALREADY, onesided_channel_ready(rx), "*marked already*");
	transfer(1, SMALL);
	MUST(onesided_deregister(from.node.ctx, from.node.region));
	CHECK_EQ(-ENOENT, onesided_channel_start(tx));
	CHECK_EQ(-EDEADLK, onesided_channel_wait(tx, 2, 0));
}

TEST_HARNESS_MAIN
