// SPDX-License-Identifier: GPL-2.0-only OR MIT
// rig: kernels=6.1,latest
/*
 * Random sends, receives, probes, claims and cancels, against MPI's matching done
 * with two plain lists. Senders take turns, so the order of arrival is known.
 */
#include "support/harness.h"
#include "support/message.h"

#define STEPS 2500
#define SENDERS 3
#define ANY SENDERS
/* Bounds each list, and so what a queue holds. */
#define MOST 24
#define BURST 4
#define DEPTH (4 * MOST)
#define LONGEST (EAGER + PAGE)

/* A message, or the pattern of a receive. Its number is the user_data of its operation. */
struct item {
	unsigned int number, sender;
	uint16_t space;
	uint64_t tag, ignore, claim;
	size_t length;
	bool sender_waits;
	uint8_t *bytes;
};

struct list {
	struct item items[MOST + BURST];
	unsigned int count;
};

/* An entry that must come before the next step. */
struct due {
	struct node *node;
	unsigned int number;
	int status;
	/* Set if the entry describes a message, and if that was received. */
	struct item *message, *receive;
	struct item copies[2];
};

static struct node receiver, senders[SENDERS];
static uint32_t handles[SENDERS + 1];
static struct list posted, stored, claimed;
static struct due dues[2 * BURST + 1];
static unsigned int due_count, numbers, step, matches, misses;
static uint64_t state;

static unsigned int below(unsigned int bound)
{
	return random_below(&state, bound);
}

static bool fits(const struct item *pattern, const struct item *message)
{
	return pattern->space == message->space &&
	       (pattern->sender == ANY || pattern->sender == message->sender) &&
	       !((pattern->tag ^ message->tag) & ~pattern->ignore);
}

static int first_message(const struct item *pattern)
{
	for (unsigned int i = 0; i < stored.count; i++)
		if (fits(pattern, &stored.items[i]))
			return i;
	return -1;
}

static int first_receive(const struct item *message)
{
	for (unsigned int i = 0; i < posted.count; i++)
		if (fits(&posted.items[i], message))
			return i;
	return -1;
}

static void append(struct list *list, struct item item)
{
	list->items[list->count++] = item;
}

static struct item take(struct list *list, unsigned int index)
{
	struct item item = list->items[index];

	memmove(list->items + index, list->items + index + 1,
		(--list->count - index) * sizeof(item));
	return item;
}

static struct due *owe(struct node *node, unsigned int number, int status)
{
	dues[due_count] = (struct due){ node, number, status };
	return &dues[due_count++];
}

static struct due *owe_description(unsigned int number, int status, struct item message)
{
	struct due *due = owe(&receiver, number, status);

	due->copies[0] = message;
	due->message = &due->copies[0];
	return due;
}

static void release(struct item message)
{
	if (message.sender_waits)
		owe(&senders[message.sender], message.number, 0);
}

static void match(struct item receive, struct item message)
{
	int status = message.length > receive.length ? -EOVERFLOW : 0;
	struct due *due = owe_description(receive.number, status, message);

	due->copies[1] = receive;
	due->receive = &due->copies[1];
	release(message);
	matches++;
}

static void check_entry(const struct due *due, struct onesided_entry entry)
{
	const struct item *message = due->message, *receive = due->receive;

	if (entry.status != due->status || (message && entry.data != message->number))
		FAIL("step %u: %u ended with %d and message %llu, not %d and %u", step, due->number,
		     entry.status, entry.data, due->status, message ? message->number : 0);
	if (!message)
		return;
	CHECK_EQ(handles[message->sender], entry.peer);
	CHECK_EQ(message->tag, entry.tag);
	CHECK_EQ(message->length, entry.length);
	if (entry.kind == ONESIDED_OP_CLAIM)
		claimed.items[claimed.count - 1].claim = entry.claim;
	if (receive) {
		size_t landed = due->status ? receive->length : message->length;

		CHECK(!memcmp(message->bytes, receive->bytes, landed));
		CHECK(is_all(receive->bytes + landed, receive->length + 1 - landed, UNTOUCHED));
		free(receive->bytes);
	}
}

static void collect(void)
{
	bool seen[ARRAY_SIZE(dues)] = {};

	for (unsigned int i = 0; i < due_count; i++) {
		struct onesided_entry entry = next_entry(dues[i].node->ring);
		unsigned int j = 0;

		while (j < due_count && (seen[j] || dues[j].number != entry.user_data))
			j++;
		if (j == due_count)
			FAIL("step %u: %llu ended too soon, with %d", step, entry.user_data,
			     entry.status);
		seen[j] = true;
		check_entry(&dues[j], entry);
	}
	due_count = 0;
}

/* Few enough that they meet often, and at both ends of the word. */
static uint64_t random_tag(void)
{
	return below(3) | (uint64_t)below(2) << 63;
}

static size_t random_length(void)
{
	static const size_t bounds[] = { 1, SMALL, SMALL, 2 * SMALL, PAGE, FRAMES };

	return below(6) ? below(bounds[below(ARRAY_SIZE(bounds))]) : EAGER + below(PAGE);
}

