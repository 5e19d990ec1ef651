// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of subcommands, their help, and the command line. */
#include <getopt.h>
#include <onesided.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "util/output.h"

static const struct command *const commands[] = {
	&serve_command, &put_command,	  &get_command,	 &bench_command,  &show_command,
	&top_command,	&monitor_command, &ping_command, &doctor_command, NULL,
};

/* What getopt_long() returns, beside the letters. */
enum {
	OPERAND = 1,
	FIRST_OPTION = 256
};

static void print_terms(void)
{
	print("\n"
	      "ADDRESS is HOST, HOST:PORT or [IPV6]:PORT; the default port is %d.\n"
	      "Sizes are bytes, as in 4096, 64k, 1.5G or 2MiB; k is 1024.\n"
	      "Both ends need the same secret: ONESIDED_SECRET, any text of %d bytes or more,\n"
	      "or else ~/.config/onesided/secret, which is made at random on first use.\n"
	      "Within one host no RDMA device is used, unless ONESIDED_LINK is verbs.\n",
	      ONESIDED_DEFAULT_PORT, ONESIDED_SECRET_MIN);
}

static _Noreturn void help(const struct command *command)
{
	if (command) {
		print("usage: onesided %s %s\n\n%s\n\n%s", command->name, command->synopsis,
		      command->summary, command->details);
	} else {
		print("usage: onesided COMMAND ...\n\n"
		      "Reads and writes another process's memory by RDMA, without its help.\n\n");
		for (const struct command *const *each = commands; *each; each++)
			print("  %s %s\n      %s\n", (*each)->name, (*each)->synopsis,
			      (*each)->summary);
		print("  COMMAND --help, --help, --version\n");
	}
	print_terms();
	exit(EXIT_SUCCESS);
}

static _Noreturn void version(void)
{
	print("onesided %s\n", onesided_version());
	exit(EXIT_SUCCESS);
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *each = commands; *each; each++)
		if (!strcmp((*each)->name, name))
			return *each;
	die("unknown %s '%s'; try 'onesided --help'", *name == '-' ? "option" : "command", name);
}

static _Noreturn void misused(const struct command *command, const char *fault, const char *word)
{
	die("%s '%s'; usage: onesided %s %s", fault, word, command->name, command->synopsis);
}

static void add_operand(const struct command *command, struct arguments *arguments, int *count,
			const char *operand)
{
	if (*count == command->operand_count)
		misused(command, "extra operand", operand);
	arguments->operands[(*count)++] = operand;
}

static void parse(const struct command *command, int argc, char **argv, struct arguments *arguments)
{
	struct option options[2 + MAX_OPTIONS + 1] = { { "help", no_argument, NULL, 'h' },
						       { "version", no_argument, NULL, 'V' } };
	int found, count = 0;

	for (int i = 0; i < MAX_OPTIONS; i++)
		options[2 + i] =
			(struct option){ command->options[i],
					 command->is_flag[i] ? no_argument : required_argument,
					 NULL, FIRST_OPTION + i };

	/* The "-" lets options follow operands even under POSIXLY_CORRECT. */
	for (int at = optind; (found = getopt_long(argc, argv, "-:hV", options, NULL)) != -1;
	     at = optind) {
		if (found == OPERAND)
			add_operand(command, arguments, &count, optarg);
		else if (found >= FIRST_OPTION)
			arguments->options[found - FIRST_OPTION] = optarg ? optarg : "";
		else if (found == 'h')
			help(command);
		else if (found == 'V')
			version();
		else
			misused(command, found == ':' ? "no value after" : "unknown option",
				argv[at]);
	}
	while (optind < argc)
		add_operand(command, arguments, &count, argv[optind++]);
	if (count < command->operand_count)
		misused(command, "missing operand after", argv[argc - 1]);
}

int main(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	const struct command *command;

	/* These would end a failed write with no message. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	if (argc < 2)
		die("no command given; try 'onesided --help'");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		help(argc > 2 ? find_command(argv[2]) : NULL);
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		version();

	command = find_command(argv[1]);
	parse(command, argc - 1, argv + 1, &arguments);
	command->run(&arguments);
	return EXIT_SUCCESS;
}
