/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef COMMAND_H
#define COMMAND_H

#include <stdbool.h>

#define MAX_OPERANDS 3
#define MAX_OPTIONS 4

struct arguments {
	const char *operands[MAX_OPERANDS];
	/* In the order of the command's options; NULL where one is not given. */
	const char *options[MAX_OPTIONS];
};

struct command {
	const char *name;
	const char *synopsis;
	const char *summary;
	const char *details;
	int operand_count;
	/* Long names. Each option takes a value, unless it is a flag. */
	const char *options[MAX_OPTIONS];
	/* Which of them are flags. The value of one that is given is "". */
	bool is_flag[MAX_OPTIONS];
	/* Returns only if it succeeded. */
	void (*run)(const struct arguments *arguments);
};

extern const struct command serve_command, put_command, get_command, bench_command;
extern const struct command show_command, top_command, monitor_command;
extern const struct command ping_command, doctor_command;

#endif /* COMMAND_H */
