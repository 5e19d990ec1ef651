/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The keyed hashes by which each end shows that it knows a secret. */
#ifndef OS_CM_PROOF_H
#define OS_CM_PROOF_H

#include <linux/onesided.h>

#include "cm/wire.h"

/* Each use has a label, so that no proof can stand in for another. */
enum os_proof_label {
	OS_PROOF_GREETING = 1,
	OS_PROOF_CLAIM,
	OS_PROOF_ANSWER,
	OS_PROOF_DIALLER_HELLO,
	OS_PROOF_LISTENER_HELLO,
	OS_PROOF_SUPERSEDING_GREETING,
};

/* What the proofs of one connection cover. Its bytes are hashed, so the layout is fixed. */
struct os_transcript {
	u8 dial_nonce[OS_NONCE_SIZE];
	/* With both addresses in it, a third host cannot relay the exchange. */
	u8 dialler_ip[16], listener_ip[16];
	__le16 listener_port;
	__le16 claimed_port;
	/* Unknown when a greeting is sent. The proofs in a greeting do not cover it. */
	u8 accept_nonce[OS_NONCE_SIZE];
};

int os_proof_hash_secret(u8 *secret, const void __user *text, size_t length);
void os_proof_make(u8 *mac, const u8 *secret, enum os_proof_label label,
		   const struct os_transcript *transcript);
bool os_proof_holds(const u8 *mac, const u8 *secret, enum os_proof_label label,
		    const struct os_transcript *transcript);

#endif
