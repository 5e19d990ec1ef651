/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Contexts, their options, and errors. */
#ifndef ONESIDED_CONTEXT_H
#define ONESIDED_CONTEXT_H

#include <linux/onesided.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Conventions
 *
 * Every function that can fail returns a negative errno value, and leaves a
 * text for onesided_last_error(). <linux/onesided.h> says what each value
 * means, and defines struct onesided_op and struct onesided_entry.
 *
 * Threads may share a context and a queue. One thread at a time may take
 * entries from a ring or resize it.
 */

struct onesided;

/**
 * onesided_version() - give the library's release
 *
 * Return: a constant text such as "0.1.0".
 */
const char *onesided_version(void);

/**
 * onesided_last_error() - say why this thread's last failed call failed
 *
 * The text names the cause and, where there is one, the cure. A call that
 * succeeds leaves it alone. It may quote a name, address or path as it was
 * given, control characters included.
 *
 * Return: a text with no final newline, valid until this thread's next failure
 * or its end.
 */
const char *onesided_last_error(void);

/**
 * onesided_status_text() - say what an entry's status means
 * @status: the status of a &struct onesided_entry; its sign is ignored
 *
 * Return: a constant text that names the cause and, where there is one, the
 * cure.
 */
const char *onesided_status_text(int status);

/**
 * onesided_open() - open a context
 * @ctx: receives the context, or NULL on failure
 *
 * A context owns its peers, regions, keys, rings and queues. It belongs to this
 * address space: a forked child can only close its copy, and exec ends it.
 *
 * ONESIDED_LINK=verbs in the environment sets %ONESIDED_OPT_LINK, so that even
 * peers on this host are reached through an RDMA device.
 *
 * Return: 0, or a negative errno: -ENOENT if the module is not loaded, -EACCES
 * without permission to open /dev/onesided, -EINVAL for a bad ONESIDED_LINK.
 */
int onesided_open(struct onesided **ctx);

/**
 * onesided_close() - close a context, and free its rings and queues
 * @ctx: the context, or NULL
 *
 * It delivers accepted injects, cancels other unfinished operations, tells the
 * peers, and returns when nothing can touch the regions' memory. No other
 * thread may be using the context. In a forked child it only drops the child's
 * copy.
 *
 * Return: 0, or -ECOMM if an inject was lost meanwhile, because its receiver had
 * gone or took nothing for three quarters of the deadline. It is closed either way.
 */
int onesided_close(struct onesided *ctx);

/**
 * onesided_fd() - give a context's descriptor
 * @ctx: the context
 *
 * Return: a descriptor for the ioctls of <linux/onesided.h>, which the caller
 * must not close.
 */
int onesided_fd(const struct onesided *ctx);

/**
 * onesided_set_option() - change a setting of a context
 * @ctx: the context
 * @option: the setting
 * @value: its new value; &enum onesided_option gives the ranges
 *
 * Return: 0, or a negative errno: -EINVAL for a value out of range, -EOPNOTSUPP
 * for an unknown option.
 */
int onesided_set_option(struct onesided *ctx, enum onesided_option option, uint64_t value);

/**
 * onesided_get_option() - read a setting of a context
 * @ctx: the context
 * @option: the setting
 * @value: receives its value
 *
 * Return: 0, or a negative errno: -EOPNOTSUPP for an unknown option.
 */
int onesided_get_option(struct onesided *ctx, enum onesided_option option, uint64_t *value);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_CONTEXT_H */
