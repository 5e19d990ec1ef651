/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How put tells serve about a whole file. A notification carries only the range
 * of its own operation, and a file takes many. So the last is an empty put at
 * the file's offset, whose 64 bits hold this tag and the file's length.
 */
#ifndef NOTICE_H
#define NOTICE_H

#include <stdint.h>

#define NOTICE_TAG (UINT64_C(0xf11e) << 48)
#define NOTICE_LENGTH_MASK ((UINT64_C(1) << 48) - 1)

#endif /* NOTICE_H */
