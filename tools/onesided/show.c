// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>

#include "command.h"
#include "util/fields.h"
#include "util/netlink.h"
#include "util/output.h"

enum {
	JSON
};

/* A context's arrays, in the order of the dump. */
static const char *const arrays[] = {
	[ONESIDED_CMD_LISTENER] = "listeners", [ONESIDED_CMD_PEER] = "peers",
	[ONESIDED_CMD_QUEUE] = "queues",       [ONESIDED_CMD_REGION] = "regions",
	[ONESIDED_CMD_LOCK] = "locks",
};

struct listing {
	FILE *out;
	bool json;
	/* The kind of the last record, or 0. */
	unsigned int last;
};

/* Opens a kind's array, after any empty ones that come before it. */
static void advance(struct listing *listing, unsigned int kind)
{
	while (listing->last < kind) {
		if (listing->last != ONESIDED_CMD_CONTEXT)
			fputc(']', listing->out);
		fprintf(listing->out, ",\n\"%s\":[", arrays[++listing->last]);
	}
}

static void end_context(struct listing *listing)
{
	advance(listing, ONESIDED_CMD_LOCK);
	fputs("]}", listing->out);
}

static void begin_object(struct listing *listing, unsigned int kind)
{
	if (kind == ONESIDED_CMD_CONTEXT && listing->last) {
		end_context(listing);
		fputc(',', listing->out);
	} else if (kind == listing->last) {
		fputc(',', listing->out);
	} else if (kind != ONESIDED_CMD_CONTEXT) {
		if (!listing->last || kind < listing->last)
			die("the module listed its objects out of order");
		advance(listing, kind);
	}
	fputs("\n{", listing->out);
}

static void list(const struct record *record, void *state)
{
	struct listing *listing = state;

	/* A newer module may have more kinds. */
	if (record->command < ONESIDED_CMD_CONTEXT || record->command > ONESIDED_CMD_LOCK)
		return;
	if (listing->json)
		begin_object(listing, record->command);
	fields_write(listing->out, record, listing->json);
	if (listing->json && record->command != ONESIDED_CMD_CONTEXT)
		fputc('}', listing->out);
	listing->last = record->command;
}

static void show(const struct arguments *arguments)
{
	struct listing listing = { .json = arguments->options[JSON] };
	struct netlink netlink;
	size_t length;
	char *text;

	/* Buffered, so that a failure prints no partial list, and a pager cannot stall the dump. */
	listing.out = open_memstream(&text, &length);
	if (!listing.out)
		die("out of memory");
	netlink_open(&netlink);
	netlink_dump(&netlink, list, &listing);
	netlink_close(&netlink);
	if (listing.json && listing.last)
		end_context(&listing);
	if (ferror(listing.out) || fclose(listing.out))
		die("out of memory");

	if (listing.json)
		print("{\"contexts\":[%s]}\n", text);
	else
		print("%s", length ? text : "no contexts\n");
	free(text);
}

const struct command show_command = {
	.name = "show",
	.synopsis = "[--json]",
	.summary =
		"List contexts with their listeners, peers, queues, regions, locks and messages.",
	.details = "A user sees their own contexts, and root all in this network namespace.\n\n"
		   "  --json  one JSON object, with exact numbers\n",
	.options = { [JSON] = "json" },
	.is_flag = { [JSON] = true },
	.run = show,
};
