// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An end's memory, and the patterns that prove that data moved. */
#include "end.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"

#define ALIGNMENT (2UL << 20)
/* A word of memory that nothing has been moved to. */
#define UNTOUCHED UINT64_MAX

/*
 * Alignment, huge pages and first touches all change what a transfer costs, so
 * none is left to luck: every end gets the same.
 */
void end_allocate(struct end *end)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	void *memory = NULL;

	end->inbox_offset = (end->size + page - 1) / page * page;
	end->memory_length = 2 * end->inbox_offset;
	errno = posix_memalign(&memory, ALIGNMENT, end->memory_length);
	require(!errno, "posix_memalign");
	/* A kernel without huge pages refuses the advice. */
	require(!madvise(memory, end->memory_length, MADV_NOHUGEPAGE) || errno == EINVAL,
		"madvise");
	end->memory = memset(memory, 0xff, end->memory_length);
}

/* Differs by round, sender and place, so stale or misplaced data cannot pass. */
static uint64_t pattern(unsigned int round, enum role sender, size_t word)
{
	uint64_t seed = (uint64_t)round * ROLES + sender;

	return ((seed << 32) + word) * 0x9e3779b97f4a7c15ULL;
}

void end_fill_outbox(const struct end *end, unsigned int round)
{
	uint64_t *words = end_outbox(end);
	size_t count = end_words(end);

	for (size_t i = 0; i < count; i++)
		words[i] = pattern(round, end->role, i);
}

static size_t cell_bytes(const struct end *end)
{
	return end->size / end->pieces.count;
}

/* Never a cell's last place, so that no two pieces touch and could go as one. */
static size_t piece_in_cell(const struct end *end, size_t cell)
{
	size_t places = cell_bytes(end) / end->pieces.bytes - 1;

	return cell * cell_bytes(end) +
	       (cell * 0x9e3779b97f4a7c15ULL >> 32) % places * end->pieces.bytes;
}

/* An odd step visits each of a power of two of cells once. */
size_t end_piece_offset(const struct end *end, unsigned int piece)
{
	return piece_in_cell(end, (size_t)piece * 389 % end->pieces.count);
}

/* Between the offsets @from and @to. */
static void check_moved(const struct end *end, unsigned int round, size_t from, size_t to)
{
	const uint64_t *words = end_inbox(end);
	enum role sender = end->role == TARGET ? INITIATOR : TARGET;

	for (size_t i = from / sizeof(*words); i < to / sizeof(*words); i++)
		if (words[i] != pattern(round, sender, i))
			fail("round %u left wrong data at offset %zu", round, i * sizeof(*words));
}

static void check_untouched(const struct end *end, unsigned int round, size_t from, size_t to)
{
	const uint64_t *words = end_inbox(end);

	for (size_t i = from / sizeof(*words); i < to / sizeof(*words); i++)
		if (words[i] != UNTOUCHED)
			fail("round %u wrote between pieces, at offset %zu", round,
			     i * sizeof(*words));
}

void end_check_inbox(const struct end *end, unsigned int round)
{
	size_t checked = 0;

	if (!end->pieces.count) {
		check_moved(end, round, 0, end->size);
		return;
	}
	for (size_t cell = 0; cell < end->pieces.count; cell++) {
		size_t start = piece_in_cell(end, cell);

		check_untouched(end, round, checked, start);
		checked = start + end->pieces.bytes;
		check_moved(end, round, start, checked);
	}
	check_untouched(end, round, checked, end->size);
}

/* The target has the sum, and the initiator the sums that its last batch found. */
void end_check_sum(const struct end *end, unsigned int round, unsigned int batches)
{
	const uint64_t *words = end_inbox(end);
	uint64_t addend = pattern(round, INITIATOR, 0);
	size_t count = end_words(end);
	uint64_t adds = (uint64_t)batches * count;

	if (end->role == TARGET) {
		if (words[0] != adds * addend)
			fail("round %u left a wrong sum", round);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (words[i] != (adds - count + i) * addend)
			fail("round %u fetched a wrong value in add %zu of a batch", round, i);
}

void end_check_counter(const struct end *end, unsigned int increments)
{
	uint64_t counter = end_inbox(end)[0];

	if (counter != increments)
		fail("%u increments under the lock gave %" PRIu64, increments, counter);
}
