// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "node.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

void node_open_with(struct node *node, struct node_options options)
{
	unsigned int depth = options.depth ?: NODE_DEPTH;

	*node = (struct node){ .size = options.size ?: NODE_SIZE };
	MUST(onesided_open(&node->ctx));
	if (options.deadline_ms)
		MUST(onesided_set_option(node->ctx, ONESIDED_OPT_DEADLINE_MS, options.deadline_ms));
	if (!options.no_events)
		MUST(onesided_ring_create(node->ctx, NODE_EVENTS, NODE_EVENTS, &node->events));
	MUST(onesided_ring_create(node->ctx, depth, 0, &node->ring));
	MUST(onesided_queue_create(node->ring, depth, NODE_QUEUE_DATA, &node->queue));

	node->memory = options.memory ?: map_private(node->size);
	node->region = node_register(node, node->memory, node->size, 0);
	node->key = node_key(node, 0, node->size, READ_WRITE);
	MUST(onesided_publish(node->ctx, node->key, NODE_NAME));
}

void node_close(struct node *node)
{
	if (!node->ctx)
		return;
	onesided_close(node->ctx);
	munmap(node->memory, node->size);
	node->ctx = NULL;
}

const char *guest_host(int guest, int family)
{
	static __thread char host[ONESIDED_ADDRESS_SIZE];
	bool v6 = family == AF_INET6;
	const char *list = rig_variable(v6 ? "GUEST_ADDRS6" : "GUEST_ADDRS");

	while (guest--) {
		list = strchr(list, ' ');
		CHECK(list);
		list++;
	}
	snprintf(host, sizeof(host), v6 ? "[%.*s]" : "%.*s", (int)strcspn(list, " "), list);
	return host;
}

int this_guest(void)
{
	return (int)strtol(rig_variable("GUEST"), NULL, 10);
}

enum onesided_link link_within_guest(void)
{
	const char *wanted = getenv("ONESIDED_LINK");

	return wanted && !strcmp(wanted, "verbs") ? ONESIDED_LINK_VERBS : ONESIDED_LINK_LOCAL;
}

void node_listen_at(struct node *node, const char *host)
{
	struct onesided_address bound;

	snprintf(node->address, sizeof(node->address), "%s:0", host);
	MUST(onesided_listen(node->ctx, node->address, SECRET, &bound, &node->listener));
	onesided_address_text(&bound, node->address);
}

void node_listen(struct node *node)
{
	node_listen_at(node, guest_host(this_guest(), AF_INET));
}

void node_dial(struct node *node, const char *address)
{
	MUST(onesided_connect(node->ctx, address, SECRET, &node->peer));
}

void node_connect(struct node *node, const char *address)
{
	node_dial(node, address);
	if (node->events)
		CHECK_EQ(node->peer, expect(node->events, ONESIDED_EVENT_PEER_UP, 0).peer);
	node->peer_key = run(node, lookup_op(node, NODE_NAME), 0).key;
}

void node_accept(struct node *node)
{
	node->peer = expect(node->events, ONESIDED_EVENT_PEER_UP, 0).peer;
}

void node_join(struct node *dialler, struct node *listener)
{
	if (!listener->listener)
		node_listen(listener);
	node_connect(dialler, listener->address);
	if (listener->events)
		node_accept(listener);
	listener->peer_key = dialler->key;
}

const char *node_fdinfo_path(const struct node *node)
{
	static __thread char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", onesided_fd(node->ctx));
	return path;
}

int64_t node_fdinfo(const struct node *node, const char *label)
{
	return number_in(node_fdinfo_path(node), label);
}

uint32_t node_register(struct node *node, const void *memory, size_t length, unsigned int flags)
{
	uint32_t region;

	MUST(onesided_register(node->ctx, memory, length, flags, &region));
	return region;
}

uint64_t node_key(struct node *node, uint64_t offset, uint64_t length, unsigned int rights)
{
	uint64_t key;

	MUST(onesided_key_create(node->ctx, node->region, offset, length, rights, &key));
	return key;
}

