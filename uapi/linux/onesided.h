/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_LINUX_ONESIDED_H
#define _UAPI_LINUX_ONESIDED_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * DOC: Calling convention
 *
 * There are three kinds of descriptor: a context (an open of /dev/onesided),
 * a ring and a queue. Each ioctl takes a pointer to a structure whose first
 * member is its size. A structure may grow: a shorter one than the kernel's is
 * extended with zeros, down to its first released size, and a longer one is
 * accepted if the rest is zero.
 * Reserved members must be zero, and members named out_* are written by the
 * kernel. The layout is the same for 32-bit and 64-bit callers.
 *
 * An ioctl that fails has changed nothing, unless it was its wait that failed, or
 * it is a close.
 * Its errno means:
 *
 * - ENOTTY: no such ioctl on this kind of descriptor
 * - E2BIG: the structure has a non-zero member that this kernel does not know
 * - EOPNOTSUPP: an unknown flag, opcode or option, or a reserved member is set
 * - EINVAL: a value that is understood but wrong
 * - EFAULT: a bad address, or memory that cannot be pinned as asked
 * - EPERM: the caller does not share the address space that opened the context
 * - EBADFD: the context or queue has been closed
 * - EBADF, EMFILE: a bad descriptor, or no room for a new one
 * - ENOENT: no such handle
 * - ENOKEY: no such key
 * - ERANGE: a range does not lie within its region
 * - ESTALE: the region's pages are no longer those that the process sees there
 * - EACCES: a write to a read-only region, or a privileged port
 * - EMSGSIZE: more inline data than %ONESIDED_INLINE_MAX, more pieces than
 *   %ONESIDED_PIECES_MAX, or a message of more buffers than
 *   %ONESIDED_BUFFERS_MAX or than the queue's depth
 * - EAGAIN: the queue is full
 * - ENOBUFS: the ring has too little unreserved room
 * - ETOOMANYREFS: a new size is less than what is held or reserved
 * - EDQUOT: a limit was reached, and out_limit says which; from a submission,
 *   the limit on the operations that a context's queues keep memory for
 * - ENOMEM: the kernel, or the opener's memory cgroup, is out of memory
 * - EEXIST: the name is taken, or the key has a name already
 * - EBUSY: the context has an event ring already
 * - EALREADY: the ring is armed already, or the operation is past cancelling
 * - ECOMM: a close has lost an inject
 * - ETIME: a wait reached its deadline
 * - EINTR: a wait was interrupted by a signal
 * - EADDRINUSE, EADDRNOTAVAIL, ENODEV: a listener's port is taken, its address
 *   is not this host's, or it insists on verbs and no RDMA device has that address
 * - EAFNOSUPPORT: the address is IPv6, which this host has turned off
 */

/**
 * DOC: Status of a ring entry
 *
 * An operation fails alone with:
 *
 * - ENOKEY: the peer has no such key, or has revoked it
 * - ESTALE: the key's region, or a local one, has gone stale
 * - ERANGE: the range does not lie within the key's
 * - EACCES: the key lacks the right
 * - ENOENT: the peer has published no such name
 * - EINVAL: an element or a counter is misaligned in the peer's memory
 * - EFAULT: an unregistered buffer, at either end, has a bad address
 * - EOVERFLOW: the message was longer than the receive, which holds its start
 * - ENOMSG: no message matches the probe, or has that claim; or the receiver
 *   discarded a message of several buffers
 * - EDQUOT: too many receives with a mask are waiting already
 * - EPIPE: the counter that it waits for was poisoned. Any other error that was
 *   counted there is passed on likewise.
 * - EBUSY: a lock that was only tried is taken
 * - ETIME: a lock was not granted within its timeout
 * - EDEADLK: the queue holds that lock, or waits for it, already
 * - EPERM: the queue does not hold the lock that it unlocks
 * - EOWNERDEAD: the lock is now HELD, but an exclusive holder died with it
 * - ENOLCK: there are too many locks on the connection, or at the peer
 * - ECANCELED: cancelled, or its region deregistered, or its queue closed; or
 *   the other end did one of those to its half of a message; or the lock before
 *   it in its batch failed, or a put, get or atomic before its fence
 * - ENOMEM: either end ran out of memory or of adapter resources
 *
 * When a peer goes down, the cause is the status of the peer-down event and of
 * every operation that was or will be submitted to that peer:
 *
 * - ESHUTDOWN: the peer disconnected, or closed its context
 * - ECONNRESET: the peer's process ended, or the connection broke
 * - ETIMEDOUT: the peer was silent, or its module owed an answer, for too long
 * - ECONNABORTED: this side disconnected
 * - ENETDOWN: the local RDMA device was removed
 * - EPROTO: the peer broke the wire protocol
 * - EHOSTUNREACH: there is no route to the address, or no host at it
 * - ENODEV: there is no RDMA device with fast registration on the route
 * - ECONNREFUSED: no context listens at the address
 * - EKEYREJECTED: the listener has another secret
 * - EPROTONOSUPPORT: the listener speaks another version of the wire protocol
 * - EMSGSIZE: the listener's MTU is too small for any RDMA packet
 * - EUSERS: the listener has too many peers
 * - ENOMEM: the connection's resources could not be had
 * - EDQUOT: they would pass the limit of this context's RDMA cgroup
 * - ENOTCONN: the peer went down so long ago that the cause is forgotten
 */

#define ONESIDED_DEVICE		"/dev/onesided"

#define ONESIDED_SECRET_MIN	16
#define ONESIDED_SECRET_MAX	1024
#define ONESIDED_NAME_MAX	255
#define ONESIDED_ADDRESSES_MAX	16
#define ONESIDED_INLINE_MAX	2048
#define ONESIDED_EAGER_MAX	32768
/* The longest put or get from a region that may share a frame. */
#define ONESIDED_PACK_MAX	4032
#define ONESIDED_BUFFERS_MAX	1024
#define ONESIDED_PIECES_MAX	65536
#define ONESIDED_RING_MAX	1048576U

