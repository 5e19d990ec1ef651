// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Events go to each subscriber by unicast, because a multicast group cannot give
 * each user only their own.
 */
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "watch/monitor.h"
#include "watch/netlink.h"

#define MAX_PER_USER	64
#define EVENT_SIZE	128

/* It lasts as long as its socket, which holds the viewer's namespace. */
struct monitor {
	struct list_head link;
	struct os_viewer viewer;
	u32 portid;
	struct pid_namespace *pid_ns;
};

/* Inside every other lock but the rings'. Taken with bottom halves off. */
static DEFINE_SPINLOCK(monitors_lock);
static LIST_HEAD(monitors);

static void tell(const struct monitor *monitor, const struct os_context *ctx,
		 enum onesided_genl_event event, u32 handle,
		 const struct onesided_address *address, int cause)
{
	struct sk_buff *skb = genlmsg_new(EVENT_SIZE, GFP_ATOMIC | __GFP_NOWARN);
	void *header;

	if (!skb)
		return;
	header = genlmsg_put(skb, 0, 0, &os_genl_family, 0, ONESIDED_CMD_EVENT);
	if (!header || nla_put_u32(skb, ONESIDED_A_CONTEXT, ctx->id) ||
	    nla_put_u32(skb, ONESIDED_A_EVENT, event) ||
	    nla_put_u32(skb, ONESIDED_A_PID, pid_nr_ns(ctx->opener, monitor->pid_ns)) ||
	    nla_put_string(skb, ONESIDED_A_COMM, ctx->comm) ||
	    (handle && nla_put_u32(skb, ONESIDED_A_HANDLE, handle)) ||
	    (address && nla_put(skb, ONESIDED_A_ADDRESS, sizeof(*address), address)) ||
	    (cause && nla_put_u32(skb, ONESIDED_A_CAUSE, -cause))) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	/* A socket that is full gets ENOBUFS instead. */
	genlmsg_unicast(monitor->viewer.net, skb, monitor->portid);
}

void os_monitor_tell(const struct os_context *ctx, enum onesided_genl_event event,
		     u32 handle, const struct onesided_address *address, int cause)
{
	const struct monitor *monitor;

	if (list_empty(&monitors))
		return;
	spin_lock_bh(&monitors_lock);
	list_for_each_entry(monitor, &monitors, link)
		if (os_viewer_sees(&monitor->viewer, ctx))
			tell(monitor, ctx, event, handle, address, cause);
	spin_unlock_bh(&monitors_lock);
}

static bool is_socket(const struct monitor *monitor, const struct net *net, u32 portid)
{
	return net_eq(monitor->viewer.net, net) && monitor->portid == portid;
}

static void free_monitor(struct monitor *monitor)
{
	put_pid_ns(monitor->pid_ns);
	kfree(monitor);
}

static int add(struct monitor *monitor)
{
	const struct monitor *other;
	unsigned int same_user = 0;

	lockdep_assert_held(&monitors_lock);
	list_for_each_entry(other, &monitors, link) {
		if (is_socket(other, monitor->viewer.net, monitor->portid))
			return -EALREADY;
		same_user += uid_eq(other->viewer.uid, monitor->viewer.uid);
	}
	if (same_user >= MAX_PER_USER)
		return -EUSERS;
	list_add_tail(&monitor->link, &monitors);
	return 0;
}

int os_monitor_subscribe(struct sk_buff *request, struct genl_info *info)
{
	struct monitor *monitor = kzalloc(sizeof(*monitor), GFP_KERNEL_ACCOUNT);
	int err;

	if (!monitor)
		return -ENOMEM;
	monitor->viewer = os_viewer_of(request);
	monitor->portid = info->snd_portid;
	monitor->pid_ns = get_pid_ns(task_active_pid_ns(current));
	spin_lock_bh(&monitors_lock);
	err = add(monitor);
	spin_unlock_bh(&monitors_lock);
	if (err)
		free_monitor(monitor);
	return err;
}

static int socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct monitor *monitor, *found = NULL;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	spin_lock_bh(&monitors_lock);
	list_for_each_entry(monitor, &monitors, link) {
		if (is_socket(monitor, socket->net, socket->portid)) {
			found = monitor;
			list_del(&monitor->link);
			break;
		}
	}
	spin_unlock_bh(&monitors_lock);
	if (found)
		free_monitor(found);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = socket_closed };

int os_monitors_init(void)
{
	return netlink_register_notifier(&notifier);
}

/* No context is left, and nobody can subscribe. */
void os_monitors_exit(void)
{
	struct monitor *monitor, *next;

	netlink_unregister_notifier(&notifier);
	list_for_each_entry_safe(monitor, next, &monitors, link)
		free_monitor(monitor);
}
