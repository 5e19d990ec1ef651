// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <inttypes.h>
#include <sys/param.h>

#include "command.h"
#include "util/client.h"
#include "util/destination.h"
#include "util/output.h"
#include "util/progress.h"
#include "util/size.h"

enum {
	ADDRESS,
	NAME,
	FILE_NAME
};
enum {
	OFFSET,
	LENGTH
};

/* Gets may end in any order. Piece n uses slot n % CLIENT_SLOTS, and is written in its turn. */
static void stream(struct client *client, const struct destination *destination, uint64_t offset,
		   uint64_t length)
{
	const size_t piece = client->buffer_size / CLIENT_SLOTS;
	uint64_t asked = 0;

	for (uint64_t written = 0; written < length; written += piece) {
		const unsigned int slot = written / piece % CLIENT_SLOTS;
		const size_t size = MIN(piece, length - written);

		for (; asked < length && asked - written < piece * CLIENT_SLOTS; asked += piece) {
			const unsigned int next = asked / piece % CLIENT_SLOTS;

			client_start(client, next,
				     (struct onesided_op){
					     .opcode = ONESIDED_OP_GET,
					     .offset = offset + asked,
					     .length = MIN(piece, length - asked),
					     .local = next * piece,
					     .region = client->region,
				     });
		}
		client_wait(client, slot);
		destination_write(destination, client->buffer + slot * piece, size);
		progress_add(size);
	}
}

static void get(const struct arguments *arguments)
{
	const uint64_t offset = size_parse(arguments->options[OFFSET], "--offset", 0);
	uint64_t room, length = size_parse(arguments->options[LENGTH], "--length", 0);
	struct destination destination;
	struct client client;

	destination_open(&destination, arguments->operands[FILE_NAME]);
	client_open(&client, arguments->operands[ADDRESS], arguments->operands[NAME]);
	room = client_room(&client, offset);
	if (!arguments->options[LENGTH])
		length = room;
	if (length > room)
		die("--length %" PRIu64 " goes past the end of '%s', which has %" PRIu64
		    " bytes after offset %" PRIu64,
		    length, client.name, room, offset);

	progress_start(length, destination.fd);
	if (length) {
		must(client_buffer(&client, MIN(length, CLIENT_BUFFER_SIZE)));
		stream(&client, &destination, offset, length);
	}
	client_close(&client);
	destination_commit(&destination);
	progress_finish();
}

const struct command get_command = {
	.name = "get",
	.synopsis = "ADDRESS NAME FILE [--offset N] [--length N]",
	.summary = "Read the memory published as NAME into FILE.",
	.details = "FILE may be - for standard output. If it fails, a file is left as it was.\n\n"
		   "  --offset N  where to start reading; by default 0\n"
		   "  --length N  how much to read; by default to the end\n",
	.operand_count = 3,
	.options = { [OFFSET] = "offset", [LENGTH] = "length" },
	.run = get,
};
