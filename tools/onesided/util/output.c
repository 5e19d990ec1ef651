// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lines for people, and the one way to fail. */
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <onesided.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wctype.h>

#include "output.h"
#include "progress.h"

#define MESSAGE_SIZE (PATH_MAX + 1024)
#define ESCAPE_LENGTH 4

bool write_all(int fd, const void *data, size_t length)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };
	const char *next = data;

	while (length) {
		const ssize_t written = write(fd, next, length);

		if (written >= 0) {
			next += written;
			length -= written;
		} else if (errno == EAGAIN) {
			/* Whoever shares the descriptor made it non-blocking. */
			poll(&room, 1, -1);
		} else if (errno != EINTR) {
			return false;
		}
	}
	return true;
}

/* A name must neither break the line nor drive the terminal. Returns the end of out. */
static char *escape(char *out, const char *text)
{
	/* Decides what is printable, the same way whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	while (*text) {
		wchar_t character;
		const int length = mbtowc(&character, text, MB_CUR_MAX);

		if (length > 0 && iswprint(character)) {
			out = mempcpy(out, text, length);
			text += length;
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
	return out;
}

void die(const char *format, ...)
{
	char message[MESSAGE_SIZE], line[sizeof("onesided: \n") + ESCAPE_LENGTH * sizeof(message)];
	va_list args;
	char *end;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	end = escape(stpcpy(line, "onesided: "), message);
	*end++ = '\n';

	progress_erase();
	write_all(STDERR_FILENO, line, end - line);
	exit(EXIT_FAILURE);
}

int must(int result)
{
	if (result < 0)
		die("%s", onesided_last_error());
	return result;
}

void print(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0 || !write_all(STDOUT_FILENO, text, length))
		die("cannot write to standard output: %m");
	free(text);
}
