// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Unlisten, close and device removal can race. Whichever take()s the listener destroys it. */
#include <linux/slab.h>

#include "base/call.h"
#include "cm/admit.h"
#include "cm/listener.h"
#include "core/progress.h"

static struct os_listener *take(struct os_context *ctx, u32 handle)
{
	struct os_listener *listener;

	mutex_lock(&ctx->admit);
	listener = xa_load(&os_cm_of(ctx)->listeners, handle);
	if (listener) {
		xa_erase(&os_cm_of(ctx)->listeners, handle);
		listener->open = false;
		os_context_notify(ctx, ONESIDED_GENL_UNLISTENED, handle, &listener->address, 0);
	}
	mutex_unlock(&ctx->admit);
	return listener;
}

static void release(struct os_listener *listener)
{
	struct os_context *ctx = listener->ctx;

	mutex_lock(&ctx->admit);
	if (listener->inbox) {
		os_inbox_close(listener->inbox);
		os_cm_of(ctx)->nr_listeners--;
	}
	mutex_unlock(&ctx->admit);
	kfree_sensitive(listener);
	os_context_put(ctx);
}

static void destroy(struct os_listener *listener)
{
	os_port_close(listener->port);
	cancel_work_sync(&listener->fail_work);
	release(listener);
}

static void fail_work(struct work_struct *work)
{
	struct os_listener *listener = container_of(work, typeof(*listener), fail_work);
	struct onesided_entry entry = {
		.kind = ONESIDED_EVENT_LISTENER_DOWN,
		.status = -ENETDOWN,
		.data = listener->handle,
		.address = listener->address,
	};

	if (!take(listener->ctx, listener->handle))
		return;
	os_port_close(listener->port);
	if (listener->is_home)
		os_peers_leave_home(listener->ctx, listener->handle, -ENETDOWN);
	local_bh_disable();
	os_inbox_post(listener->inbox, &entry, OS_EVENT_PLAIN);
	local_bh_enable();
	release(listener);
}

/* A port fails at most once. If the listener is not open yet, publish() sees the flag. */
static void port_failed(void *owner)
{
	struct os_listener *listener = owner;

	mutex_lock(&listener->ctx->admit);
	listener->failed = true;
	if (listener->open)
		queue_work(listener->ctx->mem.owner->wq, &listener->fail_work);
	mutex_unlock(&listener->ctx->admit);
}

static const struct os_port_events port_events = {
	.request = os_admit_request,
	.failed = port_failed,
};

static int reserve(struct os_listener *listener)
{
	struct os_context *ctx = listener->ctx;

	if (os_cm_of(ctx)->nr_listeners >= OS_MAX_LISTENERS)
		return -EDQUOT;
	listener->inbox = os_inbox_open(&ctx->events, 1, NULL, NULL);
	if (!listener->inbox)
		return -ENOMEM;
	os_cm_of(ctx)->nr_listeners++;
	return xa_alloc_cyclic(&os_cm_of(ctx)->listeners, &listener->handle, NULL,
			       OS_HANDLES, &os_cm_of(ctx)->next_listener, OS_GFP) < 0 ? -ENOMEM : 0;
}

static int publish(struct os_listener *listener)
{
	struct os_context *ctx = listener->ctx;
	int err = 0;

	mutex_lock(&ctx->admit);
	if (os_context_closed(ctx)) {
		err = -EBADFD;
	} else if (listener->failed) {
		err = -ENODEV;
	} else {
		listener->open = true;
		os_context_notify(ctx, ONESIDED_GENL_LISTENING, listener->handle,
				  &listener->address, 0);
		xa_store(&os_cm_of(ctx)->listeners, listener->handle, listener, OS_GFP);
		if (listener->is_home)
			xa_set_mark(&os_cm_of(ctx)->listeners, listener->handle, OS_MARK_HOME);
	}
	mutex_unlock(&ctx->admit);
	return err;
}

