/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The wire protocol, which docs/wire.md describes. Integers are little-endian,
 * and nothing that arrives is trusted.
 */
#ifndef OS_CORE_WIRE_H
#define OS_CORE_WIRE_H

#include <linux/types.h>

#define OS_WIRE_MAGIC		0x44495331	/* "1SID" */
#define OS_WIRE_VERSION		4

#define OS_NONCE_SIZE		16
#define OS_MAC_SIZE		16

/* What each end may have outstanding, so what the other must have room for. */
#define OS_WIRE_FRAMES		16
#define OS_WIRE_NOTIFICATIONS	128
#define OS_WIRE_REPLY_BYTES	16384
#define OS_WIRE_KEY_SLOTS	16384
#define OS_WIRE_MR_SLOTS	512
#define OS_WIRE_LOCK_SLOTS	4096
#define OS_WIRE_PULLS		4

/* Superseding greetings that one connection follows, or a replayed one would never let it end. */
#define OS_WIRE_MOVES		6

/* Errno values differ between architectures, so these travel instead. */
enum os_wire_status {
	OS_WIRE_OK,
	OS_WIRE_BAD_VERSION,
	OS_WIRE_BAD_SECRET,
	OS_WIRE_BAD_MTU,
	OS_WIRE_FULL,
	OS_WIRE_CROSSED,
	OS_WIRE_NO_LISTENER,
	OS_WIRE_NO_MEMORY,
	OS_WIRE_NO_KEY,
	OS_WIRE_NO_NAME,
	OS_WIRE_CLOSED,
	OS_WIRE_EXITED,
	OS_WIRE_BUSY,
	OS_WIRE_OWNER_DIED,
	OS_WIRE_NO_LOCKS,
	OS_WIRE_FAULT,
	OS_WIRE_CANCELLED,
	OS_WIRE_DECLINED,
	OS_WIRE_STALE,
	OS_WIRE_STATUSES
};

/* In every version, a greeting and its answer start with this. */
struct os_wire_preamble {
	__le32 magic;
	__le16 version;
	union {
		__le16 port;	/* greeting: where the dialler listens, or 0 */
		__le16 status;	/* answer */
	};
};

struct os_wire_greeting {
	struct os_wire_preamble preamble;
	u8 nonce[OS_NONCE_SIZE];
	u8 mac[OS_MAC_SIZE];
	u8 claim[OS_MAC_SIZE];	/* made with the secret of @port */
};

struct os_wire_answer {
	struct os_wire_preamble preamble;
	u8 nonce[OS_NONCE_SIZE];
	u8 mac[OS_MAC_SIZE];
};

/* Credits are running totals, so a frame need not say what changed. */
struct os_wire_frame {
	__le16 frames_done;
	__le16 notifications_done;
	__le16 number;		/* of frames sent before it */
	__le16 check;		/* of the records, or 0 for none */
};

enum os_record_type {
	OS_RECORD_HELLO,
	OS_RECORD_BYE,
	OS_RECORD_REPLY,
	OS_RECORD_RESOLVE,
	OS_RECORD_RECALL,
	OS_RECORD_RECALLED,
	OS_RECORD_MAP,
	OS_RECORD_MAPPED,
	OS_RECORD_LOOKUP,
	OS_RECORD_PUT,
	OS_RECORD_GET,
	OS_RECORD_NOTIFY,
	OS_RECORD_FLUSH,
	OS_RECORD_ATOMIC,
	OS_RECORD_LOCK,
	OS_RECORD_LOCK_REPLY,
	OS_RECORD_RELEASE,
	OS_RECORD_SECTION,
	OS_RECORD_SEND,
	OS_RECORD_MORE,
	OS_RECORD_CREDIT,
	OS_RECORD_PULL,
	OS_RECORD_PIECE,
	OS_RECORD_PULLED,
	OS_RECORD_TAKEN,
	OS_RECORD_WITHDRAW,
	OS_RECORD_COUNT,
	OS_RECORD_SCATTER,
	OS_RECORD_GATHER,
	OS_RECORD_WORDS,
	OS_RECORD_WANT,
	OS_RECORD_TYPES
};

/* Records follow the frame's header, each padded to a multiple of this. */
#define OS_RECORD_ALIGN		8

struct os_record {
	u8 type;
	u8 flags;
	__le16 length;		/* with this header, without the padding */
	union {
		__le32 slot;	/* the key, lock, message or pull that it is about */
		__le32 status;	/* BYE, REPLY, MAPPED, VERDICT */
	};
};

/* Running totals, up to which messages may be sent. */
struct os_wire_credits {
	__le64 envelopes;
	__le64 bytes;
};

struct os_record_hello {
	struct os_record head;
	u8 mac[OS_MAC_SIZE];
	__le32 deadline_ms;
	__le32 quirks;		/* enum os_link_quirk */
	struct os_wire_credits limit, room;	/* as in CREDIT */
};

