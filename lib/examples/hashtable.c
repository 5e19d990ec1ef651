// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A hash table of counters, spread over servers that do nothing but lend their
 * memory. Each shard has an undo record, so a client may die in mid-update.
 * Ranks below SERVERS serve until killed. The others read commands:
 *
 *	add KEY		add one to the key's counter
 *	get KEY		print the key and its counter
 *	stall KEY	stop halfway through an add, to be killed there
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <onesided.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SLOTS 1024

struct slot {
	char key[24];
	uint64_t count;
};

struct shard {
	struct undo {
		uint64_t index;
		struct slot old;
		/* One byte, because a longer put can land in part. */
		uint8_t valid;
	} undo;
	struct slot slots[SLOTS];
};

static struct onesided_window *window;
/* A server's part of the table. A client uses it as its copy of the shard it has locked. */
static struct shard shard;
static uint32_t region;

static void must(int result)
{
	if (result < 0)
		errx(1, "%s", onesided_last_error());
}

/* Moves a piece of the copy, and is done with it before the next can start. */
static void move(int opcode, unsigned int server, const void *piece, size_t length)
{
	const size_t offset = (const char *)piece - (const char *)&shard;
	const struct onesided_op op = {
		.opcode = opcode,
		.offset = offset,
		.length = length,
		.region = region,
		.local = offset,
	};

	must(onesided_window_submit(window, server, &op, NULL));
	must(onesided_window_flush(window, server));
}

#define GET(server, piece) move(ONESIDED_OP_GET, server, &(piece), sizeof(piece))
#define PUT(server, piece) move(ONESIDED_OP_PUT, server, &(piece), sizeof(piece))

static void set_undo_valid(unsigned int server, uint8_t valid)
{
	shard.undo.valid = valid;
	PUT(server, shard.undo.valid);
}

/* Doing it twice is harmless, so a client may die in here too. */
static void repair(unsigned int server)
{
	GET(server, shard.undo);
	if (shard.undo.valid) {
		shard.slots[shard.undo.index] = shard.undo.old;
		PUT(server, shard.slots[shard.undo.index]);
		set_undo_valid(server, 0);
	}
	warnx("repaired shard %u", server);
}

/* Gives the key's slot, or the empty one that it would take. */
static struct slot *find(unsigned int server, uint32_t hash, const char *key)
{
	for (unsigned int probe = 0; probe < SLOTS; probe++) {
		struct slot *slot = &shard.slots[(hash + probe) % SLOTS];

		GET(server, *slot);
		if (!slot->key[0] || !strcmp(slot->key, key))
			return slot;
	}
	errx(1, "shard %u is full", server);
}

static void add(unsigned int server, struct slot *slot, const char *key, int stall)
{
	shard.undo = (struct undo){ .index = slot - shard.slots, .old = *slot };
	PUT(server, shard.undo);
	set_undo_valid(server, 1);
	snprintf(slot->key, sizeof(slot->key), "%s", key);
	slot->count++;
	PUT(server, *slot);
	if (stall)
		raise(SIGSTOP);
	set_undo_valid(server, 0);
}

static void obey(const char *command, const char *key, unsigned int servers)
{
	uint32_t hash = 0;
	unsigned int server;
	struct slot *slot;
	int locked;

	for (const char *c = key; *c; c++)
		hash = hash * 31 + (unsigned char)*c;
	server = hash % servers;

	/* Exclusive even for a get, because whoever comes next may have to repair. */
	locked = onesided_window_lock(window, server, 0, -1, NULL);
	if (locked == -EOWNERDEAD)
		repair(server);
	else
		must(locked);
	slot = find(server, hash / servers, key);
	if (!strcmp(command, "get"))
		printf("%s %" PRIu64 "\n", key, slot->count);
	else if (!strcmp(command, "add") || !strcmp(command, "stall"))
		add(server, slot, key, !strcmp(command, "stall"));
	else
		warnx("the commands are add, get and stall");
	must(onesided_window_unlock(window, server, locked ? ONESIDED_F_CONSISTENT : 0));
}

int main(int argc, char **argv)
{
	char command[8], key[sizeof(shard.slots->key)];
	unsigned int rank, size, servers;
	struct onesided_group *group;

	if (argc != 5)
		errx(1, "usage: hashtable ADDRESS RANK SIZE SERVERS");
	rank = strtoul(argv[2], NULL, 10);
	size = strtoul(argv[3], NULL, 10);
	servers = strtoul(argv[4], NULL, 10);
	if (!servers || servers > size)
		errx(1, "SERVERS must be from 1 to SIZE");

	must(onesided_group_join(argv[1], rank, size, NULL, &group));
	must(onesided_window_create(group, &shard, rank < servers ? sizeof(shard) : 0, &window));
	if (rank < servers)
		for (;;)
			pause();
	must(onesided_register(onesided_group_context(group), &shard, sizeof(shard), 0, &region));
	setlinebuf(stdout);
	while (scanf("%7s %23s", command, key) == 2)
		obey(command, key, servers);
	onesided_group_destroy(group);
}
