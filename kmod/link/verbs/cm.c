// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making and ending verbs links, through rdma_cm. */
#include <linux/in.h>
#include <linux/in6.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

#include "link/kinds.h"
#include "link/verbs/verbs.h"

/* The owner's heartbeat finds a dead peer, so the adapter may keep trying. */
#define RETRIES		7
/*
 * The longest ACK timeout, 0.54 s. Losing the last packet of a burst stalls a
 * connection for this long, so a long deadline must not stretch it. Nor should it be
 * shorter: resending twice before one answer arrives can break rxe.
 */
#define MAX_ACK_TIMEOUT	17U

struct os_verbs_port {
	/* iWARP takes no IPv4 on [::], so that wildcard is two listeners. */
	struct rdma_cm_id *id, *ipv4_id;
	struct onesided_address address;	/* constant once it listens */
	const struct os_port_events *events;
	void *owner;
};

/* rdma_connect() on siw blocks for as long as TCP's connect, so links have their own queue. */
static struct workqueue_struct *verbs_wq;

/* Only for detecting removal: a device's client data is cleared before rdma_cm reports that. */
static struct ib_client client;

static int add_device(struct ib_device *device)
{
	ib_set_client_data(device, &client, device);
	return 0;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_device };

static void to_sockaddr(struct sockaddr_storage *storage, const struct onesided_address *address)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)storage;
	struct sockaddr_in *in = (struct sockaddr_in *)storage;

	memset(storage, 0, sizeof(*storage));
	storage->ss_family = address->family;
	if (address->family == AF_INET) {
		in->sin_port = htons(address->port);
		memcpy(&in->sin_addr, address->ip, sizeof(in->sin_addr));
	} else {
		in6->sin6_port = htons(address->port);
		in6->sin6_scope_id = address->scope_id;
		memcpy(&in6->sin6_addr, address->ip, sizeof(in6->sin6_addr));
	}
}

static void from_sockaddr(struct onesided_address *address, const struct sockaddr_storage *storage)
{
	const struct sockaddr_in6 *in6 = (const struct sockaddr_in6 *)storage;
	const struct sockaddr_in *in = (const struct sockaddr_in *)storage;

	*address = (struct onesided_address){ .family = AF_INET };
	if (storage->ss_family == AF_INET) {
		address->port = ntohs(in->sin_port);
		memcpy(address->ip, &in->sin_addr, sizeof(in->sin_addr));
	} else if (ipv6_addr_v4mapped(&in6->sin6_addr)) {
		address->port = ntohs(in6->sin6_port);
		memcpy(address->ip, &in6->sin6_addr.s6_addr32[3], sizeof(in->sin_addr));
	} else {
		address->family = AF_INET6;
		address->port = ntohs(in6->sin6_port);
		memcpy(address->ip, &in6->sin6_addr, sizeof(in6->sin6_addr));
		if (ipv6_addr_type(&in6->sin6_addr) & IPV6_ADDR_LINKLOCAL)
			address->scope_id = in6->sin6_scope_id;
	}
}

static void learn_addresses(struct os_verbs *verbs)
{
	from_sockaddr(&verbs->link.local, &verbs->id->route.addr.src_addr);
	from_sockaddr(&verbs->link.remote, &verbs->id->route.addr.dst_addr);
}

/* Sets the timers, and returns the parameters to connect or accept with. */
static struct rdma_conn_param tune(struct os_verbs *verbs, const void *data, size_t length)
{
	/* The ACK timer is 4.096 us << timeout. Choose it so that the retries span the deadline. */
	unsigned int timeout = order_base_2(verbs->link.deadline_ms * 250 / (RETRIES + 1) + 1) - 1;

	if (!verbs->iwarp) {
		timeout = min(timeout, MAX_ACK_TIMEOUT);
		verbs->ack_timeout = nsecs_to_jiffies(4096ULL << timeout);
		rdma_set_ack_timeout(verbs->id, timeout);
		rdma_set_min_rnr_timer(verbs->id, IB_RNR_TIMER_000_64);
	}
	return (struct rdma_conn_param){
		.private_data = data,
		.private_data_len = length,
		.responder_resources = verbs->limits.reads_in,
		.initiator_depth = verbs->limits.reads_out,
		.retry_count = RETRIES,
		.rnr_retry_count = RETRIES,
	};
}

static void report_failure(struct os_verbs *verbs, int cause)
{
	lockdep_assert_held(&verbs->event_mutex);
	if (!verbs->detached)
		verbs->link.events->failed(verbs->link.owner, &verbs->link, cause);
}

static int dial_cause(int status)
{
	switch (status) {
	case -ENODEV:
	case -EADDRNOTAVAIL:
		return -ENODEV;
	case -ECONNREFUSED:
	case -ENOMEM:
		return status;
	default:
		return -EHOSTUNREACH;
	}
}

