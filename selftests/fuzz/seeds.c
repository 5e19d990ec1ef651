// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* seeds DIRECTORY: writes the fuzzer's first scripts. They are lawful, and use every record. */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "cm/proof.h"
#include "script.h"
#include "support/wire.h"

#define HEAD(kind, how, word) .head = { OS_RECORD_##kind, how, 0, { word } }
#define RUN(at, size) ((u64)(at) << OS_PIECE_SHIFT | (size))
/* The first offset in a key at which a word is aligned. */
#define ALIGNED 4
/* The first that the module gives to an offer. */
#define OFFER 1

static FILE *script;
static u8 end;
static bool used[OS_RECORD_TYPES];

static void put(const void *bytes, size_t length)
{
	if (length && fwrite(bytes, length, 1, script) != 1)
		err(1, "writing a seed");
}

static void step(enum action action, const void *bytes, size_t length)
{
	put(STEP_MARK, STEP_MARK_SIZE);
	put(&(struct step){ action, end }, sizeof(struct step));
	put(bytes, length);
	if (action <= SEND_RECORD)
		used[((const struct os_record *)bytes)->type] = true;
}

#define STEP(action, type, ...) step(action, &(type){ __VA_ARGS__ }, sizeof(type))
#define RECORD(layout, ...) STEP(SEND_RECORD, struct os_record_##layout, __VA_ARGS__)
#define BARE(kind, how, word) RECORD(more, HEAD(kind, how, word))
#define ORDER(kind, ...) STEP(SUBMIT, struct order, ONESIDED_OP_##kind, __VA_ARGS__)
#define DO(action, number) STEP(action, u8, number)
/* These add to the record before them. */
#define WORDS(...) put((u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

static void filler(size_t length)
{
	while (length--)
		put("x", 1);
}

/* Each key goes in the slot of its value. */
static void resolve(enum key key)
{
	RECORD(key, HEAD(RESOLVE, 0, key), key);
}

static void reply(size_t length)
{
	BARE(REPLY, 0, OS_WIRE_OK);
	filler(length);
}

/* Answers the module's RESOLVE. */
static void describe(void)
{
	reply(0);
	put(&(struct os_wire_key){ 1, 1 << 20, 0, 31, 12 }, sizeof(struct os_wire_key));
}

static void admission(void)
{
	end = ENDS - 1;
	STEP(GREET, struct os_wire_greeting, { OS_WIRE_MAGIC, OS_WIRE_VERSION },
	     .mac = { OS_PROOF_GREETING });
	STEP(SEND_RECORD, struct whole_hello, HEAD(HELLO, 0, 0), { OS_PROOF_DIALLER_HELLO }, 1000,
	     .limit = { 1, 1 });
	STEP(SEND_FRAME, struct os_wire_frame, 0);
	STEP(SEND_FRAME, struct os_wire_frame, 0);
	put(&(struct os_record){ OS_RECORD_FLUSH, 0, 8 }, 8);
	DO(PASS_TIME, 10);
	BARE(BYE, 0, OS_WIRE_CLOSED);
	end = 0;
	DO(DISCONNECT, 0);
	DO(BREAK_LINK, 0);
}

static void data(void)
{
	BARE(LOOKUP, 0, 0);
	put(KEY_NAME, strlen(KEY_NAME));
	for (enum key key = KEY_ALL; key <= KEYS; key++)
		resolve(key);
	STEP(ADD_RECORD, struct os_record_put, HEAD(PUT, 0, KEY_WRITE), KEY_SIZE - 16);
	filler(16);
	RECORD(notify, HEAD(NOTIFY, OS_NOTIFY_ANSWER, KEY_WRITE), KEY_SIZE - 16, 16);
	RECORD(get, HEAD(GET, 0, KEY_READ), KEY_SIZE - 4080, 4080);
	RECORD(notify, HEAD(NOTIFY, OS_NOTIFY_GET, KEY_READ), 0, KEY_SIZE);
	BARE(WORDS, 0, KEY_ALL);
	put(&(struct os_wire_word){ KEY_SIZE - 8 }, sizeof(struct os_wire_word));
	BARE(FLUSH, 0, 0);
}

static void vectors(void)
{
	resolve(KEY_ALL);
	RECORD(vector, HEAD(SCATTER, 0, KEY_ALL), 2);
	WORDS(RUN(0, 8), RUN(KEY_SIZE - 8, 8), 1, 2);
	RECORD(vector, HEAD(GATHER, 0, KEY_ALL), 2);
	WORDS(RUN(3990, 20), RUN(KEY_SIZE - 8, 8));
}

static void atomics(void)
{
	resolve(KEY_ALL);
	for (u8 atomic = ONESIDED_ADD; atomic <= ONESIDED_COMPARE_SWAP; atomic++) {
		bool bitwise = atomic >= ONESIDED_AND && atomic <= ONESIDED_XOR;

		RECORD(atomic, HEAD(ATOMIC, OS_ATOMIC_FETCH, KEY_ALL), ALIGNED, atomic,
		       bitwise ? ONESIDED_U16 : ONESIDED_DOUBLE, 8);
		filler(atomic == ONESIDED_LOAD ? 0 : atomic == ONESIDED_COMPARE_SWAP ? 16 : 8);
	}
}

