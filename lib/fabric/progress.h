/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turning the ring's entries into completions and counts. All of it needs the domain's lock. */
#ifndef OSFI_PROGRESS_H
#define OSFI_PROGRESS_H

#include <time.h>

#include "provider.h"

/* An inject has no osfi_op. Its user_data is its completion flags, in which this bit is free. */
#define OSFI_NO_OP UINT64_C(1)

/* Zeroed, and on no list; or NULL. */
struct osfi_op *osfi_op_take(struct osfi_domain *domain);
void osfi_op_free(struct osfi_domain *domain, struct osfi_op *op);
/* The claim has been given to a receive or a discard. */
void osfi_claim_end(struct osfi_ep *ep, uint64_t claim);
void osfi_claims_discard(struct osfi_ep *ep);
/*
 * Back-pressure: holds peers' notifications back while the queue is full of
 * remote-write entries.
 */
void osfi_cq_regulate(struct osfi_cq *cq);
/* Starts what was posted with FI_MORE. */
void osfi_commit(struct osfi_domain *domain);
/* Drops what is stored for a closed home, and so frees its peers. This needs no lock. */
void osfi_drain(struct onesided *ctx, uint32_t home);
void osfi_progress(struct osfi_domain *domain);
/* The same, for a caller that may be spinning. It may drop the lock for a moment. */
void osfi_poll(struct osfi_domain *domain);
/* Drops the lock while it sleeps. Gives 0 once ready, or -FI_ETIMEDOUT or -FI_EINTR. */
int osfi_wait(struct osfi_domain *domain, bool (*ready)(const void *arg), const void *arg,
	      int timeout_ms);
/* Wakes the waiting threads, after a change that put no entry in the ring. */
void osfi_wake(struct osfi_domain *domain);

/* This one needs no lock. */
struct timespec osfi_deadline(int timeout_ms);

#endif
