/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One end of a test: a context with all that it needs to put and be put to. */
#ifndef SUPPORT_NODE_H
#define SUPPORT_NODE_H

#include <onesided.h>

#include "bytes.h"
#include "check.h"

#define SECRET "the selftests' own secret"
#define READ_WRITE (ONESIDED_READ | ONESIDED_WRITE)

#define NODE_NAME "memory"
#define NODE_SIZE (256 * KIB)
#define NODE_DEPTH 64
#define NODE_EVENTS 128
#define NODE_QUEUE_DATA 0x5151515100000051

/* Lengths that are sure to travel in a frame, and by RDMA. */
#define SMALL 64
#define LARGE (32 * KIB)
/* Notifications of one peer that a target keeps beyond what its ring holds. */
#define NOTIFY_CREDITS 128

/* Zero stands for the default. */
struct node_options {
	size_t size;
	unsigned int depth;
	int deadline_ms;
	bool no_events;
	/* By default, a fresh private mapping. Closing the node unmaps it. */
	void *memory;
};

struct node {
	struct onesided *ctx;
	/* Two rings, so that neither kind of entry comes between the other. */
	struct onesided_ring *ring, *events;
	struct onesided_queue *queue;

	/* Zeroed, registered, and published as NODE_NAME for READ_WRITE. */
	uint8_t *memory;
	size_t size;
	uint32_t region;
	uint64_t key;

	uint32_t listener;
	char address[ONESIDED_ADDRESS_SIZE];

	/* Where put_op() and its like are aimed. */
	uint32_t peer;
	uint64_t peer_key;
};

/* As in node_open(&node, .size = MIB). */
#define node_open(node, ...) node_open_with(node, (struct node_options){ __VA_ARGS__ })
void node_open_with(struct node *node, struct node_options options);
void node_close(struct node *node);

/* An address of a guest, as a host that a port can be appended to. */
const char *guest_host(int guest, int family);
int this_guest(void);
/* The link that the environment gives two nodes of one guest. */
enum onesided_link link_within_guest(void);

void node_listen_at(struct node *node, const char *host);
void node_listen(struct node *node);
/* Returns while the peer is still connecting. */
void node_dial(struct node *node, const char *address);
/* Dials, waits for the peer, and looks up its memory. */
void node_connect(struct node *node, const char *address);
void node_accept(struct node *node);
/* Connects two open nodes of this process, and aims each at the other. */
void node_join(struct node *dialler, struct node *listener);

/* The path lasts until the thread's next call. */
const char *node_fdinfo_path(const struct node *node);
/* The number after @label in the context's fdinfo. */
int64_t node_fdinfo(const struct node *node, const char *label);
#define live_peers(node) node_fdinfo(node, "peers:")

uint32_t node_register(struct node *node, const void *memory, size_t length, unsigned int flags);
uint64_t node_key(struct node *node, uint64_t offset, uint64_t length, unsigned int rights);

struct onesided_op put_op(const struct node *node, uint64_t local, uint64_t offset,
			  uint64_t length);
struct onesided_op get_op(const struct node *node, uint64_t local, uint64_t offset,
			  uint64_t length);
struct onesided_op inline_op(const struct node *node, const void *bytes, uint64_t offset,
			     uint64_t length);
struct onesided_op flush_op(uint32_t peer);
struct onesided_op lookup_op(const struct node *node, const char *name);

struct onesided_op flagged(struct onesided_op op, unsigned int flags);
struct onesided_op notifying(struct onesided_op op, uint64_t data);
struct onesided_op tagged(struct onesided_op op, uint64_t user_data);
struct onesided_op keyed(struct onesided_op op, uint64_t key);

int try_post(struct onesided_queue *queue, struct onesided_op op);
#define post(node, op) ((void)MUST(try_post((node)->queue, op)))

/* The next entry, which must come. */
#define next_entry(ring) next_entry_at(WHERE, ring)
struct onesided_entry next_entry_at(const char *where, struct onesided_ring *ring);
/* The next entry, which must be of this kind and status. */
#define expect(ring, kind, status) expect_at(WHERE, ring, kind, status)
struct onesided_entry expect_at(const char *where, struct onesided_ring *ring, int kind,
				int status);
/* The next @count entries, which must be successes. */
#define drain(ring, count) drain_at(WHERE, ring, count)
void drain_at(const char *where, struct onesided_ring *ring, unsigned int count);
/* Posts to an idle queue, and waits for the entry, which must have @status. */
#define run(node, op, status) run_at(WHERE, node, op, status)
struct onesided_entry run_at(const char *where, struct node *node, struct onesided_op op,
			     int status);
#define settle(node) run(node, flush_op((node)->peer), 0)

bool stays_empty(struct onesided_ring *ring);
/* Whether it holds an entry that wakes. */
bool ring_is_readable(struct onesided_ring *ring);
/* Whether fresh bytes survive the way to the peer's first LARGE and back. */
bool round_trip(struct node *node);
/* After this, a peer with no event ring holds back further notifications. */
void use_up_credits(struct node *node);

#endif
