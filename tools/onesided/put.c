// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "util/client.h"
#include "util/notice.h"
#include "util/output.h"
#include "util/progress.h"
#include "util/size.h"

enum {
	ADDRESS,
	NAME,
	FILE_NAME
};
enum {
	OFFSET
};

struct source {
	const char *name;
	int fd;
	/* What is left of a regular file. Zero says nothing: /proc gives it too. */
	uint64_t size;
};

static struct source open_source(const char *path)
{
	const bool is_stdin = !strcmp(path, "-");
	struct source source = {
		.name = is_stdin ? "standard input" : path,
		.fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_NOCTTY),
	};
	struct stat status;

	if (source.fd < 0 || fstat(source.fd, &status))
		die("cannot read %s: %m", source.name);
	if (S_ISDIR(status.st_mode))
		die("cannot read %s: %s", source.name, strerror(EISDIR));
	/* A file of sysfs claims a page, whatever it holds. So the last byte must be there. */
	if (S_ISREG(status.st_mode) && status.st_size &&
	    pread(source.fd, &(char){ 0 }, 1, status.st_size - 1) == 1) {
		const off_t position = lseek(source.fd, 0, SEEK_CUR);

		if (position >= 0 && position < status.st_size)
			source.size = status.st_size - position;
	}
	return source;
}

static size_t read_some(struct client *client, const struct source *source, char *into, size_t size)
{
	for (;;) {
		ssize_t length;

		client_wait_readable(client, source->fd);
		length = read(source->fd, into, size);
		if (length >= 0)
			return length;
		if (errno != EINTR && errno != EAGAIN)
			die("cannot read %s: %m", source->name);
	}
}

/* Returns how many bytes the source had. */
static uint64_t stream(struct client *client, const struct source *source, uint64_t offset,
		       uint64_t room)
{
	/* A server of this user's may hold the whole memlock limit. Inline puts pin nothing. */
	const bool pinned = !client_buffer(client, MIN(room, CLIENT_BUFFER_SIZE));
	const size_t share = client->buffer_size / CLIENT_SLOTS;
	const size_t piece = pinned ? share : ONESIDED_INLINE_MAX;
	uint64_t sent = 0;

	for (unsigned int slot = 0;; slot = (slot + 1) % CLIENT_SLOTS) {
		/* An inline put is copied at submission, so all can use one place. */
		char *const data = client->buffer + (pinned ? slot * piece : 0);
		size_t length;

		client_wait(client, slot);
		length = read_some(client, source, data, piece);
		if (!length)
			return sent;
		if (length > room - sent)
			die("%s does not fit: '%s' has room for %" PRIu64
			    " bytes at offset %" PRIu64 "%s",
			    source->name, client->name, room, offset,
			    sent ? ", which may now hold its beginning" : "");

		client_start(client, slot,
			     (struct onesided_op){
				     .opcode = ONESIDED_OP_PUT,
				     .flags = pinned ? 0 : ONESIDED_F_INLINE,
				     .offset = offset + sent,
				     .length = length,
				     .local = pinned ? slot * piece : (uintptr_t)data,
				     .region = client->region,
			     });
		sent += length;
		progress_add(length);
	}
}

static void put(const struct arguments *arguments)
{
	const uint64_t offset = size_parse(arguments->options[OFFSET], "--offset", 0);
	const struct source source = open_source(arguments->operands[FILE_NAME]);
	struct onesided_op notice = { .opcode = ONESIDED_OP_PUT,
				      .flags = ONESIDED_F_NOTIFY,
				      .offset = offset };
	struct client client;
	uint64_t room;

	client_open(&client, arguments->operands[ADDRESS], arguments->operands[NAME]);
	room = client_room(&client, offset);
	if (source.size > room)
		die("%s does not fit: it has %" PRIu64 " bytes, and '%s' has room for %" PRIu64
		    " at offset %" PRIu64,
		    source.name, source.size, client.name, room, offset);

	progress_start(source.size, source.fd);
	notice.data = NOTICE_TAG | stream(&client, &source, offset, room);
	client_run(&client, (struct onesided_op){ .opcode = ONESIDED_OP_FLUSH });
	client_run(&client, notice);
	progress_finish();
	client_close(&client);
}

const struct command put_command = {
	.name = "put",
	.synopsis = "ADDRESS NAME FILE [--offset N]",
	.summary = "Write FILE into the memory published as NAME, then notify its owner.",
	.details =
		"FILE may be - for standard input. It succeeds once the data is visible there.\n\n"
		"  --offset N  where to start writing; by default 0\n",
	.operand_count = 3,
	.options = { [OFFSET] = "offset" },
	.run = put,
};