/* As the peer of a flush: every peer that the queue has used. */
#define ONESIDED_PEER_ALL	0xffffffffU
/* As the peer of a receive, probe, claim or wait: none in particular. */
#define ONESIDED_PEER_ANY	0
/* As the peer of a receive, probe or claim: any peer of that home, which ANY omits. */
#define ONESIDED_PEER_AT(home)	(0x80000000U | (home))
/* As a deadline: wait without one. */
#define ONESIDED_FOREVER	0xffffffffffffffffULL

/**
 * enum onesided_limit_id - what a refused call ran into
 * @ONESIDED_LIMIT_MEMLOCK: bytes that the user has pinned (RLIMIT_MEMLOCK)
 * @ONESIDED_LIMIT_PEERS: peers of one context
 * @ONESIDED_LIMIT_LISTENERS: listeners of one context
 * @ONESIDED_LIMIT_REGIONS: regions of one context
 * @ONESIDED_LIMIT_KEYS: keys of one context
 * @ONESIDED_LIMIT_RING_ROOM: entries reserved in one ring
 * @ONESIDED_LIMIT_QUEUES: queues of one context
 */
enum onesided_limit_id {
	ONESIDED_LIMIT_MEMLOCK = 1,
	ONESIDED_LIMIT_PEERS,
	ONESIDED_LIMIT_LISTENERS,
	ONESIDED_LIMIT_REGIONS,
	ONESIDED_LIMIT_KEYS,
	ONESIDED_LIMIT_RING_ROOM,
	ONESIDED_LIMIT_QUEUES,
};

/**
 * struct onesided_limit - the details of EDQUOT and ENOBUFS
 * @id: one of &enum onesided_limit_id
 * @reserved: zero
 * @asked: the amount that the call asked for
 * @used: the amount in use before the call
 * @allowed: the limit
 */
struct onesided_limit {
	__u32 id;
	__u32 reserved;
	__aligned_u64 asked;
	__aligned_u64 used;
	__aligned_u64 allowed;
};

/**
 * struct onesided_address - an IP address and port
 * @family: AF_INET or AF_INET6
 * @port: the port, in host byte order
 * @scope_id: the interface of a link-local IPv6 address, otherwise zero
 * @ip: the address in network byte order; IPv4 uses four bytes, then zeros
 */
struct onesided_address {
	__u16 family;
	__u16 port;
	__u32 scope_id;
	__u8 ip[16];
};

/**
 * enum onesided_kind - the opcode of an operation, or the kind of an event
 * @ONESIDED_OP_PUT: copy local memory to the range that a key opens
 * @ONESIDED_OP_GET: copy from the range that a key opens to a local region
 * @ONESIDED_OP_FLUSH: complete once the queue's earlier work to the peer is
 *	visible there. It takes only a peer, which may be %ONESIDED_PEER_ALL. It
 *	reports a failure for which %ONESIDED_F_FENCE would cancel.
 * @ONESIDED_OP_LOOKUP: fetch the key published under the name at the address
 *	@local, of @length bytes. The entry has the key, its length, and its
 *	rights in @data.
 * @ONESIDED_OP_ATOMIC: combine each element of the range with its operand, as
 *	@atomic and @type say. The operands are in @region or inline, and so are
 *	the values to compare with, at @compare. With neither, there is one
 *	element, and @data and @compare are the values themselves.
 * @ONESIDED_OP_FETCH: the same, and return the old values: to @result in
 *	@result_region, or, with none, one element in the entry's @data
 * @ONESIDED_OP_LOCK: take the lock that the byte at @offset names, for this
 *	queue alone. The entry's @data is a number that rises with each grant.
 *	What follows to that peer in the same batch waits for the grant, and is
 *	cancelled without it.
 * @ONESIDED_OP_LOCK_SHARED: the same, shared with other such holders
 * @ONESIDED_OP_UNLOCK: flush, then release the lock taken at @key and @offset
 * @ONESIDED_OP_SEND: send a message with @tag and @data in @space. It completes
 *	when its buffer may be reused. Without a region, @local is an address.
 * @ONESIDED_OP_SEND_SYNC: the same, but not before a receive has taken it
 * @ONESIDED_OP_RECV: receive the first message in @space, from @peer or any,
 *	whose tag equals @tag outside the bits of @ignore; or, with none of those
 *	four, the one with @claim. Without a region, @local is an address. The
 *	entry has the message's peer, tag, data, buffers and full length.
 * @ONESIDED_OP_PROBE: describe the message that such a receive would get now
 * @ONESIDED_OP_CLAIM: the same, and set it aside under the entry's @claim
 * @ONESIDED_OP_DISCARD: drop the message with @claim
 * @ONESIDED_OP_SIZES: write the length of each buffer of the message with
 *	@claim to the address @local, as 64-bit words in at most @length bytes
 * @ONESIDED_OP_WAIT: end when @gate has reached @gate_value. It fails if the
 *	counter has more errors than @data first, or if @peer, unless that is any,
 *	goes down first. The entry's @data is the counter's value.
 * @ONESIDED_EVENT_PEER_UP: a peer was admitted; the entry has its address, and
 *	its &enum onesided_link in @data
 * @ONESIDED_EVENT_PEER_DOWN: a peer is gone, or dialling it failed. The status
 *	is the cause. No event of that peer's follows this one.
 * @ONESIDED_EVENT_LISTENER_DOWN: the device under a listener was removed; the
 *	entry has the listener's address, and its handle in @data
 * @ONESIDED_EVENT_PUT: a peer's notifying put has landed
 * @ONESIDED_EVENT_GET: a peer's notifying get has finished reading
 * @ONESIDED_EVENT_FLOOD: a peer has as many messages here as it may, and is
 *	held back until some are received
 * @ONESIDED_EVENT_STALE: the memory under the region whose handle is in @data
 *	was unmapped, moved, dropped or replaced. Nothing touches its old pages any
 *	more, and every use fails with ESTALE. It is still to be deregistered.
 */