static void send_one(unsigned int sender)
{
	struct node *node = &senders[sender];
	struct item message = { .number = ++numbers, .sender = sender, .space = !below(6) };
	bool synchronous = !below(5);
	struct onesided_op op;
	int index;

	message.tag = random_tag();
	message.length = random_length();
	message.bytes = node->memory + below(node->size - LONGEST);
	message.sender_waits = synchronous || message.length > EAGER;
	op = (synchronous ? sync_op : send_op)(node, message.tag, message.bytes, message.length);
	op = in_space(in_region_if(below(2), op, node), message.space);
	post(node, tagged(carrying(op, message.number), message.number));
	if (!message.sender_waits)
		owe(node, message.number, 0);
	index = first_receive(&message);
	if (index < 0)
		append(&stored, message);
	else
		match(take(&posted, index), message);
}

static void send_some(void)
{
	unsigned int sender = below(SENDERS);

	if (stored.count >= MOST)
		return;
	for (unsigned int left = 1 + below(BURST); left; left--)
		send_one(sender);
	catch_up(&senders[sender], &receiver);
}

static struct item random_pattern(void)
{
	static const uint64_t masks[] = { 0, 0, 0, 1, 3, 1ULL << 63, UINT64_MAX };
	struct item pattern = { .number = ++numbers, .space = !below(6) };

	pattern.sender = below(2) ? ANY : below(SENDERS);
	pattern.tag = random_tag();
	pattern.ignore = masks[below(ARRAY_SIZE(masks))];
	return pattern;
}

static void post_pattern(struct onesided_op op, const struct item *pattern)
{
	op.peer = handles[pattern->sender];
	post(&receiver,
	     tagged(in_space(ignoring(op, pattern->ignore), pattern->space), pattern->number));
}

static void give_buffer(struct item *receive)
{
	receive->length = below(4) ? LONGEST : random_length();
	receive->bytes = malloc(receive->length + 1);
	CHECK(receive->bytes);
	memset(receive->bytes, UNTOUCHED, receive->length + 1);
}

static void receive_one(void)
{
	struct item receive = random_pattern();
	int index = first_message(&receive);

	if (index < 0 && posted.count >= MOST)
		return;
	give_buffer(&receive);
	post_pattern(recv_op(&receiver, receive.tag, receive.bytes, receive.length), &receive);
	if (index < 0)
		append(&posted, receive);
	else
		match(receive, take(&stored, index));
}

static void probe_or_claim(void)
{
	struct item pattern = random_pattern();
	bool claims = below(2) && claimed.count < MOST;
	int index = first_message(&pattern);

	post_pattern((claims ? claim_op : probe_op)(&receiver, pattern.tag), &pattern);
	if (index < 0) {
		owe(&receiver, pattern.number, -ENOMSG);
		misses++;
		return;
	}
	owe_description(pattern.number, 0, stored.items[index]);
	if (claims)
		append(&claimed, take(&stored, index));
}

static void use_a_claim(void)
{
	struct item receive = { .number = ++numbers }, message;

	if (!claimed.count)
		return;
	message = take(&claimed, below(claimed.count));
	if (below(3)) {
		give_buffer(&receive);
		post(&receiver,
		     tagged(recv_claimed_op(message.claim, receive.bytes, receive.length),
			    receive.number));
		match(receive, message);
	} else {
		post(&receiver, tagged(discard_op(message.claim), receive.number));
		owe(&receiver, receive.number, 0);
		release(message);
	}
}

static void cancel_a_receive(void)
{
	struct item receive;

	if (!posted.count)
		return;
	receive = take(&posted, below(posted.count));
	MUST(onesided_cancel(receiver.queue, receive.number));
	owe(&receiver, receive.number, -ECANCELED);
	free(receive.bytes);
}

static void cancel_a_send(void)
{
	unsigned int index = below(stored.count ?: 1);
	const struct item *message = &stored.items[index];
	struct node *node = &senders[message->sender];

	if (!stored.count)
		return;
	CHECK_EQ(message->sender_waits ? 0 : -ENOENT,
		 onesided_cancel(node->queue, message->number));
	if (message->sender_waits)
		owe(node, take(&stored, index).number, -ECANCELED);
}

TEST(matching_agrees_with_two_lists)
{
	static void (*const actions[])(void) = {
		receive_one, receive_one,    receive_one,      probe_or_claim,
		use_a_claim, probe_or_claim, cancel_a_receive, cancel_a_send,
	};

	state = random_seed();
	node_open(&receiver, .depth = DEPTH);
	for (int i = 0; i < SENDERS; i++) {
		node_open(&senders[i], .depth = DEPTH);
		node_join(&senders[i], &receiver);
		fill(senders[i].memory, senders[i].size, i);
		handles[i] = receiver.peer;
	}
	for (step = 0; step < STEPS; step++) {
		/* In tides, so that each list is long at times. */
		if (!below(step / 200 % 2 ? 3 : 14))
			send_some();
		else
			actions[below(ARRAY_SIZE(actions))]();
		collect();
	}
	EXPECT_TRUE(stays_empty(receiver.ring));
	for (int i = 0; i < SENDERS; i++)
		EXPECT_TRUE(stays_empty(senders[i].ring));
	TH_LOG("%u matches, %u probes that missed", matches, misses);
	EXPECT_GT(matches, STEPS / 10);
	EXPECT_GT(misses, 0);
}

TEST_HARNESS_MAIN
