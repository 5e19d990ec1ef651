// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <crypto/algapi.h>
#include <crypto/blake2s.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "cm/proof.h"

int os_proof_hash_secret(u8 *secret, const void __user *text, size_t length)
{
	void *copy = memdup_user(text, length);

	if (IS_ERR(copy))
		return PTR_ERR(copy);
	blake2s(NULL, 0, copy, length, secret, BLAKE2S_KEY_SIZE);
	kfree_sensitive(copy);
	return 0;
}

void os_proof_make(u8 *mac, const u8 *secret, enum os_proof_label label,
		   const struct os_transcript *transcript)
{
	/* A greeting is sent before the listener has chosen its nonce. */
	const bool in_greeting = label == OS_PROOF_GREETING || label == OS_PROOF_CLAIM ||
				 label == OS_PROOF_SUPERSEDING_GREETING;
	size_t length = in_greeting ? offsetof(struct os_transcript, accept_nonce) :
				      sizeof(*transcript);
	u8 message[1 + sizeof(*transcript)] = { label };

	memcpy(message + 1, transcript, length);
	blake2s(secret, BLAKE2S_KEY_SIZE, message, 1 + length, mac, OS_MAC_SIZE);
}

bool os_proof_holds(const u8 *mac, const u8 *secret, enum os_proof_label label,
		    const struct os_transcript *transcript)
{
	u8 expected[OS_MAC_SIZE];

	os_proof_make(expected, secret, label, transcript);
	return !crypto_memneq(mac, expected, sizeof(expected));
}
