/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Setting the text that onesided_last_error() gives. All parts of the library use this. */
#ifndef ONESIDED_ERROR_TEXT_H
#define ONESIDED_ERROR_TEXT_H

#include <errno.h>
#include <linux/onesided.h>

#pragma GCC visibility push(hidden)

/* Each of these sets the thread's text, and returns the negative errno. */
int onesided_fail(int error, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));
/* For failures that a busy program meets often: nothing is formatted. */
int onesided_fail_fast(int error, const char *literal);
/* For an ioctl that failed: appends what the module means by @error. @limit may be NULL. */
int onesided_refused(int error, const struct onesided_limit *limit, const char *format, ...)
	__attribute__((cold, format(printf, 3, 4)));
int onesided_interrupted(void);
int onesided_cancel_failed(int error);

/*
 * Puts back the text that onesided_last_error() gave earlier, for a call that succeeds in the
 * end. It undoes only onesided_fail_fast(): formatting overwrites the thread's one buffer.
 */
void onesided_restore_error(const char *earlier);

#pragma GCC visibility pop

#endif /* ONESIDED_ERROR_TEXT_H */
