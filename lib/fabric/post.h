/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The one way in which messages, RMA and atomics are posted. */
#ifndef OSFI_POST_H
#define OSFI_POST_H

#include "provider.h"

/* Beside libfabric's flags: the call is one of the injects, which have no completion. */
#define OSFI_SILENT (UINT64_C(1) << 63)
#define OSFI_INJECT (FI_INJECT | OSFI_SILENT)
#define OSFI_TX_FLAGS (OSFI_TX_OP_FLAGS | FI_MORE | FI_FENCE)

struct osfi_post {
	/* All but its peer, its user_data, and how it names the buffer below. */
	struct onesided_op op;
	uint64_t kind; /* the flags of its completion */
	uint64_t flags;
	fi_addr_t address;
	void *context;
	/* What is sent or received, of the operation's length; of a fetch, the result. */
	const void *buffer;
	void *desc;
	bool one_element; /* of a fetch */
};

ssize_t osfi_post(struct fid_ep *ep, struct osfi_post *post);

static inline uint64_t osfi_tx_flags(const struct fid_ep *ep)
{
	return ((const struct osfi_ep *)ep)->tx.op_flags;
}

/* An inject is counted at the level of completion that the endpoint has by default. */
static inline uint64_t osfi_inject_flags(const struct fid_ep *ep)
{
	return (osfi_tx_flags(ep) & ~FI_MATCH_COMPLETE) | OSFI_INJECT;
}

/* There is one buffer, or none. Returns false for more. */
static inline bool osfi_take_iov(struct osfi_post *post, const struct iovec *iov, void **desc,
				 size_t count)
{
	if (count == 1) {
		post->buffer = iov->iov_base;
		post->op.length = iov->iov_len;
		post->desc = desc ? *desc : NULL;
	}
	return count <= 1;
}

#endif
