/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading counters, and waiting for them. */
#ifndef ONESIDED_COUNTER_H
#define ONESIDED_COUNTER_H

#include <onesided/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * onesided_counter_value() - read a counter's successes, with no system call
 * @counter: the counter
 *
 * Return: how many operations have succeeded. Their data may be read.
 */
static inline uint64_t onesided_counter_value(const struct onesided_counter *counter)
{
	return __atomic_load_n(&counter->value, __ATOMIC_ACQUIRE);
}

/**
 * onesided_counter_errors() - read a counter's failures, with no system call
 * @counter: the counter
 *
 * Return: how many operations have failed.
 */
static inline uint32_t onesided_counter_errors(const struct onesided_counter *counter)
{
	return __atomic_load_n(&counter->errors, __ATOMIC_ACQUIRE);
}

/**
 * onesided_counter_status() - read a counter's last failure, with no system call
 * @counter: the counter
 *
 * Return: 0 if it has no errors, or else the negative errno of the last.
 */
static inline int onesided_counter_status(const struct onesided_counter *counter)
{
	if (!onesided_counter_errors(counter))
		return 0;
	return __atomic_load_n(&counter->status, __ATOMIC_RELAXED);
}

/**
 * onesided_counter_wait() - sleep until a counter reaches a value
 * @ctx: the context
 * @counter: where the counter is
 * @value: the value to reach
 * @errors: how many errors the counter may have without ending the wait
 * @peer: the peer whose death ends the wait, or %ONESIDED_PEER_ANY for none
 * @timeout_ms: the longest wait; negative for no limit
 *
 * It needs no ring or queue of the caller's, and any number of threads may be in
 * it at once. %ONESIDED_OP_WAIT does the same without blocking.
 *
 * Return: 0 if the value was reached, whatever else has happened; or a negative
 * errno: the counter's status if it has more than @errors, the cause if @peer is
 * down, -ETIME, -EINTR after a signal, -ECANCELED if the region was deregistered
 * meanwhile, or -ENOENT, -ERANGE or -EINVAL if @counter names no counter.
 */
int onesided_counter_wait(struct onesided *ctx, struct onesided_counter_ref counter, uint64_t value,
			  uint32_t errors, uint32_t peer, int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_COUNTER_H */
