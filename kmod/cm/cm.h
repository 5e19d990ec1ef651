/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Connection management: the state that listening, dialling and admission share. */
#ifndef OS_CM_CM_H
#define OS_CM_CM_H

#include <crypto/blake2s.h>

#include "cm/proof.h"
#include "core/peer.h"

#define OS_MAX_HALF_OPEN	1024
#define OS_MAX_LISTENERS	1024
/* Marks in os_cm.listeners, which can be read with no lock. */
#define OS_MARK_HOME		XA_MARK_1	/* the listener is a home */
#define OS_MARK_HOLDS		XA_MARK_2	/* its peers' notifications are held back */

/*
 * A home is a listener that keeps its peers, accepted or dialled, apart from the
 * context's others: only among those does a dial look for an existing connection.
 */
struct os_listener {
	struct os_context *ctx;
	u32 handle;
	u8 secret[BLAKE2S_KEY_SIZE];
	struct onesided_address address;
	bool is_home;
	bool open, failed;		/* under the admit mutex */
	struct os_port *port;
	struct os_inbox *inbox;
	struct work_struct fail_work;
};

/* One peer's handshake state. Under the context's admit mutex. */
struct os_admission {
	u8 secret[BLAKE2S_KEY_SIZE];
	struct os_transcript transcript;
	u8 claim[OS_MAC_SIZE];	/* an accepted peer's proof of where it listens */
	u32 claimed_listener;	/* the listener that our own greeting claims, or 0 */
	u8 own_secret[BLAKE2S_KEY_SIZE];	/* that listener's secret */
	struct onesided_address target;		/* the address that we dialled */
	bool greeted;		/* our greeting has left */
	bool accepted;		/* the peer's link came in through one of our listeners */
	bool supersedes;	/* that link's greeting gave up the dialler's earlier attempts */
};

/* What a dial asks for: whoever listens at one of these addresses with this secret. */
struct os_dial_target {
	unsigned int count;
	struct onesided_address addresses[ONESIDED_ADDRESSES_MAX];
	u8 secret[BLAKE2S_KEY_SIZE];
	u32 home;
};

/* Under the admit mutex. */
struct os_cm {
	struct xarray listeners;
	u32 next_listener, nr_listeners;
	atomic_t nr_half_open;		/* peers accepted, with no HELLO yet; falls with no mutex */
};

struct os_cm_peer {
	/* Under the admit mutex. */
	struct os_admission admission;
	struct os_attempts *attempts;	/* NULL unless we dialled */
	/* Under the peer's lock. */
	struct os_link *replaced;	/* a superseded link, until a worker has stopped it */
	unsigned int moves;		/* how often a superseding greeting has replaced the link */
	bool half_open;			/* it counts in os_cm.nr_half_open */
};

extern struct os_proto os_cm_proto;

static inline struct os_cm *os_cm_of(const struct os_context *ctx)
{
	return os_proto_state(&os_cm_proto, OS_IN_CONTEXT, ctx);
}

static inline struct os_cm_peer *os_cm_peer(const struct os_peer *peer)
{
	return os_proto_state(&os_cm_proto, OS_IN_PEER, peer);
}

static inline struct os_admission *os_admission_of(const struct os_peer *peer)
{
	return &os_cm_peer(peer)->admission;
}

static inline bool os_home_is_open(const struct os_context *ctx, u32 home)
{
	return xa_get_mark(&os_cm_of(ctx)->listeners, home, OS_MARK_HOME);
}

/* Whether a listener has, or once had, this handle. */
static inline bool os_listener_is_known(const struct os_context *ctx, u32 handle)
{
	struct os_cm *cm = os_cm_of(ctx);

	return handle < READ_ONCE(cm->next_listener) || xa_load(&cm->listeners, handle);
}

#endif
