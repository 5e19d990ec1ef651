// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=latest-rxe,debug-rxe
/* A peer that forges credits, or spends those that it lacks, loses its connection. */
#include "support/rogue_fixture.h"

ROGUE_FIXTURE(admitted, admit_rogue())

TEST_F(admitted, floods_with_notifications)
{
	const struct forged one = { NOTIFY(0, BOTH, 0, 0) };
	struct os_record_notify many[RECORDS_MAX / sizeof(one.record.notify)];
	struct onesided_entry event;
	int delivered = 0;

	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = one.record.notify;
	for (size_t sent = 0; sent <= NODE_EVENTS + NOTIFY_CREDITS; sent += ARRAY_SIZE(many))
		rogue_send(&rogue, many, sizeof(many));
	/* Taking events any sooner would give it more credits. */
	rogue_await_hang_up(&rogue);
	while ((event = next_entry(node.events)).kind == ONESIDED_EVENT_PUT)
		delivered++;
	EXPECT_GE(delivered, NOTIFY_CREDITS);
	EXPECT_LE(delivered, NODE_EVENTS + NOTIFY_CREDITS);
	EXPECT_EQ(ONESIDED_EVENT_PEER_DOWN, event.kind);
	EXPECT_EQ(rogue.peer, event.peer);
	EXPECT_EQ(-EPROTO, event.status);
	check_unharmed();
}

/* Asks, in one frame, for replies that take all their room; and then for @more. */
static void fill_reply_room(struct forged more)
{
	const size_t whole = OS_WIRE_REPLY_BYTES / RECORDS_MAX;
	struct {
		struct os_record_get gets[OS_WIRE_REPLY_BYTES / RECORDS_MAX + 1];
		union forgery more;
	} frame = { .more = more.record };

	for (size_t i = 0; i <= whole; i++)
		frame.gets[i] = (struct os_record_get){ HEAD(GET, 24, READ_ONLY), 0, GET_MAX };
	frame.gets[whole].length = OS_WIRE_REPLY_BYTES % RECORDS_MAX - sizeof(struct os_record);
	rogue_send(&rogue, &frame, sizeof(frame.gets) + more.length);
}

/* clang-format off */
static const struct row questions[] = {
	{ "resolve", { BARE(RESOLVE, 16, EMPTY, 16) } },
	{ "lookup", { BARE(LOOKUP, 8, 0, 8) } },
	{ "get", { GET(BOTH, 0, 0) } },
	{ "gather", { GATHER(BOTH, 2, 8, 8) } },
	{ "notify", { NOTIFY(OS_NOTIFY_ANSWER, BOTH, 0, 0) } },
	{ "flush", { BARE(FLUSH, 8, 0, 8) } },
	{ "fetch", { ATOMIC(BOTH, ALIGNED, ONESIDED_ADD, 8) } },
	{ "release", { FLAGGED(RELEASE, OS_RELEASE_ANSWER, 8, 0) } },
	{ "section", { BARE(SECTION, 16, BOTH, 16) } },
	{ "send", { SEND(OS_SEND_ANSWER, 0, 0, 1, 0) } },
	{ "withdraw", { BARE(WITHDRAW, 8, 0, 8) } },
};
/* clang-format on */

TEST_F(admitted, asks_for_more_than_the_reply_room)
{
	unsigned int replies = rogue.count[OS_RECORD_REPLY];

	fill_reply_room((struct forged){});
	rogue_await(&rogue, OS_RECORD_REPLY, replies + OS_WIRE_REPLY_BYTES / RECORDS_MAX + 1);
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		if (i)
			admit_rogue();
		fill_reply_room(questions[i].forged);
		check_row_dropped(questions[i].name, -EPROTO);
	}
	check_unharmed();
}

ROGUE_FIXTURE(credits, admit_rogue())

/* What is added to the totals of the frame before. */
FIXTURE_VARIANT(credits)
{
	int frames, notifications;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(credits, for_unsent_frames) { OS_WIRE_FRAMES + 1, 0 };
FIXTURE_VARIANT_ADD(credits, that_fall) { -1, 0 };
FIXTURE_VARIANT_ADD(credits, for_an_unsent_notification) { 0, 1 };
/* clang-format on */

TEST_F(credits, are_refused)
{
	struct os_wire_frame head = { rogue.credited + variant->frames, variant->notifications };
	const struct forged put = { PUT(BOTH, 0) };

	rogue_send(&rogue, "", 0);
	rogue_send_frame(&rogue, head, &put.record, put.length);
	check_dropped(-EPROTO);
}

/* From docs/reference/limits.md. */
#define WAITERS_MAX 65536
#define LOCKS_PER_FRAME 128

static void claim_one_lock(struct rogue *claimant, uint32_t count)
{
	struct os_record_lock locks[LOCKS_PER_FRAME];

	rogue_join(claimant, &node, LONGEST_DEADLINE_MS);
	rogue_resolve(claimant, BOTH, keys[BOTH]);
	for (uint32_t id = 0; id < count;) {
		size_t filled = 0;

		while (filled < LOCKS_PER_FRAME && id < count)
			locks[filled++] = (struct os_record_lock){ HEAD(LOCK, sizeof(*locks), BOTH),
								   .id = id++ };
		rogue_send(claimant, locks, filled * sizeof(*locks));
		rogue_flush(claimant);
	}
}

/* One release could grant them all, in a softirq. */
TEST(the_line_for_a_lock_is_limited)
{
	static struct rogue crowd[WAITERS_MAX / OS_WIRE_LOCK_SLOTS];
	const struct os_record_lock_reply *verdict;

	open_nodes(LONGEST_DEADLINE_MS);
	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		claim_one_lock(&crowd[i], OS_WIRE_LOCK_SLOTS);
	/* The very first is the holder. */
	claim_one_lock(&rogue, 2);
	verdict = rogue_await(&rogue, OS_RECORD_LOCK_REPLY, 1);
	EXPECT_EQ(1, verdict->id);
	EXPECT_EQ(OS_WIRE_NO_LOCKS, verdict->head.status);
	EXPECT_EQ(1, rogue.count[OS_RECORD_LOCK_REPLY]);
	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		rogue_close(&crowd[i]);
	close_nodes();
}

TEST_HARNESS_MAIN
