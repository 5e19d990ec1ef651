// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/param.h>

#include "command.h"
#include "util/client.h"
#include "util/clock.h"
#include "util/output.h"
#include "util/size.h"

#define FIRST_SIZE 8
#define SIZE_STEP 8
#define DEFAULT_MAX_SIZE (1U << 20)
#define DEFAULT_SECONDS 0.2
#define MAX_SECONDS 3600
#define MAX_SAMPLES 100000

enum {
	ADDRESS,
	NAME
};
enum {
	MAX_SIZE,
	SECONDS
};

static const struct onesided_op flush = { .opcode = ONESIDED_OP_FLUSH };

static double parse_seconds(const char *text)
{
	double seconds;
	char *end;

	if (!text)
		return DEFAULT_SECONDS;
	seconds = strtod(text, &end);
	if (*end || !(seconds > 0 && seconds <= MAX_SECONDS))
		die("--seconds '%s' is not a number above 0 and up to %d", text, MAX_SECONDS);
	return seconds;
}

static struct onesided_op transfer(const struct client *client, enum onesided_kind opcode,
				   size_t size)
{
	return (struct onesided_op){ .opcode = opcode, .length = size, .region = client->region };
}

static int compare_doubles(const void *a, const void *b)
{
	const double *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

/* A put's own entry says only that its buffer is free, so a put is timed with a flush. */
static double median_microseconds(struct client *client, struct onesided_op op, double seconds)
{
	static double samples[MAX_SAMPLES];
	const double start = clock_seconds();
	double before = start;
	size_t count = 0;

	do {
		double after;

		client_start(client, 0, op);
		if (op.opcode == ONESIDED_OP_PUT)
			client_start(client, 1, flush);
		client_wait(client, 0);
		client_wait(client, 1);
		after = clock_seconds();
		samples[count++] = after - before;
		before = after;
	} while (count < MAX_SAMPLES && before - start < seconds);

	qsort(samples, count, sizeof(*samples), compare_doubles);
	return samples[count / 2] * 1e6;
}

static double megabytes_per_second(struct client *client, struct onesided_op op, double seconds)
{
	const double start = clock_seconds();
	uint64_t count = 0;

	do {
		const unsigned int slot = count++ % CLIENT_SLOTS;

		client_wait(client, slot);
		client_start(client, slot, op);
	} while (clock_seconds() - start < seconds);
	client_run(client, flush);
	return (double)count * (double)op.length / (clock_seconds() - start) / 1e6;
}

static void measure(struct client *client, size_t size, double seconds)
{
	const struct onesided_op put = transfer(client, ONESIDED_OP_PUT, size);
	const struct onesided_op get = transfer(client, ONESIDED_OP_GET, size);
	const double put_time = median_microseconds(client, put, seconds);
	const double get_time = median_microseconds(client, get, seconds);
	const double put_rate = megabytes_per_second(client, put, seconds);
	const double get_rate = megabytes_per_second(client, get, seconds);

	print("%10zu %12.1f %12.1f %12.3f %12.3f\n", size, put_time, get_time, put_rate, get_rate);
}

static void bench(const struct arguments *arguments)
{
	uint64_t largest = size_parse(arguments->options[MAX_SIZE], "--max-size", DEFAULT_MAX_SIZE);
	const double seconds = parse_seconds(arguments->options[SECONDS]);
	struct client client;

	if (!largest)
		die("--max-size must be 1 or more");
	client_open(&client, arguments->operands[ADDRESS], arguments->operands[NAME]);
	if (!client.length)
		die("'%s' is empty; serve at least one byte", client.name);
	largest = MIN(MIN(largest, client.length), SIZE_MAX);
	must(client_buffer(&client, largest));
	largest = MIN(largest, client.buffer_size);

	/* The puts write back what is there. This also keeps the key's first use out of the times. */
	client_run(&client, transfer(&client, ONESIDED_OP_GET, largest));
	print("%10s %12s %12s %12s %12s\n", "bytes", "put us", "get us", "put MB/s", "get MB/s");
	for (uint64_t size = FIRST_SIZE; size < largest; size *= SIZE_STEP)
		measure(&client, size, seconds);
	measure(&client, largest, seconds);
	client_close(&client);
}

const struct command bench_command = {
	.name = "bench",
	.synopsis = "ADDRESS NAME [--max-size N] [--seconds S]",
	.summary = "Measure latency and bandwidth by size, against 'onesided serve NAME 1M'.",
	.details =
		"A latency is a median; a put's lasts until the data is visible at the target.\n"
		"The puts write back the bytes that NAME held at the start.\n\n"
		"  --max-size N  the largest size, if NAME and the memlock limit allow; by default 1M\n"
		"  --seconds S   the time for each figure; by default 0.2\n",
	.operand_count = 2,
	.options = { [MAX_SIZE] = "max-size", [SECONDS] = "seconds" },
	.run = bench,
};