/* The request carries the path's MTU, and both queue pairs take it from there. */
static void limit_packets(struct os_verbs *verbs)
{
	struct sa_path_rec *path = verbs->id->route.path_rec;

	if (path && verbs->link.packet_limit)
		path->mtu = min_t(u8, path->mtu, ib_mtu_int_to_enum(verbs->link.packet_limit));
}

static void connect_work(struct work_struct *work)
{
	struct os_verbs *verbs = container_of(work, typeof(*verbs), connect_work);
	struct os_link *link = &verbs->link;
	u8 greeting[OS_LINK_GREETING];
	struct rdma_conn_param param;
	int err = -ECANCELED;

	mutex_lock(&verbs->event_mutex);
	if (!verbs->detached) {
		learn_addresses(verbs);
		limit_packets(verbs);
		err = link->events->routed(link->owner, link, greeting);
	}
	mutex_unlock(&verbs->event_mutex);

	if (!err) {
		param = tune(verbs, greeting, sizeof(greeting));
		err = rdma_connect(verbs->id, &param);
		if (!err)
			return;
		err = dial_cause(err);
	}
	mutex_lock(&verbs->event_mutex);
	report_failure(verbs, err);
	mutex_unlock(&verbs->event_mutex);
}

/*
 * IB's CM gives the queue pair whatever READ depths the listener answers with. rxe
 * writes past its table of READs if a depth is zero, or too large for it to count.
 */
static bool has_offered_depths(const struct os_verbs *verbs, const struct rdma_conn_param *answer)
{
	return verbs->iwarp ||
	       (answer->responder_resources && answer->initiator_depth &&
		answer->responder_resources <= verbs->limits.reads_in &&
		answer->initiator_depth <= verbs->limits.reads_out);
}

/* Whether the other host's CM dropped just this attempt. Its listener has refused nothing. */
static bool was_dropped(const struct os_verbs *verbs, int reason)
{
	return !verbs->iwarp && !verbs->link.started &&
	       (reason == IB_CM_REJ_TIMEOUT || reason == IB_CM_REJ_STALE_CONN);
}

static void handle_event(struct os_verbs *verbs, struct rdma_cm_event *event)
{
	const void *data = event->param.conn.private_data;
	u8 length = event->param.conn.private_data_len;
	struct os_link *link = &verbs->link;
	int err;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		err = rdma_resolve_route(verbs->id, link->deadline_ms);
		if (err)
			report_failure(verbs, dial_cause(err));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		queue_work(verbs_wq, &verbs->connect_work);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (link->started)
			break;
		if (has_offered_depths(verbs, &event->param.conn))
			link->events->accepted(link->owner, link, data, length);
		else
			report_failure(verbs, -EPROTO);
		break;
	case RDMA_CM_EVENT_REJECTED:
		/* Use the event's data: rdma_consumer_reject_data() would hide siw's. */
		if (was_dropped(verbs, event->status))
			report_failure(verbs, -ETIMEDOUT);
		else
			link->events->rejected(link->owner, link, data, length);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		report_failure(verbs, dial_cause(event->status));
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		report_failure(verbs, link->started ? -ECONNRESET :
						      -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		report_failure(verbs, -ECONNRESET);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		report_failure(verbs, -ENETDOWN);
		break;
	default:
		break;
	}
}

/* Always returns 0: anything else would have the CM destroy the ID. */
static int link_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct os_verbs *verbs = id->context;

	mutex_lock(&verbs->event_mutex);
	if (!verbs->detached)
		handle_event(verbs, event);
	mutex_unlock(&verbs->event_mutex);
	return 0;
}

static int verbs_dial(struct os_link *link)
{
	struct sockaddr_storage local, remote;
	int err;

	to_sockaddr(&local, &link->local);
	to_sockaddr(&remote, &link->remote);
	/* Half the deadline, so that this error is reported before the owner's own timeout. */
	err = rdma_resolve_addr(to_verbs(link)->id,
				link->local.family ? (struct sockaddr *)&local : NULL,
				(struct sockaddr *)&remote, link->deadline_ms / 2);
	return err ? dial_cause(err) : 0;
}

static int verbs_accept(struct os_link *link, const void *answer, size_t length)
{
	struct os_verbs *verbs = to_verbs(link);
	struct rdma_conn_param param;
	int err;

	err = os_verbs_prepare(link);
	if (err)
		return err;
	param = tune(verbs, answer, length);
	/* Neither depth may be zero; see has_offered_depths(). */
	param.responder_resources = clamp_t(u8, verbs->request_param.responder_resources,
					    1, param.responder_resources);
	param.initiator_depth = clamp_t(u8, verbs->request_param.initiator_depth,
					1, param.initiator_depth);
	if (rdma_accept(verbs->id, &param))
		return -ECONNRESET;
	link->started = true;
	return 0;
}

