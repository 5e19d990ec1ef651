// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What put, get and bench share: a connection, a buffer and operations in flight. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "client.h"
#include "output.h"

/* One for the peer-up event, and one for the peer-down event. */
#define EVENTS 2

static _Noreturn void failed(const struct client *client, const char *action, int status)
{
	die("cannot %s '%s' at %s: %s", action, client->name, client->address,
	    onesided_status_text(status));
}

static int next_entries(const struct client *client, struct onesided_entry *entries,
			unsigned int max)
{
	int count;

	do
		count = onesided_wait(client->ring, entries, 1, max, -1);
	while (count == -EINTR);
	return must(count);
}

void dial_failed(const char *address, int status)
{
	struct onesided_address all[ONESIDED_ADDRESSES_MAX];
	const int count = onesided_address_resolve(address, all, ONESIDED_ADDRESSES_MAX);
	char tried[ONESIDED_ADDRESSES_MAX * (ONESIDED_ADDRESS_SIZE + 2)], *end = tried;
	char text[ONESIDED_ADDRESS_SIZE];

	if (count < 2)
		die("cannot connect to %s: %s", address, onesided_status_text(status));
	for (int i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), onesided_address_text(&all[i], text));
	die("cannot connect to %s (tried %s): %s", address, tried, onesided_status_text(status));
}

void client_open(struct client *client, const char *address, const char *name)
{
	struct onesided_entry event;

	*client = (struct client){ .address = address, .name = name };
	must(onesided_open(&client->ctx));
	must(onesided_ring_create(client->ctx, CLIENT_SLOTS + EVENTS, EVENTS, &client->ring));
	must(onesided_queue_create(client->ring, CLIENT_SLOTS, 0, &client->queue));
	must(onesided_connect(client->ctx, address, NULL, &client->peer));
	next_entries(client, &event, 1);
	if (event.status)
		dial_failed(address, event.status);
	must(onesided_lookup(client->ctx, client->peer, name, &client->key, &client->length));
}

void client_close(struct client *client)
{
	onesided_close(client->ctx);
	if (client->buffer)
		munmap(client->buffer, client->buffer_size);
}

uint64_t client_room(const struct client *client, uint64_t offset)
{
	if (offset > client->length)
		die("offset %" PRIu64 " is past the end of '%s', which has %" PRIu64 " bytes",
		    offset, client->name, client->length);
	return client->length - offset;
}

int client_buffer(struct client *client, size_t wanted)
{
	const size_t page = getpagesize();
	size_t size = wanted > page ? wanted : page;

	for (;; size = MAX(size / 2, page)) {
		char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0);
		int ret;

		if (memory == MAP_FAILED)
			die("cannot allocate %zu bytes: %m", size);
		ret = onesided_register(client->ctx, memory, size, 0, &client->region);
		if (ret != -EDQUOT)
			must(ret);
		if (!ret || size == page) {
			client->buffer = memory;
			client->buffer_size = size;
			return ret;
		}
		munmap(memory, size);
	}
}

static void take_entries(struct client *client)
{
	struct onesided_entry entries[CLIENT_SLOTS];
	const int count = next_entries(client, entries, CLIENT_SLOTS);

	for (const struct onesided_entry *entry = entries; entry < entries + count; entry++) {
		/* Only noted: the operations may all have succeeded before the peer went down. */
		if (entry->kind == ONESIDED_EVENT_PEER_DOWN)
			client->cause = entry->status;
		else if (entry->status)
			failed(client, entry->kind == ONESIDED_OP_GET ? "get from" : "put into",
			       entry->status);
		else
			client->busy[entry->user_data] = false;
	}
}

void client_start(struct client *client, unsigned int slot, struct onesided_op op)
{
	op.peer = client->peer;
	op.user_data = slot;
	if (op.opcode != ONESIDED_OP_FLUSH)
		op.key = client->key;
	must(onesided_submit(client->queue, &op, 1));
	client->busy[slot] = true;
}

void client_wait(struct client *client, unsigned int slot)
{
	while (client->busy[slot])
		take_entries(client);
}

void client_run(struct client *client, struct onesided_op op)
{
	for (unsigned int slot = 0; slot < CLIENT_SLOTS; slot++)
		client_wait(client, slot);
	client_start(client, 0, op);
	client_wait(client, 0);
}

void client_wait_readable(struct client *client, int fd)
{
	struct pollfd fds[] = { { .fd = fd, .events = POLLIN },
				{ .fd = onesided_ring_fd(client->ring), .events = POLLIN } };

	while (!fds[0].revents) {
		if (client->cause)
			failed(client, "put into", client->cause);
		if (poll(fds, 2, -1) < 0 && errno != EINTR)
			die("cannot wait for input: %m");
		if (fds[1].revents)
			take_entries(client);
	}
}
