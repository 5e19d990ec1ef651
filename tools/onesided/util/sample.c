// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The totals of every peer at one time. */
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"
#include "output.h"
#include "sample.h"

static const int attributes[TOTALS] = {
	[BYTES_OUT] = ONESIDED_A_BYTES_OUT,
	[BYTES_IN] = ONESIDED_A_BYTES_IN,
	[OPERATIONS] = ONESIDED_A_OPERATIONS,
	[ERRORS] = ONESIDED_A_ERRORS,
};

static void append(struct sample *sample, const struct row *row)
{
	if (sample->count == sample->room) {
		sample->room = 2 * sample->room + 1;
		sample->rows = reallocarray(sample->rows, sample->room, sizeof(*row));
		if (!sample->rows)
			die("out of memory");
	}
	sample->rows[sample->count++] = *row;
}

static void collect(const struct record *record, void *state)
{
	struct sample *sample = state;
	struct row row = { 0 };
	char name[QUOTED_SIZE];

	if (record->command == ONESIDED_CMD_CONTEXT) {
		row.pid = record_number(record, ONESIDED_A_PID);
		row.context = record_number(record, ONESIDED_A_CONTEXT);
		snprintf(row.process, sizeof(row.process), "%.*s", PROCESS_NAME_SIZE - 1,
			 attribute_quoted(record_find(record, ONESIDED_A_COMM), name));
		append(sample, &row);
	} else if (record->command == ONESIDED_CMD_PEER && sample->count) {
		/* The last row is of the same context. */
		row = sample->rows[sample->count - 1];
		row.is_peer = true;
		row.peer = record_number(record, ONESIDED_A_HANDLE);
		attribute_address(record_find(record, ONESIDED_A_ADDRESS), row.address);
		for (int i = 0; i < TOTALS; i++)
			row.totals[i] = record_number(record, attributes[i]);
		append(sample, &row);
	}
}

static int order(uint32_t left, uint32_t right)
{
	return (left > right) - (left < right);
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	if (left->pid != right->pid)
		return order(left->pid, right->pid);
	if (left->context != right->context)
		return order(left->context, right->context);
	return order(left->is_peer, right->is_peer) ?: order(left->peer, right->peer);
}

void sample_take(struct sample *sample, struct netlink *netlink)
{
	sample->count = 0;
	sample->time = clock_seconds();
	netlink_dump(netlink, collect, sample);
	if (sample->count)
		qsort(sample->rows, sample->count, sizeof(*sample->rows), compare_rows);
}

const struct row *sample_find(const struct sample *sample, const struct row *row)
{
	if (!sample->count)
		return NULL;
	return bsearch(row, sample->rows, sample->count, sizeof(*row), compare_rows);
}
