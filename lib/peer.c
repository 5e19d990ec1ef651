// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Listening and connecting. */
#include <netinet/in.h>
#include <string.h>

#include "internal.h"

static int open_endpoint(struct onesided *ctx, unsigned long request, const char *given_secret,
			 struct onesided_cmd_endpoint *cmd)
{
	const char *action = request == ONESIDED_IOC_LISTEN ? "listen on" : "connect to";
	char where[ONESIDED_ADDRESS_SIZE];
	struct onesided_secret secret;
	int error = -onesided_secret_load(given_secret, &secret);

	if (error)
		return -error;
	cmd->secret = (uintptr_t)secret.bytes;
	cmd->secret_length = secret.length;
	error = ioctl(ctx->fd, request, cmd) ? errno : 0;
	explicit_bzero(&secret, sizeof(secret));
	if (!error)
		return 0;

	onesided_address_text(&cmd->address, where);
	if (error == EACCES)
		return onesided_fail(
			error, "cannot %s %s: the port is privileged; choose one from 1024 up",
			action, where);
	return onesided_refused(error, &cmd->out_limit, "cannot %s %s", action, where);
}

static int listen_with(struct onesided *ctx, uint32_t flags, const char *address,
		       const char *secret, struct onesided_address *bound, uint32_t *listener)
{
	struct onesided_cmd_endpoint cmd = { .size = sizeof(cmd), .flags = flags };
	int ret = onesided_address_parse(address, &cmd.address);

	if (!ret)
		ret = open_endpoint(ctx, ONESIDED_IOC_LISTEN, secret, &cmd);
	if (ret)
		return ret;
	if (bound)
		*bound = cmd.address;
	if (listener)
		*listener = cmd.out_handle;
	return 0;
}

int onesided_listen(struct onesided *ctx, const char *address, const char *secret,
		    struct onesided_address *bound, uint32_t *listener)
{
	return listen_with(ctx, 0, address, secret, bound, listener);
}

int onesided_listen_home(struct onesided *ctx, const char *address, const char *secret,
			 struct onesided_address *bound, uint32_t *home)
{
	return listen_with(ctx, ONESIDED_LISTEN_HOME, address, secret, bound, home);
}

int onesided_unlisten(struct onesided *ctx, uint32_t listener)
{
	return onesided_handle_call(ctx, ONESIDED_IOC_UNLISTEN, listener, "close listener");
}

int onesided_hold_notifications(struct onesided *ctx, uint32_t home, int hold)
{
	struct onesided_cmd_hold cmd = {
		.size = sizeof(cmd),
		.flags = hold ? ONESIDED_HOLD_NOTIFICATIONS : 0,
		.home = home,
	};

	if (ioctl(ctx->fd, ONESIDED_IOC_HOLD, &cmd))
		return onesided_refused(errno, NULL, "cannot hold the notifications of home %u",
					(unsigned int)home);
	return 0;
}

int onesided_connect_from(struct onesided *ctx, uint32_t home, const char *address,
			  const char *secret, uint32_t *peer)
{
	struct onesided_cmd_endpoint cmd = { .size = sizeof(cmd), .home = home };
	struct onesided_address addresses[ONESIDED_ADDRESSES_MAX];
	int ret = onesided_address_resolve(address, addresses, ONESIDED_ADDRESSES_MAX);

	if (ret < 0)
		return ret;
	cmd.address = addresses[0];
	cmd.other_count = ret - 1;
	cmd.others = cmd.other_count ? (uintptr_t)(addresses + 1) : 0;
	if (!memcmp(cmd.address.ip, &in6addr_any, sizeof(in6addr_any)))
		return onesided_fail(
			EINVAL, "cannot connect to '%s': it names no host; write HOST or HOST:PORT",
			address ? address : "");
	ret = open_endpoint(ctx, ONESIDED_IOC_CONNECT, secret, &cmd);
	if (!ret)
		*peer = cmd.out_handle;
	return ret;
}

int onesided_connect(struct onesided *ctx, const char *address, const char *secret, uint32_t *peer)
{
	return onesided_connect_from(ctx, 0, address, secret, peer);
}

int onesided_disconnect(struct onesided *ctx, uint32_t peer)
{
	return onesided_handle_call(ctx, ONESIDED_IOC_DISCONNECT, peer, "disconnect peer");
}
