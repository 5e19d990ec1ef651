// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Connecting: finding the peer that an address names, or dialling a new one. */
#include <crypto/algapi.h>

#include "call.h"
#include "peer/admit.h"
#include "peer/dial.h"
#include "queue/store.h"

struct wanted {
	const struct onesided_address *address;
	u8 secret[BLAKE2S_KEY_SIZE];
	u32 home;
};

static bool is_wanted(const struct os_admission *admission, const struct wanted *wanted)
{
	if (admission->accepted)
		return os_admit_claims(admission, wanted->address, wanted->secret);
	return admission->target.port == wanted->address->port &&
	       !memcmp(admission->target.ip, wanted->address->ip, sizeof(admission->target.ip)) &&
	       !crypto_memneq(admission->secret, wanted->secret, sizeof(wanted->secret));
}

/*
 * Without a home, each connection is handed out once. One that is not admitted
 * comes last, since its greeting may be a recording or have lost a crossing.
 */
static struct os_peer *find_live(struct os_context *ctx, const struct wanted *wanted)
{
	struct os_peer *peer, *unproven = NULL;

	list_for_each_entry(peer, &ctx->all_peers, all) {
		if (peer->home != wanted->home || peer->mirror || READ_ONCE(peer->cause) ||
		    (!peer->home && peer->admission.dialled) ||
		    !is_wanted(&peer->admission, wanted))
			continue;
		if (READ_ONCE(peer->admitted))
			return peer;
		unproven = unproven ?: peer;
	}
	return unproven;
}

/*
 * The handle of the first peer that has gone and left messages, or is going and
 * may yet. A receive that names their sender could find them by no other, and a
 * newer connection would let later messages pass them.
 */
static u32 find_departed(struct os_context *ctx, const struct wanted *wanted)
{
	const struct os_source *source;
	const struct os_peer *peer;
	u32 handle = 0;

	spin_lock_bh(&ctx->store->lock);
	list_for_each_entry(source, &ctx->store->departed, departed)
		if (!handle && source->was.home == wanted->home &&
		    is_wanted(&source->was.admission, wanted))
			handle = source->was.handle;
	list_for_each_entry(peer, &ctx->all_peers, all)
		if (!handle && peer->home == wanted->home && peer->source &&
		    READ_ONCE(peer->cause) && READ_ONCE(peer->known) &&
		    is_wanted(&peer->admission, wanted))
			handle = peer->handle;
	spin_unlock_bh(&ctx->store->lock);
	return handle;
}

static struct os_peer *dial(struct os_context *ctx, const struct wanted *wanted,
			    const struct os_listener *home)
{
	struct os_peer *peer = os_peer_add(ctx, wanted->home, NULL);
	struct os_link *link;
	int err = -ENOMEM;

	if (IS_ERR(peer))
		return peer;
	memcpy(peer->admission.secret, wanted->secret, sizeof(wanted->secret));
	peer->admission.target = *wanted->address;
	/* Now, since injects may outlast the home. */
	if (home)
		os_admit_name_listener(&peer->admission, home);
	link = os_link_create(ctx->net, wanted->address, os_option(ctx, ONESIDED_OPT_LINK),
			      peer->deadline_ms, &os_admit_events, peer);
	if (link && home) {
		link->local = home->address;
		link->local.port = 0;
	}
	spin_lock_bh(&peer->lock);
	peer->address = *wanted->address;
	peer->link = link;
	spin_unlock_bh(&peer->lock);
	if (link)
		err = link->ops->dial(link);
	if (err)
		os_peer_fail(peer, err);
	return peer;
}

/* Gives @handle, and returns its peer unless that has gone. */
static struct os_peer *find_or_dial(struct os_context *ctx, const struct wanted *wanted,
				    u32 *handle)
{
	const struct os_listener *home = xa_load(&ctx->listeners, wanted->home);
	struct os_peer *peer;

	lockdep_assert_held(&ctx->admit);
	if (wanted->home && !(home && home->is_home))
		return ERR_PTR(-ENOENT);
	if (home && home->address.family != wanted->address->family)
		return ERR_PTR(-EINVAL);
	/* In this order, so that a peer that dies meanwhile is found by one of them. */
	peer = find_live(ctx, wanted);
	*handle = home ? find_departed(ctx, wanted) : 0;
	if (*handle)
		return NULL;
	peer = peer ?: dial(ctx, wanted, home);
	if (!IS_ERR(peer))
		*handle = peer->handle;
	return peer;
}

long os_dial_ioctl(struct os_call *call)
{
	struct onesided_cmd_endpoint *cmd = &call->cmd.endpoint;
	struct wanted wanted = { .address = &cmd->address, .home = cmd->home };
	struct os_context *ctx = call->object;
	struct os_peer *peer;
	bool was_known = true;
	int err;

	if (cmd->flags)
		return -EOPNOTSUPP;
	if (!cmd->address.port)
		return -EINVAL;
	/* Responding first finds a read-only argument before it costs a peer. */
	err = os_admit_take_endpoint(cmd, wanted.secret) ?: os_call_respond(call) ?:
	      os_context_find_account(ctx);
	if (err)
		goto out_wipe;

	mutex_lock(&ctx->admit);
	peer = find_or_dial(ctx, &wanted, &cmd->out_handle);
	if (!IS_ERR_OR_NULL(peer)) {
		os_peer_get(peer);
		spin_lock_bh(&peer->lock);
		was_known = peer->known;
		peer->known = true;
		spin_unlock_bh(&peer->lock);
		if (!peer->home)
			peer->admission.dialled = true;
	}
	mutex_unlock(&ctx->admit);

	err = PTR_ERR_OR_ZERO(peer);
	if (err == -EDQUOT)
		err = os_call_refuse(call, &cmd->out_limit, ONESIDED_LIMIT_PEERS,
				     1, OS_MAX_PEERS, OS_MAX_PEERS);
	if (err)
		goto out_wipe;
	err = os_call_respond(call);
	if (err && !was_known)
		os_peer_fail(peer, -ECONNABORTED);
	if (peer)
		os_peer_put(peer);
out_wipe:
	memzero_explicit(&wanted, sizeof(wanted));
	return err;
}
