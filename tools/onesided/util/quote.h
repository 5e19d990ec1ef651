/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef QUOTE_H
#define QUOTE_H

#include <onesided.h>

#define QUOTED_SIZE (4 * (size_t)ONESIDED_NAME_MAX + sizeof("\"\""))

/*
 * Puts a name of any bytes in double quotes. Quotes, backslashes and all that is
 * not printable UTF-8 become \xNN, so no two names look the same to a script.
 */
const char *quote(const char *bytes, size_t length, char text[QUOTED_SIZE]);

#endif /* QUOTE_H */
