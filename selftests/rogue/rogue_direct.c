// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: verbs rdma=rxe slow=latest-rxe,debug-rxe
/* What a peer does with its adapter reaches no byte outside its windows. */
#include "support/rogue_fixture.h"

static struct window windows[EMPTY];

static void admit_and_map(void)
{
	admit_rogue();
	for (int slot = 0; slot < EMPTY; slot++)
		windows[slot] = rogue_map(&rogue, slot, keys[slot]);
}

ROGUE_FIXTURE(mapped, admit_and_map())
ROGUE_FIXTURE(table, )

/* The device refuses these, so all that the module sees is a broken connection. */
TEST_F(table, of_bad_ranges_rights_and_tokens)
{
	/* A token's low byte is random, and the rest numbers the device's registrations. */
	static const struct {
		const char *name;
		enum ibv_wr_opcode opcode;
		int slot, offset;
		uint32_t flipped;
	} rows[] = {
		{ "write before the start", IBV_WR_RDMA_WRITE, BOTH, -1 },
		{ "write past the end", IBV_WR_RDMA_WRITE, BOTH, KEY_SIZE },
		{ "write without the right", IBV_WR_RDMA_WRITE, READ_ONLY, 0 },
		{ "read before the start", IBV_WR_RDMA_READ, BOTH, -1 },
		{ "read past the end", IBV_WR_RDMA_READ, BOTH, KEY_SIZE },
		{ "read without the right", IBV_WR_RDMA_READ, WRITE_ONLY, 0 },
		{ "write with a wrong low byte", IBV_WR_RDMA_WRITE, BOTH, 0, 1 },
		{ "read with a wrong low byte", IBV_WR_RDMA_READ, BOTH, 0, 0x80 },
		{ "write with a wrong number", IBV_WR_RDMA_WRITE, BOTH, 0, 0x100000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct window window;

		admit_rogue();
		window = rogue_map(&rogue, rows[i].slot, keys[rows[i].slot]);
		window.token ^= rows[i].flipped;
		rogue_transfer(&rogue, rows[i].opcode, window, rows[i].offset, 1);
		check_row_dropped(rows[i].name, -ECONNRESET);
	}
	check_unharmed();
}

/* No guess could be better than the token itself. */
TEST_F(mapped, writes_with_another_connections_token)
{
	static struct rogue other;
	struct window window;

	rogue_join(&other, &node, DEADLINE_MS);
	window = rogue_map(&other, 0, node_key(&node, LARGE, PAGE, READ_WRITE));
	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, window, 0, 8);
	check_dropped(-ECONNRESET);
	rogue_transfer(&other, IBV_WR_RDMA_WRITE, window, 0, 8);
	rogue_flush(&other);
	EXPECT_TRUE(is_all(node.memory + LARGE, 8, ROGUE_BYTE));
	rogue_close(&other);
}

TEST_F(mapped, writes_with_the_token_of_its_last_connection)
{
	FORGE(BARE(BYE, 8, OS_WIRE_CLOSED, 8));
	check_row_dropped("a goodbye", -ESHUTDOWN);
	admit_rogue();
	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, windows[BOTH], 0, 8);
	check_dropped(-ECONNRESET);
}

TEST_F(mapped, writes_with_the_token_of_a_revoked_key)
{
	FORGE(BARE(RECALLED, 8, BOTH, 8));
	rogue_flush(&rogue);
	MUST(onesided_revoke(node.ctx, keys[BOTH]));
	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE, windows[BOTH], 0, 8);
	check_dropped(-ECONNRESET);
}

TEST_F(mapped, uses_the_adapters_own_atomics)
{
	struct ibv_send_wr add = {
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.wr.atomic = { windows[BOTH].start + ALIGNED, 1, .rkey = windows[BOTH].token },
	};

	rogue_post(&rogue, add, rogue.buffers->direct, 8);
	check_dropped(-ECONNRESET);
}

