// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Connection management plugs into the core as a protocol does. */
#include "cm/admit.h"
#include "cm/attempt.h"
#include "cm/listener.h"

static void cm_context_init(struct os_context *ctx)
{
	xa_init_flags(&os_cm_of(ctx)->listeners, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
}

static void cm_context_exit(struct os_context *ctx)
{
	xa_destroy(&os_cm_of(ctx)->listeners);
}

static int cm_peer_init(struct os_peer *peer)
{
	peer->held = xa_get_mark(&os_cm_of(peer->ctx)->listeners, peer->home, OS_MARK_HOLDS);
	return 0;
}

static void cm_peer_exit(struct os_peer *peer)
{
	spin_lock_bh(&peer->lock);
	os_admit_leave_half_open(peer);
	spin_unlock_bh(&peer->lock);
	os_attempts_exit(peer);
}

OS_PROTO(os_cm_proto) = {
	.records[OS_RECORD_HELLO] = {
		.execute = os_admit_execute_hello,
		.min_length = sizeof(struct os_record_hello),
		.admits = true,
	},
	.options[ONESIDED_OPT_LINK] = { ONESIDED_LINK_ANY, ONESIDED_LINK_VERBS, ONESIDED_LINK_ANY },
	.size[OS_IN_CONTEXT] = sizeof(struct os_cm),
	.size[OS_IN_PEER] = sizeof(struct os_cm_peer),
	.context_init = cm_context_init,
	.context_close = os_listeners_close,
	.context_exit = cm_context_exit,
	.peer_init = cm_peer_init,
	.peer_work = os_attempts_drop_replaced,
	.peer_exit = cm_peer_exit,
};
