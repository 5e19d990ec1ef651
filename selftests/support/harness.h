/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel's harness, for a program's one file of tests. */
#ifndef SUPPORT_HARNESS_H
#define SUPPORT_HARNESS_H

#include <kselftest_harness.h>

#include "node.h"

/* Above patience_ms(), so that the wait that failed gets to say so. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 90

#endif