long os_listener_listen_ioctl(struct os_call *call)
{
	struct onesided_cmd_endpoint *cmd = &call->cmd.endpoint;
	struct os_context *ctx = call->object;
	struct os_listener *listener;
	int err;

	if (cmd->flags & ~ONESIDED_LISTEN_HOME || cmd->reserved || cmd->reserved2)
		return -EOPNOTSUPP;
	if (cmd->home || cmd->others || cmd->other_count)
		return -EINVAL;
	/* A home's dials must come from the address that others know it by. */
	if (cmd->flags && os_address_is_wildcard(&cmd->address))
		return -EINVAL;
	listener = kzalloc(sizeof(*listener), OS_GFP);
	if (!listener)
		return -ENOMEM;
	listener->ctx = os_context_get(ctx);
	listener->is_home = cmd->flags & ONESIDED_LISTEN_HOME;
	INIT_WORK(&listener->fail_work, fail_work);
	err = os_admit_check_address(&cmd->address) ?:
	      os_admit_take_secret(cmd, listener->secret) ?: os_context_find_account(ctx);
	if (err)
		goto out_release;

	mutex_lock(&ctx->admit);
	err = reserve(listener);
	mutex_unlock(&ctx->admit);
	if (err == -EDQUOT)
		err = os_call_refuse(call, &cmd->out_limit,
				     ONESIDED_LIMIT_LISTENERS, 1,
				     OS_MAX_LISTENERS, OS_MAX_LISTENERS);
	if (err)
		goto out_release;

	listener->port = os_port_open(ctx->net, &cmd->address,
				      os_option(ctx, ONESIDED_OPT_LINK), &port_events,
				      listener);
	err = PTR_ERR_OR_ZERO(listener->port);
	if (err)
		goto out_erase;
	listener->address = cmd->address;
	cmd->out_handle = listener->handle;
	err = os_call_respond(call) ?: publish(listener);
	if (!err)
		return 0;

	os_port_close(listener->port);
out_erase:
	xa_erase(&os_cm_of(ctx)->listeners, listener->handle);
out_release:
	release(listener);
	return err;
}

long os_listener_unlisten_ioctl(struct os_call *call)
{
	struct os_listener *listener = take(call->object, call->cmd.handle.handle);

	if (!listener)
		return -ENOENT;
	if (listener->is_home)
		os_peers_leave_home(listener->ctx, listener->handle, -ECANCELED);
	destroy(listener);
	return 0;
}

static void hold_peers(struct os_context *ctx, u32 home, bool held)
{
	struct os_peer *peer;

	if (held)
		xa_set_mark(&os_cm_of(ctx)->listeners, home, OS_MARK_HOLDS);
	else
		xa_clear_mark(&os_cm_of(ctx)->listeners, home, OS_MARK_HOLDS);
	list_for_each_entry(peer, &ctx->all_peers, all) {
		if (peer->home != home)
			continue;
		spin_lock_bh(&peer->lock);
		peer->held = held;
		os_progress_push(peer);
		spin_unlock_bh(&peer->lock);
	}
}

long os_listener_hold_ioctl(struct os_call *call)
{
	const struct onesided_cmd_hold *cmd = &call->cmd.hold;
	struct os_context *ctx = call->object;
	bool is_home;

	if (cmd->flags & ~ONESIDED_HOLD_NOTIFICATIONS || cmd->reserved)
		return -EOPNOTSUPP;
	mutex_lock(&ctx->admit);
	is_home = os_home_is_open(ctx, cmd->home);
	if (is_home)
		hold_peers(ctx, cmd->home, cmd->flags);
	mutex_unlock(&ctx->admit);
	return is_home ? 0 : -ENOENT;
}

void os_listeners_close(struct os_context *ctx)
{
	struct os_listener *listener;
	unsigned long handle = 0;

	/* The mutex orders this against publish(), which checks for a close. */
	for (;;) {
		mutex_lock(&ctx->admit);
		listener = xa_find(&os_cm_of(ctx)->listeners, &handle, U32_MAX, XA_PRESENT);
		mutex_unlock(&ctx->admit);
		if (!listener)
			return;
		listener = take(ctx, handle);
		if (listener)
			destroy(listener);
	}
}