static void counts(void)
{
	ORDER(WAIT, GATED);
	ORDER(PUT, GATED | REGISTERED, .length = 8, .key = 1);
	resolve(KEY_ALL);
	RECORD(count, HEAD(COUNT, 0, KEY_ALL), FIRST_COUNTER);
	RECORD(count, HEAD(COUNT, OS_COUNT_POISON, KEY_ALL), 7980);
	describe();
}

static void mrs(void)
{
	resolve(KEY_READ);
	RECORD(map, HEAD(MAP, 0, KEY_READ), 0, 0);
	DO(STALL_LINK, 4);
	RECORD(map, HEAD(MAP, 0, KEY_READ), 1, 0);
	DO(REVOKE, KEY_READ);
	DO(STALL_LINK, 4);
	DO(PASS_TIME, 40);
	BARE(RECALLED, 0, KEY_READ);
	resolve(KEY_READ);
}

static void scarcity(void)
{
	DO(FAIL_ALLOCATION, 1);
	resolve(KEY_READ);
	resolve(KEY_READ);
	DO(WITHHOLD_CREDITS, 0);
	for (int i = 0; i < OS_WIRE_FRAMES; i++)
		RECORD(get, HEAD(GET, 0, KEY_READ), 0, 4000);
	DO(WITHHOLD_CREDITS, 0);
	BARE(FLUSH, 0, 0);
}

static void floods(void)
{
	DO(LEAVE_RING, 0);
	resolve(KEY_ALL);
	RECORD(notify, HEAD(NOTIFY, 0, KEY_ALL), 0, 1);
	DO(REPEAT, OS_WIRE_NOTIFICATIONS - 1);
	RECORD(send, HEAD(SEND, 0, 0), .buffers = 1);
	DO(REPEAT, 7);
	DO(STALL_LINK, 0);
	ORDER(RECV, REGISTERED);
	RECORD(lock, HEAD(LOCK, 0, KEY_ALL), 0, 1);
	DO(STALL_LINK, 0);
}

static void claims(void)
{
	for (end = 0; end < 2; end++) {
		resolve(KEY_ALL);
		RECORD(section, HEAD(SECTION, 0, KEY_ALL), 0);
		put(&(struct os_record){ OS_RECORD_PUT, 0, 24, { KEY_ALL } }, 8);
		WORDS(KEY_SIZE - 8, 1);
		RECORD(lock, HEAD(LOCK, end ? OS_LOCK_SHARED : 0, KEY_ALL), 0, 1);
	}
	end = 0;
	RECORD(lock, HEAD(LOCK, OS_LOCK_TRY, KEY_ALL), 0, 2);
	RECORD(lock, HEAD(LOCK, 0, KEY_ALL), 0, 3);
	BARE(RELEASE, OS_RELEASE_ANSWER | OS_RELEASE_DIED, 1);
	DO(REVOKE, KEY_ALL);
	BARE(RECALLED, 0, KEY_ALL);
	end = 1;
	BARE(RELEASE, OS_RELEASE_CONSISTENT, 1);
}

static void answers(void)
{
	ORDER(LOOKUP, .length = 3);
	describe();
	ORDER(GET, REGISTERED, ONESIDED_F_NOTIFY, 16, .key = 1);
	describe();
	reply(16);
	ORDER(FETCH, REGISTERED, 0, 16, 0, 1, ONESIDED_ADD, ONESIDED_U32);
	reply(16);
	ORDER(GET, REGISTERED, ONESIDED_F_VECTOR, 16, .key = 1);
	reply(16);
	ORDER(PUT, REGISTERED | COUNTED_THERE, ONESIDED_F_VECTOR, 16, .key = 1);
	ORDER(FLUSH, 0);
	reply(0);
}

static void imports(void)
{
	ORDER(PUT, REGISTERED, ONESIDED_F_NOTIFY, 5000, .key = 1);
	describe();
	RECORD(mapped, HEAD(MAPPED, 0, OS_WIRE_OK), 7);
	RECORD(mapped, HEAD(MAPPED, 0, OS_WIRE_OK), 8);
	DO(STALL_LINK, 4);
	ORDER(GET, REGISTERED, ONESIDED_F_FENCE, 5000, .key = 1);
	reply(0);
	RECORD(key, HEAD(RECALL, OS_RECALL_STALE, 0), 1);
	DO(STALL_LINK, 4);
}