struct os_record_reply {
	struct os_record head;
	u8 body[];
};

#define OS_RECALL_STALE		0x1

/* RESOLVE and RECALL. */
struct os_record_key {
	struct os_record head;
	__le64 key;
};

/* The body of the reply to RESOLVE and LOOKUP. */
struct os_wire_key {
	__le64 key;
	__le64 length;
	__le32 skew;		/* where the key starts in its first window */
	u8 rights;
	u8 mr_shift;
	__le16 reserved;
};

struct os_record_map {
	struct os_record head;
	__le64 index;
	__le32 mr_slot;
	__le32 reserved;
};

struct os_record_mapped {
	struct os_record head;
	__le32 rkey;
	__le32 reserved;
};

struct os_record_lookup {
	struct os_record head;
	u8 name[];
};

struct os_record_put {
	struct os_record head;
	__le64 offset;
	u8 data[];
};

struct os_wire_word {
	__le32 offset;
	u8 data[8];
};

struct os_record_words {
	struct os_record head;
	struct os_wire_word words[];
};

struct os_record_get {
	struct os_record head;
	__le64 offset;
	__le32 length;
	__le32 reserved;
};

#define OS_NOTIFY_GET		0x01
#define OS_NOTIFY_ANSWER	0x02

struct os_record_notify {
	struct os_record head;
	__le64 offset;
	__le64 length;
	__le64 data;
};

#define OS_ATOMIC_FETCH		0x01

/* Elements are in the hosts' own byte order, like any other data. */
struct os_record_atomic {
	struct os_record head;
	__le64 offset;
	u8 atomic;		/* enum onesided_atomic */
	u8 type;		/* enum onesided_type */
	__le16 length;		/* of the range */
	__le32 reserved;
	u8 data[];		/* the operands, then the values to compare with */
};

#define OS_LOCK_SHARED		0x01
#define OS_LOCK_TRY		0x02

struct os_record_lock {
	struct os_record head;
	__le64 offset;
	/* A lock slot; the bits above it tell one use of the slot from the next. */
	__le32 id;
	__le32 reserved;
};

struct os_record_lock_reply {
	struct os_record head;
	__le64 token;
	__le32 id;
	__le32 reserved;
};

/* A RELEASE with none of these withdraws a request, granted meanwhile or not. */
#define OS_RELEASE_ANSWER	0x01
#define OS_RELEASE_CONSISTENT	0x02
#define OS_RELEASE_DIED		0x04

struct os_record_section {
	struct os_record head;
	__le64 offset;
	u8 puts[];		/* PUT records, each padded */
};

/* A message's bytes come in records of this many, and then the rest. */
#define OS_WIRE_FRAGMENT	4048
/* How many bytes an envelope pays for. */
#define OS_WIRE_ENVELOPE	64

#define OS_SEND_OFFER		0x01	/* the data stays with the sender */
#define OS_SEND_SYNC		0x02
#define OS_SEND_ANSWER		0x04	/* reply to its last fragment */

struct os_record_send {
	struct os_record head;
	__le64 tag;
	__le64 data;
	__le64 length;
	__le16 space;
	__le16 buffers;
	__le32 reserved;
	u8 bytes[];		/* the data; for an offer of several buffers, their sizes */
};

struct os_record_more {
	struct os_record head;
	u8 bytes[];
};

#define OS_CREDIT_TIGHT		0x01	/* more bytes of room may not come */

struct os_record_credit {
	struct os_record head;
	struct os_wire_credits limit;		/* what the receiver's options allow */
	struct os_wire_credits room;		/* what it has set memory aside for */
};

/* A WANT has no body. Its slot is the bytes of room that a message waits for, if any. */
#define OS_WANT_SIZES		0x01	/* it is an offer, and cannot do without them */

struct os_record_pull {
	struct os_record head;
	__le64 offset;
	__le32 length;
	__le32 id;
	__le16 buffer;
	__le16 reserved[3];
};

/* The start of what was pulled: in @bytes, or else in a window. */
struct os_record_piece {
	struct os_record head;
	__le32 status;
	__le32 length;
	__le32 rkey;
	__le32 address;
	u8 bytes[];
};

struct os_record_taken {
	struct os_record head;
	__le32 status;
	__le16 buffers;		/* how many, from the first, are done with */
	__le16 reserved;
};

#define OS_WITHDRAW_UNMATCHED	0x01	/* leave a message that has been matched or claimed */

#define OS_COUNT_POISON		0x01
#define OS_COUNT_CANCELLED	0x02

struct os_record_count {
	struct os_record head;
	__le64 offset;
};

/* A piece is its offset, above this many bits of length. */
#define OS_PIECE_SHIFT		16

/* SCATTER, in which the bytes of all the pieces follow, and GATHER. */
struct os_record_vector {
	struct os_record head;
	__le32 count;
	__le32 reserved;
	__le64 pieces[];
};

#endif
