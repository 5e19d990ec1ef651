/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Checks, clocks and scaling. The harness's assertions work only in a test's
 * own body; these work in helpers, threads and children too, and fail the test
 * by ending the process.
 */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define PAGE (4 * KIB)

#define STRING_OF(x) #x
#define WHERE_AT(line) __FILE__ ":" STRING_OF(line)
#define WHERE WHERE_AT(__LINE__)

#define FAIL(...) fail_at(WHERE, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_EQ(expected, seen) check_equal(WHERE, #seen, expected, seen)
/* For a call into the library: gives its result, unless that is an error. */
#define MUST(call) check_call(WHERE, #call, call)

__attribute__((noreturn, format(printf, 2, 3))) void fail_at(const char *where, const char *format,
							     ...);
void check_equal(const char *where, const char *text, int64_t expected, int64_t seen);
int check_call(const char *where, const char *text, int result);

/* Gives -errno on failure, as the library does. */
int try_ioctl(int fd, unsigned long request, void *command);
__attribute__((format(printf, 1, 2))) void shell(const char *format, ...);
/* The number that follows @label, in a file of /proc or /sys. */
int64_t number_in(const char *path, const char *label);
const char *rig_variable(const char *name);
/* Root is exempt from the limit. A user of its own keeps earlier tests' pins out of it. */
void become_user(size_t memlock_bytes);

int64_t now_ms(void);
/* 1, or how many times slower than the others this kernel is. */
int slowness(void);
/* A size or count, made smaller on a slow kernel. */
size_t scaled(size_t amount);
/* How long to wait for what must happen. */
int patience_ms(void);
/* How long to watch for what must not. */
#define QUIET_MS 50
#define DEFAULT_DEADLINE_MS 5000
#define LONGEST_DEADLINE_MS 3600000
/* A deadline that is quick to reach, but that a live peer does not miss. */
int short_deadline_ms(void);

/* For the few things that give no event. */
#define EVENTUALLY(condition)                          \
	for (int64_t since_ = now_ms(); !(condition);) \
	pause_or_give_up(WHERE, #condition, since_)
void pause_or_give_up(const char *where, const char *text, int64_t since);

#endif
