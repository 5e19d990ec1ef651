/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Messages, on the wire. The rules of core/wire.h apply. */
#ifndef OS_PROTO_MSG_WIRE_H
#define OS_PROTO_MSG_WIRE_H

#include "core/wire.h"

enum os_msg_record {
	OS_RECORD_SEND = 18,
	OS_RECORD_MORE = 19,
	OS_RECORD_CREDIT = 20,
	OS_RECORD_PULL = 21,
	OS_RECORD_PIECE = 22,
	OS_RECORD_PULLED = 23,
	OS_RECORD_TAKEN = 24,
	OS_RECORD_WITHDRAW = 25,
	OS_RECORD_WANT = 30,
};

/* How many PULLs a receiver may have outstanding. */
#define OS_WIRE_PULLS		4

/* Running totals, up to which messages may be sent. */
struct os_wire_credits {
	__le64 envelopes;
	__le64 bytes;
};

/* What messages add to a HELLO: the first credits, as in a CREDIT. */
struct os_wire_msg_hello {
	struct os_wire_credits limit, room;
};

/* A message's bytes come in records of this many, and then the rest. */
#define OS_WIRE_FRAGMENT	4048
/* A message of up to this many bytes fits in its envelope, and costs no byte credits. */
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
#define OS_WANT_SIZES		0x01	/* the bytes are an offer's sizes, which it must carry */

struct os_record_pull {
	struct os_record head;
	__le64 offset;
	__le32 length;
	__le32 id;
	__le16 buffer;
	__le16 reserved[3];
};

/* The first @length bytes that a PULL asked for: in @bytes, or else in an MR to READ. */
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

#endif
