/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_LINUX_ONESIDED_NETLINK_H
#define _UAPI_LINUX_ONESIDED_NETLINK_H

/**
 * DOC: Watching through generic netlink
 *
 * A socket sees the contexts of its network namespace that its user opened; with
 * CAP_NET_ADMIN there, it sees them all. No key, secret or kernel address is
 * ever given. Names are the bytes that a process chose, so escape them.
 *
 * A dump is no snapshot. It gives each object that exists throughout exactly
 * once, and others at most once. 64-bit attributes may be unaligned.
 */

#define ONESIDED_GENL_NAME	"onesided"
#define ONESIDED_GENL_VERSION	1

/* How many of each repeated attribute a message has at most. */
#define ONESIDED_GENL_LISTED	16

/**
 * enum onesided_genl_cmd - what a message is; each from the module has CONTEXT
 * @ONESIDED_CMD_UNSPEC: unused
 * @ONESIDED_CMD_DUMP: a request with NLM_F_DUMP and no attribute. For each
 *	context the answer has a CONTEXT message, and then those of its listeners,
 *	peers, queues, regions and locks.
 * @ONESIDED_CMD_MONITOR: a request, after whose success the socket gets
 *	EVENT messages until it is closed. ENOBUFS on it means that some were lost.
 *	A user may have 64 such sockets (EUSERS).
 * @ONESIDED_CMD_CONTEXT: PID, UID, COMM, REGIONS, KEYS, PINNED, USER_PINNED,
 *	PIN_LIMIT, MESSAGES, and an UNEXPECTED for each of the oldest
 * @ONESIDED_CMD_LISTENER: HANDLE, ADDRESS
 * @ONESIDED_CMD_PEER: HANDLE, ADDRESS, STATE, MIRROR, LINK, DEVICE, BYTES_OUT,
 *	BYTES_IN, OPERATIONS, ERRORS, FRAMES_OUT, FRAMES_IN, the four CREDITS,
 *	MESSAGES, SILENT_MS
 * @ONESIDED_CMD_QUEUE: HANDLE, DEPTH, PENDING; with a lane for receives, also
 *	RECV_DEPTH and RECV_PENDING
 * @ONESIDED_CMD_REGION: HANDLE, LENGTH, PINNED, READ_ONLY, KEYS, and a NAME for
 *	each of its newest published keys
 * @ONESIDED_CMD_LOCK: HANDLE of the region, OFFSET, SHARED, IN_DOUBT, HOLDERS,
 *	WAITERS, and a HOLDER and a WAITER for each of the first
 * @ONESIDED_CMD_EVENT: EVENT, PID, COMM; HANDLE, ADDRESS and CAUSE if they apply
 */
enum onesided_genl_cmd {
	ONESIDED_CMD_UNSPEC,
	ONESIDED_CMD_DUMP,
	ONESIDED_CMD_MONITOR,
	ONESIDED_CMD_CONTEXT,
	ONESIDED_CMD_LISTENER,
	ONESIDED_CMD_PEER,
	ONESIDED_CMD_QUEUE,
	ONESIDED_CMD_REGION,
	ONESIDED_CMD_LOCK,
	ONESIDED_CMD_EVENT,
};

/**
 * enum onesided_genl_attr - attributes; a flag is present only when true
 * @ONESIDED_A_UNSPEC: unused
 * @ONESIDED_A_PAD: to be skipped
 * @ONESIDED_A_CONTEXT: u32: names the context for as long as it lasts
 * @ONESIDED_A_PID: u32: its opener, or 0 outside the reader's PID namespace
 * @ONESIDED_A_UID: u32
 * @ONESIDED_A_COMM: string: the opener's name at the time
 * @ONESIDED_A_HANDLE: u32: of a listener, peer or region; a queue's number
 * @ONESIDED_A_ADDRESS: &struct onesided_address
 * @ONESIDED_A_REGIONS: u32
 * @ONESIDED_A_KEYS: u32
 * @ONESIDED_A_PINNED: u64: bytes, in whole pages
 * @ONESIDED_A_USER_PINNED: u64: bytes charged to the user, by any process
 * @ONESIDED_A_PIN_LIMIT: u64: RLIMIT_MEMLOCK at the open or the last
 *	registration; absent if that caller was exempt
 * @ONESIDED_A_MESSAGES: u64: for a context, those that wait for a receive; for a
 *	peer, the envelopes that it has here
 * @ONESIDED_A_UNEXPECTED: nested: HANDLE of the sender, SPACE, TAG, LENGTH
 * @ONESIDED_A_SPACE: u32
 * @ONESIDED_A_TAG: u64
 * @ONESIDED_A_LENGTH: u64
 * @ONESIDED_A_STATE: u32: one of &enum onesided_genl_state
 * @ONESIDED_A_MIRROR: flag: the accepting end of a connection to oneself
 * @ONESIDED_A_LINK: string: the kind of link; absent while there is none
 * @ONESIDED_A_DEVICE: string: the RDMA device; absent while there is none
 * @ONESIDED_A_BYTES_OUT: u64: of this end's puts, atomics and sends that succeeded
 * @ONESIDED_A_BYTES_IN: u64: of its gets and fetches that succeeded, and of the
 *	messages that came. What the peer puts or gets is counted at the peer.
 * @ONESIDED_A_OPERATIONS: u64: this end's, to that peer, that have ended
 * @ONESIDED_A_ERRORS: u64: how many of those failed
 * @ONESIDED_A_FRAMES_OUT: u64
 * @ONESIDED_A_FRAMES_IN: u64
 * @ONESIDED_A_FRAME_CREDITS: u64: what this end may still send
 * @ONESIDED_A_NOTIFY_CREDITS: u64: likewise
 * @ONESIDED_A_ENVELOPE_CREDITS: u64: likewise
 * @ONESIDED_A_BYTE_CREDITS: u64: likewise, for the data of messages
 * @ONESIDED_A_SILENT_MS: u64: since the peer was last heard
 * @ONESIDED_A_DEPTH: u32
 * @ONESIDED_A_PENDING: u32: operations accepted and not ended
 * @ONESIDED_A_RECV_DEPTH: u32
 * @ONESIDED_A_RECV_PENDING: u32
 * @ONESIDED_A_READ_ONLY: flag
 * @ONESIDED_A_NAME: bytes, with no NUL after them
 * @ONESIDED_A_OFFSET: u64: of a lock in its region
 * @ONESIDED_A_SHARED: flag
 * @ONESIDED_A_IN_DOUBT: flag: an exclusive holder died with the lock
 * @ONESIDED_A_HOLDERS: u32
 * @ONESIDED_A_WAITERS: u32
 * @ONESIDED_A_HOLDER: u32: a peer's handle
 * @ONESIDED_A_WAITER: u32: a peer's handle
 * @ONESIDED_A_EVENT: u32: one of &enum onesided_genl_event
 * @ONESIDED_A_CAUSE: u32: a positive errno
 * @__ONESIDED_A_COUNT: how many this header knows
 */
