// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sizes as people type and read them. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "size.h"

#define DIGITS "0123456789"

static const char prefixes[] = "KMGTP";

/* Gives the power of two that a unit stands for, or -1. */
static int unit_shift(const char *unit)
{
	const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

	if (prefix) {
		unit++;
		unit += toupper((unsigned char)*unit) == 'I';
	}
	if (*unit && strcasecmp(unit, "B") != 0)
		return -1;
	return prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
}

/* In integers, because a double is not exact beyond 2^53. Rounds down. */
static uint64_t scale_fraction(const char *digits, size_t count, int shift)
{
	uint64_t bytes = 0;

	while (count--)
		bytes = (((uint64_t)(digits[count] - '0') << shift) + bytes) / 10;
	return bytes;
}

static int parse_decimal(const char *text, uint64_t *size)
{
	const size_t whole_digits = strspn(text, DIGITS);
	const bool has_point = text[whole_digits] == '.';
	const char *fraction = text + whole_digits + has_point;
	const size_t fraction_digits = strspn(fraction, DIGITS);
	const char *unit = fraction + fraction_digits;
	const int shift = unit_shift(unit + strspn(unit, " "));
	uint64_t whole;

	/* With no unit, "1.024" could be a thousand with a separator. */
	if (shift < 0 || (has_point ? !fraction_digits || !shift : !whole_digits))
		return EINVAL;
	errno = 0;
	whole = strtoull(text, NULL, 10);
	if (errno == ERANGE || whole > UINT64_MAX >> shift)
		return ERANGE;
	*size = (whole << shift) + scale_fraction(fraction, fraction_digits, shift);
	return 0;
}

static int parse_hexadecimal(const char *text, uint64_t *size)
{
	char *end;

	errno = 0;
	*size = strtoull(text, &end, 16);
	return *end ? EINVAL : errno;
}

uint64_t size_parse(const char *text, const char *what, uint64_t fallback)
{
	uint64_t size = 0;
	int error;

	if (!text)
		return fallback;
	error = strncasecmp(text, "0x", 2) ? parse_decimal(text, &size) :
					     parse_hexadecimal(text, &size);
	if (error == ERANGE)
		die("%s '%s' is too large", what, text);
	if (error)
		die("%s '%s' is not a size; write it like 4096, 64k, 1.5G or 2MiB", what, text);
	return size;
}

const char *size_text(double bytes, char text[SIZE_TEXT_SIZE])
{
	size_t scale = 0;

	for (; bytes >= 1024 && prefixes[scale]; scale++)
		bytes /= 1024;
	if (scale)
		snprintf(text, SIZE_TEXT_SIZE, "%.1f %ciB", bytes, prefixes[scale - 1]);
	else
		snprintf(text, SIZE_TEXT_SIZE, "%.0f B", bytes);
	return text;
}