static void verbs_reject(struct os_link *link, const void *answer, size_t length)
{
	rdma_reject(to_verbs(link)->id, answer, length, IB_CM_REJ_CONSUMER_DEFINED);
}

static void verbs_shut(struct os_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct os_verbs *verbs = to_verbs(link);

	/* No rdma_reject(): the CM would go on resending an answer, and keep the ID meanwhile. */
	rdma_disconnect(verbs->id);
	/* iWARP's disconnect is a graceful one, which waits for the peer. */
	if (verbs->iwarp)
		ib_modify_qp(verbs->qp, &attr, IB_QP_STATE);
}

/*
 * A link that never started has been given no user memory and has armed no CQ. So
 * destroying its CM ID, which may be stuck in a connect, is left to free_work().
 */
static void verbs_stop(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);

	mutex_lock(&verbs->event_mutex);
	verbs->detached = true;
	mutex_unlock(&verbs->event_mutex);
	if (link->started) {
		/*
		 * If the device is being removed, report that. The other end, if on the same
		 * device, may have heard first, and its disconnect would look like a reset.
		 */
		if (!ib_get_client_data(verbs->device, &client))
			link->error = -ENETDOWN;
		flush_work(&verbs->connect_work);
		os_verbs_destroy_queues(verbs);
	}
}

static void free_work(struct work_struct *work)
{
	struct os_verbs *verbs = container_of(work, typeof(*verbs), free_work);

	if (verbs->id) {
		cancel_work_sync(&verbs->connect_work);
		os_verbs_destroy_queues(verbs);
	}
	os_verbs_release(verbs);
	kfree(verbs);
}

static void verbs_free(struct os_link *link)
{
	struct os_verbs *verbs = to_verbs(link);

	if (verbs->id)
		queue_work(verbs_wq, &verbs->free_work);
	else
		free_work(&verbs->free_work);
}

const struct os_link_ops os_verbs_ops = {
	.name = "verbs",
	.kind = ONESIDED_LINK_VERBS,
	.dial = verbs_dial,
	.prepare = os_verbs_prepare,
	.accept = verbs_accept,
	.reject = verbs_reject,
	.shut = verbs_shut,
	.stop = verbs_stop,
	.free = verbs_free,
	.create_mr = os_verbs_create_mr,
	.destroy_mr = os_verbs_destroy_mr,
	.open_frame = os_verbs_open_frame,
	.send_frame = os_verbs_send_frame,
	.transfer = os_verbs_transfer,
	.reg_mr = os_verbs_reg_mr,
	.inv_mr = os_verbs_inv_mr,
	.commit = os_verbs_commit,
	.poll = os_verbs_poll,
	.arm = os_verbs_arm,
};

static struct os_verbs *verbs_alloc(void)
{
	struct os_verbs *verbs = kzalloc(sizeof(*verbs), OS_GFP);

	if (!verbs)
		return NULL;
	verbs->link.ops = &os_verbs_ops;
	mutex_init(&verbs->event_mutex);
	INIT_WORK(&verbs->connect_work, connect_work);
	INIT_WORK(&verbs->free_work, free_work);
	return verbs;
}

struct os_link *os_verbs_create(struct net *net)
{
	struct os_verbs *verbs = verbs_alloc();

	if (!verbs)
		return NULL;
	verbs->id = rdma_create_id(net, link_handler, verbs, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(verbs->id)) {
		kfree(verbs);
		return NULL;
	}
	return &verbs->link;
}

/*
 * The dialler chooses the path's MTU. Nobody else checks that the value is valid, and on
 * RoCE a packet larger than the port's MTU would be dropped. This avoids ib_query_port(),
 * through which any stranger could make us take the RTNL and log a line.
 */
static int check_mtu(struct rdma_cm_id *id)
{
	const struct ib_gid_attr *gid = id->route.addr.dev_addr.sgid_attr;
	struct net_device *netdev;
	bool fits;

	if (!id->route.path_rec)
		return 0;
	if (ib_mtu_enum_to_int(id->route.path_rec->mtu) < 0)
		return -EMSGSIZE;
	if (!gid || !rdma_protocol_roce(id->device, id->port_num))
		return 0;
	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(gid);
	fits = IS_ERR(netdev) || id->route.path_rec->mtu <= iboe_get_mtu(READ_ONCE(netdev->mtu));
	rcu_read_unlock();
	return fits ? 0 : -EMSGSIZE;
}

/*
 * rdma_cm treats a loopback address as the wildcard, and a port whose address has no device
 * yet is bound to the wildcard. Either would hear dials to any address, so filter them.
 */
