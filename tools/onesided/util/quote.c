// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

#include "quote.h"

/* The length of the first character, or 0 if it needs escaping. */
static size_t plain_length(const char *bytes, size_t left)
{
	mbstate_t state = { 0 };
	wchar_t character = 0;
	const size_t length = mbrtowc(&character, bytes, left, &state);

	return length <= left && iswprint(character) && !wcschr(L"\"\\", character) ? length : 0;
}

const char *quote(const char *bytes, size_t length, char text[QUOTED_SIZE])
{
	const char *end = bytes + MIN(length, ONESIDED_NAME_MAX);
	char *out = text;

	setlocale(LC_CTYPE, "C.UTF-8");
	*out++ = '"';
	while (bytes < end) {
		const size_t plain = plain_length(bytes, end - bytes);

		if (plain)
			out = mempcpy(out, bytes, plain);
		else
			out += sprintf(out, "\\x%02x", (unsigned char)*bytes);
		bytes += MAX(plain, 1);
	}
	memcpy(out, "\"", sizeof("\""));
	return text;
}
