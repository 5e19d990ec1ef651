// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The last error of each thread, and what each errno means in words. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"

#define TEXT_SIZE 1024
#define LOOK_UP(table, index) ((index) < sizeof(table) / sizeof(*(table)) ? (table)[index] : NULL)

static _Thread_local const char *last_error = "no error";
static _Thread_local char formatted[TEXT_SIZE];

static const char *const statuses[] = {
	[0] = "success",
	[ENOKEY] = "the peer has no such key, or has revoked it; look it up again",
	[ESTALE] =
		"a region's memory was unmapped or replaced, here or at the peer; its owner must register it again",
	[EDQUOT] =
		"a dial would pass this process's rdma.max, or too many receives that ignore bits of the tag are waiting",
	[ERANGE] = "the range does not lie within the key's; check the offset and length",
	[EACCES] = "the key does not give that right; ask its owner for one that does",
	[ENOENT] = "the peer has published no such name; check its spelling",
	[EINVAL] = "an element is misaligned in the peer's memory; check the offset",
	[EFAULT] = "an unregistered buffer has a bad address, here or at the peer",
	[EOVERFLOW] =
		"the message is longer than the buffer, which holds its start; probe for its length first",
	[ENOMSG] = "no such message is stored, or the receiver declined this one",
	[EPIPE] = "the other end poisoned the counter, so as to end the wait",
	[EBUSY] = "the lock is taken",
	[ETIME] = "the lock was not granted in time",
	[EDEADLK] = "the queue already holds that lock, or waits for it",
	[EPERM] = "the queue does not hold that lock",
	[EOWNERDEAD] =
		"the lock is now held, but an exclusive holder died with it; repair the data, then unlock with ONESIDED_F_CONSISTENT",
	[ENOLCK] = "too many locks are held or awaited; release some",
	[ECANCELED] =
		"the operation was cancelled or its region or queue was closed, at either end, or the lock or the fenced work before it failed",
	[ENOMEM] = "one end ran out of memory or of RDMA device resources",
	[ESHUTDOWN] = "the peer disconnected",
	[ECONNRESET] = "the peer's process ended, or the connection broke",
	[ETIMEDOUT] =
		"the peer does not answer; check its host and the link, and run 'onesided doctor' on both hosts",
	[ECONNABORTED] = "this side disconnected",
	[ENETDOWN] = "the local RDMA device was removed; see 'rdma link'",
	[EPROTO] = "the peer broke the wire protocol",
	[EHOSTUNREACH] = "there is no route to the address, or no host at it; check it with 'ping'",
	[ENODEV] =
		"there is no RDMA device on the route to that address; see 'rdma link', or add a software one with 'rdma link add rxe0 type rxe netdev INTERFACE'",
	[ECONNREFUSED] = "nobody listens at that address; check the port, and that the server runs",
	[EKEYREJECTED] =
		"wrong secret; give both ends the same ONESIDED_SECRET, or the same file ~/.config/onesided/secret",
	[EPROTONOSUPPORT] =
		"the peer speaks another version of the wire protocol; install the same release on both hosts",
	[EMSGSIZE] =
		"the listener's MTU is too small for RDMA; raise it with 'ip link set INTERFACE mtu N'",
	[EUSERS] = "the listener has too many peers; try again later",
	[ENOTCONN] = "the peer went down long ago; connect again",
};