enum onesided_kind {
	ONESIDED_OP_PUT = 1,
	ONESIDED_OP_GET,
	ONESIDED_OP_FLUSH,
	ONESIDED_OP_LOOKUP,
	ONESIDED_OP_ATOMIC,
	ONESIDED_OP_FETCH,
	ONESIDED_OP_LOCK,
	ONESIDED_OP_LOCK_SHARED,
	ONESIDED_OP_UNLOCK,
	ONESIDED_OP_SEND,
	ONESIDED_OP_SEND_SYNC,
	ONESIDED_OP_RECV,
	ONESIDED_OP_PROBE,
	ONESIDED_OP_CLAIM,
	ONESIDED_OP_DISCARD,
	ONESIDED_OP_SIZES,
	ONESIDED_OP_WAIT,

	ONESIDED_EVENT_PEER_UP = 128,
	ONESIDED_EVENT_PEER_DOWN,
	ONESIDED_EVENT_LISTENER_DOWN,
	ONESIDED_EVENT_PUT,
	ONESIDED_EVENT_GET,
	ONESIDED_EVENT_FLOOD,
	ONESIDED_EVENT_STALE,
};

/**
 * enum onesided_op_flags - flags of an operation
 * @ONESIDED_F_DEFER: accept it, but do not start it before the queue's next
 *	operation without this flag, or a commit
 * @ONESIDED_F_NO_WAKE: write its entry, but wake nobody for it
 * @ONESIDED_F_FENCE: start it only when the queue's earlier work to this peer
 *	is visible there; and cancel it if a put, get or atomic of that work has
 *	failed, unless the failed entry was taken before this was submitted
 * @ONESIDED_F_NOTIFY: put or get: give the target an event that carries @data,
 *	once all the bytes have moved
 * @ONESIDED_F_INLINE: put, atomic, fetch or send: @local is an address, whose
 *	bytes are copied during the submission
 * @ONESIDED_F_INJECT: an inline put, atomic or send: write no entry unless it
 *	fails, and deliver it even if the context is closed first
 * @ONESIDED_F_TRY: lock: do not wait
 * @ONESIDED_F_CONSISTENT: unlock: what a dead holder left has been repaired
 * @ONESIDED_F_MORE: send or receive: the next operation of this call is the
 *	message's next buffer. That has the same opcode, and otherwise only
 *	@user_data, its memory, and the flags DEFER, NO_WAKE and MORE. Each sent
 *	buffer has an entry; a receive has one, with the first @user_data.
 * @ONESIDED_F_QUIET: with @counter: write no entry, whatever happens. Its place
 *	in the queue is free by the time the counter shows its end.
 * @ONESIDED_F_POISON: with @target_counter_key: count an error there, EPIPE, in
 *	place of a success
 * @ONESIDED_F_VECTOR: put or get: @shapes is the address of two of
 *	&struct onesided_shape, the local one and then the remote one. They and
 *	their pieces are copied during the submission.
 * @ONESIDED_F_LINGER: an inline put, atomic or send: deliver it as an inject is
 *	delivered at a close, but write its entry
 * @ONESIDED_F_ARRIVED: send: complete only once a probe at the peer would find it.
 *	With %ONESIDED_F_FENCE, on any operation: also wait until the queue's earlier
 *	messages and notifications are in the peer's module, which may need its
 *	process to make room. What follows to that peer waits too.
 * @ONESIDED_F_AFTER_FAILURE: with %ONESIDED_F_FENCE: cancel it, as after a failure.
 *	This is for a library that has taken a failed entry, and not yet told its program.
 */
enum onesided_op_flags {
	ONESIDED_F_DEFER = 1 << 0,
	ONESIDED_F_NO_WAKE = 1 << 1,
	ONESIDED_F_FENCE = 1 << 2,
	ONESIDED_F_NOTIFY = 1 << 3,
	ONESIDED_F_INLINE = 1 << 4,
	ONESIDED_F_INJECT = 1 << 5,
	ONESIDED_F_TRY = 1 << 6,
	ONESIDED_F_CONSISTENT = 1 << 7,
	ONESIDED_F_MORE = 1 << 8,
	ONESIDED_F_QUIET = 1 << 9,
	ONESIDED_F_POISON = 1 << 10,
	ONESIDED_F_VECTOR = 1 << 11,
	ONESIDED_F_LINGER = 1 << 12,
	ONESIDED_F_ARRIVED = 1 << 13,
	ONESIDED_F_AFTER_FAILURE = 1 << 14,
};

/**
 * enum onesided_atomic - what an element becomes
 * @ONESIDED_ADD: the sum; integers wrap
 * @ONESIDED_AND: the bitwise and; integers only
 * @ONESIDED_OR: the bitwise or; integers only
 * @ONESIDED_XOR: the bitwise exclusive or; integers only
 * @ONESIDED_MIN: the lesser; a NaN loses, and -0 is less than +0
 * @ONESIDED_MAX: the greater, likewise
 * @ONESIDED_PRODUCT: the product; integers wrap
 * @ONESIDED_SWAP: the operand
 * @ONESIDED_LOAD: itself; a fetch only, which takes no operands
 * @ONESIDED_COMPARE_SWAP: the operand, if it equals its @compare bit for bit
 */
enum onesided_atomic {
	ONESIDED_ADD = 1,
	ONESIDED_AND,
	ONESIDED_OR,
	ONESIDED_XOR,
	ONESIDED_MIN,
	ONESIDED_MAX,
	ONESIDED_PRODUCT,
	ONESIDED_SWAP,
	ONESIDED_LOAD,
	ONESIDED_COMPARE_SWAP,
};

/**
 * enum onesided_type - the type of an element; a value in a 64-bit member has
 *	its bits at the low end, and zeros above them
 * @ONESIDED_U8: uint8_t
 * @ONESIDED_S8: int8_t
 * @ONESIDED_U16: uint16_t
 * @ONESIDED_S16: int16_t
 * @ONESIDED_U32: uint32_t
 * @ONESIDED_S32: int32_t
 * @ONESIDED_U64: uint64_t
 * @ONESIDED_S64: int64_t
 * @ONESIDED_FLOAT: IEEE binary32, rounded to nearest even
 * @ONESIDED_DOUBLE: IEEE binary64, likewise
 */
