// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Taking entries from a ring, and waiting for them. */
#include <sys/uio.h>

#include "internal.h"

/* Pairs with the kernel's release of tail, which follows its entries. */
static inline uint32_t held(const struct onesided_ring_header *header)
{
	return __atomic_load_n(&header->tail, __ATOMIC_ACQUIRE) - header->head;
}

static inline int take(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int max)
{
	struct onesided_ring_header *const header = ring->header;
	const uint32_t head = header->head, mask = ring->mask;
	uint32_t count = held(header);

	if (!count)
		return 0;
	if (count > mask + 1)
		return onesided_fail_fast(
			EBADMSG,
			"the ring's header is damaged; look for a stray write, or for two threads that take entries at once");
	if (count > max)
		count = max;
	for (uint32_t i = 0; i < count; i++)
		entries[i] = header->entries[(head + i) & mask];
	/* From here on the kernel may write over those entries. */
	__atomic_store_n(&header->head, head + count, __ATOMIC_RELEASE);
	return (int)count;
}

/* Out of line, so that the usual dequeue needs no stack frame. */
static __attribute__((noinline)) int call_and_take(struct onesided_ring *ring,
						   struct onesided_entry *entries, int taken,
						   unsigned int max)
{
	int more;

	/* Entries already taken must be returned; an error will come again. */
	if (onesided_ring_sleep(ring->fd, 0, 0))
		return taken;
	more = take(ring, entries + taken, max - taken);
	return more > 0 ? taken + more : taken;
}

int onesided_dequeue(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int max)
{
	const int taken = take(ring, entries, max);
	/* With nothing to take, the caller may be waiting for what is being gathered. */
	const uint32_t wanted = ONESIDED_RING_BACKLOG | (taken ? 0 : ONESIDED_RING_GATHERING);

	if (taken >= 0 && (__atomic_load_n(&ring->header->flags, __ATOMIC_RELAXED) & wanted))
		return call_and_take(ring, entries, taken, max);
	return taken;
}

int onesided_help(struct onesided_ring *ring)
{
	struct onesided_cmd_help cmd = { .size = sizeof(cmd) };

	if (ioctl(ring->fd, ONESIDED_IOC_RING_HELP, &cmd))
		return onesided_refused(errno, NULL, "cannot help the ring's operations");
	return 0;
}

int onesided_wait(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int min,
		  unsigned int max, int timeout_ms)
{
	int error, taken;

	if (min > max)
		return onesided_fail_fast(EINVAL,
					  "cannot wait for more entries than the array holds");
	if (held(ring->header) >= min)
		return onesided_dequeue(ring, entries, max);

	error = onesided_ring_sleep(ring->fd, min, onesided_deadline(timeout_ms));
	if (error == EINTR)
		return onesided_interrupted();
	if (error && error != ETIME)
		return onesided_refused(error, NULL, "cannot wait for %u entries", min);
	taken = onesided_dequeue(ring, entries, max);
	if (!taken && error)
		return onesided_fail_fast(ETIME, "no entry came in time");
	return taken;
}

int onesided_ring_arm(struct onesided_ring *ring, int eventfd, unsigned int flags)
{
	struct onesided_cmd_arm cmd = { .size = sizeof(cmd), .eventfd = eventfd };
	uint64_t count;
	const struct iovec vector = { &count, sizeof(count) };

	if (flags & ~ONESIDED_ARM_RESET)
		return onesided_refused(EOPNOTSUPP, NULL, "cannot arm the ring");
	/* A plain read would block on an eventfd that is zero already. */
	if (flags && preadv2(eventfd, &vector, 1, -1, RWF_NOWAIT) < 0 && errno != EAGAIN)
		return onesided_fail(errno, "cannot reset eventfd %d: %m", eventfd);

	if (!ioctl(ring->fd, ONESIDED_IOC_RING_ARM, &cmd))
		return 0;
	if (errno == EALREADY)
		return onesided_fail_fast(EALREADY,
					  "the ring is armed already; wait for its eventfd");
	return onesided_refused(errno, NULL, "cannot arm the ring with eventfd %d", eventfd);
}