static bool is_meant_for(const struct os_verbs_port *port, const struct rdma_cm_id *id)
{
	struct onesided_address dialled;

	from_sockaddr(&dialled, &id->route.addr.src_addr);
	return os_address_is_wildcard(&port->address) ||
	       (dialled.family == port->address.family &&
		!memcmp(dialled.ip, port->address.ip, sizeof(dialled.ip)));
}

static int port_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct os_verbs_port *port = id->context;
	struct os_verbs *verbs;

	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		port->events->failed(port->owner);
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;

	/* @id is the request's own new CM ID, which rdma_cm destroys if we return an error. */
	if (!is_meant_for(port, id))
		return -ECONNREFUSED;
	verbs = verbs_alloc();
	if (!verbs)
		return -ENOMEM;
	verbs->id = id;
	verbs->request_param = *param;
	verbs->link.reject_errno = check_mtu(id);
	learn_addresses(verbs);
	if (!port->events->request(port->owner, &verbs->link,
				   param->private_data,
				   param->private_data_len)) {
		kfree(verbs);
		return -ECONNREFUSED;
	}
	/* Destroying the ID waits for this handler, so @verbs is still there. */
	id->context = verbs;
	id->event_handler = link_handler;
	return 0;
}

static int bind_address(struct rdma_cm_id *id, struct onesided_address address)
{
	struct sockaddr_storage local;
	int err;

	to_sockaddr(&local, &address);
	err = rdma_bind_addr(id, (struct sockaddr *)&local);
	if (err != -EADDRNOTAVAIL || !address.port)
		return err;
	/* rdma_cm also says that for a port clash with a wildcard. Port 0 tells the two apart. */
	address.port = 0;
	to_sockaddr(&local, &address);
	return rdma_bind_addr(id, (struct sockaddr *)&local) ?: -EADDRINUSE;
}

/* rdma_cm extends a wildcard listener to each device that comes later. */
static int bind_wildcard(struct rdma_cm_id *id, struct onesided_address *address)
{
	struct onesided_address any = { address->family, address->port };
	int err = bind_address(id, any);
	struct sockaddr_storage storage;

	from_sockaddr(&any, &id->route.addr.src_addr);
	address->port = any.port;
	/* The round trip through a sockaddr drops the scope of an address that needs none. */
	to_sockaddr(&storage, address);
	from_sockaddr(address, &storage);
	return err;
}

static int listen_at(struct os_verbs_port *port, struct rdma_cm_id **out,
		     struct net *net, struct onesided_address *address,
		     bool needs_device)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(net, port_handler, port, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	*out = id;
	err = rdma_set_afonly(id, 1) ?: bind_address(id, *address);
	if (err == -ENODEV && !needs_device)
		err = bind_wildcard(id, address);
	else if (!err)
		from_sockaddr(address, &id->route.addr.src_addr);
	if (err)
		return err;
	if (id == port->id)
		port->address = *address;
	/* iWARP allocates its whole backlog at once; zero takes its default. */
	err = rdma_listen(id, 0);
	/* siw gives these two when it has no memory for its socket. */
	return err == -ENFILE || err == -ENOBUFS ? -ENOMEM : err;
}

struct os_verbs_port *os_verbs_listen(struct net *net,
				      struct onesided_address *address,
				      bool needs_device,
				      const struct os_port_events *events,
				      void *owner)
{
	struct onesided_address ipv4 = { .family = AF_INET };
	struct os_verbs_port *port;
	int err;

	port = kzalloc(sizeof(*port), OS_GFP);
	if (!port)
		return ERR_PTR(-ENOMEM);
	port->events = events;
	port->owner = owner;
	err = listen_at(port, &port->id, net, address, needs_device);
	ipv4.port = address->port;
	if (!err && address->family == AF_INET6 && os_address_is_wildcard(address))
		err = listen_at(port, &port->ipv4_id, net, &ipv4, needs_device);
	if (err) {
		os_verbs_unlisten(port);
		return ERR_PTR(err);
	}
	return port;
}

void os_verbs_unlisten(struct os_verbs_port *port)
{
	if (port->ipv4_id)
		os_verbs_destroy_id(port->ipv4_id);
	if (port->id)
		os_verbs_destroy_id(port->id);
	kfree(port);
}

int __init os_verbs_init(void)
{
	int err;

	os_rxe_init();
	verbs_wq = alloc_workqueue("onesided-link", WQ_UNBOUND, 0);
	if (!verbs_wq)
		return -ENOMEM;
	err = ib_register_client(&client);
	if (err)
		destroy_workqueue(verbs_wq);
	return err;
}

void os_verbs_exit(void)
{
	destroy_workqueue(verbs_wq);
	ib_unregister_client(&client);
}