enum onesided_type {
	ONESIDED_U8 = 1,
	ONESIDED_S8,
	ONESIDED_U16,
	ONESIDED_S16,
	ONESIDED_U32,
	ONESIDED_S32,
	ONESIDED_U64,
	ONESIDED_S64,
	ONESIDED_FLOAT,
	ONESIDED_DOUBLE,
};

/**
 * struct onesided_counter - any 16 bytes of a region, aligned to 16
 * @value: how many operations have succeeded. It rises after their data has
 *	landed, so load it with acquire order.
 * @errors: how many have failed. It rises after @status is written.
 * @status: why the last one did
 *
 * The process may write it, but that wakes nobody.
 */
struct onesided_counter {
	__aligned_u64 value;
	__u32 errors;
	__s32 status;
} __attribute__((aligned(16)));

/**
 * struct onesided_counter_ref - where a local counter is
 * @region: its region's handle, or zero for no counter
 * @offset: its offset there
 */
struct onesided_counter_ref {
	__u32 region;
	__u32 offset;
};

/**
 * struct onesided_piece - a run of bytes in a list
 * @offset: counted from the operation's @local or @offset
 * @length: its length, which may be zero
 */
struct onesided_piece {
	__aligned_u64 offset;
	__aligned_u64 length;
};

/**
 * struct onesided_shape - how an operation's bytes lie at one end
 * @pieces: the address of an array of &struct onesided_piece, or zero
 * @count: with @pieces, count[0] is their number, up to %ONESIDED_PIECES_MAX.
 *	Without, the blocks in each dimension, innermost first; zero means one.
 * @reserved: zero
 * @block: without @pieces, the bytes in each block. A shape that is all zero
 *	is one run of the operation's length.
 * @stride: without @pieces, the bytes from one block to the next, by dimension
 *
 * Both shapes hold exactly the operation's length. A notification gives the
 * range from the operation's offset to the end of its farthest piece.
 */
struct onesided_shape {
	__aligned_u64 pieces;
	__u32 count[3];
	__u32 reserved;
	__aligned_u64 block;
	__aligned_u64 stride[3];
};

/**
 * struct onesided_op - one operation; members that it does not use are zero
 * @opcode: an ONESIDED_OP_* of &enum onesided_kind
 * @flags: a mask of &enum onesided_op_flags
 * @peer: the peer's handle
 * @user_data: comes back in the operation's entry
 * @key: the peer's key
 * @tag: a message's tag
 * @offset: where the remote bytes start, counted from the start of the key
 * @claim: a claimed message
 * @length: how many bytes; zero is allowed, and then needs no region
 * @local: where the local bytes start: an offset into @region, or an address
 * @region: the handle of the local region
 * @atomic: one of &enum onesided_atomic
 * @type: one of &enum onesided_type
 * @space: messages match only within one; the library uses those from 0xff00
 * @data: 64 bits for the target's entry, an operand, or the errors that a wait allows
 * @compare: for %ONESIDED_COMPARE_SWAP
 * @ignore: the bits of @tag that need not match
 * @timeout_ns: how long a lock may wait once sent, or zero for as long as it takes
 * @shapes: see %ONESIDED_F_VECTOR
 * @result: where a fetch puts the old values, in @result_region
 * @result_region: the handle of that region
 * @target_counter_offset: where that counter is, from the start of its key
 * @target_counter_key: put, get, atomic or fetch: a key to a counter of the
 *	peer's, which rises by one when the operation has had all its effect. A put
 *	of no bytes then needs no other key.
 * @counter: a local counter, which counts the operation's end, before its entry
 * @gate: a local counter. A put, get, atomic or fetch starts only when that has
 *	reached @gate_value, and holds nothing back meanwhile. If it has an error
 *	first, the operation fails with the counter's status.
 * @gate_value: see @gate
 */
struct onesided_op {
	__u16 opcode;
	__u16 flags;
	__u32 peer;
	__aligned_u64 user_data;
	union {
		__aligned_u64 key;
		__aligned_u64 tag;
	};
	union {
		__aligned_u64 offset;
		__aligned_u64 claim;
	};
	__aligned_u64 length;
	__aligned_u64 local;
	__u32 region;
	__u8 atomic;
	__u8 type;
	__u16 space;
	__aligned_u64 data;
	union {
		__aligned_u64 compare;
		__aligned_u64 ignore;
		__aligned_u64 timeout_ns;
		__aligned_u64 shapes;
	};
	__aligned_u64 result;
	__u32 result_region;
	__u32 target_counter_offset;
	__aligned_u64 target_counter_key;
	struct onesided_counter_ref counter;
	struct onesided_counter_ref gate;
	__aligned_u64 gate_value;
};

/**
 * enum onesided_entry_flags - flags of a ring entry
 * @ONESIDED_ENTRY_MAYBE: the operation failed, but may have had some or all of
 *	its effect. A failure without this flag had none.
 * @ONESIDED_ENTRY_EARLIER: a flush or unlock has done its work, and its status is
 *	that of a put, get or atomic before it
 */
enum onesided_entry_flags {
	ONESIDED_ENTRY_MAYBE = 1 << 0,
	ONESIDED_ENTRY_EARLIER = 1 << 1,
};

/**
 * struct onesided_entry - the end of an operation, or an event
 * @kind: one of &enum onesided_kind
 * @flags: a mask of &enum onesided_entry_flags
 * @status: zero, or a negative errno
 * @peer: the peer's handle
 * @buffers: how many a received, probed or claimed message has
 * @user_data: the operation's; zero in an event
 * @queue_data: that of the operation's queue; in a peer's event, its home or zero
 * @data: a notification's or a message's 64 bits, or a result
 * @key: the key that was used or looked up
 * @offset: where the range starts, counted from the start of the key
 * @length: the bytes moved, which is zero on failure; but after EOVERFLOW, the
 *	length of the whole message
 * @tag: a message's tag
 * @claim: what names a message that was claimed; never zero
 * @address: in peer and listener events, instead of the range
 */
