/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs a function in one child for each member of a group. */
#ifndef SUPPORT_MEMBERS_H
#define SUPPORT_MEMBERS_H

#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "harness.h"
#include "last_error.h"
#include "target.h"

#define MEMBERS_MAX 8
#define WORDS 16
#define WORD sizeof(uint64_t)

static unsigned int rank, size;
static struct onesided_group_options options = { .secret = SECRET };
static struct onesided_group *group;
static struct onesided_window *window;
/* This member's part of the window. */
static uint64_t words[WORDS];
/* Shared by all members, outside the product. */
static atomic_uint *board;

static inline const char *address_of(unsigned int member)
{
	static char texts[MEMBERS_MAX][ONESIDED_ADDRESS_SIZE];

	snprintf(texts[member], sizeof(*texts), "%s:%u", guest_host(0, AF_INET), 7430 + member);
	return texts[member];
}

static inline void join(void)
{
	MUST(onesided_group_join(address_of(0), rank, size, &options, &group));
	MUST(onesided_window_create(group, words, sizeof(words), &window));
}

static inline void leave(void)
{
	MUST(onesided_window_destroy(window));
	onesided_group_destroy(group);
}

static inline struct onesided_op word_put(unsigned int index, const uint64_t *value)
{
	return (struct onesided_op){ .opcode = ONESIDED_OP_PUT,
				     .flags = ONESIDED_F_INLINE,
				     .offset = index * WORD,
				     .length = WORD,
				     .local = (uintptr_t)value };
}

static inline int put_word(unsigned int to, unsigned int index, uint64_t value)
{
	const struct onesided_op op = word_put(index, &value);

	return onesided_window_submit(window, to, &op, NULL);
}

/* The member of rank @victim, if there is one, must end by SIGKILL. */
static inline void run_members(unsigned int count, void (*body)(void), int victim)
{
	pid_t pids[MEMBERS_MAX];

	board = map_shared(PAGE);
	options.timeout_ms = patience_ms();
	size = count;
	for (rank = 0; rank < count; rank++) {
		pids[rank] = fork_child();
		if (!pids[rank]) {
			alarm(2 * patience_ms() / 1000);
			body();
			_exit(0);
		}
	}
	for (int i = 0; i < count; i++)
		CHECK_EQ(i == victim ? -SIGKILL : 0, reap(pids[i]));
}

#endif
