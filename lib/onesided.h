/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef ONESIDED_H
#define ONESIDED_H

#include <linux/onesided.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Conventions
 *
 * Every function that can fail returns a negative errno value, and leaves a
 * text for onesided_last_error(). <linux/onesided.h> says what each value
 * means, and defines struct onesided_op and struct onesided_entry.
 *
 * Threads may share a context and a queue. One thread at a time may take
 * entries from a ring or resize it.
 */

struct onesided;
struct onesided_ring;
struct onesided_queue;

#define ONESIDED_DEFAULT_PORT 7417
/* Room for any address as text, and for a secret made by the library. */
#define ONESIDED_ADDRESS_SIZE 80
#define ONESIDED_SECRET_SIZE 65

/**
 * onesided_version() - give the library's release
 *
 * Return: a constant text such as "0.1.0".
 */
const char *onesided_version(void);

/**
 * onesided_last_error() - say why this thread's last failed call failed
 *
 * The text names the cause and, where there is one, the cure. A call that
 * succeeds leaves it alone. It may quote a name, address or path as it was
 * given, control characters included.
 *
 * Return: a text with no final newline, valid until this thread's next failure
 * or its end.
 */
const char *onesided_last_error(void);

/**
 * onesided_status_text() - say what an entry's status means
 * @status: the status of a &struct onesided_entry; its sign is ignored
 *
 * Return: a constant text that names the cause and, where there is one, the
 * cure.
 */
const char *onesided_status_text(int status);

/**
 * onesided_open() - open a context
 * @ctx: receives the context, or NULL on failure
 *
 * A context owns its peers, regions, keys, rings and queues. It belongs to this
 * address space: a forked child can only close its copy, and exec ends it.
 *
 * Return: 0, or a negative errno: -ENOENT if the module is not loaded, -EACCES
 * without permission to open /dev/onesided.
 */
int onesided_open(struct onesided **ctx);

/**
 * onesided_close() - close a context, and free its rings and queues
 * @ctx: the context, or NULL
 *
 * It delivers accepted injects, cancels other unfinished operations, tells the
 * peers, and returns when nothing can touch the regions' memory. No other
 * thread may be using the context. In a forked child it only drops the child's
 * copy.
 */
void onesided_close(struct onesided *ctx);

/**
 * onesided_fd() - give a context's descriptor
 * @ctx: the context
 *
 * Return: a descriptor for the ioctls of <linux/onesided.h>, which the caller
 * must not close.
 */
int onesided_fd(const struct onesided *ctx);

/**
 * onesided_set_option() - change a setting of a context
 * @ctx: the context
 * @option: the setting
 * @value: its new value; &enum onesided_option gives the ranges
 *
 * Return: 0, or a negative errno: -EINVAL for a value out of range, -EOPNOTSUPP
 * for an unknown option.
 */
int onesided_set_option(struct onesided *ctx, enum onesided_option option, uint64_t value);

/**
 * onesided_get_option() - read a setting of a context
 * @ctx: the context
 * @option: the setting
 * @value: receives its value
 *
 * Return: 0, or a negative errno: -EOPNOTSUPP for an unknown option.
 */
int onesided_get_option(struct onesided *ctx, enum onesided_option option, uint64_t *value);

/**
 * onesided_secret_generate() - make a random secret
 * @secret: receives 256 random bits, as 64 hexadecimal digits and a NUL
 *
 * For a listener whose peers learn the secret another way, such as from a job
 * launcher.
 *
 * Return: 0, or a negative errno.
 */
int onesided_secret_generate(char secret[ONESIDED_SECRET_SIZE]);

/**
 * onesided_address_parse() - turn text into an address
 * @text: HOST, HOST:PORT, IPV6, [IPV6] or [IPV6]:PORT. HOST is a name or an
 *	IPv4 address, and a link-local IPV6 ends in a percent sign and an
 *	interface. NULL, "" and :PORT give the wildcard address.
 * @address: receives the address
 *
 * The default port is %ONESIDED_DEFAULT_PORT. A name gives the resolver's first
 * answer, and may block on it.
 *
 * Return: 0, or a negative errno: -EINVAL for malformed text, -ENXIO for a name
 * that cannot be resolved.
 */
