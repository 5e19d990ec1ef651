/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Groups of processes. */
#ifndef ONESIDED_GROUP_H
#define ONESIDED_GROUP_H

#include <onesided/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Groups and windows
 *
 * A group is a fixed set of processes, numbered by rank from 0, in which each
 * is connected to all. A window is memory that each member opens to the others.
 * One thread at a time may use a group and its windows. A signal handler without
 * SA_RESTART ends most waits with -EINTR, and the call may then be made again. An
 * interrupted barrier or fence must be. Making or destroying a window goes on, and
 * so do unlocking and completing.
 *
 * Every member must make the collective calls, and in the same order. Once a
 * member has died, these fail with the cause, such as -ECONNRESET, and so do
 * the waits of post and start epochs. Locks and operations on the living go on.
 *
 * A call that does not fit the window's open epochs gives -EILSEQ, and a rank
 * outside the group gives -EINVAL. Neither changes anything.
 */

struct onesided_group;

#define ONESIDED_GROUP_MAX 1024

/**
 * struct onesided_group_options - how to form a group; zero gives the default
 * @secret: as for onesided_listen()
 * @timeout_ms: how long to wait for the other members: by default a minute, and
 *	without limit if negative
 * @deadline_ms: the group's %ONESIDED_OPT_DEADLINE_MS
 */
struct onesided_group_options {
	const char *secret;
	int timeout_ms;
	unsigned int deadline_ms;
};

/**
 * onesided_group_create() - form a group from a list of addresses
 * @addresses: where each member listens, by rank
 * @rank: the caller's rank
 * @size: the number of members, 1 to %ONESIDED_GROUP_MAX
 * @options: the options, or NULL
 * @group: receives the group, or NULL on failure
 *
 * Members may start in any order. It returns when all are connected, and the
 * addresses are then free again. A dial under way when the time runs out may
 * take up to the deadline to end.
 *
 * Return: 0, or a negative errno: -ETIME if a member does not come, -EINVAL for
 * a bad rank or unequal sizes, -EEXIST if two members claim one rank, or an
 * error of onesided_listen() or of a connection.
 */
int onesided_group_create(const char *const *addresses, unsigned int rank, unsigned int size,
			  const struct onesided_group_options *options,
			  struct onesided_group **group);

/**
 * onesided_group_join() - form a group by meeting at one address
 * @address: where rank 0 listens, and the others dial
 * @rank: the caller's rank
 * @size: the number of members, 1 to %ONESIDED_GROUP_MAX
 * @options: the options, or NULL
 * @group: receives the group, or NULL on failure
 *
 * The other members listen on free ports, and must be able to reach each other
 * at the IP addresses from which they reach rank 0.
 *
 * Return: as for onesided_group_create().
 */
int onesided_group_join(const char *address, unsigned int rank, unsigned int size,
			const struct onesided_group_options *options,
			struct onesided_group **group);

/**
 * onesided_group_destroy() - leave a group, and free it and its windows
 * @group: the group, or NULL
 *
 * It waits for no other process. The others finish the collective calls that
 * the caller has finished, and their later ones fail with -ESHUTDOWN.
 */
void onesided_group_destroy(struct onesided_group *group);

/**
 * onesided_group_context() - give a group's context
 * @group: the group
 *
 * Return: the context in which to register the local side of operations. The
 * group has its event ring, and closes it.
 */
struct onesided *onesided_group_context(const struct onesided_group *group);

/**
 * onesided_group_peer() - give a member's handle in the group's context
 * @group: the group
 * @rank: the member, which may be the caller
 * @peer: receives the handle, for messages and channels. Do not disconnect it.
 *
 * Return: 0, or -EINVAL for a rank out of range.
 */
int onesided_group_peer(const struct onesided_group *group, unsigned int rank, uint32_t *peer);

/**
 * onesided_group_status() - say what is known of a member, without waiting
 * @group: the group
 * @rank: the member
 *
 * Return: 0 if it is there, -ESHUTDOWN if it has left, or the cause of its
 * death.
 */
int onesided_group_status(struct onesided_group *group, unsigned int rank);

/**
 * onesided_group_barrier() - wait until every member has called; collective
 * @group: the group
 *
 * It takes log2(size) steps, rounded up, and flushes nothing.
 *
 * Return: 0, or the cause if a member is gone.
 */
int onesided_group_barrier(struct onesided_group *group);

/**
 * onesided_group_notification() - take the oldest notification from a member
 * @group: the group
 * @entry: receives the %ONESIDED_EVENT_PUT or %ONESIDED_EVENT_GET
 * @timeout_ms: the longest wait; negative for no limit
 *
 * Notifications that come during the group's other calls are kept for this one.
 *
 * Return: the sender's rank, or a negative errno: -ETIME if none came, or the
 * cause if there is none and a member has died.
 */
int onesided_group_notification(struct onesided_group *group, struct onesided_entry *entry,
				int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_GROUP_H */
