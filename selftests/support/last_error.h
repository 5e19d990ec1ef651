/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Checks of what the library says about a failure. */
#ifndef SUPPORT_LAST_ERROR_H
#define SUPPORT_LAST_ERROR_H

#include <fnmatch.h>
#include <onesided.h>

#include "check.h"

/* The call gives -error, and the last error matches the shell pattern. */
#define REFUSED(error, call, pattern)                                                     \
	do {                                                                              \
		CHECK_EQ(-(error), call);                                                 \
		if (fnmatch(pattern, onesided_last_error(), 0))                           \
			FAIL("'%s' does not match '%s'", onesided_last_error(), pattern); \
	} while (0)

#endif