int onesided_address_parse(const char *text, struct onesided_address *address);

/**
 * onesided_address_text() - turn an address into text
 * @address: the address
 * @text: receives IPV4:PORT or [IPV6]:PORT, which onesided_address_parse()
 *	reads back
 *
 * Return: @text.
 */
const char *onesided_address_text(const struct onesided_address *address,
				  char text[ONESIDED_ADDRESS_SIZE]);

/**
 * onesided_listen() - admit peers that know a secret
 * @ctx: the context
 * @address: as for onesided_address_parse(). The wildcard takes IPv4 and IPv6,
 *	and port 0 picks a free port.
 * @secret: %ONESIDED_SECRET_MIN to %ONESIDED_SECRET_MAX bytes of text, or NULL
 *	for the user's own. That is the environment variable ONESIDED_SECRET,
 *	or else the file onesided/secret under $XDG_CONFIG_HOME or ~/.config,
 *	which is made at random on first use.
 * @bound: receives the address with its port, unless NULL
 * @listener: receives a handle for onesided_unlisten(), unless NULL
 *
 * The module admits peers by itself, even while the process is stopped. Each
 * gives an %ONESIDED_EVENT_PEER_UP if the context has an event ring.
 *
 * Return: 0, or a negative errno: -EADDRINUSE if the port is taken,
 * -EADDRNOTAVAIL if the address is not this host's, -ENODEV if no RDMA device
 * has it, -EACCES for a privileged port or a secret file that others can use,
 * -EINVAL for a malformed address or secret, -ENXIO for an unknown host.
 */
int onesided_listen(struct onesided *ctx, const char *address, const char *secret,
		    struct onesided_address *bound, uint32_t *listener);

/**
 * onesided_unlisten() - stop admitting peers
 * @ctx: the context
 * @listener: the handle from onesided_listen()
 *
 * Peers that were admitted stay.
 *
 * Return: 0, or a negative errno: -ENOENT for an unknown handle.
 */
int onesided_unlisten(struct onesided *ctx, uint32_t listener);

/**
 * onesided_connect() - start a connection to a listener
 * @ctx: the context
 * @address: as for onesided_address_parse(), but not the wildcard
 * @secret: the listener's secret, or NULL for the user's own, as for
 *	onesided_listen()
 * @peer: receives the peer's handle
 *
 * It does not wait, and operations may be submitted to the peer at once. If the
 * connection fails, its cause is their status, and that of an
 * %ONESIDED_EVENT_PEER_DOWN. A dead peer's handle stays dead; connect again for
 * a new one.
 *
 * Return: 0, or a negative errno: -EINVAL for a malformed address or secret,
 * -ENXIO for an unknown host, -EACCES for a secret file that others can use,
 * -EDQUOT for too many peers.
 */
int onesided_connect(struct onesided *ctx, const char *address, const char *secret, uint32_t *peer);

/**
 * onesided_disconnect() - end a connection
 * @ctx: the context
 * @peer: the peer's handle
 *
 * It does not wait. Injects are still delivered, and what has been sent in full
 * may still succeed. Other operations to the peer end with -ECONNABORTED, and
 * an %ONESIDED_EVENT_PEER_DOWN follows.
 *
 * Return: 0, or a negative errno: -ENOENT for an unknown handle.
 */
int onesided_disconnect(struct onesided *ctx, uint32_t peer);

