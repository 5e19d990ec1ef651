// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The command line of build/bench/compare. */
#include <arpa/inet.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fail.h"
#include "remote.h"
#include "report.h"

static const char usage[] =
	"usage: compare [OPTION...] [ROW...]\n"
	"\n"
	"Times each ROW, or every row, with onesided and with its baseline.\n"
	"\n"
	"  --address IP       this host's IPv4 address on an RDMA device;\n"
	"                     by default the first of $GUEST_ADDRS\n"
	"  --seconds S        the time for each row, by default 3\n"
	"  --only ours|other  loop one side alone, to profile it\n"
	"  --sweep            use other rows: messages of 1 to 32 KiB,\n"
	"                     pulled (ours) against eager (other)\n"
	"  --pack             use other rows: batches of puts of 64 to 4,032 bytes,\n"
	"                     packed (ours) against direct (other)\n"
	"  --sizes            use other rows: puts of 8 bytes to 4 MiB, on each link\n"
	"  --via COMMAND      put each target on another host, with a shell command\n"
	"                     such as 'ssh HOST compare --serve --address ITS_IP'\n"
	"  --serve            be such a target, on standard input and output\n"
	"  --list             only print the names of the rows\n"
	"\n"
	"See docs/reference/performance.md.\n";

struct command {
	struct settings settings;
	const char *address;
	const struct table *table;
	bool list;
	bool serve;
};

static double parse_seconds(const char *text)
{
	char *rest = NULL;
	double seconds = strtod(text, &rest);

	if (*rest || !isfinite(seconds) || seconds <= 0)
		fail("--seconds takes a positive number, not '%s'", text);
	return seconds;
}

static void parse_only(const char *text, bool skip[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		skip[side] = strcmp(text, side_names[side]) != 0;
	if (skip[OURS] && skip[OTHER])
		fail("--only takes 'ours' or 'other', not '%s'", text);
}

/* Takes the first of a list, as GUEST_ADDRS is one. */
static struct in_addr parse_address(const char *list)
{
	struct in_addr address;
	char *first;

	if (!list)
		fail("outside a guest of selftests/qemu/run, give --address");
	first = strndup(list, strcspn(list, " "));
	require(first, "strndup");
	if (inet_pton(AF_INET, first, &address) != 1)
		fail("'%s' is not an IPv4 address", first);
	free(first);
	return address;
}

static void parse_options(int argc, char **argv, struct command *command)
{
	static const struct option options[] = {
		{ "address", required_argument, NULL, 'a' },
		{ "seconds", required_argument, NULL, 's' },
		{ "only", required_argument, NULL, 'o' },
		{ "sweep", no_argument, NULL, 'w' },
		{ "pack", no_argument, NULL, 'p' },
		{ "sizes", no_argument, NULL, 'z' },
		{ "via", required_argument, NULL, 'v' },
		{ "serve", no_argument, NULL, 'e' },
		{ "list", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	for (;;) {
		switch (getopt_long(argc, argv, "h", options, NULL)) {
		case -1:
			return;
		case 'a':
			command->address = optarg;
			break;
		case 's':
			command->settings.seconds = parse_seconds(optarg);
			break;
		case 'o':
			parse_only(optarg, command->settings.skip);
			break;
		case 'w':
			command->table = &tables[EAGER_TABLE];
			break;
		case 'p':
			command->table = &tables[PACK_TABLE];
			break;
		case 'z':
			command->table = &tables[SIZE_TABLE];
			break;
		case 'v':
			command->settings.hosts.via = optarg;
			break;
		case 'e':
			command->serve = true;
			break;
		case 'l':
			command->list = true;
			break;
		case 'h':
			printf("%s", usage);
			exit(EXIT_SUCCESS);
		default:
			exit(EXIT_FAILURE);
		}
	}
}

static bool left_out(const struct command *command, const struct row *row)
{
	return command->settings.hosts.via && row->flags & SAME_HOST;
}

static const struct row *find_row(const struct command *command, const char *name)
{
	const struct row *row = table_find(command->table, name);
	const char *option = command->table->option;

	if (!row)
		fail("there is no row '%s'; 'compare --list%s%s' names them", name,
		     option ? " " : "", option ? option : "");
	if (left_out(command, row))
		fail("the row '%s' needs both ends on one host, so it cannot have --via", name);
	return row;
}

static void run_row(const struct command *command, const struct row *row)
{
	struct timing timings[SIDES];

	if (left_out(command, row)) {
		if (!command->list)
			printf("# %s is left out: it needs both ends on one host\n", row->name);
		return;
	}
	if (command->list) {
		puts(row->name);
		return;
	}
	measure(row, &command->settings, timings);
	report_row(row, timings);
}

int main(int argc, char **argv)
{
	struct command command = { .settings.seconds = 3,
				   .address = getenv("GUEST_ADDRS"),
				   .table = &tables[MAIN_TABLE] };

	/* Both ends may fail at once, and their messages should not mingle. */
	setlinebuf(stderr);
	parse_options(argc, argv, &command);
	if (command.serve) {
		if (optind < argc || command.settings.hosts.via)
			fail("--serve takes neither rows nor --via");
		remote_serve(parse_address(command.address));
		return EXIT_SUCCESS;
	}
	/* A misspelt name should not cost the time of the rows before it. */
	for (int i = optind; i < argc; i++)
		find_row(&command, argv[i]);
	if (!command.list) {
		command.settings.hosts.address = parse_address(command.address);
		report_header();
		if (command.table->legend)
			printf("# %s\n", command.table->legend);
	}

	for (int i = optind; i < argc; i++)
		run_row(&command, find_row(&command, argv[i]));
	if (optind == argc)
		for (const struct row *row = command.table->rows; row->name; row++)
			run_row(&command, row);
	return EXIT_SUCCESS;
}