enum onesided_genl_attr {
	ONESIDED_A_UNSPEC,
	ONESIDED_A_PAD,
	ONESIDED_A_CONTEXT,
	ONESIDED_A_PID,
	ONESIDED_A_UID,
	ONESIDED_A_COMM,
	ONESIDED_A_HANDLE,
	ONESIDED_A_ADDRESS,
	ONESIDED_A_REGIONS,
	ONESIDED_A_KEYS,
	ONESIDED_A_PINNED,
	ONESIDED_A_USER_PINNED,
	ONESIDED_A_PIN_LIMIT,
	ONESIDED_A_MESSAGES,
	ONESIDED_A_UNEXPECTED,
	ONESIDED_A_SPACE,
	ONESIDED_A_TAG,
	ONESIDED_A_LENGTH,
	ONESIDED_A_STATE,
	ONESIDED_A_MIRROR,
	ONESIDED_A_LINK,
	ONESIDED_A_DEVICE,
	ONESIDED_A_BYTES_OUT,
	ONESIDED_A_BYTES_IN,
	ONESIDED_A_OPERATIONS,
	ONESIDED_A_ERRORS,
	ONESIDED_A_FRAMES_OUT,
	ONESIDED_A_FRAMES_IN,
	ONESIDED_A_FRAME_CREDITS,
	ONESIDED_A_NOTIFY_CREDITS,
	ONESIDED_A_ENVELOPE_CREDITS,
	ONESIDED_A_BYTE_CREDITS,
	ONESIDED_A_SILENT_MS,
	ONESIDED_A_DEPTH,
	ONESIDED_A_PENDING,
	ONESIDED_A_RECV_DEPTH,
	ONESIDED_A_RECV_PENDING,
	ONESIDED_A_READ_ONLY,
	ONESIDED_A_NAME,
	ONESIDED_A_OFFSET,
	ONESIDED_A_SHARED,
	ONESIDED_A_IN_DOUBT,
	ONESIDED_A_HOLDERS,
	ONESIDED_A_WAITERS,
	ONESIDED_A_HOLDER,
	ONESIDED_A_WAITER,
	ONESIDED_A_EVENT,
	ONESIDED_A_CAUSE,
	__ONESIDED_A_COUNT,
};

/**
 * enum onesided_genl_state - the state of a peer
 * @ONESIDED_STATE_DIALLING: the link is being made
 * @ONESIDED_STATE_GREETING: the two ends are proving the secret
 * @ONESIDED_STATE_UP: in use
 * @ONESIDED_STATE_CLOSING: delivering injects, or being torn down
 */
enum onesided_genl_state {
	ONESIDED_STATE_DIALLING,
	ONESIDED_STATE_GREETING,
	ONESIDED_STATE_UP,
	ONESIDED_STATE_CLOSING,
};

/**
 * enum onesided_genl_event - what has happened
 * @ONESIDED_GENL_OPENED: a context was opened
 * @ONESIDED_GENL_CLOSED: it was closed; the CAUSE is what its peers are told
 * @ONESIDED_GENL_LISTENING: a listener was made
 * @ONESIDED_GENL_UNLISTENED: it has gone
 * @ONESIDED_GENL_PEER_UP: a peer was admitted
 * @ONESIDED_GENL_PEER_DOWN: it has gone, or dialling it failed, with a CAUSE
 * @ONESIDED_GENL_FLOOD: it has as many messages here as it may
 */
enum onesided_genl_event {
	ONESIDED_GENL_OPENED,
	ONESIDED_GENL_CLOSED,
	ONESIDED_GENL_LISTENING,
	ONESIDED_GENL_UNLISTENED,
	ONESIDED_GENL_PEER_UP,
	ONESIDED_GENL_PEER_DOWN,
	ONESIDED_GENL_FLOOD,
};

#endif /* _UAPI_LINUX_ONESIDED_NETLINK_H */
