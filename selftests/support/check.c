// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "check.h"

#include <errno.h>
#include <onesided.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <string.h>
#include <unistd.h>

void fail_at(const char *where, const char *format, ...)
{
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "# %s: %s\n", where, text);
	_exit(1);
}

void check_equal(const char *where, const char *text, int64_t expected, int64_t seen)
{
	if (seen != expected)
		fail_at(where, "%s is %jd, not %jd", text, (intmax_t)seen, (intmax_t)expected);
}

int check_call(const char *where, const char *text, int result)
{
	if (result < 0)
		fail_at(where, "%s gave %d: %s", text, result, onesided_last_error());
	return result;
}

int try_ioctl(int fd, unsigned long request, void *command)
{
	int result = ioctl(fd, request, command);

	return result < 0 ? -errno : result;
}

void shell(const char *format, ...)
{
	char command[256];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (system(command))
		FAIL("'%s' failed", command);
}

int64_t number_in(const char *path, const char *label)
{
	char text[16 * KIB];
	FILE *file = fopen(path, "re");
	const char *at;

	CHECK(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	at = strstr(text, label);
	CHECK(at);
	return strtoll(at + strlen(label), NULL, 10);
}

const char *rig_variable(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		FAIL("$%s is not set: run this with 'make check'", name);
	return value;
}

void become_user(size_t memlock_bytes)
{
	struct rlimit memlock = { memlock_bytes, memlock_bytes };
	uid_t user = 100000 + getpid();

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &memlock));
	CHECK(!setresuid(user, user, user));
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int slowness(void)
{
	const char *text = getenv("ONESIDED_TEST_SLOW");
	long factor = text ? strtol(text, NULL, 10) : 1;

	return factor > 1 ? (int)factor : 1;
}

size_t scaled(size_t amount)
{
	return (amount + slowness() - 1) / slowness();
}

int patience_ms(void)
{
	return 12000 + 3000 * slowness();
}

int short_deadline_ms(void)
{
	return 750 + 250 * slowness();
}

void pause_or_give_up(const char *where, const char *text, int64_t since)
{
	if (now_ms() - since > patience_ms())
		fail_at(where, "%s never came true", text);
	usleep(1000);
}