/**
 * onesided_register() - pin memory as a region
 * @ctx: the context
 * @memory: where it starts, with any alignment
 * @length: its length, which may be 0
 * @flags: %ONESIDED_REGION_READ_ONLY if nothing will be written to it, else 0
 * @region: receives the region's handle
 *
 * Operations use a region as their local side, and peers reach it only through
 * keys. Its pages count against RLIMIT_MEMLOCK, together with those of the
 * user's other processes.
 *
 * Return: 0, or a negative errno: -EDQUOT at the memlock limit, whose amounts
 * onesided_last_error() gives, -EFAULT if the memory cannot be pinned as asked.
 */
int onesided_register(struct onesided *ctx, const void *memory, size_t length, unsigned int flags,
		      uint32_t *region);

/**
 * onesided_deregister() - release a region
 * @ctx: the context
 * @region: the region's handle
 *
 * It revokes the region's keys, cancels the operations that use it, and returns
 * when nothing can touch its memory.
 *
 * Return: 0, or a negative errno: -ENOENT for an unknown handle.
 */
int onesided_deregister(struct onesided *ctx, uint32_t region);

/**
 * onesided_key_create() - make a key to a range of a region
 * @ctx: the context
 * @region: the region's handle
 * @offset: where the range starts in the region
 * @length: the range's length
 * @rights: a mask of &enum onesided_rights, not empty
 * @key: receives the key, which is random and never 0
 *
 * Any peer that learns the key can use it. Its offsets count from the start of
 * the range.
 *
 * Return: 0, or a negative errno: -ERANGE if the range leaves the region,
 * -EACCES for %ONESIDED_WRITE on a read-only region, -ENOENT for an unknown
 * region.
 */
int onesided_key_create(struct onesided *ctx, uint32_t region, uint64_t offset, uint64_t length,
			unsigned int rights, uint64_t *key);

/**
 * onesided_publish() - let every peer look a key up by name
 * @ctx: the context
 * @key: one of the context's keys
 * @name: 1 to %ONESIDED_NAME_MAX bytes, compared byte for byte
 *
 * The name lasts until the key is revoked.
 *
 * Return: 0, or a negative errno: -EEXIST if the name is taken or the key has
 * one, -ENOKEY for an unknown key, -EINVAL for a name of another length.
 */
int onesided_publish(struct onesided *ctx, uint64_t key, const char *name);

/**
 * onesided_revoke() - withdraw a key and its name
 * @ctx: the context
 * @key: one of the context's keys
 *
 * It returns when no peer can read or write through the key any more.
 *
 * Return: 0, or a negative errno: -ENOKEY for an unknown key.
 */
int onesided_revoke(struct onesided *ctx, uint64_t key);

/**
 * onesided_lookup() - fetch the key that a peer has published
 * @ctx: the context
 * @peer: the peer's handle; it may still be connecting
 * @name: the name
 * @key: receives the key
 * @length: receives the length of the key's range, unless NULL
 *
 * It blocks until the peer's module answers or the peer is found dead, and a
 * signal handler does not end it. It needs no ring or queue of the caller's.
 * %ONESIDED_OP_LOOKUP does the same without blocking.
 *
 * Return: 0, or a negative errno: -ENOENT if there is no such name or handle,
 * or the cause if the peer is down, such as -ECONNREFUSED or -EKEYREJECTED.
 */
int onesided_lookup(struct onesided *ctx, uint32_t peer, const char *name, uint64_t *key,
		    uint64_t *length);

/**
 * onesided_ring_create() - make a completion ring
 * @ctx: the context
 * @entries: its capacity, 1 to %ONESIDED_RING_MAX
 * @event_entries: how many of those are for notifications and peer events. The
 *	rest is room for queues.
 * @ring: receives the ring, or NULL on failure
 *
 * One ring of a context may have event entries. Without one the context gets no
 * peer events, and its notifications wait.
 *
 * Return: 0, or a negative errno: -EBUSY if the context has an event ring
 * already, -EINVAL for a size out of range.
 */
int onesided_ring_create(struct onesided *ctx, unsigned int entries, unsigned int event_entries,
			 struct onesided_ring **ring);

