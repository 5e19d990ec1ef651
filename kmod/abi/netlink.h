/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The generic netlink family, and who may see what through it. */
#ifndef OS_ABI_NETLINK_H
#define OS_ABI_NETLINK_H

#include <linux/onesided_netlink.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "core/context.h"

/* The sender of a netlink request. It sees its own contexts, or all if @admin, in its namespace. */
struct os_viewer {
	struct net *net;
	kuid_t uid;
	bool admin;
};

extern struct genl_family os_genl_family;

static inline struct os_viewer os_viewer_of(const struct sk_buff *request)
{
	return (struct os_viewer){
		.net = sock_net(request->sk),
		.uid = NETLINK_CB(request).creds.uid,
		.admin = netlink_net_capable(request, CAP_NET_ADMIN),
	};
}

static inline bool os_viewer_sees(const struct os_viewer *viewer, const struct os_context *ctx)
{
	return net_eq(viewer->net, ctx->net) &&
	       (viewer->admin || uid_eq(viewer->uid, ctx->mem.user->uid));
}

int os_netlink_init(void);
void os_netlink_exit(void);

/* dump.c */
int os_dump_start(struct netlink_callback *cb);
int os_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* monitor.c */
int os_monitor_subscribe(struct sk_buff *request, struct genl_info *info);
int os_monitors_init(void);
void os_monitors_exit(void);

#endif