struct onesided_op put_op(const struct node *node, uint64_t local, uint64_t offset, uint64_t length)
{
	return (struct onesided_op){
		.opcode = ONESIDED_OP_PUT,
		.peer = node->peer,
		.key = node->peer_key,
		.offset = offset,
		.length = length,
		.local = local,
		.region = node->region,
	};
}

struct onesided_op get_op(const struct node *node, uint64_t local, uint64_t offset, uint64_t length)
{
	struct onesided_op op = put_op(node, local, offset, length);

	op.opcode = ONESIDED_OP_GET;
	return op;
}

struct onesided_op inline_op(const struct node *node, const void *bytes, uint64_t offset,
			     uint64_t length)
{
	struct onesided_op op = put_op(node, (uintptr_t)bytes, offset, length);

	op.region = 0;
	return flagged(op, ONESIDED_F_INLINE);
}

struct onesided_op flush_op(uint32_t peer)
{
	return (struct onesided_op){ .opcode = ONESIDED_OP_FLUSH, .peer = peer };
}

struct onesided_op lookup_op(const struct node *node, const char *name)
{
	return (struct onesided_op){
		.opcode = ONESIDED_OP_LOOKUP,
		.peer = node->peer,
		.length = strlen(name),
		.local = (uintptr_t)name,
	};
}

struct onesided_op flagged(struct onesided_op op, unsigned int flags)
{
	op.flags |= flags;
	return op;
}

struct onesided_op notifying(struct onesided_op op, uint64_t data)
{
	op.data = data;
	return flagged(op, ONESIDED_F_NOTIFY);
}

struct onesided_op tagged(struct onesided_op op, uint64_t user_data)
{
	op.user_data = user_data;
	return op;
}

struct onesided_op keyed(struct onesided_op op, uint64_t key)
{
	op.key = key;
	return op;
}

int try_post(struct onesided_queue *queue, struct onesided_op op)
{
	return onesided_submit(queue, &op, 1);
}

struct onesided_entry next_entry_at(const char *where, struct onesided_ring *ring)
{
	int64_t start = now_ms();
	struct onesided_entry entry;
	int taken;

	/* Another thread's shell() brings a SIGCHLD. */
	do
		taken = onesided_wait(ring, &entry, 1, 1, patience_ms());
	while (taken == -EINTR);
	if (taken != 1)
		fail_at(where, "no entry came: %d", taken);
	/* A wait that times out still takes what is there. */
	if (now_ms() - start >= patience_ms())
		fail_at(where, "an entry of kind %d woke nobody", entry.kind);
	return entry;
}

struct onesided_entry expect_at(const char *where, struct onesided_ring *ring, int kind, int status)
{
	struct onesided_entry entry = next_entry_at(where, ring);

	if (entry.kind != kind || entry.status != status)
		fail_at(where, "got kind %d, status %d; not kind %d, status %d", entry.kind,
			entry.status, kind, status);
	return entry;
}

void drain_at(const char *where, struct onesided_ring *ring, unsigned int count)
{
	while (count--)
		check_equal(where, "an entry's status", 0, next_entry_at(where, ring).status);
}

struct onesided_entry run_at(const char *where, struct node *node, struct onesided_op op,
			     int status)
{
	check_call(where, "submitting", try_post(node->queue, op));
	return expect_at(where, node->ring, op.opcode, status);
}

bool stays_empty(struct onesided_ring *ring)
{
	struct onesided_entry entry;

	return onesided_wait(ring, &entry, 1, 1, QUIET_MS) == -ETIME;
}

bool ring_is_readable(struct onesided_ring *ring)
{
	struct pollfd wanted = { .fd = onesided_ring_fd(ring), .events = POLLIN };

	return poll(&wanted, 1, 0) == 1;
}

bool round_trip(struct node *node)
{
	static __thread uint64_t seed = 1000;

	fill(node->memory, LARGE, ++seed);
	run(node, put_op(node, 0, 0, LARGE), 0);
	memset(node->memory, 0, LARGE);
	run(node, flagged(get_op(node, 0, 0, LARGE), ONESIDED_F_FENCE), 0);
	return is_filled(node->memory, LARGE, seed);
}

void use_up_credits(struct node *node)
{
	for (int i = 0; i < NOTIFY_CREDITS; i++)
		run(node, notifying(put_op(node, 0, 0, 0), i), 0);
}