/**
 * onesided_ring_destroy() - free a ring and the entries in it
 * @ring: the ring, or NULL
 *
 * Return: 0, or -EBUSY while the ring has queues.
 */
int onesided_ring_destroy(struct onesided_ring *ring);

/**
 * onesided_ring_resize() - change a ring's capacity, keeping its entries
 * @ring: the ring
 * @entries: the new capacity
 * @event_entries: how many of those are for events; 0 if and only if it was 0
 *
 * No other thread may take entries meanwhile. If the new memory cannot be
 * mapped, the ring reads as damaged until a resize succeeds.
 *
 * Return: 0, or a negative errno: -ETOOMANYREFS if more is held or reserved
 * than would fit, -EINVAL for a size out of range.
 */
int onesided_ring_resize(struct onesided_ring *ring, unsigned int entries,
			 unsigned int event_entries);

/**
 * onesided_ring_fd() - give a ring's descriptor, for poll and epoll
 * @ring: the ring
 *
 * Return: a descriptor that is readable while the ring holds an entry that
 * wakes, and that the caller must not close.
 */
int onesided_ring_fd(const struct onesided_ring *ring);

#define ONESIDED_ARM_RESET (1U << 0)

/**
 * onesided_ring_arm() - have an eventfd signalled once the ring holds an entry
 * @ring: the ring
 * @eventfd: a descriptor from eventfd(2)
 * @flags: %ONESIDED_ARM_RESET to zero the eventfd first, else 0
 *
 * It is signalled once, and at once if an entry that wakes is there already, so
 * no wake-up is lost between draining a ring and arming it.
 *
 * Return: 0, or a negative errno: -EALREADY if the ring is armed.
 */
int onesided_ring_arm(struct onesided_ring *ring, int eventfd, unsigned int flags);

/**
 * onesided_dequeue() - take the entries that a ring holds
 * @ring: the ring
 * @entries: receives them, oldest first
 * @max: the most to take
 *
 * It never blocks, and makes no system call unless events wait in the kernel
 * for room. Taking an operation's entry returns its place to its queue.
 *
 * Return: how many were taken, which may be 0, or -EBADMSG if the ring's header
 * is damaged.
 */
int onesided_dequeue(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int max);

/**
 * onesided_wait() - wait for entries, and take them
 * @ring: the ring
 * @entries: receives them, oldest first
 * @min: how many to wait for
 * @max: the most to take, at least @min
 * @timeout_ms: the longest wait; negative for no limit
 *
 * If @min entries are there already it is the same as onesided_dequeue().
 * Otherwise it waits until there are, and one of them lacks
 * %ONESIDED_F_NO_WAKE. When the time is up it takes what there is.
 *
 * Return: how many were taken, or a negative errno: -ETIME if the time ran out
 * with none, -EINTR after a signal, -EBADMSG if the ring's header is damaged.
 */
int onesided_wait(struct onesided_ring *ring, struct onesided_entry *entries, unsigned int min,
		  unsigned int max, int timeout_ms);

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
 */
void onesided_queue_destroy(struct onesided_queue *queue);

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
 * DOC: Groups and windows
 *
 * A group is a fixed set of processes, numbered by rank from 0, in which each
 * is connected to all. A window is memory that each member opens to the others.
 * One thread at a time may use a group and its windows. Signal handlers do not
 * end their waits.
 *
 * Every member must make the collective calls, and in the same order. Once a
 * member has died, these fail with the cause, such as -ECONNRESET, and so do
 * the waits of post and start epochs. Locks and operations on the living go on.
 *
 * A call that does not fit the window's open epochs gives -EILSEQ, and a rank
 * outside the group gives -EINVAL. Neither changes anything.
 */

struct onesided_group;
struct onesided_window;

#define ONESIDED_GROUP_MAX 1024
/* As the rank of a flush: every member. */
#define ONESIDED_RANK_ALL 0xffffffffU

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