static void holds(void)
{
	ORDER(LOCK, .key = 1);
	describe();
	RECORD(lock_reply, HEAD(LOCK_REPLY, 0, OS_WIRE_OK), 1, 0);
	ORDER(UNLOCK, .key = 1);
	reply(0);
	ORDER(LOCK, 0, ONESIDED_F_DEFER, .key = 1);
	ORDER(PUT, REGISTERED, ONESIDED_F_DEFER, 8, .key = 1);
	ORDER(UNLOCK, .key = 1);
	reply(8);
	ORDER(LOCK_SHARED, .key = 1, .compare = 1000);
	DO(PASS_TIME, 1);
	ORDER(LOCK, 0, ONESIDED_F_TRY, .key = 1);
	RECORD(key, HEAD(RECALL, 0, 0), 1);
}

static void arrivals(void)
{
	ORDER(RECV, REGISTERED, .length = 16);
	RECORD(send, HEAD(SEND, OS_SEND_ANSWER, 0), 0, 0, 16, 0, 1);
	filler(16);
	RECORD(send, HEAD(SEND, OS_SEND_SYNC, 1), 0, 0, 8, 0, 1);
	filler(8);
	ORDER(CLAIM, ANY_PEER);
	ORDER(SIZES, ANY_PEER, .length = 8, .offset = 1);
	ORDER(RECV, ANY_PEER, .length = 8, .offset = 1);
	DO(PASS_TIME, 1);
	RECORD(send, HEAD(SEND, OS_SEND_OFFER, 2), 0, 0, 8, 0, 1);
	BARE(WITHDRAW, 0, 2);
}

static void fragments(void)
{
	BARE(WANT, 0, 0);
	BARE(WANT, 0, OS_WIRE_FRAGMENT + 8);
	RECORD(send, HEAD(SEND, 0, 0), 0, 0, OS_WIRE_FRAGMENT + 8, 0, 1);
	filler(OS_WIRE_FRAGMENT);
	BARE(MORE, 0, 0);
	filler(8);
	ORDER(RECV, REGISTERED, .length = 5000, .compare = 3);
}

static void pulls_into(u8 options)
{
	ORDER(RECV, options | TWO_BUFFERS, .length = 10000);
	RECORD(send, HEAD(SEND, OS_SEND_OFFER, 1), 0, 0, 5016, 0, 2);
	WORDS(16, 5000);
	DO(PASS_TIME, 1);
	RECORD(piece, HEAD(PIECE, 0, 0), OS_WIRE_OK, 16);
	filler(16);
	RECORD(piece, HEAD(PIECE, 0, 1), OS_WIRE_OK, 5000, 7, 0);
	DO(PASS_TIME, 1);
}

static void chunks_from(u8 options)
{
	RECORD(credit, HEAD(CREDIT, 0, 0), { 100, 100 }, { 100, 6000 });
	ORDER(SEND, options | TWO_BUFFERS, .length = 12000);
	RECORD(pull, HEAD(PULL, 0, 0), 5984, 16, OFFER, 0);
	RECORD(pull, HEAD(PULL, 0, 1), 3992, 2008, OFFER, 1);
	DO(PASS_TIME, 1);
	RECORD(pull, HEAD(PULL, 0, 2), options ? 3992 : 0, options ? 2008 : 6000, OFFER, 0);
	DO(PASS_TIME, 1);
	RECORD(taken, HEAD(TAKEN, 0, OFFER), OS_WIRE_OK, 2);
	ORDER(SEND, options, .length = 12000);
	RECORD(pull, HEAD(PULL, 0, 3), 3992, 8008, OFFER + 1, 0);
	DO(PASS_TIME, 1);
	BARE(PULLED, 0, 3);
	ORDER(SEND_SYNC, options, .length = 8);
	DO(CANCEL, 2);
}

static void withdrawal(void)
{
	ORDER(SEND_SYNC, .length = 4100);
	DO(CANCEL, 0);
	reply(0);
}

static void pulls(void)
{
	pulls_into(REGISTERED);
}

static void staged_pulls(void)
{
	pulls_into(0);
}

static void chunks(void)
{
	chunks_from(REGISTERED);
}

static void staged_chunks(void)
{
	chunks_from(0);
}

static void write_seed(const char *name, void (*write_steps)(void))
{
	script = fopen(name, "w");
	if (!script)
		err(1, "%s", name);
	end = 0;
	write_steps();
	if (fclose(script))
		err(1, "%s", name);
}

#define SEED(name) write_seed(#name, name)

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: seeds DIRECTORY");
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	SEED(admission);
	SEED(data);
	SEED(vectors);
	SEED(atomics);
	SEED(counts);
	SEED(mrs);
	SEED(scarcity);
	SEED(floods);
	SEED(claims);
	SEED(answers);
	SEED(imports);
	SEED(holds);
	SEED(arrivals);
	SEED(fragments);
	SEED(withdrawal);
	SEED(pulls);
	SEED(staged_pulls);
	SEED(chunks);
	SEED(staged_chunks);
	for (int type = 0; type < OS_RECORD_TYPES; type++)
		if (!used[type])
			errx(1, "no seed has a record of type %d", type);
	return 0;
}