static const char *const refusals[] = {
	[ENOTTY] = "the loaded module does not know this call; load a newer one",
	[E2BIG] =
		"the loaded module does not know a member that is set; zero it, or load a newer module",
	[EOPNOTSUPP] = "a flag, opcode or option is unknown, or a reserved member is not zero",
	[EINVAL] = "an argument is out of range, or does not go with the others",
	[EFAULT] = "the memory is not mapped, or cannot be used in that way",
	[EPERM] = "the context belongs to another process; open a new one after fork",
	[EBADFD] = "the context or queue has been closed",
	[ENOENT] = "the context has no such handle",
	[ENOKEY] = "the context has no such key",
	[ESTALE] =
		"the region's memory was unmapped or replaced; deregister it, and register the new memory",
	[ERANGE] = "the range does not lie within its region",
	[EACCES] = "the region is read-only; register it without ONESIDED_REGION_READ_ONLY",
	[EMSGSIZE] =
		"there is more inline data than ONESIDED_INLINE_MAX (use a region), or a message has more buffers than ONESIDED_BUFFERS_MAX or the queue's depth",
	[ENOBUFS] = "the ring has too little unreserved room; enlarge it",
	[ETOOMANYREFS] = "more than that is held or reserved; take entries or shrink queues first",
	[ENOMEM] = "the kernel, or this process's memory cgroup, is out of memory",
	[EDQUOT] = "the context's queues keep memory for too many operations; close a queue",
	[EEXIST] = "the name is taken, or the key has a name already",
	[EBUSY] = "the context has an event ring already; ask for no event entries",
	[EADDRINUSE] = "the port is in use; choose another, or 0 for any free one",
	[EADDRNOTAVAIL] = "the address is not this host's; see 'ip address'",
	[ENODEV] =
		"no RDMA device has that address; see 'rdma link', or add a software one with 'rdma link add rxe0 type rxe netdev INTERFACE'",
};

static const struct limit_words {
	const char *name, *unit, *cure;
} limit_words[] = {
	[ONESIDED_LIMIT_MEMLOCK] = { "this user's memlock limit (RLIMIT_MEMLOCK)", "bytes",
				     "raise it with 'ulimit -l' or in /etc/security/limits.conf" },
	[ONESIDED_LIMIT_PEERS] = { "a context's limit", "peers", "disconnect some" },
	[ONESIDED_LIMIT_LISTENERS] = { "a context's limit", "listeners", "close some" },
	[ONESIDED_LIMIT_REGIONS] = { "a context's limit", "regions", "deregister some" },
	[ONESIDED_LIMIT_KEYS] = { "a context's limit", "keys", "revoke some" },
	[ONESIDED_LIMIT_RING_ROOM] = { "the ring's room", "entries", "enlarge the ring" },
	[ONESIDED_LIMIT_QUEUES] = { "a context's limit", "queues", "close some" },
};

const char *onesided_last_error(void)
{
	return last_error;
}

const char *onesided_status_text(int status)
{
	const unsigned int error = status < 0 ? -(unsigned int)status : (unsigned int)status;
	const char *text = LOOK_UP(statuses, error);

	if (!text)
		text = strerrordesc_np((int)error);
	return text ? text : "unknown status";
}

int onesided_fail_fast(int error, const char *literal)
{
	last_error = literal;
	return -error;
}

int onesided_interrupted(void)
{
	return onesided_fail_fast(EINTR, "a signal interrupted the wait");
}

int onesided_gave_up(int why, const char *too_late)
{
	return why == ETIME ? onesided_fail_fast(ETIME, too_late) : onesided_interrupted();
}

void onesided_restore_error(const char *earlier)
{
	last_error = earlier;
}

int onesided_fail(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(formatted, sizeof(formatted), format, args);
	va_end(args);
	last_error = formatted;
	return -error;
}

static int fail_limit(int error, const char *what, const struct onesided_limit *limit)
{
	const struct limit_words *words = &limit_words[limit->id];

	return onesided_fail(error,
			     "%s: %s is %" PRIu64 " %s, with %" PRIu64 " in use and %" PRIu64
			     " asked for; %s",
			     what, words->name, (uint64_t)limit->allowed, words->unit,
			     (uint64_t)limit->used, (uint64_t)limit->asked, words->cure);
}

int onesided_refused(int error, const struct onesided_limit *limit, const char *format, ...)
{
	const char *reason = LOOK_UP(refusals, (unsigned int)error);
	char what[TEXT_SIZE / 2];
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);

	if (limit && limit->id && limit->id < sizeof(limit_words) / sizeof(*limit_words))
		return fail_limit(error, what, limit);
	return onesided_fail(error, "%s: %s", what, reason ? reason : strerror(error));
}

int onesided_cancel_failed(int error)
{
	if (error == ENOENT)
		return onesided_fail_fast(
			ENOENT, "cannot cancel: no unfinished operation has that user_data");
	if (error == EALREADY)
		return onesided_fail_fast(
			EALREADY, "cannot cancel: the operation is under way; wait for its entry");
	return onesided_refused(error, NULL, "cannot cancel");
}