/**
 * onesided_window_create() - open memory to a group; collective
 * @group: the group
 * @memory: the caller's part
 * @length: its length, which may be 0 and may differ between members
 * @window: receives the window, or NULL on failure
 *
 * Return: 0, or a negative errno. If one member cannot register its part, all
 * get its error.
 */
int onesided_window_create(struct onesided_group *group, void *memory, size_t length,
			   struct onesided_window **window);

/**
 * onesided_window_destroy() - free a window; collective
 * @window: the window, or NULL
 *
 * It flushes, waits for every member, and returns when nothing can touch the
 * memory. Exclusive locks still held are handed on as a dead holder's.
 *
 * Return: 0, or the error of the flush or the wait. The window is freed anyway.
 */
int onesided_window_destroy(struct onesided_window *window);

/**
 * onesided_window_length() - give the length of a member's part
 * @window: the window
 * @rank: the member
 *
 * Return: the length that it gave at creation, or 0 if there is no such rank.
 */
uint64_t onesided_window_length(const struct onesided_window *window, unsigned int rank);

/**
 * onesided_window_attach() - add memory to the caller's part of a window
 * @window: the window
 * @memory: where it starts
 * @length: its length
 * @key: receives the key that members put in their operations to reach it
 *
 * It is not collective: the caller passes the key on, for example by storing it
 * in the window. The window's epochs and locks cover the memory.
 *
 * Return: 0, or an error of onesided_register().
 */
int onesided_window_attach(struct onesided_window *window, void *memory, size_t length,
			   uint64_t *key);

/**
 * onesided_window_detach() - take attached memory out of a window
 * @window: the window
 * @key: the key from onesided_window_attach()
 *
 * It returns when nothing can touch the memory.
 *
 * Return: 0, or -ENOKEY if nothing is attached under @key.
 */
int onesided_window_detach(struct onesided_window *window, uint64_t key);

/**
 * onesided_window_submit_sized() - start an operation of a stated size
 * @window: the window
 * @rank: the target
 * @op: the operation
 * @op_size: its size
 * @old: as for onesided_window_submit()
 *
 * This is the symbol behind onesided_window_submit(), for bindings.
 *
 * Return: as for onesided_window_submit().
 */
int onesided_window_submit_sized(struct onesided_window *window, unsigned int rank,
				 const struct onesided_op *op, size_t op_size, uint64_t *old);

/**
 * onesided_window_submit() - start a put, get, atomic or fetch on a member
 * @window: the window, with an epoch open to @rank
 * @rank: the target, which may be the caller
 * @op: the operation. Its peer and user_data are ignored, and its key is 0 or
 *	that of attached memory. Its flags may be %ONESIDED_F_INLINE,
 *	%ONESIDED_F_NOTIFY and %ONESIDED_F_FENCE.
 * @old: unless NULL, receives the old value of a fetch without a result region.
 *	Like the local bytes, it is in use until a flush or the end of the epoch.
 *
 * It waits if 256 operations are unfinished. If the operation fails later, the
 * next call that flushes @rank gives its status.
 *
 * Return: 0, or a negative errno as from onesided_submit().
 */
static inline int onesided_window_submit(struct onesided_window *window, unsigned int rank,
					 const struct onesided_op *op, uint64_t *old)
{
	return onesided_window_submit_sized(window, rank, op, sizeof(*op), old);
}

/**
 * onesided_window_flush() - wait until earlier operations are visible
 * @window: the window, with an epoch open to @rank
 * @rank: their target, or %ONESIDED_RANK_ALL
 *
 * Return: 0, or the status of an operation that failed since the last flush.
 */
int onesided_window_flush(struct onesided_window *window, unsigned int rank);

/**
 * onesided_window_flush_local() - wait until local buffers can be used again
 * @window: the window, with an epoch open to @rank
 * @rank: the operations' target, or %ONESIDED_RANK_ALL
 *
 * Gets and fetches have then delivered. Puts may not be visible yet.
 *
 * Return: as for onesided_window_flush().
 */