struct onesided_entry {
	__u16 kind;
	__u16 flags;
	__s32 status;
	__u32 peer;
	__u32 buffers;
	__aligned_u64 user_data;
	__aligned_u64 queue_data;
	__aligned_u64 data;
	union {
		struct {
			__aligned_u64 key;
			__aligned_u64 offset;
			__aligned_u64 length;
		};
		struct {
			__aligned_u64 tag;
			__aligned_u64 claim;
		};
		struct onesided_address address;
	};
};

/**
 * enum onesided_ring_flags - flags in a ring's header
 * @ONESIDED_RING_BACKLOG: events wait in the kernel for room. After taking
 *	entries, let them in with a wait for zero entries. Any poll, arm or wait
 *	lets them in too.
 * @ONESIDED_RING_GATHERING: operations may be waiting in a submission ring, or for more
 *	to share their frame. On finding the ring empty, send them off with a
 *	wait for zero entries. Any other wait, a commit, a poll or an arm does so too.
 */
enum onesided_ring_flags {
	ONESIDED_RING_BACKLOG = 1 << 0,
	ONESIDED_RING_GATHERING = 1 << 1,
};

/**
 * struct onesided_ring_header - the start of a ring's mapping
 * @tail: entries ever written. The kernel stores it with release order, and
 *	the reader loads it with acquire order.
 * @flags: a mask of &enum onesided_ring_flags, written by the kernel
 * @mask: entry number n is at @entries[n & @mask]
 * @pad1: keeps the two writers on separate cache lines
 * @head: entries ever taken. The reader stores it with release order once it
 *	has copied them out, which returns their room to their queues.
 * @pad2: unused
 * @entries: the entries
 *
 * The kernel reads nothing here but @head, and ignores a value of it that is
 * behind an earlier one or ahead of @tail.
 */
struct onesided_ring_header {
	__u32 tail;
	__u32 flags;
	__u32 mask;
	__u32 pad1[29];
	__u32 head;
	__u32 pad2[31];
	struct onesided_entry entries[];
};

#define ONESIDED_SQ_SLOTS	128
/* The longest operation in a slot: one that has a region or receives, and any other. */
#define ONESIDED_SQ_LENGTH	4096
#define ONESIDED_SQ_BYTES	64
#define ONESIDED_SQ_FLAGS	(ONESIDED_F_NO_WAKE | ONESIDED_F_NOTIFY | ONESIDED_F_INLINE | \
				 ONESIDED_F_INJECT | ONESIDED_F_LINGER)

/**
 * struct onesided_sq_slot - an operation in a submission ring
 * @op: the members of &struct onesided_op before @result; the others are zero.
 *	It is a put, get, atomic, fetch, plain send or receive, whose flags are
 *	among %ONESIDED_SQ_FLAGS.
 * @bytes: those that a submission would have copied from the address @local
 */
struct onesided_sq_slot {
	__aligned_u64 op[9];
	__u8 bytes[ONESIDED_SQ_BYTES];
};

/**
 * struct onesided_sq_invitation - the operations that are worth posting
 * @opcode: as in the last one that was submitted
 * @flags: likewise
 * @peer: likewise
 * @region: likewise
 * @reserved: zero
 * @region_length: the length of @region
 */
struct onesided_sq_invitation {
	__u16 opcode;
	__u16 flags;
	__u32 peer;
	__u32 region;
	__u32 reserved;
	__aligned_u64 region_length;
};

/**
 * struct onesided_sq - a queue's submission ring: its mapping, shared and at offset 0
 * @limit: written by the kernel. While slot number n is before it, counting
 *	modulo 2^32, the kernel is sure to come for that slot by itself, within
 *	%ONESIDED_OPT_GATHER_US, and the queue has room for it.
 * @pad1: unused
 * @invitation: written by the kernel, before it raises @limit
 * @pad2: keeps the two writers on separate cache lines
 * @tail: slots ever posted, written by the process
 * @pad3: unused
 * @slots: slot number n is at @slots[n % %ONESIDED_SQ_SLOTS]
 *
 * To post: load @limit with acquire order; if @tail is before it, fill that slot
 * and store @tail + 1 with release order. Then, after a full barrier, load @limit
 * again, and commit if the slot is no longer before it.
 *
 * What is posted comes before the queue's next ioctl, and before a later disconnect,
 * deregistration or close. An operation that a submission would refuse gets a failed
 * entry instead.
 */
struct onesided_sq {
	__u32 limit;
	__u32 pad1;
	struct onesided_sq_invitation invitation;
	__u32 pad2[24];
	__u32 tail;
	__u32 pad3[31];
	struct onesided_sq_slot slots[ONESIDED_SQ_SLOTS];
};

#define ONESIDED_IOCTL_TYPE	0x1b	/* shared with RDMA's own, from 0xa0 */

