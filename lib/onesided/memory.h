/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Regions, keys and their names. */
#ifndef ONESIDED_MEMORY_H
#define ONESIDED_MEMORY_H

#include <onesided/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * onesided_register() - pin memory as a region
 * @ctx: the context
 * @memory: where it starts, with any alignment
 * @length: its length, which may be 0
 * @flags: %ONESIDED_REGION_READ_ONLY if nothing will be written to it, else 0
 * @region: receives the region's handle
 *
 * Operations use a region as their local side, and peers reach it only through
 * keys. Its pages count against RLIMIT_MEMLOCK, together with those of the
 * user's other processes. If the memory is unmapped or replaced first, the region
 * goes stale: see %ONESIDED_EVENT_STALE.
 *
 * Return: 0, or a negative errno: -EDQUOT at the memlock limit, whose amounts
 * onesided_last_error() gives, -EFAULT if the memory cannot be pinned as asked.
 */
int onesided_register(struct onesided *ctx, const void *memory, size_t length, unsigned int flags,
		      uint32_t *region);

/**
 * onesided_deregister() - release a region
 * @ctx: the context
 * @region: the region's handle
 *
 * It revokes the region's keys, cancels the operations that use it, and returns
 * when nothing can touch its memory.
 *
 * Return: 0, or a negative errno: -ENOENT for an unknown handle.
 */
int onesided_deregister(struct onesided *ctx, uint32_t region);

/**
 * onesided_key_create() - make a key to a range of a region
 * @ctx: the context
 * @region: the region's handle
 * @offset: where the range starts in the region
 * @length: the range's length
 * @rights: a mask of &enum onesided_rights, not empty
 * @key: receives the key, which is random and never 0
 *
 * Any peer that learns the key can use it. Its offsets count from the start of
 * the range.
 *
 * Return: 0, or a negative errno: -ERANGE if the range leaves the region,
 * -EACCES for %ONESIDED_WRITE on a read-only region, -ENOENT for an unknown
 * region.
 */
int onesided_key_create(struct onesided *ctx, uint32_t region, uint64_t offset, uint64_t length,
			unsigned int rights, uint64_t *key);

/**
 * onesided_publish() - let every peer look a key up by name
 * @ctx: the context
 * @key: one of the context's keys
 * @name: 1 to %ONESIDED_NAME_MAX bytes, compared byte for byte
 *
 * The name lasts until the key is revoked.
 *
 * Return: 0, or a negative errno: -EEXIST if the name is taken or the key has
 * one, -ENOKEY for an unknown key, -EINVAL for a name of another length.
 */
int onesided_publish(struct onesided *ctx, uint64_t key, const char *name);

/**
 * onesided_revoke() - withdraw a key and its name
 * @ctx: the context
 * @key: one of the context's keys
 *
 * It returns when no peer can read or write through the key any more.
 *
 * Return: 0, or a negative errno: -ENOKEY for an unknown key.
 */
int onesided_revoke(struct onesided *ctx, uint64_t key);

/**
 * onesided_lookup() - fetch the key that a peer has published
 * @ctx: the context
 * @peer: the peer's handle; it may still be connecting
 * @name: the name
 * @key: receives the key
 * @length: receives the length of the key's range, unless NULL
 *
 * It blocks until the peer's module answers or the peer is found dead. While the
 * peer is still connecting, a signal handler without SA_RESTART ends it with -EINTR.
 * It needs no ring or queue of the caller's.
 * %ONESIDED_OP_LOOKUP does the same without blocking.
 *
 * Return: 0, or a negative errno: -ENOENT if there is no such name or handle,
 * or the cause if the peer is down, such as -ECONNREFUSED or -EKEYREJECTED.
 */
int onesided_lookup(struct onesided *ctx, uint32_t peer, const char *name, uint64_t *key,
		    uint64_t *length);

#ifdef __cplusplus
}
#endif

#endif /* ONESIDED_MEMORY_H */
