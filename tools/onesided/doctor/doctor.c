// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The order of doctor's checks, and its report. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "../command.h"
#include "../util/output.h"
#include "doctor.h"

#define LINE_SIZE 1024

static unsigned int failures;

void report(const char *label, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	print("%-5s %s\n", label, line);
	failures += !strcmp(label, FAIL);
}

/* A check is left out when one that it rests on has failed. */
static void doctor(const struct arguments *arguments)
{
	const int minor = check_module();
	const bool opens = minor >= 0 && check_node(minor);
	struct port active;
	const bool has_port = check_ports(minor >= 0, &active);

	(void)arguments;
	if (opens) {
		struct ends ends;

		ends_open(&ends);
		check_memlock(&ends);
		if (has_port)
			check_interfaces(&ends, &active);
		ends_close(&ends);
	}
	if (failures)
		die("%u %s failed", failures, failures == 1 ? "check" : "checks");
}

const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "",
	.summary = "Check that this host can use onesided, and say how to mend it.",
	.details = "It checks the module, the device node, RDMA ports, the memlock limit,\n"
		   "addresses and MTUs, and makes a transfer. It changes nothing. Run it as\n"
		   "the user who has the trouble.\n",
	.run = doctor,
};