/* On a context. */
#define ONESIDED_IOC_CLOSE		_IO(ONESIDED_IOCTL_TYPE, 0xa0)
#define ONESIDED_IOC_OPTION		_IO(ONESIDED_IOCTL_TYPE, 0xa1)
#define ONESIDED_IOC_LISTEN		_IO(ONESIDED_IOCTL_TYPE, 0xa2)
#define ONESIDED_IOC_UNLISTEN		_IO(ONESIDED_IOCTL_TYPE, 0xa3)
#define ONESIDED_IOC_CONNECT		_IO(ONESIDED_IOCTL_TYPE, 0xa4)
#define ONESIDED_IOC_DISCONNECT		_IO(ONESIDED_IOCTL_TYPE, 0xa5)
#define ONESIDED_IOC_REGISTER		_IO(ONESIDED_IOCTL_TYPE, 0xa6)
#define ONESIDED_IOC_DEREGISTER		_IO(ONESIDED_IOCTL_TYPE, 0xa7)
#define ONESIDED_IOC_KEY_CREATE		_IO(ONESIDED_IOCTL_TYPE, 0xa8)
#define ONESIDED_IOC_KEY_PUBLISH	_IO(ONESIDED_IOCTL_TYPE, 0xa9)
#define ONESIDED_IOC_KEY_REVOKE		_IO(ONESIDED_IOCTL_TYPE, 0xaa)
#define ONESIDED_IOC_RING_CREATE	_IO(ONESIDED_IOCTL_TYPE, 0xab)
#define ONESIDED_IOC_QUEUE_CREATE	_IO(ONESIDED_IOCTL_TYPE, 0xac)
#define ONESIDED_IOC_HOLD		_IO(ONESIDED_IOCTL_TYPE, 0xad)

/* On a ring. */
#define ONESIDED_IOC_RING_WAIT		_IO(ONESIDED_IOCTL_TYPE, 0xc0)
#define ONESIDED_IOC_RING_ARM		_IO(ONESIDED_IOCTL_TYPE, 0xc1)
#define ONESIDED_IOC_RING_RESIZE	_IO(ONESIDED_IOCTL_TYPE, 0xc2)
#define ONESIDED_IOC_RING_HELP		_IO(ONESIDED_IOCTL_TYPE, 0xc3)

/* On a queue. */
#define ONESIDED_IOC_SUBMIT		_IO(ONESIDED_IOCTL_TYPE, 0xd0)
#define ONESIDED_IOC_CANCEL		_IO(ONESIDED_IOCTL_TYPE, 0xd1)
#define ONESIDED_IOC_QUEUE_RESIZE	_IO(ONESIDED_IOCTL_TYPE, 0xd2)
#define ONESIDED_IOC_QUEUE_CLOSE	_IO(ONESIDED_IOCTL_TYPE, 0xd3)

/**
 * struct onesided_cmd_close - ONESIDED_IOC_CLOSE, ONESIDED_IOC_QUEUE_CLOSE
 * @size: sizeof(struct onesided_cmd_close)
 * @flags: zero
 *
 * Cancels what has not finished, and returns when every operation has ended.
 * Injects are delivered first, for as long as their receivers go on receiving. They
 * are given up after three quarters of the deadline, or 30 seconds, with no sign of
 * that. If one is lost meanwhile, the close is complete but fails with ECOMM.
 * Closing a context also disconnects its peers and releases its memory; its
 * rings can still be read, and poll as hung up. The last close(2) does the same
 * without waiting.
 */
struct onesided_cmd_close {
	__u32 size;
	__u32 flags;
};

/**
 * enum onesided_option - a setting of a context
 * @ONESIDED_OPT_DEADLINE_MS: the time within which a failure is reported, for
 *	peers made from now on: 200 to 3,600,000, by default 5,000
 * @ONESIDED_OPT_SPIN_US: how long a waiter polls before it sleeps: 0 to 10,000,
 *	by default 200
 * @ONESIDED_OPT_EAGER_BYTES: the longest message that is sent before it is
 *	matched: 0 to %ONESIDED_EAGER_MAX, by default 16,384
 * @ONESIDED_OPT_MAX_ENVELOPES: how many messages each peer made from now on may
 *	have here: 1 to 1,048,576, by default 65,536
 * @ONESIDED_OPT_MAX_STORED: how many bytes of their data, not counting messages
 *	of up to 64: 0 to 2^30, by default 2^22
 * @ONESIDED_OPT_PACK_BYTES: the longest put, get or piece of a vector that is
 *	copied into a frame, and not moved directly: 0 to %ONESIDED_PACK_MAX, by
 *	default 1,024
 * @ONESIDED_OPT_LINK: %ONESIDED_LINK_VERBS keeps listeners and dials made from
 *	now on to an RDMA device, even within one host; by default
 *	%ONESIDED_LINK_ANY
 * @ONESIDED_OPT_GATHER_US: the longest that an operation of a burst waits for others
 *	to share its frame: 0, for never, to 10,000, by default 500
 */
enum onesided_option {
	ONESIDED_OPT_DEADLINE_MS,
	ONESIDED_OPT_SPIN_US,
	ONESIDED_OPT_EAGER_BYTES,
	ONESIDED_OPT_MAX_ENVELOPES,
	ONESIDED_OPT_MAX_STORED,
	ONESIDED_OPT_PACK_BYTES,
	ONESIDED_OPT_LINK,
	ONESIDED_OPT_GATHER_US,
};

/**
 * enum onesided_link - what carries a connection
 * @ONESIDED_LINK_ANY: as an option: the same-host link where both ends allow it
 * @ONESIDED_LINK_VERBS: an RDMA device
 * @ONESIDED_LINK_LOCAL: copies between two contexts of one network namespace;
 *	not a value of the option
 */
enum onesided_link {
	ONESIDED_LINK_ANY,
	ONESIDED_LINK_VERBS,
	ONESIDED_LINK_LOCAL,
};

#define ONESIDED_OPTION_SET	0x1U

/**
 * struct onesided_cmd_option - ONESIDED_IOC_OPTION
 * @size: sizeof(struct onesided_cmd_option)
 * @flags: %ONESIDED_OPTION_SET to change the option, zero to read it
 * @option: one of &enum onesided_option
 * @reserved: zero
 * @value: the value to set, or the value read
 */
struct onesided_cmd_option {
	__u32 size;
	__u32 flags;
	__u32 option;
	__u32 reserved;
	__aligned_u64 value;
};

#define ONESIDED_LISTEN_HOME	0x1U

