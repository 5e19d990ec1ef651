// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Connecting: finding the peer that an address names, or dialling a new one. */
#include <crypto/algapi.h>

#include "base/call.h"
#include "cm/admit.h"
#include "cm/attempt.h"
#include "cm/dial.h"

static bool is_at(const struct os_admission *admission, const struct onesided_address *address,
		  const u8 *secret)
{
	if (admission->accepted)
		return os_admit_claims(admission, address, secret);
	return admission->target.port == address->port &&
	       !memcmp(admission->target.ip, address->ip, sizeof(address->ip)) &&
	       !crypto_memneq(admission->secret, secret, sizeof(admission->secret));
}

bool os_dial_matches(const struct os_dial_target *target, const struct os_admission *admission)
{
	unsigned int i;

	for (i = 0; i < target->count; i++)
		if (is_at(admission, &target->addresses[i], target->secret))
			return true;
	return false;
}

/*
 * Finds an existing connection to @target. Without a home, each is given to one dial only. An
 * admitted peer is preferred, since another's greeting may be a replay or have lost a crossing.
 */
static struct os_peer *find_live(struct os_context *ctx, const struct os_dial_target *target)
{
	struct os_peer *peer, *unproven = NULL;

	list_for_each_entry(peer, &ctx->all_peers, all) {
		if (peer->home != target->home || peer->loopback || READ_ONCE(peer->cause) ||
		    (!peer->home && peer->dialled) ||
		    !os_dial_matches(target, os_admission_of(peer)))
			continue;
		if (READ_ONCE(peer->admitted))
			return peer;
		unproven = unproven ?: peer;
	}
	return unproven;
}

/*
 * The handle of a dying peer at @target that may yet leave messages, or zero. A dial
 * returns that handle and makes no new connection. Otherwise receives that name the
 * new peer would miss those messages, and the new peer's own could overtake them.
 */
static u32 find_draining(struct os_context *ctx, const struct os_dial_target *target)
{
	const struct os_peer *peer;

	list_for_each_entry(peer, &ctx->all_peers, all)
		if (peer->home == target->home && READ_ONCE(peer->draining) &&
		    READ_ONCE(peer->cause) && READ_ONCE(peer->known) &&
		    os_dial_matches(target, os_admission_of(peer)))
			return peer->handle;
	return 0;
}

static struct os_peer *dial(struct os_context *ctx, const struct os_dial_plan *plan,
			    const struct os_listener *home)
{
	const struct os_dial_target *target = &plan->target;
	struct os_peer *peer;

	/* A process that dials and reads no events could otherwise pile up inboxes for ever. */
	if (READ_ONCE(ctx->events.inboxes) + READ_ONCE(ctx->events.unread_dials) >= OS_MAX_PEERS)
		return ERR_PTR(-EDQUOT);
	peer = os_peer_add(ctx, target->home, NULL);
	if (IS_ERR(peer))
		return peer;
	memcpy(os_admission_of(peer)->secret, target->secret, sizeof(target->secret));
	/* Copy the home's port and secret now: injects may keep the dial going after it closes. */
	if (home)
		os_admit_name_listener(os_admission_of(peer), home);
	os_attempts_start(peer, plan);
	return peer;
}

/* Drops the addresses that cannot be dialled from here. Fails if none is left. */
static int choose_addresses(struct os_dial_plan *plan, const struct os_listener *home)
{
	unsigned int i, kept = 0;
	int err = 0;

	for (i = 0; i < plan->target.count; i++) {
		const struct onesided_address *address = &plan->target.addresses[i];

		err = address->port ? os_admit_check_address(address) : -EINVAL;
		if (err == -EINVAL)
			return err;
		if (!err && home && home->address.family != address->family)
			err = -EINVAL;
		if (!err)
			plan->target.addresses[kept++] = *address;
	}
	plan->target.count = kept;
	if (home) {
		plan->local = home->address;
		plan->local.port = 0;
	}
	return kept ? 0 : err;
}

/* Sets *@handle, and returns its peer; or NULL if the handle is that of a draining peer. */
static struct os_peer *find_or_dial(struct os_context *ctx, struct os_dial_plan *plan, u32 *handle)
{
	const struct os_dial_target *target = &plan->target;
	const struct os_listener *home = xa_load(&os_cm_of(ctx)->listeners, target->home);
	struct os_peer *peer;
	int err;

	lockdep_assert_held(&ctx->admit);
	if (target->home && !(home && home->is_home))
		return ERR_PTR(-ENOENT);
	err = choose_addresses(plan, home);
	if (err)
		return ERR_PTR(err);
	/* In this order, so that one search or the other finds a peer that dies meanwhile. */
	peer = find_live(ctx, target);
	*handle = home ? find_draining(ctx, target) : 0;
	if (*handle) {
		peer = NULL;
	} else {
		peer = peer ?: dial(ctx, plan, home);
		if (IS_ERR(peer))
			return peer;
		*handle = peer->handle;
	}
	if (home)
		os_protos_call(dialled, ctx, target, *handle);
	return peer;
}

static int take_addresses(const struct onesided_cmd_endpoint *cmd, struct os_dial_target *target)
{
	if (cmd->other_count >= ONESIDED_ADDRESSES_MAX || (cmd->others && !cmd->other_count))
		return -EINVAL;
	target->count = 1 + cmd->other_count;
	target->addresses[0] = cmd->address;
	return copy_from_user(target->addresses + 1, u64_to_user_ptr(cmd->others),
			      cmd->other_count * sizeof(cmd->address)) ? -EFAULT : 0;
}

long os_dial_ioctl(struct os_call *call)
{
	struct onesided_cmd_endpoint *cmd = &call->cmd.endpoint;
	struct os_context *ctx = call->object;
	struct os_dial_plan plan = {
		.events = &os_admit_events,
		.link = os_option(ctx, ONESIDED_OPT_LINK),
		.target.home = cmd->home,
	};
	struct os_peer *peer;
	bool was_known = true;
	int err;

	if (cmd->flags || cmd->reserved || cmd->reserved2)
		return -EOPNOTSUPP;
	/* The early copy-out fails for a read-only argument before a peer has been made. */
	err = take_addresses(cmd, &plan.target) ?:
	      os_admit_take_secret(cmd, plan.target.secret) ?:
	      os_call_respond(call) ?: os_context_find_account(ctx);
	if (err)
		goto out_wipe;

	mutex_lock(&ctx->admit);
	peer = find_or_dial(ctx, &plan, &cmd->out_handle);
	if (!IS_ERR_OR_NULL(peer)) {
		os_peer_get(peer);
		spin_lock_bh(&peer->lock);
		was_known = peer->known;
		peer->known = true;
		spin_unlock_bh(&peer->lock);
		peer->dialled = true;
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
	memzero_explicit(&plan, sizeof(plan));
	return err;
}