int onesided_window_flush_local(struct onesided_window *window, unsigned int rank);

/**
 * onesided_window_fence() - end one epoch and open the next; collective
 * @window: the window, with no lock, post or start open
 *
 * On return, every member's earlier operations are visible. The new epoch is
 * open to all members, and lapses if a lock, post or start comes before its
 * first operation.
 *
 * Return: 0, the cause if a member is gone, or as for onesided_window_flush().
 */
int onesided_window_fence(struct onesided_window *window);

/**
 * onesided_window_post() - expose the caller's part to some members
 * @window: the window
 * @ranks: the members, each of which must start an epoch to the caller
 * @count: how many there are, which may be 0
 *
 * It does not wait for them.
 *
 * Return: 0, or a negative errno: -EINVAL for a rank that is listed twice.
 */
int onesided_window_post(struct onesided_window *window, const unsigned int *ranks,
			 unsigned int count);

/**
 * onesided_window_start() - open an epoch to some members, once they have posted
 * @window: the window
 * @ranks: the members
 * @count: how many there are, which may be 0
 *
 * Return: 0, or a negative errno: -EINVAL for a rank that is listed twice, or
 * the cause if a member is gone.
 */
int onesided_window_start(struct onesided_window *window, const unsigned int *ranks,
			  unsigned int count);

/**
 * onesided_window_complete() - flush and end the epoch of a start
 * @window: the window
 *
 * Return: as for onesided_window_flush(). The epoch ends anyway.
 */
int onesided_window_complete(struct onesided_window *window);

/**
 * onesided_window_wait() - end a post, once its members have completed
 * @window: the window
 *
 * Return: 0, or the cause if a member is gone, which also ends the post.
 */
int onesided_window_wait(struct onesided_window *window);

/**
 * onesided_window_test() - end a post if its members have completed
 * @window: the window
 *
 * Return: 1 if they have, 0 if not yet, or an error of onesided_window_wait().
 */
int onesided_window_test(struct onesided_window *window);

#define ONESIDED_WINDOW_SHARED (1U << 16)

/**
 * onesided_window_lock() - lock a member's part, and open an epoch to it
 * @window: the window
 * @rank: the member, which may be the caller. Its process takes no part.
 * @flags: %ONESIDED_WINDOW_SHARED, or 0 for an exclusive lock
 * @timeout_ms: the longest wait; 0 only tries, and negative is no limit
 * @token: receives a number that rises with each grant, unless NULL
 *
 * Return: 0; -EOWNERDEAD if the lock is now HELD but an exclusive holder died
 * with it; or another negative errno: -EBUSY if it was only tried, -ETIME, or
 * the cause if the member is gone.
 */
int onesided_window_lock(struct onesided_window *window, unsigned int rank, unsigned int flags,
			 int timeout_ms, uint64_t *token);

/**
 * onesided_window_unlock() - flush, and release a member's lock
 * @window: the window
 * @rank: the member
 * @flags: %ONESIDED_F_CONSISTENT after repairing what a dead holder left, else 0
 *
 * Return: as for onesided_window_flush(). The epoch ends anyway.
 */
int onesided_window_unlock(struct onesided_window *window, unsigned int rank, unsigned int flags);

/**
 * onesided_window_lock_all() - take a shared lock on every member's part
 * @window: the window, with no lock or start open
 *
 * It goes in rank order. If it has to wait long while holding some, it releases
 * them and begins again, so it cannot deadlock against exclusive holders,
 * whatever their order.
 *
 * Return: 0; -EOWNERDEAD if all are now HELD but one had a dead holder; or the
 * cause if a member is gone, and then none is held.
 */
int onesided_window_lock_all(struct onesided_window *window);

/**
 * onesided_window_unlock_all() - flush, and release the locks of a lock-all
 * @window: the window
 *
 * Return: as for onesided_window_flush(). The epoch ends anyway.
 */
int onesided_window_unlock_all(struct onesided_window *window);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_H */
