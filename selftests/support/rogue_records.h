/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Records for a rogue to send, in a form that fits in a table. */
#ifndef SUPPORT_ROGUE_RECORDS_H
#define SUPPORT_ROGUE_RECORDS_H

#include "rogue.h"

#define GET_MAX (RECORDS_MAX - sizeof(struct os_record_reply))
/* That of each end's first offer. */
#define OFFER_ID 1

/* The rogue's key slots. The three keys have the same range. */
enum {
	BOTH,
	READ_ONLY,
	WRITE_ONLY,
	EMPTY
};

union forgery {
	struct os_record head;
	struct whole_hello hello;
	struct os_record_key key;
	struct os_record_map maps[2];
	struct {
		struct os_record head;
		struct os_wire_key key;
	} description;
	struct os_record_get get;
	struct os_record_notify notify;
	/* A record that ends in a flexible array cannot be given data in a table. */
	struct {
		struct os_record head;
		uint64_t offset, data;
	} put;
	struct {
		struct os_record head;
		uint64_t offset;
		uint8_t atomic, type;
		uint16_t length;
		uint64_t data;
	} atomic;
	struct os_record_lock locks[2];
	struct {
		struct os_record head;
		uint64_t offset;
		struct os_record put;
		uint64_t put_offset, data;
	} section;
	struct {
		struct os_record head;
		uint64_t tag, data, length;
		uint16_t space, buffers;
		uint64_t bytes[9];
	} send;
	struct {
		struct os_record head;
		uint64_t tag, data, length;
		uint16_t space, buffers;
	} sends[2];
	struct os_record_pull pulls[2];
	struct {
		struct os_record head;
		uint32_t status, length, token, address;
		uint64_t bytes[3];
	} piece;
	struct os_record_taken taken;
	struct os_record_count count;
	struct {
		struct os_record head;
		uint32_t count, reserved;
		uint64_t pieces[2], data[2];
	} vector;
	struct {
		struct os_record head;
		uint32_t words[2][3];
	} words;
};

/* Each gives a record, and the number of bytes to send. */
/* clang-format off */
#define PUT(slot, at) { .put = { HEAD(PUT, 24, slot), at, UINT64_MAX } }, 24
#define GET(slot, at, size) { .get = { HEAD(GET, 24, slot), at, size } }, 24
#define MAP(slot, index, window) { .maps = { { HEAD(MAP, 24, slot), index, window } } }, 24
#define NOTIFY(how, slot, at, size) \
	{ .notify = { { OS_RECORD_NOTIFY, how, 32, { slot } }, at, size } }, 32
#define ATOMIC(slot, at, how, size) \
	{ .atomic = { { OS_RECORD_ATOMIC, OS_ATOMIC_FETCH, 32, { slot } }, at, how, ONESIDED_U64, \
		      size, 1 } }, 32
#define LOCK(slot, at) { .locks = { { HEAD(LOCK, 24, slot), at } } }, 24
#define TWO_LOCKS(id, other) \
	{ .locks = { { HEAD(LOCK, 24, BOTH), 0, id }, { HEAD(LOCK, 24, BOTH), 1, other } } }, 48
#define SECTION(slot, kind, length, at) \
	{ .section = { HEAD(SECTION, 40, slot), 0, { OS_RECORD_##kind, 0, length, { BOTH } }, at, \
		       UINT64_MAX } }, 40
#define SEND(how, id, size, count, carried) \
	{ .send = { { OS_RECORD_SEND, how, 40 + (carried), { id } }, 0, 0, size, 0, count } }, \
	40 + (carried)
#define EMPTY_SEND { HEAD(SEND, 40, 0), .buffers = 1 }
#define PULL_OF(slot, at, size, buffer) { HEAD(PULL, 32, slot), at, size, OFFER_ID, buffer }
#define PULL(slot, at, size, buffer) { .pulls = { PULL_OF(slot, at, size, buffer) } }, 32
#define PIECE(slot, status, size, carried) \
	{ .piece = { HEAD(PIECE, 24 + (carried), slot), status, size } }, 24 + (carried)
#define TAKEN(status, buffers) { .taken = { HEAD(TAKEN, 16, OFFER_ID), status, buffers } }, 16
#define COUNT(how, slot, at) { .count = { { OS_RECORD_COUNT, how, 16, { slot } }, at } }, 16
#define RUN(at, size) ((uint64_t)(at) << OS_PIECE_SHIFT | (size))
/* The first piece is good, and shows whether the second was checked in time. */
#define VECTOR(kind, length, slot, count, at, size) \
	{ .vector = { HEAD(kind, length, slot), count, 0, { RUN(0, 8), RUN(at, size) }, \
		      { UINT64_MAX, UINT64_MAX } } }, length
#define SCATTER(slot, count, at, size) VECTOR(SCATTER, 48, slot, count, at, size)
#define GATHER(slot, count, at, size) VECTOR(GATHER, 32, slot, count, at, size)
#define WORDS(slot, length, first, second) \
	{ .words = { HEAD(WORDS, length, slot), { { first, ~0, ~0 }, { second, ~0, ~0 } } } }, 32
#define FLAGGED(kind, how, length, word) { .head = { OS_RECORD_##kind, how, length, { word } } }, length
#define BARE(kind, length, word, sent) { HEAD(kind, length, word) }, sent
/* clang-format on */

struct forged {
	union forgery record;
	size_t length;
};

struct row {
	const char *name;
	struct forged forged;
};

#endif
