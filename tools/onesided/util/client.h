/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef CLIENT_H
#define CLIENT_H

#include <onesided.h>
#include <stdbool.h>

/* An operation takes a slot, and a slot holds one operation at a time. */
#define CLIENT_SLOTS 8
/* A quarter of the usual memlock limit, which a server may be sharing. */
#define CLIENT_BUFFER_SIZE (2U << 20)

/* A connection to one published name. Every call dies on failure. */
struct client {
	const char *address, *name;
	struct onesided *ctx;
	struct onesided_ring *ring;
	struct onesided_queue *queue;
	uint32_t peer;
	uint64_t key, length;
	/* Why the peer went down, or zero. */
	int cause;

	char *buffer;
	size_t buffer_size;
	uint32_t region;

	bool busy[CLIENT_SLOTS];
};

/* Dies with the cause, and names each address if the host has several. */
_Noreturn void dial_failed(const char *address, int status);

void client_open(struct client *client, const char *address, const char *name);
void client_close(struct client *client);
/* Gives the bytes from offset to the end, and dies if offset is past it. */
uint64_t client_room(const struct client *client, uint64_t offset);
/*
 * Makes the buffer: at least one page, and otherwise what is wanted or what the
 * memlock limit leaves. If not a page can be pinned it returns -EDQUOT, and the
 * buffer is plain memory.
 */
int client_buffer(struct client *client, size_t wanted);

/* Fills in the peer and key. The slot must be free. */
void client_start(struct client *client, unsigned int slot, struct onesided_op op);
/* Returns when the slot is free. */
void client_wait(struct client *client, unsigned int slot);
/* Starts op once all slots are free, and waits for it. */
void client_run(struct client *client, struct onesided_op op);
/* Returns when fd can be read, and dies if the peer goes down first. */
void client_wait_readable(struct client *client, int fd);

#endif /* CLIENT_H */
