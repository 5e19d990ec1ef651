/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* BLAKE2s (RFC 7693), so that a test's proofs owe nothing to the module's. */
#ifndef SUPPORT_BLAKE2S_H
#define SUPPORT_BLAKE2S_H

#include <stddef.h>

/* The digest and the key have at most 32 bytes. The key may have none. */
void blake2s(void *digest, size_t digest_size, const void *key, size_t key_size, const void *text,
	     size_t length);

#endif
