/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef SIZE_H
#define SIZE_H

#include <stdint.h>

#define SIZE_TEXT_SIZE 16

/* Gives fallback for NULL, and dies on nonsense, naming what the size was for. */
uint64_t size_parse(const char *text, const char *what, uint64_t fallback);
/* Rounded, as in "512 B" or "1.5 MiB". */
const char *size_text(double bytes, char text[SIZE_TEXT_SIZE]);

#endif /* SIZE_H */
