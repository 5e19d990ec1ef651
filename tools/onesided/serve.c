// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "command.h"
#include "util/notice.h"
#include "util/output.h"
#include "util/reachable.h"
#include "util/size.h"

#define EVENTS 1024

enum {
	NAME,
	SIZE
};
enum {
	LISTEN
};

struct server {
	struct onesided *ctx;
	struct onesided_ring *ring;
	uint64_t key;
	/* Readable from the moment that a signal asks for the end. */
	int stop_fd;
	/* A tsearch(3) tree of struct peer: a notification has only the handle. */
	void *peers;
};

struct peer {
	uint32_t handle;
	char address[ONESIDED_ADDRESS_SIZE];
};

static int compare_peers(const void *a, const void *b)
{
	const struct peer *left = a, *right = b;

	return (left->handle > right->handle) - (left->handle < right->handle);
}

static void peer_up(struct server *server, const struct onesided_entry *event)
{
	struct peer *peer = malloc(sizeof(*peer));

	if (!peer)
		die("out of memory");
	peer->handle = event->peer;
	onesided_address_text(&event->address, peer->address);
	if (!tsearch(peer, &server->peers, compare_peers))
		die("out of memory");
	print("peer %" PRIu32 " (%s) is up\n", peer->handle, peer->address);
}

static struct peer *find_peer(const struct server *server, uint32_t handle)
{
	const struct peer wanted = { .handle = handle };
	struct peer *const *found = tfind(&wanted, &server->peers, compare_peers);

	if (!found)
		die("the module sent an event of peer %" PRIu32 ", which is not up", handle);
	return *found;
}

static void peer_down(struct server *server, const struct onesided_entry *event)
{
	struct peer *peer = find_peer(server, event->peer);

	print("peer %" PRIu32 " (%s) is down: %s\n", peer->handle, peer->address,
	      onesided_status_text(event->status));
	tdelete(peer, &server->peers, compare_peers);
	free(peer);
}

static void notified(const struct server *server, const struct onesided_entry *event)
{
	const struct peer *peer = find_peer(server, event->peer);
	const bool is_put = event->kind == ONESIDED_EVENT_PUT;
	uint64_t length = event->length;
	char data[32] = "";

	if (is_put && !length && (event->data & ~NOTICE_LENGTH_MASK) == NOTICE_TAG)
		length = event->data & NOTICE_LENGTH_MASK;
	else
		snprintf(data, sizeof(data), ", data %" PRIu64, (uint64_t)event->data);
	print("notification from peer %" PRIu32 " (%s): %s %" PRIu64 " bytes at offset %" PRIu64
	      "%s\n",
	      peer->handle, peer->address, is_put ? "put" : "got", length, (uint64_t)event->offset,
	      data);
}

static void report(struct server *server, const struct onesided_entry *event)
{
	char address[ONESIDED_ADDRESS_SIZE];

	switch (event->kind) {
	case ONESIDED_EVENT_PEER_UP:
		peer_up(server, event);
		break;
	case ONESIDED_EVENT_PEER_DOWN:
		peer_down(server, event);
		break;
	case ONESIDED_EVENT_PUT:
	case ONESIDED_EVENT_GET:
		notified(server, event);
		break;
	case ONESIDED_EVENT_LISTENER_DOWN:
		die("no longer listening on %s: %s",
		    onesided_address_text(&event->address, address),
		    onesided_status_text(-ENETDOWN));
	default:
		break;
	}
}

enum {
	READY = 1 << 0,
	STOP = 1 << 1
};

static int wait_for(const struct server *server, int fd, short events)
{
	struct pollfd fds[] = { { .fd = fd, .events = events },
				{ .fd = server->stop_fd, .events = POLLIN } };

	while (poll(fds, 2, -1) < 0)
		if (errno != EINTR)
			die("cannot wait for events: %m");
	return (fds[0].revents ? READY : 0) | (fds[1].revents ? STOP : 0);
}

/* Never blocks in a write, where a reader that has stalled would keep a signal out. */
static void report_some(struct server *server, unsigned int most)
{
	struct onesided_entry event;

	while (most-- && (wait_for(server, STDOUT_FILENO, POLLOUT) & READY) &&
	       must(onesided_dequeue(server->ring, &event, 1)))
		report(server, &event);
}

static uint64_t publish_zeros(struct onesided *ctx, const char *name, uint64_t size)
{
	void *memory = NULL;
	uint32_t region;
	uint64_t key;

	if (size != (size_t)size)
		die("cannot allocate %" PRIu64 " bytes in a 32-bit process", size);
	if (size)
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			      0);
	if (memory == MAP_FAILED)
		die("cannot allocate %" PRIu64 " bytes: %m", size);
	must(onesided_register(ctx, memory, size, 0, &region));
	must(onesided_key_create(ctx, region, 0, size, ONESIDED_READ | ONESIDED_WRITE, &key));
	must(onesided_publish(ctx, key, name));
	return key;
}

static int catch_stop_signals(void)
{
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, 0);
	if (fd < 0)
		die("cannot catch signals: %m");
	return fd;
}

/* A line of its own, since scripts take the rest of the first for the address. */
static const char *restriction(const struct onesided_address *address)
{
	if (is_loopback(address))
		return "only this host can reach that address\n";
	if (!has_rdma_device(*address))
		return "only this host can reach that address, until it has an RDMA device\n";
	return "";
}

static void serve(const struct arguments *arguments)
{
	const uint64_t size = size_parse(arguments->operands[SIZE], "SIZE", 0);
	struct server server = { 0 };
	struct onesided_address address;
	char text[ONESIDED_ADDRESS_SIZE];
	uint32_t listener;

	must(onesided_open(&server.ctx));
	must(onesided_ring_create(server.ctx, EVENTS, EVENTS, &server.ring));
	server.key = publish_zeros(server.ctx, arguments->operands[NAME], size);
	must(onesided_listen(server.ctx, arguments->options[LISTEN], NULL, &address, &listener));
	address = reachable_address(server.ctx, &address);
	server.stop_fd = catch_stop_signals();
	print("listening on %s\n%s", onesided_address_text(&address, text), restriction(&address));

	while (!(wait_for(&server, onesided_ring_fd(server.ring), POLLIN) & STOP))
		report_some(&server, EVENTS);

	/* Shut the peers out first, so that no put can succeed after the last lines are printed. */
	must(onesided_unlisten(server.ctx, listener));
	must(onesided_revoke(server.ctx, server.key));
	report_some(&server, UINT32_MAX);
	onesided_close(server.ctx);
	tdestroy(server.peers, free);
}

const struct command serve_command = {
	.name = "serve",
	.synopsis = "[--listen ADDRESS] NAME SIZE",
	.summary = "Publish SIZE bytes of zeroed memory as NAME, for reading and writing.",
	.details =
		"It prints 'listening on ADDRESS' when ready, then a line for each notification\n"
		"and each peer that comes or goes, until SIGINT or SIGTERM.\n\n"
		"  --listen ADDRESS  by default every address; port 0 picks a free port\n",
	.operand_count = 2,
	.options = { [LISTEN] = "listen" },
	.run = serve,
};
