// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Netlink events. Each is queued directly on the subscribers' sockets. A multicast group cannot
 * give each user only their own events, and a port id may have passed to another user's socket.
 */
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "abi/netlink.h"

#define MAX_PER_USER	64
#define EVENT_SIZE	128

/* A subscriber. It holds a reference on its socket, which keeps the viewer's network namespace. */
struct monitor {
	struct list_head link;
	struct os_viewer viewer;
	kuid_t user;		/* whose limit it counts against */
	struct sock *socket;
	struct pid_namespace *pid_ns;
};

/* Guards changes to the list. Readers use RCU, so that no user's monitor delays another's. */
static DEFINE_MUTEX(monitors_lock);
static LIST_HEAD(monitors);

static void report_overrun(struct sock *socket, struct sk_buff *skb)
{
	nlmsg_free(skb);
	WRITE_ONCE(socket->sk_err, ENOBUFS);
	sk_error_report(socket);
}

static void send_event(const struct monitor *monitor, enum onesided_genl_event event,
		       const struct os_context_event *details)
{
	struct sk_buff *skb = genlmsg_new(EVENT_SIZE, GFP_ATOMIC | __GFP_NOWARN);
	const struct os_context *ctx = details->ctx;
	void *header;

	header = skb ? genlmsg_put(skb, 0, 0, &os_genl_family, 0, ONESIDED_CMD_EVENT) : NULL;
	if (!header || nla_put_u32(skb, ONESIDED_A_CONTEXT, ctx->id) ||
	    nla_put_u32(skb, ONESIDED_A_EVENT, event) ||
	    nla_put_u32(skb, ONESIDED_A_PID, pid_nr_ns(ctx->opener, monitor->pid_ns)) ||
	    nla_put_string(skb, ONESIDED_A_COMM, ctx->comm) ||
	    (details->handle && nla_put_u32(skb, ONESIDED_A_HANDLE, details->handle)) ||
	    (details->address &&
	     nla_put(skb, ONESIDED_A_ADDRESS, sizeof(*details->address), details->address)) ||
	    (details->cause && nla_put_u32(skb, ONESIDED_A_CAUSE, -details->cause))) {
		report_overrun(monitor->socket, skb);
		return;
	}
	genlmsg_end(skb, header);
	if (sock_queue_rcv_skb(monitor->socket, skb))
		report_overrun(monitor->socket, skb);
}

/* The chain is called under RCU. */
static int send_to_monitors(struct notifier_block *block, unsigned long event, void *data)
{
	const struct os_context_event *details = data;
	const struct monitor *monitor;

	list_for_each_entry_rcu(monitor, &monitors, link)
		if (os_viewer_sees(&monitor->viewer, details->ctx))
			send_event(monitor, event, details);
	return NOTIFY_OK;
}

static void free_monitor(struct monitor *monitor)
{
	sock_put(monitor->socket);
	put_pid_ns(monitor->pid_ns);
	kfree(monitor);
}

static int add(struct monitor *monitor)
{
	const struct monitor *other;
	unsigned int same_user = 0;

	lockdep_assert_held(&monitors_lock);
	list_for_each_entry(other, &monitors, link) {
		if (other->socket == monitor->socket)
			return -EALREADY;
		same_user += uid_eq(other->user, monitor->user);
	}
	if (same_user >= MAX_PER_USER)
		return -EUSERS;
	list_add_tail_rcu(&monitor->link, &monitors);
	return 0;
}

int os_monitor_subscribe(struct sk_buff *request, struct genl_info *info)
{
	struct monitor *monitor = kzalloc(sizeof(*monitor), GFP_KERNEL_ACCOUNT);
	int err;

	if (!monitor)
		return -ENOMEM;
	monitor->viewer = os_viewer_of(request);
	monitor->user = os_user_id();
	monitor->socket = NETLINK_CB(request).sk;
	sock_hold(monitor->socket);
	monitor->pid_ns = get_pid_ns(task_active_pid_ns(current));
	mutex_lock(&monitors_lock);
	err = add(monitor);
	mutex_unlock(&monitors_lock);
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
	mutex_lock(&monitors_lock);
	list_for_each_entry(monitor, &monitors, link) {
		/* Each closing socket calls this once, so removing one dead monitor is enough. */
		if (sock_flag(monitor->socket, SOCK_DEAD)) {
			found = monitor;
			list_del_rcu(&monitor->link);
			break;
		}
	}
	mutex_unlock(&monitors_lock);
	if (found) {
		synchronize_rcu();
		free_monitor(found);
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = socket_closed };
static struct notifier_block context_notifier = { .notifier_call = send_to_monitors };

int os_monitors_init(void)
{
	int err = netlink_register_notifier(&notifier);

	if (!err)
		atomic_notifier_chain_register(&os_context_chain, &context_notifier);
	return err;
}

/* No context is left, and nobody can subscribe. */
void os_monitors_exit(void)
{
	struct monitor *monitor, *next;

	atomic_notifier_chain_unregister(&os_context_chain, &context_notifier);
	netlink_unregister_notifier(&notifier);
	list_for_each_entry_safe(monitor, next, &monitors, link)
		free_monitor(monitor);
}