/**
 * struct onesided_cmd_endpoint - ONESIDED_IOC_LISTEN, ONESIDED_IOC_CONNECT
 * @size: sizeof(struct onesided_cmd_endpoint)
 * @flags: for a listener, %ONESIDED_LISTEN_HOME or zero; for a dial, zero
 * @address: where to listen or dial. A listener may give the wildcard address,
 *	and port 0 to have a free port chosen and written back.
 * @secret: the address of the listener's secret
 * @secret_length: %ONESIDED_SECRET_MIN to %ONESIDED_SECRET_MAX bytes
 * @out_handle: the listener's or peer's handle, never zero
 * @out_limit: see &struct onesided_limit
 * @home: for a dial, the home to make it from, or zero; for a listener, zero
 * @reserved: zero
 * @others: for a dial, the address of an array of &struct onesided_address at
 *	which the same listener may be, or zero
 * @other_count: its length, below %ONESIDED_ADDRESSES_MAX
 * @reserved2: zero
 *
 * Connecting returns at once, and a peer event follows. If the context that
 * listens at @address has itself dialled this one, the handle is that of the
 * connection it made. @others are tried in turn, within the one deadline, and
 * the event has the address that was tried last.
 *
 * A home is a listener, at one IP address, that keeps its peers apart from the
 * context's others: those that it admits, and those dialled from it. Closing it
 * disconnects them. It has one connection to each other home, so every dial of
 * that address and secret gives the same handle, until the peer has gone down.
 * A receive that names the latest handle also finds the messages that earlier
 * connections have left, and those first. Only a new connection has events.
 */
struct onesided_cmd_endpoint {
	__u32 size;
	__u32 flags;
	struct onesided_address address;
	__aligned_u64 secret;
	__u32 secret_length;
	__u32 out_handle;
	struct onesided_limit out_limit;
	__u32 home;
	__u32 reserved;
	__aligned_u64 others;
	__u32 other_count;
	__u32 reserved2;
};

/**
 * struct onesided_cmd_handle - ONESIDED_IOC_UNLISTEN, ONESIDED_IOC_DISCONNECT,
 *	ONESIDED_IOC_DEREGISTER
 * @size: sizeof(struct onesided_cmd_handle)
 * @handle: the listener, peer or region
 *
 * Disconnecting returns at once, and a peer-down event follows. Deregistering
 * revokes the region's keys, cancels the operations that use it, and returns
 * when nothing can touch its memory.
 */
struct onesided_cmd_handle {
	__u32 size;
	__u32 handle;
};

#define ONESIDED_HOLD_NOTIFICATIONS	0x1U

/**
 * struct onesided_cmd_hold - ONESIDED_IOC_HOLD
 * @size: sizeof(struct onesided_cmd_hold)
 * @flags: %ONESIDED_HOLD_NOTIFICATIONS to hold them back, zero to let them come
 * @home: the home whose peers this is about, now and later
 * @reserved: zero
 *
 * A peer that is held gets no more credit for notifications, as if the event ring
 * were full. So at most 128 more come from it, and other events still do.
 */
struct onesided_cmd_hold {
	__u32 size;
	__u32 flags;
	__u32 home;
	__u32 reserved;
};

#define ONESIDED_REGION_READ_ONLY	0x1U

/**
 * struct onesided_cmd_register - ONESIDED_IOC_REGISTER
 * @size: sizeof(struct onesided_cmd_register)
 * @flags: %ONESIDED_REGION_READ_ONLY if the memory will only be read
 * @address: where the memory starts, with any alignment
 * @length: its length, which may be zero
 * @out_handle: the region's handle, never zero
 * @reserved: zero
 * @out_limit: see &struct onesided_limit
 */
struct onesided_cmd_register {
	__u32 size;
	__u32 flags;
	__aligned_u64 address;
	__aligned_u64 length;
	__u32 out_handle;
	__u32 reserved;
	struct onesided_limit out_limit;
};

/**
 * enum onesided_rights - what a key allows
 * @ONESIDED_READ: get
 * @ONESIDED_WRITE: put
 * @ONESIDED_ATOMIC: atomic and fetch
 * @ONESIDED_LOCK: take locks
 * @ONESIDED_COUNT: add to counters
 */
enum onesided_rights {
	ONESIDED_READ = 1 << 0,
	ONESIDED_WRITE = 1 << 1,
	ONESIDED_ATOMIC = 1 << 2,
	ONESIDED_LOCK = 1 << 3,
	ONESIDED_COUNT = 1 << 4,
};

/**
 * struct onesided_cmd_key_create - ONESIDED_IOC_KEY_CREATE
 * @size: sizeof(struct onesided_cmd_key_create)
 * @flags: zero
 * @region: the region's handle
 * @rights: a mask of &enum onesided_rights, not empty
 * @offset: where the key's range starts in the region
 * @length: the range's length
 * @out_key: the key, random and never zero
 * @out_limit: see &struct onesided_limit
 */
struct onesided_cmd_key_create {
	__u32 size;
	__u32 flags;
	__u32 region;
	__u32 rights;
	__aligned_u64 offset;
	__aligned_u64 length;
	__aligned_u64 out_key;
	struct onesided_limit out_limit;
};

/**
 * struct onesided_cmd_key_publish - ONESIDED_IOC_KEY_PUBLISH
 * @size: sizeof(struct onesided_cmd_key_publish)
 * @name_length: 1 to %ONESIDED_NAME_MAX bytes
 * @name: the address of the name, which is compared byte for byte
 * @key: the key that every peer may look up, until it is revoked
 */
struct onesided_cmd_key_publish {
	__u32 size;
	__u32 name_length;
	__aligned_u64 name;
	__aligned_u64 key;
};

/**
 * struct onesided_cmd_key_revoke - ONESIDED_IOC_KEY_REVOKE
 * @size: sizeof(struct onesided_cmd_key_revoke)
 * @flags: zero
 * @key: the key
 *
 * Returns when no peer can read or write through the key any more.
 */
struct onesided_cmd_key_revoke {
	__u32 size;
	__u32 flags;
	__aligned_u64 key;
};

