// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Round trips to a listener's module. */
#include <errno.h>
#include <math.h>
#include <onesided.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "util/client.h"
#include "util/clock.h"
#include "util/output.h"

#define DEFAULT_COUNT 4
/* One for the peer-up event, and one for the peer-down event. */
#define EVENTS 2

enum {
	ADDRESS
};
enum {
	COUNT
};

static unsigned long parse_count(const char *text)
{
	unsigned long count;

	if (!text)
		return DEFAULT_COUNT;
	errno = 0;
	count = strtoul(text, NULL, 10);
	if (errno || !count || text[strspn(text, "0123456789")])
		die("--count '%s' is not a number of round trips, from 1 up", text);
	return count;
}

static struct onesided_entry next_entry(struct onesided_ring *ring)
{
	struct onesided_entry entry;
	int count;

	do
		count = onesided_wait(ring, &entry, 1, 1, -1);
	while (count == -EINTR);
	must(count);
	return entry;
}

static void ping(const struct arguments *arguments)
{
	/* The module answers a lookup whether or not it has the name. */
	static const char name[] = "ping";
	struct onesided_op lookup = {
		.opcode = ONESIDED_OP_LOOKUP,
		.local = (uintptr_t)name,
		.length = strlen(name),
	};
	const unsigned long count = parse_count(arguments->options[COUNT]);
	const char *address = arguments->operands[ADDRESS];
	double least = INFINITY, most = 0, sum = 0;
	struct onesided_queue *queue;
	struct onesided_entry arrival;
	struct onesided_ring *ring;
	struct onesided *ctx;

	must(onesided_open(&ctx));
	must(onesided_ring_create(ctx, 1 + EVENTS, EVENTS, &ring));
	must(onesided_queue_create(ring, 1, 0, &queue));
	must(onesided_connect(ctx, address, NULL, &lookup.peer));
	arrival = next_entry(ring);
	if (arrival.status)
		dial_failed(address, arrival.status);

	for (unsigned long done = 0; done < count; done++) {
		const double start = clock_seconds();
		double us;
		int status;

		must(onesided_submit(queue, &lookup, 1));
		status = next_entry(ring).status;
		us = (clock_seconds() - start) * 1e6;
		if (status && status != -ENOENT)
			die("no answer from %s: %s", address, onesided_status_text(status));
		print("answer %lu from %s in %.1f us\n", done + 1, address, us);
		least = fmin(least, us);
		most = fmax(most, us);
		sum += us;
	}
	print("%lu answered over %s: least %.1f us, mean %.1f us, most %.1f us\n", count,
	      arrival.data == ONESIDED_LINK_LOCAL ? "the same-host link" : "RDMA", least,
	      sum / (double)count, most);
	onesided_close(ctx);
}

const struct command ping_command = {
	.name = "ping",
	.synopsis = "ADDRESS [--count N]",
	.summary = "Time round trips to a listener's module, or say why there are none.",
	.details = "It needs no published name, and stops at the first failure. To try\n"
		   "the RDMA device within one host, set ONESIDED_LINK=verbs.\n\n"
		   "  --count N  how many round trips; by default 4\n",
	.operand_count = 1,
	.options = { [COUNT] = "count" },
	.run = ping,
};