/* Posts a good frame with a PUT in it, in a way that the protocol does not use. */
static void post_frame(struct ibv_send_wr wr, size_t length)
{
	const struct os_wire_frame head = { rogue.credited, .number = rogue.sent };
	const struct forged put = { PUT(BOTH, 0) };
	uint8_t *frame = rogue.buffers->out[rogue.posted % ROGUE_SENDS];

	memcpy(frame, &head, sizeof(head));
	memcpy(frame + sizeof(head), &put.record, put.length);
	rogue_post(&rogue, wr, frame, length);
}

TEST_F(table, of_frames_shorter_than_a_header)
{
	for (size_t length = 0; length < sizeof(struct os_wire_frame); length += 7) {
		admit_rogue();
		post_frame((struct ibv_send_wr){ .opcode = IBV_WR_SEND }, length);
		check_row_dropped("a short frame", length ? -EPROTO : -ECONNRESET);
	}
	check_unharmed();
}

TEST_F(mapped, repeats_a_frames_number)
{
	rogue.sent--;
	post_frame((struct ibv_send_wr){ .opcode = IBV_WR_SEND }, 32);
	check_dropped(-ECONNRESET);
}

/* As when rxe makes one frame of the packets of two. */
TEST_F(mapped, sends_a_frame_that_fails_its_check)
{
	const struct forged put = { PUT(BOTH, 0) };

	rogue_send_frame(&rogue, (struct os_wire_frame){ rogue.credited, .check = 1 }, &put.record,
			 put.length);
	check_dropped(-ECONNRESET);
}

TEST_F(mapped, sends_a_frame_that_is_too_long)
{
	struct onesided_entry event;

	post_frame((struct ibv_send_wr){ .opcode = IBV_WR_SEND }, FRAME_SIZE + 8);
	event = next_entry(node.events);
	EXPECT_EQ(ONESIDED_EVENT_PEER_DOWN, event.kind);
	EXPECT_EQ(rogue.peer, event.peer);
	/* Whichever the device tells of first: the receive's length, or the queue pair's end. */
	EXPECT_TRUE(event.status == -EPROTO || event.status == -ECONNRESET);
	check_unharmed();
}

TEST_F(mapped, writes_with_immediate_data)
{
	rogue_transfer(&rogue, IBV_WR_RDMA_WRITE_WITH_IMM, windows[BOTH], 0, 0);
	check_dropped(-EPROTO);
}

TEST_F(mapped, sends_with_immediate_data)
{
	post_frame((struct ibv_send_wr){ .opcode = IBV_WR_SEND_WITH_IMM }, 32);
	check_dropped(-EPROTO);
}

TEST_F(mapped, invalidates_a_token)
{
	post_frame((struct ibv_send_wr){ .opcode = IBV_WR_SEND_WITH_INV,
					 .invalidate_rkey = windows[READ_ONLY].token },
		   32);
	check_dropped(-EPROTO);
}

/* rxe lets this close the other's MR, as docs/reference/threats.md says. It must open nothing. */
TEST_F(mapped, invalidates_another_connections_token)
{
	static struct rogue other;
	struct onesided_entry event;
	struct window window;

	rogue_join(&other, &node, DEADLINE_MS);
	window = rogue_map(&other, 0, keys[READ_ONLY]);
	post_frame((struct ibv_send_wr){ .opcode = IBV_WR_SEND_WITH_INV,
					 .invalidate_rkey = window.token },
		   32);
	event = next_entry(node.events);
	EXPECT_EQ(ONESIDED_EVENT_PEER_DOWN, event.kind);
	EXPECT_EQ(rogue.peer, event.peer);
	check_unharmed();

	rogue_transfer(&other, IBV_WR_RDMA_READ, window, 0, 8);
	EVENTUALLY((rogue_poll(&other), other.completed == other.posted));
	TH_LOG("the other's window is %s",
	       is_all(other.buffers->direct, 8, GUARD) ? "open" : "closed");
	rogue_close(&other);
}

TEST_HARNESS_MAIN
