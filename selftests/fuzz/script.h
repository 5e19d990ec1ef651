/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An input is a script: what three peers send to one context, and what its
 * process, its links and its clock do meanwhile. Each step is a mark, a struct
 * step, and all the bytes up to the next mark. So a mutation that changes the
 * length of one step leaves the others as they are.
 */
#ifndef FUZZ_SCRIPT_H
#define FUZZ_SCRIPT_H

#include <linux/onesided.h>

#define STEP_MARK "\xa5\x5a\xc3"
#define STEP_MARK_SIZE (sizeof(STEP_MARK) - 1)

static inline const u8 *next_mark(const u8 *at, const u8 *end)
{
	return memmem(at, end - at, STEP_MARK, STEP_MARK_SIZE) ?: end;
}

enum action {
	/* Adds a padded record to the next frame. Its true length is added to the one it states. */
	ADD_RECORD,
	/* The same, and sends that frame with the credits that are due. */
	SEND_RECORD,
	/* Sends the bytes as they are, but for adding those credits to the first four. */
	SEND_FRAME,
	/* A new connection, with the bytes as its greeting. */
	GREET,
	BREAK_LINK,
	/* These two start, or end, the holding back of credits and of the ring's entries. */
	WITHHOLD_CREDITS,
	LEAVE_RING,
	/* The bytes are a struct order. */
	SUBMIT,
	DISCONNECT,
	/* The rest take a number from the first byte. */
	CANCEL,
	/* Sends the last record so many more times, each in a frame. */
	REPEAT,
	/* Starts or ends a time in which nothing completes, and only so much more is posted. */
	STALL_LINK,
	REVOKE,
	PASS_TIME,
	FAIL_ALLOCATION,
	ACTIONS
};

/* All but the last are admitted before the first step. */
#define ENDS 3

struct step {
	u8 action, end;
};

/* These are their values too. Each is in a region of its own. */
enum key {
	KEY_ALL = 1,
	KEY_READ,
	KEY_WRITE,
	KEY_LOCK,
	KEYS = KEY_LOCK
};

/* Neither end is on a page boundary, or even a word's. */
#define KEY_START 100
#define KEY_SIZE 8003
#define FIRST_COUNTER 12
/* That of KEY_ALL. */
#define KEY_NAME "all"

/* For a PASS_TIME of 1. */
#define TIME_STEP_MS 50

enum order_option {
	REGISTERED = 1,
	ANY_PEER = 2,
	COUNTED_THERE = 4,
	GATED = 8,
	TWO_BUFFERS = 16,
};

/* What is free to choose of an operation. Its memory is found for it. */
struct order {
	u8 opcode, options;
	u16 flags, length, offset;
	u8 key, atomic, type, data;
	u32 compare;
};

#endif