/**
 * struct onesided_cmd_ring - ONESIDED_IOC_RING_CREATE, ONESIDED_IOC_RING_RESIZE
 * @size: sizeof(struct onesided_cmd_ring)
 * @flags: zero
 * @entries: the ring's capacity, 1 to %ONESIDED_RING_MAX
 * @event_entries: how many of those are reserved for events. One ring of a
 *	context may have some, and a resize cannot add the first or take the last.
 * @out_fd: on creation, the ring's descriptor. It polls readable while the
 *	ring holds an entry that wakes.
 * @out_map_length: how many bytes to mmap, shared and at offset 0. A resize
 *	moves the contents to new memory, which must be mapped afresh.
 */
struct onesided_cmd_ring {
	__u32 size;
	__u32 flags;
	__u32 entries;
	__u32 event_entries;
	__s32 out_fd;
	__u32 out_map_length;
};

/**
 * struct onesided_cmd_wait - ONESIDED_IOC_RING_WAIT
 * @size: sizeof(struct onesided_cmd_wait)
 * @entries: return when the ring holds this many, one of which wakes; zero
 *	returns at once. Only an entry that wakes makes a sleeper count again.
 * @deadline_ns: a time on CLOCK_MONOTONIC, or %ONESIDED_FOREVER
 */
struct onesided_cmd_wait {
	__u32 size;
	__u32 entries;
	__aligned_u64 deadline_ns;
};

/**
 * struct onesided_cmd_help - ONESIDED_IOC_RING_HELP
 * @size: sizeof(struct onesided_cmd_help)
 * @flags: zero
 *
 * Does for a moment what a wait does, and does not sleep but for page faults: it
 * polls the link, and copies or pins unregistered memory. From then on the
 * kernel's worker leaves that memory alone for a clock tick or two, until it
 * finds some that the process has not come back for, or the process polls or
 * arms the ring's descriptor.
 */
struct onesided_cmd_help {
	__u32 size;
	__u32 flags;
};

/**
 * struct onesided_cmd_arm - ONESIDED_IOC_RING_ARM
 * @size: sizeof(struct onesided_cmd_arm)
 * @eventfd: signalled once, as soon as the ring holds an entry that wakes,
 *	which may be now
 */
struct onesided_cmd_arm {
	__u32 size;
	__s32 eventfd;
};

/**
 * struct onesided_cmd_queue - ONESIDED_IOC_QUEUE_CREATE,
 *	ONESIDED_IOC_QUEUE_RESIZE
 * @size: sizeof(struct onesided_cmd_queue)
 * @flags: zero
 * @ring_fd: on creation, the ring that gets the queue's entries; else zero
 * @depth: how many operations may be accepted and not yet taken from the ring.
 *	That much of the ring is reserved.
 * @queue_data: on creation, a value for each of the queue's entries; else zero
 * @out_fd: on creation, the queue's descriptor
 * @reserved: zero
 * @out_limit: see &struct onesided_limit
 * @recv_ring_fd: on creation with @recv_depth, the ring for those entries, which
 *	may be the same one; else zero
 * @recv_depth: if not zero, receives, probes, claims, discards and sizes have
 *	this much room to themselves, and @depth may be zero. A resize cannot
 *	give a queue its first such room, or take its last.
 */
struct onesided_cmd_queue {
	__u32 size;
	__u32 flags;
	__s32 ring_fd;
	__u32 depth;
	__aligned_u64 queue_data;
	__s32 out_fd;
	__u32 reserved;
	struct onesided_limit out_limit;
	__s32 recv_ring_fd;
	__u32 recv_depth;
};

#define ONESIDED_SUBMIT_RESTARTABLE	0x1U

/**
 * struct onesided_cmd_submit - ONESIDED_IOC_SUBMIT
 * @size: sizeof(struct onesided_cmd_submit)
 * @op_size: sizeof(struct onesided_op), which grows like any other structure
 * @ops: the address of an array of &struct onesided_op
 * @count: its length; zero commits, which starts the deferred operations, and
 *	sends those that are being gathered
 * @wait_entries: if all are accepted, wait as ONESIDED_IOC_RING_WAIT does, on
 *	the ring that the queue was made with as @ring_fd
 * @deadline_ns: the deadline of that wait
 * @flags: %ONESIDED_SUBMIT_RESTARTABLE or zero
 * @out_accepted: zero; see below
 *
 * Operations are accepted in order, up to the first that is refused. The ioctl
 * returns how many were accepted, however the wait ended. If that is none, it
 * fails with the errno of the refusal, or of the wait. A refusal also takes back
 * everything from the call's first lock on, so that no section is cut in two;
 * likewise all of that is deferred if the call's last operation is. The buffers
 * of one message are accepted together, and deferred if the last one is.
 *
 * With %ONESIDED_SUBMIT_RESTARTABLE, a signal handler ends the wait with EINTR, and
 * @out_accepted then says how many were accepted. Calling again with that structure
 * only waits, and is what the kernel does by itself under SA_RESTART.
 */
struct onesided_cmd_submit {
	__u32 size;
	__u32 op_size;
	__aligned_u64 ops;
	__u32 count;
	__u32 wait_entries;
	__aligned_u64 deadline_ns;
	__u32 flags;
	__u32 out_accepted;
};

#define ONESIDED_CANCEL_UNMATCHED	0x1U

/**
 * struct onesided_cmd_cancel - ONESIDED_IOC_CANCEL
 * @size: sizeof(struct onesided_cmd_cancel)
 * @flags: zero, or %ONESIDED_CANCEL_UNMATCHED to spare a send whose message has been
 *	matched or claimed. Only its entry then says whether it was cancelled.
 * @user_data: that of the queue's operations to cancel
 *
 * Succeeds if at least one will end with ECANCELED. Fails with EALREADY if
 * those that match will end by themselves, as a receive that has its message
 * does, and with ENOENT if none matches. Cancelling one buffer of a message
 * cancels all that have not ended.
 */
struct onesided_cmd_cancel {
	__u32 size;
	__u32 flags;
	__aligned_u64 user_data;
};

#endif /* _UAPI_LINUX_ONESIDED_H */
